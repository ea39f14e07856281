"""A move's advantage, expanded along the expert's routes so that shared errors cancel.

With ξ the error of each move's sample mean, exactly

    A(s, a) = r̂(s, a) + ξ(s, a) + γP̂(s, a)·V - V(s),   V(x) = r̂(x) + ξ(x) + γP̂(x)·V.

Substituting the second into the first, any number of times, gives

    A(s, a) = constant + ξ(s, a) + Σ weight(x)·ξ(x) + Σ rest(x)·V(x).

Where the route after the move meets the expert's route from s, the weights cancel.
"""

from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, Rows, kernel

_MOST, _WORK = 300, 1e7  # substitutions for a move, whose cost is their square; and that in all
_SMALL = 5e-4  # a coefficient of V that is not worth another substitution


class Expansion(NamedTuple):
    """One entry for each (move, state) term; ``row`` counts the moves that were expanded."""

    row: Ints
    state: Ints
    weight: Floats
    rest: Floats


@kernel
def _expand(
    rows: Rows, chain: Rows, known: Bools, gamma: float, moves: Ints, less: Floats, most: int
) -> Expansion:
    n = known.size
    width = (rows.indptr.size - 1) // n
    size = 0
    for m in moves:
        size += min(n, 1 + rows.indptr[m + 1] - rows.indptr[m] + 4 * most)
    row, state = np.empty(size, np.int64), np.empty(size, np.int64)
    weight, rest = np.zeros(size), np.zeros(size)
    slot = np.empty(n, np.int64)
    slot[:] = -1
    at = 0
    for i, m in enumerate(moves):
        first = at
        room = first + min(n, 1 + rows.indptr[m + 1] - rows.indptr[m] + 4 * most)
        row[at], state[at], rest[at] = i, m // width, -less[i]
        slot[m // width] = at
        at += 1
        source, line, mass = rows, m, 1.0
        for done in range(most + 1):
            for k in range(source.indptr[line], source.indptr[line + 1]):
                x = source.column[k]
                if slot[x] < first:
                    slot[x], row[at], state[at] = at, i, x
                    at += 1
                rest[slot[x]] += mass * gamma * source.weight[k]
            largest, pick = _SMALL, -1
            for j in range(first, at):
                if abs(rest[j]) > largest and known[state[j]]:
                    largest, pick = abs(rest[j]), j
            if pick < 0 or done == most:
                break
            source, line, mass = chain, state[pick], rest[pick]
            if min(first + n, at + chain.indptr[line + 1] - chain.indptr[line]) > room:
                break
            weight[pick] += mass
            rest[pick] = 0.0
    return Expansion(row[:at], state[:at], weight[:at], rest[:at])


def expand(
    rows: Rows, chain: Rows, known: Bools, gamma: float, moves: Ints, less: Bools | bool = True
) -> Expansion:
    """Expand Q of ``moves``, ``less`` V, substituting at ``known`` states, with bounded work."""
    most = int(min(_MOST, np.sqrt(_WORK / max(moves.size, 1))))
    return _expand(rows, chain, known, gamma, moves, np.ones(moves.size) * less, most)
