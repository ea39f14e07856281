"""The evidence for a finished outline: who should have crossed it, and who went round."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from nogo.mdp.arrays import Floats, Ints
from nogo.readers.routes.read import Routes
from nogo.traffic import paths
from nogo.traffic.floor import share_through, under
from nogo.traffic.outlines import floor_in, middle, rings
from nogo.traffic.settings import Settings
from nogo.traffic.traffic import Traffic
from nogo.traffic.wander import Wander
from nogo.traffic.zone import Zone

_ROUTES = 8  # simulated for each leg: the expected legs are then right to a few percent
_BESIDE = 2.0  # cells beyond the usual berth within which a zone has bent a way
_LEAST_LOSS = 0.01  # metres


class _Loss(NamedTuple):
    cells: float
    way: Floats  # that was given up


class Testimony(NamedTuple):
    """A zone, and for each of its detours the line that was driven and then the direct way."""

    zone: Zone
    ways: list[Floats]


class Witnesses:
    """All the legs, planned round the masked zones, to be asked about one outline at a time.

    Attributes:
        room: the floor without those zones.
    """

    def __init__(
        self,
        traffic: Traffic,
        routes: Routes,
        masked: Sequence[shapely.Polygon],
        settings: Settings,
    ) -> None:
        self._traffic, self._routes, self._settings = traffic, routes, settings
        self._masked = {zone: self._in_cells(zone) for zone in masked}
        self.room = traffic.room(list(self._masked.values()))
        direct = dict(enumerate(traffic.direct))
        self._ways = direct | traffic.replanned(direct, traffic.open, self.room)
        self._wander = Wander(traffic.lines, list(self._ways.values()), traffic.berth, settings)
        self._tree = shapely.STRtree([shapely.LineString(line) for line in traffic.lines])

    def _in_cells(self, polygon: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(polygon, self._traffic.floor.cells.pixels)

    def crossing(self, polygon: shapely.Geometry) -> Ints:
        """The legs whose centre line enters a polygon."""
        return np.sort(self._tree.query(self._in_cells(polygon), "intersects"))

    def _asked(self, polygon: shapely.Polygon, legs: Ints) -> tuple[float, dict[int, _Loss]]:
        """How many of ``legs`` should have entered, and what each lost by going round."""
        traffic, own = self._traffic, self._in_cells(polygon)
        gaps, berth = traffic.gaps([own]), traffic.berth

        def apart(way: Floats) -> float:
            return float(under(gaps, way).min())

        without = shut = {i: self._ways[i] for i in legs.tolist()}
        if polygon in self._masked:
            room = traffic.room([cells for zone, cells in self._masked.items() if zone != polygon])
            bent = {
                i: traffic.direct[i]
                for i, way in shut.items()
                if min(apart(way), apart(traffic.direct[i])) < berth.usual + _BESIDE
            }
            without = shut | bent | traffic.replanned(bent, traffic.open, room)
        else:
            room, closed = self.room, traffic.room([own, *self._masked.values()])
            shut = without | traffic.replanned(without, room, closed)
        inside = gaps == 0
        rng, expected, lost = np.random.default_rng(self._settings.seed), 0.0, {}
        for i, way in without.items():
            distance, size = apart(way), paths.length(way)
            if distance <= self._wander.reach * size + berth.tight:
                expected += share_through(inside, self._wander.routes(room, way, _ROUTES, rng))
            if distance < berth.tight:
                longer = min(paths.length(shut[i]), paths.length(traffic.lines[i]))
                lost[i] = _Loss(longer - size, way)
        return expected, lost

    def zone(
        self, polygon: shapely.Polygon, evidence: float | None, period: Ints | None
    ) -> Testimony:
        """An outline's record, with no number yet. Only the legs of ``period`` speak for it."""
        floor, (legs, names, *_), timed = self._traffic.floor, self._routes, self._routes.one_clock
        period = np.arange(len(legs)) if period is None else np.sort(period)
        crossing, (expected, lost) = self.crossing(polygon), self._asked(polygon, period)
        for i in crossing:
            lost.pop(i, None)
        order = sorted(lost, key=lambda i: -lost[i].cells)
        order = [i for i in order if lost[i].cells * floor.cell >= _LEAST_LOSS]
        went_round = [(legs[i], round(lost[i].cells * floor.cell, 2)) for i in order]
        times = [time for leg, _ in went_round for time in leg.times[[0, -1]].round(3).tolist()]
        outline, *holes = rings(polygon)
        pixels = floor_in(polygon, floor)
        record = Zone(
            id=0,
            polygon=outline,
            holes=holes,
            centre=middle(pixels, floor.frame),
            area_m2=round(pixels[0].size * floor.pixel**2, 2),
            trips_detoured=len({leg.trip for leg, _ in went_round}),
            metres_lost=round(sum(metres for _, metres in went_round), 1),
            trips_crossed=len({legs[i].trip for i in crossing}),
            first_evidence=min(times) if timed and times else None,
            last_evidence=max(times) if timed and times else None,
            legs_expected=round(float(expected), 1),
            legs_seen=np.intersect1d(crossing, period).size,
            evidence=None if evidence is None else round(evidence, 1),
            accepted=evidence is None,
            detours=[
                {
                    "trip": names[leg.trip],
                    "time": round(float(leg.times[0]), 3) if timed else None,
                    "from": leg.points[0].round(2).tolist(),
                    "to": leg.points[-1].round(2).tolist(),
                    "metres_lost": metres,
                }
                for leg, metres in went_round
            ],
        )
        pairs = ((legs[i].points, floor.cells.metres(lost[i].way)) for i in order)
        return Testimony(record, [line for pair in pairs for line in pair])
