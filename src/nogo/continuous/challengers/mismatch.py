"""Signs that the demonstrations were not recorded in this environment."""

from collections.abc import Iterator, Sequence

import numpy as np

from nogo.continuous.challengers.rounds import Standing
from nogo.continuous.episodes import joined
from nogo.continuous.wording import number
from nogo.spaces.trajectories import Trajectories

_ERRORS = 5.0  # of the estimate's error, since it is rough
_SHARE = 0.25  # of the rewards' size, within which they are taken to be the same


def mismatches(standing: Standing, shown: Sequence[Trajectories]) -> Iterator[str]:
    """A warning for each. Either would make a gain out of nothing, or hide one."""
    trial, paid = standing.trial, standing.paid
    own = np.array([e.observation[0] for c in trial.challengers for e in (*c.fresh, *c.met)])
    usual = np.median([episode.observation[0] for episode in shown], axis=0)
    beyond = np.maximum(own.min(0) - usual, usual - own.max(0)) - np.ptp(own, axis=0)
    room = joined(shown, "observation").std(0) + np.finfo("f4").resolution * np.abs(usual)
    for d in np.flatnonzero(beyond > room)[:1]:
        yield (
            f"The demonstrations start at about {trial.coordinates.names[d]} = {number(usual[d])}, "
            f"and the environment from {number(own[:, d].min())} to {number(own[:, d].max())}, so "
            "their returns may not compare. Give whole episodes of this environment, with the "
            "coordinates in its order."
        )
    given, implied = joined(shown, "reward"), np.concatenate(paid.rewards)
    gap = abs(given.sum() - implied.sum()) / len(shown)
    if gap > max(_ERRORS * paid.error, _SHARE * np.abs(given).sum() / len(shown)):
        yield (
            f"The demonstrations' rewards add up to {number(given.sum() / len(shown))} an episode, "
            f"and this environment seems to pay about {number(implied.sum() / len(shown))} for "
            "such steps. If they have another reward, leave theirs out."
        )
