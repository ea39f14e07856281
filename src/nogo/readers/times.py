"""Times in logs: numbers in any unit, stamps in two columns, or dates. All become seconds."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats
from nogo.readers.dates import DAY, parse_timestamps
from nogo.readers.roles import SECONDS, split_unit
from nogo.readers.tables import Table, as_floats, as_text

FIRST_DATE = 1e8  # seconds; a smaller time is taken to count from the start of a recording
UNITS = {1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}
UNITS |= {60.0: "minutes", 3600.0: "hours", DAY: "days"}
_RECENT = 9e8, 4.2e9  # seconds since 1970, from 1998 to 2103
_SAMPLE = 1_000  # cells that tell numbers from dates
_SIMULATED = 1e6  # nanoseconds that a tick of a simulation's clock lasts at least

_UNORDERED = 0.2  # of the steps of a log; if more go against its direction, it is in no order
_AT_MIDNIGHT = 60.0  # seconds within which a count of seconds must end the day, and begin the next


class Clock(NamedTuple):
    """Seconds, NaN where a cell was empty, from numbers of ``unit`` seconds or else from dates."""

    seconds: Floats
    unit: float | None = None
    is_guess: bool = False


def _epoch_unit(size: float) -> float:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, by size."""
    return 1e-9 if size > 1e17 else 1e-6 if size > 1e14 else 1e-3 if size > 1e11 else 1.0


def _guessed_unit(values: Floats) -> float:
    known = values[np.isfinite(values)]
    if not known.size:
        return 1.0
    unit = _epoch_unit(float(np.median(known)))
    if _RECENT[0] < np.quantile(known, 0.01) * unit < _RECENT[1]:
        return unit
    # A simulation's clock starts at 0, so its nanoseconds show only in the size of a tick.
    ticks = np.diff(np.unique(known))
    simulated = ticks.size and np.median(ticks) > _SIMULATED and (known == np.round(known)).all()
    return 1e-9 if simulated else unit


def _is_hhmmss(values: Floats) -> bool:
    """Whether they are times of day as NMEA writes them, which never show 60 to 99 seconds."""
    known = np.unique(values[np.isfinite(values)])
    if not known.size or known[0] < 0 or known[-1] >= 240_000:
        return False
    is_valid = (known % 100 < 60).all() and (known // 100 % 100 < 60).all()
    return bool(is_valid and ((known[:-1] % 100 >= 59) & (np.diff(known) <= 41)).sum() > 1)


def _column(table: Table, column: str) -> Clock:
    series = table.cells(column)
    if isinstance(series.dtype, pl.Datetime | pl.Date):
        return Clock((series.dt.epoch("us") / 1e6).fill_null(np.nan).to_numpy())
    if isinstance(series.dtype, pl.Duration):
        return Clock((series.dt.total_microseconds() / 1e6).fill_null(np.nan).to_numpy(), 1.0)
    sample = as_text(series.drop_nulls().head(_SAMPLE)).drop_nulls()
    read = as_floats(sample).fill_null(as_floats(sample, thousands=True))
    if read.null_count() <= len(sample) / 2:
        values, named = table.numbers(column), split_unit(column, SECONDS)[1]
        if named is None and _is_hhmmss(values):
            return Clock(values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100, 1.0)
        unit = SECONDS[named] if named else _guessed_unit(values)
        return Clock(values * unit, unit, named is None)
    seconds = parse_timestamps(series)
    table.refuse_unread(
        column,
        seconds,
        "is not a time that can be read without guessing. Use seconds, nanoseconds, or ISO dates "
        "such as 2026-03-01T08:00:00.",
    )
    return Clock(seconds.fill_null(np.nan).to_numpy())


def _past_midnight(seconds: Floats, period: float) -> Floats:
    """Times of a clock that starts again each ``period``, counted on from the first.

    In an ordered log, a row is on the day that puts it nearest to the row before it, though a
    pause may last three quarters of a day. Rows in no order span as little as they can.
    """
    known = seconds[np.isfinite(seconds)]
    steps = np.diff(known) / period
    forwards, backwards = (steps > 0).sum(), (steps < 0).sum()
    if min(forwards, backwards) <= _UNORDERED * steps.size:
        sign = 1 if forwards >= backwards else -1
        days = sign * np.cumsum(np.append(0, (sign * steps < -0.5) * 1 - (sign * steps > 0.75)))
    else:
        ordered = np.sort(known)
        days = known <= ordered[np.diff(ordered, append=ordered[0] + period).argmax()]
    counted = seconds.copy()
    counted[np.isfinite(seconds)] += period * (days - days.min())
    return counted


def _wraps(times: Floats, day: float) -> Bools:
    """The steps from the very end of a day of this length to the very start of the next."""
    before, after = times[:-1] / day, times[1:] / day
    return (before > 1 - _AT_MIDNIGHT / DAY) & (before <= 1) & (after < _AT_MIDNIGHT / DAY)


def _period(table: Table, column: str, clock: Clock) -> float | None:
    """The time after which the clock starts again, if it has no dates."""
    latest = np.nanmax(np.abs(clock.seconds), initial=0)
    if clock.unit is not None:  # a count since midnight shows only in how it starts again
        days = (DAY, 1e3 * DAY, 1e6 * DAY)
        return next((d for d in days if latest < 2 * d and _wraps(clock.seconds, d).any()), None)
    if latest >= 2 * DAY:
        return None
    text = as_text(table.cells(column))
    if not text.str.contains(r"^\d\d?:").all() or text.null_count() == len(text):
        return None
    return 3600.0 if text.str.contains(r"^\d+:\d\d[.,]\d+$").all() else DAY


def clock_of(table: Table, roles: Mapping[str, str]) -> Clock:
    """The time column, with the ``fraction`` or the ``date`` that completes it.

    Dates without a zone are taken as UTC.
    """
    clock = _column(table, roles["t"])
    if "fraction" in roles:
        rest = _column(table, roles["fraction"]).seconds
        whole = table.parse_floats(roles["t"]).fill_null(np.nan).to_numpy()
        if not ((rest >= 1) | (whole % 1 > 0)).any():  # else each is the whole time
            return Clock(whole + rest, 1.0)
    if "date" in roles and clock.unit is None and not (clock.seconds > 2 * DAY).any():
        day = _column(table, roles["date"])
        # A shift's date stays as it is at midnight.
        late = np.append(0, np.cumsum(_wraps(clock.seconds, DAY) & (np.diff(day.seconds) == 0)))
        late -= np.maximum.accumulate(late * (np.diff(day.seconds, prepend=np.nan) != 0))
        return Clock(clock.seconds + late * DAY + day.seconds * (DAY if day.unit else 1))
    if period := _period(table, roles["t"], clock):
        return clock._replace(seconds=_past_midnight(clock.seconds, period))
    return clock


def parse_time(name: str, value: object) -> float:
    """A number, an ISO date or a datetime as seconds."""
    try:
        if not isinstance(value, datetime):
            try:
                number = float(str(value))
            except ValueError:
                value = datetime.fromisoformat(str(value))
            else:
                return int(number * _epoch_unit(number) * 1e6) / 1e6
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{name} is {value!r}. Give seconds, or an ISO date such as 2026-03-01T08:00."
        ) from None


def is_date(time: float) -> bool:
    """Whether so many seconds are more likely since 1970 than since a log began."""
    return FIRST_DATE < time < 1e11


def format_time(time: float) -> str:
    """A time as a date if it is one, else in seconds."""
    if not is_date(time):
        return f"{time:.1f} s"
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
