"""Signs that the demonstrations were not recorded in this environment."""

from collections.abc import Iterator

import numpy as np

from nogo.continuous.contest import Standing
from nogo.continuous.episodes import joined
from nogo.continuous.wording import number

_ELSEWHERE = 1.0  # of a coordinate's spread in the demonstrations, beyond the range of the starts
_ERRORS, _SHARE = (
    5.0,
    0.25,
)  # of the estimate's error, and of the rewards' size: both must be passed


def mismatches(standing: Standing) -> Iterator[str]:
    """A warning for each. Either would make a gain out of nothing, or hide one."""
    judge, paid = standing.judge, standing.paid
    shown = judge.demonstrations
    own = np.array([e.observation[0] for c in judge.challengers for e in (*c.fresh, *c.met)])
    usual = np.median([episode.observation[0] for episode in shown], axis=0)
    beyond = np.maximum(own.min(0) - usual, usual - own.max(0)) - np.ptp(own, axis=0)
    room = _ELSEWHERE * joined(shown, "observation").std(0) + np.finfo("f4").resolution * np.abs(
        usual
    )
    for d in np.flatnonzero(beyond > room)[:1]:
        yield (
            f"The demonstrations start at about {judge.coordinates.names[d]} = {number(usual[d])}, "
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
