"""From raw positions to legs: stretches driven towards one destination.

Only within a leg is a longer way a detour. So routes are cut at stops, gaps, jumps of the
localisation and turn-arounds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints, kernel, offsets

SPACING = 0.05  # metres between the points of a leg
SHORTEST = 0.5  # metres
_STILL = 0.15  # metres within which a vehicle counts as standing
_DENSE = 0.25  # metres between samples, below which their jitter matters more than their gaps
_SMOOTHING = np.array([-3, 12, 17, 12, -3]) / 35  # Savitzky-Golay: a parabola cuts no corners
_TURN_AROUND, _TURN_WITHIN = np.radians(110), 0.3  # more than any corner, within these metres
_JITTER, _MOVING = 0.1, 0.1  # metres that noise can make, and the share of steps that must be more
_SPIKE, _SPIKE_STEPS, _WINDOW = 0.4, 2.5, 7  # metres, and steps, off the median of so many points
_JUMP, _GAP, _JUMP_STEPS = 0.8, 1.5, 3.5  # metres without and with a pause; two lost rows are less
_GAP_TICKS, _LOST = 4, 3  # rows missing in a gap; metres between two jumps that are not believed
_NEARBY = 5  # steps. Over so many, a jump adds too little to the mean to hide itself
_ROWS_AT_ONCE, _APART = 200_000, 1e6  # for `stretches_of`; the latter is metres


@dataclass(frozen=True, eq=False)
class Track:
    """Positions (N, 2) in metres with their times; ``trip`` tells whose they are."""

    points: Floats
    times: Floats
    trip: int

    @cached_property
    def steps(self) -> Floats:
        """The distances between neighbouring points."""
        return np.hypot(*np.diff(self.points, axis=0).T)

    @property
    def length(self) -> float:
        """In metres."""
        return float(self.steps.sum())

    def part(self, which: slice | Bools | Ints) -> Self:
        """Some of the points."""
        return replace(self, points=self.points[which], times=self.times[which])


@kernel
def thinned(points: Floats, least: float) -> Ints:
    """The points that are at least ``least`` from the last one kept."""
    kept = np.zeros(len(points), np.int64)
    count = 1
    for i in range(1, len(points)):
        last = kept[count - 1]
        if np.hypot(points[i, 0] - points[last, 0], points[i, 1] - points[last, 1]) >= least:
            kept[count] = i
            count += 1
    return kept[:count]


def _median(values: Floats) -> float:
    """Without NumPy's overhead, which dominates on the few values of one trip."""
    ordered, size = np.sort(values), values.size
    return float(ordered[(size - 1) // 2] + ordered[size // 2]) / 2


def usual_step(track: Track) -> float:
    """The distance between two samples while the vehicle moves."""
    moving = track.steps[track.steps > _JITTER]
    return _median(moving) if moving.size > _MOVING * track.steps.size else _JITTER


def _nearby_step(track: Track) -> Floats:
    """At each point, the usual step or the mean one about it, if that is more.

    A vehicle that speeds has many long steps in one direction, and a jump is alone.
    """
    pauses = np.diff(track.times)
    steps = np.diff(track.points, axis=0) * (pauses <= 2 * _median(pauses))[:, None]
    mean = ndimage.uniform_filter1d(np.vstack([steps, steps[-1:]]), _NEARBY, axis=0)
    return np.maximum(np.hypot(*mean.T), usual_step(track))


def _without_spikes(track: Track, step: Floats | float, ends: Ints | None = None) -> Track:
    """``ends`` are (2, N, 1), the first and last row of each point's recording, if they differ."""
    window = np.arange(len(track.points))[:, None] + np.arange(_WINDOW) - _WINDOW // 2
    window = window if ends is None else window.clip(*ends)
    smooth = np.sort(track.points.T.take(window, axis=1, mode="clip"))[..., _WINDOW // 2].T
    kept = np.hypot(*(track.points - smooth).T) < np.maximum(_SPIKE, _SPIKE_STEPS * step)
    return track if kept.all() else track.part(kept)


def _standing(track: Track, stop: float) -> Bools:
    """The points inside a stretch of ``stop`` seconds that goes nowhere."""
    n = len(track.times)
    later = np.searchsorted(track.times, track.times + stop)
    first = np.flatnonzero(later < n)
    still = np.ones(first.size, bool)
    for other in (later[first], (first + later[first]) // 2):
        still &= np.hypot(*(track.points[other] - track.points[first]).T) < _STILL
    edges = np.bincount(first[still] + 1, minlength=n + 1) - np.bincount(
        later[first[still]], minlength=n + 1
    )
    return np.asarray(np.cumsum(edges)[:n] > 0)


def _unbroken(track: Track, stop: float, step: Floats | float) -> Iterator[Track]:
    steps, pauses = track.steps, np.diff(track.times)
    tick = _median(pauses)
    jump = (steps > np.maximum(_JUMP, _JUMP_STEPS * step)) & (pauses <= 2 * tick)
    gap = (steps > np.maximum(_GAP, _JUMP_STEPS * step)) | (pauses > max(stop, _GAP_TICKS * tick))
    standing = _standing(track, stop)
    cuts = np.flatnonzero(jump | gap | standing[1:] | standing[:-1])
    jumped = np.concatenate([[False], jump, [False]])
    for first, last in pairwise([0, *(cuts + 1), len(track.points)]):
        if last - first > 1:
            piece = track.part(slice(first, last))
            # A short stretch between two jumps is where the localisation was lost.
            if not (jumped[first] and jumped[last] and piece.length < _LOST):
                yield piece


def _resampled(track: Track) -> Track | None:
    track = track.part(thinned(track.points, _STILL))
    if len(track.points) < 2 or track.length < SHORTEST:
        return None
    along = np.append(0, np.cumsum(track.steps))
    at = np.linspace(0, along[-1], int(along[-1] / SPACING) + 2)
    if len(along) >= _SMOOTHING.size and _median(track.steps) < _DENSE:
        points = track.points.copy()
        points[2:-2] = ndimage.convolve1d(points, _SMOOTHING, 0)[2:-2]
        points = np.column_stack([np.interp(at, along, axis) for axis in points.T])
    else:  # straight lines between few points would cut corners
        from scipy.interpolate import PchipInterpolator

        points = PchipInterpolator(along, track.points)(at)
    return Track(points, np.interp(at, along, track.times), track.trip)


@kernel
def _turns(points: Floats, reach: int) -> Floats:
    """At each point, the angle turned between ``reach`` points before and after."""
    turns = np.zeros(len(points))
    for i in range(reach, len(points) - reach):
        u, v = points[i, 0] - points[i - reach, 0], points[i, 1] - points[i - reach, 1]
        x, y = points[i + reach, 0] - points[i, 0], points[i + reach, 1] - points[i, 1]
        turns[i] = abs(np.arctan2(u * y - v * x, u * x + v * y))
    return turns


def _peaks(values: Floats, least: float, reach: float) -> Ints:
    """The points where ``values`` passes ``least`` and is highest within ``reach``."""
    highest = ndimage.maximum_filter1d(values, 2 * round(reach / SPACING) + 1)
    return np.flatnonzero((values >= highest) & (values > least))


def legs_of(track: Track, stop: float) -> list[Track]:
    """The legs of one recording, evenly resampled. ``stop`` is the shortest stop, in seconds."""
    legs = []
    track = _without_spikes(track, usual_step(track)) if len(track.points) > 1 else track
    if len(track.points) > 1:
        for piece in filter(None, map(_resampled, _unbroken(track, stop, usual_step(track)))):
            turns = _peaks(
                _turns(piece.points, round(_TURN_WITHIN / SPACING)), _TURN_AROUND, SHORTEST
            )
            cuts = [0, *turns, len(piece.points) - 1]
            legs += [piece.part(slice(first, last + 1)) for first, last in pairwise(cuts)]
    return [leg for leg in legs if leg.length >= SHORTEST]


def _stretches(tracks: Sequence[Track], stop: float) -> Iterator[Track]:
    """Yield those of like tracks, which are put end to end with a long pause between them."""
    from scipy.interpolate import PchipInterpolator

    spans = np.array([track.times[-1] - track.times[0] for track in tracks])
    begins = np.cumsum(spans + stop + _GAP_TICKS * spans.max() + 1) - spans
    times = np.concatenate([t.times - t.times[0] + b for t, b in zip(tracks, begins, strict=True)])
    whole = Track(np.vstack([track.points for track in tracks]), times, 0)
    starts = offsets(sizes := np.array([len(track.times) for track in tracks]))
    ends = np.repeat([starts[:-1], starts[1:] - 1], sizes, axis=1)[..., None]
    whole = _without_spikes(whole, _nearby_step(whole), ends)
    unbroken = _unbroken(whole, stop, _nearby_step(whole)[:-1])
    pieces = [piece.part(thinned(piece.points, _STILL)) for piece in unbroken]
    if not (pieces := [piece for piece in pieces if piece.length >= SHORTEST]):
        return
    # So far apart that none bends the next.
    alongs = [np.append(0, p.steps.cumsum()) + k * _APART for k, p in enumerate(pieces)]
    rows = np.vstack([np.column_stack([piece.points, piece.times]) for piece in pieces])
    at = [own[0] + SPACING * np.arange((own[-1] - own[0]) // SPACING + 1) for own in alongs]
    smooth = PchipInterpolator(np.concatenate(alongs), rows)(np.concatenate(at))
    for piece, own in zip(pieces, np.split(smooth, np.cumsum(list(map(len, at)))), strict=False):
        k = int(np.searchsorted(begins, piece.times[0], "right")) - 1
        yield Track(own[:, :2], own[:, 2] - begins[k] + tracks[k].times[0], k)


def stretches_of(tracks: Sequence[Track], vehicles: Ints, stop: float) -> list[list[Track]]:
    """For each track, its legs with no cut at turn-arounds. With many it is far quicker.

    A vehicle that only stands has one leg of no length, unless it is at the placeholder (0, 0).
    """
    found: list[list[Track]] = [[] for _ in tracks]
    if not tracks:
        return found
    order = np.argsort(vehicles, kind="stable")
    batch = np.cumsum([len(tracks[k].times) for k in order]) // _ROWS_AT_ONCE
    for own in np.split(order, np.flatnonzero(np.diff(batch) | np.diff(vehicles[order])) + 1):
        if sum(len(tracks[k].times) for k in own) > 1:
            for stretch in _stretches([tracks[k] for k in own], stop):
                found[own[stretch.trip]].append(stretch)
    for track, legs in zip(tracks, found, strict=True):
        if not legs and track.times[-1] - track.times[0] >= stop:
            place = np.median(track.points, axis=0)
            if place.any() and _median(np.hypot(*(track.points - place).T)) < SHORTEST:
                legs.append(Track(np.array([place, place]), track.times[[0, -1]], 0))
    return found
