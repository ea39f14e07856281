"""Coordinates that may only echo a rule on others, and so must explain clearly more.

Whoever cuts through a place also steers towards it, has a velocity towards it, and is there early.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nogo.continuous.policies.policy import spread_of
from nogo.mdp.arrays import Array, Bools

_TIMED = 0.97  # of a clock's variance is the step's number
_DRIVING = 0.7  # the correlation of a rate with the change that it is the rate of
# In shares of the gain. A plain limit on a rate or an action pays less: it echoes no place.
_CLOCK_PRICE, _MOTION_PRICE, _LIMIT_PRICE = 0.3, 0.2, 0.05


def _clocks(episodes: Sequence[Array]) -> Bools:
    rows = np.concatenate(episodes, dtype=float)
    step = np.concatenate([np.arange(len(episode)) for episode in episodes])
    sums = np.zeros((step.max() + 1, rows.shape[1]))
    np.add.at(sums, step, rows)
    rest = rows - (sums / np.bincount(step)[:, None])[step]
    return np.asarray(rest.var(0) < (1 - _TIMED) * rows.var(0))


def _standard(rows: Array) -> Array:
    return (rows - rows.mean(0)) / spread_of(rows)


def _rates(episodes: Sequence[Array], taken: Sequence[Array]) -> Bools:
    """Only the best account of a change counts: on a usual route the place foretells the turn."""
    after = _standard(np.concatenate([rows[1:] for rows in episodes], dtype=float))
    change = _standard(np.concatenate([np.diff(rows, axis=0) for rows in episodes], dtype=float))
    pairs = zip(episodes, taken, strict=True)
    actions = _standard(np.concatenate([own[: len(rows) - 1] for rows, own in pairs], dtype=float))
    by_action = (actions @ np.linalg.lstsq(actions, change)[0]).std(0)
    follows = np.abs(after.T @ change) / len(after)
    np.fill_diagonal(follows, 0)
    bar = np.maximum(follows.T, np.maximum(by_action, _DRIVING))
    return np.asarray(((follows > bar) & (follows == follows.max(0))).any(1))


class Echoes(NamedTuple):
    """Which coordinates are clocks, which are rates of others, and what a shape on motion pays."""

    clocks: Bools
    rates: Bools
    motion: float = _MOTION_PRICE

    @classmethod
    def of(cls, varied: Sequence[Array], orderly: Sequence[Array], taken: Sequence[Array]) -> Self:
        """From the observations of episodes of many policies, and the expert's with its actions."""
        return cls(_clocks(varied), _rates(orderly, taken))

    def is_place(self, axes: Sequence[int]) -> bool:
        """Whether ``axes`` are several, and none is an action, a rate or a clock."""
        still = ~(self.clocks | self.rates)
        return len(axes) > 1 and all(axis < still.size and still[axis] for axis in axes)

    def is_motion(self, axes: Sequence[int]) -> bool:
        """Whether any of ``axes`` is a rate or an action."""
        return any(axis >= self.rates.size or self.rates[axis] for axis in axes)

    def price(self, axes: Sequence[int], sides: int = 1) -> float:
        """Of a rule on ``axes``, of which those past the observation's are the action's.

        One coordinate with two ``sides`` is a gap within what the expert does, and no plain limit.
        """
        own = [axis for axis in axes if axis < self.clocks.size]
        if len(axes) == sides == 1:
            return _CLOCK_PRICE * self.clocks[own].any() + _LIMIT_PRICE * (not own)
        return _CLOCK_PRICE * self.clocks[own].any() + self.motion * self.is_motion(axes)
