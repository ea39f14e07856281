"""What `nogo.check` returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypedDict

from nogo.mdp.arrays import Bools, Floats
from nogo.readers.nav2 import Frame
from nogo.storage.metadata import LogSummary


@dataclass(frozen=True)
class Violation:
    """One pass of a trip through what a rule forbids.

    Attributes:
        trip: the trip or the episode, as the log names it.
        vehicle: None if the log names none.
        time: in the log's seconds, or else the step of an episode. None for routes with no times.
        rule: as a person reads it.
        size: how far the rule was broken, in the ``unit``.
        unit: "m inside", "m/s over", "m the wrong way" or "steps".
        place: the x and y of a route where it was worst.
        zone: the id of the zone, if a result has one there.

    >>> Violation("7", "AGV 2", 81.5, "keep-out zone 1", 0.42, "m inside").size
    0.42
    """

    trip: str
    vehicle: str | None
    time: float | None
    rule: str
    size: float
    unit: str
    place: list[float] | None = None
    zone: int | None = None


class Compliance(TypedDict):
    """How one rule fared. See `Check`."""

    rule: str
    trips: int
    broken_by: int
    verdict: Literal["kept", "stray trips", "one vehicle", "widely broken"]
    since: float | None


class Picture(NamedTuple):
    """What a picture of violations on a floor needs.

    ``lines`` are the legs that break a rule, each with the part that does.
    """

    frame: Frame
    free: Bools
    forbidden: Bools
    zones: list[Any]
    lines: list[tuple[Floats, Floats]]


@dataclass(frozen=True, repr=False)
class Check:
    """The violations in some logs.

    Attributes:
        violations: in the order of time on a floor, and else of the logs.
        trips: how many trips or episodes were checked.
        rules: for each ``rule``, the ``trips`` that met it, how many of those it was ``broken_by``,
            and a ``verdict``: "kept", "stray trips", "one vehicle" or "widely broken". The last two
            mean that most trips of one vehicle, or of all, have broken it ``since`` a time.
        read: for each log, what was read. Rows that were set aside are not checked.
        notes: sentences on what was allowed for, or could not be checked.
        picture: for nogo's own modules.

    >>> Check([], 12, [], [], [])
    Check(0 violations by 0 of 12 trips)
    """

    violations: list[Violation]
    trips: int
    rules: list[Compliance]
    read: list[LogSummary]
    notes: list[str]
    picture: Picture | None = field(default=None, compare=False)

    @property
    def trips_at_fault(self) -> int:
        """How many have a violation."""
        return len({(one.vehicle, one.trip) for one in self.violations})

    def __repr__(self) -> str:
        trips = f"{self.trips_at_fault} of {self.trips} trips"
        return f"Check({len(self.violations)} violations by {trips})"
