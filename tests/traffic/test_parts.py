"""The search's geometry and statistics, against Shapely, closed forms and simulation."""

import numpy as np
import pytest
import shapely
from floor_plans import drawn
from scipy import stats

import nogo
from nogo.readers.nav2 import read_nav2
from nogo.readers.routes.legs import Track
from nogo.traffic import paths, scan
from nogo.traffic.fitting import smallest_rectangle
from nogo.traffic.floor import Floor
from nogo.traffic.legs import routes_of
from nogo.traffic.nearest import nearest_routes
from nogo.traffic.periods import gap_chance
from nogo.traffic.traffic import Traffic


@pytest.fixture(scope="module")
def floor(tmp_path_factory):
    path, _ = drawn(tmp_path_factory.mktemp("yard") / "yard.yaml", (12, 9), 0.05)
    return Floor(read_nav2(path), 0.25, 60_000)


def test_paths_are_within_two_percent_of_the_way_round_a_wall():
    free, rng = np.ones((100, 120), bool), np.random.default_rng(0)
    free[:70, 58:63] = False
    ends = np.stack(
        [rng.uniform([0, 0], [50, 40], (30, 2)), rng.uniform([0, 80], [50, 119], (30, 2))], 1
    )
    for (start, goal), path in zip(ends, paths.shortest_paths(free, ends), strict=True):
        exact = shapely.LineString([start, (69.5, 57.5), (69.5, 62.5), goal]).length
        assert paths.length(path) == pytest.approx(exact, rel=0.02)
    free[:, 60] = False
    assert paths.shortest_paths(free, ends[:1]) == [None]


def test_the_nearest_routes_are_shapelys_and_a_repeated_one_counts_once():
    ends = np.random.default_rng(1).uniform(0, 59, (12, 2, 2))
    lines = [paths.resample(pair, 0.2) for pair in ends]
    found = nearest_routes((60, 60), lines * 2, np.tile(np.arange(12), 2), 3)
    cells = shapely.points(np.argwhere(np.ones((60, 60))))
    exact = np.sort(shapely.distance(cells[:, None], shapely.linestrings(ends)))[:, :3]
    assert found.reshape(-1, 3) == pytest.approx(exact, abs=0.25)


def test_the_chance_of_entering_is_the_bridges_and_walls_concentrate_it():
    way, room = np.array([[50.0, 0], [50, 100]]), np.ones((101, 101), bool)
    discs = scan.Discs(np.array([[53.0, 50], [50, 50], [95, 50]]), np.array([4.0, 2, 4]))
    chance, inside = scan.chances(way, room, room, discs, 0.2)
    bridge = stats.truncnorm(-2, 2, scale=0.2 * 50 + 0.5)
    assert chance == pytest.approx([*np.diff(bridge.cdf([[-1, 7], [-2, 2]])).ravel(), 0], abs=0.01)
    assert inside.tolist() == [True, True, False]
    room[:49] = room[52:] = False
    assert scan.chances(way, room, room, discs, 0.2)[0][1] == 1
    assert scan.chances(way, room, room, discs, 0.2)[1].tolist() == [False, True, False]


def test_a_route_is_the_same_backwards_with_noise_and_in_part(floor):
    along, rng = np.linspace(0, 1, 100), np.random.default_rng(0)
    arc = np.column_stack([1 + 10 * along, 4 + np.sin(np.pi * along)])
    noisy = arc + rng.normal(0, 0.03, arc.shape)
    lines = [arc, arc[::-1], noisy, arc[20:70], arc + np.array([0, 0.5]), arc[[0, -1]]]
    assert routes_of(floor, list(map(floor.line, lines)), nogo.ZoneSettings()).tolist() == [
        0,
        0,
        0,
        0,
        4,
        5,
    ]


def test_the_wander_of_brownian_like_bows_is_measured(floor):
    along, sizes = np.linspace(0, 1, 200), np.linspace(0, 0.2, 101)
    bows = [
        np.column_stack([1 + 10 * along, 4 + w * 10 * np.sqrt(along * (1 - along))]) for w in sizes
    ]
    traffic = Traffic(floor, [Track(bow, along, 0) for bow in bows], None, nogo.ZoneSettings())
    legs = np.arange(sizes.size)
    assert traffic.wander(legs, traffic.direct(legs)) == pytest.approx(0.6 * 0.2, rel=0.03)


def test_the_smallest_rectangle_is_shapelys():
    angles = np.radians(np.arange(360))
    for seed in range(20):
        points = np.random.default_rng(seed).normal(0, [5, 2], (15, 2))
        box = smallest_rectangle((points @ [np.cos(angles), np.sin(angles)]).max(0))
        assert box.buffer(1e-6).contains(shapely.MultiPoint(points))
        exact = shapely.oriented_envelope(shapely.MultiPoint(points)).area
        assert box.area == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(("entries", "share"), [(3, 0.8), (6, 0.55), (20, 0.3)])
def test_the_chance_of_a_long_gap_is_that_of_uniform_times(entries, share):
    times = np.sort(np.random.default_rng(0).random((200_000, entries)))
    longest = np.diff(times, prepend=0, append=1).max(1)
    assert gap_chance(entries, np.array(share)) == pytest.approx((longest > share).mean(), rel=0.06)


@pytest.mark.parametrize("wrong", [{"folds": 1}, {"folds": 2.5}, {"obedience": 1}, {"cells": "9"}])
def test_a_setting_out_of_range_is_named(wrong):
    with pytest.raises(nogo.InputError, match=next(iter(wrong))):
        nogo.ZoneSettings(**wrong)
