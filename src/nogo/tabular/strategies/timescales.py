"""The paper's two-timescale iteration (61 to 65), projected onto the flow polytope."""

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Floats, Ints, Rows, kernel
from nogo.mdp.checks import normalise_rows, one_hot
from nogo.mdp.graph import net_outflow
from nogo.mdp.model import MDP
from nogo.mdp.planning import occupancy

_PASSES = 100_000  # of a projection, which starts from the last one's duals and usually takes few
_FLOW_ERROR = 3e-4  # of the inflow. A tenth of it takes four times as long, and gains under 0.5%
_SLOW, _FAST = 5, 10  # first step sizes, for tables of unit length


@kernel
def _project(flow: Rows, inflow: Floats, point: Floats, dual: Floats) -> tuple[Floats, float]:
    """The nearest x ≥ 0 to ``point`` with flow·x = inflow, by ascent on the warm ``dual``.

    Also returns the largest error that is left in the flow, as a share of the inflow.
    """
    indptr, column, weight = flow
    shifted, total = point.copy(), inflow.sum()
    for s in range(inflow.size):
        for k in range(indptr[s], indptr[s + 1]):
            shifted[column[k]] += weight[k] * dual[s]
    for _ in range(_PASSES):
        worst = 0.0
        for s in range(inflow.size):
            missing, norm = inflow[s], 0.0
            for k in range(indptr[s], indptr[s + 1]):
                missing -= weight[k] * max(shifted[column[k]], 0.0)
                norm += weight[k] ** 2
            if norm > 0:
                worst = max(worst, abs(missing) / total)
                dual[s] += missing / norm
                for k in range(indptr[s], indptr[s + 1]):
                    shifted[column[k]] += weight[k] * missing / norm
        if worst < _FLOW_ERROR:
            break
    return np.maximum(shifted, 0.0), worst


def saddle_point(
    mdp: MDP,
    objective: Floats,
    costs: list[Floats],
    limits: list[float],
    feasible: Ints,
    *,
    iterations: int,
) -> Floats:
    """The (S, A) visits that the iteration has reached.

    The occupancy moves at the rate k^-0.6 and the multipliers faster, at k^-0.51. The iterates of
    a bilinear problem circle round its saddle point, so the second half of them is averaged.
    """
    moves = np.flatnonzero(mdp.viable)
    acting = mdp.viable.any(1)
    matrix = net_outflow(mdp, moves, mdp.gamma).T.tocsr()[acting]
    flow = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)
    unit = 1 - mdp.gamma or 1 / (mdp.stages.cuts.size - 1)  # type: ignore[union-attr]
    inflow, dual = unit * mdp.start[acting], np.zeros(matrix.shape[0])

    tables = np.stack([table.ravel()[moves] for table in (objective, *costs)])
    norms = np.maximum(np.linalg.norm(tables, axis=1), 1e-300)
    tables /= norms[:, None]
    bounds = unit * np.asarray(limits) / norms[1:]
    x = unit * occupancy(mdp, one_hot(feasible, mdp.n_actions)).ravel()[moves]
    prices, total = np.zeros(len(costs)), np.zeros(mdp.viable.size)
    for k in range(1, iterations + 1):
        step = _SLOW * k**-0.6 * (tables[0] - prices @ tables[1:])
        x, error = _project(flow, inflow, x + step, dual)
        if error >= _FLOW_ERROR:
            raise InputError(
                f"The two-timescale solver's projection is still off by {error:.1g} after "
                f"{_PASSES:,} passes. Use PCSE's exact solver on this problem."
            )
        prices = np.maximum(prices + _FAST * k**-0.51 * (tables[1:] @ x - bounds), 0)
        if 2 * k > iterations:
            total[moves] += x
    return occupancy(mdp, normalise_rows(total.reshape(mdp.viable.shape)))
