"""How well a shape explains the routes, and a random walk towards the best one.

Each leg has a pool of routes that it did not take. The likelihood of the one that it took is
inversely proportional to the weight of those that the shape leaves open.
"""

from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, kernel
from nogo.traffic import shapes
from nogo.traffic.paths import Lines
from nogo.traffic.shapes import Core, gap

DRAWS = shapes.DRAWS + 2  # uniform numbers for one step
TOUCH = 0.2  # cells by which a real route may be nearer than the berth, for rounding
_OWN_WEIGHT = 1 / 16  # of the route that a leg took, which no shape closes
_OVERHANG = 0.2  # of the floor's size, by which a corner may lie off the map
_ALONG_WALLS = 0.25  # the sine of twice an angle within which a side runs with the walls


class Pool(NamedTuple):
    """Routes not taken, grouped by leg, with points at most ``spacing`` apart.

    Attributes:
        leg: for each route, its leg, counted from 0.
        weight: for each route, how tempting it is.
        worth: the number of legs that each one here stands for.
    """

    routes: Lines
    spacing: float
    leg: Ints
    weight: Floats
    worth: float


class Prior(NamedTuple):
    """The direction of the walls, and the prices that `Settings` explains."""

    wall_angle: float
    squareness: float
    roundness: float
    alignment: float
    smallness: float
    compactness: float


class Bounds(NamedTuple):
    """Where a shape may lie.

    Attributes:
        real: the routes that were taken, a cell between points.
        depth: each cell's distance from them.
        berth: the distance to keep from them, except for ``breakers`` of them at a ``price`` each.
        seed: a point that the shape must come within ``reach`` of.
    """

    real: Lines
    depth: Floats
    berth: float
    breakers: int
    price: float
    seed: Floats
    reach: float


@kernel
def _log_prior(shape: Floats, sides: Floats, prior: Prior) -> float:
    skew = core = straight = askew = 0.0
    for k in range(4):
        skew += abs(sides[k - 1, 0] * sides[k, 0] + sides[k - 1, 1] * sides[k, 1])
        core += (shape[k, 0] * sides[k, 1] - shape[k, 1] * sides[k, 0]) * sides[k, 2] / 2
        straight += sides[k, 2]
        off = np.sin(2 * (np.arctan2(sides[k, 1], sides[k, 0]) - prior.wall_angle))
        askew += min(1.0, abs(off) / _ALONG_WALLS) / 4
    rounding = shape[4, 0]
    area = core + straight * rounding + np.pi * rounding**2
    around = straight + 2 * np.pi * rounding
    return -float(
        prior.squareness * np.log1p(skew)
        + prior.roundness * np.sqrt(1 - straight / around)
        + prior.alignment * askew
        + prior.smallness * np.log(area)
        + prior.compactness * around**2 / (16 * area)
    )


@kernel
def _meet(core: Core, reach: float, lines: Lines, spacing: float, hints: Ints, met: Bools) -> None:
    """Say in ``met`` which lines come within ``reach``. ``hints`` keeps where they last did."""
    points, starts = lines
    pace = 1 / spacing
    for r in range(met.size):
        met[r] = gap(core, points[hints[r], 0], points[hints[r], 1], reach) < reach
        k, end = starts[r], 0 if met[r] else starts[r + 1]
        while k < end:
            spare = gap(core, points[np.uint64(k), 0], points[np.uint64(k), 1], reach) - reach
            if spare < 0:
                hints[r], met[r] = k, True
                break
            k += 1 + int(spare * pace)  # the points between are too far


@kernel
def log_likelihood(pool: Pool, closed: Bools) -> float:
    """Of the routes taken, up to a constant, when these routes of the pool are closed."""
    leg, weight = pool.leg, pool.weight
    total, left = 0.0, _OWN_WEIGHT
    for r in range(leg.size):
        left += 0.0 if closed[r] else weight[r]
        if r + 1 == leg.size or leg[r + 1] != leg[r]:
            total, left = total - np.log(left), _OWN_WEIGHT
    return float(pool.worth * total)


def closed_by(shape: Floats, pool: Pool, berth: float) -> Bools:
    """The routes of the pool that a shape closes."""
    closed, sides = np.zeros(pool.leg.size, bool), np.zeros((4, 3))
    shapes.measure(shape, sides)
    core, hints = shapes.core_of(shape, sides), pool.routes.starts[:-1].copy()
    _meet(core, shape[4, 0] + berth, pool.routes, pool.spacing, hints, closed)
    return closed


@kernel
def _is_sound(new: Floats, new_sides: Floats, sides: Floats, span: float) -> bool:
    """Whether a changed shape is convex, not turned inside out, and about on the map."""
    if not shapes.measure(new, new_sides) or new[4, 0] > span:
        return False
    for k in range(4):
        low, high = min(new[k, 0], new[k, 1]), max(new[k, 0], new[k, 1])
        flipped = sides[k, 0] * new_sides[k, 0] + sides[k, 1] * new_sides[k, 1] <= 0
        if flipped or low < -_OVERHANG * span or high > (1 + _OVERHANG) * span:
            return False
    return True


@kernel
def _swallows(core: Core, rounding: float, pool: Pool) -> bool:
    """Whether a leg begins inside the shape, which would close all its routes for nothing."""
    (points, starts), leg = pool.routes, pool.leg
    for r in range(leg.size):
        is_first = r == 0 or leg[r] != leg[r - 1]
        if is_first and gap(core, points[starts[r], 0], points[starts[r], 1], np.inf) < rounding:
            return True
    return False


@kernel
def walk(
    start: Floats, pool: Pool, bounds: Bounds, prior: Prior, draws: Floats, heat: Floats
) -> tuple[Floats, Floats]:
    """Simulated annealing from ``start``: the shape and its log posterior after each step."""
    shape, sides = start.copy(), np.empty((4, 3))
    new, new_sides = start.copy(), np.empty((4, 3))
    hints, closed = pool.routes.starts[:-1].copy(), np.empty(pool.leg.size, np.bool_)
    real_hints = bounds.real.starts[:-1].copy()
    met = np.empty(real_hints.size, np.bool_)
    chain, scores = np.empty((len(draws), 5, 2)), np.empty(len(draws))
    score, broken = -np.inf, 0
    shapes.measure(shape, sides)
    for step in range(len(draws)):
        draw, crossed = draws[step], 0
        new[:] = shape
        if step:
            shapes.change(shape, sides, draw, prior.wall_angle, new)
        sound = _is_sound(new, new_sides, sides, float(max(bounds.depth.shape)))
        if sound and bounds.breakers and (broken or draw[-2] < 0.5):
            reach = new[4, 0] + bounds.berth - TOUCH
            _meet(shapes.core_of(new, new_sides), reach, bounds.real, 1.0, real_hints, met)
            crossed = int(np.count_nonzero(met))
            sound = crossed <= bounds.breakers
        elif sound:
            sound = shapes.settle(new, new_sides, bounds.depth, bounds.berth, step % 4)
        core, rounding = shapes.core_of(new, new_sides), new[4, 0]
        sound = (
            sound and gap(core, bounds.seed[0], bounds.seed[1], np.inf) < rounding + bounds.reach
        )
        if sound and not _swallows(core, rounding, pool):
            _meet(core, rounding + bounds.berth, pool.routes, pool.spacing, hints, closed)
            tried = log_likelihood(pool, closed) + _log_prior(new, new_sides, prior)
            tried -= crossed * bounds.price
            if tried - score > heat[step] * np.log(draw[-1]):
                shape[:], sides[:], score, broken = new, new_sides, tried, crossed
        chain[step], scores[step] = shape, score
    return chain, scores
