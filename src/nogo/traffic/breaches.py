"""The passes of legs through a zone, and by how much each breaks its rule. Lengths are metres."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from nogo.mdp.arrays import Bools, Floats, Ints, row_of_entries
from nogo.readers.routes.legs import SHORTEST, SPACING, Track
from nogo.traffic import paths
from nogo.traffic.flows import AGAINST, headings

EDGE = 0.15  # metres by which a zone's edge or a localisation is off, even with no jitter
_HELD = 1.0  # metres for which a speed or a heading must be held. A manoeuvre is shorter
_LENGTHS = 2  # of a vehicle, which a manoeuvre of a large one may take
_OVER = 1.15  # times a limit: learned limits are known no better


class Pass(NamedTuple):
    """Points ``first`` to ``end`` of all the legs'. ``size`` is at ``worst``, and 0 if legal."""

    leg: int
    first: int
    end: int
    worst: int
    size: float


class Driven:
    """Legs end to end. The vehicle has this ``radius``, and a position this standard deviation."""

    def __init__(self, legs: Sequence[Track], radius: float, jitter: float = 0.0) -> None:
        self.points, starts = paths.join([leg.points for leg in legs])
        self.times, self.leg = np.concatenate([leg.times for leg in legs]), row_of_entries(starts)
        self.jitter, self.tolerance = jitter, EDGE + 3 * jitter
        self._manoeuvre = max(_HELD, _LENGTHS * 2 * radius)

    def runs(self, at: Ints) -> Iterator[tuple[int, int]]:
        """Yield the first and the end of each unbroken run among some points."""
        cuts = np.flatnonzero((np.diff(at) > 1) | (np.diff(self.leg[at]) != 0)) + 1
        return ((int(run[0]), int(run[-1]) + 1) for run in np.split(at, cuts) if run.size)

    def _within(self, shape: shapely.Geometry) -> Iterator[tuple[int, int]]:
        radius = shapely.maximum_inscribed_circle(shape).length  # a narrow zone keeps a core
        shapely.prepare(core := shape.buffer(-min(self.tolerance, radius / 2)))
        (left, bottom, right, top), (x, y) = core.bounds, self.points.T
        near = np.flatnonzero((x > left) & (x < right) & (y > bottom) & (y < top))
        runs = self.runs(near[shapely.contains_xy(core, x[near], y[near])])
        return (run for run in runs if (run[1] - run[0]) * SPACING >= SHORTEST)

    def over(self, shape: shapely.Geometry, limit: float) -> Iterator[Pass]:
        """Yield the passes of a slow zone. The size is in m/s."""
        for first, end in self._within(shape):
            span = min(round(max(_HELD, limit) / SPACING), end - first - 1)
            points, times = self.points[first:end], self.times[first:end]
            seconds = np.maximum(times[span:] - times[:-span], 1e-9)
            chords = np.hypot(*(points[span:] - points[:-span]).T)
            k = int((sure := (chords - 3 * self.jitter) / seconds).argmax())
            size = float(chords[k] / seconds[k] - limit) * (sure[k] > _OVER * limit)
            yield Pass(int(self.leg[first]), first, end, first + k + span // 2, float(size))

    def against(self, shape: shapely.Geometry, direction: float) -> Iterator[Pass]:
        """Yield the passes of a one-way lane. The size is how far it was driven the wrong way."""
        unit, reach = [np.cos(direction), np.sin(direction)], round(self.tolerance / SPACING)
        for first, end in self._within(shape):
            is_wrong: Bools = headings(self.points[first:end], reach) @ unit < AGAINST
            wrong: Floats = np.cumsum(
                np.diff(self.points[first:end], axis=0) @ unit * -1.0 * is_wrong[1:]
            )
            is_held = wrong[-1] >= self._manoeuvre
            worst = first + int(np.searchsorted(wrong, wrong[-1] / 2))
            yield Pass(int(self.leg[first]), first, end, worst, float(wrong[-1] * is_held))
