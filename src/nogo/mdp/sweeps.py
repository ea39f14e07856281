"""In-place Gauss-Seidel sweeps, in an order that follows the flow of value.

Value flows backwards from where episodes end. So states are put in layers by their distance
from there along likely outcomes, and a short window of layers moves outwards, leaving converged
states behind it. On a map each state is then backed up about ten times, however long the routes.
The order only affects speed: callers stop on a full sweep's residual.
"""

from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, Rows, inner, kernel

WINDOW = 14


class Layers(NamedTuple):
    """Layer ``i`` is ``order[cuts[i]:cuts[i + 1]]``. States without a move are left out."""

    order: Ints
    cuts: Ints


@inner
def _likely_edges(rows: Rows, allowed: Bools) -> tuple[Ints, Bools]:
    """Each allowed move's likeliest successor (S if it mostly ends), and who has a move."""
    indptr, column, weight = rows
    n, width = allowed.shape
    likely = np.empty(n * width, np.int32)
    active = np.zeros(n, np.bool_)
    for s in range(n):
        for a in range(width):
            likely[s * width + a] = -1
            if allowed[s, a]:
                active[s] = True
                m = s * width + a
                best, mass, target = 0.0, 0.0, n
                for k in range(np.uint64(indptr[m]), np.uint64(indptr[m + 1])):
                    mass += weight[k]
                    if weight[k] > best:
                        best, target = weight[k], column[k]
                likely[m] = target if best > 1.0 - mass else n
    for m in range(likely.size):
        if 0 <= likely[m] < n and not active[likely[m]]:
            likely[m] = n
    return likely, active


@kernel
def layers(rows: Rows, allowed: Bools) -> Layers:
    """Breadth-first layers from the end of the episode, then from each remaining cycle."""
    n, width = allowed.shape
    likely, waiting = _likely_edges(rows, allowed)
    starts = np.zeros(n + 3, np.int64)
    for target in likely:
        if target >= 0:
            starts[target + 2] += 1
    for j in range(n + 1):
        starts[j + 2] += starts[j + 1]
    sources = np.empty(starts[-1], np.int32)
    for s in range(n):
        for m in range(s * width, (s + 1) * width):
            if likely[m] >= 0:
                sources[starts[likely[m] + 1]] = s
                starts[likely[m] + 1] += 1

    queue = np.empty(n + 1, np.int64)
    cuts = np.zeros(n + 2, np.int64)
    walked = np.zeros(n, np.bool_)
    queue[0] = n
    head, tail, depth, scan = 0, 1, 0, 0
    while True:
        while head < tail:
            end = tail
            cuts[depth] = end - 1
            depth += 1
            while head < end:
                for k in range(starts[queue[head]], starts[queue[head] + 1]):
                    if waiting[sources[k]]:
                        waiting[sources[k]] = False
                        queue[tail] = sources[k]
                        tail += 1
                head += 1
        while scan < n and not waiting[scan]:
            scan += 1
        if scan == n:
            return Layers(queue[1:tail], cuts[:depth])
        root = scan
        while not walked[root]:
            walked[root] = True
            m = root * width
            while likely[m] < 0:
                m += 1
            root = likely[m]
        waiting[root] = False
        queue[tail] = root
        tail += 1


@kernel
def sweep(
    rows: Rows, reward: Floats, allowed: Bools, gamma: float, value: Floats, best: Ints, order: Ints
) -> float:
    """Back up the states of ``order`` in place, note their best actions; return the top change."""
    indptr, column, weight = rows
    width = allowed.shape[1]
    change = 0.0
    for s in order:
        top, action = -np.inf, 0
        for a in range(width):
            if allowed[s, a]:
                m = np.uint64(s * width + a)
                total = 0.0
                for k in range(np.uint64(indptr[m]), np.uint64(indptr[m + np.uint64(1)])):
                    total += weight[k] * value[np.uint32(column[k])]
                q = reward[s, a] + gamma * total
                if q > top:
                    top, action = q, a
        change = max(change, abs(top - value[s]))
        value[s] = top
        best[s] = action
    return change


@kernel
def wavefront(
    rows: Rows,
    reward: Floats,
    allowed: Bools,
    gamma: float,
    value: Floats,
    best: Ints,
    by: Layers,
    enough: float,
) -> None:
    """Move a window outwards. A layer leaves it once it changes by at most ``enough``.

    For values below 1 the test is relative, so that far states keep their digits.
    """
    order, cuts = by
    count = cuts.size - 1
    low, high = 0, 0
    while low < count:
        high += 1
        for layer in range(low, min(high, count)):
            states = order[cuts[layer] : cuts[layer + 1]]
            change = sweep(rows, reward, allowed, gamma, value, best, states)
            still = change <= enough * min(1.0, abs(value[states[0]]))
            if layer == low and (still or high - layer >= WINDOW):
                low += 1
