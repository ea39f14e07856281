"""What the routes say of a floor before any review: zones, candidates and temporary zones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import special

from nogo.floors import outlines
from nogo.floors.floor import traced
from nogo.floors.routes import Routes
from nogo.floors.search import Piece, Search
from nogo.floors.settings import Settings
from nogo.floors.traffic import Traffic
from nogo.mdp.arrays import Floats, Ints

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


def survey(
    traffic: Traffic, routes: Routes, settings: Settings, tick: Callable[[], object]
) -> Survey:
    """Search the floor. ``routes`` holds the legs of ``traffic``, in the same order."""
    floor, wanted = traffic.floor, traced(traffic.floor.cells.shape, traffic.direct)

    def findings(pieces: Sequence[Piece], period: Ints | None = None) -> list[Finding]:
        shapes = [outlines.on_floor(piece.outline, floor, wanted) for piece in pieces]
        evidence = np.array([piece.seed.evidence for piece in pieces])
        return [
            Finding(zone, float(evidence[zone.intersects(shapes)].max(initial=0)), period)
            for zone in outlines.merged(shapes, floor, traffic.berth.tight * floor.cell)
        ]

    began = np.array([leg.times[0] for leg in routes.legs])
    read = np.unique(np.linspace(0, began.size - 1, settings.most_legs).round().astype(int))
    search = Search(traffic, read[np.argsort(began[read], kind="stable")], settings, tick)
    zones, temporary = findings(search.pieces), list[Finding]()
    if routes.one_clock:
        lines, ways = (
            shapely.STRtree(list(map(shapely.LineString, group)))
            for group in (traffic.lines, traffic.direct)
        )
        for i, zone in enumerate(zones):
            cells = shapely.transform(zone.polygon, floor.cells.pixels)
            passing, crossing = ways.query(cells, "intersects"), lines.query(cells, "intersects")
            zones[i] = zone._replace(period=lapsed(began, passing, crossing, settings))
        temporary = [zone for zone in zones if zone.period is not None]
        zones = [zone for zone in zones if zone.period is None]
        for seed, period in search.periods()[: settings.most_periods]:
            disc = shapely.Point(floor.cells.metres(seed.centre[None])[0]).buffer(
                seed.radius * floor.cell
            )
            if not any(disc.intersects(item.polygon) for item in temporary) and period.size:
                found = findings(Search(traffic, period, settings, tick).pieces, period)
                found = [item for item in found if disc.intersects(item.polygon)]
                temporary += _beside(found, zones + temporary, traffic)
    candidates = _beside(findings(search.near_misses()), zones + temporary, traffic)
    return Survey(zones, candidates, temporary, search.threshold)
