"""The shape that outlines start from: a convex quadrilateral, grown by a rounding radius.

It is a rectangle, a disc, a stadium or nearly a triangle as the routes demand. A shape is an
array of five rows: the four corners of its core as (row, col), anticlockwise, and (rounding, 0).
Its ``sides`` hold each side's direction and length.
"""

import numpy as np
import shapely

from nogo.mdp.arrays import Floats, inline, kernel
from nogo.traffic.floor import value_at

Side = tuple[float, float, float, float, float]  # its start, direction and length
Core = tuple[Side, Side, Side, Side]  # as a tuple it stays in registers

_SHORTEST_SIDE = 0.02  # cells
_FINEST_CHANGE = 0.01  # of the shape's size; changes are spread evenly in scale from here to 1
_ARC_STEPS = 6  # of a polygon, for a quarter turn
# The chances of the changes: shift a side, shift the whole, turn, square up, tilt a side, round.
_CHANGES = np.cumsum(np.array([0.4, 0.1, 0.15, 0.05, 0.15, 0.15]))
DRAWS = 5  # uniform numbers for one change


def square(centre: Floats, half_diagonal: float, angle: float) -> Floats:
    """A square whose sides run at ``angle``."""
    turns = angle + np.pi / 4 + np.arange(4) * np.pi / 2
    corners = centre + half_diagonal * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.vstack([corners, [0, 0]])


def shrunk(shape: Floats, towards: Floats, share: float) -> Floats:
    """The shape at ``share`` of its size."""
    return np.vstack([towards + share * (shape[:4] - towards), share * shape[4]])


def polygon_of(shape: Floats) -> shapely.Geometry:
    """The shape, in (row, col)."""
    return shapely.multipoints(shape[:4]).convex_hull.buffer(shape[4, 0], quad_segs=_ARC_STEPS)


@kernel
def measure(shape: Floats, sides: Floats) -> bool:
    """Fill in ``sides``. False unless the core is convex."""
    for k in range(4):
        down, right = shape[(k + 1) % 4, 0] - shape[k, 0], shape[(k + 1) % 4, 1] - shape[k, 1]
        size = np.sqrt(down * down + right * right)
        if not size >= _SHORTEST_SIDE:
            return False
        sides[k, 0], sides[k, 1], sides[k, 2] = down / size, right / size, size
    for k in range(4):  # noqa: SIM110  (Numba compiles no generator)
        if sides[k - 1, 0] * sides[k, 1] - sides[k - 1, 1] * sides[k, 0] <= 0:
            return False
    return True


@inline
def _side(shape: Floats, sides: Floats, k: int) -> Side:
    return shape[k, 0], shape[k, 1], sides[k, 0], sides[k, 1], sides[k, 2]


@kernel
def core_of(shape: Floats, sides: Floats) -> Core:
    """The core, for `gap`."""
    first, second = _side(shape, sides, 0), _side(shape, sides, 1)
    return first, second, _side(shape, sides, 2), _side(shape, sides, 3)


@inline
def _beyond(side: Side, row: float, col: float) -> float:
    return (row - side[0]) * side[3] - (col - side[1]) * side[2]


@inline
def _squared(side: Side, row: float, col: float) -> float:
    along = (row - side[0]) * side[2] + (col - side[1]) * side[3]
    return _beyond(side, row, col) ** 2 + max(-along, along - side[4], 0.0) ** 2


@inline
def gap(core: Core, row: float, col: float, enough: float) -> float:
    """A point's distance from the core, negative inside; past ``enough``, a lower bound of it."""
    a, b, c, d = core
    out = max(
        _beyond(a, row, col), _beyond(b, row, col), _beyond(c, row, col), _beyond(d, row, col)
    )
    if 0 < out < enough:
        near = min(_squared(a, row, col), _squared(b, row, col))
        out = np.sqrt(min(near, _squared(c, row, col), _squared(d, row, col)))
    return out


@kernel
def gaps(shape: Floats, points: Floats) -> Floats:
    """Each point's distance from the shape."""
    sides, out = np.empty((4, 3)), np.empty(len(points))
    measure(shape, sides)
    core = core_of(shape, sides)
    for i in range(len(points)):
        out[i] = gap(core, points[i, 0], points[i, 1], np.inf) - shape[4, 0]
    return out


@kernel
def _push(shape: Floats, sides: Floats, side: int, first: float, second: float) -> None:
    """Move the two ends of a side outwards by these distances, along the sides next to it."""
    after = (side + 1) % 4
    for corner, other, by in ((side, (side + 3) % 4, first), (after, after, second)):
        rate = sides[other, 0] * sides[side, 1] - sides[other, 1] * sides[side, 0]
        shape[corner, 0] += by * sides[other, 0] / rate
        shape[corner, 1] += by * sides[other, 1] / rate


