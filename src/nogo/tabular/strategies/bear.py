"""BEAR: explore by planning with the confidence width as the reward."""

import numpy as np

from nogo.mdp.arrays import Floats
from nogo.mdp.planning import best_moves, plan
from nogo.tabular.inference.knowledge import Knowledge

TOLERANCE = 1e-8


def width_reward(known: Knowledge) -> Floats:
    """The unclipped width. An untried move, whose row is empty, gets the highest value."""
    most = known.uncertainty.max() / (1 - known.settings.effective_gamma)
    top = 1.001 * most  # above a tie with any tried move
    return np.where(known.viable & (known.counts_with_log.move_counts == 0), top, known.uncertainty)


class Bear:
    """Bounded Error Aggregate Reduction."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """The optimal actions for the width, with ties broken at random."""
        q = plan(known.model, reward=width_reward(known), tolerance=TOLERANCE).q
        return best_moves(q, known.viable, TOLERANCE).astype(float)
