"""The picture of a zones result. It lives here because saving a result writes it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from nogo.mdp.arrays import Array, Bools
from nogo.readers.nav2 import Frame
from nogo.traffic.drawing import Drawing
from nogo.traffic.zone import Zone

BELOW: Any = "outside lower center"  # a legend's place, which Matplotlib's stubs lack
ZONE, ROUTE, BREAKER, PAINTED = "#d55e00", "#0072b2", "#8e3b9c", "#009e73"
_SMALL = 0.07  # of the map's width
_PALE = {"boxstyle": "round,pad=0.1", "facecolor": "#ffffffc0", "linewidth": 0}
_ARROW = 42  # points
STYLES: dict[str, dict[str, Any]] = {
    "zones": {
        "facecolor": ZONE + "80",
        "edgecolor": ZONE,
        "hatch": "///",
        "label": "keep-out zone",
    },
    "speed_zones": {"facecolor": "#f0e44260", "edgecolor": "#7a6f00", "label": "slow zone (m/s)"},
    "one_way_zones": {"facecolor": "#56b4e950", "edgecolor": "#004c78", "label": "one-way lane"},
    "candidates": {
        "facecolor": "#e69f0040",
        "edgecolor": "#a06e00",
        "linestyle": "--",
        "label": "candidate",
    },
    "temporary": {
        "facecolor": "#cc79a740",
        "edgecolor": "#a3457a",
        "linestyle": "-.",
        "label": "temporary",
    },
    "rejected": {
        "fill": False,
        "edgecolor": ZONE,
        "linestyle": ":",
        "linewidth": 1.6,
        "label": "rejected",
    },
}


def floor_axes(image: Array, frame: Frame) -> tuple[Figure, Axes]:
    """Return a figure of the floor's shape, with an RGB image of it."""
    extent = frame.extent
    ratio = (extent[3] - extent[2]) / (extent[1] - extent[0])
    width = 10 if ratio < 1 else max(6.5, 9.5 / ratio)
    figure = Figure((width, min(11, (width - 0.8) * ratio + 1.5)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(image, extent=extent, interpolation="antialiased")
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="x (m)", ylabel="y (m)")
    return figure, axes


def draw_zones(
    axes: Axes, zones: list[Zone], style: dict[str, Any], *, in_force: bool = True
) -> None:
    """Draw each with its id and, if it is ``in_force``, its limit or its direction."""
    label = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": style["edgecolor"]}
    beside: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "zorder": 4}
    for zone in zones:
        rings = (Path([*ring, ring[0]], closed=True) for ring in (zone.polygon, *zone.holes))
        axes.add_patch(PathPatch(Path.make_compound_path(*rings), zorder=3, **style))
        # The number would hide a small zone, so it stands at the top of one.
        is_small = zone.area_m2 < (_SMALL * np.ptp(axes.get_xlim())) ** 2
        x, y = max(zone.polygon, key=lambda corner: corner[1]) if is_small else zone.centre
        va = "bottom" if is_small else "center"
        axes.annotate(str(zone.id), (x, y), ha="center", va=va, bbox=label, zorder=5)
        if zone.speed_limit is not None and in_force:
            axes.annotate(f"≤ {zone.speed_limit:g}", (x, y), (0, -20), bbox=_PALE, **beside)
        if zone.direction is not None and in_force:
            tip = _ARROW * np.cos(zone.direction), _ARROW * np.sin(zone.direction)
            arrow = {"arrowstyle": "<|-", "color": style["edgecolor"], "linewidth": 2.5}
            axes.annotate("", (x, y), tip, arrowprops=arrow, **beside)


def overlay(
    drawing: Drawing,
    no_evidence: Bools,
    groups: dict[str, list[Zone]],
    suggested: list[dict[str, Any]],
    trips: int,
) -> Figure:
    """The floor, the routes, the numbered zones and the suggested trips."""
    figure, axes = floor_axes(drawing.image(no_evidence), drawing.frame)
    extent = drawing.frame.extent
    key: list[Any] = [
        Patch(**STYLES["zones"]),
        Patch(facecolor="#f0ecd6", edgecolor="#827846", hatch="..", label="no evidence"),
        Line2D([], [], color=ROUTE, linewidth=1, label="routes"),
    ]
    lines = drawing.some_lines([zone.shape for zone in groups["zones"]])
    kept, broke = ([line for line, b in lines if b == side] for side in (False, True))
    axes.add_collection(LineCollection(kept, colors=ROUTE, linewidths=0.5, alpha=0.3))
    if broke:
        axes.add_collection(LineCollection(broke, colors=BREAKER, linewidths=0.9, linestyles="--"))
        key.append(Line2D([], [], color=BREAKER, linestyle="--", label="routes through a zone"))
    if masks := [m & drawing.free for m in (drawing.compared, drawing.merged) if m is not None]:
        for mask in filter(np.any, masks):
            painted = mask[::-1].astype(float)
            axes.contourf(painted, [0.5, 1], colors=PAINTED + "30", extent=extent)
            axes.contour(painted, [0.5], colors=PAINTED, linewidths=1.6, extent=extent)
        key.append(Patch(facecolor=PAINTED + "30", edgecolor=PAINTED, label="existing mask"))
    for name, style in STYLES.items():
        zones = groups[name]
        if zones and name != "zones":
            key.append(Patch(**style))
        draw_zones(axes, zones, style, in_force=name != "rejected")
    for trip in suggested:
        axes.annotate(
            "",
            trip["to"],
            trip["from"],
            arrowprops={"arrowstyle": "->", "linewidth": 1.1},
            zorder=4,
        )
    if suggested:
        key.append(Line2D([], [], color="black", marker=">", markersize=4, label="suggested trip"))
    nouns = {"zones": "keep-out zone", "speed_zones": "slow zone", "one_way_zones": "one-way lane"}
    counts = {
        noun: len(groups[name]) for name, noun in nouns.items() if groups[name] or name == "zones"
    }
    found = ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
    axes.set_title(f"{found} from {trips:,} trips")
    figure.legend(
        handles=key,
        loc=BELOW,
        ncols=4 if figure.get_figwidth() < 9 else 6,
        frameon=False,
        fontsize=9,
    )
    return figure
