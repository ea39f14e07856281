"""Which axis of a three-dimensional array of observations is time.

A rollout buffer is (steps, environments, numbers), and stacked episodes are (episodes, steps,
numbers). Along time neighbours are alike, while episodes come in no particular order.
"""

from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Array

ORDERED = 0.5  # von Neumann's ratio is 1 for rows in no order, and near 0 along a trajectory
MIN_BUFFER_STEPS = 16  # of each environment, for the ratio to be measured
MAX_ENVIRONMENTS = 4_096  # as many as simulators on a GPU run


def _von_neumann(seen: Array, axis: int) -> float:
    """Half the mean squared step along an axis over the variance, averaged over coordinates."""
    if seen.shape[axis] < 3:
        return 1.0
    steps, spread = (np.diff(seen, axis=axis) ** 2).mean((0, 1)), seen.var(axis, ddof=1).mean(0)
    varies = np.isfinite(spread) & (spread > 1e-12 * (seen**2).mean((0, 1)))
    return float((steps[varies] / spread[varies]).mean() / 2) if varies.any() else 1.0


def is_time_first(name: str, given: dict[str, Any]) -> bool:
    """Whether the arrays are a rollout buffer's. Where the data could be either, it is refused."""
    try:
        seen, taken = (np.asarray(given[role], float) for role in ("state", "action"))
    except (TypeError, ValueError):
        return False  # episodes of several lengths
    (first, second), seen = seen.shape[:2], seen.reshape(*seen.shape[:2], -1)
    if taken.shape[:2] != (first, second) or "lengths" in given:
        return taken.shape[:2] == (first - 1, second) and first > second
    if second == 1:
        return first > 1
    along_first, along_second = _von_neumann(seen, 0), _von_neumann(seen, 1)
    if along_first >= min(ORDERED, along_second):
        return False
    if along_second >= ORDERED and first > second:
        return True
    raise InputError(
        f"{name}: the axes of the observations could be {first:,} episodes of {second:,} steps, or "
        f"{first:,} steps of {second:,} parallel environments, as in a rollout buffer. In the "
        "second case swap the first two axes of every array. In the first, give episode_lengths."
    )


def refuse_interleaved(name: str, observations: Array) -> None:
    """Refuse a flattened rollout buffer, in which each row's successor is some rows further on."""
    if len(observations) < 2 * MIN_BUFFER_STEPS:
        return
    seen = observations.reshape(len(observations), 1, -1)
    if (direct := _von_neumann(seen, 0)) < ORDERED:
        return
    for count in range(2, min(len(seen) // MIN_BUFFER_STEPS, MAX_ENVIRONMENTS) + 1):
        if len(seen) % count == 0:
            buffer = seen.reshape(-1, count, seen.shape[2])
            if _von_neumann(buffer, 0) < ORDERED**2 * min(direct, 1):
                raise InputError(
                    f"{name}: the rows take turns among {count} parallel environments, as in a "
                    f"flattened rollout buffer. Reshape each array to (steps, {count}, ...)."
                )
