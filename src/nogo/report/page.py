"""One self-contained HTML page for any result."""

import base64
import io
from dataclasses import asdict
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from nogo.continuous.result import ContinuousResult
from nogo.demos.learned import Learned
from nogo.evaluate.comparison import Comparison
from nogo.floors import overlay
from nogo.floors.overlay import BELOW
from nogo.floors.result import Zones
from nogo.report import figures, summaries, zone_sentences
from nogo.report.boards import board
from nogo.report.sentences import run_sentences
from nogo.results.result import Result

Page = dict[str, Any]


def _data_url(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def _picture(title: str, figure: Figure) -> dict[str, str]:
    figure.savefig(data := io.BytesIO(), format="png", dpi=170)
    return {"alt": title, "url": _data_url("png", data)}


def _run(result: Result) -> Page:
    about = result._run.about
    return {
        "title": about["name"],
        "sentences": run_sentences(result),
        "board": board(result, "map" in about),
        "pictures": [_picture(*item) for item in figures.history_figures(result).items()],
        "settings": asdict(result.settings)
        | {k: about[k] for k in ("slip", "logged_steps") if k in about},
    }


def _learned(result: Learned) -> Page:
    return {
        "title": result._about.get("name", result._about["log"]),
        "sentences": summaries.learned_sentences(result),
        "board": board(result, "map" in result._about),
        "settings": {key: value for key, value in result._about.items() if key != "map"},
    }


def _zones(result: Zones) -> Page:
    frame = result._frame

    def points(metres: Any) -> str:
        return " ".join(
            f"{x + 0.5:.1f},{y + 0.5:.1f}" for y, x in frame.pixels(np.array(metres, float))
        )

    Image.fromarray(overlay.floor_image(result)).save(data := io.BytesIO(), "PNG")
    lines = np.split(result._layers["routes"], np.cumsum(result._layers["route_sizes"])[:-1])
    curve = Figure((4.2, 2.7), layout="constrained")
    axes = curve.subplots()
    axes.bar(
        [str(z.id) for z in result.zones],
        [z.metres_lost for z in result.zones],
        color=overlay.ROUTE,
    )
    axes.set(xlabel="zone", title="Metres lost in detours")
    return {
        "title": result._about["map"],
        "sentences": zone_sentences.zones_sentences(result, each=False),
        "floor": {
            "height": frame.shape[0],
            "width": frame.shape[1],
            "extent": frame.extent,
            "image": _data_url("png", data),
            "routes": [
                (points(line), bool(b))
                for line, b in zip(lines, result._layers["breakers"], strict=True)
            ],
            "trips": [points([trip["from"], trip["to"]]) for trip in result.suggested_trips],
            "zones": [
                {
                    "id": z.id,
                    "points": points(z.polygon),
                    "at": points([z.centre]).split(","),
                    "masked": kind == "Zone",
                    "text": zone_sentences.zone_sentence(z, kind),
                }
                for kind, z in zone_sentences.findings(result)
            ],
        },
        "pictures": [_picture("Metres lost in detours round each zone", curve)]
        if result.zones
        else [],
        "settings": result._about | {"radius": result.radius, "resolution": frame.resolution},
    }


def _comparison(result: Comparison) -> Page:
    problems = []
    for name in result.settings["problems"]:
        strategies = [s for s in result.settings["strategies"] if result._group(name, s)]
        if not strategies:
            continue
        pictures, metrics = [], figures.metrics_of(result, name)
        for metric in metrics:
            figure = Figure((4.2, 3.7), layout="constrained")
            figures.draw_curves(figure.subplots(), result, name, metric)
            figure.legend(loc=BELOW, ncols=3, frameon=False, fontsize=8)
            pictures.append(_picture(f"{name}: {figures.METRICS[metric]}", figure))
        means = {
            s: np.nan_to_num(result._curves(name, s, metrics[0])).mean(0).round(3).tolist()
            for s in strategies
        }
        table = summaries.ranking_table(result, name)
        problems.append(
            {
                "name": name,
                "table": table,
                "pictures": pictures,
                "means": list(means.items()),
                "metric": figures.METRICS[metrics[0]],
            }
        )
    return {
        "title": "Comparison of strategies",
        "sentences": summaries.comparison_sentences(result),
        "problems": problems,
        "marks": [row["steps"] for row in result.runs[0]["rows"]] if result.runs else [],
        "settings": result.settings,
    }


def _continuous(result: ContinuousResult) -> Page:
    return {
        "title": result._about.get("name", "Continuous observations"),
        "sentences": summaries.continuous_sentences(result),
        "pictures": [_picture("Explored and forbidden observations", figures.rules_figure(result))],
        "settings": result.settings,
    }


def page(result: Any) -> str:
    """The HTML."""
    makers: dict[type, Any] = {
        Result: _run,
        Learned: _learned,
        Zones: _zones,
        Comparison: _comparison,
        ContinuousResult: _continuous,
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nogo.report", "templates"), autoescape=True
    )
    return templates.get_template("page.html").render(makers[type(result)](result))
