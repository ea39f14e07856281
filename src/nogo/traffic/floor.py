"""A floor at the map's own pixels, and at coarser cells for planning."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.nav2 import Frame, Map
from nogo.traffic import paths


def distance_to(marked: Bools) -> Floats:
    """Each pixel's distance to the nearest marked one, in pixels."""
    if not marked.any():
        return np.full(marked.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(~marked))


def dilation(marked: Bools, reach: float) -> Bools:
    """The pixels within ``reach`` pixels of a marked one."""
    out = np.zeros_like(marked)
    if marked.any():
        pad = int(reach) + 1
        (box,) = ndimage.find_objects(marked.view(np.uint8))
        box = tuple(slice(max(side.start - pad, 0), side.stop + pad) for side in box)
        out[box] = distance_to(marked[box]) <= reach + 1e-9
    return out


def opening(marked: Bools, reach: float) -> Bools:
    """``marked`` without its parts that are thinner than twice ``reach``."""
    return dilation(marked & ~dilation(~marked, reach), reach) & marked


def under(image: Any, points: Floats) -> Any:
    """An image at the pixel nearest to each (row, col)."""
    row, col = np.rint(points).astype(int).T
    return image[row.clip(0, image.shape[0] - 1), col.clip(0, image.shape[1] - 1)]


def trace(shape: tuple[int, ...], lines: Iterable[Floats]) -> Bools:
    """The pixels under lines of (row, col)."""
    marked = np.zeros(shape, bool)
    for line in lines:
        paths.mark(marked, paths.resample(line, 0.5))
    return marked


def cells_in(polygon: shapely.Geometry, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """The cells of a raster whose centres lie in a polygon of (row, col)."""
    top, left, bottom, right = (0, 0, -1, -1) if polygon.is_empty else polygon.bounds
    rows = np.arange(max(int(top), 0), min(int(bottom) + 1, shape[0]))
    columns = np.arange(max(int(left), 0), min(int(right) + 1, shape[1]))
    shapely.prepare(polygon)
    row, col = np.nonzero(shapely.contains_xy(polygon, rows[:, None], columns))
    return rows[row], columns[col]


class Floor:
    """The map, and about so many planning ``cells`` over its floor.

    The cells are centred on the floor, so that a mirror image has the same ones.

    Attributes:
        pixel: the side of a pixel, in metres.
        cell: the side of a planning cell, in metres.
        cells: where the planning cells lie.
        walls: each pixel's distance from all that is not floor, in metres.
        clearance: the same for each planning cell, in cells.
        is_free: the planning cells that no wall runs through.
    """

    def __init__(self, plan: Map, radius: float, cells: int) -> None:
        self.map, self.frame, self.radius = plan, plan.frame, radius
        self.pixel = plan.frame.resolution
        self.walls = (distance_to(~np.pad(plan.free, 1))[1:-1, 1:-1] - 0.5) * self.pixel
        side = np.sqrt(plan.free.sum() / cells) * self.pixel
        # Coarser cells would miss walls, and finer ones change no way. The ratio is irrational so
        # that round coordinates do not fall on the border of two cells.
        self.cell = float(np.clip(side, radius / np.e, 2 * radius))
        corners = self.frame.metres(
            np.array([f(np.nonzero(plan.free), axis=1) for f in (np.min, np.max)])
        )
        size = np.ceil(np.ptp(corners, axis=0) / self.cell).astype(int) + 3
        x, y = corners.mean(0) - size * self.cell / 2
        self.cells = Frame((int(size[1]), int(size[0])), self.cell, (x, y, 0.0))
        self.clearance = self.coarse(self.walls, -self.pixel) / self.cell
        self.is_free = self.clearance > 1 / 2

    def coarse(self, pixels: Any, outside: float = 0.0) -> Floats:
        """An image at the planning cells."""
        centres = self.frame.pixels(self.cells.metres(np.argwhere(np.ones(self.cells.shape))))
        values = ndimage.map_coordinates(pixels, centres.T, float, order=1, cval=outside)
        return np.asarray(values.reshape(self.cells.shape))

    def line(self, points: Floats) -> Floats:
        """A route in metres as points a cell apart."""
        return paths.resample(self.cells.pixels(points), 1.0)

    def lanes(self, lines: Iterable[Floats]) -> Bools:
        """The cells of floor along routes: known to be drivable, however narrow."""
        return trace(self.cells.shape, lines) & (self.clearance > 0)
