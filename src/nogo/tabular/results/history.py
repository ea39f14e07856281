"""The course of a run: a row of figures and the changed verdicts, at growing intervals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.verdict import Verdict

GROWTH = 1.2
SETTLED = 4  # added to a verdict's number in `History.changes`


@dataclass(frozen=True, eq=False)
class History:
    """``changes`` has a line (row, move, verdict + SETTLED if settled, successor) a change.

    It knows nothing of rules, so every gain stands as forbidden, there and in ``rows``.
    """

    rows: list[dict[str, float]]
    changes: Ints

    @classmethod
    def empty(cls) -> Self:
        """Return the history before any step."""
        return cls([], np.zeros((0, 4), np.int32))

    def is_due(self, steps: int) -> bool:
        """Whether the run has grown enough for another row."""
        return not self.rows or steps >= GROWTH * self.rows[-1]["steps"]

    def replay(self, shape: tuple[int, ...]) -> Iterator[tuple[Ints, Bools, Ints]]:
        """Yield the verdicts, which were settled, and the successors of gains, at each row."""
        now = np.tile(np.array([Verdict.UNDECIDED, -1]), (shape[0] * shape[1], 1))
        for index in range(len(self.rows)):
            lines = self.changes[self.changes[:, 0] == index]
            now[lines[:, 1]] = lines[:, 2:]
            code, successor = now.T.reshape(2, *shape)
            yield code % SETTLED, code >= SETTLED, successor

    def append(self, known: Knowledge) -> Self:
        """This history with a row for ``known``."""
        if self.rows and self.rows[-1]["steps"] == known.steps:
            earlier = self.changes[self.changes[:, 0] < len(self.rows) - 1]
            return type(self)(self.rows[:-1], earlier).append(known)
        settled = known.settled.gain | known.settled.no_gain
        verdict = known.gain_verdict + SETTLED * settled
        now = np.stack([verdict, np.where(known.gains, known.successor, -1)], -1).reshape(-1, 2)
        before = np.tile(np.array([Verdict.UNDECIDED, -1], np.int32), (len(now), 1))
        before[self.changes[:, 1]] = self.changes[:, 2:]
        moves = np.flatnonzero((now != before).any(1))
        lines = np.column_stack([np.full(moves.size, len(self.rows)), moves, now[moves]])
        row: dict[str, float] = {
            "steps": known.steps,
            "forbidden": int(known.gains.sum()),
            "settled": int(settled.sum()),
            "unsettled": int(known.settled.undecided.sum()),
        }
        return type(self)([*self.rows, row], np.vstack([self.changes, lines.astype(np.int32)]))
