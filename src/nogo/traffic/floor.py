"""A floor at the map's own pixels, and at coarser cells for planning."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints, inline, kernel
from nogo.readers.nav2 import Frame, Map
from nogo.traffic import paths

# Planning cells are as fine as this many allow, between these shares of the vehicle's radius.
# Finer cells change no way, and coarser ones would close doors.
_CELLS = 80_000
_FINEST, _COARSEST = 0.4, 1.0


def distance_to(marked: Bools) -> Floats:
    """Each pixel's distance to the nearest marked one, in pixels."""
    if not marked.any():
        return np.full(marked.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(~marked))


def grown(marked: Bools, reach: float) -> Bools:
    """The pixels within ``reach`` pixels of a marked one."""
    out = np.zeros_like(marked)
    if marked.any():
        pad = int(reach) + 1
        (box,) = ndimage.find_objects(marked.view(np.uint8))
        box = tuple(slice(max(side.start - pad, 0), side.stop + pad) for side in box)
        out[box] = distance_to(marked[box]) <= reach + 1e-9
    return out


def opened(marked: Bools, reach: float) -> Bools:
    """``marked`` without its parts that are thinner than twice ``reach``."""
    return grown(marked & ~grown(~marked, reach), reach) & marked


@inline
def value_at(image: Floats, row: float, col: float) -> float:
    """An image between its pixels, continued past its edges."""
    row = min(max(row, 0.0), image.shape[0] - 1.001)
    col = min(max(col, 0.0), image.shape[1] - 1.001)
    i, j = int(row), int(col)
    top = image[i, j] + (col - j) * (image[i, j + 1] - image[i, j])
    bottom = image[i + 1, j] + (col - j) * (image[i + 1, j + 1] - image[i + 1, j])
    return float(top + (row - i) * (bottom - top))


def values_at(image: Floats, points: Floats) -> Floats:
    """`value_at` for each (row, col)."""
    return np.asarray(ndimage.map_coordinates(image, points.T, order=1, mode="nearest"))


@inline
def nearest(image: Any, row: float, col: float) -> Any:
    """An image at the pixel nearest to a point."""
    i, j = int(row + 0.5), int(col + 0.5)
    return image[min(max(i, 0), image.shape[0] - 1), min(max(j, 0), image.shape[1] - 1)]


@kernel
def under(image: Any, points: Floats) -> Any:
    """An image at the pixel nearest to each (row, col)."""
    values = np.empty(len(points), image.dtype)
    for k in range(len(points)):
        values[k] = nearest(image, points[k, 0], points[k, 1])
    return values


@kernel
def share_through(marked: Bools, routes: Floats) -> float:
    """The share of (routes, points, 2) that have a point on a marked pixel."""
    through = 0
    for r in range(routes.shape[0]):
        for k in range(routes.shape[1]):
            if nearest(marked, routes[r, k, 0], routes[r, k, 1]):
                through += 1
                break
    return through / len(routes)


def traced(shape: tuple[int, ...], lines: Iterable[Floats]) -> Bools:
    """The pixels under lines of (row, col)."""
    marked = np.zeros(shape, bool)
    for line in lines:
        at = np.rint(paths.spaced(line, 0.7)).astype(int)
        row, col = at[((at >= 0) & (at < shape)).all(1)].T
        marked[row, col] = True
    return marked


def cells_in(polygon: shapely.Geometry, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """The cells of a raster whose centres lie in a polygon of (row, col)."""
    top, left, bottom, right = (0, 0, -1, -1) if polygon.is_empty else polygon.bounds
    rows = np.arange(max(int(top), 0), min(int(bottom) + 1, shape[0]))
    columns = np.arange(max(int(left), 0), min(int(right) + 1, shape[1]))
    row, col = np.nonzero(shapely.contains_xy(polygon, rows[:, None], columns))
    return rows[row], columns[col]


class Floor:
    """The map, and how far each point of it is from a wall.

    The search for zones works in planning cells: its points are (row, col), and its lengths count
    cells.

    Attributes:
        pixel: the side of a pixel, in metres.
        cell: the side of a planning cell, in metres.
        cells: where the planning cells lie.
        walls: each pixel's distance from all that is not floor, in metres.
        clearance: the same for each planning cell, in cells.
    """

    def __init__(self, plan: Map, radius: float) -> None:
        self.map, self.frame, self.radius = plan, plan.frame, radius
        self.pixel = plan.frame.resolution
        self.walls = (distance_to(~np.pad(plan.free, 1))[1:-1, 1:-1] - 0.5) * self.pixel
        wanted = np.sqrt(plan.free.sum() / _CELLS) * self.pixel
        side = np.clip(wanted, _FINEST * radius, _COARSEST * radius)
        self.step = max(1, round(side / self.pixel))
        self.cell = self.step * self.pixel
        self.clearance = self.coarse(self.walls) / self.cell
        # Cell (i, j) is centred on pixel (i·step, j·step).
        shift = (self.cell - self.pixel) / 2
        left, top = self.frame.extent[0] - shift, self.frame.extent[3] + shift
        rows, columns = self.clearance.shape
        self.cells = Frame((rows, columns), self.cell, (left, top - rows * self.cell, 0.0))

    def coarse(self, pixels: Any) -> Any:
        """An image at the planning cells."""
        return pixels[:: self.step, :: self.step].copy()

    def line(self, points: Floats) -> Floats:
        """A route in metres as points a cell apart."""
        return paths.spaced(self.cells.pixels(points), 1.0)

    def wall_angle(self) -> float:
        """The direction, modulo 90°, that most walls run in."""
        free = (self.clearance > 0).astype(np.float32)
        down, across = (ndimage.gaussian_filter(free, 2.0, order=o) for o in ((1, 0), (0, 1)))
        degrees = np.rint(np.degrees(np.arctan2(across, down))).astype(int) % 90
        votes = np.bincount(degrees.ravel(), (down**2 + across**2).ravel(), 90)
        return float(np.radians(ndimage.gaussian_filter1d(votes, 1.0, mode="wrap").argmax()))

    def lanes(self, lines: Iterable[Floats]) -> Bools:
        """The cells of floor along routes: known to be drivable, however narrow."""
        return traced(self.cells.shape, lines) & (self.clearance > 0)
