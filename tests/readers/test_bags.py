import shutil
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import yaml
from make_floor import FOLDER
from mcap.writer import Writer
from simulated_bags import EPOCH, TF, Bag

import nogo
from nogo.readers.routes.positions import read_positions

MAP, LOG = FOLDER / "floor.yaml", pl.read_csv(FOLDER / "simulated_routes.csv")
TIMES = np.arange(40) / 4
LINE = np.column_stack([TIMES / 2, np.sin(TIMES / 3)])
KINDS = ["bag", "mcap", "sqlite3"]


def read(path, **options):
    return read_positions(path, None, **options)


def path_of(folder, kind):
    return folder / ("run.bag" if kind == "bag" else "run")


@pytest.fixture(scope="module")
def mask_of_the_csv():
    return nogo.zones(MAP, LOG.filter(pl.col("trip") < 60).drop("trip"), radius=0.25).mask


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_transforms_with_a_drifting_odom_give_the_mask_of_the_csv(
    cli, tmp_path, kind, mask_of_the_csv
):
    log = LOG.filter(pl.col("trip") < 60)
    with Bag(path := path_of(tmp_path, kind), kind) as bag:
        bag.drive(log["t"].to_numpy(), log["x", "y"].to_numpy())
    np.testing.assert_allclose(read(path).points, log["x", "y"].to_numpy(), atol=1e-3)
    (said,) = cli("zones", MAP, path, "--radius", 0.25, "--out", "out", "--json").json["read"]
    assert (said["source"], said["rows"], said["trips"]) == ("/tf, map to base_link", len(log), 60)
    mask = nogo.load("out").mask
    assert (mask & mask_of_the_csv).sum() > 0.93 * (mask | mask_of_the_csv).sum()


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        ("bag", "BZ2"),
        ("bag", "LZ4"),
        ("sqlite3", "FILE"),
        ("sqlite3", "MESSAGE"),
        ("mcap", "STORAGE"),
    ],
)
def test_compressed(tmp_path, kind, compression):
    with Bag(path := path_of(tmp_path, kind), kind, compression) as bag:
        bag.drive(TIMES, LINE)
    np.testing.assert_allclose(read(path).points, LINE, atol=1e-3)
    np.testing.assert_allclose(read(path).clock - EPOCH, TIMES, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_split_bags_and_single_files(tmp_path, kind):
    for name, part in (("a", slice(20)), ("b", slice(20, None))):
        with Bag(tmp_path / name, kind) as bag:
            bag.drive(TIMES[part], LINE[part])
    (second,) = (tmp_path / "b").glob("b*")
    np.testing.assert_allclose(read(second).points, LINE[20:], atol=1e-3)
    shutil.copy(second, tmp_path / "a")
    index = yaml.safe_load((file := tmp_path / "a/metadata.yaml").read_text())
    index["rosbag2_bagfile_information"]["relative_file_paths"].append(second.name)
    file.write_text(yaml.safe_dump(index))
    np.testing.assert_allclose(read(file).points, LINE, atol=1e-3)
    file.unlink()
    np.testing.assert_allclose(read(file.parent).points, LINE, atol=1e-3)


@pytest.mark.parametrize("shared", [True, False])
def test_each_namespace_is_a_vehicle_and_counts_once(tmp_path, shared):
    with Bag(tmp_path / "run", "sqlite3") as bag:
        for name, points in (("r1", LINE), ("r2", LINE + 3)):
            bag.drive(TIMES, points, *((f"{name}/", "/tf") if shared else ("", f"/{name}/tf")))
        for time, (x, y) in zip(TIMES, LINE, strict=True):
            bag.pose("/r1/amcl_pose", time, x, y)
            bag.pose("/r3/amcl_pose", time, x + 6, y + 6)
    found = read(tmp_path / "run")
    assert found.log.vehicles == ["r1", "r2", "r3"]
    np.testing.assert_allclose(found.points, np.vstack([LINE, LINE + 3, LINE + 6]), atol=1e-3)
    assert read(tmp_path / "run", topic="amcl_pose").log.vehicles == ["r1", "r3"]


def test_the_best_source_is_chosen_and_another_can_be_named(tmp_path):
    with Bag(path := tmp_path / "run.bag", "bag") as bag:
        for time, (x, y) in zip(TIMES, LINE, strict=True):
            bag.pose("/goal_pose", time, 9, 9, kind="PoseStamped")
            bag.pose("/odom", time, x + 1, y, "odom", "Odometry")
            bag.transform(time, "odom", "base_link", x + 1, y)
            bag.pose("/slam/pose", time, x, y + 0.1, "/map", "PoseStamped")
            bag.pose("amcl_pose", time, x, y, stamp=time or -500)
    found = read(path)
    assert found.log.table.source == "amcl_pose, in map" and (found.points == LINE).all()
    assert found.clock[0] == pytest.approx(EPOCH, abs=1e-3)  # its stamp was stale
    assert read(path, topic="slam/pose").points[0, 1] == 0.1
    odometry = read(path, topic="/odom")
    assert odometry.points[0, 0] == 1 and odometry.frames == ["odom"]
    with pytest.raises(nogo.InputError, match=r"no poses on /scan. Choose among .*/odom"):
        read(path, topic="/scan")


def test_odometry_is_put_on_the_map_from_when_the_vehicle_is_localised(tmp_path):
    with Bag(tmp_path / "run", "mcap") as bag:
        for time, (x, y) in zip(TIMES, LINE, strict=True):
            bag.pose("/odom", time, x - time / 100, y, "odom", "Odometry")
            if time >= 5:
                bag.transform(time, "map", "odom", time / 100, 0)
    found = read(tmp_path / "run")
    assert found.aside == {"not placed in map at the time": 12}
    np.testing.assert_allclose(found.points[8:], LINE[20:], atol=1e-6)


def test_a_bag_that_cannot_be_used_says_why(cli, tmp_path):
    with Bag(path := tmp_path / "run.bag", "bag") as bag:
        bag.image(0, np.zeros(9_000, np.uint8))
    with pytest.raises(nogo.InputError, match=r"no poses of a vehicle; its topics are /camera"):
        read(path)
    assert "nogo zones" in cli("learn", "gridworld-1", path).err
    path.write_bytes(path.read_bytes()[:6_000])
    with pytest.raises(nogo.InputError, match=r"cannot be read as a bag.*reindex"):
        read(path)


@pytest.mark.parametrize(
    ("name", "topic", "count", "ends"),
    [
        ("husky_odom", None, 3952, [[8.2516, -0.3049], [-15.7929, -19.6731]]),
        ("robotino_tf", None, 1129, [[0.0843, 0.3672], [-0.3401, 0.3232]]),
        ("robotino_tf", "odom", 1130, [[0.0843, 0.3672], [-0.3401, 0.3232]]),
        ("volksbot_amcl", None, 195, [[0.3207, 1.1325], [-1.4677, 1.6023]]),
        ("volksbot_amcl", "/odom", 1207, [[0.1897, 1.1444], [-2.2833, 2.0847]]),
    ],
)
def test_real_bags(data, name, topic, count, ends):
    points = read(next((data / "bags" / name).glob("*.bag")), topic=topic).points
    assert len(points) == count
    np.testing.assert_allclose(points[[0, -1]], ends, atol=1e-4)


def test_a_static_link_holds_however_often_it_is_sent_and_a_part_is_no_vehicle(tmp_path):
    with Bag(tmp_path / "run", "sqlite3") as bag:
        bag.drive(TIMES, LINE)
        for time in (0, 3, 6):
            for child, x in (("base_footprint", 0.0), ("arm_base_link", 2.0), ("mast/base", 3.0)):
                bag.transform(time, "base_link", child, x, 0.0, topic="/tf_static")
            bag.transform(time, "map", "database", time, 0.0)
    found = read(tmp_path / "run")
    assert found.log.table.source == "/tf, map to base_footprint"
    np.testing.assert_allclose(found.points, LINE, atol=1e-3)


@pytest.mark.parametrize(("silence", "lost"), [(9, 0), (30, 103)])
def test_nothing_is_interpolated_across_more_than_ten_seconds(tmp_path, silence, lost):
    with Bag(tmp_path / "run", "mcap") as bag:
        for time in np.arange(200) / 4:
            if not 10 < time < 10 + silence:
                bag.transform(time, "map", "odom", 1.0, 0.0)
            bag.transform(time, "odom", "base_link", time / 2, 0.0)
    found = read(tmp_path / "run")
    assert found.aside.total() == lost == 200 - len(found.points)
    np.testing.assert_allclose(found.points[:, 0], (found.clock - EPOCH) / 2 + 1, atol=1e-5)


def test_a_localiser_on_another_clock_is_named(tmp_path):
    with Bag(tmp_path / "run", "mcap") as bag:
        for time in TIMES:
            bag.transform(time + 500, "map", "odom", 1.0, 0.0)
            bag.transform(time, "odom", "base_link", time, 0.0)
    with pytest.raises(nogo.InputError, match=r"40 of 40 poses.*another clock"):
        read(tmp_path / "run")


@pytest.mark.parametrize("kind", KINDS)
def test_a_restart_of_the_stamps_begins_a_run_with_its_own_transforms(tmp_path, kind):
    with Bag(path := path_of(tmp_path, kind), kind) as bag:
        for origin, shift in ((1.0, 0.0), (-4.0, 0.3)):
            for time, (x, y) in zip(TIMES, LINE, strict=True):
                bag.transform(time, "map", "odom", origin, 0.0)
                bag.transform(time, "odom", "base_link", x - origin, y + shift)
    found = read(path)
    assert found.trip.tolist() == [0] * 40 + [1] * 40 and found.names is None
    np.testing.assert_allclose(
        found.points, np.vstack([LINE, LINE + np.array([0, 0.3])]), atol=1e-6
    )


@pytest.mark.parametrize("prefix", ["r2/", "r2_", None])
def test_a_robot_with_no_namespace_is_read_beside_one_with(tmp_path, prefix):
    with Bag(tmp_path / "run", "sqlite3") as bag:
        bag.drive(TIMES, LINE)
        bag.drive(TIMES, LINE + 3, prefix or "", "/tf" if prefix else "/r2/tf")
    found = read(tmp_path / "run")
    assert found.log.vehicles == ["", "r2"]
    np.testing.assert_allclose(found.points, np.vstack([LINE, LINE + 3]), atol=1e-3)


def test_each_bag_of_a_folder_gives_its_own_best_source(tmp_path):
    (week := tmp_path / "week").mkdir()
    with Bag(week / "day 9", "sqlite3") as bag:
        bag.drive(TIMES, LINE)
    with Bag(week / "later" / "day 10", "mcap") as bag:
        for time, (x, y) in zip(TIMES + 900, LINE + 3, strict=True):
            bag.pose("/amcl_pose", time, x, y)
    (week / "._old.bag").write_bytes(b"\0")
    np.testing.assert_allclose(read(week).points, np.vstack([LINE, LINE + 3]), atol=1e-3)


def test_a_robot_that_changes_its_map_is_refused_until_one_is_chosen(tmp_path):
    with Bag(tmp_path / "run", "mcap") as bag:
        for time, (x, y) in zip(TIMES, LINE, strict=True):
            bag.transform(time, f"floor{1 + (time >= 5)}/map", "odom", 0.0, 0.0)
            bag.transform(time, "odom", "base_link", x, y)
    with pytest.raises(nogo.InputError, match="floor1/map, floor2/map"):
        nogo.zones(None, tmp_path / "run", radius=0.2)
    assert read(tmp_path / "run", frame="floor2/map").clock[0] - EPOCH == pytest.approx(5, abs=0.3)


def test_an_mcap_with_no_index_out_of_order_and_with_a_topic_that_cannot_be_parsed(tmp_path):
    with Bag(tmp_path / "run", "sqlite3") as bag:
        bag.drive(TIMES, LINE)
    (database,) = (tmp_path / "run").glob("*.db3")
    with closing(sqlite3.connect(database)) as stored, stored:
        stored.execute("UPDATE message_definitions SET encoding = 'unknown'")
        rows = stored.execute("SELECT timestamp, data FROM messages").fetchall()
    rows[7], rows[8] = rows[8], rows[7]
    with (tmp_path / "run.mcap").open("wb") as file:
        (writer := Writer(file, use_chunking=False)).start("ros2")
        tf, other, pose = (
            writer.register_channel(topic, "cdr", writer.register_schema(kind, "unknown", b"\xff"))
            for topic, kind in (("/tf", TF), ("/x", "a/b"), ("/p", "geometry_msgs/msg/PoseStamped"))
        )
        for time, data in rows:
            for channel in (tf, other, pose):
                writer.add_message(channel, time, data if channel == tf else b"?", time)
        writer.finish()
    for path in (tmp_path / "run", tmp_path / "run.mcap"):
        np.testing.assert_allclose(read(path).points, LINE, atol=1e-3)


def test_robots_that_are_numbered_by_a_suffix_are_both_read(tmp_path):
    with Bag(tmp_path / "run", "mcap") as bag:
        for time, (x, y) in zip(TIMES, LINE, strict=True):
            for number in (1, 2):
                bag.transform(time, "map", f"odom_{number}", 3.0 * number, 0.0)
                bag.transform(time, f"odom_{number}", f"base_link_{number}", x, y)
    found = read(tmp_path / "run")
    assert found.log.vehicles == ["1", "2"] and len(found.points) == 2 * len(LINE)


def test_one_stale_stamp_is_no_restart(tmp_path):
    with Bag(tmp_path / "run", "mcap") as bag:
        for time in [*TIMES[:30], 1.1, *TIMES[30:]]:
            bag.transform(time, "map", "base_link", time / 2, 0.0)
    assert not read(tmp_path / "run").trip.any()
