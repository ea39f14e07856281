"""How fast the legs went, and how fast they would have gone with no rule.

That is the leg's own top speed, less what any vehicle loses near a stop, in a turn and in a narrow
place. Those losses are measured on the log. Lengths are in metres here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nogo.mdp.arrays import Floats, Ints
from nogo.readers.routes.legs import SPACING, Track
from nogo.traffic.floor import Floor, under
from nogo.traffic.regions import WIDEST, widths
from nogo.traffic.settings import ZoneSettings

_WINDOW = 0.3  # metres to either side over which a speed is taken: ten times the usual noise
_TURN = 0.5  # metres to either side over which a turn is measured
_DIP = 1.0  # metres to either side, of whose speed a stop has less than half
_CLASS = 1.25  # the ratio between two classes of bend, width or clearance


def _span(values: Floats, metres: float) -> Floats:
    """Return the change from so many metres before each point of a leg to as many after it."""
    at, reach = np.arange(len(values)), max(round(metres / SPACING), 1)
    return values[np.minimum(at + reach, at[-1])] - values[np.maximum(at - reach, 0)]


def speeds_of(leg: Track, window: float = _WINDOW) -> Floats:
    """Return the speed at each point. A chord is used, since noise lengthens a path."""
    return np.hypot(*_span(leg.points, window).T) / np.maximum(_span(leg.times, window), 1e-9)


class Profiles(NamedTuple):
    """The points of some legs: where they are, whose, and their ``speed`` and ``free`` speed."""

    points: Floats
    leg: Ints
    speed: Floats
    free: Floats


def _usual(room: Floats, speed: Floats, settings: ZoneSettings) -> Floats:
    """Return for each point the speed that is reached with as little ``room``, or with less."""
    classes = np.unique(np.floor(np.log(room) / np.log(_CLASS)), return_inverse=True)[1]
    groups = np.split(speed[np.argsort(classes)], np.cumsum(np.bincount(classes))[:-1])
    usual = np.array([np.quantile(own, settings.high_quantile) for own in groups])
    is_known = np.bincount(classes) * SPACING >= settings.min_sample * _WINDOW
    usual = np.maximum.accumulate(usual * is_known)
    return np.where(usual > 0, usual, speed.max() * ~is_known.any())[classes]


def _with_braking(most: Floats, acceleration: float) -> Floats:
    """Return the highest speeds that stay under ``most`` with this acceleration."""
    ramp = 2 * acceleration * SPACING * np.arange(most.size)
    after = np.minimum.accumulate(most**2 - ramp) + ramp
    before = np.minimum.accumulate((most**2 + ramp)[::-1])[::-1] - ramp
    return np.sqrt(np.minimum(after, before).clip(0))


def profiles(
    floor: Floor, clearance: Floats, legs: Sequence[Track], settings: ZoneSettings
) -> Profiles:
    """``clearance`` is each planning cell's distance in cells from what vehicles keep off."""
    points, speeds = np.vstack([leg.points for leg in legs]), list(map(speeds_of, legs))
    aheads = [_span(leg.points, _WINDOW) for leg in legs]
    turns = [np.abs(_span(np.unwrap(np.arctan2(*ahead.T)), _TURN)) for ahead in aheads]
    cells, ahead = floor.cells.pixels(points), np.vstack(aheads)[:, ::-1] * [-1, 1]
    rooms = (
        1 / (np.concatenate(turns) + _CLASS - 1),
        under(clearance, cells).clip(1 / 2),
        widths(clearance, cells, ahead, WIDEST * floor.radius / floor.cell).sum(0) + 1,
    )
    speed, sizes = np.concatenate(speeds), list(map(len, speeds))
    usual = np.min([_usual(room, speed, settings) for room in rooms], axis=0)
    # The gentle ones count, since some legs begin or end at full speed.
    out = round(_TURN / SPACING)
    ramps = [own[[min(out, own.size - 1), -min(out + 1, own.size)]] ** 2 for own in speeds]
    acceleration = float(np.quantile(ramps, 1 - settings.high_quantile)) / (2 * _TURN)
    free = []
    for leg, own, most in zip(legs, speeds, np.split(usual, np.cumsum(sizes)[:-1]), strict=True):
        around = ndimage.grey_closing(own, 2 * round(_DIP / SPACING) + 1, mode="nearest")
        most[speeds_of(leg, _WINDOW / 2) < around / 2] = 0
        most[[0, -1]] = 0
        top = np.quantile(own, settings.high_quantile)
        free.append(np.minimum(_with_braking(most, acceleration), max(top, around.max() / _CLASS)))
    return Profiles(points, np.repeat(np.arange(len(legs)), sizes), speed, np.concatenate(free))
