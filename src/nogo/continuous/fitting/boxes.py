"""Search for a box, on few coordinates, that some runs of points touch and others do not.

Worths are shares of the whole gain, and sizes are in standard deviations.
"""

from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Array

_EXPERT_PRICE = 12.0  # a share of the expert's passages weighs this much against a share of gain
_SIDE_PRICE = 0.03  # for each coordinate that a box limits
_FLAT, _TIE = 0.002, 0.005  # noise in the worth of a limit, and of a box: the freer one wins
_STARTS, _SEEDS, _SWEEPS = 16, 12, 6  # climbs; boxes drawn for each; passes over the coordinates
_AXES, _SEED_SIZE = [1, 2, 2, 2, 3], (0.05, 0.3)  # of those boxes: most rules limit a place
_STRAY = 0.002  # the share of the expert's passages that widening a box may add
_ROOM_PRICE = 0.1  # and the worth that it may lose
_CORES, _WIDENING = (1.0, 0.6, 0.3), 0.02  # it starts from these parts of a box, in such steps


class _Bags(NamedTuple):
    """Points in runs. Touching any point of run i is worth ``worth[i]``."""

    points: Array  # (D, N)
    starts: Array
    worth: Array

    def inside(self, box: Array) -> Array:
        """For each point, whether it is in the (2, D) ``box``."""
        inside = np.ones(self.points.shape[1], bool)
        for d in np.flatnonzero(np.isfinite(box).any(0)):
            inside &= (self.points[d] >= box[0, d]) & (self.points[d] <= box[1, d])
        return inside

    def touched(self, box: Array) -> Array:
        """For each run, whether it enters the box."""
        return np.logical_or.reduceat(self.inside(box), self.starts)

    def value(self, box: Array) -> float:
        """The worth of the runs that the box touches, less the price of its limits."""
        return float(self.worth @ self.touched(box) - _SIDE_PRICE * np.isfinite(box).any(0).sum())

    def best_side(self, box: Array, side: int, axis: int) -> float:
        """The best limit for one side with the others fixed, midway across any gap."""
        rest = box.copy()
        rest[side, axis] = np.inf if side else -np.inf
        inside = self.inside(rest)
        sign = 1.0 if side else -1.0
        reach = np.minimum.reduceat(np.where(inside, sign * self.points[axis], np.inf), self.starts)
        order = np.argsort(reach)[: np.isfinite(reach).sum()]
        total = np.cumsum(self.worth[order])
        if not total.size or total[-1] >= total.max() - _FLAT:
            return sign * np.inf
        last = np.flatnonzero(total >= total.max() - _FLAT)[-1]
        return float(sign * reach[order[last : last + 2]].mean())


def _climb(bags: _Bags, box: Array, rng: np.random.Generator) -> tuple[float, Array]:
    value = bags.value(box)
    for _ in range(_SWEEPS):
        before = value
        for axis in rng.permutation(box.shape[1]):
            moved, free = box.copy(), box.copy()
            for side in rng.permutation(2):
                moved[side, axis] = bags.best_side(moved, side, axis)
            free[:, axis] = -np.inf, np.inf
            value, box = max(
                ((bags.value(b), b) for b in (free, moved, box)),
                key=lambda pair: round(pair[0] / _TIE),
            )
        if value <= before + _FLAT / 2:
            break
    return value, box


def _widened(bags: _Bags, box: Array) -> Array:
    """The roomiest box about ``box`` that the expert stays out of.

    A thin slab stops the deviations that were seen, but a policy trained on it would slip past.
    """
    expert = bags.worth < 0
    most = bags.touched(box)[expert].mean() + _STRAY
    edges = np.array([bags.points.min(1), bags.points.max(1)])
    step, limited = _WIDENING * bags.points.std(1), np.isfinite(box)
    middle, options = np.clip(box, *edges).mean(0), []
    for share in _CORES:
        grown = np.where(limited.all(0), middle + share * (box - middle), box)
        sides = [tuple(side) for side in np.argwhere(limited)]
        while sides:
            for side, axis in list(sides):
                wider = grown.copy()
                wider[side, axis] += step[axis] if side else -step[axis]
                within = edges[0, axis] < wider[side, axis] < edges[1, axis]
                if within and bags.touched(wider)[expert].mean() <= most:
                    grown = wider
                else:
                    sides.remove((side, axis))
        if bags.value(grown) >= bags.value(box) - _ROOM_PRICE - _EXPERT_PRICE * _STRAY:
            options.append(grown)
    return max(
        options or [box], key=lambda b: np.ptp(np.clip(b, *edges), axis=0)[limited.any(0)].prod()
    )


def best_box(
    gaining: list[Array], gains: Array, passages: list[Array], rng: np.random.Generator
) -> Array:
    """(2, D): a box that the ``gaining`` runs touch and the expert's ``passages`` do not."""
    runs = [*gaining, *passages]
    worth = np.append(gains / gains.sum(), np.full(len(passages), -_EXPERT_PRICE / len(passages)))
    starts = np.cumsum([0, *map(len, runs)])[:-1]
    bags = _Bags(np.concatenate(runs).T.copy(), starts, worth)
    size, spread = len(bags.points), bags.points.std(1)
    found = []
    for _ in range(_STARTS):
        # Begin at the best of many small boxes on one or two coordinates.
        seeds = []
        for _ in range(_SEEDS):
            bag = gaining[rng.choice(len(gaining), p=gains / gains.sum())]
            centre, box = (
                bag[rng.integers(len(bag))],
                np.array([[-np.inf], [np.inf]]).repeat(size, 1),
            )
            axes = rng.permutation(size)[: rng.choice(_AXES)]
            box[:, axes] = centre[axes] + rng.uniform(*_SEED_SIZE) * spread[axes] * [[-1], [1]]
            seeds.append(box)
        found.append(_climb(bags, max(seeds, key=bags.value), rng))
    return _widened(bags, max(found, key=lambda pair: pair[0])[1])
