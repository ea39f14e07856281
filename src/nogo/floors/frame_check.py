"""Whether routes lie on a map, and what would make them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Floats
from nogo.readers.nav2 import Map

_CHECKED_POINTS = 40_000
_STRETCH = 100  # points that are judged together for crossing a wall
_CHECKS_A_STEP = 8
_UNKNOWN = 0.2  # of a step into a wall, for a step onto unknown space
_GRAZE = 0.3  # metres by which a track or a map may be off
_FITS, _MOSTLY = 0.1, 0.5  # shares of stretches that misfit, for a warning and for a refusal
_SMALLEST = 0.03  # of the map's size: a cure that shrinks the routes further proves nothing
_NUDGED = 3.0  # metres of a route that are nudged together: too long to be nudged past a wall


def _misfit(floor: Map, points: Floats) -> float:
    """The share of stretches that leave the map or cross a wall.

    A route that only grazes one, as tracks with some error do, clears it when nudged aside.
    """
    moves = np.diff(points, axis=0)
    steps = np.hypot(*moves.T)
    joined = steps <= 4 * np.quantile(steps, 0.9)

    def wrong(which: Any, nudge: Any) -> Floats:
        shares = np.linspace(0, 1, _CHECKS_A_STEP, endpoint=False)[:, None, None]
        along = points[:-1][which] + shares * (joined[:, None] * moves)[which] + nudge
        at, inside = floor.frame.locate(along.reshape(-1, 2))
        bad = np.maximum(~inside | floor.occupied[at], _UNKNOWN * ~floor.free[at])
        return np.asarray(bad.reshape(_CHECKS_A_STEP, -1).max(0))

    bad = wrong(slice(None), 0)
    spans = (np.cumsum(steps * joined) // _NUDGED).astype(int)
    doubtful, stuck = np.isin(spans, spans[bad > 0]), np.ones(spans[-1] + 1, bool)
    for turn in np.arange(8) * np.pi / 4:
        still = wrong(doubtful, _GRAZE * np.array([np.cos(turn), np.sin(turn)]))
        stuck &= np.bincount(spans[doubtful], still, stuck.size) > 0
    bad *= stuck[spans]
    return float((np.add.reduceat(bad, np.arange(0, bad.size, _STRETCH)) >= 2).mean())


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


def check_frame(name: str, floor: Map, points: Floats) -> None:
    """Refuse routes that do not fit the map, and name the change that would make them."""
    points = points[:_CHECKED_POINTS]
    if len(points) < 3 or (misfit := _misfit(floor, points)) < _FITS:
        return
    # Any routes fit once they are shrunk into a corner, so the larger of two fits wins.
    changed = {cure: change(points) for cure, change in _cures(floor).items()}
    spans = {cure: float(moved.std(0).max()) for cure, moved in changed.items()}
    least = _SMALLEST * max(floor.frame.shape) * floor.frame.resolution
    if misfit <= _MOSTLY and floor.frame.locate(points)[1].mean() > 1 - _FITS:
        least = max(least, points.std(0).max() / 2)  # in another unit, they would fit much worse
    fits = {cure: _misfit(floor, changed[cure]) if spans[cure] > least else 1.0 for cure in changed}
    best = min(fits, key=lambda cure: (round(fits[cure], 1), -round(spans[cure], 3), fits[cure]))
    problem = f"{name}: {misfit:.0%} of the route stretches cross walls or leave the map"
    if fits[best] < min(misfit / 4, _FITS) and misfit * len(points) > 1.5 * _STRETCH:
        raise InputError(
            f"{problem}, so they are in a wrong frame or of another "
            f"map. They would fit after {best}."
        )
    if misfit > _MOSTLY:
        raise InputError(
            f"{problem}, so they are in a wrong frame or of another map. Record poses in the "
            "map frame, in metres, not in odom. For a picture, check --resolution and --origin."
        )
    warn(f"{problem}. If the map is out of date, so are the zones.")
