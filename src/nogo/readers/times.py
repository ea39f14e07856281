"""Times in logs: seconds, ROS nanoseconds, or ISO dates. All become seconds."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Floats
from nogo.readers.tables import Table

FIRST_DATE = 1e8  # seconds; a smaller time is taken to count from the start of a recording
_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d")
_UNITS = {"ns": 1e-9, "nanoseconds": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "min": 60.0}


def _epoch_unit(size: float) -> float:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, by size."""
    return 1e-9 if size > 1e17 else 1e-6 if size > 1e14 else 1e-3 if size > 1e11 else 1.0


def _unit(column: str, values: Floats) -> float:
    words = "".join(c if c.isalpha() else " " for c in column.lower()).split()
    if words and words[-1] in _UNITS:
        return _UNITS[words[-1]]
    known = values[np.isfinite(values)]
    if known.size < 2:
        return 1.0
    # A simulation's clock starts at 0, so its nanoseconds show only in the size of a tick.
    ticks = np.diff(np.unique(known))
    simulated = ticks.size and np.median(ticks) > 1e6 and (known == np.round(known)).all()
    return 1e-9 if simulated else _epoch_unit(float(np.median(known)))


def seconds(table: Table, column: str) -> Floats:
    """A time column, NaN where it is empty. Dates without a zone are taken as UTC."""
    series = table.frame[column]
    if isinstance(series.dtype, pl.Datetime | pl.Date):
        return (series.dt.epoch("us") / 1e6).fill_null(np.nan).to_numpy()
    if isinstance(series.dtype, pl.Duration):
        return (series.dt.total_microseconds() / 1e6).fill_null(np.nan).to_numpy()
    if table.parsed(column).null_count() <= len(series) / 2:
        values = table.numbers(column)
        return values * _unit(column, values)
    text = table.text(column)
    iso = (
        text.str.replace(r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", "$1-$2-$3")
        .str.replace(r"^(\d{4}-\d\d?-\d\d?) +", "${1}T")
        .str.replace(r" *(Z|UTC)$", "+00:00")
        .str.replace(",", ".", literal=True)
    )
    found = pl.Series([None] * len(text), dtype=pl.Int64)
    for form in _FORMATS:
        parsed = iso.str.to_datetime(form, strict=False, time_unit="us").dt.epoch("us")
        found = found.zip_with(found.is_not_null(), parsed)
    wrong = found.is_null() & text.is_not_null()
    if wrong.any():
        row = int(wrong.arg_max() or 0)
        raise table.error(
            column,
            row,
            f"{text[row]!r} is not a time that can be read without guessing. Use seconds, "
            "nanoseconds, or ISO dates such as 2026-03-01T08:00:00.",
        )
    return (found / 1e6).fill_null(np.nan).to_numpy()


def moment(name: str, value: object) -> float:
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


def shown(time: float) -> str:
    """A time as a date if it is one, else in seconds."""
    if not FIRST_DATE < time < 1e11:
        return f"{time:.1f} s"
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
