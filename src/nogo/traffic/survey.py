"""What the routes say of a floor before any review: zones, candidates and temporary zones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import special

from nogo.mdp.arrays import Floats, Ints
from nogo.readers.routes.read import Routes
from nogo.traffic import outlines
from nogo.traffic.floor import traced
from nogo.traffic.search import Piece, Search
from nogo.traffic.settings import Settings
from nogo.traffic.traffic import Traffic

_ROUGHLY = 0.1  # of its size: what is left of a finding beside a zone is a sliver below this width


class Finding(NamedTuple):
    """An outline in metres with its strongest disc's evidence, and the only legs that kept out."""

    polygon: shapely.Polygon
    evidence: float | None
    period: Ints | None = None


class Survey(NamedTuple):
    """The three kinds of finding, and the evidence that a zone needed."""

    zones: list[Finding]
    candidates: list[Finding]
    temporary: list[Finding]
    threshold: float


def lapsed(began: Floats, passing: Ints, crossing: Ints, settings: Settings) -> Ints | None:
    """The legs of the only period in which a zone held, if the crossings keep clear of one.

    Args:
        began: when each leg did.
        passing: the legs whose direct way enters the zone.
        crossing: the legs that drove through it.
        settings: the method's.
    """
    detours = began[np.setdiff1d(passing, crossing)]
    during = (began >= detours.min(initial=np.inf)) & (began <= detours.max(initial=-np.inf))
    # If times were unrelated to behaviour, the detours would be one unbroken run this rarely.
    chance = (crossing.size + 1) / special.comb(detours.size + crossing.size, crossing.size)
    clear = crossing.size >= settings.fewest_crossings and not during[crossing].any()
    return np.flatnonzero(during) if clear and chance < settings.lapse_by_chance else None


def _beside(found: Sequence[Finding], taken: Sequence[Finding], traffic: Traffic) -> list[Finding]:
    """What ``found`` adds to ``taken``, without slivers along its edge."""
    floor, others = traffic.floor, shapely.union_all([item.polygon for item in taken])
    return [
        item._replace(polygon=part)
        for item in found
        for part in outlines.tidied(item.polygon - others, floor)
        if not part.buffer(-_ROUGHLY * np.sqrt(item.polygon.area)).is_empty
        or part.area > item.polygon.area / 2
    ]


class _Surveyor:
    """Searches of one floor, over all of the time or a part of it."""

    def __init__(
        self, traffic: Traffic, routes: Routes, settings: Settings, tick: Callable[[], object]
    ) -> None:
        self._traffic, self._settings, self._tick = traffic, settings, tick
        self._wanted = traced(traffic.floor.cells.shape, traffic.direct)
        self._began = began = np.array([leg.times[0] for leg in routes.legs])
        read = np.unique(np.linspace(0, began.size - 1, settings.most_legs).round().astype(int))
        self._read = read[np.argsort(began[read], kind="stable")]
        self.search = Search(traffic, self._read, settings, tick)

    def findings(self, pieces: Sequence[Piece], period: Ints | None = None) -> list[Finding]:
        floor = self._traffic.floor
        shapes = [outlines.on_floor(piece.outline, floor, self._wanted) for piece in pieces]
        evidence = np.array([piece.seed.evidence for piece in pieces])
        return [
            Finding(zone, float(evidence[zone.intersects(shapes)].max(initial=0)), period)
            for zone in outlines.merged(shapes, floor, self._traffic.berth.tight * floor.cell)
        ]

    def _from(self, legs: Ints) -> list[Finding]:
        search = Search(self._traffic, legs, self._settings, self._tick)
        return self.findings(search.pieces, legs)

    def _dated(self, zones: Sequence[Finding]) -> list[Finding]:
        """``zones``, with a period for those whose rule breakers all came before or after it."""
        traffic, dated = self._traffic, []
        lines, ways = (
            shapely.STRtree(list(map(shapely.LineString, group)))
            for group in (traffic.lines, traffic.direct)
        )
        for zone in zones:
            cells = shapely.transform(zone.polygon, traffic.floor.cells.pixels)
            passing, crossing = ways.query(cells, "intersects"), lines.query(cells, "intersects")
            period = lapsed(self._began, passing, crossing, self._settings)
            dated.append(zone._replace(period=period))
        return dated

    def _outlasting(self, zones: list[Finding], passing: Finding, period: Ints) -> list[Finding]:
        """``zones``, less those within a temporary one that only its period bears out."""
        within = [z for z in zones if (z.polygon & passing.polygon).area > z.polygon.area / 2]
        if not within or period.size == self._read.size:
            return zones
        others = self._read[~np.isin(self._read, period)]
        lasting = shapely.union_all([item.polygon for item in self._from(others)])
        return [zone for zone in zones if zone not in within or zone.polygon.intersects(lasting)]

    def by_time(self, found: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
        """The zones of ``found`` that last, and the temporary zones of the floor."""
        floor, found = self._traffic.floor, self._dated(found)
        zones = [zone for zone in found if zone.period is None]
        temporary = [zone for zone in found if zone.period is not None]
        for seed, period in self.search.periods()[: self._settings.most_periods]:
            centre = shapely.Point(floor.cells.metres(seed.centre[None])[0])
            disc = centre.buffer(seed.radius * floor.cell)
            if not period.size or any(disc.intersects(item.polygon) for item in temporary):
                continue
            for item in self._from(period):
                if disc.intersects(item.polygon):
                    zones = self._outlasting(zones, item, period)
                    temporary += _beside([item], zones + temporary, self._traffic)
        return zones, temporary


def survey(
    traffic: Traffic, routes: Routes, settings: Settings, tick: Callable[[], object]
) -> Survey:
    """Search the floor. ``routes`` holds the legs of ``traffic``, in the same order."""
    surveyor = _Surveyor(traffic, routes, settings, tick)
    zones, temporary = surveyor.findings(surveyor.search.pieces), list[Finding]()
    if routes.one_clock:
        zones, temporary = surveyor.by_time(zones)
    near_misses = surveyor.findings(surveyor.search.near_misses())
    candidates = _beside(near_misses, zones + temporary, traffic)
    return Survey(zones, candidates, temporary, surveyor.search.threshold)
