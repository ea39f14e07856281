"""Zones as polygons for other programs: GeoJSON, and a zone set of VDA 5050 3.0."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import shapely

from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import Frame
from nogo.traffic.outlines import rings
from nogo.traffic.zone import Zone

_GRID = 0.001  # metres to which corners are rounded
_TYPES = {"keep-out": "BLOCKED", "speed": "SPEED_LIMIT", "one-way": "DIRECTED"}
_LIMITATION = "RESTRICTED"  # it may swerve, but never drive against the direction


def geojson(zones: Sequence[Zone]) -> str:
    """The polygons in map coordinates, with their evidence."""
    features = []
    for zone in (asdict(replace(zone, detours=[])) for zone in zones):
        closed = [[*ring, ring[0]] for ring in (zone.pop("polygon"), *zone.pop("holes"))]
        del zone["detours"]
        geometry = {"type": "Polygon", "coordinates": closed}
        features.append({"type": "Feature", "geometry": geometry, "properties": zone})
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def _simple_parts(shape: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Yield polygons with no holes, by a cut through each hole."""
    for part in shapely.get_parts(shapely.set_precision(shape, _GRID)):
        if part.area and part.interiors:
            left, bottom, right, top = part.bounds
            x = shapely.Polygon(part.interiors[0]).point_on_surface().x
            for ends in ((left, x), (x, right)):
                yield from _simple_parts(part & shapely.box(ends[0], bottom, ends[1], top))
        elif part.area:
            yield part


def _shape_of(pixels: Bools, frame: Frame) -> shapely.Geometry:
    """Return the floor of some pixels, with few corners and about a pixel more all round."""
    rows, columns = np.nonzero(np.diff(np.pad(pixels, ((0, 0), (1, 1))), axis=1))
    runs = shapely.box(rows[::2] - 0.5, columns[::2] - 0.5, rows[::2] + 0.5, columns[1::2] - 0.5)
    grown = shapely.union_all(runs).simplify(0.75).buffer(0.75, join_style="mitre", mitre_limit=1.5)
    return shapely.transform(grown, frame.metres)


def zone_set(zones: Sequence[Zone], merged: Bools, frame: Frame, map_id: str, time: float) -> str:
    """Return the whole zoneSet message. The pixels of a ``merged`` mask are blocked too.

    It is stamped with ``time``, in seconds since 1970, so that the same result gives the same file.
    """
    left, right, bottom, top = frame.extent
    within, listed = shapely.box(left, bottom, right, top).buffer(-_GRID), list[dict[str, Any]]()
    every: list[tuple[str, Any, dict[str, Any]]] = []
    for zone in zones:
        keys: dict[str, Any] = {"zoneType": _TYPES[zone.kind]}
        if zone.speed_limit is not None:
            keys["maximumSpeed"] = float(zone.speed_limit)
        if zone.direction is not None:  # the text of 3.0.0 has one key, and its schema the other
            keys["direction"] = float(np.clip(zone.direction, -np.pi, np.pi))
            keys |= {"directedLimitation": _LIMITATION, "limitation": _LIMITATION}
        every.append((f"{zone.kind}-{zone.id}", zone.shape, keys))
    every.append(("merged", _shape_of(merged, frame), {"zoneType": _TYPES["keep-out"]}))
    counts = dict[str, int]()
    for name, shape, keys in every:
        for part in _simple_parts(shape & within):
            counts[name] = counts.get(name, 0) + 1
            own = name if counts[name] == 1 else f"{name}.{counts[name]}"
            vertices = [{"x": x, "y": y} for x, y in rings(part)[0]]
            listed.append({"zoneId": own, **keys, "vertices": vertices})
    content = hashlib.sha256(json.dumps([map_id, listed]).encode()).hexdigest()[:12]
    message = {
        "headerId": 0,
        "timestamp": f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%S}.000Z",
        "version": "3.0.0",
        "manufacturer": "unknown",
        "serialNumber": "unknown",
        "zoneSet": {"mapId": map_id, "zoneSetId": f"nogo-{content}", "zones": listed},
    }
    return json.dumps(message, indent=1) + "\n"
