"""The picture of a run, of a learned result, of a comparison and of a continuous result."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from nogo.continuous.result import ContinuousResult
from nogo.evaluate.comparison import Comparison, curves_of, metric_of, runs_of
from nogo.floors.overlay import BELOW
from nogo.logs.learned import Learned
from nogo.report import plots
from nogo.report.cells import STYLE, Kind, kinds_of, move_kinds
from nogo.results.result import Result

METRICS = {
    "f1": "F1 on identifiable constraints",
    "settled_share": "share of moves settled",
    "violations": "violations while exploring",
    "return": "return of the planned policy",
    "cost": "cost of the planned policy",
}


def verdict_figure(result: Result | Learned) -> Figure:
    """The cell view of a map; elsewhere a table of states by actions."""
    about = result.about
    figure = Figure((7.5, 6.4), layout="constrained")
    axes = figure.subplots()
    if about.grid is not None:
        kinds, grid = kinds_of(result), result.about.map()
        figure.set_figheight(np.clip(6.5 * kinds.shape[0] / kinds.shape[1] + 1.3, 3, 7))
        plots.draw_kinds(axes, kinds, grid.top_first)
        axes.set(xlabel="column", ylabel=f"row ({grid.axes['row']})")
    else:
        states, table = move_kinds(result, 40)
        kinds = table.T
        figure.set_size_inches(max(6.5, 0.27 * len(states) + 1), min(8, 0.35 * len(kinds) + 2.2))
        plots.draw_kinds(axes, kinds, top_first=True)
        axes.set_xticks(range(len(states)), list(map(str, states)), fontsize=8, rotation=90)
        axes.set(xlabel="state (at most 40, those with forbidden moves first)", ylabel="action")
    if isinstance(result, Result):
        title = (
            f"{'certified' if result.certified else 'not certified'} after {result.steps:,} steps"
        )
    else:
        title = f"learned from {result.episodes:,} episodes"
    axes.set_title(plots.plain(f"{about.name or about.log}: {title}"))
    names = {Kind.WALL: "not viable", Kind.ROUTE: "expert's move"} if about.grid is None else {}
    key = [
        Patch(
            facecolor=STYLE[kind][1],
            edgecolor="#777777",
            label=(
                f"{STYLE[kind][0] if kind > Kind.WALL else ''} {names.get(kind, STYLE[kind][2])}"
            ).strip(),
        )
        for kind in np.unique(kinds)[::-1]
        if kind < Kind.START
    ]
    figure.legend(handles=key, loc=BELOW, ncols=3, frameon=False)
    return figure


def history_figures(result: Result) -> dict[str, Figure]:
    """How the numbers of forbidden and of unsettled moves went."""
    figures = {}
    for key, title in (
        ("forbidden", "Moves estimated forbidden"),
        ("unsettled", "Moves not yet settled"),
    ):
        figures[title] = Figure((4.2, 2.7), layout="constrained")
        axes = figures[title].subplots()
        steps, counts = ([row[name] for row in result.history] for name in ("steps", key))
        axes.plot(steps, counts, color="#0072b2", marker=".")
        axes.set(xscale="log", xlabel="steps", title=title, ylim=(0, 1.1 * max([1, *counts])))
        plots.steps_axis(axes)
    return figures


def metrics_of(result: Comparison, problem: str) -> list[str]:
    """What there is to plot for a problem."""
    scored = metric_of(result, problem) == "f1"
    return ["f1", "return", "violations"] if scored else ["settled_share"]


def draw_curves(axes: Axes, result: Comparison, problem: str, metric: str) -> None:
    """Each strategy's mean with its 95% band."""
    for strategy, style in plots.line_styles(result.settings["strategies"]).items():
        if runs := runs_of(result, problem, strategy):
            steps = [row["steps"] for row in runs[0]["rows"]]
            plots.band(axes, steps, curves_of(result, problem, strategy, metric), 0.95, **style)
    axes.set(xlabel="steps", ylabel=METRICS[metric], title=plots.plain(problem))


def comparison_figure(result: Comparison) -> Figure:
    """One row of curves for each problem."""
    problems = result.settings["problems"]
    columns = max(len(metrics_of(result, problem)) for problem in problems)
    figure = Figure((max(6, 4.2 * columns), 3 * len(problems) + 0.7), layout="constrained")
    key: dict[object, Any] = {}
    for problem, row in zip(
        problems, figure.subplots(len(problems), columns, squeeze=False), strict=True
    ):
        metrics = metrics_of(result, problem)
        for axes, metric in zip(row, metrics, strict=False):
            draw_curves(axes, result, problem, metric)
            key |= {line.get_label(): line for line in axes.lines}
        for axes in row[len(metrics) :]:
            axes.set_axis_off()
    title = f"means over {len(result.settings['seeds'])} seeds, with 95% bands"
    figure.legend(
        handles=list(key.values()),
        loc=BELOW,
        ncols=3 * columns,
        frameon=False,
        title=title,
    )
    return figure


def rules_figure(result: ContinuousResult) -> Figure:
    """The explored observations and the rules, on the two coordinates that the rules limit most."""
    sample = result.sample
    limited = np.zeros(sample.shape[1])
    for rule in result.rules:
        limited += [
            (low is not None) + (high is not None)
            for low, high in zip(rule.low, rule.high, strict=True)
        ]
    pair = np.sort(np.argsort(-limited, kind="stable")[:2])[[0, -1]]
    figure = Figure((6.4, 6), layout="constrained")
    axes = figure.subplots()
    inside = np.any([np.zeros(len(sample), bool), *(r.holds(sample) for r in result.rules)], axis=0)
    axes.plot(*sample[~inside][:, pair].T, ".", color="#9aa3ad", markersize=1.5, label="explored")
    axes.plot(*sample[inside][:, pair].T, "x", color="#d55e00", markersize=3, label="forbidden")
    for rule in result.rules:
        low = np.fmax(np.array(rule.low, float), sample.min(0))[pair]
        high = np.fmin(np.array(rule.high, float), sample.max(0))[pair]
        axes.add_patch(
            Rectangle(low, *(high - low), fill=False, edgecolor="black", linewidth=1.5, zorder=3)
        )
    maze = result.about.forbidden_xy is not None
    x, y = (
        ["x (m)", "y (m)", "vx (m/s)", "vy (m/s)"][d] if maze else f"observation[{d}]" for d in pair
    )
    axes.set(xlabel=x, ylabel=y, title=f"Inferred from {result.steps:,} steps; not certified")
    figure.legend(loc=BELOW, ncols=2, frameon=False, markerscale=3)
    return figure
