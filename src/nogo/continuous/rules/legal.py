"""What the demonstrations show to be legal, and how near to it a rule may come."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nogo.continuous.rules.evidence import Evidence, Run
from nogo.continuous.rules.search import Region
from nogo.continuous.trends import trending
from nogo.mdp.arrays import Array

_CROSSING = 5.0  # a share of the demonstrations weighs so much against a share of the gain
_STARTS, _WIDER = 400, 1.1  # that are used, and how much further out a start not yet seen may lie
_FURTHER, _SKIP = 4, 8  # copies of an episode along its trend, and their stride
_WIDE_RUNS, _WIDE_STEPS = 80, 200  # that pass wider than the expert, and the most steps of each
_BEND, _WIDEST = 0.15, 2.0  # of an episode is one bend; so many times what cutting it would save
_WIDE = 0.6  # what all such copies weigh, against 1 for the gain: they are only a guess
_MIRRORED = 0.9  # of the expert's bend at most: with all of it, a route would be as long
_NEAREST, _RIM = 5, 0.02  # demonstrations, and share of their steps, that tell the room to leave


def _unknown(after: Array, width: int, worth: float) -> Run:
    return Run(np.full(after.shape, np.nan), np.full((len(after), width), np.nan), after, worth)


def legal_runs(
    seen: Sequence[Array], taken: Sequence[Array], ended: Sequence[bool], starts: Array
) -> list[Run]:
    """A run for each demonstration, in order, and then those that are legal without being shown.

    Those are the environment's starts, and the way ahead of an expert whom the clock stopped.
    Without that, "no further than the expert got" would explain any gain.
    """
    worth, width, runs = -_CROSSING / len(seen), taken[0].shape[1], []
    moving = trending(
        [rows for rows, end in zip(seen, ended, strict=True) if not end] or [seen[0][:1]]
    )
    ahead = []
    for rows, actions, end in zip(seen, taken, ended, strict=True):
        padded = np.vstack([actions, np.full((len(rows) - len(actions), width), np.nan)])
        runs.append(Run(np.where(np.isnan(padded[:, :1]), np.nan, rows), padded, rows, worth))
        if moving.any() and not end:
            shifts = np.arange(1, _FURTHER + 1)[:, None, None] * moving * (rows[-1] - rows[0])
            further = (rows[: len(actions) : _SKIP] + shifts).reshape(-1, rows.shape[1])
            ahead.append(Run(further, np.tile(actions[::_SKIP], (_FURTHER, 1)), further, worth))
    starts = starts[:: max(1, len(starts) // _STARTS)]
    wider = starts.mean(0) + _WIDER * (starts - starts.mean(0))
    return [*runs, *ahead, _unknown(np.vstack([starts, wider]), width, -_CROSSING)]


def wider_runs(shown: Sequence[Run], rng: np.random.Generator) -> list[Run]:
    """Demonstrations with their bends exaggerated.

    A good route is taut: what bends it lies inside the bend, so the outside explains no gain.
    """
    runs = []
    for i in np.linspace(0, len(shown) - 1, _WIDE_RUNS).astype(int):
        rows = shown[i].after
        padded = np.pad(rows, ((len(rows),) * 2, (0, 0)), "reflect", reflect_type="odd")
        cut = gaussian_filter1d(padded, _BEND * len(rows), axis=0)[len(rows) : -len(rows)]
        wider = (rows + rng.uniform(0, _WIDEST) * (rows - cut))[:: 1 + len(rows) // _WIDE_STEPS]
        runs.append(_unknown(wider, shown[i].action.shape[1], -_WIDE / _WIDE_RUNS))
    return runs


def mirrored_runs(shown: Sequence[Run]) -> list[Run]:
    """Demonstrations that bend the other way, and less. They are to be caught.

    Such a route is shorter, and the expert does not take it. A challenger seldom finds it, so the
    far side of a place would otherwise end wherever their episodes do.
    """
    runs = []
    for i, share in enumerate(np.linspace(0, _MIRRORED, _WIDE_RUNS)):
        run = shown[i % len(shown)]
        chord = np.linspace(run.after[0], run.after[-1], len(run.after))
        rows = (chord - share * (run.after - chord))[:: 1 + len(chord) // _WIDE_STEPS]
        runs.append(_unknown(rows, run.action.shape[1], _WIDE / _WIDE_RUNS))
    return runs


def opened(region: Region, evidence: Evidence, legal: int) -> Region:
    """A band on one coordinate as a plain limit, if the first ``legal`` runs are never beyond it.

    Its far side would only say where the challengers stopped gaining, and would read as permission.
    """
    if len(region.axes) > 1 or not np.isfinite(region.shape.limits[0]).all():
        return region
    is_legal = evidence.run < legal
    held = (region.distance(evidence) <= 0) & is_legal
    for side, far in enumerate((-np.inf, np.inf)):
        limits = region.shape.limits.copy()
        limits[0, side] = far
        limit = replace(region, shape=replace(region.shape, limits=limits))
        if np.array_equal((limit.distance(evidence) <= 0) & is_legal, held):
            return limit
    return region


def with_room(region: Region, evidence: Evidence, demonstrations: int, legal: int) -> Region:
    """As near to what is legal as leaves room for the expert's next episode.

    The first runs of ``evidence`` are ``legal``, and the first of those are the demonstrations.
    Those that cross the region still do.
    """
    distance, nearest = region.distance(evidence), np.full(evidence.worth.size, np.inf)
    np.minimum.at(nearest, evidence.run, distance)
    clear = (nearest > 0) & (np.arange(nearest.size) < legal)
    shown = np.sort(nearest[:demonstrations][clear[:demonstrations]])[:_NEAREST]
    if not np.isfinite(shown[:1]).any():
        return region
    steps = distance[(evidence.run < demonstrations) & clear[evidence.run] & np.isfinite(distance)]
    spacing = np.ptp(shown[np.isfinite(shown)]) / max(shown.size - 1, 1)
    room = max(spacing, (np.quantile(steps, _RIM) - shown[0]) / demonstrations)
    by = max(room - shown[0], -nearest[clear].min()) + np.finfo("f4").resolution
    return replace(region, shape=region.shape.shrunk(by))
