"""A finite horizon H, as an MDP with no cycle whose states are the pairs (state, step).

Pair (s, t) has the number s·H + t, so that a further state only adds numbers at the end. Users
see tables by step, (H, S, ...).
"""

import numpy as np

from nogo import limits
from nogo.errors import InputError, number_in, whole_number
from nogo.mdp.arrays import Array, Ints, offsets
from nogo.mdp.sweeps import Layers


def check_discount(
    gamma: object, finite_horizon: object, ends: str = "[)"
) -> tuple[float, int | None]:
    """γ and H. Without H, γ lies between 0 and 1 with these brackets."""
    if finite_horizon is not None:
        steps = whole_number("finite_horizon", finite_horizon, 1)
        return number_in("gamma", gamma, 0, 1, f"{ends[0]}]"), steps
    if isinstance(gamma, int | float) and gamma == 1:
        raise InputError(
            "gamma is 1, so returns have no bound unless episodes end. Give their most steps as "
            "--finite-horizon (finite_horizon=), or a gamma below 1."
        )
    return number_in("gamma", gamma, 0, 1, ends), None


def check_size(moves: int, steps: int) -> None:
    """Refuse too many timed moves."""
    limits.check("States × actions × steps", moves * steps, limits.MOVES, "Shorten the horizon.")


def total_weight(gamma: float, steps: Ints | int | None) -> Array:
    """1 + γ + γ² + ... over so many steps, or without end.

    >>> [float(total_weight(*given)) for given in ((0.5, None), (0.5, 2), (1, 7))]
    [2.0, 1.5, 7.0]
    """
    if gamma == 1:
        return np.asarray(steps, float)
    return np.asarray((1 - (0 if steps is None else gamma**steps)) / (1 - gamma))


def backward_order(pairs: int, steps: int) -> Layers:
    """The last step first. One sweep in this order is backward induction."""
    order = np.arange(pairs).reshape(-1, steps).T[::-1].ravel()
    return Layers(order, np.arange(steps + 1) * (pairs // steps))


def by_step(table: Array, steps: int) -> Array:
    """(H, S, ...) from a row for each pair."""
    return table.reshape(-1, steps, *table.shape[1:]).swapaxes(0, 1)


def by_pair(table: Array) -> Array:
    """The reverse of `by_step`."""
    return table.swapaxes(0, 1).reshape(-1, *table.shape[2:])


def gather_rows(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The ``indptr`` of these rows of a CSR table, in which -1 is empty, and their entries."""
    lengths = np.where(rows >= 0, indptr[rows + 1] - indptr[rows], 0)
    starts = offsets(lengths)
    return starts, np.arange(starts[-1]) + np.repeat(indptr[rows] - starts[:-1], lengths)


def timed_successors(indptr: Ints, successor: Ints, width: int, steps: int) -> tuple[Ints, Array]:
    """For the entries of timed moves: their successors as pairs, and whether the time is up."""
    step = np.repeat(np.arange(indptr.size - 1) // width % steps, np.diff(indptr))
    pair = successor * steps + np.minimum(step + 1, steps - 1)
    return pair.astype(np.int32), step == steps - 1
