"""CMA-ES on a linear policy. It adds no noise to the actions, so it can stay close to a limit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from cmaes import CMA

from nogo.continuous.policies.policy import Policy
from nogo.continuous.policies.simulator import Forbids, Rollout, Simulator
from nogo.mdp.arrays import Array, Floats

MOST_WEIGHTS = 40  # with more, the search needs more episodes than a challenger has
_STEP = 0.05  # of the action's range, for an observation one spread from its mean
_STEPS_A_TRIAL, _MOST_STARTS = 400, 4  # short episodes vary with their start, so several are run
_LATER = 5.0  # times as many by the end, when what is left to mend is a rare start
_PATIENCE, _FLAT = 12, 0.02  # generations, within which candidates that differ so little are stuck
_PLAY_OFF = 0.15  # of the steps: enough to tell a gait that is sound from one that was lucky
_ENTRANTS, _EACH = 8, 4  # in the play-off at most, and the episodes that it needs for each

Scored = tuple[float, Array]


@dataclass
class _Trials:
    """Runs ``start`` with other weights.

    Attributes:
        poor: the worst mean reward of an episode so far.
        longest: the most steps of one.
    """

    simulator: Simulator
    start: Policy
    forbids: Forbids | None
    watch: Callable[[Rollout], object]
    poor: float = 0.0
    longest: int = 1

    def _worth(self, weights: Array, seed: int, until: float) -> float:
        """A forbidden step is worth as much as doing badly for the rest of the episode."""
        if not self.simulator.has_until(until):
            return np.nan
        policy = replace(self.start, weights=weights.astype("f4"))
        self.watch(episode := self.simulator.episode(policy, None, self.forbids, seed))
        self.poor = min(self.poor, float(episode.reward.mean()))
        self.longest = max(self.longest, len(episode))
        lost = self.poor * (2 * self.simulator.horizon - len(episode))
        return episode.earned(self.simulator.gamma) + episode.stopped * lost

    def worths(self, tried: list[Array], starts: int, until: float) -> Floats | None:
        """Of each, from the same new starts; None if the steps ran out."""
        seeds = self.simulator.rng.integers(2**31, size=starts).tolist()
        each = np.array([[self._worth(own, seed, until) for seed in seeds] for own in tried])
        return None if np.isnan(each).any() else each.mean(1)


def _searched(trials: _Trials, until: float) -> tuple[list[Scored], list[Scored]]:
    """Where each search ended, and each generation's best. One that is stuck begins again."""
    simulator, begun = trials.simulator, trials.simulator.steps
    starts = int(np.clip(_STEPS_A_TRIAL // simulator.horizon, 1, _MOST_STARTS))
    ends, champions = list[Scored](), list[Scored]()
    while simulator.has_until(until):
        seed, medians = int(simulator.rng.integers(2**31)), list[float]()
        search = CMA(trials.start.weights.astype(float), _STEP, seed=seed)
        while not search.should_stop():
            more = _LATER ** ((simulator.steps - begun) / (until - begun)) if starts > 1 else 1
            tried = [search.ask() for _ in range(search.population_size)]
            if (worths := trials.worths(tried, round(starts * more), until)) is None:
                break
            search.tell([(weights, -w) for weights, w in zip(tried, worths, strict=True)])
            medians.append(float(np.median(worths)))
            champions.append((float(worths.max()), tried[int(worths.argmax())]))
            if np.ptp(worths) <= _FLAT * abs(medians[-1]) and len(medians) > _PATIENCE:
                break
        if medians:
            ends.append((float(np.mean(medians[-_PATIENCE:])), search.mean))
    return ends, champions


def _played_off(trials: _Trials, entrants: list[Array], until: int) -> Array:
    """The winner by successive halving, in stages of equal steps. A tie goes to the earlier."""
    totals = np.zeros(len(entrants))
    for left in range(int(np.ceil(np.log2(len(entrants)))), 0, -1):
        end = trials.simulator.steps + (until - trials.simulator.steps) / left
        while trials.simulator.steps < end:
            if (worths := trials.worths(entrants, 1, until)) is None:
                break
            totals += worths
        better = np.argsort(-totals, kind="stable")[: (len(entrants) + 1) // 2]
        entrants, totals = [entrants[i] for i in better], totals[better]
    return entrants[0]


def _best(scored: list[Scored], count: int) -> list[Array]:
    return [weights for _, weights in sorted(scored, key=lambda one: -one[0])[:count]]


def improved(
    simulator: Simulator,
    start: Policy,
    forbids: Forbids | None,
    until: int,
    watch: Callable[[Rollout], object],
) -> Policy:
    """Search until the simulator has taken so many steps. ``watch`` is shown every episode.

    Where a gait is near to falling, the search's mean may fall while its best candidates do not.
    So these, the means and the start meet in a play-off.
    """
    trials = _Trials(simulator, start, forbids, watch)
    spare = max(_PLAY_OFF * (until - simulator.steps), 2 * simulator.horizon)
    ends, champions = _searched(trials, until - spare)
    room = int(np.clip(spare / trials.longest / _EACH, 2, _ENTRANTS))
    entrants = [start.weights, *_best(ends, max(1, room // _EACH))]
    entrants += _best(champions, room - len(entrants))
    return replace(start, weights=_played_off(trials, entrants, until).astype("f4"))
