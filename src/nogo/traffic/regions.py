"""From a field of scores to the outline of a slow zone or a one-way lane.

People mark such zones as rectangles. So the rectangle with the largest sum is the outline, as in a
rectangular scan statistic (Neill and Moore, 2004), unless it leaves out much of the region.
"""

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Array, Bools, Floats
from nogo.traffic.fitting import positive_parts
from nogo.traffic.floor import under
from nogo.traffic.traffic import Traffic

WIDEST = 12  # radii to either side, beyond which a wall makes no aisle and slows no vehicle
_ANGLES = np.radians(np.arange(0, 90, 3))
_TURNS = 3  # in which the two sides are fitted one after the other
_EMPTY = 0.03  # what a cell with no score costs, so that a rectangle ends with the traffic
_SLANTING = 1.06  # times a square one's sum: a ragged edge alone can favour a slant by less


def _best_interval(along: Floats, scores: Floats) -> tuple[float, float, float]:
    """Return the sum and the ends of the interval with the largest sum."""
    order = np.argsort(along, kind="stable")
    # Cells of one row enter together, or an edge would run between them.
    firsts = np.flatnonzero(np.diff(along[order], prepend=-np.inf) > 1e-6)
    sums, places = (
        np.append(0, np.add.reduceat(scores[order], firsts).cumsum()),
        along[order][firsts],
    )
    end = int((sums - np.minimum.accumulate(sums))[1:].argmax()) + 1
    start = int(sums[:end].argmin())
    return sums[end] - sums[start], places[start], places[end - 1]


def _at_angle(cells: Floats, scores: Floats, angle: float) -> tuple[float, shapely.Polygon]:
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    along = axes @ cells.T
    ends, total = np.quantile(along[:, scores > 0], [0, 1], axis=1).T, 0.0
    for side in [0, 1] * _TURNS:
        within = (along[1 - side] >= ends[1 - side, 0]) & (along[1 - side] <= ends[1 - side, 1])
        total, *ends[side] = _best_interval(along[side, within], scores[within])
    box = shapely.box(*(ends + np.array([-0.5, 0.5])).T.ravel())
    return total, shapely.transform(box, lambda points: points @ axes)


def rectangle(scores: Floats) -> tuple[float, shapely.Polygon]:
    """Return the largest sum of an image in a rectangle, and that rectangle.

    It is square to the map where that does about as well.
    """
    (box,) = ndimage.find_objects((scores > 0).view(np.uint8))
    corner = min(scores[box].shape) // 2  # so far can a slanting rectangle reach out of the box
    box = tuple(slice(max(side.start - corner, 0), side.stop + corner) for side in box)
    cells = np.argwhere(np.ones_like(scores[box])) + np.array([side.start for side in box])
    square, *slanting = (_at_angle(cells, scores[box].ravel() - _EMPTY, a) for a in _ANGLES)
    best = max(slanting, key=lambda fit: fit[0])
    return best if best[0] > _SLANTING * square[0] else square


def outline(traffic: Traffic, region: Bools, against: Bools) -> shapely.Polygon:
    """Return a polygon that holds the ``region`` and few of the cells ``against`` it."""
    total, polygon = rectangle(np.where(region, 1.0, -1.0 * against))
    if total >= traffic.settings.rectangular * region.sum():
        return polygon
    whole = max(positive_parts(np.where(region, 1.0, -1.0)), key=shapely.area)
    return shapely.Polygon(whole.exterior).simplify(traffic.berth)


def widths(clearance: Floats, points: Array, ahead: Floats, most: float) -> Floats:
    """Return (2, N): the floor to the left and right of each point's heading, up to ``most``."""
    left = ahead[:, ::-1] * [-1, 1] / (np.hypot(*ahead.T)[:, None] + 1e-12)
    sides, is_open = np.array([left, -left]), np.ones((2, len(points)), bool)
    width = np.zeros(is_open.shape)
    for far in range(1, int(most) + 1):
        is_open &= under(clearance, (points + far * sides).reshape(-1, 2)).reshape(2, -1) > 1 / 2
        width += is_open
    return width
