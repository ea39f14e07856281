"""The mask stays as it is under what should not matter, and only what is solid is in it."""

import numpy as np
import polars as pl
import pytest
import shapely
from floor_plans import drawn
from simulated_routes import Drivers, as_log, as_trips, scores
from traffic.small_hall import BLOCKS, FRAME, overlap

import nogo
from nogo.readers.nav2 import read_nav2, write_mask
from nogo.report.zone_sentences import zones_sentences

pytestmark = pytest.mark.slow


def repeated(trips, times):
    rng = np.random.default_rng(0)
    return [trip + rng.normal(0, 0.02, trip.shape) for _ in range(times) for trip in trips]


def test_a_mirror_image_has_the_mirrored_mask(site, tmp_path):
    path, log, result = site
    write_mask(tmp_path / "mirror.yaml", ~read_nav2(path).free[:, ::-1], FRAME, "Mirrored")
    mirror = nogo.zones(tmp_path / "mirror.yaml", log.with_columns(x=12 - pl.col("x")), radius=0.25)
    assert overlap(mirror.mask[:, ::-1], result.mask) > 0.98


def test_a_route_counts_once_however_often_it_is_driven(site):
    path, log, result = site
    twice = nogo.zones(path, as_log(as_trips(log) * 2), radius=0.25)
    assert (twice.mask == result.mask).all() and twice.distinct_routes == result.distinct_routes
    for new, old in zip(twice.zones, result.zones, strict=True):
        assert (new.evidence, new.trips_detoured) == (old.evidence, 2 * old.trips_detoured)
    assert f"on {result.distinct_routes} distinct routes" in zones_sentences(twice)[0]


def test_one_taught_path_is_no_zone_wherever_the_vehicle_stops_on_it(site):
    along, rng = np.linspace(0, 1, 60), np.random.default_rng(0)
    path = np.column_stack([1 + 9 * along, 3 + 2 * np.sin(np.pi * along)])
    parts = [path[rng.integers(15) : rng.integers(45, 60)] for _ in range(40)]
    result = nogo.zones(site[0], as_log(repeated([path, *parts], 1)), radius=0.25)
    assert (result.distinct_routes, result.why_none) == (1, "too few legs")


@pytest.mark.parametrize("seed", range(3))
def test_a_few_routes_that_avoid_nothing_give_no_zone_when_repeated(site, seed):
    trips = Drivers(read_nav2(site[0]), seed=seed, style="curved").trips(20)
    assert not nogo.zones(site[0], as_log(repeated(trips, 8)), radius=0.25).zones


def test_one_route_that_crosses_all_day_keeps_a_zone_out_of_the_mask(site):
    path, log, _ = site
    shuttle = repeated([np.linspace([1, 4], [6, 4], 25)], 90)
    trips = [trip for pair in zip(as_trips(log), shuttle, strict=True) for trip in pair]
    result = nogo.zones(path, as_log(trips), radius=0.25)
    assert not result.centre_mask[FRAME.locate(shuttle[0])[0]].any() and result.zones


def test_the_cross_validated_share_foretells_that_of_new_trips(site):
    path, _, result = site
    others = Drivers(read_nav2(path), BLOCKS, seed=9).trips(300)
    covered = [result.centre_mask[FRAME.locate(trip)[0]] for trip in others]
    assert result.held_out["trips"] == 90
    assert result.held_out["blocked"] == pytest.approx(
        np.mean([c[[0, -1]].any() for c in covered]), abs=0.05
    )
    assert "Cross-validation on 90 trips" in " ".join(zones_sentences(result))


@pytest.mark.long
def test_a_short_log_leaves_an_undriven_aisle_to_the_user(tmp_path):
    racks = [shapely.box(x, 3, x + 1.5, 8) for x in (6, 9.5, 13)]
    path, hidden = drawn(tmp_path / "store.yaml", (20, 11), 0.1, hidden=racks)
    floor = read_nav2(path)
    trips = Drivers(floor, hidden, seed=0).trips(400)
    ends = floor.frame.locate(np.vstack([trip[[0, -1]] for trip in trips]))[0]
    doubts, blocked = set(), []
    for first in range(0, 180, 30):
        result = nogo.zones(path, as_log(trips[first : first + 30]), radius=0.25)
        doubts |= {zone.doubt for zone in result.candidates}
        blocked.append(result.centre_mask[ends].reshape(-1, 2).any(1).mean())
    assert np.mean(blocked) < 0.03 and "blocks routes" in doubts


def test_a_stair_between_two_doors_is_found_from_the_routes_round_it(tmp_path):
    wall, stair = shapely.box(0, 2, 12, 2.2), shapely.box(5.3, 2.2, 6.7, 6)
    path, hidden = drawn(tmp_path / "lobby.yaml", (12, 10), 0.05, [wall], [stair])
    floor = read_nav2(path)
    drivers = Drivers(floor, hidden, seed=2, style="wandering")
    ends = np.random.default_rng(0).uniform(-0.4, 0.4, (30, 2))
    trips = [drivers.drive([4 + a, 2.6], [8 + b, 2.6]) for a, b in ends]
    result = nogo.zones(path, as_log(trips), radius=0.25)
    assert scores(result.mask, hidden, floor)[1] > 0.8
    behind_the_wall = floor.frame.locate(np.array([[6, 1.0], [6, 1.9]]))[0]
    assert not result.mask[behind_the_wall].any()


def test_settings_are_used_and_stored(site, tmp_path):
    settings = nogo.ZoneSettings(threshold=500)
    result = nogo.zones(*site[:2], radius=0.25, settings=settings, out=tmp_path)
    assert not result.zones and result.threshold == 500
    assert nogo.zones(None, [], out=tmp_path, resume=True).threshold == 500


def test_connected_is_said_of_the_mask_that_nav2_is_given(site, tmp_path):
    path, log, _ = site
    x, y = log.select("x", "y").row(0)
    near = np.hypot(*(FRAME.metres(np.argwhere(np.ones(FRAME.shape))) - [x + 0.35, y]).T) < 0.08
    write_mask(tmp_path / "dot.yaml", near.reshape(FRAME.shape), FRAME, "A dot")
    square = [[0.3, 0.25], [0.3, -0.25], [-0.3, -0.25], [-0.3, 0.25]]
    own = nogo.zones(path, log, footprint=square)
    ends = FRAME.locate(np.vstack([trip[[0, -1]] for trip in as_trips(log)]))[0]
    assert own.connected and own.zones and not own.centre_mask[ends].any()
    with pytest.warns(nogo.NogoWarning, match="covers or parts"):
        assert not nogo.zones(path, log, footprint=square, merge=tmp_path / "dot.yaml").connected
