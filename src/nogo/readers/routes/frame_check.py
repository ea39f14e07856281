"""Whether routes lie on a map, and what would make them. Every row of a log is checked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import bdtr

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.nav2 import TRANSPARENT_FLOOR, Map
from nogo.readers.routes.legs import thinned
from nogo.readers.routes.rows import Positions

_POINTS_AT_ONCE = 200_000
_SAMPLED_STRETCHES = 400  # spread over the log, on which each cure is tried
_STRETCH = 100  # points that are judged together for crossing a wall
_SPACING = 0.05  # metres of driving for each point that is checked, so that waiting counts once
_CHECKS_A_STEP = 8
_UNKNOWN = 0.2  # of a step into a wall, for a step onto unknown space
_MIN_STEPS = 2  # into a wall, for a stretch to misfit: one may be a wild fix
_GRAZE = 0.3  # metres by which a track or a map may be off
_FITS, _MOSTLY = 0.1, 0.5  # shares of stretches that misfit, for a warning and for a refusal
_BY_CHANCE = 0.01  # the sign test's level, for a cure of routes that mostly fit as they are
_SMALLEST = 0.03  # of the map's size: a cure that shrinks the routes further proves nothing
_NUDGED = 3.0  # metres of a route that are nudged together: too long to be nudged past a wall
_GROSS = 0.5  # of a route within walls, or `_FITS` of it off the map, is more than cutting a corner
_MIN_PERIOD = 3  # routes that misfit in turn, for that to be a period in another frame
_PIECE = 30.0  # metres of a trip that are set aside together, so that a long one is not all lost


def _steps(points: Floats) -> Floats:
    """The distance to the next point, or 0 across a gap in the log."""
    steps = np.hypot(*np.diff(points, axis=0).T)
    return np.asarray(steps * (steps <= 4 * np.quantile(steps, 0.9)))


def _blocked(floor: Map, points: Floats) -> Floats:
    """For each step, 1 if it leaves the map or crosses a wall.

    A route that only grazes one, as tracks with some error do, clears it when nudged aside.
    """
    steps = _steps(points)
    moves = np.diff(points, axis=0) * (steps > 0)[:, None]

    def wrong(which: Any, nudge: Any) -> Floats:
        shares = np.linspace(0, 1, _CHECKS_A_STEP, endpoint=False)[:, None, None]
        along = points[:-1][which] + shares * moves[which] + nudge
        at, inside = floor.frame.locate(along.reshape(-1, 2))
        bad = np.maximum(~inside | floor.occupied[at], _UNKNOWN * ~floor.free[at])
        return np.asarray(bad.reshape(_CHECKS_A_STEP, -1).max(0))

    bad = wrong(slice(None), 0)
    spans = np.unique(np.cumsum(steps) // _NUDGED, return_inverse=True)[1]
    doubtful, stuck = np.isin(spans, spans[bad > 0]), np.ones(spans[-1] + 1, bool)
    for turn in np.arange(8) * np.pi / 4:
        still = wrong(doubtful, _GRAZE * np.array([np.cos(turn), np.sin(turn)]))
        stuck &= np.bincount(spans[doubtful], still, stuck.size) > 0
    return np.asarray(bad * stuck[spans])


def _share(blocked: Floats) -> float:
    """The share of stretches that misfit."""
    sums = np.add.reduceat(blocked, np.arange(0, blocked.size, _STRETCH))
    return float((sums >= _MIN_STEPS).mean())


def _cures(floor: Map) -> dict[str, Callable[[Floats], Floats]]:
    frame = floor.frame
    left, right, bottom, top = frame.extent
    corner = np.array([left, bottom])
    return {
        "swapping x and y": lambda p: p[:, ::-1],
        "flipping y (y → -y)": lambda p: p * [1, -1],
        "flipping x (x → -x)": lambda p: p * [-1, 1],
        f"flipping y (y → {bottom + top:g} - y)": lambda p: p * [1, -1] + [0, bottom + top],
        f"flipping x (x → {left + right:g} - x)": lambda p: p * [-1, 1] + [left + right, 0],
        "reading the unit as millimetres (divide by 1000)": lambda p: p / 1000,
        "reading the unit as centimetres (divide by 100)": lambda p: p / 100,
        "reading the unit as feet (multiply by 0.3048)": lambda p: p * 0.3048,
        "reading the unit as pixels from the top left": lambda p: frame.metres(p[:, ::-1]),
        "reading the unit as pixels from the origin": lambda p: p * frame.resolution + corner,
        f"adding the map's origin ({left:g}, {bottom:g})": lambda p: p + corner,
        f"subtracting the map's origin ({left:g}, {bottom:g})": lambda p: p - corner,
    }


def _cure(floor: Map, points: Floats, misfit: float) -> str | None:
    """The change of frame or unit after which the routes would fit, if there is one."""
    stretch = np.arange(len(points)) // _STRETCH
    points = points[stretch % (stretch[-1] // _SAMPLED_STRETCHES + 1) == 0]
    # Any routes fit once they are shrunk into a corner, so the larger of two fits wins.
    changed = {cure: change(points) for cure, change in _cures(floor).items()}
    spans = {cure: float(moved.std(0).max()) for cure, moved in changed.items()}
    least = _SMALLEST * max(floor.frame.shape) * floor.frame.resolution
    if misfit <= _MOSTLY and floor.frame.locate(points)[1].mean() > 1 - _FITS:
        least = max(least, points.std(0).max() / 2)  # in another unit, they would fit much worse
    fits = {c: _share(_blocked(floor, changed[c])) if spans[c] > least else 1.0 for c in changed}
    best = min(fits, key=lambda cure: (round(fits[cure], 1), -round(spans[cure], 3), fits[cure]))
    is_clear = fits[best] < min(misfit / 4, _FITS) and misfit * len(points) > 1.5 * _STRETCH
    if misfit <= _MOSTLY:  # on a map with few walls, some flip fits a little better by chance
        before, after = np.round(np.array([misfit, fits[best]]) * len(points) / _STRETCH)
        # A route that is driven again misfits at the same place, which is no further evidence.
        hits = np.flatnonzero(_blocked(floor, points))
        entries = points[hits[np.diff(hits, prepend=-_STRETCH) >= _STRETCH / 2]]
        before = min(before, len(np.unique(entries // (2 * _GRAZE), axis=0)))
        is_clear &= bdtr(after, int(before + after), 0.5) < _BY_CHANCE
    return best if is_clear else None


def _strays(misfits: Bools, vehicle: Ints) -> Bools:
    """All pieces of a period in which most misfit, of one vehicle or all: some fit by chance."""
    strays = np.zeros_like(misfits)
    groups = [np.flatnonzero(vehicle == one) for one in np.unique(vehicle[misfits])]
    for own in [*groups, np.arange(misfits.size)] if groups else []:
        first, last = np.flatnonzero(misfits[own])[[0, -1]]
        period = own[first : last + 1]
        strays[period] |= period.size >= _MIN_PERIOD and misfits[period].mean() > _MOSTLY
    return strays


def _check_whole(name: str, floor: Map, points: Floats, blocked: Floats) -> None:
    """Refuse a log that is all in a wrong frame."""
    if (misfit := _share(blocked)) < _FITS:
        return
    at, inside = floor.frame.locate(points)
    if floor.transparent is not None and (floor.transparent[at] & inside).mean() > _MOSTLY:
        raise InputError(
            f"{name}: the routes run where the map is transparent. {TRANSPARENT_FLOOR}"
        )
    problem = f"{name}: {misfit:.0%} of the route stretches cross walls or leave the map"
    if cure := _cure(floor, points, misfit):
        raise InputError(
            f"{problem}, so they are in a wrong frame or of another map. They would fit after "
            f"{cure}."
        )


def _check_rest(name: str, points: Floats, blocked: Floats) -> None:
    """Routes that mostly misfit are refused. Fewer, all over the log, point to an old map."""
    if (misfit := _share(blocked)) < _FITS:
        return
    x, y = points[blocked.argmax()]
    problem = (
        f"{name}: {misfit:.0%} of the route stretches cross walls or leave the map, as at "
        f"({x:z.1f}, {y:z.1f})"
    )
    if misfit > _MOSTLY:
        raise InputError(
            f"{problem}, so they are in a wrong frame or of another map. Record poses in the "
            "map frame, in metres, not in odom. For a picture, check --resolution and --origin."
        )
    warn(f"{problem}. If the map is out of date, so are the zones.")


def check_frame(read: Positions, floor: Map) -> Positions:
    """Set aside the trips that do not fit the map. If that is the rule, refuse the log."""
    rows = thinned(read.points, _SPACING)
    if len(points := read.points[rows]) < 3:
        return read
    starts = range(0, len(points) - 1, _POINTS_AT_ONCE)
    blocked = np.concatenate([_blocked(floor, points[i : i + _POINTS_AT_ONCE + 1]) for i in starts])
    trip, along = read.trip[rows[:-1]], np.cumsum(_steps(points))
    blocked[(trip != read.trip[rows[1:]]) & floor.free[floor.frame.locate(points[:-1])[0]]] = 0
    begins = np.append(True, np.diff(trip) != 0)
    along -= along[begins][np.cumsum(begins) - 1]
    begins[1:] |= np.diff(along // _PIECE) != 0
    piece = np.cumsum(begins) - 1
    misfits = np.bincount(piece, blocked) >= _MIN_STEPS
    off = blocked * ~floor.frame.locate(points[:-1])[1]
    gross = np.bincount(piece, np.maximum(blocked / _GROSS, off / _FITS)) > np.bincount(piece)
    strays = _strays(misfits, read.vehicle[rows[:-1][begins]]) | (gross & misfits)
    table = read.log.table
    _check_whole(table.name, floor, points[:-1], blocked)
    strays &= strays.mean() <= _MOSTLY  # else the map is at fault, or is of a part of the site
    kept = ~strays[piece]
    _check_rest(table.name, points[:-1][kept], blocked[kept])
    if not strays.any():
        return read
    aside = strays[np.searchsorted(rows[:-1][begins], np.arange(len(read.trip)), "right") - 1]
    trips = [read.names[t] for t in np.unique(read.trip[aside])] if read.names else []
    which = f" of the trips {', '.join(trips[:8])}{', …' * bool(trips[8:])}" if trips else ""
    cure = _cure(floor, points[:-1][~kept], 1.0) if strays.sum() >= _MIN_PERIOD else None
    warn(
        f"{table.name}: {aside.sum():,} rows{which}, from {table.unit} "
        f"{table.lines[read.line[aside]].min():,}, are set aside. Unlike the rest they cross walls "
        "or leave the map, so they may be in a wrong frame."
        + (f" They would fit after {cure}." if cure else "")
    )
    return read.without(aside, "in routes that do not fit the map")
