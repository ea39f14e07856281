"""What the expert earns from a start, against which the challengers are measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import mstats

from nogo.continuous.episodes import earned
from nogo.continuous.policies.network import spread_of
from nogo.continuous.settings import ContinuousSettings
from nogo.mdp.arrays import Array, Floats
from nogo.spaces.trajectories import Trajectories

_TIMED = 0.9  # of the episodes are equally long, and longest; the others fell or were switched off


def time_limit(shown: Sequence[Trajectories]) -> int | None:
    """The length at which a clock seems to have stopped the demonstrations."""
    lengths = np.array(list(map(len, shown)))
    timed = lengths.size > 1 and (lengths == lengths.max()).mean() >= _TIMED
    return int(lengths.max()) if timed else None


def endings(shown: Sequence[Trajectories], horizon: int, can_end: bool) -> tuple[list[bool], int]:
    """Return which demonstrations terminated, and for how many steps a challenger's episode counts.

    Most files do not say. Against demonstrations that were cut, lasting longer is no gain.
    ``can_end`` is whether the environment was seen to terminate.
    """
    limit = min(time_limit(shown) or horizon, horizon)
    short = [can_end and len(e) < limit and not getattr(e, "cut", False) for e in shown]
    ended = [bool(e.terminated[-1]) or early for e, early in zip(shown, short, strict=True)]
    if any(ended) and (len(shown) > 1 or shown[0].terminated[-1]):
        return ended, horizon if all(ended) else limit
    return ended, min(median_low(map(len, shown)), horizon)


class Gain(NamedTuple):
    """A mean advantage, and its standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, advantages: Floats) -> Self:
        """Without a fifth at either end: a rare mishap says little of what a policy can do."""
        error = mstats.trimmed_stde(advantages, (0.2, 0.2)) if advantages.size > 1 else 0.0
        return cls(float(mstats.trimmed_mean(advantages, (0.2, 0.2))), float(error))


def _terms(standard: Array) -> Array:
    return np.hstack([np.ones((len(standard), 1)), standard, standard**2, np.abs(standard)])


def _chosen(terms: Array, returns: Floats) -> list[int]:
    """By forward selection on the risk inflation criterion (Foster and George, 1994)."""

    def score(some: list[int]) -> float:
        rest = returns - terms[:, some] @ np.linalg.lstsq(terms[:, some], returns)[0]
        spare = len(returns) - len(some)
        return float(spare * np.log(rest.var() + 1e-300) + 2 * len(some) * np.log(terms.shape[1]))

    chosen = [0]
    while len(chosen) ** 2 < len(returns) - 1:
        longer = min(([*chosen, term] for term in range(terms.shape[1])), key=score)
        if score(longer) >= score(chosen):
            break
        chosen = longer
    return chosen


@dataclass(frozen=True, eq=False)
class Baseline:
    """The expert's return, as a function of the few terms of the start that are seen to matter.

    Attributes:
        steps: an episode counts for so many at most, as the demonstrations were cut there.
        mean: of the demonstrations' returns.
        error: of the fit's level.
        least: the smallest gain that is taken for more than the expert's own flaws.
        richest: the most that one step of the expert's earned.
    """

    gamma: float
    steps: int
    mean: float
    error: float
    least: float
    richest: float
    _scale: tuple[Floats, Floats]
    _weights: Floats

    @classmethod
    def of(
        cls,
        starts: Array,
        rewards: Sequence[Array],
        gamma: float,
        steps: int,
        error: float,
        settings: ContinuousSettings,
    ) -> Self:
        """From each demonstration's start and rewards, whose sum may be off by ``error``."""
        returns = np.array([earned(own[:steps], gamma) for own in rewards])
        scale = starts.mean(0), spread_of(starts)
        terms = _terms((starts - scale[0]) / scale[1])
        chosen = _chosen(terms, returns / (returns.std() or 1))
        weights = np.zeros(terms.shape[1])
        weights[chosen] = np.linalg.lstsq(terms[:, chosen], returns)[0]
        rest = Gain.of(returns - terms @ weights)
        weights[0] += rest.mean
        # A bonus at the goal is the same for all, so it must not set the scale.
        usual = np.mean([earned(0 * r[:steps] + np.median(np.abs(r)), gamma) for r in rewards])
        least = settings.least_gain * float(usual if usual > error else np.abs(returns).mean())
        figures = float(returns.mean()), float(np.hypot(rest.error, error)), least
        return cls(gamma, steps, *figures, float(max(map(np.max, rewards))), scale, weights)

    def advantages(self, episodes: Sequence[Trajectories]) -> Floats:
        """What each earned beyond the expert from its start."""
        starts = (np.array([e.observation[0] for e in episodes]) - self._scale[0]) / self._scale[1]
        returns = [earned(episode.reward[: self.steps], self.gamma) for episode in episodes]
        return returns - _terms(starts) @ self._weights
