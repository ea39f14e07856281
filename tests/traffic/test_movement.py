"""Slow zones and one-way lanes, and later logs against them, on a simulated site."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely
import simulated_fleets as fleets
from floor_plans import drawn
from scipy import stats
from simulated_routes import as_log

import nogo
from nogo.report.zone_sentences import zones_sentences
from nogo.traffic import paths, regions
from nogo.traffic.flows import Headed, separation
from nogo.traffic.scan import Discs

pytestmark = pytest.mark.slow

RADIUS = {"radius": 0.25}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Three aisles, of which the middle one is one-way, and a slow zone at their end."""
    racks = [shapely.box(4, y, 12, y + 0.8) for y in (2.2, 5)]
    path = drawn(tmp_path_factory.mktemp("store") / "map.yaml", (17, 8), 0.1, racks)[0]
    slow, lane = (shapely.box(13, 2, 16, 6), 0.4), (shapely.box(4, 3, 12, 5), np.pi)
    site = fleets.Site(path, [slow], [lane], [shapely.box(1.3, 3, 2.9, 5)])
    log = (fleet := fleets.Fleet(site, 0)).log(220, 0.04)
    return site, fleet, log, nogo.zones(path, log, **RADIUS)


def test_both_kinds_are_found_despite_stops_turns_and_rule_breakers(store):
    site, _, _, result = store
    assert np.min(fleets.zone_scores(site, result)) > 0.85
    (slow,), (lane,) = result.speed_zones, result.one_way_zones
    assert slow.speed_limit == 0.4 and slow.seconds_lost > 0 and lane.metres_lost > 0
    assert min(slow.evidence, lane.evidence) > result.threshold and lane.legs_kept > 20
    assert not result.mask[site.pixels([slow.shape.buffer(-0.5), lane.shape.buffer(-0.5)])].any()


def test_a_site_without_them_has_none_and_says_why(store):
    site = replace(store[0], slow=[], one_way=[])
    result = nogo.zones(site.path, fleets.Fleet(site, 1).log(150), **RADIUS)
    assert not result.speed_zones and not result.one_way_zones
    assert (
        sum(s.startswith(("No slow zone:", "No one-way lane:")) for s in zones_sentences(result))
        == 2
    )


def test_floor_that_nobody_needed_the_other_way_is_no_lane_and_no_times_give_no_limit(store):
    site, _, log, _ = store
    westwards = log.filter((pl.col("x").first() > pl.col("x").last() + 2).over("trip")).drop("t")
    result = nogo.zones(site.path, westwards, **RADIUS)
    assert not result.one_way_zones and "a log has no times" in " ".join(zones_sentences(result))


@pytest.mark.parametrize("keeps_right", [True, False])
def test_a_road_that_is_seen_in_passing_has_two_lanes_only_if_they_do_not_mix(keeps_right):
    rng, along, trips = np.random.default_rng(0), np.linspace(0, 30, 120), []
    for way in (1, -1) * 40:
        side = -way if keeps_right else rng.choice([-1, 1])
        across = side * np.interp(along, [0, 10, 20, 30], rng.uniform(0.3, 2.2, 4))
        trips.append(np.column_stack([along, across])[::way])
    lanes = nogo.zones(None, as_log(trips), resolution=0.2, **RADIUS).one_way_zones
    sides = {(round(np.cos(lane.direction)), np.sign(lane.centre[1])) for lane in lanes}
    assert sides == ({(1, -1), (-1, 1)} if keeps_right else set())


def test_the_separation_of_two_directions_is_hypergeometric():
    rows = [np.column_stack([np.full(40, y), np.arange(40.0)]) for y in (9, 10, 11, 12, 19, 20, 21)]
    lines = [row[::way] for row, way in zip(rows, (1, 1, 1, -1, 1, -1, -1), strict=True)]
    ahead = np.vstack([np.gradient(line, axis=0) for line in lines])
    disc, free = Discs(np.array([[10.0, 20.0]]), np.array([3.0])), np.ones((30, 40), bool)
    found = separation(
        Headed(paths.join(lines), ahead, (30, 40)), free, disc, np.array([[0, 1.0]]), 12.0
    )
    assert found == pytest.approx(-stats.hypergeom.logpmf(1, 7, 3, 4))


@pytest.mark.parametrize("degrees", [0, 33])
def test_the_best_rectangle_of_a_noisy_one_is_that_one(degrees):
    true = shapely.affinity.rotate(shapely.box(20, 10, 35, 50), degrees)
    inside = shapely.contains_xy(true, *np.indices((60, 60)))
    scores = np.where(inside, 1, -1) + np.random.default_rng(0).normal(0, 0.7, inside.shape)
    found = regions.rectangle(scores)[1]
    assert (found & true).area / (found | true).area > 0.88


def test_check_names_the_planted_violations_and_no_legal_trip(store, cli, tmp_path):
    site, fleet, _, result = store
    (log := fleet.log(110, 0.6)).write_csv("week.csv")
    result.save("out")
    outcome = cli("check", "out", "week.csv", "--json")
    listed = outcome._replace(code=0).json["violations"]
    true = fleets.planted(replace(site, keep_out=[zone.shape for zone in result.zones]), log)
    assert outcome.code == 1 and (tmp_path / "out" / "check.png").exists()
    assert len({unit for _, unit in true}) == 3 and true <= {(v["trip"], v["unit"]) for v in listed}
    for one in listed:
        own = log.filter(pl.col("trip") == int(one["trip"]))
        at = own.row(int((own["t"] - one["time"]).abs().arg_min()), named=True)
        assert at["lawless"] and at["vehicle"] == one["vehicle"] and str(one["zone"]) in one["rule"]
        assert np.hypot(at["x"] - one["place"][0], at["y"] - one["place"][1]) < 0.3
    log.filter(~pl.col("lawless")).write_csv("legal.csv")
    assert (
        cli("check", "out", "legal.csv")[:1] == (0,) and cli("check", "out", "none.csv").code == 2
    )


def test_decisions_on_both_kinds_hold_in_later_runs(store, tmp_path):
    site, _, log, result = store
    result.save(tmp_path)
    text = (tmp_path / "review.yaml").read_text().replace("speed_limit: 0.4", "speed_limit: 0.25")
    before, lanes = text.split("one_way_zones:\n")
    (tmp_path / "review.yaml").write_text(f"{before}one_way_zones:\n{lanes.replace('true', 'no')}")
    later = nogo.zones(
        site.path, log.filter(pl.col("trip") > 20), out=tmp_path, force=True, **RADIUS
    )
    assert [(z.id, z.speed_limit) for z in later.speed_zones] == [(result.speed_zones[0].id, 0.25)]
    assert not later.one_way_zones and [zone.kind for zone in later.rejected] == ["one-way"]


def test_real_cars_obey_the_lanes_of_the_other_half(data):
    scene = data / "scenes" / "taf_k733"
    log, half = pl.read_csv(scene / "routes.csv"), pl.col("trip").rank("dense") % 2 == 0
    result = nogo.zones(scene / "map.yaml", log.filter(half), radius=0.9)
    lanes = [r for r in nogo.check(result, log.filter(~half)).rules if "lane" in r["rule"]]
    assert sum(lane["trips"] for lane in lanes) >= 10 and not any(r["broken_by"] for r in lanes)
