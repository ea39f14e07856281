"""Give an outline the further corners that the routes ask for, up to any convex polygon."""

import bisect

import numpy as np
import shapely

from nogo.mdp.arrays import Bools, Floats
from nogo.traffic import anneal, paths
from nogo.traffic.floor import values_at

_DIRECTIONS = 36  # in which a corner is tried
_MOST_CORNERS = 8
_FINE = 0.25  # cells between the places tried in one direction


def _edge(outline: shapely.Geometry) -> Floats:
    return paths.spaced(shapely.get_coordinates(outline), 1.0)


def _spoke(centre: Floats, corner: Floats) -> Floats:
    """A thin shape. A route that enters the new part of a hull comes near it."""
    aside = _FINE * (corner - centre)[::-1] * [-1, 1] / np.hypot(*(corner - centre))
    return np.array([centre, corner, corner + aside, centre + aside, [0, 0]])


def with_corners(
    outline: shapely.Geometry,
    closed: Bools,
    pool: anneal.Pool,
    depth: Floats,
    berth: float,
    price: float,
) -> shapely.Geometry:
    """The hull of a convex outline with each corner that gains ``price``.

    Args:
        outline: in (row, col).
        closed: the routes of the pool that it closes.
        pool: the routes that were not taken.
        depth: each cell's distance from those that were.
        berth: the distance to keep from them.
        price: in log-likelihood.
    """
    if not outline.area:
        return outline
    centre = shapely.get_coordinates(outline.centroid)[0]
    least = min(berth, values_at(depth, _edge(outline)).min()) - anneal.TOUCH

    def hull(corner: Floats) -> shapely.Geometry:
        return shapely.multipoints([*shapely.get_coordinates(outline), corner]).convex_hull

    def overreaches(corner: Floats) -> bool:
        return bool(values_at(depth, _edge(hull(corner))).min() < least)

    reach = np.arange(0, 2 * np.hypot(*(_edge(outline) - centre).T).max(), _FINE)
    corners = []
    for turn in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False):
        ray = centre + reach[:, None] * [np.cos(turn), np.sin(turn)]
        ray = ray[~shapely.contains_xy(outline, *ray.T)]
        ray = ray[np.minimum.accumulate(values_at(depth, ray) >= berth)]
        if fitting := bisect.bisect_left(list(ray), True, key=overreaches):
            corner = ray[fitting - 1]
            corners.append((corner, anneal.closed_by(_spoke(centre, corner), pool, berth)))
    for _ in range(_MOST_CORNERS):
        gains = [anneal.log_likelihood(pool, closed | more) for _, more in corners]
        if max(gains, default=-np.inf) < anneal.log_likelihood(pool, closed) + price:
            break
        corner, more = corners.pop(int(np.argmax(gains)))
        if not overreaches(corner):
            outline, closed = hull(corner), closed | more
    return outline
