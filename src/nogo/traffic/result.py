"""What `nogo.zones` returns, and the files that it is written as."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np

from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import write_mask
from nogo.readers.text import encoding_of
from nogo.storage.files import write_text
from nogo.storage.metadata import LogSummary
from nogo.storage.records import Arrays, Data, attributes, deserialise, serialise, to_json
from nogo.storage.stored import Files, StoredResult
from nogo.traffic.drawing import Drawing, Ways
from nogo.traffic.exports.formats import geojson, nav2_parameters
from nogo.traffic.floor import dilation
from nogo.traffic.outlines import Polygon
from nogo.traffic.review.decisions import Review
from nogo.traffic.review.updates import NAME, review_text
from nogo.traffic.scene import Vehicle
from nogo.traffic.sources import Sources
from nogo.traffic.validation import HeldOut
from nogo.traffic.zone import Zone

GROUPS = "zones rejected candidates temporary"
FIGURES = (
    "suggested_trips comparison trips connected radius legs berth berth_source threshold why_none "
    "footprint read distinct_routes held_out"
)
FILES = [
    *(f"keepout{part}.{suffix}" for part in ("", "_centre") for suffix in ("yaml", "pgm")),
    *("overlay.png", "zones.geojson", "nav2_params.yaml"),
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
    """Keep-out zones on a map. Images have the map's size, with row 0 at the top.

    Attributes:
        zones: the zones in the mask, the one that cost most metres first.
        rejected: the zones that were found and that the review turned down.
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
        legs: the stretches towards one destination that the trips were cut into.
        berth: the metres between a zone and the centre lines of the routes that pass it.
        berth_source: "measured" at the walls, "given", or "assumed" where no wall was passed.
        threshold: the evidence that a zone needed.
        why_none: with no zone, "too few legs", "no detours", "near misses", "temporary" or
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
    distinct_routes: int | None = None
    held_out: HeldOut | None = None
    last_id: int | None = None
    sources: Sources | None = None
    _KIND = "zones"

    @property
    def centre_mask(self) -> Bools:
        """``mask`` grown by the radius or the furthest corner, which bounds the centre."""
        return dilation(self.mask, self._reach / self.drawing.frame.resolution)

    @property
    def _reach(self) -> float:
        return Vehicle(self.radius, self.footprint).reach

    def _files(self, home: Path) -> Files:
        from nogo.traffic.exports.overlay import overlay

        groups, frame = attributes(self, GROUPS), self.drawing.frame
        figure = overlay(self.drawing, self.no_evidence, groups, self.suggested_trips, self.trips)
        texts = {
            "zones.geojson": geojson(self.zones),
            "nav2_params.yaml": nav2_parameters(home.resolve() / "keepout_centre.yaml"),
        }
        bounds = "Keep-out mask that bounds the vehicle's"
        centre = f"{bounds} centre: grown by {self._reach:g} m."
        write = partial(write_mask, frame=frame, unknown=self.drawing.unknown)
        return {
            "keepout.yaml": partial(write, mask=self.mask, comment=f"{bounds} body."),
            "keepout_centre.yaml": partial(write, mask=self.centre_mask, comment=centre),
            "overlay.png": partial(figure.savefig, dpi=130),
            **{name: partial(write_text, text=text) for name, text in texts.items()},
        }

    def _users_files(self, home: Path) -> Files:
        text = review_text(home, attributes(self, GROUPS), self.review)
        # Any code page is read as Windows-1252. Written back as that, its bytes stay the same.
        encoding = encoding_of(home / NAME) if (home / NAME).exists() else "utf-8"
        return {} if text is None else {NAME: partial(write_text, text=text, encoding=encoding)}

    def _serialise(self) -> tuple[Data, Arrays]:
        data, arrays = serialise(self, "review", "drawing", "sources")
        drawn, layers = serialise(self.drawing, "ways")
        data |= to_json(attributes(self.review, "rejections acceptances"))
        arrays |= layers | serialise(self.drawing.ways, prefix="ways.")[1]
        if self.sources is not None:
            data["sources"], rows = self.sources.serialise()
            arrays |= rows
        return data | drawn | {"review_text": self.review.text}, arrays

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        drawing = deserialise(Drawing, data, arrays, ways=deserialise(Ways, {}, arrays, "ways."))
        review = deserialise(Review, data, {}, text=data["review_text"])
        sources = Sources.deserialise(data["sources"], arrays) if "sources" in data else None
        return deserialise(cls, data, arrays, review=review, drawing=drawing, sources=sources)

    def __repr__(self) -> str:
        area = float(np.sum([zone.area_m2 for zone in self.zones]))
        return f"Zones({len(self.zones)} zones, {area:.1f} m², from {self.trips} trips)"
