"""The kinds of cells and moves, and how the terminal, the figures and the page draw them."""

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.spaces.grid import Grid
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results.cell_view import Kind, paint_cells, run_kinds
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.geometry import entered_states
from nogo.tabular.results.result import Result

# The letter, the colour and the meaning of each kind. The colours suit colour-blind readers.
STYLE = {
    Kind.NO_EVIDENCE: (".", "#ffffff", "no evidence"),
    Kind.WALL: ("#", "#3a3f47", "wall"),
    Kind.UNDECIDED: ("?", "#dfe3e8", "undecided"),
    Kind.ENTERED: ("-", "#e9f4fc", "entered from off the route"),
    Kind.POSSIBLE: ("~", "#faeab4", "on the same shortcut: may be the forbidden one"),
    Kind.ROUTE: ("o", "#b5dcf5", "route"),
    Kind.MISTAKE: ("m", "#dcc6e8", "the expert's mistake"),
    Kind.LIKELY: ("x", "#f5b97a", "forbidden (estimate)"),
    Kind.FORBIDDEN: ("X", "#e2703a", "forbidden (settled)"),
    Kind.START: ("S", "#7fd0b5", "start"),
    Kind.GOAL: ("G", "#7fd0b5", "goal"),
}
LETTERED = set(Kind) - {Kind.NO_EVIDENCE, Kind.WALL}
_OF_MOVES = {
    Kind.NO_EVIDENCE: "no gain, so no evidence",
    Kind.WALL: "not viable, or not reached",
    Kind.ROUTE: "expert's move",
}
_LABEL = 24  # characters
_OF_VERDICT = (
    Kind.ROUTE,
    Kind.LIKELY,
    Kind.NO_EVIDENCE,
    Kind.UNDECIDED,
    Kind.MISTAKE,
)


def kind_name(kind: Kind, *, on_map: bool) -> str:
    """Return the name of a kind for a picture's key."""
    return STYLE[kind][2] if on_map else _OF_MOVES.get(kind, STYLE[kind][2])


def kinds_of(result: Result | Learned) -> Ints:
    """(rows, columns) of `Kind` for a result on a map."""
    if isinstance(result, Result):
        return run_kinds(result.run.geometry.grid, result.verdict, result.settled, result.successor)
    layers = {
        Kind.POSSIBLE: result.possible_states,
        Kind.ROUTE: result.demonstrated_states,
        Kind.LIKELY: result.forbidden_states,
    }
    return paint_cells(result.about.map(), layers, result.about.goals == "model")


def route_kinds(result: Result, grid: Grid, states: list[int]) -> Ints:
    """(rows, columns) of `Kind` for a planned route among a run's forbidden cells."""
    layers = {
        Kind.ROUTE: states,
        Kind.LIKELY: entered_states(result.forbidden, result.successor),
        Kind.FORBIDDEN: entered_states(result.forbidden & result.settled, result.successor),
    }
    return paint_cells(grid, layers)


def verdict_kinds(verdict: Ints, settled: Bools, viable: Bools) -> Ints:
    """`Kind` for each move, where there is no map."""
    kinds = np.array(_OF_VERDICT, np.int8)[verdict]
    kinds[(kinds == Kind.LIKELY) & settled] = Kind.FORBIDDEN
    return np.where(viable, kinds, np.int8(Kind.WALL))


def state_labels(result: Result | Learned, states: Ints) -> list[str]:
    """Return names of states that are short enough for an axis."""
    name = result.run.states.name if isinstance(result, Result) else str
    texts = (name(state).replace(" at step ", " @") for state in states.tolist())
    return [text if len(text) <= _LABEL else f"{text[: _LABEL - 1]}…" for text in texts]


def move_kinds(result: Result | Learned, most: int | None = None) -> tuple[Ints, Ints]:
    """The states, first those with forbidden moves and with mistakes, and their rows of `Kind`."""
    if isinstance(result, Result):
        result = flatten_steps(result)
        viable, settled = result.viable, result.settled
    else:
        settled = np.zeros_like(result.forbidden)
        viable = ~settled & (result.demonstrated_states | result.forbidden.any(1))[:, None]
    states = np.flatnonzero(viable.any(1))
    kinds = verdict_kinds(result.verdict[states], settled[states], viable[states])
    top = np.clip(kinds.max(1, initial=0), Kind.ROUTE, Kind.LIKELY)
    order = np.argsort(-top, kind="stable")[:most]
    return states[order], kinds[order]
