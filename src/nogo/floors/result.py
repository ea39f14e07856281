"""What `nogo.zones` returns, and the files that it is written as."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np

from nogo.floors.drawing import Drawing
from nogo.floors.exports import geojson, nav2_parameters
from nogo.floors.floor import grown
from nogo.floors.review import Decision, Review, review_text
from nogo.floors.zone import Zone
from nogo.mdp.arrays import Bools
from nogo.readers.nav2 import Frame, write_mask
from nogo.storage.files import write_text
from nogo.storage.folder import Arrays
from nogo.storage.stored import Data, Files, Stored, named, picked

# Stored apart from a zone's other fields, where a reader that knows only those passes over them.
_DETAILS = "legs_expected legs_seen evidence detours accepted"
_ZONE = (
    "id polygon holes centre area_m2 trips_detoured metres_lost trips_crossed first_evidence "
    "last_evidence"
)
GROUPS = "zones rejected candidates temporary"
FIGURES = (
    "suggested_trips comparison trips connected radius legs berth berth_source threshold why_none"
)
_DRAWN = "free routes route_sizes breakers"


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
        radius: the vehicle's, in metres.
        about: the map's name and the options.
        review: the user's decisions, for nogo's own modules.
        drawing: the floor and the routes, likewise.
        legs: the stretches towards one destination that the trips were cut into.
        berth: the metres between a zone and the centre lines of the routes that pass it.
        berth_source: "measured" at the walls, "given", or "assumed" where no wall was passed.
        threshold: the evidence that a zone needed.
        why_none: with no zone, "too few legs", "no detours", "near misses", "temporary" or
            "rejected". This and the four above are None in a result stored without them.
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
    _KIND = "zones"

    @property
    def centre_mask(self) -> Bools:
        """``mask`` grown by the radius, for planners that test only the vehicle's centre."""
        return grown(self.mask, self.radius / self.drawing.frame.resolution)

    def _files(self, home: Path) -> Files:
        from nogo.floors.overlay import overlay

        groups, frame = named(self, GROUPS), self.drawing.frame
        figure = overlay(self.drawing, self.no_evidence, groups, self.suggested_trips, self.trips)
        texts = {
            "zones.geojson": geojson(self.zones),
            "nav2_params.yaml": nav2_parameters(home.resolve() / "keepout.yaml"),
            "review.yaml": review_text(self.zones, self.candidates + self.temporary, self.review),
        }
        bounds = "Keep-out mask that bounds the vehicle's"
        centre = f"{bounds} centre: grown by {self.radius:g} m."
        return {
            "keepout.yaml": lambda file: write_mask(file, self.mask, frame, f"{bounds} body."),
            "keepout_centre.yaml": lambda file: write_mask(file, self.centre_mask, frame, centre),
            "overlay.png": partial(figure.savefig, dpi=130),
            **{name: partial(write_text, text=text) for name, text in texts.items()},
        }

    def _stored(self) -> tuple[Data, Arrays]:
        groups, drawing = named(self, GROUPS), self.drawing
        data = {
            **{name: [named(zone, _ZONE) for zone in zones] for name, zones in groups.items()},
            **named(self, FIGURES),
            "details": {str(z.id): named(z, _DETAILS) for zones in groups.values() for z in zones},
            "frame": named(drawing.frame, "shape resolution origin"),
            "rejections": [named(item, "polygon note") for item in self.review.rejections],
            "acceptances": [named(item, "polygon note") for item in self.review.acceptances],
            "about": self.about,
        }
        layers = _DRAWN if drawing.painted is None else f"{_DRAWN} painted"
        return data, named(drawing, layers) | named(self, "mask no_evidence")

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        place, details = data["frame"], data.get("details", {})
        parts: Data = {
            name: [Zone(**zone, **details.get(str(zone["id"]), {})) for zone in data.get(name, [])]
            for name in GROUPS.split()
        }
        parts |= {name: data.get(name) for name in FIGURES.split()}
        decisions = (data["rejections"], data.get("acceptances", []))
        frame = Frame(tuple(place["shape"]), place["resolution"], tuple(place["origin"]))
        return cls(
            **parts | picked(arrays, "mask no_evidence"),
            about=data["about"],
            review=Review(*([Decision(**item) for item in items] for items in decisions)),
            drawing=Drawing(frame, painted=arrays.get("painted"), **picked(arrays, _DRAWN)),
        )

    def __repr__(self) -> str:
        area = float(np.sum([zone.area_m2 for zone in self.zones]))
        return f"Zones({len(self.zones)} zones, {area:.1f} m², from {self.trips} trips)"
