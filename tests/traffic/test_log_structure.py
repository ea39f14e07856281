"""What a log's structure says of its rows: frames, floors, clocks, placeholders and copies."""

import numpy as np
import polars as pl
import pytest
import shapely
from floor_plans import drawn
from PIL import Image
from simulated_routes import as_log

import nogo
from nogo.readers import text
from nogo.readers.nav2 import read_nav2
from nogo.readers.routes.positions import read_positions
from nogo.readers.routes.read import read_routes

TRIP, ROW = pl.col("trip"), pl.int_range(pl.len())


@pytest.fixture
def log(site):
    return site[1].filter(TRIP < 20)


@pytest.fixture
def routes(site):
    def read(sources, with_map=True, columns=None, **options):
        floor = read_nav2(site[0]) if with_map else None
        return read_routes(sources, floor, columns, (None, None), 2.0, **options)

    return read


def assert_same(one, other):
    assert len(one.names) == len(other.names) and len(one.legs) == len(other.legs)
    first, second = (sorted(r.legs, key=lambda leg: leg.points[0].tolist()) for r in (one, other))
    for a, b in zip(first, second, strict=True):
        np.testing.assert_allclose(a.points, b.points, atol=1e-6)


def test_odom_needs_the_users_word_to_go_on_a_map_or_beside_another_run(log, routes):
    odom = log.with_columns(frame_id=pl.lit("odom"))
    for sources, with_map in ((odom, True), ([odom[:400], odom[400:]], False)):
        with pytest.raises(nogo.InputError, match="--frame odom"):
            routes(sources, with_map)
    with pytest.warns(nogo.NogoWarning, match="frame odom, which drifts"):
        routes(odom, False)
    assert_same(routes(odom, frame="odom"), routes(log))
    both = pl.concat(
        [odom.with_columns(pl.col("x") + 1), log.with_columns(frame_id=pl.lit("/map"))]
    )
    assert routes(both).read[0]["set_aside"] == {"in the frame odom": len(log)}


@pytest.mark.parametrize(
    ("column", "names", "chosen"),
    [
        ("Floor", (1, 2), {"map_id": "1"}),
        ("current_floor_no", (1, 2), {"map_id": "1"}),
        ("agvPosition.mapId", ("hall", "loft"), {"map_id": "Hall"}),
        ("z", (0.02, 4.0), {"map_id": "z=0"}),
        ("frame_id", ("a/map", "b/map"), {"frame": "a/map"}),
    ],
)
def test_two_floors_are_refused_until_one_is_chosen(log, routes, column, names, chosen):
    floors = [log.filter(i == TRIP % 2).with_columns(**{column: pl.lit(names[i])}) for i in (0, 1)]
    for sources in (pl.concat(floors), floors):
        with pytest.raises(nogo.InputError, match=r"--map-id|--frame"):
            routes(sources)
        if "map_id" in chosen or sources is not floors:  # a log in another frame is refused
            assert_same(routes(sources, **chosen), routes(floors[0]))


def test_terrain_is_no_floor_and_a_column_can_be_passed_over(log, routes):
    assert_same(routes(log.with_columns(z=pl.col("x") / 2)), routes(log))
    assert_same(routes(log.with_columns(level=TRIP), columns={"map": ""}), routes(log))


@pytest.mark.parametrize("change", [lambda t: t, lambda t: t.reverse(), lambda t: t.sort("t")])
@pytest.mark.parametrize("form", ["%H:%M:%S%.3f", "%I:%M:%S%.3f %p"])
def test_times_of_day_go_on_past_midnight(log, change, form):
    clock = pl.from_epoch(((pl.col("t") + 86_300) * 1e3).round().cast(int), "ms").dt.strftime(form)
    read = read_positions(change(log.with_columns(t=clock)), None)
    np.testing.assert_allclose(read.clock, log["t"].to_numpy() + 86_300, atol=1e-3)


def test_seconds_of_the_day_do_too_and_a_long_pause_stays_one(log):
    read = read_positions(log.with_columns((pl.col("t") + 86_395) % 86_400), None)
    np.testing.assert_allclose(read.clock, log["t"].to_numpy() + 86_395, atol=1e-6)
    day = {"t": ["06:00:00", "06:00:01", "20:00:00", "20:00:01"], "x": [0, 1, 2, 3], "y": [0] * 4}
    assert np.ptp(read_positions(day, None).clock) == 14 * 3600 + 1


@pytest.mark.parametrize("place", [(0.0, 0.0), (-9999.0, -9999.0), (6.0, 4.0)])
@pytest.mark.parametrize("lost", [ROW % 3 == 1, ROW % 200 < 30])
def test_a_placeholder_for_no_fix_is_set_aside(log, routes, place, lost):
    marked = log.with_columns(
        pl.when(lost).then(value).otherwise(axis).alias(axis)
        for axis, value in zip("xy", place, strict=True)
    )
    assert_same(routes(marked), routes(log.filter(~lost)))


