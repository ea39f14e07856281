"""The grid that the page draws: its cells at each moment of a run, and the evidence for each."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nogo.inference.verdict import Verdict
from nogo.logs.learned import Learned
from nogo.mdp.arrays import Ints
from nogo.report.cells import STYLE, Kind, kinds_of, move_kinds, run_kinds, verdict_kinds
from nogo.report.summaries import evidence_sentence
from nogo.results import explain
from nogo.results.history import SETTLED
from nogo.results.result import Result

_EXPLAINED = 1_500  # cells; on a larger map only the forbidden ones get their evidence
_STATES = 60


def _moments(result: Result, states: Ints | None) -> Iterator[tuple[str, Ints]]:
    changes = result.run.history.changes
    now = np.tile(np.array([Verdict.UNDECIDED, -1]), (result.verdict.size, 1))
    for index, row in enumerate(result.history):
        lines = changes[changes[:, 0] == index]
        now[lines[:, 1]] = lines[:, 2:]
        code, successor = now.T.reshape(2, *result.verdict.shape)
        if states is None:
            kinds = run_kinds(result.run.geometry.grid, code % SETTLED, code >= SETTLED, successor)
        else:
            kinds = verdict_kinds(code % SETTLED, code >= SETTLED, result.viable)[states]
        if row["steps"] < result.steps:
            yield f"after {row['steps']:,} steps", kinds


def _notes(result: Result | Learned, kinds: Ints, states: Ints | None) -> dict[int, str]:
    width = kinds.shape[1]
    if isinstance(result, Learned):
        texts = {(e.state, e.action): evidence_sentence(result, e) for e in result.evidence}
        if states is None:
            return {state: text for (state, _), text in texts.items()}
        pairs = ((int(states[i // width]), i % width) for i in range(kinds.size))
        return {i: texts[pair] for i, pair in enumerate(pairs) if pair in texts}
    if states is not None:
        return {
            i: explain.move(result, int(states[i // width]), i % width) for i in range(kinds.size)
        }
    wanted = kinds != Kind.WALL
    if wanted.sum() > _EXPLAINED:
        wanted = np.isin(kinds, [Kind.LIKELY, Kind.FORBIDDEN])
    return {
        i: explain.cell(result, divmod(i, width))
        for i in np.flatnonzero(wanted)[:_EXPLAINED].tolist()
    }


def board(result: Result | Learned, on_map: bool) -> dict[str, Any]:
    """Plain data for the page. Each frame is run-length coded as kind, count, kind, count."""
    states, kinds = (None, kinds_of(result)) if on_map else move_kinds(result, _STATES)
    moments = [("the result", kinds)]
    if isinstance(result, Result):
        moments = [*_moments(result, states), (f"after {result.steps:,} steps", kinds)]
    frames = []
    for label, frame in moments:
        flat = frame.ravel()
        starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))[: flat.size]
        runs = np.column_stack([flat[starts], np.diff(np.append(starts, flat.size))])
        frames.append({"label": label, "runs": runs.ravel().tolist()})
    names = {} if on_map else {Kind.WALL: "not viable", Kind.ROUTE: "expert's move"}
    used = np.unique(np.concatenate([np.unique(frame) for _, frame in moments]))
    return {
        "rows": kinds.shape[0],
        "columns": kinds.shape[1],
        "topFirst": not on_map or result.about.map().top_first,
        "rowLabels": list(range(len(kinds))) if states is None else states.tolist(),
        "axes": ["row", "column"] if on_map else ["state", "action"],
        "kinds": [
            {
                "letter": letter if kind > Kind.WALL else "",
                "colour": colour,
                "name": names.get(kind, name),
                "used": kind in used,
            }
            for kind, (letter, colour, name) in sorted(STYLE.items())
        ],
        "frames": frames,
        "notes": _notes(result, kinds, states),
    }