@kernel
def _place(
    new: Floats, corner: int, row: float, col: float, u: float, v: float, turn: float
) -> None:
    """Put a corner at (u, v) in axes that are turned about (row, col)."""
    new[corner, 0] = row + u * np.cos(turn) - v * np.sin(turn)
    new[corner, 1] = col + u * np.sin(turn) + v * np.cos(turn)


@kernel
def _square_up(shape: Floats, side: int, angle: float, new: Floats) -> None:
    """The nearest rectangle whose side ``side`` runs at ``angle``."""
    cos, sin = np.cos(angle), np.sin(angle)
    for j in range(4):
        i, across, along = (side + j) % 4, (side + 3 - j) % 4, (side + (j ^ 1)) % 4
        u = (shape[i, 0] + shape[across, 0]) * cos + (shape[i, 1] + shape[across, 1]) * sin
        v = (shape[i, 1] + shape[along, 1]) * cos - (shape[i, 0] + shape[along, 0]) * sin
        _place(new, i, 0.0, 0.0, u / 2, v / 2, angle)


@kernel
def change(shape: Floats, sides: Floats, draw: Floats, wall_angle: float, new: Floats) -> None:
    """Turn ``new``, a copy of ``shape``, into a random neighbour of it."""
    size = (sides[0, 2] + sides[1, 2] + sides[2, 2] + sides[3, 2]) / 4 + 2 * shape[4, 0]
    by = (size if draw[1] < 0.5 else -size) * _FINEST_CHANGE ** draw[2]
    k, either = int(4 * draw[3]), draw[4] < 0.5
    if draw[0] < _CHANGES[0]:
        _push(new, sides, k, by, by)
    elif draw[0] < _CHANGES[1]:
        for j in range(4):
            new[j, 0] += by * sides[k, 0] / 2
            new[j, 1] += by * sides[k, 1] / 2
    elif draw[0] < _CHANGES[2]:
        row, col = shape[k, 0], shape[k, 1]
        for j in range(4):
            _place(new, j, row, col, shape[j, 0] - row, shape[j, 1] - col, by / size / 2)
    elif draw[0] < _CHANGES[3]:
        angle = np.arctan2(sides[k, 1], sides[k, 0])
        along_walls = wall_angle + np.rint((angle - wall_angle) / (np.pi / 2)) * np.pi / 2
        _square_up(shape, k, along_walls if either else angle, new)
    elif draw[0] < _CHANGES[4]:
        _push(new, sides, k, by / 2 * either, by / 2 * (not either))
    else:
        by = max(by / 3, -shape[4, 0])
        new[4, 0] += by
        inwards = by * (1 - draw[4] * (1 - np.sqrt(0.5)))  # so that the sides, or the corners, stay
        for j in range(4):
            _push(new, sides, j, -inwards, -inwards)


@kernel
def _fits(
    shape: Floats, sides: Floats, depth: Floats, berth: float, first: int, count: int
) -> bool:
    """Whether ``count`` sides from the ``first`` on stay ``berth`` from every route."""
    for side in range(first, first + count):
        top, left, down, right, size = _side(shape, sides, side % 4)
        along = 0.0
        while True:
            spare = value_at(depth, top + along * down, left + along * right) - berth - shape[4, 0]
            if spare < 0:
                return False
            if along == size:
                break
            along = min(along + max(spare, 1.0), size)
    return True


@kernel
def _shift(shape: Floats, sides: Floats, side: int, by: float) -> bool:
    """Move a side outwards. False if that leaves another one no length."""
    _push(shape, sides, side, by, by)
    for k in range(4):
        down, right = shape[(k + 1) % 4, 0] - shape[k, 0], shape[(k + 1) % 4, 1] - shape[k, 1]
        sides[k, 2] = down * sides[k, 0] + right * sides[k, 1]
    return bool(min(sides[0, 2], sides[1, 2], sides[2, 2], sides[3, 2]) > _SHORTEST_SIDE)


@kernel
def settle(shape: Floats, sides: Floats, depth: Floats, berth: float, first: int) -> bool:
    """Draw in the sides until the shape fits between the routes, then let each out again.

    Without this, a shape that routes press on from all sides could never turn.
    """
    drawn, step = 0.0, 0.1
    while not _fits(shape, sides, depth, berth, 0, 4):
        for k in range(4):
            if not _shift(shape, sides, k, -step):
                return False
        drawn, step = drawn + step, 1.7 * step
    for k in range(first, first + 4 if drawn else first):
        for halving in range(5):
            step = drawn / 2**halving
            if not (_shift(shape, sides, k % 4, step) and _fits(shape, sides, depth, berth, k, 1)):
                _shift(shape, sides, k % 4, -step)
    return not drawn or _fits(shape, sides, depth, berth, 0, 4)
