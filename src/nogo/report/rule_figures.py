"""The picture of rules on Box observations: a panel for each, and one for the challengers."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from nogo.continuous.result import ContinuousResult, workings
from nogo.continuous.rule import Rule
from nogo.continuous.wording import linear_form
from nogo.mdp.arrays import Array
from nogo.report import plots
from nogo.report.continuous_sentences import challenger_name
from nogo.traffic.exports.overlay import BELOW

_EXPERT, _GAINING, _OTHER, _REGION = "#0072b2", "#d55e00", "#9aa3ad", "#f6d9c4"
_SUSPECT = "#e4e7eb"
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


def _shade(axes: Axes, rule: Rule, pair: list[int], typical: Array, size: int, colour: str) -> None:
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
        axes.contourf(x, y, inside, [0.5, 1.5], colors=[colour], zorder=0)
    if inside.any() and not inside.all():
        axes.contour(x, y, inside, [0.5], colors="black", linewidths=1, zorder=4)


def _quantity(rule: Rule, names: list[str], rows: Array) -> tuple[Array, str, Array]:
    """Return the number that a rule in several dimensions limits, its name, and the region."""
    if (apart := rule.distance) is None:
        (slab,) = rule.slabs
        ends = np.array([slab["low"], slab["high"]], float)
        return rows[:, slab["axes"]] @ slab["weights"], linear_form(slab, names), ends
    one, other = (", ".join(names[a] for a in own) for own in (apart["axes"], apart["others"]))
    length = np.linalg.norm(rows[:, apart["axes"]] - rows[:, apart["others"]], axis=1)
    ends = np.roll([np.nan, apart["radius"]], apart["outside"])
    return length, f"distance of ({one}) from ({other})", ends


def _region(axes: Axes, result: ContinuousResult, number: int) -> None:
    rule = [*(result.rules or result.suspects), None][number]
    size, traces = workings(result).coordinates.size, workings(result).traces
    pair, names = _pair(rule, size), [*result.names, *["action"] * (len(result.names) == size)]
    layers = [(traces.get(str(number)), _GAINING), (traces.get("expert"), _EXPERT)]
    drawn = [(rows, colour) for rows, colour in layers if rows is not None and len(rows)]
    labels, ends = [[*names, "step"][axis] for axis in pair], None
    if rule is not None and (rule.distance or any(len(slab["axes"]) > 2 for slab in rule.slabs)):
        for layer, (rows, colour) in enumerate(drawn):
            values, name, ends = _quantity(rule, names, rows)
            drawn[layer] = np.column_stack([values, rows[:, _STEP]]), colour
        pair, labels = [_STEP, 0], ["step", name]
    for rows, colour in drawn:
        alone = np.isnan(rows[:, 0]).sum() == 1
        axes.plot(*rows[:, pair].T, color=colour, linewidth=0.8, alpha=1 if alone else 0.45)
    if not drawn:  # a result of the first release, which has no episodes
        drawn = [(np.column_stack([result.sample, np.arange(len(result.sample))]), _OTHER)]
        axes.plot(*drawn[0][0][:, pair].T, ".", color=_OTHER, markersize=1.5)
    title, colour = "No rule found", _REGION if result.rules else _SUSPECT
    if ends is not None:
        axes.axhline(np.nanmax(ends), color="black", linewidth=1)
        axes.set_ylim(axes.get_ylim())
        axes.axhspan(*np.where(np.isnan(ends), axes.get_ylim(), ends), color=colour, zorder=0)
    elif rule is not None:
        _shade(axes, rule, pair, np.nanmedian(drawn[0][0], axis=0), size, colour)
        arms = np.linalg.norm(rule.ellipse["arms"], axis=1) if rule.ellipse else []
        if len(arms) > 1 and np.allclose(arms, arms[0]):
            axes.set_aspect("equal")  # a disc looks like one
    if rule is not None:
        verdict = "Forbidden" + " (in doubt)" * bool(rule.doubt)
        title = f"{verdict if result.rules else 'Suspected, but no rule'}: {rule}"
    axes.set(xlabel=plots.escape_text(labels[0]), ylabel=plots.escape_text(labels[1]))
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
        legend[_GAINING] = "episodes that gain" if result.steps else "the other episodes"
    if result.rules or result.suspects:
        legend |= {_REGION: "forbidden"} if result.rules else {_SUSPECT: "suspected"}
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
    source = f"{result.steps:,} steps" if result.steps else "two logs"
    figure.suptitle(f"Inferred from {source}; not certified")
    return figure
