"""CMA-ES on a linear policy. It adds no noise to the actions, so it can stay close to a limit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from cmaes import CMA

from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Forbids, Rollout, Simulator
from nogo.continuous.settings import ContinuousSettings
from nogo.mdp.arrays import Array, Floats

_FINALISTS = 8  # at most, in the successive halving that ends a search


@dataclass
class _Trials:
    """Runs ``start`` with other weights. ``poor`` is the worst mean reward of an episode so far."""

    simulator: Simulator
    start: Policy
    forbids: Forbids | None
    watch: Callable[[Rollout], object]
    poor: float = 0.0

    def _worth(self, weights: Array, seed: int, until: float) -> float:
        """A forbidden step is worth as much as doing badly for the rest of the episode."""
        if not self.simulator.has_until(until):
            return np.nan
        policy = replace(self.start, weights=weights.astype("f4"))
        self.watch(episode := self.simulator.episode(policy, None, self.forbids, seed))
        self.poor = min(self.poor, float(episode.reward.mean()))
        lost = self.poor * (2 * self.simulator.horizon - len(episode))
        return episode.earned(self.simulator.gamma) + episode.stopped * lost

    def worths(self, tried: list[Array], starts: int, until: float) -> Floats | None:
        """Of each, from the same new starts; None if the steps ran out."""
        seeds = self.simulator.rng.integers(2**31, size=starts).tolist()
        each = np.array([[self._worth(own, seed, until) for seed in seeds] for own in tried])
        return None if np.isnan(each).any() else each.mean(1)


def _winner(trials: _Trials, entrants: list[Array], until: int) -> Array:
    """By successive halving, in stages of equal steps. A tie goes to the earlier."""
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


def improved(
    simulator: Simulator,
    start: Policy,
    forbids: Forbids | None,
    until: int,
    settings: ContinuousSettings,
    watch: Callable[[Rollout], object],
) -> Policy:
    """Search until the simulator has taken so many steps. ``watch`` is shown every episode.

    Where a gait is near to falling, the search's mean may fall while its best candidates do not.
    So the start, the mean and those are tried against each other at the end.
    """
    trials, champions = _Trials(simulator, start, forbids, watch), []
    spare = max(settings.trial_share * (until - simulator.steps), 2 * simulator.horizon)
    starts = int(np.clip(settings.cma_steps // simulator.horizon, 1, _FINALISTS // 2))
    seed = int(simulator.rng.integers(2**31))
    sigma = settings.cma_sigma if start.weights.any() else settings.new_noise / 4
    search = CMA(start.weights.astype(float), sigma, seed=seed)
    while not search.should_stop():
        tried = [search.ask() for _ in range(search.population_size)]
        if (worths := trials.worths(tried, starts, until - spare)) is None:
            break
        search.tell([(weights, -worth) for weights, worth in zip(tried, worths, strict=True)])
        champions.append((float(worths.max()), tried[int(worths.argmax())]))
    best = [weights for _, weights in sorted(champions, key=lambda one: -one[0])]
    count = int(np.clip(spare / max(simulator.longest, 1) / 4, 2, _FINALISTS))
    entrants = [start.weights, search.mean, *best][:count]
    return replace(start, weights=_winner(trials, entrants, until).astype("f4"))