def test_a_fix_column_is_heeded_and_a_dock_is_no_placeholder(log, routes):
    lost = ROW % 50 < 6
    for fix in (~lost, 3 * (~lost).cast(int), -lost.cast(int)):
        assert_same(routes(log.with_columns(gps_fix=fix)), routes(log.filter(~lost)))
    x = np.tile(np.arange(30) / 5 + 1, 6)
    assert not routes({"t": np.arange(180) / 4, "x": x, "y": x / 2}).read[0]["set_aside"]


@pytest.mark.parametrize("dropped", [[], ["trip"]])
def test_copies_and_overlapping_exports_count_once(log, routes, dropped):
    log = log.drop(dropped)
    clean, parts = routes(log), [log[:610], log[290:]]
    for sources in ([log, log], parts, parts[::-1], pl.concat(parts), [*parts, log[100:700]]):
        found = routes(sources)
        assert_same(found, clean)
        assert sum(read["rows"] for read in found.read) == len(log)
    rounded = log.with_columns(pl.col("x", "y").round(2))
    assert_same(routes([log, rounded]), clean)


def test_a_copy_with_no_times_counts_once_and_trips_that_begin_alike_stay_two(log, routes):
    assert_same(routes([log.drop("t")] * 2), routes(log.drop("t")))
    t = np.arange(40) / 4
    forks = [{"t": t, "x": 1 + t / 2, "y": 4 + side * np.maximum(t - 6, 0) / 3} for side in (1, -1)]
    assert [read["rows"] for read in routes(forks).read] == [40, 40]


