"""Part the vehicles or runs that a log mixes. In order of time, their rows leap to and fro."""

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, kernel

_LEAP = 1.0  # metres between two rows; less may be noise
_BACK_WITHIN, _NEARER = 8, 3  # rows; and how many times nearer than the leap the return is
_RUN = 5  # rows that a run has on average at least; shorter ones are rows out of order
_RESUMED = 10  # ticks within which a trip may go on after the rows of others
_REMEMBERED = 64  # rows for which a vehicle is waited for, and so the most that can be followed
_REACH, _REACH_STEPS = 0.5, 3  # metres, and usual steps, by which a position may be unforeseen
_SAMPLED = 1_000  # rows in each of up to 20 parts of a log, from which the usual step is taken
_CLEAR, _NOISE = 2.0, 0.1  # a vehicle is certain if any other is so many times, and metres, further


@kernel
def tangle(points: Floats, trip: Ints) -> float:
    """The share of rows after which a trip leaps away and soon comes back."""
    leaps = 0
    for i in range(len(points) - 2):
        away = np.hypot(points[i + 1, 0] - points[i, 0], points[i + 1, 1] - points[i, 1])
        if away > _LEAP:
            for k in range(i + 2, min(i + _BACK_WITHIN + 1, len(points))):
                back = np.hypot(points[k, 0] - points[i, 0], points[k, 1] - points[i, 1])
                if trip[k] == trip[i] and back * _NEARER < away:
                    leaps += 1
                    break
    return leaps / max(len(points), 1)


def _runs(rows: Ints, trip: Ints, begins: Bools) -> Ints | None:
    """Each row's run, from those that ``begins`` marks in the order of ``rows``."""
    first = np.append(True, (np.diff(trip[rows]) != 0) | begins)
    if not begins.any() or first.mean() > 1 / _RUN:
        return None
    run = np.empty_like(trip)
    run[rows] = np.cumsum(first) - 1
    return run


def by_restarts(line: Ints, trip: Ints, clock: Floats) -> Ints | None:
    """The runs that begin where the clock goes back, in the order of the file."""
    rows = np.lexsort((line, trip))
    return _runs(rows, trip, np.diff(clock[rows]) < 0)


def by_reuse(line: Ints, trip: Ints, points: Floats, clock: Floats | None) -> Ints | None:
    """The runs that begin where a trip's name comes back after others, at another place or time."""
    rows = np.argsort(line)
    block = np.empty_like(trip)
    block[rows] = np.cumsum(np.append(0, np.diff(trip[rows]) != 0))
    if not trip.max() < block.max() < len(trip) / _RUN:
        return None
    rows = rows[np.argsort(trip[rows], kind="stable")]
    far = np.hypot(*np.diff(points[rows], axis=0).T) > _LEAP
    if clock is not None:
        pauses = np.abs(np.diff(clock[rows]))
        far |= pauses > _RESUMED * np.quantile(pauses, 0.9)
    return _runs(rows, trip, far & (np.diff(block[rows]) != 0) & (np.diff(trip[rows]) == 0))


@kernel
def _nearest_earlier(points: Floats) -> Floats:
    least = np.full(len(points), np.inf)
    for i in range(len(points)):
        for k in range(max(i - _REMEMBERED, 0), i):
            apart = np.hypot(points[k, 0] - points[i, 0], points[k, 1] - points[i, 1])
            least[i] = min(least[i], apart)
    return least


@kernel
def _followed(points: Floats, trip: Ints, reach: float) -> Ints:
    run, ahead = np.zeros(len(points), np.int32), points.copy()
    is_head, count = np.ones(len(points), np.bool_), 0
    for i in range(len(points)):
        best, least, second = -1, np.inf, np.inf
        for k in range(max(i - _REMEMBERED, 0), i):
            if is_head[k] and trip[k] == trip[i]:
                off = np.hypot(ahead[k, 0] - points[i, 0], ahead[k, 1] - points[i, 1])
                second = min(second, max(least, off))
                if off < least:
                    best, least = k, off
        if least < reach:
            is_head[best] = False
            ahead[i] += points[i] - points[best]
        if least < reach and second > _CLEAR * least + _NOISE:
            run[i] = run[best]
        else:
            run[i], count = count, count + 1
    return run


def by_motion(points: Floats, trip: Ints) -> Ints:
    """Runs in which each row goes on from the last. They end where vehicles could be swapped."""
    parts = np.array_split(points, len(points) // _SAMPLED + 1)
    steps = np.concatenate([_nearest_earlier(part)[1:] for part in parts[:: len(parts) // 20 + 1]])
    step = float(np.quantile(steps, 0.8))
    return _followed(points, trip, max(_REACH, _REACH_STEPS * step))
