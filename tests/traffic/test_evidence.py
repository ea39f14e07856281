"""The three answers for floor, and the evidence behind each."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import shapely
import shapely.ops
import yaml
from floor_plans import drawn, rooms
from simulated_routes import STYLES, Drivers, as_log, scores

import nogo
from nogo.readers.nav2 import read_nav2
from nogo.report.zone_sentences import zones_sentences

pytestmark = pytest.mark.slow

BLOCK = shapely.box(5, 3, 7, 6)


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    path, block = drawn(
        tmp_path_factory.mktemp("yard") / "yard.yaml", (12, 9), 0.05, hidden=[BLOCK]
    )
    return path, read_nav2(path), block


def across(floor, hidden, count, seed=0):
    drivers, rng = Drivers(floor, hidden, seed=seed), np.random.default_rng(seed)
    return [drivers.drive([1, a], [11, b]) for a, b in rng.uniform(3.3, 5.7, (count, 2))]


def along_the_edges(floor, count):
    drivers, rng = Drivers(floor, seed=1), np.random.default_rng(1)
    sides = rng.choice([1.3, 7.7], (count, 1)) + rng.uniform(-0.6, 0.6, (count, 2))
    return [drivers.drive([1, a], [11, b]) for a, b in sides]


@pytest.mark.long
def test_each_detour_is_named_with_what_the_geometry_says_it_lost(yard):
    path, floor, block = yard
    trips = across(floor, block, 40)
    log = as_log(trips).with_columns(pl.format("run-{}", "trip").alias("trip"))
    result = nogo.zones(path, log, radius=0.25)
    (zone,) = result.zones
    assert min(scores(result.mask, block, floor)) > 0.7 and result.why_none is None
    assert 30 <= zone.legs_expected <= 40 and zone.legs_seen == 0
    assert zone.evidence > result.threshold and len(zone.detours) == zone.trips_detoured == 40
    for detour in zone.detours:
        points = trips[int(detour["trip"].removeprefix("run-"))]
        assert detour["from"] == pytest.approx(points[0], abs=0.2)
        # The way round a convex block is one side of the hull of the block and the two ends.
        ends = shapely.LineString(points[[0, -1]])
        hull = (BLOCK.buffer(0.33) | ends).convex_hull
        shorter = min(side.length for side in shapely.ops.split(hull, ends).geoms) - ends.length
        assert detour["metres_lost"] == pytest.approx(shorter - ends.length, abs=0.25)
    assert zone.metres_lost == pytest.approx(sum(d["metres_lost"] for d in zone.detours), abs=0.1)


def test_a_pillar_that_costs_next_to_nothing_is_found(tmp_path):
    pillar = shapely.Point(6, 4.5).buffer(0.35)
    path, hidden = drawn(tmp_path / "yard.yaml", (12, 9), 0.05, hidden=[pillar])
    trips = Drivers(read_nav2(path), hidden, seed=2, style="curved").trips(200)
    (zone,) = nogo.zones(path, as_log(trips), radius=0.25).zones
    assert pillar.buffer(0.6).contains(shapely.Polygon(zone.polygon))
    assert shapely.Polygon(zone.polygon).contains(pillar.centroid)
    assert zone.metres_lost / zone.trips_detoured < 0.3


def test_a_lawn_is_masked_so_far_back_that_driving_behind_it_does_not_pay(tmp_path):
    lawn = shapely.box(0, 0, 22, 22)
    path, hidden = drawn(tmp_path / "park.yaml", (30, 30), 0.1, hidden=[lawn])
    floor = read_nav2(path)
    drivers = Drivers(floor, hidden, seed=3, style="curved", cell=0.2)
    result = nogo.zones(path, as_log(drivers.trips(100)), radius=0.25)
    assert scores(result.mask, hidden, floor)[0] > 0.9
    obedient = Drivers(floor, result.mask, seed=4, cell=0.2).drive([2, 24], [24, 2])
    assert shapely.LineString(obedient).intersection(lawn.buffer(-1.5)).is_empty
    assert all(
        len(zone.polygon) < 60 and shapely.Polygon(zone.polygon).is_valid for zone in result.zones
    )


@pytest.mark.long
def test_drivers_who_avoid_nothing_hardly_ever_give_a_zone(tmp_path):
    path = rooms(tmp_path)
    logs = [as_log(Drivers(read_nav2(path), seed=6, style=style).trips(100)) for style in STYLES]
    found = [zone for log in logs for zone in nogo.zones(path, log, radius=0.25).zones]
    assert len(found) <= 1 and sum(zone.area_m2 for zone in found) < 1


def test_no_zone_comes_with_its_reason(yard):
    path, floor, _ = yard
    for count, reason in ((1, "too few legs"), (5, "too few legs"), (60, "no detours")):
        result = nogo.zones(path, as_log(along_the_edges(floor, count)), radius=0.25)
        assert result.why_none == reason and reason in zones_sentences(result)[0].lower()


def test_a_candidate_is_masked_once_it_is_accepted_and_stays_so(yard, cli):
    path, floor, block = yard
    others = along_the_edges(floor, 30)
    as_log(others + across(floor, block, 2)).write_csv("log.csv")
    command = "zones", path, "log.csv", "--radius", 0.25, "--out", "out", "--force"
    assert "Only near misses" in cli(*command).out
    first = nogo.load("out")
    (candidate,) = first.candidates
    centre = floor.frame.locate(np.array([candidate.centre]))[0]
    assert not first.mask.any() and not first.no_evidence[centre] and candidate.trips_detoured >= 2
    assert shapely.Polygon(candidate.polygon).intersects(BLOCK)

    review = yaml.safe_load(Path("out/review.yaml").read_text())
    review["candidates"][0] |= {"keep": True, "note": "the pit"}
    Path("out/review.yaml").write_text(yaml.safe_dump(review))
    for _ in range(2):
        printed = cli(*command, "--json").json
        (zone,) = printed["zones"]
        assert zone["accepted"] and zone["area_m2"] == candidate.area_m2
        assert not printed["candidates"] and read_nav2("out/keepout.yaml").occupied[centre]
        assert "the pit" in Path("out/review.yaml").read_text()
        as_log(across(floor, None, 30) + others).write_csv("log.csv")


@pytest.mark.parametrize(
    "after", [pytest.param(6, marks=pytest.mark.long), 20, pytest.param(60, marks=pytest.mark.long)]
)
def test_a_zone_that_was_lifted_is_listed_with_its_period(yard, after):
    path, floor, block = yard
    log = as_log(across(floor, block, 60) + across(floor, None, after, seed=1))
    result = nogo.zones(path, log, radius=0.25)
    (zone,) = result.temporary
    assert not result.mask.any() and result.why_none == "temporary"
    assert shapely.Polygon(zone.polygon).contains(BLOCK.centroid)
    assert zone.first_evidence < 100 and zone.legs_seen == 0 and zone.trips_crossed >= 0.75 * after
    assert zone.last_evidence == pytest.approx(log.filter(trip=59)["t"].max(), abs=100)
    assert "Kept out of only from" in " ".join(zones_sentences(result))
    assert all(candidate.trips_detoured for candidate in result.candidates)


def test_a_dock_inside_a_zone_stays_free_and_does_not_erase_it(yard):
    path, floor, block = yard
    docking = Drivers(floor).drive([6, 1], [6, 3.8])
    with pytest.warns(nogo.NogoWarning, match="left open, since routes begin or end there"):
        result = nogo.zones(path, as_log([*across(floor, block, 60), docking]), radius=0.25)
    assert result.connected and result.mask[block].mean() > 0.6
    assert not result.centre_mask[floor.frame.locate(docking)[0]].any()


def test_the_berth_is_measured_at_walls_and_can_be_set(tmp_path, cli):
    path, _ = drawn(tmp_path / "yard.yaml", (12, 9), 0.05, walls=[BLOCK])
    for radius in (0.25, 0.6):  # these drivers keep 0.08 m more, from the centre of a wall's pixel
        log = as_log(Drivers(read_nav2(path), radius=radius).trips(80))
        result = nogo.zones(path, log, radius=0.25)
        assert result.berth_source == "measured" and not result.zones
        assert result.berth == pytest.approx(radius + 0.055, abs=0.05)
    log.write_csv("log.csv")
    empty, block = drawn(tmp_path / "empty.yaml", (12, 9), 0.05, hidden=[BLOCK])
    command = "zones", empty, "log.csv", "--radius", 0.25, "--out", "out", "--force"
    assert "berth is 0.25 m" in cli(*command).out
    assumed = scores(nogo.load("out").mask, block, read_nav2(empty))
    assert "berth is 0.65 m" in cli(*command, "--berth", 0.65).out
    assert assumed[0] < 0.75 < 0.85 < min(scores(nogo.load("out").mask, block, read_nav2(empty)))
    assert "berth" in cli(*command, "--berth", 0.1).err


def test_the_evidence_is_stored_and_progress_reaches_its_end(yard, tmp_path):
    path, floor, block = yard
    steps, log = [], as_log(across(floor, block, 30))
    result = nogo.zones(path, log, radius=0.25, out=tmp_path, progress=lambda *s: steps.append(s))
    assert [done for done, _ in steps] == list(range(1, len(steps) + 1))
    assert all(done < total for done, total in steps[:-1]) and steps[-1][0] == steps[-1][1]
    loaded = nogo.load(tmp_path)
    for name in ("zones", "candidates", "legs", "berth", "berth_source", "threshold", "why_none"):
        assert getattr(loaded, name) == getattr(result, name)
    (feature,) = json.loads((tmp_path / "zones.geojson").read_text())["features"]
    assert feature["properties"]["legs_expected"] == result.zones[0].legs_expected > 20
