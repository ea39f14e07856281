"""Checks of a keep-out mask against the routes: is every end reachable, and who drives through?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import Frame, read_nav2
from nogo.readers.routes.legs import Track
from nogo.readers.routes.read import Routes
from nogo.storage.files import PathLike
from nogo.traffic.floor import Floor, grown, opened
from nogo.traffic.outlines import Pixels, floor_in, mask_of, middle, tidied

_LEAST_AREA = 0.25  # m²: a smaller painted area is not reported
_NOTICED = 0.1  # of a zone: a smaller lane through it goes unsaid
_LANE = 1.5  # pixels to each side of a route that are drivable, whatever the map says


def painted_mask(path: PathLike, frame: Frame, merging: bool) -> Bools:
    """The lethal pixels of a user's mask, on the map's own raster."""
    mask = read_nav2(path, is_mask=True)
    painted, outside = mask.occupied_on(frame)
    if merging and outside:
        raise InputError(
            f"{path} has {outside:,} painted pixels off the map, which a mask of the map's size "
            "would lose. Crop it to the map, or use it as a second filter."
        )
    if merging and mask.graded:
        warn(f"{path} has graded costs. Only full occupancy is lethal, and only that is merged.")
    return painted


class Usage:
    """What the legs need of the floor, which a mask must leave them.

    Attributes:
        trace: the pixels under their centre lines.
    """

    def __init__(self, floor: Floor, routes: Routes) -> None:
        self._floor, self._names = floor, routes.names
        self._legs = legs = routes.legs
        self.trace = np.zeros(floor.frame.shape, bool)
        for leg in legs:
            (row, col), inside = floor.frame.locate(leg.points)
            self.trace[row[inside], col[inside]] = True
        self._room = (floor.walls >= floor.radius) | grown(self.trace, _LANE)
        ends = np.array([leg.points[[0, -1]] for leg in legs]).reshape(-1, 2)
        self._ends, on_map = floor.frame.locate(ends)
        self._on_map = on_map.reshape(-1, 2).all(1)
        self._parted = self._parts(np.zeros_like(self.trace))

    def _parts(self, mask: Bools, reach: float | None = None) -> Bools:
        free = self._room & ~grown(mask, (reach or self._floor.radius) / self._floor.pixel)
        first, last = ndimage.label(free, np.ones((3, 3)))[0][self._ends].reshape(-1, 2).T
        return np.asarray(((first != last) | (first == 0)) & self._on_map)

    def cut_off(self, mask: Bools, reach: float | None = None) -> list[Track]:
        """The legs whose ends ``mask`` covers or parts, once grown by ``reach`` or the radius."""
        parted = self._parts(mask, reach) & ~self._parted
        return [self._legs[i] for i in np.flatnonzero(parted).tolist()]

    def check(self, mask: Bools, reach: float) -> bool:
        """Whether the vehicle can still drive every leg, with a warning if it may not."""
        cure = "Erase the painted or accepted zone there."
        tight = self.cut_off(mask)
        if not tight and reach > self._floor.radius:
            tight = self.cut_off(mask, reach)
            cure = (
                "That is keepout_centre.yaml, grown by the footprint's furthest corner. If Nav2 "
                "must go there, redraw the zone, or give half the width as --radius."
            )
        if tight:
            x, y = tight[0].points[-1]
            warn(
                f"The mask covers or parts the ends of {len(tight):,} of {len(self._legs):,} legs, "
                f"the first ending at ({x:z.2f}, {y:z.2f}). {cure}"
            )
        return not tight

    def spared(self, zones: Sequence[shapely.Polygon]) -> list[shapely.Polygon]:
        """``zones`` with a lane left for each leg that had to go in, as to a dock."""
        floor = self._floor
        needed = self.cut_off(mask_of(zones, floor))
        width = floor.radius + 2 * _LANE * floor.pixel
        lines = (shapely.LineString(leg.points).simplify(floor.pixel) for leg in needed)
        lanes = shapely.union_all([line.buffer(width, 2) for line in lines])
        for zone in zones:
            if (share := (zone & lanes).area / zone.area) > _NOTICED:
                leg = min(
                    needed, key=lambda leg: zone.distance(shapely.MultiPoint(leg.points[[0, -1]]))
                )
                x, y = shapely.get_coordinates(zone.point_on_surface())[0]
                warn(
                    f"{share:.0%} of the zone at ({x:z.1f}, {y:z.1f}) is left open, since routes "
                    f"begin or end there, as trip {self._names[leg.trip]} does. If none should, "
                    "take them out of the log, or add the polygon in review.yaml."
                )
        return [part for zone in zones for part in tidied(zone - lanes, floor)]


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
    labels, _ = ndimage.label(opened(painted & floor.map.free, 1.0), np.ones((3, 3)))
    areas = ndimage.value_indices(labels, ignore_value=0)
    visits = {
        (label, leg.trip)
        for leg in legs
        for label in np.unique(labels[floor.frame.locate(leg.points)[0]])
    }
    for label, area in sorted(areas.items(), key=lambda item: -item[1][0].size):
        if area[0].size * floor.pixel**2 < _LEAST_AREA:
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
