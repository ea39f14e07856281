"""Checks of a keep-out mask against the routes: is every end reachable, and who drives through?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import Frame, Map
from nogo.readers.routes.legs import Track
from nogo.readers.routes.read import Routes
from nogo.traffic.floor import Floor, dilation, opening, trace
from nogo.traffic.outlines import Pixels, floor_in, mask_of, middle, solid_parts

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

    def __init__(self, floor: Floor, routes: Routes, reach: float) -> None:
        self._floor, self._names, self._legs, self._reach = floor, routes.names, routes.legs, reach
        self.trace = trace(
            floor.frame.shape, (floor.frame.pixels(leg.points) for leg in routes.legs)
        )
        self._room = (floor.walls >= floor.radius) | dilation(self.trace, _LANE)
        self._points = np.vstack([leg.points[[0, -1]] for leg in routes.legs])
        self._ends, on_map = floor.frame.locate(self._points)
        self._on_map = on_map.reshape(-1, 2)
        self._were_joined = self._joined(self._room) & self._on_map.all(1)

    def _joined(self, free: Bools) -> Bools:
        first, last = ndimage.label(free, np.ones((3, 3)))[0][self._ends].reshape(-1, 2).T
        return np.asarray((first == last) & (first > 0))

    def _cut_off(self, mask: Bools) -> list[Track]:
        """The legs whose ends are covered or parted in the mask that Nav2 is given."""
        centre = dilation(mask, self._reach / self._floor.pixel)
        covered = (centre[self._ends].reshape(-1, 2) & self._on_map).any(1)
        parted = self._were_joined & ~self._joined(self._room & ~centre)
        return [self._legs[i] for i in np.flatnonzero(covered | parted).tolist()]

    def check(self, mask: Bools) -> bool:
        """Whether the vehicle can still drive every leg, with a warning if it may not."""
        if legs := self._cut_off(mask):
            x, y = legs[0].points[-1]
            warn(
                f"The mask covers or parts the ends of {len(legs):,} of {len(self._legs):,} legs, "
                f"the first ending at ({x:z.2f}, {y:z.2f}), once it is grown by {self._reach:.2f} "
                "m for keepout_centre.yaml. Erase or redraw the painted or accepted zone there."
            )
        return not legs

    def _opening(self, zones: Sequence[shapely.Polygon]) -> shapely.Geometry:
        """The floor round the ends that ``zones`` cut off, and along the legs that need more."""
        floor = self._floor
        width = self._reach + _LANE * floor.pixel + floor.cell / 2
        legs = self._cut_off(mask_of(zones, floor))
        ends = shapely.union_all(
            [shapely.MultiPoint(leg.points[[0, -1]]).buffer(width, 4) for leg in legs]
        )
        legs = legs and self._cut_off(mask_of([zone - ends for zone in zones], floor))
        lanes = (
            shapely.LineString(leg.points).buffer(width + _LANE * floor.pixel, 4) for leg in legs
        )
        return shapely.union_all([ends, *lanes])

    def spared(self, zones: Sequence[shapely.Polygon]) -> list[shapely.Polygon]:
        """``zones`` with a way left for each leg that had to go in, as to a dock."""
        floor, lanes = self._floor, self._opening(zones)
        for zone in zones:
            whole = shapely.Polygon(zone.exterior)
            if (docked := np.flatnonzero(shapely.contains_xy(whole, self._points))).size:
                x, y = shapely.get_coordinates(zone.point_on_surface())[0]
                share = 1 - (zone - lanes).area / whole.area
                trip = self._names[self._legs[docked[0] // 2].trip]
                warn(
                    f"{share:.0%} of the zone at ({x:z.1f}, {y:z.1f}) is left open, since routes "
                    f"begin or end there, as trip {trip} does. If none should, take them out of "
                    "the log, or add the polygon in review.yaml."
                )
        return [
            part
            for zone in zones
            for part in (solid_parts(zone - lanes, floor) if zone.intersects(lanes) else [zone])
        ]


def compared(
    floor: Floor, legs: Sequence[Track], painted: Bools, zones: dict[int, shapely.Polygon]
) -> list[dict[str, Any]]:
    """How each painted area fares, and each zone that is missing from the painting."""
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
        (label, leg.trip)
        for leg in legs
        for label in np.unique(labels[floor.frame.locate(leg.points)[0]])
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
