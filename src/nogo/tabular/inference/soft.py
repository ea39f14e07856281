"""The cost that a soft constraint is reported as: a sparse one, under which the expert is optimal.

The expert is optimal under a cost c and its own expected cost as the limit, if it is optimal for
r - c. A linear program charges the least that it can to places, for arriving there. What that
leaves unexplained is charged to single moves.
"""

import numpy as np
from scipy import optimize, sparse

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.chain import Chain
from nogo.mdp.graph import net_outflow
from nogo.mdp.model import CMDP, MDP
from nogo.mdp.planning import action_values, occupancy
from nogo.tabular.inference.expert_support import best_policy_within

MOST_MOVES = 20_000  # above this the program takes minutes, and all is charged to moves
_MOVE_PRICE = 2.0  # against a place's 1, so that a place is preferred even with slips
_STRICTLY = 2.0  # times a gain: at exactly its gain, a move would be as good as the expert's


def _on_places(
    model: MDP, value: Floats, legal: Bools, tried: Bools, error: Floats, of_state: Ints
) -> Floats:
    """(S, A): the expected charge for the place that a move arrives in."""
    (indptr, column, weight), moves = model.outcomes, np.flatnonzero(tried)
    count, own = of_state.max() + 1, legal.ravel()[moves]
    arrivals = sparse.csr_array((weight, of_state[column].clip(0), indptr), (tried.size, count))
    # The unknowns are the values under r - c, the places' charges and the moves' own.
    parts = net_outflow(model, moves, model.gamma), arrivals[moves], sparse.eye_array(moves.size)
    matrix, paid = sparse.hstack(parts, format="csr"), model.rewards.ravel()[moves]
    limits = np.tile([0, np.inf], (matrix.shape[1], 1))
    limits[: len(value)] = np.where(legal.any(1, keepdims=True), [-np.inf, np.inf], value[:, None])
    solution = optimize.linprog(
        np.repeat([0, 1, _MOVE_PRICE], [len(value), count, moves.size]),
        -matrix[~own],
        (error.ravel()[moves] - paid)[~own],  # a gain within its error needs no explaining
        matrix[own],
        paid[own],
        limits,
    )
    if not solution.success:
        return np.zeros(tried.shape)
    return (arrivals @ solution.x[len(value) :][:count].clip(0)).reshape(tried.shape)


def sparse_member(
    model: MDP, value: Floats, expert: Floats, error: Floats, of_state: Ints | None
) -> CMDP:
    """Costs in [0, 1] and their limit. Without places, each state is one.

    Args:
        model: in which an untried move has an empty row.
        value: (S,), read only where the expert has no tried move.
        expert: (S, A) probabilities.
        error: (S, A), the standard errors of the gains. A move within that of gaining is charged.
        of_state: (S,), the number of each state's place.
    """
    tried = (np.diff(model.outcomes.indptr) > 0).reshape(expert.shape) & model.viable
    legal, cost = (expert > 0) & tried, np.zeros(expert.shape)
    if legal.any() and tried.sum() <= MOST_MOVES:
        places = np.arange(len(value)) if of_state is None else of_state
        cost = _on_places(model, value, legal, tried, error, places)
    # All expert moves must be equally good, so the better ones are charged down to the worst.
    paid = model.rewards - cost
    worst = best_policy_within(model, legal, -paid, -value)
    left = np.where(legal.any(1), (worst * paid).sum(1), value)
    level = Chain.of(model, worst).values(left)
    gain = action_values(model, paid, level) - level[:, None]
    cost = (cost + np.maximum(np.where(legal, gain, _STRICTLY * (gain + error)), 0)) * tried
    cost /= cost.max() or 1.0
    return CMDP(model, cost, float((occupancy(model, expert) * cost).sum()))
