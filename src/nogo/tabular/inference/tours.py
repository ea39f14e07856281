"""Turn quotas into a tour: the fewest steps, travel included, that can fill them.

A state can be left only as often as it is entered, and a reset is a free way back to the start.
That is a linear program on the estimated model. Travel planned in this way falls on moves that
need samples anyway, which saves about a fifth of the steps.
"""

import numpy as np
from scipy import optimize, sparse

from nogo.mdp.arrays import Floats, row_of_entries
from nogo.tabular.inference.knowledge import Knowledge

_RESET = 0.1  # in steps: a reset is not one, but resets should not be countless
MOST_MOVES = 2_000  # on larger models the program costs more than the walker's own routes lose


def cheapest_tour(known: Knowledge, need: Floats) -> Floats:
    """The (S, A) samples of a tour with at least ``need``; just those if none can be planned."""
    usable = known.viable & known.counts.visited[:, None]
    moves, model = np.flatnonzero(usable), known.model
    if moves.size > MOST_MOVES or known.settings.share_steps or not need.any():
        return need
    (indptr, column, weight), starts = model.rows, np.flatnonzero(model.start)
    leads = usable.ravel()[move := row_of_entries(indptr)]
    # Each move leaves its state and arrives in others. The last column is a reset.
    rows = np.concatenate([moves // usable.shape[1], column[leads], starts])
    columns = np.searchsorted(moves, np.concatenate([moves, move[leads], starts + usable.size]))
    flows = np.concatenate([np.ones(moves.size), -weight[leads], -model.start[starts]])
    kept, row_of = known.counts.visited[rows], np.cumsum(known.counts.visited) - 1
    balance = sparse.coo_array(
        (flows[kept], (row_of[rows[kept]], columns[kept])), (row_of[-1] + 1, moves.size + 1)
    )
    least = np.append(need[usable], 0)
    solution = optimize.linprog(
        np.append(np.ones(moves.size), _RESET),
        A_ub=balance,
        b_ub=np.zeros(balance.shape[0]),
        bounds=np.column_stack([least, np.full(least.size, np.inf)]),
        options={"presolve": False},
    )
    if not solution.success:
        return need
    samples = np.zeros(need.shape)
    samples[usable] = solution.x[:-1]
    return samples
