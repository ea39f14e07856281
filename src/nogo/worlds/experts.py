"""Simulated experts, optimal under a known constraint."""

import numpy as np

from nogo.mdp.arrays import Floats, Ints
from nogo.mdp.constrained import soft_mixture
from nogo.mdp.model import CMDP, MDP
from nogo.mdp.planning import evaluate_policy, plan, prefer_moves


def hard_expert(mdp: MDP, cost: Floats) -> Ints:
    """(S,) actions, optimal among the moves with no cost, or among all where there is none."""
    return plan(mdp, allowed=prefer_moves(mdp.viable & (cost == 0), mdp.viable)).actions


def soft_expert(cmdp: CMDP) -> tuple[Ints, float]:
    """A deterministic expert within the limit, and its cost: the limit for which it is optimal.

    The optimum mixes two policies that are both optimal for one multiplier. The cheaper is taken,
    since a soft constraint can be inferred only from a deterministic expert.
    """
    parts = soft_mixture(cmdp).parts
    costs = [evaluate_policy(cmdp.mdp, part, reward=cmdp.cost).start_value for part in parts]
    return parts[int(np.argmin(costs))], max(min(costs), 0.0)
