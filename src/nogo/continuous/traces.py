"""Some episodes of the expert's and some that beat it, in a rule's coordinates, for pictures."""

from collections.abc import Sequence

import numpy as np

from nogo.continuous.coordinates import Coordinates
from nogo.continuous.episodes import whole
from nogo.mdp.arrays import Array
from nogo.spaces.trajectories import Trajectories

_EPISODES, _POINTS, _EACH = 40, 4_000, 1_000  # at most: more hide one another


def traced(episodes: Sequence[Trajectories], coordinates: Coordinates) -> Array:
    """Rows of the coordinates, the action and the step's number. A row of NaN ends an episode."""
    parts, longest = [], max(map(len, episodes), default=1)
    count = min(len(episodes), _EPISODES, _POINTS // min(longest, _EACH))
    for i in np.linspace(0, len(episodes) - 1, count).astype(int):
        seen, taken = whole(episodes[i]), episodes[i].action.reshape(len(episodes[i]), -1)
        steps = np.flatnonzero(~np.isnan(seen[:, 0]))[:: 1 + (len(seen) - 2) // _EACH]
        taken = np.vstack([taken, np.full(taken.shape[1], np.nan)])
        parts.append(np.column_stack([coordinates.extended(seen[steps]), taken[steps], steps]))
        parts.append(np.full((1, parts[-1].shape[1]), np.nan))
    return (
        np.vstack(parts).astype("f4") if parts else np.zeros((0, len(coordinates.names) + 2), "f4")
    )
