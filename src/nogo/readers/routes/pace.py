"""Put the clock of a log in seconds, where only the vehicles' speed tells its unit."""

import numpy as np

from nogo.mdp.arrays import Floats, Ints
from nogo.readers.dates import DAY
from nogo.readers.routes.legs import thinned

_TICK, _USUAL_SPEED = 0.25, 0.5  # seconds between rows with no times, or fewer at these m/s
_STRIDE = 0.5  # metres over which speed is measured, so that jitter does not count
_SLOW, _CRAWL, FASTEST = 0.05, 0.005, 100.0  # metres a second
_SPARSE = 2.0  # seconds between rows; a crawl that is logged more often than this is believed
_SERIAL, _SERIAL_1970 = (20_000, 80_000), 25_569  # spreadsheets' days since 1900
_TIED = 0.1  # of the rows: if more share their stamp, the clock is coarser than the log


def speed_of(points: Floats, clock: Floats, trip: Ints) -> float | None:
    """The usual speed while moving."""
    kept = thinned(points, _STRIDE)
    pauses, steps = np.diff(clock[kept]), np.hypot(*np.diff(points[kept], axis=0).T)
    usable = (np.diff(trip[kept]) == 0) & (pauses > 0)
    return float(np.median(steps[usable] / pauses[usable])) if usable.any() else None


def assumed(points: Floats, trip: Ints) -> Floats:
    """A clock for rows that have none."""
    rows = np.arange(len(points), dtype=float)
    return rows * min(_TICK, (speed_of(points, rows, trip) or 1.0) / _USUAL_SPEED)


def spread(clock: Floats, trip: Ints) -> Floats:
    """With the rows of one stamp spread evenly over the time until the next."""
    pauses, same = np.diff(clock), np.diff(trip) == 0
    tied, ticks = (pauses == 0) & same, pauses[(pauses > 0) & same]
    if not ticks.size or tied.mean() < _TIED:
        return clock
    firsts = np.flatnonzero(np.append(True, ~tied))
    sizes = np.diff(firsts, append=len(clock))
    place = (np.arange(len(clock)) - np.repeat(firsts, sizes)) / np.repeat(sizes, sizes)
    return np.asarray(clock + place * np.quantile(ticks, 0.1))


def in_seconds(points: Floats, clock: Floats, trip: Ints, guess: float) -> tuple[Floats, float]:
    """The clock, and its unit: the ``guess`` that it was read in, or one of a likely speed."""
    if (speed := speed_of(points, clock, trip)) is None:
        return clock, guess
    pauses = np.diff(clock)
    tick = float(np.median(pauses[pauses > 0]))
    for unit in (guess, 1.0, 1e-3, 1e-6, 1e-9):
        longer = unit / guess
        if (_CRAWL if tick * longer < _SPARSE else _SLOW) <= speed / longer <= FASTEST:
            return clock * longer, unit
    days = clock / guess
    if speed > FASTEST and _SERIAL[0] < days.min() <= days.max() < _SERIAL[1]:
        return (days - _SERIAL_1970) * DAY, DAY
    return clock, guess
