"""The verdicts that a page lets one choose from: a map's cells, or a table of moves."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.report.cells import LETTERED, STYLE, kind_name, kinds_of, move_kinds, verdict_kinds
from nogo.report.summaries import evidence_sentence, learned_state_name
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results import explain
from nogo.tabular.results.cell_view import Kind, run_kinds
from nogo.tabular.results.findings import earlier_verdicts, flatten_steps
from nogo.tabular.results.result import Result

# With their evidence these come to about 3 MB. A larger map explains only its findings.
_CELLS, _MOVES = 1_500, 8_000
Moments = list[tuple[str, Ints]]


def _earlier(result: Result) -> Iterator[tuple[str, tuple[Ints, Bools, Ints]]]:
    """A label, the verdicts, which were settled, and the successors at each earlier moment."""
    for row, moment in zip(result.run.history.rows, earlier_verdicts(result), strict=True):
        if row["steps"] < result.steps:
            yield f"after {row['steps']:,} steps", moment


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
        earlier = [(label, run_kinds(result, then)) for label, then in _earlier(result)]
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
    name = result.factors.state_name(observations, rows[0] // (steps or 1))
    if not steps:
        return name
    first, last = rows[0] % steps, rows[-1] % steps
    return f"{name}, step {first}" if first == last else f"{name}, steps {first}–{last}"


def _learned_notes(result: Learned, states: Ints) -> Iterator[str]:
    """For each move of these states, the evidence on it, on its state or on where it leads."""
    texts = {(e.state, e.action): evidence_sentence(result, e) for e in result.evidence}
    for state, action in product(states.tolist(), range(result.verdict.shape[1])):
        onward = (
            texts.get((result.aims[state, action], None))
            if result.forbidden[state, action]
            else None
        )
        rule = result.rule_set.at(state, action)
        own = texts.get((state, None)) or texts.get((state, action))
        lines = [own or (onward and f"It leads to a forbidden state. {onward}")]
        lines += [f"It breaks this rule, so it is banned: {rule}"] if rule else []
        yield "\n".join(filter(None, lines))


def _moves(result: Result | Learned) -> dict[str, Any]:
    states, kinds = move_kinds(result)
    width, earlier = kinds.shape[1], Moments()
    most, total = max(1, _MOVES // width), len(states)
    if isinstance(result, Learned):
        states, kinds = states[:most], kinds[:most]
        labels = [learned_state_name(result, state) for state in states.tolist()]
        notes = {i: text for i, text in enumerate(_learned_notes(result, states)) if text}
        actions = list(map(str, range(width)))
    else:
        groups = _stretches(result, states, kinds)
        total, groups = len(groups), groups[:most]
        states, labels = np.array([g[0] for g in groups], int), [_label(result, g) for g in groups]
        viable, covered = result.viable[states], result.rule_set.covered[states]
        kinds = verdict_kinds(result.verdict[states], result.settled[states], viable, covered)
        earlier = [
            (label, verdict_kinds(verdict[states], settled[states], viable, covered & False))
            for label, (verdict, settled, _) in _earlier(result)
        ]
        said = (explain.explain_steps(result, rows, a) for rows in groups for a in range(width))
        notes, actions = dict(enumerate(said)), list(map(result.run.actions.name, range(width)))
    names = {
        "states": labels,
        "actions": actions,
        "words": result.factors.actions,
        "total": total,
        "notes": notes,
    }
    return _board(result, earlier, kinds) | names


def board(result: Result | Learned) -> dict[str, Any]:
    """Plain data for the page. Only a table of moves has ``states``."""
    result = flatten_steps(result) if isinstance(result, Result) else result
    return _moves(result) if result.about.grid is None else _cells(result)
