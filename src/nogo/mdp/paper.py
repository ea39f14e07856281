"""The paper's confidence width, stopping rules, pseudo-counts and sample-complexity bounds.

Numbers refer to "Strategic Exploration for Inverse Constraint Inference with Efficiency
Guarantee". ``cost_max`` is its C_max, ``reward_max`` its R_max, and ``moves`` is S·A.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from nogo.mdp.arrays import Floats, multiply, transpose
from nogo.mdp.model import MDP
from nogo.mdp.planning import check_policy, occupancy


def sigma(gamma: float, least_gain: float, reward_max: float = 1.0, cost_max: float = 1.0) -> float:
    """σ of Lemma 5.1. ``least_gain`` is the smallest |A| that is not 0."""
    return gamma * cost_max * (reward_max * (3 + gamma) / least_gain + 1 - gamma) / (1 - gamma) ** 2


def uncertainty(counts: ArrayLike, delta: float, moves: int | None = None) -> Floats:
    """sqrt(ℓ/2N⁺), with ℓ = ln(36·S·A·N⁺²/δ): the width before σ and the clipping."""
    n = np.maximum(np.asarray(counts, np.float64), 1)
    return np.asarray(np.sqrt(np.log(36 * (moves or n.size) * n**2 / delta) / (2 * n)))


def width(
    counts: ArrayLike, sigma: float, delta: float, cost_max: float = 1.0, moves: int | None = None
) -> Floats:
    """C_k of equation 6, for counts N(s, a).

    >>> width([1, 100, 10_000], sigma=1.0, delta=0.1).round(2)
    array([1.  , 0.44, 0.07])
    """
    x = sigma * uncertainty(counts, delta, moves)
    return np.asarray(np.minimum(2 * x / (1 + x / cost_max), cost_max))


def worst_case_accuracy(widths: Floats, gamma: float) -> float:
    """Rule (i) of equation 8: the largest width over 1 - γ."""
    return float(widths.max() / (1 - gamma))


def visited_accuracy(visits: Floats, widths: Floats) -> float:
    """Rule (ii) of equation 8: the sum of the widths over the expected discounted ``visits``."""
    return float((visits * widths).sum())


def policy_accuracy(mdp: MDP, policy: ArrayLike, widths: Floats) -> float:
    """Rule (ii) of equation 8, for the visits of ``policy``."""
    return visited_accuracy(occupancy(mdp, check_policy(mdp, policy)), widths)


def pseudo_counts(mdp: MDP, policies: Iterable[ArrayLike], horizon: int) -> Floats:
    """Definition 5.3: the expected N(s, a) after one episode of ``horizon`` steps a policy.

    The sum runs over steps 0 to horizon - 1, the ones that are sampled.
    """
    backwards = transpose(mdp.rows, mdp.n_states)
    total = np.zeros(mdp.viable.shape)
    for policy in policies:
        table, states = check_policy(mdp, policy), mdp.start
        for _ in range(horizon):
            visits = states[:, None] * table
            total += visits
            states = multiply(backwards, visits.ravel())
    return total


def _samples(factor: float, moves: int, delta: float) -> float:
    """S·A times Lemma C.8's bound on an N with N ≥ factor·ln(36·S·A·N²/δ)."""
    return float(moves * max(1, 4 * factor * np.log(2 * factor * np.sqrt(36 * moves / delta))))


def uniform_complexity(
    sigma: float, gamma: float, epsilon: float, delta: float, moves: int
) -> float:
    """Theorem C.9, in the explicit form of its proof, which drops the factor 2 of equation 6."""
    return _samples(sigma**2 / (2 * (1 - gamma) ** 2 * epsilon**2), moves, delta)


def bear_complexity(
    sigma: float, gamma: float, epsilon: float, delta: float, moves: int, cost_max: float = 1.0
) -> float:
    """Theorem 5.5, in the form of equation 45 without the stray γ² inside its logarithm."""
    checked = max(sigma, np.sqrt(2) * cost_max)
    return _samples(2 * checked**2 / ((1 - gamma) ** 2 * epsilon**2), moves, delta)


def pcse_complexity(
    sigma: float,
    gamma: float,
    epsilon: float,
    delta: float,
    moves: int,
    *,
    previous_epsilon: float,
    cost_gap: float,
    cost_limit: float = 0.0,
    cost_max: float = 1.0,
) -> float:
    """Theorem 5.6, in the form of equation 51. ``cost_gap`` is its least cost advantage."""
    general = bear_complexity(sigma, gamma, epsilon, delta, moves, cost_max)
    if cost_gap == 0:
        return general
    factor = 2 * (sigma * (6 * previous_epsilon + cost_limit) / (cost_gap * epsilon)) ** 2
    return min(general, _samples(factor, moves, delta))
