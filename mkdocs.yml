site_name: nogo
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site also opens from a folder
hooks: [scripts/site_hooks.py]
not_in_nav: /source/
validation: {anchors: warn, omitted_files: warn, absolute_links: warn, unrecognized_links: warn}
theme: {name: mkdocs, highlightjs: false}  # that would come from the network
nav:
  - Start: index.md
  - Finite states:
      - Tutorial: tutorial-policy.md
      - Inferring: inferring.md
      - Rules: rules.md
      - Trained experts: experts.md
      - Large spaces and horizons: states.md
      - Using a result: results.md
      - The guarantee: guarantee.md
      - Moves of one kind: kinds.md
      - Its proof: proof.md
      - Learning from logs: logs.md
      - Strategies: strategies.md
      - The paper's method: method.md
      - Its reproduction: reproduction.md
  - Zones from routes:
      - Tutorial: tutorial-bag.md
      - Zones: zones.md
      - Slow zones and lanes: slow-and-one-way.md
      - Reading routes: routes.md
      - Reviewing zones: review.md
      - Deploying zones: nav2.md
  - Continuous rules:
      - Rules: continuous.md
      - How they are found: continuous-method.md
  - Checking new logs: check.md
  - Reference:
      - API: api.md
      - Measurements: measurements.md
      - Stored results and limits: storage.md
      - Glossary: glossary.md
      - Architecture: architecture.md
      - Changelog: CHANGELOG.md
