"""One self-contained HTML page for any result."""

from pathlib import Path
from typing import Any

import jinja2

from nogo.continuous.result import ContinuousResult
from nogo.evaluate.comparison import Comparison
from nogo.report.pages import rankings, rules, verdicts, zones
from nogo.report.pages.settings import describe_settings
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results.combined import Combined
from nogo.tabular.results.result import Result
from nogo.traffic.result import Zones

# The template of each kind of result, and what fills it.
_PAGES: dict[type, tuple[str, Any]] = {
    Result: ("verdicts.html", verdicts.run),
    Combined: ("page.html", verdicts.combined),
    Learned: ("verdicts.html", verdicts.learned),
    Zones: ("zones.html", zones.zones),
    Comparison: ("rankings.html", rankings.comparison),
    ContinuousResult: ("rules.html", rules.continuous),
}


def page(result: Any, folder: Path | None = None, *, is_served: bool = False) -> str:
    """The HTML, for a result that is kept in ``folder``. Only a served page can change it."""
    loader = jinja2.PackageLoader("nogo.report", "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    name, content = _PAGES[type(result)]
    parts = content(result, folder) | {"is_served": is_served}
    return templates.get_template(name).render(parts, settings=describe_settings(parts["settings"]))
