"""Rows that were logged more than once, as in a copy of a log or in exports that overlap.

Two tracks are of one drive if they are at the same place for all of the time that both cover.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.routes.legs import SHORTEST, Track
from nogo.readers.times import FIRST_DATE

SAME_PLACE = 0.02  # metres: what rounding to centimetres and to hundredths of a second can make
MIN_AGREEMENT = 0.95  # of the rows, since a jump of the localisation may fall between two of them
MIN_SAME_ROWS = 50  # at exactly the same positions, before two clocks are taken to be shifted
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


def _clock_shifts(tracks: Sequence[Track], logs: Sequence[int]) -> Iterator[tuple[int, int, float]]:
    """Tracks of two logs that pass the very same positions, and how far the later clock is behind.

    Two dated clocks are never shifted, since they show different drives.
    """
    if len(set(logs)) < 2 or all(track.times[0] > FIRST_DATE for track in tracks):
        return
    owner = np.repeat(np.arange(len(tracks)), [track.times.size for track in tracks])
    clock = np.concatenate([track.times for track in tracks])
    places = np.concatenate([track.points for track in tracks]) @ [1, 1j]
    _, first, which = np.unique(places, return_index=True, return_inverse=True)
    rows = np.flatnonzero(np.take(logs, owner) != np.take(logs, owner[first][which]))
    met = first[which[rows]]
    found = np.array([owner[met], owner[rows], np.round(clock[met] - clock[rows], 2)])
    found = found[:, np.minimum(clock[met], clock[rows]) < FIRST_DATE]
    shifts, counts = np.unique(found, axis=1, return_counts=True)
    for earlier, later, shift in shifts[:, counts >= MIN_SAME_ROWS].T.tolist():
        yield int(earlier), int(later), shift


def _during(track: Track, other: Track) -> Bools:
    return (track.times >= other.times[0]) & (track.times <= other.times[-1])


def _join(one: Track, other: Track) -> Track | None:
    """Both as one, with the denser rows where they overlap; None if they differ there."""
    dense, sparse = sorted(
        (one, other), key=lambda t: -_during(t, other if t is one else one).sum()
    )
    rows = _during(sparse, dense)
    if not rows.any() or np.ptp(sparse.points[rows], axis=0).max() < SHORTEST:
        return None
    apart = np.hypot(*(sparse.points[rows] - _at(dense, sparse.times[rows])).T)
    if (apart <= SAME_PLACE).mean() < MIN_AGREEMENT:
        return None
    rest = sparse.part(~rows)
    both = Track(np.vstack([dense.points, rest.points]), np.append(dense.times, rest.times), 0)
    return both.part(np.argsort(both.times, kind="stable"))


def merge_copies(
    tracks: list[Track], logs: Sequence[int], timed: Sequence[bool]
) -> Iterator[tuple[int, int, int]]:
    """Join each track to an earlier one of the same drive, in place, and leave it empty.

    Tracks of one log are joined only if it is ``timed``. Yields the track, the earlier one, and
    the rows that they had in common.
    """
    home = list(range(len(tracks)))
    pairs = [(*pair, 0.0) for pair in _meetings(tracks)] if tracks[1:] else []
    for earlier, later, shift in [*pairs, *_clock_shifts(tracks, logs)]:
        while home[earlier] != earlier:
            earlier = home[earlier]
        while home[later] != later:
            later = home[later]
        if earlier == later or (logs[earlier] == logs[later] and not timed[later]):
            continue
        one, other = tracks[earlier], tracks[later]
        if (both := _join(one, replace(other, times=other.times + shift))) is not None:
            earlier, later = (earlier, later) if shift else sorted((earlier, later))
            tracks[earlier], tracks[later], home[later] = both, both.part(slice(0)), earlier
            yield later, earlier, one.times.size + other.times.size - both.times.size
