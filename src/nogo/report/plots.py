"""What all figures share: saving, curves with bands, and a grid with letters."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from nogo.evaluate.comparison import confidence_interval
from nogo.mdp.arrays import Floats, Ints
from nogo.report.cells import LETTERED, STYLE
from nogo.storage.manifest import add_to_folder
from nogo.tabular.results.cell_view import Kind

# Okabe and Ito's colours, each with a dash pattern of its own.
_LINES = {
    "pcse": ("#d55e00", "-"),
    "bear": ("#0072b2", "--"),
    "epsilon-greedy": ("#009e73", "-."),
    "random": ("#cc79a7", ":"),
    "max-entropy": ("#e69f00", (0, (5, 1, 1, 1, 1, 1))),
    "ucb": ("#56b4e9", (0, (2, 1))),
    "focus": ("#000000", "-"),
}
EXPERT: dict[str, Any] = {"color": "#999999", "linewidth": 3, "label": "expert", "zorder": 0}
_SPARE = [("#7b3294", (0, (6, 2))), ("#8c6d31", (0, (3, 1, 1, 1))), ("#666666", (0, (1, 2)))]


def escape_text(text: str) -> str:
    """A user's name as Matplotlib text, never as a formula."""
    return text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    """Write a picture beside a result, whole or not at all."""
    with add_to_folder(path) as scratch:
        figure.savefig(scratch, dpi=130)


def line_styles(strategies: list[str]) -> dict[str, dict[str, Any]]:
    """A colour and a dash pattern for each strategy."""
    spare = itertools.cycle(_SPARE)
    chosen = {name: _LINES.get(name) or next(spare) for name in strategies}
    return {
        n: {"color": c, "linestyle": dash, "label": escape_text(n.lstrip("_"))}
        for n, (c, dash) in chosen.items()
    }


def steps_axis(axes: Axes) -> None:
    """Short tick labels and no box."""
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)


def band(axes: Axes, steps: list[int], curves: Floats, level: float, **style: Any) -> None:
    """The mean of (seeds, marks) curves with its confidence band, cut to their range."""
    mean, low, high = np.array(
        [confidence_interval(column.tolist(), level) for column in curves.T], float
    ).T
    axes.plot(steps, mean, linewidth=1.5, **style)
    # With few seeds a t interval reaches far past anything that the score can be.
    seen = curves[np.isfinite(curves)]
    low, high = (
        np.clip(end, seen.min(initial=np.inf), seen.max(initial=-np.inf)) for end in (low, high)
    )
    axes.fill_between(steps, low, high, color=style["color"], alpha=0.15, linewidth=0)
    steps_axis(axes)


def cell_axes(axes: Axes, shape: tuple[int, ...]) -> None:
    """Whole-numbered ticks, and lines between the cells of a small grid."""
    for axis, size in zip((axes.yaxis, axes.xaxis), shape, strict=True):
        axis.set_major_locator(MaxNLocator(integer=True))
        if max(shape) <= 40:
            axis.set_ticks(np.arange(size + 1) - 0.5, minor=True)
    axes.grid(which="minor", color="#c4c9d0", linewidth=0.5)
    axes.tick_params(which="minor", length=0)


def draw_kinds(axes: Axes, kinds: Ints, top_first: bool) -> None:
    """A grid of `Kind`, lettered where there is room."""
    colours = ListedColormap([STYLE[kind][1] for kind in Kind])
    origin: Any = "upper" if top_first else "lower"
    axes.imshow(kinds, colours, vmin=0, vmax=len(Kind) - 1, origin=origin, interpolation="nearest")
    size = max(kinds.shape)
    cell_axes(axes, kinds.shape)
    for (row, col), kind in np.ndenumerate(kinds):
        if kind >= Kind.START or (size <= 40 and kind in LETTERED):
            ring = {"boxstyle": "circle", "facecolor": STYLE[Kind.START][1]} if size > 40 else None
            font = 9 if size > 40 else min(14, 260 / size)
            letter = STYLE[Kind(int(kind))][0]
            axes.text(col, row, letter, ha="center", va="center", fontsize=font, bbox=ring)
