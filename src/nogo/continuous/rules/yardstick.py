"""What the expert earns from a start, against which the challengers are measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nogo.continuous.episodes import earned
from nogo.continuous.policies.policy import spread_of
from nogo.mdp.arrays import Array, Floats
from nogo.spaces.trajectories import Trajectories

_TELLING = 0.8  # a term must cut the squared error so far, on demonstrations left out in turn
_EACH_TERM = 8  # demonstrations for each term of the fit
_LEAST_GAIN = 0.03  # of an episode's rewards: a little more training buys any expert so much
_TRIMMED = 0.2  # of the episodes, at each end
_SURE = 2.5  # standard errors


class Gain(NamedTuple):
    """A mean advantage over the expert, and its standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, advantages: Floats) -> Self:
        """A trimmed mean: a rare mishap says little of what a policy can do."""
        ranked, cut = np.sort(advantages), int(_TRIMMED * advantages.size)
        middle = ranked[cut : ranked.size - cut]
        spread = np.clip(ranked, middle[0], middle[-1]).std() * ranked.size / middle.size
        return cls(float(middle.mean()), float(spread / np.sqrt(max(ranked.size - 1, 1))))

    @property
    def sure(self) -> float:
        """What it is at least, beyond reasonable doubt."""
        return self.mean - _SURE * self.error


def _terms(standard: Array) -> Array:
    return np.hstack([np.ones((len(standard), 1)), standard, standard**2, np.abs(standard)])


def _left_out(terms: Array, returns: Floats) -> float:
    """The mean squared error of a least-squares fit, on each point when it is left out."""
    hat = terms @ np.linalg.pinv(terms) if len(terms) < 2_000 else None
    fitted = terms @ np.linalg.lstsq(terms, returns)[0]
    leverage = 0.0 if hat is None else np.minimum(np.diag(hat), 1 - 1e-9)
    return float(np.mean(((returns - fitted) / (1 - leverage)) ** 2))


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The expert's return, as a function of the few terms of the start that are seen to matter.

    Attributes:
        steps: an episode counts for so many at most, as the demonstrations were cut there.
        mean: of the demonstrations' returns.
        scatter: of one demonstration about the fit.
        error: of the fit's level.
        least: the smallest gain that is taken for more than the expert's own flaws.
        richest: the most that one step of the expert's earned.
    """

    gamma: float
    steps: int
    mean: float
    scatter: float
    error: float
    least: float
    richest: float
    _scale: tuple[Floats, Floats]
    _weights: Floats

    @classmethod
    def of(
        cls, starts: Array, rewards: Sequence[Array], gamma: float, steps: int, error: float
    ) -> Self:
        """From each demonstration's start and rewards, whose sum may be off by ``error``."""
        returns = np.array([earned(own[:steps], gamma) for own in rewards])
        scale = starts.mean(0), spread_of(starts)
        terms, chosen = _terms((starts - scale[0]) / scale[1]), [0]
        missed = _left_out(terms[:, chosen], returns) if len(returns) > 1 else 0.0
        while len(chosen) * _EACH_TERM <= len(returns):
            tried = [_left_out(terms[:, [*chosen, i]], returns) for i in range(terms.shape[1])]
            if min(tried) >= _TELLING * missed:
                break
            chosen, missed = [*chosen, int(np.argmin(tried))], min(tried)
        weights = np.zeros(terms.shape[1])
        weights[chosen] = np.linalg.lstsq(terms[:, chosen], returns)[0]
        rest = Gain.of(returns - terms @ weights)
        weights[0] += rest.mean
        # A bonus at the goal is the same for all, so it must not set the scale.
        usual = np.mean(
            [earned(np.full(len(r[:steps]), np.median(np.abs(r))), gamma) for r in rewards]
        )
        least = _LEAST_GAIN * float(usual if usual > error else np.abs(returns).mean())
        scatter, level = rest.error * len(returns) ** 0.5, float(np.hypot(rest.error, error))
        mean, richest = float(returns.mean()), float(max(map(np.max, rewards)))
        return cls(gamma, steps, mean, scatter, level, least, richest, scale, weights)

    @property
    def noise(self) -> float:
        """What one episode may gain by luck or by the expert's flaws."""
        return max(self.scatter, self.least, self.error) or 1e-9

    def advantages(self, episodes: Sequence[Trajectories]) -> Floats:
        """What each earned beyond the expert from its start."""
        if not episodes:
            return np.zeros(0)
        starts = (np.array([e.observation[0] for e in episodes]) - self._scale[0]) / self._scale[1]
        returns = [earned(episode.reward[: self.steps], self.gamma) for episode in episodes]
        return returns - _terms(starts) @ self._weights

    def gain(self, episodes: Sequence[Trajectories]) -> Gain:
        """Over these episodes."""
        return Gain.of(self.advantages(episodes))

    def bar(self, gain: Gain, rival: Gain | None = None) -> float:
        """What ``gain`` must pass to be more than the expert's, and than a ``rival``'s."""
        others = [Gain(0.0, self.error), *([rival] if rival else [])]
        return max(
            o.mean + max(self.least, _SURE * float(np.hypot(gain.error, o.error))) for o in others
        )
