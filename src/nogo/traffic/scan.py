"""The spatial scan statistic (Kulldorff, 1997): how surprising it is that routes avoid a disc.

On free floor a route is its shortest way plus a Gaussian bridge to either side, cut off at the
walls. If it then enters a disc with chance p, staying out gives the log-likelihood ratio

    -ln(1 - obedience × p) + p × min(gain / usual excess, max_surprise),

where the gain is the length that the shortest way would have saved. The second term is that of
maximum-entropy routes, whose odds fall exponentially with their length. A disc's evidence is the
sum over the routes, plus the log of its area, since there are so many fewer large discs to try.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, inline, kernel
from nogo.traffic import paths
from nogo.traffic.paths import Lines, project, sees
from nogo.traffic.traffic import Traffic

_SIGMAS = 2  # the bridge is cut off here too, since its tails are the least true part of the model


class Discs(NamedTuple):
    """``centres`` are (N, 2) cells."""

    centres: Floats
    radii: Floats

    @classmethod
    def at(cls, cells: Bools, radii: Floats | float) -> "Discs":
        """One on each marked cell, with the radius that an image has there."""
        return cls(np.argwhere(cells).astype(float), np.broadcast_to(radii, cells.shape)[cells])

    def log_area(self, berth: float) -> Floats:
        """What each one's size adds to its evidence, over a disc of one berth."""
        return np.asarray(2 * np.log(self.radii / berth))


@inline
def _normal(z: float) -> float:
    return 0.5 + 0.5 * math.erf(z / math.sqrt(2))


@kernel
def chances(
    way: Floats, room: Bools, floor: Bools, discs: Discs, wander: float
) -> tuple[Floats, Bools]:
    """For each disc, the chance that a route enters it and whether the way itself does.

    The way enters no disc whose centre it cannot see over the ``floor``.
    """
    total = paths.length(way)
    points = paths.evenly(way, int(total) + 2)
    last, on_grid = len(points) - 1, np.minimum(np.maximum(points, 0), np.array(floor.shape) - 1)
    sigma, sides = np.empty(last + 1), np.empty((last + 1, 2))
    for k in range(last + 1):
        sigma[k] = wander * total * np.sqrt(k * (last - k)) / last + 0.5  # and half a cell
        u = points[min(k + 1, last), 0] - points[max(k - 1, 0), 0]
        v = points[min(k + 1, last), 1] - points[max(k - 1, 0), 1]
        for side in range(2):
            step, far = (2 * side - 1) / (np.hypot(u, v) + 1e-12), 1
            while far < _SIGMAS * sigma[k]:
                row, col = (
                    round(points[k, 0] - v * step * far),
                    round(points[k, 1] + u * step * far),
                )
                if not (0 <= row < room.shape[0] and 0 <= col < room.shape[1] and room[row, col]):
                    break
                far += 1
            sides[k, side] = far - 0.5
    chance, inside = np.zeros(discs.radii.size), np.empty(discs.radii.size, np.bool_)
    for i in range(chance.size):
        offset, along = project(way, discs.centres[i, 0], discs.centres[i, 1])
        k, inside[i] = round(along / (total + 1e-9) * last), abs(offset) < discs.radii[i]
        if inside[i]:
            inside[i] = sees(floor, on_grid[k], discs.centres[i])
        right, left, s = -sides[k, 0], sides[k, 1], sigma[k]
        low, high = max(offset - discs.radii[i], right), min(offset + discs.radii[i], left)
        if low < high:
            whole = _normal(left / s) - _normal(right / s)
            chance[i] = min(1.0, (_normal(high / s) - _normal(low / s)) / whole)
    return chance, inside


class Model(NamedTuple):
    """What routes would do if only some cells were closed.

    Attributes:
        ways: each route's shortest way in ``room``.
        known: for each route, a length that the drivers are known to manage.
    """

    traffic: Traffic
    room: Bools
    ways: Sequence[Floats]
    known: Floats
    wander: float

    @classmethod
    def as_driven(
        cls, traffic: Traffic, room: Bools, legs: Ints, ways: Sequence[Floats]
    ) -> "Model":
        """For floor that some have swept. A gain is then over the leg itself, less the usual."""
        wander = traffic.wander(legs, ways)
        known = traffic.lengths[legs] / (1 + traffic.settings.excess * wander**2)
        return cls(traffic, room, ways, known, wander)

    def terms(self, discs: Discs, routes: range | Ints) -> Iterator[tuple[Ints, Floats]]:
        """For each route, the discs near it and (3, N) of its chance, evidence and detour there."""
        settings, radius = self.traffic.settings, self.traffic.radius
        for k in routes:
            chance, inside = chances(
                self.ways[k], self.room, self.traffic.floor.is_free, discs, self.wander
            )
            near, length = np.flatnonzero(chance), paths.length(self.ways[k])
            p, gain = chance[near], max(self.known[k] - length, 0.0)
            usual = settings.excess * self.wander**2 * length + radius / 2
            evidence = p * min(gain / usual, settings.max_surprise) - np.log1p(
                -settings.obedience * p
            )
            yield near, np.array([p, evidence, inside[near] * min(gain / radius, 1.0)])

    def scan(self, discs: Discs) -> Floats:
        """(3, N): each disc's expected routes, evidence, and routes that lose by going round."""

        def total(routes: range) -> Floats:
            sums = np.zeros((3, discs.radii.size))
            for near, values in self.terms(discs, routes):
                sums[:, near] += values
            return sums

        sums = np.sum(paths.in_threads(total, len(self.ways)), axis=0)
        sums[1] += discs.log_area(self.traffic.berth)
        return np.asarray(sums)


@kernel
def depth_in(discs: Discs, shape: tuple[int, int]) -> Floats:
    """How far each cell lies inside the disc that it is deepest in, down to -1 outside them."""
    depth = np.full(shape, -1.0)
    for i in np.argsort(-discs.radii):
        y, x, r = discs.centres[i, 0], discs.centres[i, 1], discs.radii[i]
        if depth[int(y), int(x)] >= r - 0.05:  # it lies within a larger one
            continue
        for row in range(max(int(y - r - 1), 0), min(int(y + r) + 2, shape[0])):
            for col in range(max(int(x - r - 1), 0), min(int(x + r) + 2, shape[1])):
                depth[row, col] = max(depth[row, col], r - np.sqrt((row - y) ** 2 + (col - x) ** 2))
    return depth


@kernel
def passes(lines: Lines, reach: float, shape: tuple[int, int]) -> Ints:
    """For each cell, how many of the lines have a point within ``reach``."""
    count, last = np.zeros(shape, np.int64), np.full(shape, -1)
    for i in range(len(lines.starts) - 1):
        for k in range(lines.starts[i], lines.starts[i + 1]):
            y, x = lines.points[k, 0], lines.points[k, 1]
            for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, shape[0])):
                for col in range(max(int(x - reach), 0), min(int(x + reach) + 1, shape[1])):
                    if last[row, col] != i and (row - y) ** 2 + (col - x) ** 2 < reach**2:
                        last[row, col] = i
                        count[row, col] += 1
    return count
