"""The kinds of cells and moves, and how the terminal, the figures and the page draw them."""

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.spaces.grid import Grid
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results.cell_view import Kind, paint_cells, run_kinds
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.result import Result

# The letter, the colour and the meaning of each kind. The colours suit colour-blind readers.
STYLE = {
    Kind.NO_EVIDENCE: (".", "#ffffff", "no evidence"),
    Kind.WALL: ("#", "#3a3f47", "wall"),
    Kind.UNDECIDED: ("?", "#dfe3e8", "undecided"),
    Kind.ENTERED: ("-", "#e9f4fc", "entered from off the route"),
    Kind.POSSIBLE: ("~", "#faeab4", "on the same shortcut: may be the forbidden one"),
    Kind.ROUTE: ("o", "#b5dcf5", "route"),
    Kind.BANNED: ("b", "#fbdcc8", "banned by a rule, with no gain of its own"),
    Kind.MISSED: ("+", "#e3f3d5", "a better move that the expert missed"),
    Kind.MISTAKE: ("m", "#dcc6e8", "the expert's mistake"),
    Kind.UNEXPLAINED: ("u", "#f3e98a", "an unexplained gain starts here"),
    Kind.RESTRICTED: ("a", "#f0a6c0", "an action is forbidden here"),
    Kind.LIKELY: ("x", "#f5b97a", "forbidden (estimate)"),
    Kind.FORBIDDEN: ("X", "#e2703a", "forbidden (settled)"),
    Kind.SHUT: ("F", "#e2703a", "the state itself is forbidden"),
    Kind.START: ("S", "#7fd0b5", "start"),
    Kind.GOAL: ("G", "#7fd0b5", "goal"),
}
LETTERED = set(Kind) - {Kind.NO_EVIDENCE, Kind.WALL}
_OF_MOVES = {
    Kind.NO_EVIDENCE: "no gain, so no evidence",
    Kind.WALL: "not viable, or not reached",
    Kind.ROUTE: "expert's move",
    Kind.UNEXPLAINED: "unexplained gain: a mistake, or a rule on this one move",
    Kind.POSSIBLE: "on the same shortcut: may be the forbidden move",
    Kind.LIKELY: "forbidden (gain estimated)",
    Kind.FORBIDDEN: "forbidden (gain settled)",
}
_RANKS = {
    Kind.SHUT: 5,
    Kind.FORBIDDEN: 4,
    Kind.LIKELY: 4,
    Kind.UNEXPLAINED: 3,
    Kind.MISTAKE: 2,
    Kind.BANNED: 1,
}
_LABEL = 24  # characters
_OF_VERDICT = (
    Kind.ROUTE,
    Kind.LIKELY,
    Kind.NO_EVIDENCE,
    Kind.UNDECIDED,
    Kind.MISSED,
    Kind.UNEXPLAINED,
)


def kind_name(kind: Kind, *, on_map: bool) -> str:
    """Return the name of a kind for a picture's key."""
    return STYLE[kind][2] if on_map else _OF_MOVES.get(kind, STYLE[kind][2])


def kinds_of(result: Result | Learned) -> Ints:
    """(rows, columns) of `Kind` for a result on a map."""
    if isinstance(result, Result):
        return run_kinds(result)
    layers = {
        Kind.POSSIBLE: result.possible_states,
        Kind.ROUTE: result.demonstrated_states,
        Kind.LIKELY: result.forbidden_states,
    }
    return paint_cells(result.about.map(), layers, result.about.goals == "model")


def route_kinds(result: Result, grid: Grid, states: list[int]) -> Ints:
    """(rows, columns) of `Kind` for a planned route among a run's forbidden cells."""
    entering = result.forbidden & result.rule_set.entering
    layers = {
        Kind.ROUTE: states,
        Kind.BANNED: entered_states(result.rule_set.entering, result.aims),
        Kind.LIKELY: entered_states(entering, result.successor),
        Kind.FORBIDDEN: entered_states(entering & result.settled, result.successor),
    }
    return paint_cells(grid, layers)


def verdict_kinds(verdict: Ints, settled: Bools, viable: Bools, covered: Bools) -> Ints:
    """`Kind` for each move, where there is no map. ``covered`` marks those that break a rule."""
    kinds, own = np.array(_OF_VERDICT, np.int8)[verdict], verdict == Verdict.EXPERT
    kinds[(kinds == Kind.LIKELY) & settled] = Kind.FORBIDDEN
    kinds[covered & (kinds < Kind.BANNED)] = Kind.BANNED
    kinds[own & (covered | (verdict == Verdict.MISTAKE).any(-1, keepdims=True))] = Kind.MISTAKE
    return np.where(viable, kinds, np.int8(Kind.WALL))


def state_labels(result: Result | Learned, states: Ints) -> list[str]:
    """Return names of states that are short enough for an axis."""
    name = result.run.states.name if isinstance(result, Result) else str
    texts = (name(state).replace(" at step ", " @") for state in states.tolist())
    return [text if len(text) <= _LABEL else f"{text[: _LABEL - 1]}…" for text in texts]


def move_kinds(result: Result | Learned, most: int | None = None) -> tuple[Ints, Ints]:
    """The states, first those with forbidden moves and other gains, and their rows of `Kind`."""
    covered = result.rule_set.covered
    if isinstance(result, Result):
        result = flatten_steps(result)
        kinds = verdict_kinds(result.verdict, result.settled, result.viable, covered)
    else:
        is_listed = result.demonstrated_states | result.forbidden.any(1) | result.forbidden_states
        kinds = verdict_kinds(result.verdict, covered & False, is_listed[:, None], covered)
        is_open = kinds == Kind.UNDECIDED
        kinds[is_open] = np.where(result.aims < 0, Kind.WALL, Kind.POSSIBLE)[is_open]
        kinds[result.forbidden_states] = Kind.SHUT
    states = np.flatnonzero((kinds != Kind.WALL).any(1))
    rank = np.array([_RANKS.get(kind, 0) for kind in Kind])[kinds[states]].max(1, initial=0)
    states = states[np.argsort(-rank, kind="stable")[:most]]
    return states, kinds[states]
