"""One zone, with the evidence that a person can check."""

from dataclasses import dataclass, field
from typing import Any, Literal

import shapely

from nogo.traffic.outlines import Polygon

Kind = Literal["keep-out", "speed", "one-way"]


@dataclass(frozen=True)
class Zone:
    """A zone and its evidence. Coordinates are [x, y] in metres in the map's frame.

    The figures are worded for a keep-out zone. Of a one-way lane they count only the legs against
    its direction. Of a slow zone, to go round is to keep its limit and to cross is to break it.
    A result that was stored without the attributes from ``legs_expected`` on has their defaults.

    Attributes:
        id: its number, which it keeps in later runs into the same folder.
        polygon: its outline, anticlockwise, with ``holes`` where there is driven floor inside.
        centre: a point on it.
        area_m2: the floor that it covers.
        trips_detoured: the trips that would have been shorter without it.
        metres_lost: what those trips lost in all. Zones in the way of one leg share its loss.
        trips_crossed: the trips that drove through it all the same.
        first_evidence: when the first detour began, in the log's seconds; None without times.
        last_evidence: when the last one ended.
        legs_expected: the legs whose shortest way would have entered it, had it been free floor.
        legs_seen: the legs that did. For a temporary zone, both are of its period.
        evidence: its log-likelihood ratio, to hold against `Zones.threshold`.
        detours: for each leg that went round it, the longest first: the ``trip`` as the log names
            it, the ``time`` at which the leg began, ``from``, ``to`` and ``metres_lost``.
        accepted: whether it is masked only because the review accepts it.
        routes_detoured: the distinct routes among ``trips_detoured``.
        doubt: why a candidate is not masked: "weak evidence", "few routes", "blocks routes" or
            "crossed often".
        kind: "keep-out", "speed" or "one-way".
        speed_limit: of a slow zone, in m/s.
        usual_speed: at which the same legs would otherwise have crossed it.
        seconds_lost: by them, in all. Each of its ``detours`` has this too.
        direction: of a one-way lane, in radians anticlockwise from the x axis.
        legs_kept: those that drove a lane in its direction, or a slow zone within its limit.
        legs_cut_off: those whose ends it covers or parts, if the review put it there.
    """

    id: int
    polygon: Polygon
    holes: list[Polygon]
    centre: list[float]
    area_m2: float
    trips_detoured: int
    metres_lost: float
    trips_crossed: int
    first_evidence: float | None
    last_evidence: float | None
    legs_expected: float | None = None
    legs_seen: int | None = None
    evidence: float | None = None
    detours: list[dict[str, Any]] = field(default_factory=list, repr=False)
    accepted: bool = False
    routes_detoured: int | None = None
    doubt: str | None = None
    kind: Kind = "keep-out"
    speed_limit: float | None = None
    usual_speed: float | None = None
    seconds_lost: float | None = None
    direction: float | None = None
    legs_kept: int | None = None
    legs_cut_off: int = 0

    @property
    def shape(self) -> shapely.Geometry:
        """The floor, as Shapely has it."""
        return shapely.make_valid(shapely.Polygon(self.polygon, self.holes), method="structure")
