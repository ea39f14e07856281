"""What `nogo.zones` returns, and the files that it is written as."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from nogo.floors.floor import grown
from nogo.floors.review import Decision, Review, review_text
from nogo.floors.zone import Zone
from nogo.formats.files import PathLike, refuse_taken, staging, write_text
from nogo.formats.folder import Arrays, tidy, write_folder
from nogo.formats.nav2 import Frame, write_mask
from nogo.mdp.arrays import Bools

# Stored apart from a zone's other fields, where a reader that knows only those passes over them.
_DETAILS = ("legs_expected", "legs_seen", "evidence", "detours", "accepted")
_FIGURES = ("legs", "berth", "berth_source", "threshold", "why_none")
_GROUPS = ("zones", "rejected", "candidates", "temporary")


def _nav2_parameters(mask: Path) -> str:
    def node(**parameters: Any) -> dict[str, Any]:
        return {"ros__parameters": parameters}

    def costmap() -> dict[str, Any]:
        plugin = "nav2_costmap_2d::KeepoutFilter"
        layer = {"plugin": plugin, "enabled": True, "filter_info_topic": "/costmap_filter_info"}
        return node(filters=["keepout_filter"], keepout_filter=layer)

    topic = "/keepout_filter_mask"
    parameters = {
        "filter_mask_server": node(frame_id="map", topic_name=topic, yaml_filename=str(mask)),
        "costmap_filter_info_server": node(
            type=0,
            filter_info_topic="/costmap_filter_info",
            mask_topic=topic,
            base=0.0,
            multiplier=1.0,
        ),
        "global_costmap": {"global_costmap": costmap()},
        "local_costmap": {"local_costmap": costmap()},
    }
    return (
        "# Merge this into your Nav2 parameters, and start both "
        "servers under a lifecycle manager.\n"
        "# Nav2 does not inflate keep-outs. keepout.yaml bounds "
        "the vehicle's body; with a planner\n"
        "# that tests only the centre (NavFn, Smac 2D, Theta*), name keepout_centre.yaml instead.\n"
    ) + yaml.safe_dump(parameters, sort_keys=False)


@dataclass(frozen=True, eq=False, repr=False)
class Zones:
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
    _frame: Frame
    _review: Review
    _about: dict[str, Any]
    _layers: Arrays = field(default_factory=dict)  # free, routes, route_sizes, breakers, painted
    candidates: list[Zone] = field(default_factory=list)
    temporary: list[Zone] = field(default_factory=list)
    legs: int | None = None
    berth: float | None = None
    berth_source: str | None = None
    threshold: float | None = None
    why_none: str | None = None

    @property
    def centre_mask(self) -> Bools:
        """``mask`` grown by the radius, for planners that test only the vehicle's centre."""
        return grown(self.mask, self.radius / self._frame.resolution)

    def _summary(self) -> dict[str, Any]:
        return {
            **{name: [asdict(zone) for zone in getattr(self, name)] for name in _GROUPS},
            "suggested_trips": self.suggested_trips,
            "comparison": self.comparison,
            "trips": self.trips,
            "connected": self.connected,
            "radius": self.radius,
            **{name: getattr(self, name) for name in _FIGURES},
        }

    def _geojson(self) -> dict[str, Any]:
        features = []
        for zone in map(asdict, self.zones):
            rings = [[*ring, ring[0]] for ring in (zone.pop("polygon"), *zone.pop("holes"))]
            del zone["detours"]
            geometry = {"type": "Polygon", "coordinates": rings}
            features.append({"type": "Feature", "geometry": geometry, "properties": zone})
        return {"type": "FeatureCollection", "features": features}

    def _stored(self) -> dict[str, Any]:
        data = self._summary()
        details = {
            str(zone["id"]): {name: zone.pop(name) for name in _DETAILS}
            for group in _GROUPS
            for zone in data[group]
        }
        return data | {
            "details": details,
            "frame": asdict(self._frame),
            "rejections": [asdict(item) for item in self._review.rejections],
            "acceptances": [asdict(item) for item in self._review.acceptances],
            "about": self._about,
        }

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write both masks, the polygons, the overlay, the Nav2 parameters and the review file.

        Either all of them arrive or none. A folder that holds files needs ``force``.
        """
        from nogo.floors.overlay import overlay

        if not force:
            refuse_taken(path)
        with staging(path) as folder:
            bounds = "Keep-out mask that bounds the vehicle's"
            write_mask(folder / "keepout.yaml", self.mask, self._frame, f"{bounds} body.")
            comment = f"{bounds} centre: grown by {self.radius:g} m."
            write_mask(folder / "keepout_centre.yaml", self.centre_mask, self._frame, comment)
            write_text(folder / "zones.geojson", json.dumps(self._geojson()) + "\n")
            write_text(
                folder / "nav2_params.yaml", _nav2_parameters(Path(path).resolve() / "keepout.yaml")
            )
            undecided = [*self.candidates, *self.temporary]
            write_text(folder / "review.yaml", review_text(self.zones, undecided, self._review))
            overlay(self).savefig(folder / "overlay.png", dpi=130)
            write_folder(
                folder,
                "zones",
                self._stored(),
                self._layers | {"mask": self.mask, "no_evidence": self.no_evidence},
            )
        tidy(Path(path))

    @classmethod
    def _restored(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        frame, details = data["frame"], data.get("details", {})
        groups: dict[str, Any] = {
            name: [Zone(**zone, **details.get(str(zone["id"]), {})) for zone in data.get(name, [])]
            for name in _GROUPS
        }
        figures: dict[str, Any] = {name: data.get(name) for name in _FIGURES}
        decisions = (data["rejections"], data.get("acceptances", []))
        return cls(
            **groups,
            **figures,
            suggested_trips=data["suggested_trips"],
            comparison=data["comparison"],
            trips=data["trips"],
            connected=data["connected"],
            radius=data["radius"],
            mask=arrays.pop("mask"),
            no_evidence=arrays.pop("no_evidence"),
            _frame=Frame(tuple(frame["shape"]), frame["resolution"], tuple(frame["origin"])),
            _review=Review(*([Decision(**item) for item in items] for items in decisions)),
            _about=data["about"],
            _layers=arrays,
        )

    def __repr__(self) -> str:
        area = float(np.sum([zone.area_m2 for zone in self.zones]))
        return f"Zones({len(self.zones)} zones, {area:.1f} m², from {self.trips} trips)"
