"""What `nogo.zones` returns, and the files that it is written as."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np

from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import write_image, write_mask
from nogo.readers.text import encoding_of
from nogo.readers.times import is_date
from nogo.storage.files import write_text
from nogo.storage.metadata import LogSummary
from nogo.storage.records import Arrays, Data, attributes, deserialise, serialise, to_json
from nogo.storage.stored import Files, StoredResult
from nogo.traffic.drawing import Drawing, Ways
from nogo.traffic.exports import nav2, polygons
from nogo.traffic.floor import dilation
from nogo.traffic.outlines import Polygon, pixels_in
from nogo.traffic.review.decisions import Review
from nogo.traffic.review.updates import NAME, review_text
from nogo.traffic.scene import Vehicle
from nogo.traffic.settings import ZoneSettings
from nogo.traffic.sources import Sources
from nogo.traffic.validation import HeldOut
from nogo.traffic.zone import Zone

GROUPS = "zones speed_zones one_way_zones rejected candidates temporary"
IN_FORCE = {"keep-out": "zones", "speed": "speed_zones", "one-way": "one_way_zones"}
BOUNDS = "Keep-out mask that bounds the vehicle's"  # with which each of nogo's begins
FIGURES = (
    "suggested_trips comparison trips connected radius legs berth berth_source threshold why_none "
    "footprint read distinct_routes held_out"
)
FILES = [
    *(
        f"{mask}.{suffix}"
        for mask in ("keepout", "keepout_centre", "keepout_local", "speed")
        for suffix in ("yaml", "pgm")
    ),
    *("overlay.png", "zones.geojson", "vda5050.json", "nav2_params.yaml", nav2.LAUNCH),
]


class Inputs(TypedDict):
    """What the zones were drawn from."""

    map: str
    since: str | None
    until: str | None
    min_stop: float
    merged: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Zones(StoredResult):
    """Keep-out zones, slow zones and one-way lanes on a map.

    Images have the map's size, with row 0 at the top.

    Attributes:
        zones: the keep-out zones in the mask, the one that cost most metres first.
        speed_zones: the slow zones, each with its ``speed_limit``.
        one_way_zones: the one-way lanes, each with its ``direction``.
        rejected: the zones of any kind that were found and that the review turned down.
        candidates: floor with some evidence, too little for a zone. It is not masked.
        temporary: floor that was kept out of only for a period. It is not masked.
        mask: bool image, the floor that the vehicle's body must stay off, with any merged mask.
        no_evidence: bool image, floor that no route swept and that is none of the above. It is not
            known to be free.
        suggested_trips: the trips that would reveal most of that floor.
        comparison: the findings on the mask given as ``compare``, else None.
        trips: how many trips were read.
        connected: whether the mask leaves the ends of every trip free and joined.
        radius: the vehicle's, in metres; of a footprint, that of the largest circle within it.
        about: the map's name and the options.
        review: the user's decisions, for nogo's own modules.
        drawing: the floor and the routes, likewise.
        found: the findings before any review, likewise.
        legs: the stretches towards one destination that the trips were cut into.
        berth: the metres between a zone and the centre lines of the routes that pass it.
        berth_source: "measured" at the walls, "given", or "assumed" where no wall was passed.
        threshold: the evidence that a zone needed.
        why_none: with no keep-out zone, "too few legs", "no detours", "near misses", "temporary" or
            "rejected". This and the four above are None in a result stored without them.
        footprint: the vehicle's corners, if they were given.
        read: for each log, the rows, trips, vehicles, period and units that were read, and the
            rows that were set aside.
        distinct_routes: among the legs. Each counts once, however often it was driven.
        held_out: the cross-validation of nogo's own zones: how many ``trips`` were held out, the
            share of them that was ``blocked`` since an end was covered, and the share that was
            ``diverted``, which includes those. This and the one above are None in an older result.
        last_id: the highest id that the folder has used.
        sources: the map, the logs' rows and the options, for nogo's own modules.

    >>> nogo.zones(None, {"x": np.arange(40) / 4, "y": np.zeros(40)}, radius=0.3)
    Zones(0 zones, 0.0 m², from 1 trips)
    """

    zones: list[Zone]
    rejected: list[Zone]
    suggested_trips: list[dict[str, Any]]
    comparison: list[dict[str, Any]] | None
    trips: int
    connected: bool
    radius: float
    mask: Bools
    no_evidence: Bools
    about: Inputs
    review: Review
    drawing: Drawing
    candidates: list[Zone]
    temporary: list[Zone]
    legs: int | None
    berth: float | None
    berth_source: str | None
    threshold: float | None
    why_none: str | None
    footprint: Polygon | None
    read: list[LogSummary] | None
    speed_zones: list[Zone]
    one_way_zones: list[Zone]
    found: dict[str, list[Zone]]
    distinct_routes: int | None = None
    held_out: HeldOut | None = None
    last_id: int | None = None
    sources: Sources | None = None
    _KIND = "zones"

    @property
    def centre_mask(self) -> Bools:
        """``mask`` grown by the radius or the furthest corner, which bounds the centre."""
        return dilation(self.mask, self.vehicle.reach / self.drawing.frame.resolution)

    @property
    def vehicle(self) -> Vehicle:
        """For nogo's own modules."""
        return Vehicle(self.radius, self.footprint)

    @property
    def options(self) -> dict[str, Any]:
        """Likewise, those that `nogo.zones` was given."""
        return self.sources.options if self.sources else {}

    @property
    def settings(self) -> ZoneSettings:
        """The numbers of the method."""
        return ZoneSettings(**self.options.get("settings", {}))

    def _zone_set(self, zones: list[Zone]) -> str:
        drawing, ends = self.drawing, [log["period"][1] for log in self.read or [] if log["period"]]
        merged = self.mask & drawing.free & (False if drawing.merged is None else drawing.merged)
        for zone in self.zones:
            merged[pixels_in(zone.shape, drawing.frame)] = False
        name = self.options.get("map_id") or Path(self.options.get("map", "map")).stem
        time = max(filter(is_date, ends), default=0.0)
        return polygons.zone_set(zones, merged, drawing.frame, str(name), time)

    def _files(self, home: Path) -> Files:
        from nogo.traffic.exports.overlay import overlay

        groups, frame, unknown = attributes(self, GROUPS), self.drawing.frame, self.drawing.unknown
        figure = overlay(self.drawing, self.no_evidence, groups, self.suggested_trips, self.trips)
        zones, grown = [*self.zones, *self.speed_zones, *self.one_way_zones], self.centre_mask
        step = nav2.speed_step(self.speed_zones)
        texts = {
            "zones.geojson": polygons.geojson(zones),
            "vda5050.json": self._zone_set(zones),
            "nav2_params.yaml": nav2.parameters(self.options.get("nav2"), home.resolve(), step),
            nav2.LAUNCH: nav2.launch_file(step),
        }
        centre = f"{BOUNDS} centre: grown by {self.vehicle.reach:g} m."
        write = partial(write_mask, frame=frame, unknown=unknown)
        raw = partial(write_image, frame=frame, mode="raw")
        local, speed = (
            nav2.local_levels(self.mask, grown, unknown),
            nav2.speed_levels(self.speed_zones, frame),
        )
        return {
            "keepout.yaml": partial(write, mask=self.mask, comment=f"{BOUNDS} body."),
            "keepout_centre.yaml": partial(write, mask=grown, comment=centre),
            "keepout_local.yaml": partial(
                raw, shades=local, comment=f"{BOUNDS} body, with a dear rim."
            ),
            "speed.yaml": partial(
                raw, shades=speed, comment=f"Speed mask, in steps of {step:g} m/s. 0 is no limit."
            ),
            "overlay.png": partial(figure.savefig, dpi=130),
            **{name: partial(write_text, text=text) for name, text in texts.items()},
        }

    def _users_files(self, home: Path) -> Files:
        text = review_text(home, self.found, self.review)
        # Any code page is read as Windows-1252. Written back as that, its bytes stay the same.
        encoding = encoding_of(home / NAME) if (home / NAME).exists() else "utf-8"
        return {} if text is None else {NAME: partial(write_text, text=text, encoding=encoding)}

    def _serialise(self) -> tuple[Data, Arrays]:
        data, arrays = serialise(self, "review", "drawing", "sources", "found")
        drawn, layers = serialise(self.drawing, "ways")
        # The detours are most of the index, so a finding's are stored once.
        shared = {z["id"] for name in GROUPS.split() for z in data[name] if z["detours"]}
        data["found"] = {
            name: to_json([replace(z, detours=[]) if z.id in shared else z for z in zones])
            for name, zones in self.found.items()
        }
        data |= to_json(attributes(self.review, "rejections acceptances confirmed"))
        arrays |= layers | serialise(self.drawing.ways, prefix="ways.")[1]
        if self.sources is not None:
            data["sources"], rows = self.sources.serialise()
            arrays |= rows
        return data | drawn | {"review_text": self.review.text}, arrays

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        detours = {z["id"]: z.get("detours") for name in GROUPS.split() for z in data[name][::-1]}
        for zone in (zone for zones in data["found"].values() for zone in zones):
            zone["detours"] = zone.get("detours") or detours.get(zone["id"]) or []
        drawing = deserialise(Drawing, data, arrays, ways=deserialise(Ways, {}, arrays, "ways."))
        review = deserialise(Review, data, {}, text=data["review_text"], found=None)
        sources = Sources.deserialise(data["sources"], arrays) if "sources" in data else None
        return deserialise(cls, data, arrays, review=review, drawing=drawing, sources=sources)

    def __repr__(self) -> str:
        area = float(np.sum([zone.area_m2 for zone in self.zones]))
        others = {"slow": self.speed_zones, "one-way": self.one_way_zones}
        more = "".join(f"{len(zones)} {kind}, " for kind, zones in others.items() if zones)
        return f"Zones({len(self.zones)} zones, {area:.1f} m², {more}from {self.trips} trips)"
