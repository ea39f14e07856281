"""The picture of a zones result. It lives here because saving a result writes it."""

from typing import Any

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from nogo.mdp.arrays import Bools
from nogo.traffic.drawing import Drawing
from nogo.traffic.zone import Zone

BELOW: Any = "outside lower center"  # a legend's place, which Matplotlib's stubs lack
ZONE, ROUTE, BREAKER, PAINTED = "#d55e00", "#0072b2", "#8e3b9c", "#009e73"
_SMALL = 0.07  # of the map's width
_STYLES: dict[str, dict[str, Any]] = {
    "zones": {
        "facecolor": ZONE + "80",
        "edgecolor": ZONE,
        "hatch": "///",
        "label": "keep-out zone",
    },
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


def overlay(
    drawing: Drawing,
    no_evidence: Bools,
    groups: dict[str, list[Zone]],
    suggested: list[dict[str, Any]],
    trips: int,
) -> Figure:
    """The floor, the routes, the numbered zones and the suggested trips."""
    extent = drawing.frame.extent
    ratio = (extent[3] - extent[2]) / (extent[1] - extent[0])
    width = 10 if ratio < 1 else max(6.5, 9.5 / ratio)
    figure = Figure((width, min(11, (width - 0.8) * ratio + 1.5)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(drawing.image(no_evidence), extent=extent, interpolation="antialiased")
    key: list[Any] = [
        Patch(**_STYLES["zones"]),
        Patch(facecolor="#f0ecd6", edgecolor="#827846", hatch="..", label="no evidence"),
        Line2D([], [], color=ROUTE, linewidth=1, label="routes"),
    ]
    kept, broke = ([line for line, b in drawing.lines if b == side] for side in (False, True))
    axes.add_collection(LineCollection(kept, colors=ROUTE, linewidths=0.5, alpha=0.3))
    if broke:
        axes.add_collection(LineCollection(broke, colors=BREAKER, linewidths=0.9, linestyles="--"))
        key.append(Line2D([], [], color=BREAKER, linestyle="--", label="routes through a zone"))
    if masks := [m for m in (drawing.painted, drawing.merged) if m is not None and m.any()]:
        for mask in masks:
            painted = mask[::-1].astype(float)
            axes.contourf(painted, [0.5, 1], colors=PAINTED + "30", extent=extent)
            axes.contour(painted, [0.5], colors=PAINTED, linewidths=1.6, extent=extent)
        key.append(Patch(facecolor=PAINTED + "30", edgecolor=PAINTED, label="existing mask"))
    for name, style in _STYLES.items():
        zones = groups[name]
        if zones and name != "zones":
            key.append(Patch(**style))
        label = {
            "boxstyle": "circle,pad=0.2",
            "facecolor": "white",
            "edgecolor": style["edgecolor"],
        }
        for zone in zones:
            rings = (Path([*ring, ring[0]], closed=True) for ring in (zone.polygon, *zone.holes))
            axes.add_patch(PathPatch(Path.make_compound_path(*rings), zorder=3, **style))
            # The number would hide a small zone, so it stands at the top of one.
            is_small = zone.area_m2 < (_SMALL * (extent[1] - extent[0])) ** 2
            x, y = max(zone.polygon, key=lambda corner: corner[1]) if is_small else zone.centre
            va = "bottom" if is_small else "center"
            axes.annotate(str(zone.id), (x, y), ha="center", va=va, bbox=label, zorder=5)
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
    found = f"{len(groups['zones'])} keep-out zone{'' if len(groups['zones']) == 1 else 's'}"
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="x (m)", ylabel="y (m)")
    axes.set_title(f"{found} from {trips:,} trips")
    figure.legend(
        handles=key,
        loc=BELOW,
        ncols=4 if width < 9 else 6,
        frameon=False,
        fontsize=9,
    )
    return figure
