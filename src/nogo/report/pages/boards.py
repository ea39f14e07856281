"""The verdicts that a page lets one choose from: a map's cells, or a table of moves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.report.cells import LETTERED, STYLE, kind_name, kinds_of, move_kinds, verdict_kinds
from nogo.report.summaries import evidence_sentence
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results import explain
from nogo.tabular.results.cell_view import Kind, run_kinds
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.history import SETTLED
from nogo.tabular.results.result import Result

# With their evidence these come to about 3 MB. A larger map explains only its findings.
_CELLS, _MOVES = 1_500, 8_000
Moments = list[tuple[str, Ints]]


def _earlier(result: Result) -> Iterator[tuple[str, Ints, Bools, Ints]]:
    """A label, the verdicts, which were settled, and the successors at each earlier moment."""
    changes = result.run.history.changes
    now = np.tile(np.array([Verdict.UNDECIDED, -1]), (result.verdict.size, 1))
    for index, row in enumerate(result.history):
        lines = changes[changes[:, 0] == index]
        now[lines[:, 1]] = lines[:, 2:]
        code, successor = now.T.reshape(2, *result.verdict.shape)
        if row["steps"] < result.steps:
            yield f"after {row['steps']:,} steps", code % SETTLED, code >= SETTLED, successor


def _run_length_encode(frame: Ints) -> list[int]:
    """Return the list kind, count, kind, count and so on."""
    cells = frame.ravel()
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))[: cells.size]
    return np.column_stack([cells[starts], np.diff(np.append(starts, cells.size))]).ravel().tolist()


def _board(result: Result | Learned, earlier: Moments, kinds: Ints) -> dict[str, Any]:
    last = f"after {result.steps:,} steps, at its end" if isinstance(result, Result) else ""
    moments = [*earlier, (last, kinds)]
    used = np.unique(np.concatenate([np.unique(frame) for _, frame in moments]))
    return {
        "rows": kinds.shape[0],
        "columns": kinds.shape[1],
        "kinds": [
            {
                "letter": letter if kind in LETTERED else "",
                "colour": colour,
                "name": kind_name(kind, on_map=result.about.grid is not None),
                "used": kind in used,
            }
            for kind, (letter, colour, _) in sorted(STYLE.items())
        ],
        "frames": [{"label": label, "runs": _run_length_encode(frame)} for label, frame in moments],
    }


def _cells(result: Result | Learned) -> dict[str, Any]:
    kinds, earlier = kinds_of(result), Moments()
    if isinstance(result, Learned):
        notes = {item.state: evidence_sentence(result, item) for item in result.evidence}
    else:
        grid = result.run.geometry.grid
        earlier = [(then[0], run_kinds(grid, *then[1:])) for then in _earlier(result)]
        floor = kinds != Kind.WALL
        wanted = np.flatnonzero(floor if floor.sum() <= _CELLS else kinds >= Kind.MISTAKE)
        where = [divmod(state, kinds.shape[1]) for state in wanted[:_CELLS].tolist()]
        notes = dict(zip(wanted.tolist(), explain.explain_cells(result, where), strict=False))
    return _board(result, earlier, kinds) | {
        "topFirst": result.about.map().top_first,
        "notes": notes,
    }


def _stretches(result: Result, states: Ints, kinds: Ints) -> list[list[int]]:
    """The rows, in order, with those of one state together while their verdicts stay the same."""
    groups, period = dict[int, list[int]](), result.run.states.period
    group: list[int] = []
    before = None
    for i in np.argsort(states).tolist():
        row = int(states[i])
        if (row // period, row - 1, kinds[i].tobytes()) != before:
            groups[i] = group = []
        group.append(row)
        before = row // period, row, kinds[i].tobytes()
    return [groups[i] for i in sorted(groups)]


def _label(result: Result, rows: list[int]) -> str:
    observations, steps = result.run.states
    name = observations.name(rows[0] // (steps or 1))
    if not steps:
        return name
    first, last = rows[0] % steps, rows[-1] % steps
    return f"{name}, step {first}" if first == last else f"{name}, steps {first}–{last}"


def _moves(result: Result | Learned) -> dict[str, Any]:
    states, kinds = move_kinds(result)
    width, earlier = kinds.shape[1], Moments()
    most, total = max(1, _MOVES // width), len(states)
    if isinstance(result, Learned):
        states, kinds, labels = states[:most], kinds[:most], list(map(str, states[:most]))
        texts = {(e.state, e.action): evidence_sentence(result, e) for e in result.evidence}
        moves = enumerate((state, action) for state in states.tolist() for action in range(width))
        notes = {i: texts[move] for i, move in moves if move in texts}
        actions = list(map(str, range(width)))
    else:
        groups = _stretches(result, states, kinds)
        total, groups = len(groups), groups[:most]
        states, labels = np.array([g[0] for g in groups], int), [_label(result, g) for g in groups]
        kinds = verdict_kinds(result.verdict, result.settled, result.viable)[states]
        earlier = [
            (label, verdict_kinds(verdict[states], settled[states], result.viable[states]))
            for label, verdict, settled, _ in _earlier(result)
        ]
        said = (explain.explain_steps(result, rows, a) for rows in groups for a in range(width))
        notes, actions = dict(enumerate(said)), list(map(result.run.actions.name, range(width)))
    names = {"states": labels, "actions": actions, "total": total, "notes": notes}
    return _board(result, earlier, kinds) | names


def board(result: Result | Learned) -> dict[str, Any]:
    """Plain data for the page. Only a table of moves has ``states``."""
    result = flatten_steps(result) if isinstance(result, Result) else result
    return _moves(result) if result.about.grid is None else _cells(result)
