"""What `nogo.zones` returns, and the files that it is written as."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np

from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import Frame, write_mask
from nogo.readers.text import encoding_of
from nogo.storage.files import write_text
from nogo.storage.folder import Arrays
from nogo.storage.metadata import Reading
from nogo.storage.stored import Data, Files, Stored, named, picked
from nogo.traffic.drawing import Drawing, Ways
from nogo.traffic.exports.formats import geojson, nav2_parameters
from nogo.traffic.floor import grown
from nogo.traffic.outlines import Polygon
from nogo.traffic.review.decisions import Decision, Review
from nogo.traffic.review.updates import NAME, review_text
from nogo.traffic.scene import Vehicle
from nogo.traffic.zone import Zone

# Stored apart from a zone's other fields, where a reader that knows only those passes over them.
_DETAILS = "legs_expected legs_seen evidence detours accepted"
_ZONE = (
    "id polygon holes centre area_m2 trips_detoured metres_lost trips_crossed first_evidence "
    "last_evidence"
)
GROUPS = "zones rejected candidates temporary"
FIGURES = (
    "suggested_trips comparison trips connected radius legs berth berth_source threshold why_none "
    "footprint read"
)
FILES = [
    *(f"keepout{part}.{suffix}" for part in ("", "_centre") for suffix in ("yaml", "pgm")),
    *("overlay.png", "zones.geojson", "nav2_params.yaml"),
]
_DRAWN, _WAYS = "free routes route_sizes breakers", "points sizes zone"


class Inputs(TypedDict):
    """What the zones were drawn from."""

    map: str
    since: str | None
    until: str | None
    min_stop: float
    merged: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Zones(Stored):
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
    candidates: list[Zone] = field(default_factory=list)
    temporary: list[Zone] = field(default_factory=list)
    legs: int | None = None
    berth: float | None = None
    berth_source: str | None = None
    threshold: float | None = None
    why_none: str | None = None
    footprint: Polygon | None = None
    read: list[Reading] | None = None
    _KIND = "zones"

    @property
    def centre_mask(self) -> Bools:
        """``mask`` grown by the radius or the furthest corner, which bounds the centre."""
        return grown(self.mask, self._reach / self.drawing.frame.resolution)

    @property
    def _reach(self) -> float:
        return Vehicle(self.radius, self.footprint).reach

    def _files(self, home: Path) -> Files:
        from nogo.traffic.exports.overlay import overlay

        groups, frame = named(self, GROUPS), self.drawing.frame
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
        text = review_text(home, named(self, GROUPS), self.review)
        # Any code page is read as Windows-1252. Written back as that, its bytes stay the same.
        encoding = encoding_of(home / NAME) if (home / NAME).exists() else "utf-8"
        return {} if text is None else {NAME: partial(write_text, text=text, encoding=encoding)}

    def _stored(self) -> tuple[Data, Arrays]:
        groups, drawing = named(self, GROUPS), self.drawing
        data = {
            **{name: [named(zone, _ZONE) for zone in zones] for name, zones in groups.items()},
            **named(self, FIGURES),
            "details": {str(z.id): named(z, _DETAILS) for zones in groups.values() for z in zones},
            "frame": named(drawing.frame, "shape resolution origin"),
            "rejections": [named(item, "polygon note") for item in self.review.rejections],
            "acceptances": [named(item, "polygon note") for item in self.review.acceptances],
            "review_text": self.review.text,
            "about": self.about,
            "arguments": drawing.arguments,
            "redrawn": list(drawing.redrawn),
        }
        layers = named(drawing, f"{_DRAWN} unknown painted merged") | named(
            self, "mask no_evidence"
        )
        layers |= {f"ways.{name}": array for name, array in named(drawing.ways, _WAYS).items()}
        return data, {name: array for name, array in layers.items() if array is not None}

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        place, details = data["frame"], data.get("details", {})
        parts: Data = {
            name: [Zone(**zone, **details.get(str(zone["id"]), {})) for zone in data.get(name, [])]
            for name in GROUPS.split()
        }
        parts |= {name: data.get(name) for name in FIGURES.split()}
        rejections, acceptances = (
            [Decision(**item) for item in data.get(name, [])]
            for name in ("rejections", "acceptances")
        )
        layers: Data = {
            "painted": arrays.get("painted"),
            "merged": arrays.get("merged"),
            "ways": Ways(
                **{n: arrays[f"ways.{n}"] for n in _WAYS.split() if "ways.zone" in arrays}
            ),
            "arguments": data.get("arguments"),
            "redrawn": data.get("redrawn", ()),
            "unknown": arrays.get("unknown", ~arrays["free"]),
        }
        frame = Frame(tuple(place["shape"]), place["resolution"], tuple(place["origin"]))
        return cls(
            **parts | picked(arrays, "mask no_evidence"),
            about=data["about"],
            review=Review(rejections, acceptances, data.get("review_text")),
            drawing=Drawing(frame, **layers | picked(arrays, _DRAWN)),
        )

    def __repr__(self) -> str:
        area = float(np.sum([zone.area_m2 for zone in self.zones]))
        return f"Zones({len(self.zones)} zones, {area:.1f} m², from {self.trips} trips)"
