"""From closed discs to outlines: one simple polygon for each zone.

Empty floor is larger than the zone in it, since routes that fan out leave an empty wedge on each
side. Ways bend only at the zone's real corners. So where routes surround a zone, it is cut down to
the smallest rectangle that holds those corners, unless routes would gain by that.
"""

from typing import Any, NamedTuple

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats
from nogo.traffic import paths, scan
from nogo.traffic.floor import under
from nogo.traffic.scan import Discs
from nogo.traffic.search import Search
from nogo.traffic.settings import ZoneSettings
from nogo.traffic.traffic import Traffic

_FINE = 0.1  # cells: the contours are no more exact than this
_ANGLES = np.radians(np.arange(360))
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


class Outline(NamedTuple):
    """A polygon in planning cells, its strongest disc's evidence, and if routes surround it."""

    polygon: shapely.Polygon
    evidence: float
    is_surrounded: bool


def positive_parts(field: Floats) -> Any:
    """The polygons within which an image is positive, to a fraction of a cell."""
    lines: Any = contourpy.contour_generator(z=np.pad(field, 1, constant_values=-1)).lines(0)
    rings = shapely.MultiLineString([line[:, ::-1] - 1 for line in lines])
    area = shapely.build_area(shapely.node(rings))
    return shapely.get_parts(area.simplify(_FINE, preserve_topology=False))


def _bends(search: Search) -> tuple[Any, Floats]:
    """For each corner of a way, the point a berth inside it and about the angle turned."""
    points, turns = [np.zeros((0, 2))], [np.zeros((0, 2))]
    for way in search.ways:
        heading = np.diff(way, axis=0)
        heading /= np.linalg.norm(heading, axis=1, keepdims=True) + 1e-12
        points.append(way[1:-1])
        turns.append(np.diff(heading, axis=0))
    angle = np.linalg.norm(turn := np.vstack(turns), axis=1)
    inward = turn / (angle[:, None] + 1e-12) * search.traffic.berth
    return shapely.points(np.vstack(points) + inward), angle


def _least_berth(search: Search) -> float:
    """How far the zones lie from the nearest route of all.

    A measured berth is a quantile of the passes, so it holds for that quantile of the routes that
    go round a zone. The nearest route comes closer by as much as they differ.
    """
    traffic, settings, gaps = search.traffic, search.traffic.settings, list[float]()
    beside = ndimage.binary_dilation(search.closed, np.ones((3, 3)))
    for i, way in zip(search.routes, search.ways, strict=True):
        if (corners := way[1:-1][under(beside, way[1:-1])]).size:
            nearest = ndimage.map_coordinates(search.nearest[..., 0], corners.T, order=1)
            gaps += (np.abs(paths.offsets_from(traffic.lines[i], corners)[0]) - nearest).tolist()
    if traffic.berth_source != "measured" or not gaps:
        return traffic.berth
    closer = max(float(np.quantile(gaps, settings.berth_quantile)), 0)
    return max(traffic.berth - closer, traffic.radius)


def smallest_rectangle(reach: Floats) -> shapely.Polygon:
    """The smallest that reaches so far in each whole degree's direction."""
    width = reach[:180] + reach[180:]
    sides = (width[:90] * width[90:]).argmin() + np.arange(0, 360, 90)
    middles = (reach[sides] * _DIRECTIONS[:, sides]).T
    return shapely.Polygon(middles + np.roll(middles, 1, axis=0))


def _reach(corners: Floats, turns: Floats, min_turn: float) -> Floats:
    """In each direction, the furthest that routes turn by ``min_turn`` in all."""
    along = corners @ _DIRECTIONS
    order = np.argsort(-along, axis=0)
    rank = np.minimum((np.cumsum(turns[order], axis=0) < min_turn).sum(0), len(turns) - 1)
    return np.asarray(np.take_along_axis(along, order, 0)[rank, np.arange(360)])


