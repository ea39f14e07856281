"""The record of a finished outline: who should have crossed it, and who went round."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from nogo.mdp.arrays import Floats, Ints
from nogo.readers.routes.read import Routes
from nogo.traffic import paths
from nogo.traffic.outlines import floor_in, middle, rings
from nogo.traffic.survey import Finding
from nogo.traffic.traffic import Traffic
from nogo.traffic.zone import Zone


class Record(NamedTuple):
    """A zone, and for each of its detours the line that was driven and then the direct way."""

    zone: Zone
    ways: list[Floats]


def record(
    traffic: Traffic, routes: Routes, finding: Finding, expected: Ints,
    crossing: Ints, lost: Floats, ways: Sequence[Floats],
) -> Record:  # fmt: skip
    """Return that of a finding. ``lost`` and the direct ``ways`` are those of all the legs."""
    floor, legs, timed = traffic.floor, traffic.legs, routes.one_clock
    order = np.setdiff1d(expected[lost[expected] > 0], crossing)
    order = order[np.argsort(-lost[order], kind="stable")]
    times = [time for i in order for time in legs[i].times[[0, -1]].round(3).tolist()]
    (outline, *holes), pixels = rings(finding.polygon), floor_in(finding.polygon, floor)
    seen = crossing if finding.period is None else np.intersect1d(crossing, finding.period)
    zone = Zone(
        id=0,
        polygon=outline,
        holes=holes,
        centre=middle(pixels, floor.frame),
        area_m2=round(pixels[0].size * floor.pixel**2, 2),
        trips_detoured=len({legs[i].trip for i in order}),
        metres_lost=round(float(lost[order].sum()), 1),
        trips_crossed=len({legs[i].trip for i in crossing}),
        first_evidence=min(times) if timed and times else None,
        last_evidence=max(times) if timed and times else None,
        legs_expected=float(np.union1d(expected, seen).size),
        legs_seen=seen.size,
        evidence=round(finding.evidence, 1),
        routes_detoured=np.unique(traffic.route[order]).size,
        doubt=finding.doubt,
        detours=[
            {
                "trip": routes.names[legs[i].trip],
                "time": round(float(legs[i].times[0]), 3) if timed else None,
                "from": legs[i].points[0].round(2).tolist(),
                "to": legs[i].points[-1].round(2).tolist(),
                "metres_lost": float(lost[i]),
            }
            for i in order
        ],
    )
    pairs = ((legs[i].points, floor.cells.metres(ways[i])) for i in order)
    return Record(zone, [line for pair in pairs for line in pair])


def records(traffic: Traffic, routes: Routes, *stages: Sequence[Finding]) -> list[list[Record]]:
    """The records of each stage's findings, with no ids yet.

    The legs are planned round one stage after another. What a leg loses in a stage is shared by
    the findings that its old way enters or its new way bends round.
    """
    floor, everyone = traffic.floor, np.arange(len(traffic.legs))
    if not any(stages):
        return [[] for _ in stages]
    ways, driven = traffic.direct(everyone), paths.tree_of(traffic.lines)
    closed, found = np.zeros_like(traffic.room), []
    for findings in stages:
        shapes = [shapely.transform(finding.polygon, floor.cells.pixels) for finding in findings]
        closed = closed | traffic.within_berth(shapes)
        after = traffic.replan(everyone, ways, closed) if findings else ways
        lost = np.minimum(paths.lengths(after), traffic.lengths) - paths.lengths(ways)
        old, new, expected = paths.tree_of(ways), paths.tree_of(after), []
        for finding, shape in zip(findings, shapes, strict=True):
            bent = new.query(shape, "dwithin", traffic.berth + 1)
            own = np.union1d(old.query(shape, "dwithin", traffic.berth), bent[lost[bent] > 0])
            expected.append(own if finding.period is None else np.intersect1d(own, finding.period))
        shares = np.bincount(np.concatenate([everyone[:0], *expected]), minlength=everyone.size)
        metres = (lost * floor.cell / shares.clip(1)).round(2)
        crossings = [driven.query(shape, "intersects") for shape in shapes]
        found.append([
            record(traffic, routes, finding, own, crossing, metres, ways)
            for finding, own, crossing in zip(findings, expected, crossings, strict=True)
        ])  # fmt: skip
        ways = after
    return found
