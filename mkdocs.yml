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
  - Tutorials:
      - A policy to a safe agent: tutorial-policy.md
      - A bag to a keep-out filter: tutorial-bag.md
      - Glossary: glossary.md
  - On call:
      - Inferring: inferring.md
      - Trained experts: experts.md
      - Large spaces and horizons: states.md
      - Results: results.md
      - The guarantee: guarantee.md
      - Its proof: proof.md
  - Routes and logs:
      - Zones: zones.md
      - Routes: routes.md
      - Review: review.md
      - Logs: logs.md
  - Continuous:
      - Rules: continuous.md
      - Method: continuous-method.md
  - Research:
      - Strategies: strategies.md
      - Comparing: comparing.md
      - Method: method.md
      - Reproduction: reproduction.md
  - Reference:
      - API: api.md
      - The report: report.md
      - Measurements: measurements.md
      - Performance: performance.md
      - Limits: limits.md
      - Architecture: architecture.md
      - Changelog: CHANGELOG.md
