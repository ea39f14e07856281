"""What was read from a log, as every command reports it."""

from typing import TypedDict

from nogo.readers import times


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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def reading_sentence(read: Reading, trip: str = "trip") -> str:
    """One or two sentences."""
    source = f" ({read['source']})" if read["source"] else ""
    vehicles = f" of {_count(read['vehicles'], 'vehicle')}" if read["vehicles"] else ""
    period = " to ".join(map(times.shown, read["period"] or []))
    aside = "; ".join(f"{_count(n, 'row')}, {reason}" for reason, n in read["set_aside"].items())
    return (
        f"Read {read['log']}{source}: {_count(read['rows'], 'row')}, "
        f"{_count(read['trips'], trip)}{vehicles}{f', from {period}' if period else ''}, "
        f"in {read['units']}.{f' Set aside: {aside}.' if aside else ''}"
    )
