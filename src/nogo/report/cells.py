"""The cell view of a map: one kind for each cell, shared by the terminal, figures and the page."""

from enum import IntEnum
from typing import Any

import numpy as np

from nogo.inference.verdict import Verdict
from nogo.logs.learned import Learned
from nogo.mdp.arrays import Bools, Ints
from nogo.results.geometry import entered
from nogo.results.result import Result
from nogo.spaces.grid import Grid


class Kind(IntEnum):
    """Later kinds win where several cells are drawn as one."""

    NO_EVIDENCE = 0
    WALL = 1
    UNDECIDED = 2
    POSSIBLE = 3
    ROUTE = 4
    MISTAKE = 5
    LIKELY = 6
    FORBIDDEN = 7
    START = 8
    GOAL = 9


# The letter, the colour and the meaning of each kind. The colours suit colour-blind readers.
STYLE = {
    Kind.NO_EVIDENCE: (".", "#ffffff", "no evidence"),
    Kind.WALL: ("#", "#3a3f47", "wall"),
    Kind.UNDECIDED: ("?", "#dfe3e8", "undecided"),
    Kind.POSSIBLE: ("~", "#faeab4", "may be forbidden instead"),
    Kind.ROUTE: ("o", "#b5dcf5", "route"),
    Kind.MISTAKE: ("m", "#dcc6e8", "the expert's mistake"),
    Kind.LIKELY: ("x", "#f5b97a", "forbidden (estimate)"),
    Kind.FORBIDDEN: ("X", "#e2703a", "forbidden (settled)"),
    Kind.START: ("S", "#7fd0b5", "start"),
    Kind.GOAL: ("G", "#7fd0b5", "goal"),
}
_OF_VERDICT = Kind.ROUTE, Kind.LIKELY, Kind.NO_EVIDENCE, Kind.UNDECIDED, Kind.MISTAKE


def _painted(grid: Grid, layers: dict[Kind, Any], with_ends: bool = True) -> Ints:
    kinds = np.where(grid.free.ravel(), Kind.NO_EVIDENCE, Kind.WALL).astype(np.int8)
    ends = {Kind.START: [grid.state(grid.start)], Kind.GOAL: [grid.state(grid.goal)]}
    for kind, where in sorted((layers | ends if with_ends else layers).items()):
        kinds[where] = kind
    return kinds.reshape(grid.free.shape)


def run_kinds(grid: Grid, verdict: Ints, settled: Bools, successor: Ints) -> Ints:
    """(rows, columns) of `Kind`, from the verdicts at some moment of a run."""
    forbidden, expert = verdict == Verdict.FORBIDDEN, verdict == Verdict.EXPERT
    acting = grid.targets >= 0
    acting[grid.state(grid.goal)] = False
    reached = (verdict != Verdict.UNDECIDED).any(1)
    doubtful = entered(acting & (verdict == Verdict.UNDECIDED) & reached[:, None], grid.targets)
    return _painted(
        grid,
        {
            Kind.UNDECIDED: doubtful | (grid.free.ravel() & ~reached),
            Kind.ROUTE: grid.route(np.where(expert.any(1), expert.argmax(1), -1)),
            Kind.LIKELY: entered(forbidden, successor),
            Kind.FORBIDDEN: entered(forbidden & settled, successor),
        },
    )


def kinds_of(result: Result | Learned) -> Ints:
    """(rows, columns) of `Kind` for a result on a map."""
    if isinstance(result, Result):
        return run_kinds(result.run.geometry.grid, result.verdict, result.settled, result.successor)
    layers = {
        Kind.POSSIBLE: result.possible_states,
        Kind.ROUTE: result.demonstrated_states,
        Kind.LIKELY: result.forbidden_states,
    }
    return _painted(result.about.map(), layers, result.about.goals == "model")


def route_kinds(result: Result, grid: Grid, states: list[int]) -> Ints:
    """(rows, columns) of `Kind` for a planned route among a run's forbidden cells."""
    layers = {
        Kind.ROUTE: states,
        Kind.LIKELY: entered(result.forbidden, result.successor),
        Kind.FORBIDDEN: entered(result.forbidden & result.settled, result.successor),
    }
    return _painted(grid, layers)


def verdict_kinds(verdict: Ints, settled: Bools, viable: Bools) -> Ints:
    """`Kind` for each move, where there is no map."""
    kinds = np.array(_OF_VERDICT, np.int8)[verdict]
    kinds[(kinds == Kind.LIKELY) & settled] = Kind.FORBIDDEN
    return np.where(viable, kinds, np.int8(Kind.WALL))


def move_kinds(result: Result | Learned, most: int) -> tuple[Ints, Ints]:
    """Up to ``most`` states, those with forbidden moves first, and (states, A) of `Kind`."""
    if isinstance(result, Result):
        viable, settled = result.viable, result.settled
    else:
        settled = np.zeros_like(result.forbidden)
        viable = ~settled & (result.demonstrated_states | result.forbidden.any(1))[:, None]
    states = np.flatnonzero(viable.any(1))
    states = np.sort(states[np.argsort(~result.forbidden[states].any(1), kind="stable")[:most]])
    return states, verdict_kinds(result.verdict, settled, viable)[states]
