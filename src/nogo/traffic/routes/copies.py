"""Rows that were logged more than once, as in a copy of a log or in exports that overlap.

Two tracks are of one drive if they are at the same place for all of the time that both cover.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.traffic.routes.legs import SHORTEST, Track

SAME_PLACE = 0.02  # metres: what rounding to centimetres and to hundredths of a second can make
MIN_AGREEMENT = 0.95  # of the rows, since a jump of the localisation may fall between two of them
SQUARE = 0.25  # metres; tracks are compared only if they share such a square at some second


def repeated_rows(points: Floats, clock: Floats, trip: Ints, line: Ints) -> Bools:
    """The rows that stand again, further down the file. They are in order of trip and time.

    A row that directly follows its like is kept, since a coarse clock repeats a vehicle that waits.
    """
    tied = np.append(False, (np.diff(clock) == 0) & (np.diff(trip) == 0))
    rows = np.flatnonzero(tied | np.roll(tied, -1))
    rows = rows[np.lexsort((line[rows], *points[rows].T, np.cumsum(~tied)[rows]))]
    same = (np.diff(points[rows], axis=0) == 0).all(1) & (np.diff(np.cumsum(~tied)[rows]) == 0)
    again = np.zeros(len(clock), bool)
    again[rows[1:][same & (np.diff(line[rows]) > 1)]] = True
    return again


def _at(track: Track, times: Floats) -> Floats:
    return np.column_stack([np.interp(times, track.times, axis) for axis in track.points.T])


def _meetings(tracks: Sequence[Track]) -> Iterator[tuple[int, int]]:
    """Pairs of an earlier and a later track that are in one square at some whole second."""
    keys = []
    for track in tracks:
        seconds = np.unique(np.floor(track.times))[1:]
        x, y = np.floor(_at(track, seconds) / SQUARE).T
        keys.append(seconds + np.pi * x + np.e * 1e3 * y)  # a chance collision only costs a check
    owner = np.repeat(np.arange(len(tracks)), list(map(len, keys)))
    _, first, which = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    pairs = np.unique((owner * len(tracks) + owner[first][which])[owner != owner[first][which]])
    return ((earlier, later) for later, earlier in (divmod(p, len(tracks)) for p in pairs.tolist()))


def _covered(track: Track, other: Track) -> Bools | None:
    """The rows of ``track`` within the period of ``other``, if the two agree on them."""
    rows = (track.times >= other.times[0]) & (track.times <= other.times[-1])
    if not rows.any() or np.ptp(track.points[rows], axis=0).max() < SHORTEST:
        return None
    apart = np.hypot(*(track.points[rows] - _at(other, track.times[rows])).T)
    return rows if (apart <= SAME_PLACE).mean() >= MIN_AGREEMENT else None


def merge_copies(tracks: list[Track], groups: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Join each track to an earlier one of the same drive, in place, and leave it empty.

    Tracks of one group are never joined. Yields the track, the earlier one and their common rows.
    """
    home = list(range(len(tracks)))
    for earlier, later in _meetings(tracks) if tracks[1:] else ():
        while home[earlier] != earlier:
            earlier = home[earlier]
        while home[later] != later:
            later = home[later]
        if groups[earlier] == groups[later]:
            continue
        earlier, later = sorted((earlier, later))
        if (rows := _covered(tracks[later], tracks[earlier])) is None:
            continue
        one, rest = tracks[earlier], tracks[later].part(~rows)
        both = Track(
            np.vstack([one.points, rest.points]), np.append(one.times, rest.times), one.trip
        )
        tracks[earlier] = both.part(np.argsort(both.times, kind="stable"))
        tracks[later], home[later] = rest.part(slice(0)), earlier
        yield later, earlier, int(rows.sum())
