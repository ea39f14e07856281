"""Slow zones and one-way lanes, and the check of later logs. See ledger.py.

The method was developed on other seeds of the first three sites, and on neither of the last two.
"""

import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import shapely
import simulated_fleets as fleets
from common import DATA, header, row, run_parts
from ledger import measured
from scenes import Scene

import nogo

warnings.simplefilter("ignore", nogo.NogoWarning)

DEPOT = DATA / "nav2" / "depot" / "depot.yaml"
SITES = {
    "aisles": fleets.aisles,
    "open hall": fleets.open_hall,
    "four rooms": fleets.four_rooms,
    "side store": fleets.side_store,
} | ({"depot": lambda *_: fleets.Site(DEPOT)} if DEPOT.exists() else {})
STYLES, SEEDS = ("curved", "grid", "wandering", "between stations"), range(100, 104)
RADIUS, TRIPS, BREAKING = 0.25, 300, 0.04


def judged(site, rules, log):
    """The planted violations and how many are named; the legal trips and how many are accused."""
    named = {(one.trip, one.unit) for one in nogo.check(rules, log).violations}
    legal = set(log.filter(~pl.col("lawless"))["trip"].cast(str))
    true = fleets.planted(site, log)
    return len(true), len(true & named), len(legal), len(legal & {trip for trip, _ in named})


def figures(name, seed, has_rules):
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), np.random.default_rng(seed)
        site = SITES[name](folder, rng)
        site = fleets.with_slow_zones(site, rng) if has_rules else replace(site, one_way=[])
        fleet = fleets.Fleet(site, seed, STYLES[seed % (len(STYLES) - has_rules)])
        result = nogo.zones(site.path, log := fleet.log(TRIPS, BREAKING), radius=RADIUS)
        found = {"counts": [len(result.speed_zones), len(result.one_way_zones)]}
        if not has_rules:
            return found
        (review := folder / "true.yaml").write_text(fleets.as_review(site))
        true = nogo.zones(site.path, log.filter(pl.col("trip") < 3), radius=RADIUS, review=review)
        later = fleet.log(TRIPS // 2, 0.3)
        found |= {"learned": judged(site, result, later), "true": judged(site, true, later)}
        return found | {"scores": fleets.zone_scores(site, result), "has_lanes": bool(site.one_way)}


def runs_of(has_rules):
    runs = measured("traffic", figures, [(n, seed, has_rules) for seed in SEEDS for n in SITES])
    return {name: [runs[name, seed, has_rules] for seed in SEEDS] for name in SITES}


def spread(values):
    return f"{np.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})" if len(values) else "-"


def found():
    header("site", "slow zones: precision", "recall", "lanes: precision", "recall")
    for name, runs in runs_of(True).items():
        slow = [run["scores"][0] for run in runs]
        lanes = [run["scores"][1] for run in runs if run["has_lanes"]]
        cells = ([[p for p, _ in own if p], [r for _, r in own]] for own in (slow, lanes))
        row(name, *(spread(values) for pair in cells for values in pair))


def nothing():
    header("site", "logs", "with a slow zone", "with a lane")
    for name, runs in runs_of(False).items():
        row(name, len(runs), *np.count_nonzero([run["counts"] for run in runs], axis=0))


def check():
    header("site", "learned zones: named", "accused", "true zones: named", "accused")
    for name, runs in runs_of(True).items():
        sums = (np.sum([run[rules] for run in runs], axis=0) for rules in ("learned", "true"))
        row(name, *(f"{s[k + 1]} of {s[k]}" for s in sums for k in (0, 2)))


def cars():
    """A pass is 3 m of a car's track in a lane. It obeys unless it ends further back."""
    header("learned from", "lanes", "m²", "passes of the other cars", "obey", "accused by check")
    scene = Scene(DATA / "scenes" / "taf_k733")
    log = pl.read_csv(scene.log)
    is_even = pl.col("trip").rank("dense") % 2 == 0
    for name, half in (("even cars", is_even), ("odd cars", ~is_even)):
        result, obeys = nogo.zones(scene.map, log.filter(half), radius=scene.radius), []
        for car in log.filter(~half).partition_by("trip"):
            points = car.select("x", "y").to_numpy()
            for lane in result.one_way_zones:
                own = points[shapely.contains_xy(lane.shape, points)]
                if len(own) and np.hypot(*(own[-1] - own[0])) >= 3:
                    obeys.append(
                        (own[-1] - own[0]) @ [np.cos(lane.direction), np.sin(lane.direction)] > 0
                    )
        checked = nogo.check(result, log.filter(~half))
        wrong = {one.trip for one in checked.violations if one.unit == "m the wrong way"}
        area = sum(lane.area_m2 for lane in result.one_way_zones)
        cells = len(obeys), f"{np.mean(obeys):.1%}", f"{len(wrong)} of {checked.trips}"
        row(name, len(result.one_way_zones), f"{area:.0f}", *cells)


def rows():
    header("rows", "trips", "seconds to check", "seconds for Polars to read the file")
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), np.random.default_rng(100)
        site = fleets.with_slow_zones(fleets.open_hall(folder, rng), rng)
        log = fleets.Fleet(site, 100).log(TRIPS, BREAKING)
        result, parts = nogo.zones(site.path, log, radius=RADIUS), []
        for k in range(1 + 10**6 // len(log)):
            moved = {axis: log[axis] + rng.normal(0, 0.02, len(log)) for axis in "xy"}
            parts.append(
                log.with_columns(trip=log["trip"] + k * TRIPS, t=log["t"] + k * 1e5, **moved)
            )
        pl.concat(parts).head(10**6).write_csv(file := folder / "week.csv", float_precision=3)
        nogo.check(result, log)  # compiles
        began, trips = time.perf_counter(), nogo.check(result, file).trips
        middle, count = time.perf_counter(), len(pl.read_csv(file))
        row(
            f"{count:,}",
            f"{trips:,}",
            f"{middle - began:.1f}",
            f"{time.perf_counter() - middle:.2f}",
        )


if __name__ == "__main__":
    parts = [found, nothing, check, rows, *[cars] * (DATA / "scenes").exists()]
    run_parts({part.__name__: part for part in parts}, sys.argv[1:])
