"""Checks of a keep-out mask against the routes: is every end reachable, and who drives through?"""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.nav2 import Frame, Map
from nogo.traffic.floor import Floor, dilation, opening, trace
from nogo.traffic.outlines import Pixels, floor_in, mask_of, middle, solid_parts
from nogo.traffic.paths import resample
from nogo.traffic.survey import Finding

_LANE = 1.5  # pixels to each side of a route that are drivable, whatever the map says


def painted_pixels(mask: Map, name: object, frame: Frame, merging: bool) -> Bools:
    """The lethal pixels of a user's mask, on the map's own raster."""
    painted, outside = mask.occupied_on(frame)
    if merging and outside:
        raise InputError(
            f"{name} has {outside:,} painted pixels off the map, which a mask of the map's size "
            "would lose. Crop it to the map, or use it as a second filter."
        )
    if merging and mask.graded:
        warn(f"{name} has graded costs. Only full occupancy is lethal, and only that is merged.")
    return painted


class Usage:
    """What the legs need of the floor, which a mask must leave them once it is grown by ``reach``.

    Attributes:
        trace: the pixels under their centre lines.
    """

    def __init__(self, floor: Floor, lines: Sequence[Floats], reach: float) -> None:
        self.floor, self.lines, self.reach = floor, lines, reach
        self.trace = trace(floor.frame.shape, map(floor.frame.pixels, lines))
        self._room = (floor.walls >= floor.radius) | dilation(self.trace, _LANE)
        self._points = np.vstack([line[[0, -1]] for line in lines])
        self._ends, on_map = floor.frame.locate(self._points)
        self._on_map = on_map.reshape(-1, 2)
        self._were_joined = self._joined(self._room) & self._on_map.all(1)

    def _joined(self, free: Bools) -> Bools:
        first, last = ndimage.label(free, np.ones((3, 3)))[0][self._ends].reshape(-1, 2).T
        return np.asarray((first == last) & (first > 0))

    def cut_off(self, mask: Bools) -> Bools:
        """Return which legs have their ends covered or parted in the mask that Nav2 is given."""
        centre = dilation(mask, self.reach / self.floor.pixel)
        covered = (centre[self._ends].reshape(-1, 2) & self._on_map).any(1)
        return covered | (self._were_joined & ~self._joined(self._room & ~centre))

    def _opening(self, zones: Sequence[shapely.Polygon]) -> shapely.Geometry:
        """The floor round the ends that ``zones`` cut off, and along the legs that need more."""
        floor = self.floor
        width = self.reach + _LANE * floor.pixel + floor.cell / 2
        legs = list(compress(self.lines, self.cut_off(mask_of(zones, floor))))
        ends = shapely.union_all(
            [shapely.MultiPoint(leg[[0, -1]]).buffer(width, 4) for leg in legs]
        )
        if legs:
            legs = list(
                compress(self.lines, self.cut_off(mask_of([z - ends for z in zones], floor)))
            )
        lanes = (shapely.LineString(leg).buffer(width + _LANE * floor.pixel, 4) for leg in legs)
        return shapely.union_all([ends, *lanes])

    def spared(self, zones: Sequence[Finding], trips: Sequence[str]) -> list[Finding]:
        """``zones`` with a way left for each leg that had to go in, as to a dock."""
        floor, lanes = self.floor, self._opening([zone.polygon for zone in zones])
        for zone in (found.polygon for found in zones):
            whole = shapely.Polygon(zone.exterior)
            if (docked := np.flatnonzero(shapely.contains_xy(whole, self._points))).size:
                x, y = shapely.get_coordinates(zone.point_on_surface())[0]
                share = 1 - (zone - lanes).area / whole.area
                trip = trips[docked[0] // 2]
                warn(
                    f"{share:.0%} of the zone at ({x:z.1f}, {y:z.1f}) is left open, since routes "
                    f"begin or end there, as trip {trip} does. If none should, take them out of "
                    "the log, or add the polygon in review.yaml."
                )
        return [
            found._replace(polygon=part)
            for found, zone in ((found, found.polygon) for found in zones)
            for part in (solid_parts(zone - lanes, floor) if zone.intersects(lanes) else [zone])
        ]


def compared(
    usage: Usage, trips: Ints, painted: Bools, zones: dict[int, shapely.Polygon]
) -> list[dict[str, Any]]:
    """How each painted area fares, and each zone that is missing from the painting."""
    floor = usage.floor
    findings, covered = [], {number: floor_in(zone, floor) for number, zone in zones.items()}

    def note(status: str, pixels: Pixels, **more: Any) -> None:
        area = round(pixels[0].size * floor.pixel**2, 2)
        findings.append(
            {"status": status, "centre": middle(pixels, floor.frame), "area_m2": area, **more}
        )

    # Painted masks often include the walls, with a thin rim of floor that would join all areas.
    labels, _ = ndimage.label(opening(painted & floor.map.free, 1.0), np.ones((3, 3)))
    areas = ndimage.value_indices(labels, ignore_value=0)
    visits = {
        (label, trip)
        for line, trip in zip(usage.lines, trips, strict=True)
        for label in np.unique(labels[floor.frame.locate(resample(line, floor.pixel))[0]])
    }
    for label, area in sorted(areas.items(), key=lambda item: -item[1][0].size):
        if area[0].size * floor.pixel**2 < np.pi * floor.radius**2:
            break
        through = sum(visited == label for visited, _ in visits)
        matches = [
            number
            for number, zone in covered.items()
            if (labels[zone] == label).sum() >= min(zone[0].size, area[0].size) / 2
        ]
        status = "driven through" if through else "agrees" if matches else "no evidence"
        note(status, area, zones=matches, trips_crossed=int(through))
    for number, zone in covered.items():
        if painted[zone].mean() < 0.5:
            note("missing", zone, zones=[number], trips_crossed=0)
    return findings
