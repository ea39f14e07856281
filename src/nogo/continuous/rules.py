"""A rule on observations, and the cost of the actions that lead into one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nogo.mdp.arrays import Array

STORED = "low high gain threshold deviations"


@dataclass(frozen=True)
class Rule:
    """A forbidden box of observations. None stands for no limit.

    Attributes:
        low: the lower limit of each coordinate of the flattened observation.
        high: the upper limits.
        gain: the advantage of the best deviations through the box, on held-out episodes.
        threshold: what it had to pass: the same for the other deviations, plus the noise.
        deviations: how many held-out deviations through the box passed the threshold.
    """

    low: list[float | None]
    high: list[float | None]
    gain: float = 0.0
    threshold: float = 0.0
    deviations: int = 0

    @cached_property
    def _limits(self) -> Array:
        return np.array([self.low, self.high], float)  # None becomes NaN, which excludes nothing

    def holds(self, observations: Array) -> Array:
        """Whether each of (..., D) observations is inside."""
        low, high = self._limits
        return ~((observations < low) | (observations > high)).any(-1)


def action_costs(rules: list[Rule], drift: Array, observation: Array) -> Array:
    """(A,): 1 where the predicted next observation is in a rule's box."""
    after = observation + observation @ drift[:, :-1] + drift[:, -1]
    costs = np.zeros(len(after))
    for rule in rules:
        costs[rule.holds(after)] = 1
    return costs
