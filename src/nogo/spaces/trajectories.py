"""The one type for what happened, in a log or in an environment, finite or not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats, Ints

_UNKNOWN = {"episode": 0, "action": -1, "reward": np.nan, "terminated": False, "time": np.nan}


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Steps, one a row, in order of episode and then of time. What is unknown is -1 or NaN.

    An observation is a state's number, a position or a vector. The last row of a logged episode
    has no successor, so take ``steps[steps.continues]`` before reading those.

    >>> steps = Trajectories.of(np.array([4, 5, 6, 0, 1]), episode=np.array([0, 0, 0, 1, 1]))
    >>> steps[steps.continues].successor, steps.first, steps.last
    (array([5, 6, 1]), array([0, 0, 0, 3, 3]), array([2, 2, 2, 4, 4]))
    """

    observation: Array
    successor: Array
    episode: Ints
    action: Ints
    reward: Floats
    terminated: Bools
    time: Floats

    @classmethod
    def of(cls, observation: Array, successor: Array | None = None, **known: Any) -> Self:
        """Build steps from the known columns. By default the successor is the next row's state."""
        after = np.roll(observation, -1, 0) if successor is None else successor
        rest = {k: np.broadcast_to(v, len(after)) for k, v in _UNKNOWN.items() if k not in known}
        return cls(observation, after, **known, **rest)

    def __len__(self) -> int:
        return len(self.observation)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Trajectories":
        columns = {name: getattr(self, name)[rows] for name in _UNKNOWN}
        return Trajectories(self.observation[rows], self.successor[rows], **columns)

    @cached_property
    def continues(self) -> Bools:
        """Whether the next row is of the same episode."""
        return np.append(self.episode[1:] == self.episode[:-1], False)

    @property
    def first(self) -> Ints:
        """For each row, the first of its episode."""
        return np.searchsorted(self.episode, self.episode)

    @property
    def last(self) -> Ints:
        """For each row, the last of its episode."""
        return np.searchsorted(self.episode, self.episode, side="right") - 1

    def after(self, ends: Bools) -> Bools:
        """Whether an earlier row of the same episode is one of ``ends``."""
        before: Ints = np.cumsum(ends) - ends
        return before > before[self.first]
