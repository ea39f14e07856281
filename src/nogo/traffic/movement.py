"""The slow zones and the one-way lanes of a floor, each with the record of its legs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from nogo.mdp.arrays import Bools, Ints, row_of_entries
from nogo.readers.routes.legs import SPACING
from nogo.readers.routes.read import Routes
from nogo.traffic import paths
from nogo.traffic.breaches import Driven, Pass
from nogo.traffic.evidence import Record, record
from nogo.traffic.floor import distance_to
from nogo.traffic.flows import AGAINST, headings
from nogo.traffic.one_way import Lane, one_way_lanes, prevails
from nogo.traffic.slow import SlowZone, slow_zones
from nogo.traffic.survey import Finding
from nogo.traffic.traffic import Traffic


def _breaking(passes: Sequence[Pass]) -> Ints:
    return np.unique([one.leg for one in passes if one.size]).astype(int)


def _slow(traffic: Traffic, routes: Routes, driven: Driven, found: SlowZone) -> Record:
    polygon, evidence, limit, usual = found
    passes, lost = list(driven.over(polygon, limit)), np.zeros(len(traffic.legs))
    parts = list(traffic.lines)
    for leg, first, end, *_ in passes:
        lost[leg] += (end - first) * SPACING * (1 / limit - 1 / usual)
        parts[leg] = traffic.floor.cells.pixels(driven.points[first:end])
    legs = np.unique([one.leg for one in passes]).astype(int), _breaking(passes)
    zone, ways = record(traffic, routes, Finding(polygon, evidence), *legs, lost.round(1), parts)
    seconds = [d | {"metres_lost": 0.0, "seconds_lost": d["metres_lost"]} for d in zone.detours]
    zone = replace(zone, metres_lost=0.0, seconds_lost=zone.metres_lost, detours=seconds)
    zone = replace(zone, kind="speed", legs_kept=legs[0].size - legs[1].size)
    return Record(replace(zone, speed_limit=limit, usual_speed=usual), ways)


def _lanes(
    traffic: Traffic, routes: Routes, driven: Driven, lanes: Sequence[Lane], closed: Bools
) -> list[Record]:
    floor, everyone, found = traffic.floor, np.arange(len(traffic.legs)), []
    ways = traffic.replan(everyone, traffic.direct(everyone), closed)
    lost = ((traffic.lengths - paths.lengths(ways)) * floor.cell).clip(0).round(2)
    lines = [floor.cells.metres(paths.resample(way, 1.0)) for way in ways]
    (points, starts), ahead = paths.join(lines), np.vstack([headings(line, 1) for line in lines])
    for polygon, evidence, direction in lanes:
        unit, passes = [np.cos(direction), np.sin(direction)], [*driven.against(polygon, direction)]
        opposes = (ahead @ unit < AGAINST) & shapely.contains_xy(polygon, points)
        legs = np.unique(row_of_entries(starts)[opposes]), _breaking(passes)
        zone, own = record(traffic, routes, Finding(polygon, evidence), *legs, lost, ways)
        chords = (
            (one.leg, driven.points[one.end - 1] - driven.points[one.first]) for one in passes
        )
        kept = {leg for leg, chord in chords if chord @ unit > -AGAINST * np.hypot(*chord)}
        zone = replace(zone, kind="one-way", direction=direction, legs_kept=len(kept))
        if prevails(np.array([len(kept), legs[1].size]), traffic.settings):
            found.append(Record(zone, own))
    return found


def movement_rules(cut: Traffic, routes: Routes, keep_outs: Bools) -> list[Record]:
    """Return them, given the pixels of the ``keep_outs``.

    The legs that were ``cut`` at errands are taken whole here, as a lane can cause a way round.
    """
    floor, traffic = cut.floor, cut
    if len(cut.legs) != len(routes.legs):
        traffic = Traffic(floor, routes.legs, cut.berth * floor.cell, cut.settings)
    apart = distance_to(floor.coarse(keep_outs) > 1 / 2)
    clearance = np.minimum(floor.clearance, apart)
    slow = slow_zones(traffic, clearance) if routes.timed else []
    lanes = one_way_lanes(traffic, clearance)
    if not (slow or lanes):
        return []
    driven, closed = Driven(traffic.legs, floor.radius), (apart < traffic.berth) & ~traffic.lanes
    found = [_slow(traffic, routes, driven, zone) for zone in slow]
    found += _lanes(traffic, routes, driven, lanes, closed) if lanes else []
    # A route has one vote, but a rule that is often broken on one route is none.
    most = traffic.settings.breaking
    return [r for r in found if (r.zone.legs_seen or 0) <= most * (r.zone.legs_kept or 0)]
