"""Logs against masks and results, with violations whose sizes are known."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from plain_tasks import Winch
from traffic.small_hall import FRAME, X, Y, box

import nogo
from nogo.readers.nav2 import write_mask
from nogo.readers.routes.legs import Track, legs_of, stretches_of

pytestmark = pytest.mark.slow


def lines(heights, speed=1.0, noise=0.02, vehicles=3):
    """Simulated trips along x at these y, 100 s apart and at 5 Hz."""
    rng, x = np.random.default_rng(0), np.arange(1, 11, speed / 5)
    trips = (
        {"trip": k, "vehicle": f"r{k % vehicles}", "t": 100 * k + (x - 1) / speed}
        | {"x": rng.normal(x, noise), "y": rng.normal(y, noise, x.size)}
        for k, y in enumerate(heights)
    )
    return pl.concat(map(pl.DataFrame, trips))


@pytest.fixture
def mask(tmp_path):
    write_mask(tmp_path / "mask.yaml", box(5, 7, 2, 4), FRAME, "By hand.")
    return tmp_path / "mask.yaml"


@pytest.mark.parametrize(("radius", "sizes"), [(None, {"1": 0.6}), (0.5, {"1": 1.1, "2": 0.4})])
def test_the_size_is_the_metres_inside(mask, radius, sizes):
    found = nogo.check(mask, lines([5, 3.4, 4.1]), radius=radius)
    assert {v.trip: v.size for v in found.violations} == pytest.approx(sizes, abs=0.11)
    first = found.violations[0]
    assert (first.vehicle, first.unit) == ("r1", "m inside") and 104 < first.time < 106


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_noise_at_the_edge_and_a_wild_fix_accuse_nobody(mask, noise):
    log = lines([4.0] * 50, noise=noise).with_row_index()
    log = log.with_columns(y=pl.when(pl.col("index") == 25).then(3).otherwise("y")).drop("index")
    assert nogo.check(mask, log).violations == []


@pytest.mark.parametrize("vehicle", ["r0", "another"])
def test_a_fast_trip_in_a_sparse_log_is_no_jump(mask, vehicle):
    slow = lines([5.5] * 6, speed=0.3, vehicles=1).gather_every(5)
    fast = lines([3], speed=2).gather_every(5)
    fast = fast.with_columns(trip=pl.col("trip") + 9, t=pl.col("t") + 900, vehicle=pl.lit(vehicle))
    (one,) = nogo.check(mask, pl.concat([slow, fast])).violations
    assert one.trip == "9" and one.size == pytest.approx(1, abs=0.11)


def test_corners_are_no_jitter(mask):
    way = [(1, 1), (2, 1), (3, 1), (3, 2), (3, 3), (3, 4), (3, 5), (4, 5), (5, 5), (5, 6)]
    rng, (x, y) = np.random.default_rng(0), np.tile(way, (6, 1)).T
    turning = {"trip": np.arange(60) // 10 + 1, "vehicle": "r0", "t": np.arange(60.0) + 50}
    turning = pl.DataFrame(turning | {"x": rng.normal(x, 0.01), "y": rng.normal(y, 0.01)})
    log = pl.concat([lines([3.6]).gather_every(5), turning], how="vertical_relaxed")
    assert [one.trip for one in nogo.check(mask, log).violations] == ["0"]


def test_a_parked_vehicle_and_a_mask_that_is_all_zone(tmp_path):
    frame = replace(FRAME, shape=(20, 20))
    write_mask(tmp_path / "all.yaml", np.ones(frame.shape, bool), frame, "By hand.")
    (x, y), log = frame.metres(np.array([[9.5, 9.5]]))[0], lines([5, 5], vehicles=2)
    log = log.with_columns(
        x=pl.when(trip=1).then(x).otherwise("x"), y=pl.when(trip=1).then(y).otherwise("y")
    )
    (one,) = nogo.check(tmp_path / "all.yaml", log).violations
    assert (one.vehicle, one.size) == ("r1", pytest.approx(1, abs=0.11))


def test_an_empty_period_and_an_unapplied_review_exit_with_2(cli, tmp_path):
    lines([1, 6]).write_csv("log.csv")
    nogo.zones(None, "log.csv", radius=0.25, out="out")
    assert "No trip lies" in cli("check", "out", "log.csv", "--since", "9999").err
    (tmp_path / "out" / "review.yaml").write_text("zones: [{polygon: [[4, 0], [6, 0], [6, 2]]}]")
    for command in (("check", "out", "log.csv"), ("nav2", "out", "a.yaml", "--out", "b.yaml")):
        assert (outcome := cli(*command)).code == 2 and "not in force" in outcome.err


def test_a_painted_line_is_not_stepped_over(tmp_path):
    write_mask(tmp_path / "line.yaml", (np.abs(X - Y - 3) < 0.01) & (Y < 5), FRAME, "By hand.")
    found = nogo.check(tmp_path / "line.yaml", lines([*np.linspace(1, 4, 20), 6], speed=4))
    assert found.trips_at_fault == 20 and "20" not in {one.trip for one in found.violations}


@pytest.mark.parametrize(
    ("heights", "verdict", "since"),
    [
        ([4.2] * 9, "kept", None),
        ([4.2] * 5 + [3] + [4.2] * 9 + [3], "stray trips", None),
        ([4.2] * 12 + [3] * 6, "widely broken", 1205),
        ([3, 4.2, 4.2] * 6, "one vehicle", 5),
    ],
)
def test_a_stray_trip_is_told_from_a_zone_that_all_now_cross(mask, heights, verdict, since):
    (rule,) = nogo.check(mask, lines(heights)).rules
    assert (rule["verdict"], rule["trips"], rule["broken_by"]) == (
        verdict,
        len(heights),
        heights.count(3),
    )
    assert rule["since"] == (since and pytest.approx(since, abs=1))


def test_speeds_and_directions_are_measured(tmp_path):
    (review := tmp_path / "own.yaml").write_text(
        "speed_zones: [{speed_limit: 1, polygon: [[3, 0], [8, 0], [8, 2.5], [3, 2.5]]}]\n"
        "one_way_zones: [{direction_deg: 180, polygon: [[3, 3], [8, 3], [8, 5], [3, 5]]}]"
    )
    result = nogo.zones(None, lines([1, 6]), radius=0.25, review=review)
    fast, back = lines([1, 4], speed=1.5), lines([4]).with_columns(x=12 - pl.col("x"))
    found = nogo.check(result, [lines([1, 6]), fast, back]).violations
    assert [(v.trip[:5], v.unit) for v in found] == [
        ("log 2", "m/s over"),
        ("log 2", "m the wrong way"),
    ]
    assert found[0].size == pytest.approx(0.5, abs=0.1) and 4.4 < found[1].size < 5
    assert "not checked" in nogo.check(result, fast.drop("t")).notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.with_columns(x=pl.col("x") + 100), "No route lies on the mask"),
        (lambda log: log.with_columns(frame_id=pl.lit("odom")), "odom"),
        (lambda log: log.drop("y"), "needs columns for x and y"),
    ],
)
def test_a_log_that_cannot_be_judged_exits_with_2(mask, cli, change, message):
    change(lines([3], vehicles=1)).write_csv("log.csv")
    outcome = cli("check", mask, "log.csv")
    assert outcome.code == 2 and message in outcome.err and not outcome.out


def test_a_picture_of_the_user_is_not_replaced(mask, cli, tmp_path):
    lines([3]).write_csv("log.csv")
    (tmp_path / "check.png").write_text("mine")
    outcome = cli("check", mask, "log.csv", "--out", ".")
    assert outcome.code == 1 and "No picture" in outcome.err and "trip 0, vehicle r0" in outcome.out
    assert (tmp_path / "check.png").read_text() == "mine"


def test_stretches_are_the_legs_of_each_track():
    angles = np.linspace(0, 3, 30)
    arcs = [r * np.column_stack([np.cos(angles), np.sin(angles)]) for r in (3, 4, 5)]
    tracks = [Track(arc, 50 + angles * 5, 0) for arc in arcs]
    for track, (own,) in zip(tracks, stretches_of(tracks, np.array([0, 1, 0]), 2.0), strict=True):
        (leg,) = legs_of(track, 2.0)
        at = np.column_stack([np.interp(own.times, leg.times, axis) for axis in leg.points.T])
        assert np.abs(at - own.points).max() < 0.03 and own.length > 0.9 * leg.length


@pytest.mark.parametrize("has_actions", [True, False])
def test_episodes_against_a_finite_result(wall_result, cli, has_actions):
    (row, col), grid = wall_result.forbidden_cells[2], wall_result.about.grid
    cells = {"bold": [(row - 2, col), (row - 1, col), (row, col)], "wary": [(0, 0), (0, 1)]}
    rows = []
    for name, way in cells.items():
        states = list(map(grid.state, way))
        moves = [int(np.argmax(grid.targets[s] == t)) for s, t in pairwise(states)]
        rows += zip([name] * len(way), states, [*moves, None], strict=True)
    log = pl.DataFrame(rows, ["episode", "state", "action"], orient="row")
    (log if has_actions else log.drop("action")).write_csv("log.csv")
    wall_result.save("out")
    outcome = cli("check", "out", "log.csv", "--json")
    (one,) = outcome._replace(code=0).json["violations"]
    assert (outcome.code, one["trip"], one["time"]) == (1, "bold", 1)
    assert one["rule"] in map(str, wall_result.rules)


def test_episodes_against_a_continuous_result():
    task = Winch()
    kept, free = (task.episodes(driver, 20, 0) for driver in ("expert", "reckless"))
    result = nogo.learn_continuous(None, kept, others=free, names=task.labels)
    seen, taken, _ = kept[0]
    table = pl.DataFrame(np.column_stack([seen[:-1], taken]), task.labels, orient="row")
    hard = pl.when(pl.int_range(pl.len()).is_between(5, 7)).then(0.9).otherwise("torque")
    log = [
        table.with_columns(episode=pl.lit("a")),
        table.with_columns(torque=hard, episode=pl.lit("b")),
    ]
    (one,) = nogo.check(result, pl.concat(log)).violations
    assert (one.trip, one.time, one.size, one.rule) == ("b", 5, 3, str(result.rules[0]))
    with pytest.raises(nogo.InputError, match="has no actions"):
        nogo.check(result, [seen])
