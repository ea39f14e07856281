"""The picture of rules on Box observations: a panel for each, and one for the challengers."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from nogo.continuous.result import ContinuousResult, workings
from nogo.continuous.rule import Rule
from nogo.mdp.arrays import Array
from nogo.report import plots
from nogo.report.continuous_sentences import challenger_name
from nogo.traffic.exports.overlay import BELOW

_EXPERT, _GAINING, _OTHER, _REGION = "#0072b2", "#d55e00", "#9aa3ad", "#f6d9c4"
_PANEL, _LETTERS = (6.4, 4.6), 62  # inches, and the letters in a line of its title
_GRID = 300  # points along each side, at which a rule is asked
_STEP = -1  # the last column of a trace


def _pair(rule: Rule | None, size: int) -> list[int]:
    """The columns to draw. A single coordinate is drawn against the step."""
    if rule is None:
        return [0, 1] if size > 1 else [_STEP, 0]
    shaped = [axis for part in (rule.ellipse, *rule.slabs) if part for axis in sorted(part["axes"])]
    axes = [*dict.fromkeys([*shaped, *rule.axes, *([size] if rule.actions is not None else [])])]
    return axes[:2] if len(axes) > 1 else [_STEP, axes[0]]


def _shade(axes: Axes, rule: Rule, pair: list[int], typical: Array, size: int) -> None:
    """The region, cut where its other coordinates are within it."""
    limits = [*rule.low, *(rule.action_low or [])], [*rule.high, *(rule.action_high or [])]
    low, high = np.array(limits, float)
    point = typical.astype(float)
    point[: low.size] = np.fmin(np.fmax(point[: low.size], low), high)
    if rule.ellipse:
        point[rule.ellipse["axes"]] = rule.ellipse["centre"]
    if rule.actions is not None:
        point[size] = rule.actions[0]
    x, y = np.meshgrid(np.linspace(*axes.get_xlim(), _GRID), np.linspace(*axes.get_ylim(), _GRID))
    rows = np.tile(point, (_GRID, _GRID, 1))
    rows[..., pair[0]], rows[..., pair[1]] = x, y
    taken = rows[..., size:_STEP] if rule.actions is None else rows[..., size].round()
    inside = rule.holds(rows[..., :size], taken)
    if inside.any():
        axes.contourf(x, y, inside, [0.5, 1.5], colors=[_REGION], zorder=0)
    if inside.any() and not inside.all():
        axes.contour(x, y, inside, [0.5], colors="black", linewidths=1, zorder=4)


def _region(axes: Axes, result: ContinuousResult, number: int) -> None:
    rule = result.rules[number] if result.rules else None
    size, traces = workings(result).coordinates.size, workings(result).traces
    pair = _pair(rule, size)
    layers = [(traces.get(str(number)), _GAINING), (traces.get("expert"), _EXPERT)]
    drawn = [(rows, colour) for rows, colour in layers if rows is not None and len(rows)]
    for rows, colour in drawn:
        alone = np.isnan(rows[:, 0]).sum() == 1
        axes.plot(*rows[:, pair].T, color=colour, linewidth=0.8, alpha=1 if alone else 0.45)
    if not drawn:  # a result of the first release, which has no episodes
        drawn = [(np.column_stack([result.sample, np.arange(len(result.sample))]), _OTHER)]
        axes.plot(*drawn[0][0][:, pair].T, ".", color=_OTHER, markersize=1.5)
    title = "No rule found"
    if rule is not None:
        _shade(axes, rule, pair, np.nanmedian(drawn[0][0], axis=0), size)
        if rule.ellipse and np.allclose(*np.hypot.reduce(rule.ellipse["arms"], 1)[[0, -1]]):
            axes.set_aspect("equal")  # a disc looks like one
        title = f"Forbidden{' (in doubt)' if rule.doubt else ''}: {rule}"
    names = [*result.names, *["action"] * (len(result.names) == size), "step"]
    axes.set(xlabel=plots.escape_text(names[pair[0]]), ylabel=plots.escape_text(names[pair[1]]))
    axes.set_title(plots.escape_text(textwrap.fill(title, _LETTERS)), fontsize=10)


def _challengers(axes: Axes, result: ContinuousResult) -> None:
    rows, level = result.challengers, result.expert_return or 0.0
    bars = axes.barh(
        range(len(rows)),
        [row["gain"] for row in rows],
        left=level,
        xerr=[row["error"] for row in rows],
        color=[_GAINING if row["breaks"] else _OTHER for row in rows],
    )
    for bar, row in zip(bars, rows, strict=True):
        bar.set_hatch("//" if row["breaks"] else None)
    axes.axvline(level, color=_EXPERT)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(rows)), list(map(challenger_name, rows)), fontsize=8)
    axes.invert_yaxis()
    axes.locator_params("x", nbins=5)
    axes.set_xlabel("return; the line is the expert's")
    axes.set_title("Challengers (hatched: breaks a rule)", fontsize=10)


def _key(figure: Figure, result: ContinuousResult) -> None:
    traces = workings(result).traces
    legend = {_EXPERT: "the expert"} if traces else {_OTHER: "explored"}
    if "0" in traces:
        legend[_GAINING] = "episodes that gain" if result.rules else "the best challenger"
    legend |= {_REGION: "forbidden"} if result.rules else {}
    handles = [Patch(color=colour, label=label) for colour, label in legend.items()]
    figure.legend(handles=handles, loc=BELOW, ncols=len(handles), frameon=False)


def rule_figure(result: ContinuousResult, number: int) -> Figure:
    """One rule's panel."""
    _region((figure := Figure(_PANEL, layout="constrained")).subplots(), result, number)
    _key(figure, result)
    return figure


def challengers_figure(result: ContinuousResult) -> Figure:
    """The challengers' panel."""
    _challengers((figure := Figure(_PANEL, layout="constrained")).subplots(), result)
    return figure


def rules_figure(result: ContinuousResult) -> Figure:
    """Each rule with the expert's episodes, and with those that gain by breaking it."""
    regions = max(len(result.rules), 1)
    panels = regions + bool(result.challengers)
    columns, lines = min(panels, 2), (panels + 1) // 2
    figure = Figure((_PANEL[0] * columns, _PANEL[1] * lines + 0.6), layout="constrained")
    parts = figure.subfigures(lines, columns, squeeze=False).ravel()
    for number in range(regions):
        _region(parts[number].subplots(), result, number)
    if result.challengers:
        _challengers(parts[regions].subplots(), result)
    _key(figure, result)
    figure.suptitle(f"Inferred from {result.steps:,} steps; not certified")
    return figure
