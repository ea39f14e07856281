"""The outline round a seed: the simplest shape that explains why no shorter route was taken.

Empty floor is larger than the zone in it, since routes that fan out leave shadows. So a shape is
fitted in rounds. After each, the legs are planned round it, and their new ways join the pool of
routes that it has to explain. That draws it out to the corners that real routes wrap round, and
so far back that driving behind it no longer pays.
"""

import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import shapely

from nogo.mdp.arrays import Floats, Ints
from nogo.traffic import anneal, paths, shapes
from nogo.traffic.corners import with_corners
from nogo.traffic.floor import under, values_at
from nogo.traffic.scan import Seed
from nogo.traffic.settings import Settings
from nogo.traffic.traffic import Driven, Room, Traffic
from nogo.traffic.wander import Wander

_ROUNDS, _STEPS = 5, 500  # by then a shape has reached the corners that routes wrap round
_ROUGH_ROUNDS, _ROUGH_SHARE = 3, 3  # the first rounds use a third of the legs, for speed
_ROUTES = 6  # simulated along each way
_RIVALS, _FEW_LEGS = (6, 2), 100  # walks side by side: more where few legs leave room for doubt
_LEGS_PER_DEGREE = 20  # a round starts hot enough to overrule one leg in this many
_COLD = 0.3  # the last round ends here, near the best shape
_NEAR = 0.3  # of a shape's size: ways that pass this near may bear on it
_SEED_REACH = 0.7  # of its radius: how near to the seed's centre the shape must stay
_STRETCHED = 1.3  # how much wander may stretch the spacing of a route's points


class Scene(NamedTuple):
    """What an outline is fitted against: the legs that count, and the zones found before."""

    traffic: Traffic
    driven: Driven
    ways: dict[int, Floats]
    room: Room
    wander: Wander


class _Alternatives:
    """For the legs near a shape, simulated routes along every way that was open to them."""

    def __init__(self, scene: Scene, rng: np.random.Generator, settings: Settings) -> None:
        self._scene, self._rng, self._settings = scene, rng, settings
        self._legs = np.array(sorted(scene.ways))
        self._ways = paths.joined([scene.ways[i][::2] for i in self._legs])
        self._lots = rng.random(len(scene.traffic.lines))
        self._tried: dict[int, list[tuple[Floats, Floats, float]]] = defaultdict(list)

    def near(self, rivals: list[Floats], least: float, driven: Driven) -> Ints:
        """The legs whose way passes near one of the shapes, in a fixed random order."""
        marked = np.zeros(len(self._ways.points), bool)
        for shape in rivals:
            size = np.ptp(shape[:4], axis=0).mean() + 2 * shape[4, 0]
            reach = self._scene.traffic.berth.tight + max(least, _NEAR * size)
            marked |= shapes.gaps(shape, self._ways.points) < reach
        legs = np.intersect1d(self._legs[self._ways.owners(marked)], driven.legs)
        return legs[np.argsort(self._lots[legs])]

    def _add(self, leg: int, way: Floats) -> None:
        tried = (old for old, *_ in self._tried[leg] if len(old) == len(way))
        if any(np.abs(old - way).max() < 1 for old in tried):
            return
        traffic, _, _, room, wander = self._scene
        weight = (1 + wander.saving(traffic.lines[leg], way)) ** self._settings.detour_power
        self._tried[leg].append((way, wander.routes(room, way, _ROUTES, self._rng), weight))

    def pool(self, legs: Ints, rivals: list[Floats], worth: float) -> anneal.Pool:
        """The routes of ``legs``, with those along their ways round each shape."""
        traffic, _, ways, room, wander = self._scene
        for leg in legs:
            self._add(leg, ways[leg])
        for shape in rivals:
            blocks = traffic.gaps([shapes.polygon_of(shape)]) < traffic.berth.tight - 0.5
            cut = np.array([leg for leg in legs if under(blocks, ways[leg]).any()], int)
            for leg, way in zip(cut, traffic.plan(room.preferred & ~blocks, cut), strict=True):
                self._add(leg, way)
        groups = [(n, *tried[1:]) for n, leg in enumerate(legs) for tried in self._tried[leg]]
        return anneal.Pool(
            paths.joined([route for _, routes, _ in groups for route in routes]),
            _STRETCHED * wander.spacing,
            np.repeat([n for n, _, _ in groups], _ROUTES),
            np.repeat([weight / _ROUTES for _, _, weight in groups], _ROUTES),
            worth,
        )


