"""The four baselines of appendix D.1, and the uniform sampling of Algorithm 2."""

import numpy as np

from nogo.mdp.arrays import Floats
from nogo.mdp.checks import normalise_rows
from nogo.mdp.planning import best_moves, plan
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.base import Sweep

_PARTS = 50  # an iteration adds one such part of the steps so far, to keep long runs cheap

TIE = 1e-9


class Random:
    """A viable action, evenly at random."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """Equal weights."""
        return known.viable.astype(float)


class EpsilonGreedy:
    """Greedy on the estimated reward Q, with a random action at the rate ε = 1/√k."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """The mix for iteration k."""
        epsilon = (known.iteration + 1) ** -0.5
        greedy = normalise_rows(best_moves(plan(known.model).q, known.viable, TIE))
        return np.asarray((1 - epsilon) * greedy + epsilon * normalise_rows(known.viable))


class MaxEntropy:
    """The action that evens out its state's counts."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """The least tried actions."""
        return best_moves(-known.tries.astype(float), known.viable).astype(float)


class UpperConfidence:
    """UCB1 on the estimated reward Q: Q + spread·sqrt(2·ln N(s)/N(s, a))."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """The actions with the highest bound; untried ones come first."""
        q = plan(known.model).q
        spread = np.ptp(q) or 1.0
        visits = np.maximum(known.tries.sum(1, keepdims=True), 2)
        bonus = spread * np.sqrt(2 * np.log(visits) / np.maximum(known.tries, 1e-6))
        return best_moves(q + bonus, known.viable, TIE).astype(float)


class Uniform:
    """Needs the environment's ``sample(state, action)``."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Sweep:
        """⌈n_max/SA⌉ draws a move, with n_max the horizon or, later, 2% of the steps so far."""
        size = max(known.settings.horizon, known.steps // _PARTS)
        return Sweep(-(-size // known.viable.size))
