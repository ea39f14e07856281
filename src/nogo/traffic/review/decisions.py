"""The user's decisions on the floor, and what they make of the findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import shapely

from nogo.errors import warn
from nogo.traffic import outlines
from nogo.traffic.floor import Floor
from nogo.traffic.masks import Usage
from nogo.traffic.outlines import Polygon
from nogo.traffic.survey import Finding, Survey

_MOVED = 0.5  # metres by which new logs may move a zone off its old centre
_GROWN = 2.0  # times its old area; a larger zone has news in it, which an edit must not hide


def shape_of(polygon: Polygon) -> shapely.Geometry:
    """The polygon, mended if its edges cross."""
    return shapely.make_valid(shapely.Polygon(polygon), method="structure")


@dataclass(frozen=True)
class Decision:
    """Floor that the user has ruled on, with any note of theirs.

    Attributes:
        is_exact: whether the user drew it, so that it speaks of just this floor and not of a zone.
        redraws: the x, y and area of the zone whose outline it was, before it was edited.
    """

    polygon: Polygon
    note: str = ""
    is_exact: bool = False
    redraws: tuple[float, float, float] | None = None

    @cached_property
    def shape(self) -> shapely.Geometry:
        """The floor."""
        return shape_of(self.polygon)

    def covers(self, zone: shapely.Geometry) -> bool:
        """Whether at least half of ``zone`` is this floor."""
        return bool((self.shape & zone).area >= zone.area / 2)

    def replaces(self, zone: shapely.Geometry) -> bool:
        """Whether ``zone`` is the one that was redrawn."""
        if self.redraws is None or not self.shape.intersects(zone):
            return False
        *centre, area = self.redraws
        return bool(zone.distance(shapely.Point(centre)) <= _MOVED and zone.area <= _GROWN * area)


class Review(NamedTuple):
    """The floor that was turned down, and the floor that is to be masked.

    ``text`` is the file that says so, and ``found`` what the folder held when it was read.
    ``confirmed`` are the zones that the user has remarked on, which no later log takes away.
    """

    rejections: Sequence[Decision] = ()
    acceptances: Sequence[Decision] = ()
    text: str | None = None
    found: str | None = None
    confirmed: Sequence[Decision] = ()

    @property
    def polygons(self) -> list[list[Polygon]]:
        """What two reviews must share to mean the same."""
        return [sorted(d.polygon for d in part) for part in (self.rejections, self.acceptances)]

    def redraws(self, zone: shapely.Geometry) -> bool:
        """Whether a polygon of the user's is masked in place of ``zone``."""
        return any(decision.replaces(zone) for decision in self.acceptances)


def _check(review: Review, floor: Floor) -> None:
    for decision in (*review.acceptances, *review.rejections):
        name = "The review's polygon from ({:g}, {:g})".format(*decision.polygon[0])
        if decision in review.acceptances and not outlines.floor_in(decision.shape, floor)[0].size:
            warn(f"{name} covers no floor. Give its corners in metres, in the map's frame.")
        elif decision.is_exact and not shapely.Polygon(decision.polygon).is_valid:
            warn(f"{name} crosses itself, so only its loops count. List its corners in order.")


def reviewed(found: Survey, review: Review, usage: Usage, floor: Floor) -> dict[str, list[Finding]]:
    """The findings by what becomes of them. An accepted polygon is masked as the user drew it."""
    refused = shapely.union_all([decision.shape for decision in review.rejections])
    _check(review, floor)

    def remains(zone: shapely.Geometry) -> list[shapely.Polygon]:
        if any(d.replaces(zone) or (d.covers(zone) and not d.is_exact) for d in review.rejections):
            return []
        return outlines.solid_parts(zone - refused, floor) if zone.intersects(refused) else [zone]

    def undecided(items: list[Finding]) -> list[Finding]:
        decisions = [*review.rejections, *review.acceptances, *review.confirmed]
        return [i for i in items if not any(decision.covers(i.polygon) for decision in decisions)]

    own = [zone for zone in found.zones if not review.redraws(zone.polygon)]
    left = [remains(zone.polygon) for zone in own]
    spared = usage.spared([part for parts in left for part in parts])
    held = [
        part for d in review.confirmed if not review.redraws(d.shape) for part in remains(d.shape)
    ]
    whole = shapely.union_all([*spared, *held, *(d.shape for d in review.acceptances)])
    learned = shapely.union_all(spared)

    def evidence(part: shapely.Polygon) -> float | None:
        mine = part & learned
        return max((z.evidence or 0.0 for z in own if z.polygon.intersects(mine)), default=None)

    return {
        "zones": [
            Finding(part, evidence(part))
            for part in shapely.get_parts(whole)
            if outlines.floor_in(part, floor)[0].size
        ],
        "rejected": [zone for zone, parts in zip(own, left, strict=True) if not parts]
        + [
            c
            for c in found.candidates
            if any(d.covers(c.polygon) and not d.is_exact for d in review.rejections)
        ],
        "candidates": undecided(found.candidates),
        "temporary": undecided(found.temporary),
    }
