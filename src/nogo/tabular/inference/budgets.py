"""How δ is shared among the events of the proof. A share s costs a budget of ln(1/(s·δ)) nats.

Every state has a like share, so that no share depends on states that are yet to be met. Within a
state the expert's moves get more than the others, since many routes pass each of them.
"""

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.settings import RunSettings

# For each of the expert's moves, each other move, whole routes or else kinds, and majorities.
# The first is the less, since it also serves a move that may yet turn out to be either.
EXPERT, OTHER, JOINT, MAJORITY = 0.19, 0.2, 0.6, 0.01


def delta_share(k: Ints) -> Floats:
    """The k-th state's share of δ, from k = 1. The shares sum to 1, and fall about as 1/(k·ln²k).

    >>> delta_share(np.array([1, 2, 100])).round(5)
    array([3.6907e-01, 1.3093e-01, 3.2000e-04])
    """
    return 1 / np.log2(k + 1) - 1 / np.log2(k + 2)


def _among(moves: Bools, counts: Counts) -> Floats:
    """(S, 1): how many of these a state has. Until it is visited, every action may be one."""
    is_fixed = counts.visited & (counts.asked > 0)
    return np.where(is_fixed, np.maximum(moves.sum(1), 1), moves.shape[1])[:, None] * 1.0


def move_budgets(counts: Counts, settings: RunSettings) -> Floats:
    """(S, A): the budget of each move's own bound."""
    own, states = counts.expert > 0, np.full(len(counts.viable), 1 / len(counts.viable))
    if settings.growing:  # there are no joint bounds then
        steps = settings.finite_horizon or 1
        states = delta_share(1 + np.arange(states.size) // steps) / steps / (EXPERT + OTHER)
    is_other = counts.non_expert_moves & (counts.asked > 0)[:, None]
    shares = np.where(is_other, OTHER / _among(is_other, counts), EXPERT / _among(own, counts))
    return np.asarray(-np.log(settings.delta * states[:, None] * shares))


def route_budgets(counts: Counts, settings: RunSettings) -> Floats:
    """(S,): the budget of all the routes that begin with one of a state's moves."""
    moves = _among(counts.viable, counts)[:, 0]
    return np.asarray(np.log(moves * moves.size / (JOINT * settings.delta)))
