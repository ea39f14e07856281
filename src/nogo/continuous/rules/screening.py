"""Which few coordinates are worth a search: every box on a coarse grid is tried on each set.

The grid's lines are quantiles, so that a coordinate's units cannot matter.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nogo.continuous.rules.evidence import Evidence, Touch
from nogo.mdp.arrays import Array, Floats, kernel

_BINS = {1: 120, 2: 20, 3: 10}  # along each coordinate; each divides the first
_BAGS = 64  # gaining runs, drawn by worth: one bit each
_DWELL = 2.0  # steps that the expert is taken to spend in a box that it touches
_MOST_AXES = 48  # that are paired: the best alone
_EXTENDED = 4  # best pairs that are tried with each third coordinate


class Lead(NamedTuple):
    """The best box on ``axes``, (2, len(axes)); its worth, and the share of the gain it catches."""

    worth: float
    caught: float
    axes: tuple[int, ...]
    box: Floats


@kernel
def _best_box(cell: Array, bits: Array, worth: Array, shape: Array) -> tuple[float, int, Array]:
    """Each step has a ``cell`` of the grid, the ``bits`` of its run, and a ``worth`` of its own."""
    a, b, c = shape
    masks, sums = np.zeros(a * b * c, np.uint64), np.zeros(a * b * c)
    for i in range(cell.size):
        masks[cell[i]] |= bits[i]
        sums[cell[i]] += worth[i]
    best, caught, box = -np.inf, 0, np.zeros(6, np.int64)
    plane, plane_sums = np.zeros(b * c, np.uint64), np.zeros(b * c)
    line, line_sums = np.zeros(c, np.uint64), np.zeros(c)
    for i0 in range(a):
        plane[:], plane_sums[:] = 0, 0
        for i1 in range(i0, a):
            for j in range(b * c):
                plane[j] |= masks[i1 * b * c + j]
                plane_sums[j] += sums[i1 * b * c + j]
            for j0 in range(b):
                line[:], line_sums[:] = 0, 0
                for j1 in range(j0, b):
                    for k in range(c):
                        line[k] |= plane[j1 * c + k]
                        line_sums[k] += plane_sums[j1 * c + k]
                    for k0 in range(c):
                        mask, total = np.uint64(0), 0.0
                        for k1 in range(k0, c):
                            mask, total = mask | line[k1], total + line_sums[k1]
                            if total + 1 > best:
                                count, rest = 0, mask
                                while rest:
                                    count, rest = count + 1, rest & (rest - np.uint64(1))
                                if total + count / _BAGS > best:
                                    best, caught = total + count / _BAGS, count
                                    box[0], box[1], box[2] = i0, j0, k0
                                    box[3], box[4], box[5] = i1 + 1, j1 + 1, k1 + 1
    return best, caught, box


class _Grid:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        gain = np.cumsum(np.maximum(evidence.worth, 0))
        drawn = np.searchsorted(gain, (np.arange(_BAGS) + 0.5) / _BAGS * gain[-1])
        bits = np.zeros(gain.size, np.uint64)
        np.bitwise_or.at(bits, drawn, np.uint64(1) << np.arange(_BAGS, dtype=np.uint64))
        counts = evidence.touch == Touch.ALWAYS
        self._bits = bits[evidence.run] * counts
        self._worth = (
            evidence.filling + np.minimum(evidence.worth, 0)[evidence.run] * counts / _DWELL
        )
        self._known = {False: np.ones(counts.size, bool), True: ~np.isnan(evidence.moves[-1])}
        self._binned: dict[tuple[int, bool], tuple[Floats, Array]] = {}

    def _bins(self, axis: int, moves: bool) -> tuple[Floats, Array]:
        if (axis, moves) not in self._binned:
            table = self._evidence.moves if moves else self._evidence.arrivals
            values = table[axis][self._known[moves]]
            edges = np.quantile(values, np.linspace(0, 1, _BINS[1] + 1))
            # Equal values, as of a finite action, share a bin whose edges are that value.
            ranks = (np.searchsorted(edges[1:-1], values, side) for side in ("left", "right"))
            self._binned[axis, moves] = edges, ((next(ranks) + next(ranks)) // 2).astype(np.int16)
        return self._binned[axis, moves]

    def lead(self, axes: tuple[int, ...]) -> Lead:
        moves, bins = self._evidence.on_action(axes), _BINS[len(axes)]
        edges, ranks = zip(*(self._bins(axis, moves) for axis in axes), strict=True)
        merged, known = _BINS[1] // bins, self._known[moves]
        cell = np.ravel_multi_index([rank // merged for rank in ranks], [bins] * len(axes))
        shape = np.array([1] * (3 - len(axes)) + [bins] * len(axes))
        worth, caught, box = _best_box(cell, self._bits[known], self._worth[known], shape)
        lines = box.reshape(2, 3)[:, 3 - len(axes) :] * merged
        sides = np.array([own[at] for own, at in zip(edges, lines.T, strict=True)]).T
        return Lead(worth, caught / _BAGS, axes, sides.astype(float))

    def leads(self, sets: Iterable[tuple[int, ...]]) -> list[Lead]:
        return sorted(map(self.lead, sets), key=lambda lead: -lead.worth)


def lead(evidence: Evidence, axes: tuple[int, ...]) -> Lead:
    """On these coordinates."""
    return _Grid(evidence).lead(axes)


def leads(evidence: Evidence, one_action: bool) -> tuple[list[Lead], list[Lead], list[Lead]]:
    """On one, two and three coordinates, the best first. Finite actions have ``one_action``."""

    def allowed(axes: tuple[int, ...]) -> bool:
        on_action = sum(axis >= evidence.size for axis in axes)
        return len(set(axes)) == len(axes) and (on_action <= 1 or not one_action)

    grid = _Grid(evidence)
    singles = grid.leads((int(axis),) for axis in np.flatnonzero(evidence.spread))
    axes = sorted(lead.axes[0] for lead in singles[:_MOST_AXES])
    pairs = grid.leads(filter(allowed, itertools.combinations(axes, 2)))
    more = {tuple(sorted((*pair.axes, axis))) for pair in pairs[:_EXTENDED] for axis in axes}
    return singles, pairs, grid.leads(filter(allowed, sorted(more)))
