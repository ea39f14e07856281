"""The map, drawn in the terminal."""

import numpy as np
from rich.text import Text

from nogo.mdp.arrays import Ints
from nogo.report.cells import STYLE
from nogo.tabular.results.cell_view import Kind

_COLOURS = {
    Kind.FORBIDDEN: "bold red",
    Kind.LIKELY: "yellow",
    Kind.POSSIBLE: "yellow",
    Kind.BANNED: "red",
    Kind.RESTRICTED: "red",
    Kind.UNEXPLAINED: "magenta",
    Kind.ROUTE: "cyan",
    Kind.ENTERED: "dim",
    Kind.START: "bold green",
    Kind.GOAL: "bold green",
}
_PLAIN = Kind.WALL, Kind.ENTERED
_WALLED = 0.3  # of the cells under one letter, for which it is a wall unless the floor has news


def _shrink(kinds: Ints, step: int) -> Ints:
    padded = np.pad(kinds, [(0, -size % step) for size in kinds.shape], mode="edge")
    blocks = padded.reshape(-1, step, padded.shape[1] // step, step)
    top, walled = blocks.max((1, 3)), (blocks == Kind.WALL).mean((1, 3))
    floor = np.where(top == Kind.WALL, Kind.NO_EVIDENCE, top)
    return np.where(np.isin(top, _PLAIN) & (walled >= _WALLED), Kind.WALL, floor)


def drawing(kinds: Ints, top_first: bool, width: int) -> Text:
    """The map with its axes and a key, shrunk to fit ``width`` characters."""
    step = -(-kinds.shape[1] // max((width - 6) // 2, 8))
    small = _shrink(kinds, step)
    rows, columns = small.shape
    text = Text(no_wrap=False)
    text.append("row\n", "dim")
    for row in range(rows) if top_first else reversed(range(rows)):
        text.append(f"{row * step:3d} ", "dim")
        for kind in small[row]:
            text.append(f" {STYLE[kind][0]}", _COLOURS.get(kind, ""))
        text.append("\n")
    every = 1 if columns <= 10 else 5
    ticks = "".join(f"{col * step:<{2 * every}}" for col in range(0, columns, every))
    text.append(f"col  {ticks[: 2 * columns + 1].rstrip()}\n", "dim")
    key = "   ".join(f"{STYLE[kind][0]} {STYLE[kind][2]}" for kind in np.unique(small)[::-1])
    scale = f"   (one letter for {step}×{step} cells)" if step > 1 else ""
    return text.append(f"{key}{scale}\n", "dim")
