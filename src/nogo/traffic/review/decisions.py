"""The user's decisions on the floor, and which finding each of them is about."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import shapely

from nogo.traffic.outlines import Polygon
from nogo.traffic.zone import Kind, Zone

Findings = Mapping[str, Sequence[Zone]]  # before any review: "zones", "candidates" and "temporary"
State = Literal["in force", "rejected", "open", "opening"]

_MOVED = 0.5  # metres by which new logs may move a zone off its old centre
_GROWN = 2.0  # times its old area; a larger zone has news in it, which an edit must not hide


def shape_of(polygon: Polygon) -> shapely.Geometry:
    """The polygon, mended if its edges cross."""
    return shapely.make_valid(shapely.Polygon(polygon), method="structure")


def value_of(zone: Zone) -> float | None:
    """Return its limit in m/s, or its direction in degrees, as a review has them."""
    if zone.direction is None:
        return zone.speed_limit
    return round(math.degrees(zone.direction) % 360, 1) % 360


@dataclass(frozen=True)
class Decision:
    """Floor that the user has ruled on, with any note of theirs.

    Attributes:
        is_exact: whether the user drew it, so that it speaks of just this floor and not of a zone.
        redraws: the x, y and area of the finding whose outline it was, before it was edited.
        value: see `value_of`.
        entry: its place in the file.
    """

    polygon: Polygon
    note: str = ""
    is_exact: bool = False
    redraws: tuple[float, float, float] | None = None
    kind: Kind = "keep-out"
    value: float | None = None
    id: int | None = None
    entry: int = 0

    @cached_property
    def shape(self) -> shapely.Geometry:
        """The floor."""
        return shape_of(self.polygon)

    def covers(self, kind: Kind, shape: shapely.Geometry) -> bool:
        """Whether at least half of a zone is this floor."""
        return kind == self.kind and bool((self.shape & shape).area >= shape.area / 2)

    def redrawn(self, zones: Sequence[Zone]) -> int | None:
        """Return the id of the one whose place it takes, wherever it was moved to."""
        if self.redraws is None:
            return None
        centre, area = shapely.Point(self.redraws[:2]), self.redraws[2]
        own = (z for z in zones if z.kind == self.kind and z.area_m2 <= _GROWN * area)
        far, number = min(((z.shape.distance(centre), z.id) for z in own), default=(math.inf, 0))
        return number if far <= _MOVED else None


class Review(NamedTuple):
    """The floor that was turned down, and the floor that is to be in force.

    ``text`` is the file that says so, and ``found`` what the folder held when it was read.
    ``confirmed`` are the zones that the user has remarked on, which no later log takes away.
    """

    rejections: Sequence[Decision] = ()
    acceptances: Sequence[Decision] = ()
    text: str | None = None
    found: str | None = None
    confirmed: Sequence[Decision] = ()

    @property
    def decisions(self) -> list[Decision]:
        """All of them."""
        return [*self.acceptances, *self.rejections, *self.confirmed]

    @property
    def meaning(self) -> object:
        """What two reviews must share to give the same masks."""
        parts = self.rejections, self.acceptances
        return [sorted((d.kind, d.polygon, d.value) for d in part) for part in parts]

    def openings(self, kind: Kind) -> shapely.Geometry:
        """Return the floor that is left out of nogo's zones of a kind."""
        own = (d.shape for d in self.rejections if d.kind == kind and d.redraws is None)
        return shapely.union_all(list(own))


class Item(NamedTuple):
    """A finding of some ``group``, a decision, or both: one thing that a person rules on."""

    id: int
    kind: Kind
    state: State
    found: Zone | None = None
    group: str | None = None
    decision: Decision | None = None


def _of_findings(found: Findings, review: Review) -> Iterator[Item]:
    every = [zone for group in found.values() for zone in group]
    redrawn = {d.redrawn(every): d for d in (*review.rejections, *review.acceptances)}
    holding = [d for d in (*review.acceptances, *review.confirmed) if not d.is_exact]
    refusing = [d for d in review.rejections if not d.is_exact]
    for group, zones in found.items():
        for zone in zones:
            covering = [d for d in review.decisions if d.covers(zone.kind, zone.shape)]
            ruling = (d for some in (refusing, holding) for d in some if d in covering)
            decision, state = redrawn.get(zone.id) or next(ruling, None), "in force"
            if decision in holding:
                holding.remove(decision)
            elif decision in review.rejections:
                state = "rejected"
            elif decision is None and group != "zones":
                state = "open"
            if state != "open" or not covering:
                yield Item(zone.id, zone.kind, state, zone, group, decision)  # type: ignore[arg-type]


def items(found: Findings, review: Review, earlier: Review, last: int = 0) -> list[Item]:
    """Return the findings, and then the decisions that are about none.

    Such a decision has the id of its entry, or else that which it had in the ``earlier`` review, or
    else one after the ``last``.
    """
    every, taken = list(_of_findings(found, review)), {z.id for zs in found.values() for z in zs}
    known = [*taken, *(d.id or 0 for d in (*review.decisions, *earlier.decisions))]
    new, used = itertools.count(max([last, *known]) + 1), [item.decision for item in every]
    for decision in (d for d in review.decisions if d not in used):
        same = (d.id for d in earlier.decisions if d.polygon == decision.polygon)
        taken.add(
            number := next(
                n for n in itertools.chain([decision.id], same, new) if n and n not in taken
            )
        )
        state: State = "in force"
        if decision in review.rejections:
            state = "opening" if decision.is_exact and not decision.redraws else "rejected"
        every.append(Item(number, decision.kind, state, decision=decision))
    return every
