"""Polygons in map coordinates: their corners, and their pixels."""

from collections.abc import Sequence

import numpy as np
import shapely

from nogo.mdp.arrays import Bools, Ints
from nogo.readers.nav2 import Frame
from nogo.traffic.floor import Floor, cells_in

Polygon = list[list[float]]
Pixels = tuple[Ints, Ints]


def pixels_in(polygon: shapely.Geometry, frame: Frame) -> Pixels:
    """The pixels whose centres lie in a polygon."""
    return cells_in(shapely.transform(polygon, frame.pixels), frame.shape)


def floor_in(polygon: shapely.Geometry, floor: Floor) -> Pixels:
    """Those of them that are floor."""
    row, col = pixels_in(polygon, floor.frame)
    free = floor.map.free[row, col]
    return row[free], col[free]


def mask_of(polygons: Sequence[shapely.Geometry], floor: Floor) -> Bools:
    """The floor that some polygons cover."""
    mask = np.zeros(floor.frame.shape, bool)
    for polygon in polygons:
        mask[floor_in(polygon, floor)] = True
    return mask


def solid_parts(polygon: shapely.Geometry, floor: Floor) -> list[shapely.Polygon]:
    """Its connected parts with few corners, without slivers.

    A sliver has less floor than the vehicle stands on, or is thinner than a third of its width.
    """
    parts = shapely.get_parts(shapely.set_precision(polygon.simplify(floor.cell / 3), 1e-3))
    return [
        part
        for part in parts
        if part.area >= part.length * floor.radius / 3
        and floor_in(part, floor)[0].size >= np.pi * (floor.radius / floor.pixel) ** 2
    ]


def rings(polygon: shapely.Polygon) -> list[Polygon]:
    """The outline, anticlockwise, then the holes, clockwise, as [x, y] corners."""
    polygon = shapely.orient_polygons(polygon)
    return [
        shapely.get_coordinates(ring)[:-1].round(3).tolist()
        for ring in (polygon.exterior, *polygon.interiors)
    ]


def middle(pixels: Pixels, frame: Frame) -> list[float]:
    """The [x, y] of the pixel that is nearest to the centroid."""
    points = np.column_stack(pixels)
    nearest = points[((points - points.mean(0)) ** 2).sum(1).argmin()]
    return list(frame.metres(nearest[None])[0].round(2).tolist())
