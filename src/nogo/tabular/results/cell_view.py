"""The cell view of a map: one kind for each cell, for the pictures and the words alike."""

from enum import IntEnum
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.spaces.grid import Grid
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.geometry import entered_states


class Kind(IntEnum):
    """Later kinds win where a cell is of several, or several cells are drawn as one."""

    NO_EVIDENCE = 0
    WALL = 1
    UNDECIDED = 2
    ENTERED = 3
    POSSIBLE = 4
    ROUTE = 5
    MISTAKE = 6
    LIKELY = 7
    FORBIDDEN = 8
    START = 9
    GOAL = 10


def paint_cells(grid: Grid, layers: dict[Kind, Any], with_ends: bool = True) -> Ints:
    """(rows, columns) of `Kind`, from the states of each."""
    kinds = np.where(grid.free.ravel(), Kind.NO_EVIDENCE, Kind.WALL).astype(np.int8)
    ends = {Kind.START: [grid.state(grid.start)], Kind.GOAL: [grid.state(grid.goal)]}
    for kind, where in sorted((layers | ends if with_ends else layers).items()):
        kinds[where] = kind
    return kinds.reshape(grid.free.shape)


def run_kinds(
    grid: Grid, verdict: Ints, settled: Bools, successor: Ints, with_ends: bool = True
) -> Ints:
    """Return the kind of each cell, from the verdicts at some moment of a run."""
    forbidden, expert = verdict == Verdict.FORBIDDEN, verdict == Verdict.EXPERT
    acting = grid.targets >= 0
    acting[grid.state(grid.goal)] = False
    reached = (verdict != Verdict.UNDECIDED).any(1)
    doubtful = entered_states(
        acting & (verdict == Verdict.UNDECIDED) & reached[:, None], grid.targets
    )
    layers = {
        Kind.UNDECIDED: doubtful | (grid.free.ravel() & ~reached),
        Kind.ENTERED: entered_states(expert, grid.targets),
        Kind.ROUTE: grid.route(np.where(expert.any(1), expert.argmax(1), -1)),
        Kind.MISTAKE: entered_states(verdict == Verdict.MISTAKE, grid.targets),
        Kind.LIKELY: entered_states(forbidden, successor),
        Kind.FORBIDDEN: entered_states(forbidden & settled, successor),
    }
    return paint_cells(grid, layers, with_ends)
