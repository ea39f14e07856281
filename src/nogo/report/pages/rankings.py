"""The page of a comparison."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nogo.evaluate.comparison import Comparison, curves_of, runs_of
from nogo.report import figures, summaries
from nogo.report.pages.parts import Page, picture
from nogo.traffic.exports.overlay import BELOW

_COLUMNS = {
    "F1": "from 0 to 1: how well the gains that were found match the true ones",
    "settled share": "from 0 to 1: the moves whose verdict the samples have proved",
    "over the budget": "the area under the score's curve, so that being right early counts",
    "95% interval": "where that figure lies, judging by the seeds; cut to the range of the score",
    "at the end": "the score when the budget is spent",
    "queries, resets": "how often a run asked the expert, and reset the environment",
    "violations": "the steps on which a run broke the true rule while exploring",
    "bands": "round each curve, the 95% interval of its mean over the seeds",
}


def _problem(result: Comparison, name: str, strategies: list[str]) -> Page:
    pictures, metrics = [], figures.metrics_of(result, name)
    for metric in metrics:
        figure = Figure((4.2, 3.7), layout="constrained")
        figures.draw_curves(figure.subplots(), result, name, metric)
        figure.legend(loc=BELOW, ncols=3, frameon=False, fontsize=8)
        pictures.append(picture(f"{name}: {figures.METRICS[metric]}", figure))
    curves = (np.nan_to_num(curves_of(result, name, s, metrics[0])) for s in strategies)
    return {
        "name": name,
        "table": summaries.ranking_table(result, name),
        "pictures": pictures,
        "means": [
            (s, c.mean(0).round(3).tolist()) for s, c in zip(strategies, curves, strict=True)
        ],
        "metric": figures.METRICS[metrics[0]],
    }


def comparison(result: Comparison, _: Path | None) -> Page:
    """A ranking and curves for each problem that has runs."""
    ran = {
        name: [s for s in result.settings["strategies"] if runs_of(result, name, s)]
        for name in result.settings["problems"]
    }
    problems = [
        _problem(result, name, strategies) for name, strategies in ran.items() if strategies
    ]
    headers = " ".join(cell for problem in problems for cell in problem["table"][0])
    unused = {score for score in ("F1", "settled share") if score not in headers}
    return {
        "title": "Comparison of strategies",
        "answer": summaries.comparison_sentences(result),
        "terms": {term: meaning for term, meaning in _COLUMNS.items() if term not in unused},
        "problems": problems,
        "marks": [row["steps"] for row in result.runs[0]["rows"]] if result.runs else [],
        "settings": dict(result.settings) | result.settings["options"] | {"options": None},
    }
