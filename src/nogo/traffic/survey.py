"""What the routes say of a floor before any review: zones, candidates and temporary zones."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from nogo.mdp.arrays import Ints
from nogo.traffic import paths
from nogo.traffic.fitting import Outline, outlines
from nogo.traffic.floor import cells_in
from nogo.traffic.outlines import solid_parts
from nogo.traffic.periods import lapses
from nogo.traffic.search import Search
from nogo.traffic.traffic import Traffic
from nogo.traffic.validation import HeldOut, Validation, cross_validate


class Finding(NamedTuple):
    """An outline in metres, with the only legs that kept out or the reason not to mask it."""

    polygon: shapely.Polygon
    evidence: float
    period: Ints | None = None
    doubt: str | None = None


class Survey(NamedTuple):
    """The three kinds of finding, and what the zones did to routes that were held out."""

    zones: list[Finding]
    candidates: list[Finding]
    temporary: list[Finding]
    held_out: HeldOut


def _union(found: Sequence[Outline]) -> Any:
    return shapely.union_all([outline.polygon for outline in found])


def _by_time(
    traffic: Traffic, zones: list[Outline], tick: Callable[[], object]
) -> tuple[list[Outline], list[tuple[Outline, Ints]]]:
    """The ``zones`` that last, and the temporary ones with the legs of their periods."""
    settings, temporary = traffic.settings, list[tuple[Outline, Ints]]()
    tried: list[Any] = []
    for centre, period in lapses(traffic, [zone.polygon for zone in zones]):
        if len(tried) == settings.listed:
            break
        if shapely.dwithin(centre, tried, settings.docking * traffic.berth).any():
            continue
        found = outlines(Search(traffic, period, settings.threshold))
        zone = next((z for z in found if z.polygon.dwithin(centre, traffic.berth)), None)
        tried.append(centre if zone is None else zone.polygon)
        tick()
        if zone is None:
            continue
        # A zone within it lasts only if the other legs bear it out.
        if within := [z for z in zones if (z.polygon & zone.polygon).area > z.polygon.area / 2]:
            others = np.setdiff1d(np.arange(len(traffic.legs)), period)
            lasting = _union(outlines(Search(traffic, others, settings.threshold)))
            zones = [z for z in zones if z not in within or z.polygon.intersects(lasting)]
        rest = zone.polygon - _union(zones + [outline for outline, _ in temporary])
        if rest.area > settings.breaking * zone.polygon.area:
            temporary.append((zone._replace(polygon=rest), period))
    return zones, temporary


def _doubts(search: Search, zones: Sequence[Outline], held: Validation) -> list[str | None]:
    """For each zone, any reason to leave it to the user.

    The outermost route, or end, falls in a zone beside the traffic whenever it is held out, however
    true the zone is. So crossings count only against a zone that routes surround, and covered ends
    only against one that lies among the ends, within twice their usual spacing.
    """
    traffic, most = search.traffic, search.traffic.settings.max_blocked
    legs, ways = paths.tree_of(traffic.lines), paths.tree_of(traffic.direct(search.routes))
    trips, doubts = np.bincount(traffic.route)[traffic.route[search.routes]], []
    ends = np.vstack([traffic.lines[i][[0, -1]] for i in np.unique(traffic.route)])
    tree = KDTree(ends)
    margin = 2 * np.median(tree.query(ends, [2])[0])
    for k, (polygon, _, is_surrounded) in enumerate(zones):
        wanting = ways.query(polygon, "dwithin", traffic.berth)
        wanted, by_trips = wanting.size / trips.size, trips[wanting].sum() / trips.sum()
        crossed = legs.query(polygon, "intersects").size / len(traffic.lines)
        among = tree.query(np.column_stack(cells_in(polygon, traffic.room.shape)))[0] < margin
        reasons = {
            "crossed often": crossed > by_trips / 2,
            "few routes": held.is_found[k].mean() < 1 / 2
            or (is_surrounded and held.crosses[k].mean() > wanted / 2),
            # Where a single covered end would be too many, none does not clear the zone.
            "blocks routes": max(held.touches[k].sum(), 1) >= most * held.routes.size
            and among.mean() > traffic.settings.among_ends,
        }
        doubts.append(next((reason for reason, holds in reasons.items() if holds), None))
    return doubts


def _near_misses(search: Search, taken: Any) -> list[Outline]:
    settings, further = search.traffic.settings, copy.copy(search)
    least = settings.near_miss * settings.threshold
    found = outlines(further) if further.close(least) else []
    return [outline for outline in found if not outline.polygon.intersects(taken)][
        : settings.listed
    ]


def survey(traffic: Traffic, reach: float, is_timed: bool, tick: Callable[[], object]) -> Survey:
    """Search the floor. The mask will be grown by ``reach`` metres."""
    floor = traffic.floor

    def findings(outline: Outline, **more: Any) -> list[Finding]:
        parts = solid_parts(shapely.transform(outline.polygon, floor.cells.metres), floor)
        return [Finding(part, outline.evidence, **more) for part in parts]

    search = Search(traffic, np.arange(len(traffic.legs)), traffic.settings.threshold)
    zones = [outline for outline in outlines(search) if findings(outline)]
    tick()
    zones, temporary = _by_time(traffic, zones, tick) if is_timed else (zones, [])
    held = cross_validate(search, zones, reach / floor.cell, tick)
    doubts = _doubts(search, zones, held)
    judged = [
        f for zone, doubt in zip(zones, doubts, strict=True) for f in findings(zone, doubt=doubt)
    ]
    for outline in _near_misses(search, _union(zones + [outline for outline, _ in temporary])):
        judged += findings(outline, doubt="weak evidence")
    return Survey(
        [finding for finding in judged if not finding.doubt],
        [finding for finding in judged if finding.doubt],
        [finding for outline, period in temporary for finding in findings(outline, period=period)],
        held.summary(traffic, [doubt is None for doubt in doubts]),
    )