def _agreed(outlines: list[shapely.Geometry], share: float) -> shapely.Geometry:
    """The hull of the floor that at least ``share`` of the outlines cover."""
    groups = itertools.combinations(outlines, math.ceil(share * len(outlines)))
    agreed = shapely.union_all([shapely.intersection_all(group) for group in groups])
    return max(shapely.get_parts(agreed), key=shapely.area, default=agreed).convex_hull


def fit(
    scene: Scene, seed: Seed, prior: anneal.Prior, rng: np.random.Generator, settings: Settings
) -> tuple[shapely.Geometry, Driven]:
    """The outline in (row, col), which may be empty, and the legs that keep out of it."""
    driven, berth = scene.driven, scene.traffic.berth.tight
    spare = float(values_at(driven.depth, seed.centre[None])[0]) - berth
    start = shapes.square(seed.centre, max(spare / 2, anneal.TOUCH / 2), prior.wall_angle)
    alternatives, rivals = _Alternatives(scene, rng, settings), [start]
    for turn in range(_ROUNDS):
        is_last = turn == _ROUNDS - 1
        near = alternatives.near(rivals, 2 * berth if turn else seed.radius, driven)
        legs = near[: settings.outline_legs // (_ROUGH_SHARE if turn < _ROUGH_ROUNDS else 1)]
        if spare <= 0 or not legs.size:
            return shapely.Polygon(), driven
        pool = alternatives.pool(
            legs,
            [rivals[0], shapes.shrunk(rivals[0], seed.centre, settings.shrunk)] if turn else [],
            near.size / legs.size,
        )
        bounds = anneal.Bounds(
            driven.lines,
            driven.depth,
            berth,
            int(settings.most_breakers * near.size) if turn and not is_last else 0,
            max(settings.breaker_price, settings.breaker_price_per_leg * near.size),
            seed.centre,
            _SEED_REACH * seed.radius,
        )
        hot = max(1.0, near.size / _LEGS_PER_DEGREE)
        heat = np.geomspace(1, _COLD, 2 * _STEPS) if is_last else np.geomspace(hot, 1, _STEPS)
        # A walk that fell behind starts afresh, or in the last round from the best.
        count = _RIVALS[near.size > _FEW_LEGS]
        starts = [*rivals, *[rivals[0] if is_last else start] * count][:count]
        jobs = [
            (s, pool, bounds, prior, rng.random((heat.size, anneal.DRAWS)), heat) for s in starts
        ]
        walks = paths.in_threads(lambda job: anneal.walk(*job), jobs)
        scores = np.array([score[-_STEPS // 4 :].mean() for _, score in walks])
        if not np.isfinite(scores.max()):
            return shapely.Polygon(), driven
        good = [
            walks[k][0]
            for k in np.argsort(-scores)
            if scores[k] >= scores.max() - settings.rival_margin
        ]
        rivals = [chain[_STEPS:].mean(0) if is_last else chain[-1] for chain in good]
        if bounds.breakers:
            gaps = shapes.gaps(rivals[0], driven.lines.points)
            if (broke := driven.owners(gaps < berth - anneal.TOUCH)).size:
                driven = Driven(scene.traffic, np.setdiff1d(driven.legs, broke))
    outline = _agreed([shapes.polygon_of(shape) for shape in rivals], settings.agreement)
    closed = anneal.closed_by(rivals[0], pool, berth)
    return with_corners(outline, closed, pool, driven.depth, berth, settings.corner_price), driven
