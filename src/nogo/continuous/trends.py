"""Where an expert is still heading when the clock stops it."""

from collections.abc import Sequence

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats
from nogo.spaces.trajectories import Trajectories

_TREND, _TRENDING = 2.0, 1 / 3  # spreads between the last two quarters, in this share of episodes
_TIMED = 0.9  # of the episodes are equally long, and longest; the others fell or were switched off
_SHORTEST = 32  # steps: the quarters of a shorter episode have no spread to speak of


def time_limit(shown: Sequence[Trajectories]) -> int | None:
    """The length at which a clock seems to have stopped the demonstrations."""
    lengths = np.array(list(map(len, shown)))
    timed = lengths.size > 1 and (lengths == lengths.max()).mean() >= _TIMED
    return int(lengths.max()) if timed else None


def trending(seen: Sequence[Array]) -> Bools:
    """The coordinates that are still on their way at the end of these episodes."""
    votes = []
    for rows in seen:
        *_, third, last = np.array_split(rows, 4) if len(rows) >= _SHORTEST else (rows, rows)
        scatter = np.sqrt((third.var(0) + last.var(0)) / 2)
        votes.append(np.abs(last.mean(0) - third.mean(0)) > _TREND * scatter)
    return np.asarray(np.mean(votes, axis=0) >= _TRENDING)


def heading(shown: Sequence[Trajectories], horizon: int) -> Floats:
    """Weights on a step's change that give 1 at the expert's pace; all 0 if it is not under way."""
    limit = min(time_limit(shown) or horizon, horizon)
    cut = [episode.observation for episode in shown if len(episode) >= limit]
    if not cut:
        return np.zeros(shown[0].observation.shape[1])
    paces = np.array([(rows[-1] - rows[0]) / len(rows) for rows in cut])
    pace = paces.mean(0) * trending(cut)
    weights = pace / np.where(pace != 0, (paces**2).mean(0), 1)  # little, where episodes disagree
    return np.asarray(weights / (weights @ pace or 1))
