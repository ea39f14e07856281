"""What was read from a log, as every command reports it."""

from typing import TypedDict


class Reading(TypedDict):
    """``source`` is a bag's topics or a format with no header; ``set_aside`` is rows by reason."""

    log: str
    source: str | None
    rows: int
    vehicles: int | None
    trips: int
    period: list[float] | None
    units: str
    set_aside: dict[str, int]