def test_one_name_in_two_cases_is_one_vehicle_unless_it_is_in_two_places(log, routes):
    spelled = pl.when(ROW % 2 == 0).then(pl.lit("AGV1")).otherwise(pl.lit("agv1"))
    assert_same(routes(log.with_columns(robot=spelled)), routes(log))
    two = log.with_columns(
        t=ROW.over(TRIP % 2) / 4,
        robot=pl.when(TRIP % 2 == 0).then(pl.lit("a")).otherwise(pl.lit("A")),
    )
    assert routes(two.drop("trip")).read[0]["vehicles"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("wrong", [TRIP >= 80, TRIP.is_between(30, 45), pl.col("robot") == 2])
def test_a_period_or_a_vehicle_in_a_wrong_frame_is_set_aside_wherever_it_is(site, routes, wrong):
    log = site[1].with_columns(robot=TRIP % 5)
    moved = log.with_columns(x=pl.when(wrong).then(-pl.col("x")).otherwise("x"))
    with pytest.warns(nogo.NogoWarning, match="are set aside.*flipping x"):
        assert_same(routes(moved), routes(log.filter(~wrong)))


def test_a_cameras_plane_is_chosen_on_the_whole_log(tmp_path):
    walk = np.append(np.zeros(3_000), np.arange(200) / 10)
    rows = (f"{i / 10} {np.sin(z):.4f} 0.01 {z} 0 0 0 1" for i, z in enumerate(walk))
    (tmp_path / "poses.txt").write_text("\n".join(rows))
    assert read_positions(tmp_path / "poses.txt", None).points[:, 1].tolist() == walk.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("block", [text.BLOCK, 6_000])
def test_titles_notices_and_a_later_header_change_nothing(
    log, routes, tmp_path, monkeypatch, separator, block
):
    monkeypatch.setattr(text, "BLOCK", block)
    first, later = (part.write_csv(separator=separator) for part in (log[:500], log[500:, ::-1]))
    lines = first.splitlines()
    lines[40:40] = ["[WARN] [1772.5] [amcl]: queue full, dropping message", "^C", "```"]
    title = ["x y positions of the robots", "x, y in metres", *["exported by the fleet"] * 70]
    (tmp_path / "log.txt").write_text("\n".join(["```csv", *title, *lines, later, "Done."]))
    found = routes(tmp_path / "log.txt")
    assert_same(found, routes(log))
    assert found.read[0]["set_aside"] == {"a notice or other text": 3, "a repeated header": 1}


@pytest.mark.parametrize(
    ("rest", "message"),
    [("x,y,speed\n1,2,3", "line 3: a second header"), ("1;2.5;3.5", "line 3.*not a")],
)
def test_rows_of_another_table_are_not_taken_for_notices(tmp_path, rest, message):
    (tmp_path / "log.csv").write_text(f"t,x,y\n0,1,2\n{rest}\n")
    with pytest.raises(nogo.InputError, match=message):
        read_positions(tmp_path / "log.csv", None)


def test_the_notices_of_ros2_topic_echo_are_set_aside(log, routes, tmp_path):
    rows = [
        f"{int(t)},{round(t % 1 * 1e9)},map,{x},{y},0.0,0.0,0.0,0.0,1.0"
        for _, t, x, y in log.rows()
    ]
    notice = ["A message was lost!!!", "\ttotal count change:1", "\ttotal count: 1---"]
    (tmp_path / "echo.csv").write_text("\n".join([*notice * 30, *rows[:9], *notice, *rows[9:]]))
    assert_same(routes(tmp_path / "echo.csv"), routes(log.drop("trip")))


@pytest.mark.parametrize("label", [0, 5])
def test_a_transparent_floor_is_named(site, log, tmp_path, label):
    grey = np.asarray(Image.open(site[0].with_suffix(".pgm")))
    alpha = np.where(grey == 254, 0, 255).astype(np.uint8)
    alpha[10 : 10 + label, 10:20] = 255
    Image.fromarray(np.dstack([grey, alpha])).save(tmp_path / "map.png")
    (tmp_path / "map.yaml").write_text(site[0].read_text().replace("map.pgm", "map.png"))
    with pytest.raises(nogo.InputError, match="transparent"):
        nogo.zones(tmp_path / "map.yaml", log, radius=0.25)


def test_a_floor_is_told_by_all_the_columns_that_name_it(log, routes):
    named = log.with_columns(floor=TRIP % 2, map=TRIP // 10)
    assert_same(routes(named, map_id="0 1"), routes(log.filter(TRIP % 2 == 1, TRIP < 10)))
    with pytest.raises(nogo.InputError, match="'z' holds 2 floors"):
        routes(log.with_columns(z=TRIP % 2 * 4, map=pl.lit("site")))


def test_the_level_of_a_battery_or_a_logger_is_no_floor(log, routes):
    severity = pl.when(ROW % 50 == 7).then(pl.lit("WARN")).otherwise(pl.lit("INFO"))
    assert_same(routes(log.with_columns(TRIP.alias("battery.level"), level=severity)), routes(log))


@pytest.mark.parametrize("form", ["milliseconds", "hhmmss", "date of the shift"])
def test_other_clocks_go_on_past_midnight(log, form):
    seconds = (log["t"] - log["t"][0]).round(3)
    of_day = (seconds + 86_300) % 86_400
    text = (of_day * 1e9).cast(pl.Int64).cast(pl.Time).dt.to_string
    columns = {
        "milliseconds": {"t": (of_day * 1000).round()},
        "hhmmss": {"t": text("%H%M%S%.3f")},
        "date of the shift": {"t": text("%H:%M:%S%.3f"), "date": pl.lit("2026-03-01")},
    }
    clock = read_positions(log.with_columns(**columns[form]), None).clock
    np.testing.assert_allclose(clock - clock[0], seconds, atol=0.002)


def test_a_copy_that_is_thinned_or_on_another_clock_counts_once(log, routes):
    whole = log.drop("trip").with_columns(pl.col("t") + 1.7e9)
    relative, untimed = whole.with_columns(pl.col("t") - 1.7e9 + 50), whole.drop("t")
    assert_same(routes([whole[::4], whole]), routes(whole))
    assert_same(routes([whole, relative]), routes(whole))
    assert_same(routes([untimed[:600], untimed[300:]]), routes(untimed))


def test_zero_means_no_fix_unless_the_column_follows_ros(log, routes):
    assert_same(routes(log.with_columns(fix=TRIP % 2 * 2)), routes(log))
    with pytest.raises(nogo.InputError, match="no row has a fix"):
        routes(log.with_columns(localized=0))


def test_a_notice_with_as_many_commas_as_the_header_is_set_aside(log, routes, tmp_path):
    lines = log.write_csv().split("\n")
    lines.insert(70, "[WARN] [amcl]: Failed to transform" + ", retrying" * (log.width - 1))
    (tmp_path / "log.csv").write_text("\n".join(lines))
    assert_same(routes(tmp_path / "log.csv"), routes(log))


def test_poses_on_two_floors_are_not_taken_for_a_cameras(log, routes, tmp_path):
    rows = [
        f"{t} {x} {y} {20 * (n % 2)} 0 0 0 1" for n, t, x, y in log["trip", "t", "x", "y"].rows()
    ]
    (tmp_path / "poses.txt").write_text("\n".join(rows))
    with pytest.raises(nogo.InputError, match="z=0, z=20"):
        routes(tmp_path / "poses.txt")


@pytest.mark.filterwarnings("ignore::nogo.NogoWarning")
def test_every_real_scene_is_read_though_a_flip_may_fit_it_a_little_better(data):
    for scene in (data / "scenes").glob("*/routes.csv"):
        read = read_routes(scene, read_nav2(scene.with_name("map.yaml")), None, (None, None), 2.0)
        assert read.read[0]["set_aside"].get("in routes that do not fit the map", 0) < 50


def test_one_route_through_a_wall_is_no_sign_of_a_flip_however_often_it_is_driven(tmp_path):
    path, _ = drawn(tmp_path / "yard.yaml", (20, 20), 0.1, [shapely.box(9, 0, 11, 5)])
    trips = [np.linspace([2, y], [18, y], 80) for y in (2, 8, 10)] * 40
    with pytest.warns(nogo.NogoWarning, match="cross walls"):
        read = read_routes(as_log(trips), read_nav2(path), None, (None, None), 2.0)
    assert len(read.names) >= 80
