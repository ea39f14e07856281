"""Algorithm 2: the same number of samples of every move, from a generative model."""

import numpy as np

from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.base import Sweep

_PARTS = 50  # an iteration adds one such part of the steps so far, to keep long runs cheap


class Uniform:
    """Needs the environment's ``sample(state, action)``."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Sweep:
        """⌈n_max/SA⌉ draws a move, with n_max the horizon or, later, 2% of the steps so far."""
        size = max(known.settings.horizon, known.steps // _PARTS)
        return Sweep(-(-size // known.viable.size))
