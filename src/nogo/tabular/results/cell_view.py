"""The cell view of a map: one kind for each cell, for the pictures and the words alike."""

from enum import IntEnum
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.spaces.grid import Grid
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.findings import Findings


class Kind(IntEnum):
    """Later kinds win where a cell is of several, or several cells are drawn as one."""

    NO_EVIDENCE = 0
    WALL = 1
    UNDECIDED = 2
    ENTERED = 3
    POSSIBLE = 4
    BANNED = 5
    ROUTE = 6
    MISSED = 7
    MISTAKE = 8
    UNEXPLAINED = 9
    RESTRICTED = 10
    LIKELY = 11
    FORBIDDEN = 12
    SHUT = 13
    START = 14
    GOAL = 15


def paint_cells(grid: Grid, layers: dict[Kind, Any], with_ends: bool = True) -> Ints:
    """(rows, columns) of `Kind`, from the states of each."""
    kinds = np.where(grid.free.ravel(), Kind.NO_EVIDENCE, Kind.WALL).astype(np.int8)
    ends = {Kind.START: [grid.state(grid.start)], Kind.GOAL: [grid.state(grid.goal)]}
    for kind, where in sorted((layers | ends if with_ends else layers).items()):
        kinds[where] = kind
    return kinds.reshape(grid.free.shape)


def run_kinds(
    result: Findings, moment: tuple[Ints, Bools, Ints] | None = None, *, with_ends: bool = True
) -> Ints:
    """Return the kind of each cell, from the verdicts at the end of a run or at a ``moment``.

    A rule on entering marks where its moves lead. Any other gain marks the cell that it starts in.
    """
    verdict, settled, successor = moment or (result.verdict, result.settled, result.successor)
    grid, rules = result.run.geometry.grid, result.rule_set
    forbidden, expert = verdict == Verdict.FORBIDDEN, verdict == Verdict.EXPERT
    restricted = forbidden & rules.covered & ~rules.entering
    forbidden &= ~restricted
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
        Kind.BANNED: entered_states(rules.entering & (moment is None), grid.targets),
        Kind.MISTAKE: (verdict == Verdict.MISTAKE).any(1),
        Kind.UNEXPLAINED: (verdict == Verdict.UNEXPLAINED).any(1),
        Kind.RESTRICTED: restricted.any(1),
        Kind.LIKELY: entered_states(forbidden, successor),
        Kind.FORBIDDEN: entered_states(forbidden & settled, successor),
    }
    return paint_cells(grid, layers, with_ends)