def _fit(hole: Any, core: Discs, corners: Any, turns: Floats, settings: ZoneSettings) -> Any:
    """The part of a ``hole`` in the traffic that lies between the ``corners`` of the ways."""
    touched = shapely.get_coordinates(shapely.shortest_line(hole, corners))[::2]
    least = core.centres @ _DIRECTIONS + settings.core * core.radii
    return hole & smallest_rectangle(np.maximum(_reach(touched, turns, settings.min_turn), least))


def _is_needed(search: Search, parts: list[Any], fitted: list[Any]) -> list[bool]:
    """For each part, whether routes would gain by the floor that its fitted polygon leaves out."""
    traffic = search.traffic
    closed = traffic.within_berth(fitted) & ~search.lanes
    ways = traffic.replan(search.routes, traffic.direct(search.routes), closed)
    gains = np.minimum(paths.lengths(search.ways), search.known) - paths.lengths(ways)
    gains, lines = (gains / traffic.radius).clip(0, 1), list(map(shapely.LineString, ways))
    return [
        gains[shapely.intersects(part - less, lines)].sum() >= traffic.settings.min_detours
        for part, less in zip(parts, fitted, strict=True)
    ]


def _behind_walls(traffic: Traffic, covered: Bools, centres: Bools) -> Bools:
    """The rooms that discs reach into through a wall, up to its middle."""
    clearance = traffic.floor.clearance
    rooms, count = ndimage.label(covered & traffic.floor.is_free)
    is_other = np.bincount(rooms[clearance > traffic.radius], minlength=count + 1) > 0
    is_other[0] = is_other[rooms[centres]] = False
    _, nearest = ndimage.distance_transform_edt(rooms == 0, return_indices=True)
    return np.asarray(is_other[rooms[tuple(nearest)]] & covered)


def outlines(search: Search) -> list[Outline]:
    """The floor that the vehicle's body stays off, the strongest zone first."""
    traffic, first, last = search.traffic, search.nearest[..., 0], search.nearest[..., -1]
    settings, berth = traffic.settings, _least_berth(search)
    radii = first - (last - first) / (settings.edge_routes - 1) - berth
    if not (closed := (search.evidence > 0) & (radii > 1 / 2)).any():
        return []
    discs, evidence = Discs.at(closed, radii), search.evidence[closed]
    inside = scan.depth_in(discs, traffic.floor.cells.shape)
    beyond = _behind_walls(traffic, inside > 0, closed)
    empty = np.where(beyond, -1, first - berth)
    labels, _ = ndimage.label(empty > 0)
    is_surrounded = ndimage.binary_fill_holes(first < traffic.berth)[closed]
    is_unused = (empty > 0) & ~np.isin(labels, labels[closed][is_surrounded])
    holes = positive_parts(np.where(is_unused, -1, empty))
    pieces = positive_parts(np.where(beyond, -1, inside))
    tree, centres = shapely.STRtree(holes), shapely.points(discs.centres)
    corners, turns = _bends(search)
    corner, owner = tree.query_nearest(corners, traffic.berth, all_matches=False)
    piece_of = shapely.STRtree(pieces).nearest(centres)
    zone_of = len(holes) + piece_of  # the pieces in one hole are one zone
    if len(holes):
        zone_of[is_surrounded] = tree.nearest(centres[is_surrounded])
    found, fitted = [], []
    for zone in np.unique(zone_of):
        own = np.flatnonzero(zone_of == zone)
        top, part = own[evidence[own].argmax()], shapely.union_all(pieces[np.unique(piece_of[own])])
        found.append(Outline(part, float(evidence[top]), bool(is_surrounded[top])))
        if is_surrounded[top] and (bent := corner[owner == zone]).size:
            core = Discs(discs.centres[top], discs.radii[top])
            part = _fit(holes[zone], core, corners[bent], turns[bent], settings)
        fitted.append(part)
    is_needed = _is_needed(search, [outline.polygon for outline in found], fitted)
    return [
        outline._replace(polygon=polygon)
        for k, outline in sorted(enumerate(found), key=lambda item: -item[1].evidence)
        for polygon in shapely.get_parts(outline.polygon if is_needed[k] else fitted[k])
        if polygon.area
    ]
