"""Polygons in map coordinates: from the search's pieces to clean zones, and on to pixels."""

from collections.abc import Sequence
from typing import Any

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Ints
from nogo.readers.nav2 import Frame
from nogo.traffic.floor import Floor, cells_in, under

Polygon = list[list[float]]
Pixels = tuple[Ints, Ints]

_ROOM = 1.0  # m²: floor that is walled off and smaller than this is noise inside an obstacle
_INTO_WALLS = 1.5  # pixels by which an outline overlaps a wall, so that no gap is left beside it
_SMOOTH = 1 / 3  # pixels: corners that matter less are left out
_NOTCH = 0.9  # berths: a notch of this radius holds no route, which would keep a berth each side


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


def polygon_round(marked: Bools, frame: Frame, corner: Any = (0, 0)) -> shapely.Geometry:
    """The outline of the marked pixels of a window whose first pixel is ``corner``."""
    lines: Any = contourpy.contour_generator(z=np.pad(marked, 1).astype(float)).lines(0.499)
    rings = [frame.metres(line[:, ::-1] + corner - 1) for line in lines]
    return shapely.build_area(shapely.MultiLineString(rings))


def on_floor(piece: shapely.Geometry, floor: Floor, wanted: Bools) -> shapely.Geometry:
    """A piece in metres, without what lies past a wall and off the ``wanted`` planning cells."""
    polygon = shapely.transform(piece, floor.cells.metres)
    pixels = np.column_stack(floor_in(polygon, floor))
    if not pixels.size:
        return shapely.Polygon()
    corner = pixels.min(0)
    window = np.zeros(pixels.max(0) - corner + 1, bool)
    window[tuple((pixels - corner).T)] = True
    labels, _ = ndimage.label(window)
    parts, sizes = labels[window], np.bincount(labels[window])
    kept = np.unique(parts[under(wanted, pixels / floor.step)])
    kept = kept if kept.size else np.array([sizes.argmax()])
    reach = _INTO_WALLS * floor.pixel
    hull = polygon_round(np.isin(labels, kept), floor.frame, corner).convex_hull
    polygon &= hull.buffer(reach, join_style="mitre")
    rooms = np.isin(labels, np.setdiff1d(np.flatnonzero(sizes * floor.pixel**2 > _ROOM), kept))
    if rooms.any():
        polygon -= polygon_round(rooms, floor.frame, corner).buffer(reach).simplify(floor.pixel)
    return polygon


def tidied(polygon: shapely.Geometry, floor: Floor) -> list[shapely.Polygon]:
    """Its connected parts with few corners, without those too small to matter to the vehicle."""
    least = (floor.radius / floor.pixel) ** 2
    parts = shapely.get_parts(shapely.set_precision(polygon.simplify(_SMOOTH * floor.pixel), 1e-3))
    return [p for p in parts if p.area and floor_in(p, floor)[0].size >= max(least, 1)]


def merged(pieces: Sequence[shapely.Geometry], floor: Floor, berth: float) -> list[shapely.Polygon]:
    """The zones that pieces form, with the notches between them filled. All is in metres."""
    whole, reach = shapely.union_all(pieces), _NOTCH * berth
    closed = whole.buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre")
    return tidied(closed | whole, floor)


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
