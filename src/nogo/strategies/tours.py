"""Turn quotas into a tour: the fewest steps, travel included, that can fill them.

A state can be left only as often as it is entered, and a reset is a free way back to the start.
That is a linear program on the estimated model. Travel planned in this way falls on moves that
need samples anyway, which saves about a fifth of the steps. The dual prices say what one more
sample of a move really costs: nothing where it is travelled anyway, much where it is remote.
"""

import numpy as np
from scipy import optimize, sparse

from nogo.inference.knowledge import Knowledge
from nogo.mdp.arrays import Floats
from nogo.mdp.graph import net_outflow

_RESET = 0.1  # in steps: a reset is not one, but resets should not be countless
MOST_MOVES = 2_000  # on larger models the program costs more than the walker's own routes lose


def cheapest_tour(known: Knowledge, need: Floats) -> tuple[Floats, Floats] | None:
    """The (S, A) samples and prices of a tour with at least ``need``, if one can be planned."""
    usable = known.viable & known.counts.visited[:, None]
    moves, model = np.flatnonzero(usable), known.model
    if moves.size > MOST_MOVES or not need.any():
        return None
    excess = net_outflow(model, moves, 1.0)
    balance = sparse.vstack([excess, -model.start[None]], format="csc")[:, known.counts.visited].T
    least = np.append(need[usable], 0)
    solution = optimize.linprog(
        np.append(np.ones(moves.size), _RESET),
        A_ub=balance,
        b_ub=np.zeros(balance.shape[0]),
        bounds=np.column_stack([least, np.full(least.size, np.inf)]),
        options={"presolve": False},
    )
    if not solution.success:
        return None
    samples, prices = np.zeros(need.shape), np.ones(need.shape)
    samples[usable], prices[usable] = solution.x[:-1], solution.lower.marginals[:-1]
    return samples, prices
