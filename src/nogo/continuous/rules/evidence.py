"""What a rule is fitted to: runs of steps that it should catch, and runs that it should spare.

A region is worth the runs that it touches plus the steps that it holds. Worths are shares of the
whole gain, so a region that catches every gaining run and nothing of the expert's is worth about 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from nogo.continuous.rules.echoes import Echoes
from nogo.mdp.arrays import Array, Floats, Ints


class Touch(IntEnum):
    """When a step inside a region makes its run touch the region."""

    NEVER = 0
    ON_ENTERING = 1  # an expert who was led inside must leave somehow
    ALWAYS = 2


class Run(NamedTuple):
    """Steps in order. ``before`` and ``action`` are NaN where only an observation is known.

    Attributes:
        action: (n, A), the numbers of a Box action or a finite one as one-hot.
        worth: of touching the run, negative for the expert's.
        filling: of holding all of its steps. If there is one for each, they are averaged.
        touch: a `Touch`, or one for each step.
    """

    before: Array
    action: Array
    after: Array
    worth: float
    filling: Array | float = 0.0
    touch: Array | Touch = Touch.ALWAYS


@dataclass(frozen=True, eq=False)
class Evidence:
    """The runs as one table, with each coordinate in units of its spread.

    Attributes:
        arrivals: (C, N), the coordinates after each step.
        moves: (C + A, N), those before it, and the action.
        centre: (C + A,), what was taken off each coordinate.
        spread: (C + A,), what each was then divided by; 0 for one that never changes.
        run: the run of each step.
        echoes: what a rule must pay for coordinates that may only echo the true ones.
        caution: a factor on the price of a rule's words.
    """

    arrivals: Array
    moves: Array
    centre: Floats
    spread: Floats
    run: Ints
    worth: Floats
    filling: Array
    touch: Array
    echoes: Echoes
    caution: float

    @classmethod
    def of(cls, runs: Sequence[Run], echoes: Echoes, caution: float = 1.0) -> Self:
        """Join the runs."""
        lengths = np.array([len(run.after) for run in runs])
        after = np.concatenate([run.after for run in runs], dtype=float)
        moves = np.concatenate([np.hstack([run.before, run.action]) for run in runs], dtype=float)
        size = after.shape[1]
        centre = np.append(after.mean(0), np.nanmean(moves[:, size:], 0))
        spread = np.append(after.std(0), np.nanstd(moves[:, size:], 0))
        spread[spread <= np.finfo("f4").eps * np.abs(centre)] = 0
        unit = np.where(spread > 0, spread, np.inf)
        tables = (after - centre[:size]) / unit[:size], (moves - centre) / unit
        touch = [np.broadcast_to(np.int8(run.touch), len(run.after)) for run in runs]
        filling = [np.full(len(run.after), run.filling) / len(run.after) for run in runs]
        return cls(
            np.ascontiguousarray(tables[0].T, "f4"),
            np.ascontiguousarray(tables[1].T, "f4"),
            centre,
            spread,
            np.repeat(np.arange(len(runs), dtype=np.int32), lengths),
            np.array([run.worth for run in runs]),
            np.concatenate(filling).astype("f4"),
            np.concatenate(touch),
            echoes,
            caution,
        )

    @property
    def size(self) -> int:
        """The coordinates before the action's."""
        return len(self.arrivals)

    def on_action(self, axes: Sequence[int]) -> bool:
        """Whether one of ``axes`` is the action's."""
        return max(axes) >= self.size

    def points(self, axes: Sequence[int]) -> Array:
        """(len(axes), N): the steps as a rule on these coordinates sees them."""
        return (self.moves if self.on_action(axes) else self.arrivals)[list(axes)]

    def touches(self, axes: Sequence[int]) -> Array:
        """A `Touch` for each step. An action can always be avoided."""
        return (
            np.where(self.touch > 0, np.int8(2), self.touch) if self.on_action(axes) else self.touch
        )
