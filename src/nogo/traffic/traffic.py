"""The legs on a floor: their distinct routes, the berth that they keep, and their shortest ways.

From here on points are (row, col) in planning cells, and lengths count cells.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.routes.legs import Track
from nogo.traffic import paths
from nogo.traffic.floor import Floor, cells_in
from nogo.traffic.legs import routes_of
from nogo.traffic.settings import ZoneSettings


class Traffic:
    """Legs, the longest first. ``berth`` is in metres, or None to measure it.

    Attributes:
        lines: each leg's points, a cell apart.
        route: for each leg, the first leg of its route.
        radius: the vehicle's.
        berth: how near its centre comes to what it avoids.
        berth_source: "measured", "given" or "assumed".
        lanes: the cells that were driven.
        off_walls: the cells that are clear of the walls.
        room: the cells that a way may use: both of those.
    """

    def __init__(
        self, floor: Floor, legs: Sequence[Track], berth: float | None, settings: ZoneSettings
    ) -> None:
        self.floor, self.settings, self.radius = floor, settings, floor.radius / floor.cell
        # In an order of their own, so that the order of logs and trips cannot change the result.
        self.legs = sorted(legs, key=lambda leg: (-round(leg.length, 6), leg.times[0]))
        self.lines = [floor.line(leg.points) for leg in self.legs]
        self.lengths = paths.lengths(self.lines)
        self.route = routes_of(floor, self.lines, settings)
        self.lanes = lanes = floor.lanes(self.lines)
        self.berth, self.berth_source = self.radius, "assumed"
        if berth is not None:
            self.berth, self.berth_source = berth / floor.cell, "given"
        elif (passes := self._wall_passes(lanes)).size >= settings.min_sample:
            measured = float(np.quantile(passes, settings.berth_quantile))
            self.berth, self.berth_source = max(measured, self.radius), "measured"
        self.off_walls = floor.clearance >= settings.wall_berths * self.berth
        self.room = self.off_walls | lanes
        self._direct: dict[int, Floats] = {}

    def _wall_passes(self, lanes: Bools) -> Floats:
        """How far from the walls the routes are, where their shortest ways bend round one."""
        routes = self.sample(np.unique(self.route), self.settings.held_out)
        docking, points = self.settings.docking * self.radius, [np.zeros((0, 2))]
        ways = self.plan((self.floor.clearance >= self.radius) | lanes, routes)
        for line, way in zip((self.lines[i] for i in routes), ways, strict=True):
            if way is not line:
                at = np.linalg.norm(line[:, None] - way[1:-1], axis=2).argmin(0)
                points.append(line[at[(at > docking) & (at < len(line) - docking)]])
        return np.asarray(
            ndimage.map_coordinates(self.floor.clearance, np.vstack(points).T, order=1)
        )

    def sample(self, legs: Ints, most: int) -> Ints:
        """At most so many of ``legs``, evenly spread, and none too short to show a detour."""
        legs = legs[self.lengths[legs] >= self.settings.docking * self.radius]
        return legs[np.linspace(0, legs.size - 1, min(legs.size, most)).astype(int)]

    def plan(self, free: Bools, legs: Ints) -> list[Floats]:
        """The corners of each leg's shortest way; the leg itself where there is none."""
        lines = [self.lines[i] for i in legs]
        ways = paths.between_ends(free, lines)
        return [line if way is None else way for line, way in zip(lines, ways, strict=True)]

    def direct(self, legs: Ints) -> list[Floats]:
        """The shortest ways with nothing closed."""
        new = np.setdiff1d(legs, list(self._direct))
        self._direct.update(zip(new.tolist(), self.plan(self.room, new), strict=True))
        return [self._direct[i] for i in legs.tolist()]

    def replan(self, legs: Ints, ways: Sequence[Floats], closed: Bools) -> list[Floats]:
        """``ways``, with a new one for each that enters the ``closed`` cells."""
        cut = np.flatnonzero([paths.enters(closed, way) for way in ways])
        new = dict(zip(cut.tolist(), self.plan(self.room & ~closed, legs[cut]), strict=True))
        return [new.get(k, way) for k, way in enumerate(ways)]

    def within_berth(self, outlines: Iterable[shapely.Geometry]) -> Bools:
        """The cells that a vehicle's centre stays off, to keep its berth from ``outlines``."""
        closed = np.zeros_like(self.room)
        for outline in outlines:
            closed[cells_in(outline.buffer(self.berth), closed.shape)] = True
        return closed

    def wander(self, legs: Ints, ways: Sequence[Floats]) -> float:
        """The w for which a route strays by w √(s (L - s)), at s along a way of length L."""
        ratios, settings = list[float](), self.settings
        for i, way in zip(legs, ways, strict=True):
            apart, along = paths.offsets_from(way, self.lines[i])
            ratios.append(
                float(apart @ apart) / max(float(along @ (paths.length(way) - along)), 1.0)
            )
        measured = np.sqrt(np.quantile(ratios or [0], settings.wander_quantile))
        return float(min(measured, settings.max_wander))
