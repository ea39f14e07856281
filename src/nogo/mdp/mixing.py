"""Modified policy iteration for large models that never end and that mix quickly.

There the error soon becomes a constant, which Gauss-Seidel sweeps remove only at the rate γ.
Jacobi sweeps keep it a constant, so MacQueen's bounds remove it at once:
V* lies between TV + γ/(1 - γ)·min(TV - V) and the same with max. Two threads share each sweep.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, Rows, kernel
from nogo.mdp.chain import ROUNDING, action_rows

LARGE = 20_000  # states
_MOST_ROUNDS, _FALL = 100, 0.1  # each evaluates until the span is this share, or less
_SLOW = 0.9  # a fall of the span in one sweep at which the model is not taken to mix


@kernel
def _jacobi(
    rows: Rows,
    reward: Floats,
    allowed: Bools,
    gamma: float,
    old: Floats,
    new: Floats,
    best: Ints,
    first: int,
    last: int,
) -> tuple[float, float]:
    indptr, column, weight = rows
    width = allowed.shape[1]
    least, most = np.inf, -np.inf
    for s in range(first, last):
        top, action = -np.inf, 0
        for a in range(width):
            if allowed[s, a]:
                total = 0.0
                for k in range(
                    np.uint64(indptr[s * width + a]), np.uint64(indptr[s * width + a + 1])
                ):
                    total += weight[k] * old[np.uint32(column[k])]
                q = reward[s, a] + gamma * total
                action, top = a if q > top else action, max(q, top)
        new[s], best[s] = top, action
        least, most = min(least, top - old[s]), max(most, top - old[s])
    return least, most


def solve_mixing(
    rows: Rows, reward: Floats, allowed: Bools, gamma: float, tolerance: float
) -> Floats | None:
    """V within ``tolerance``, for rows that sum to 1; None if the model does not mix."""
    n = len(reward)
    values = [np.zeros(n), np.empty(n)]
    best, unused, every = np.empty(n, np.int64), np.empty(n, np.int64), np.ones((n, 1), bool)
    with ThreadPoolExecutor(1) as helper:

        def sweep(matrix: Rows, paid: Floats, moves: Bools, chosen: Ints) -> tuple[float, float]:
            common = matrix, paid, moves, gamma, values[0], values[1], chosen
            upper = helper.submit(_jacobi, *common, n // 2, n)
            lows, highs = zip(_jacobi(*common, 0, n // 2), upper.result(), strict=True)
            values.reverse()
            return max(highs) - min(lows), (max(highs) + min(lows)) / 2

        for _ in range(_MOST_ROUNDS):
            span, middle = sweep(rows, reward, allowed, best)
            enough = max(tolerance * (1 - gamma), 4 * ROUNDING * np.abs(values[0]).max())
            if span <= enough:
                return values[0] + gamma / (1 - gamma) * middle
            chain, paid = action_rows(rows, best), np.take_along_axis(reward, best[:, None], 1)
            target, now = max(span * min(_FALL, span / np.ptp(reward)), enough / 2), np.inf
            while now > target:
                before, (now, _) = now, sweep(chain, paid, every, unused)
                if now > max(_SLOW * before, target):
                    return None
    return None
