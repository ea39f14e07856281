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
from nogo.evaluate.comparison import Comparison, curves_of, runs_of
from nogo.floors import overlay
from nogo.floors.overlay import BELOW
from nogo.floors.result import Zones
from nogo.logs.learned import Learned
from nogo.report import figures, summaries, zone_sentences
from nogo.report.boards import board
from nogo.report.sentences import combined_sentences, run_sentences
from nogo.results.combined import Combined
from nogo.results.result import Result

Page = dict[str, Any]


def _data_url(kind: str, data: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def _picture(title: str, figure: Figure) -> dict[str, str]:
    figure.savefig(data := io.BytesIO(), format="png", dpi=170)
    return {"alt": title, "url": _data_url("png", data)}


def _run(result: Result) -> Page:
    about = result.about
    return {
        "title": about.name,
        "sentences": run_sentences(result),
        "board": board(result, about.grid is not None),
        "pictures": [_picture(*item) for item in figures.history_figures(result).items()],
        "settings": asdict(result.settings) | about.facts("slip logged_steps"),
    }


def _combined(result: Combined) -> Page:
    drawn = map(figures.verdict_figure, result.tasks)
    pictures = [_picture(f"Task {n}", figure) for n, figure in enumerate(drawn, 1)]
    return {
        "title": result.about.name,
        "sentences": combined_sentences(result),
        "pictures": pictures,
        "settings": {"tasks": len(result.tasks), "delta": result.delta},
    }


def _learned(result: Learned) -> Page:
    return {
        "title": result.about.name or result.about.log,
        "sentences": summaries.learned_sentences(result),
        "board": board(result, result.about.grid is not None),
        "settings": result.about.facts(),
    }


def _zones(result: Zones) -> Page:
    frame = result.drawing.frame

    def points(metres: Any) -> str:
        return " ".join(
            f"{x + 0.5:.1f},{y + 0.5:.1f}" for y, x in frame.pixels(np.array(metres, float))
        )

    Image.fromarray(result.drawing.image(result.no_evidence)).save(data := io.BytesIO(), "PNG")
    curve = Figure((4.2, 2.7), layout="constrained")
    axes = curve.subplots()
    axes.bar(
        [str(z.id) for z in result.zones],
        [z.metres_lost for z in result.zones],
        color=overlay.ROUTE,
    )
    axes.set(xlabel="zone", title="Metres lost in detours")
    return {
        "title": result.about["map"],
        "sentences": zone_sentences.zones_sentences(result, each=False),
        "floor": {
            "height": frame.shape[0],
            "width": frame.shape[1],
            "extent": frame.extent,
            "image": _data_url("png", data),
            "routes": [(points(line), broke) for line, broke in result.drawing.lines],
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
        "settings": {**result.about, "radius": result.radius, "resolution": frame.resolution},
    }


def _comparison(result: Comparison) -> Page:
    problems = []
    for name in result.settings["problems"]:
        strategies = [s for s in result.settings["strategies"] if runs_of(result, name, s)]
        if not strategies:
            continue
        pictures, metrics = [], figures.metrics_of(result, name)
        for metric in metrics:
            figure = Figure((4.2, 3.7), layout="constrained")
            figures.draw_curves(figure.subplots(), result, name, metric)
            figure.legend(loc=BELOW, ncols=3, frameon=False, fontsize=8)
            pictures.append(_picture(f"{name}: {figures.METRICS[metric]}", figure))
        means = {
            s: np.nan_to_num(curves_of(result, name, s, metrics[0])).mean(0).round(3).tolist()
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
        "title": result.about.name or "Continuous observations",
        "sentences": summaries.continuous_sentences(result),
        "pictures": [_picture("Explored and forbidden observations", figures.rules_figure(result))],
        "settings": result.settings,
    }


def page(result: Any) -> str:
    """The HTML."""
    makers: dict[type, Any] = {
        Result: _run,
        Combined: _combined,
        Learned: _learned,
        Zones: _zones,
        Comparison: _comparison,
        ContinuousResult: _continuous,
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nogo.report", "templates"), autoescape=True
    )
    return templates.get_template("page.html").render(makers[type(result)](result))
