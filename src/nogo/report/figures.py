"""The picture of a run, of a learned result and of a comparison."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from nogo.evaluate.comparison import Comparison, curves_of, metric_of, runs_of
from nogo.mdp.arrays import Ints
from nogo.mdp.horizon import by_step
from nogo.report import plots
from nogo.report.cells import (
    LETTERED,
    STYLE,
    kind_name,
    kinds_of,
    move_kinds,
    state_labels,
    verdict_kinds,
)
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results.cell_view import Kind
from nogo.tabular.results.result import Result
from nogo.traffic.exports.overlay import BELOW

_LINES, _NAME = 40, 30  # states or moves that one picture can name, and the letters of each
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
        states, table = move_kinds(result, _LINES)
        kinds, labels = table.T, state_labels(result, states)
        height = min(8, 0.35 * len(kinds) + 2) + 0.07 * max(map(len, labels), default=0)
        figure.set_size_inches(max(6.5, 0.27 * len(states) + 1), height)
        plots.draw_kinds(axes, kinds, top_first=True)
        axes.set_xticks(
            range(len(states)), list(map(plots.escape_text, labels)), fontsize=8, rotation=90
        )
        axes.set(
            xlabel=f"state (at most {_LINES}, those with forbidden moves first)", ylabel="action"
        )
        if isinstance(result, Result) and len(kinds) <= _LINES:
            axes.set_yticks(range(len(kinds)), map(result.run.actions.name, range(len(kinds))))
    if isinstance(result, Result):
        title = (
            f"{'certified' if result.certified else 'not certified'} after {result.steps:,} steps"
        )
    else:
        title = f"learned from {result.episodes:,} episodes"
    axes.set_title(plots.escape_text(f"{about.name or about.log}: {title}"))
    _key(figure, kinds, on_map=about.grid is not None)
    return figure


def _key(figure: Figure, kinds: Ints, *, on_map: bool) -> None:
    key = [
        Patch(
            facecolor=STYLE[kind][1],
            edgecolor="#777777",
            label=f"{STYLE[kind][0] * (kind in LETTERED)} {kind_name(kind, on_map=on_map)}".strip(),
        )
        for kind in np.unique(kinds)[::-1]
        if kind < Kind.START
    ]
    figure.legend(handles=key, loc=BELOW, ncols=2, frameon=False)


def steps_figure(result: Result) -> Figure | None:
    """With a finite horizon: the moves that gain at some step, over all the steps."""
    moves = np.argwhere(result.gains.any(0))
    if not moves.size:
        return None
    states, actions = moves[
        np.argsort(-(1 * result.gains + result.forbidden).sum(0)[*moves.T], kind="stable")
    ][:_LINES].T
    covered = by_step(result.rule_set.covered, len(result.verdict))
    kinds = verdict_kinds(result.verdict, result.settled, result.viable, covered)[
        :, states, actions
    ].T
    figure = Figure((7.5, 0.25 * len(kinds) + 1.9), layout="constrained")
    plots.draw_kinds(axes := figure.subplots(), kinds, top_first=True)
    run = result.run
    names = zip(map(run.observations.name, states), map(run.actions.name, actions), strict=True)
    labels = [plots.escape_text(f"{state[-_NAME:]}, action {action}") for state, action in names]
    axes.set_yticks(range(len(kinds)), labels, fontsize=8)
    axes.set(aspect="auto", xlabel="step", title=f"{len(kinds)} of {len(moves):,} moves that gain")
    _key(figure, kinds, on_map=False)
    return figure


def history_figures(result: Result) -> dict[str, Figure]:
    """How the numbers of gains and of unsettled moves went."""
    figures = {}
    for key, title in (
        ("gains", "Moves estimated to gain"),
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
    last = [run["rows"][-1] for run in result.runs if run["problem"] == problem]
    if last and (level := last[0].get(f"expert_{metric}")) is not None:
        axes.axhline(level, **plots.EXPERT)
    axes.set(xlabel="steps", ylabel=METRICS[metric], title=plots.escape_text(problem))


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
    figure.legend(handles=[*key.values()], loc=BELOW, ncols=3 * columns, frameon=False, title=title)
    return figure
