import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from floor_plans import rooms
from make_floor import FOLDER, HIDDEN, X, Y, box
from matplotlib.path import Path as Outline
from scenes import Scene
from scipy import ndimage
from simulated_routes import Drivers, as_log, as_trips, scores, shift, with_breakers

import nogo
from nogo.readers.nav2 import read_nav2, write_mask

pytestmark = pytest.mark.slow

MAP, ROUTES = FOLDER / "floor.yaml", FOLDER / "simulated_routes.csv"
FLOOR, LOG = read_nav2(MAP), pl.read_csv(ROUTES)
TRIPS = as_trips(LOG)
GREY = pytest.mark.filterwarnings("ignore:.*unknown pixels")


def zones(log, **options):
    return nogo.zones(MAP, log, radius=0.25, **options)


def assert_found(result, least=0.8):
    assert len(result.zones) == 2 and min(scores(result.mask, HIDDEN, FLOOR)) >= least


@pytest.fixture(scope="module")
def free_trips():
    return Drivers(FLOOR, seed=1).trips(150)


def test_the_command_writes_everything_in_the_right_place(cli):
    printed = cli("zones", MAP, ROUTES, "--radius", 0.25, "--out", "out", "--json").json
    body, centre = read_nav2("out/keepout.yaml"), read_nav2("out/keepout_centre.yaml")
    assert (
        body.frame == centre.frame == FLOOR.frame
        and min(scores(body.occupied, HIDDEN, FLOOR)) >= 0.85
    )
    assert (centre.occupied == (ndimage.distance_transform_edt(~body.occupied) <= 5)).all()
    assert (nogo.load("out").mask == body.occupied).all() and printed["connected"]
    ends = np.vstack([points[[0, -1]] for points in TRIPS])
    assert not centre.occupied[FLOOR.frame.locate(ends)[0]].any()
    inside = np.zeros(HIDDEN.size, bool)
    for zone, feature in zip(
        printed["zones"], json.loads(Path("out/zones.geojson").read_text())["features"], strict=True
    ):
        assert (
            zone["trips_detoured"] >= 10 and zone["metres_lost"] > 5 and zone["trips_crossed"] == 0
        )
        assert 0 <= zone["first_evidence"] < zone["last_evidence"] <= LOG["t"].max()
        inside |= Outline(feature["geometry"]["coordinates"][0]).contains_points(
            np.column_stack([X.ravel(), Y.ravel()])
        )
    assert min(scores(inside.reshape(HIDDEN.shape), body.occupied, FLOOR)) > 0.95
    assert sum(zone["area_m2"] for zone in printed["zones"]) == pytest.approx(
        body.occupied.sum() * 0.05**2, abs=0.02
    )
    server = yaml.safe_load(Path("out/nav2_params.yaml").read_text())["keepout_filter_mask_server"][
        "ros__parameters"
    ]
    assert (
        Path(server["yaml_filename"]).samefile("out/keepout_centre.yaml")
        and Path("out/overlay.png").exists()
    )
    assert cli("zones", MAP, ROUTES, "--radius", 0.25, "--out", "out").code == 2


def test_a_rejection_outlives_reruns(tmp_path):
    first = zones(LOG, out=tmp_path)
    review = tmp_path / "review.yaml"
    review.write_text(review.read_text().replace("keep: true", "keep: false", 1))
    for log in (LOG, LOG.head(200), as_log(TRIPS[20:])):
        again = zones(log, out=tmp_path, force=True)
        assert not again.mask[FLOOR.frame.locate(np.array([first.zones[0].centre]))[0]].any()
    assert (len(again.zones), len(again.rejected)) == (1, 1)
    review.write_text("zones:\n- keep: maybe\n")
    with pytest.raises(nogo.InputError, match="entry 1"):
        zones(LOG, out=tmp_path, force=True)


def test_comparing_with_and_merging_into_a_painted_mask(tmp_path):
    painted = box(2, 4.5, 1, 4.5) | box(5.5, 6.5, 0.5, 1.5) | ~FLOOR.free
    write_mask(tmp_path / "old.yaml", painted, FLOOR.frame, "painted")
    with pytest.warns(nogo.NogoWarning, match="covers or parts the ends"):
        result = zones(LOG, compare=tmp_path / "old.yaml", merge=tmp_path / "old.yaml")
    found = {item["status"]: item["centre"] for item in result.comparison}
    assert found.keys() == {"agrees", "driven through", "missing"}
    assert found["driven through"] == pytest.approx([6, 1], abs=0.1) and found[
        "missing"
    ] == pytest.approx([8.5, 5], abs=0.3)
    assert result.mask[painted].all() and result.mask[HIDDEN].mean() > 0.85 and not result.connected


def test_several_logs_and_a_window_of_time(free_trips):
    before, after = (
        LOG.with_columns(pl.col("t") + 1772352000),
        as_log(free_trips).with_columns(pl.col("t") + 1780000000),
    )
    assert_found(zones([before, after], until="2026-04-01"))
    assert not zones([before, after], since="2026-04-01").zones
    assert not zones([before, after]).zones
    with pytest.raises(nogo.InputError, match="The logs run from 2026-03-01T08:00:00Z"):
        zones(before, since="2027-01-01")


def test_rule_breakers_are_counted_and_do_not_lift_a_zone():
    result = zones(as_log(with_breakers(FLOOR, HIDDEN, TRIPS)))
    assert_found(result)
    assert 3 <= sum(zone.trips_crossed for zone in result.zones) <= 8


def test_messy_routes_give_the_same_zones():
    rng, drivers = np.random.default_rng(0), Drivers(FLOOR)
    spiked = [
        points + (rng.random((len(points), 1)) < 0.02) * rng.normal(0, 2, points.shape)
        for points in TRIPS
    ]
    holed = as_log(TRIPS).filter(~pl.col("t").floordiv(3).mod(17).eq(0))
    there_and_back = [np.vstack([points, points[-2::-1]]) for points in TRIPS]
    sparse = [np.vstack([points[:-1:3], points[-1:]]) for points in TRIPS]
    for log in (
        shift(drivers, TRIPS),
        shift(drivers, TRIPS).drop("t"),
        holed,
        *map(as_log, (spiked, there_and_back, sparse)),
    ):
        assert_found(zones(log))


def test_one_robots_week_under_one_id_counts_as_its_legs():
    result = zones(shift(Drivers(FLOOR), TRIPS).with_columns(id=pl.lit("robot 7")))
    assert_found(result)
    assert result.legs >= 150 and result.zones[0].trips_detoured > 30


def test_the_order_of_the_trips_does_not_change_the_mask():
    assert (zones(as_log(TRIPS[:70])).mask == zones(as_log(TRIPS[69::-1])).mask).all()


@pytest.mark.long
def test_tracks_that_graze_walls_are_read_and_tracks_through_thin_walls_are_not(tmp_path):
    x = np.linspace(-1, 10.5, 60)
    grazing = [np.column_stack([x, -0.6 - 0.35 * np.sin(x + k) ** 8]) for k in range(60)]
    assert_found(zones(as_log(grazing + TRIPS)))
    through = [np.linspace([8, 0], [13, 0], 30)] * 90
    with pytest.warns(nogo.NogoWarning, match="cross walls"):  # and no unit is blamed
        zones(as_log(through + TRIPS[:60]))
    path = rooms(tmp_path)
    log = as_log(Drivers(read_nav2(path)).trips(40)).with_columns(x=25 - pl.col("x"))
    with pytest.raises(nogo.InputError, match="flipping x"):
        nogo.zones(path, log, radius=0.25)


def test_what_is_not_a_zone(free_trips):
    drivers, pallet = Drivers(FLOOR, seed=2), Drivers(FLOOR, box(5, 7, 3, 5), seed=3)
    picks = []
    for _ in range(100):
        start, shelf = drivers.ends()
        picks.append(
            np.vstack(
                [
                    drivers.drive(start, shelf),
                    drivers.stop(shelf),
                    drivers.drive(*drivers.ends(shelf)),
                ]
            )
        )
    against = Drivers(FLOOR, box(0, 4, 7, 9), seed=4)  # the aisle above the shelf is eastbound
    one_way = [drivers.drive([-1, 8], [6, 8]) for _ in range(20)] + [
        against.drive([6, 8], [-1, 8]) for _ in range(20)
    ]
    for trips in (
        free_trips,
        pallet.trips(15) + free_trips[15:],
        picks,
        one_way + free_trips[:100],
    ):
        assert not zones(as_log(trips)).zones


def test_floor_that_no_route_needed_has_no_evidence_and_a_trip_is_suggested():
    corner = box(11.5, 14, -1, 1.5)
    result = zones(as_log(Drivers(FLOOR, corner, seed=5).trips(100)))
    assert not result.zones and result.no_evidence[corner & FLOOR.free].mean() > 0.9
    assert any(
        corner[FLOOR.frame.locate(np.array([trip["to"]]))[0]] for trip in result.suggested_trips
    )


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        ({"x": pl.col("y"), "y": pl.col("x")}, "swapping x and y"),
        ({"y": -pl.col("y")}, "flipping y"),
        ({"x": pl.col("x") * 1000, "y": pl.col("y") * 1000}, "millimetres"),
        ({"x": pl.col("x") + 2, "y": pl.col("y") + 1}, "adding the map's origin"),
        ({"x": pl.col("x") + 500}, "map frame"),
    ],
)
def test_a_wrong_frame_is_named_with_its_cure(change, cure):
    with pytest.raises(nogo.InputError, match=f"wrong frame.*{cure}"):
        zones(LOG.with_columns(**change))


def test_a_failed_run_leaves_no_half_written_file(tmp_path, monkeypatch):
    result = zones(LOG.head(2000), out=tmp_path / "old")
    before, real, calls = {f: f.read_bytes() for f in (tmp_path / "old").iterdir()}, os.fsync, []

    def failing(descriptor):
        calls.append(real(descriptor))
        if len(calls) % 9 == 0:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", failing)
    for name in ("old", "new"):
        with pytest.raises(OSError, match="No space"):
            result.save(tmp_path / name, force=True)
    assert {f: f.read_bytes() for f in (tmp_path / "old").iterdir()} == before and not (
        tmp_path / "new"
    ).exists()


def real(data, name, routes=None):
    floor = read_nav2(data / f"nav2/{name}/{name}.yaml")
    truth = read_nav2(data / f"nav2/{name}/{name}_keepout.yaml", is_mask=True).occupied & floor.free
    log = pl.read_csv(data / f"routes/{name}.csv")
    log = log if routes is None else routes(floor, truth, as_trips(log))
    result = nogo.zones(data / f"nav2/{name}/{name}.yaml", log, radius=0.25)
    labels, _ = ndimage.label(truth)
    sizes = np.bincount(labels[truth]) * floor.frame.resolution**2
    parts = [labels == i for i in np.argsort(-sizes)[: (sizes > 1).sum()]]
    return result, scores(result.mask, truth, floor), parts


@GREY
def test_the_depot(data):
    result, both, parts = real(data, "depot")
    assert (
        min(both) >= 0.9
        and len(parts) == 5
        and all(result.mask[part].mean() >= 0.8 for part in parts)
    )


@GREY
@pytest.mark.long
def test_the_depot_with_harder_logs(data):
    assert (
        min(
            real(
                data,
                "depot",
                lambda floor, truth, trips: as_log(with_breakers(floor, truth, trips)),
            )[1]
        )
        >= 0.85
    )
    assert min(real(data, "depot", lambda floor, _, trips: shift(Drivers(floor), trips))[1]) >= 0.85
    short = real(data, "depot", lambda _, __, trips: as_log(trips[200:250]))[0]
    trips = as_trips(pl.read_csv(data / "routes/depot.csv"))
    ends = short.drawing.frame.locate(np.vstack([trip[[0, -1]] for trip in trips]))[0]
    assert short.connected and short.centre_mask[ends].reshape(-1, 2).any(1).mean() <= 0.03


def test_the_warehouse(data):
    result, (precision, _), (central, *corners) = real(data, "warehouse")
    assert precision >= 0.9 and result.mask[central].mean() >= 0.9
    assert len(corners) == 2 and all(result.no_evidence[part].mean() > 0.8 for part in corners)


@pytest.mark.filterwarnings("ignore:.*is left open")  # some tracks break off at an obstacle
@pytest.mark.parametrize("name", ["thor3", "magni_1a"])
def test_every_obstacle_that_people_walked_round(data, name):
    scene = Scene(data / "scenes" / name)
    mask = nogo.zones(scene.map, scene.log, radius=scene.radius).mask
    obstacles, count = ndimage.label(scene.off_limits)
    assert count == 3 and set(obstacles[mask]) >= {1, 2, 3} and scene.scores(mask)[0] >= 0.6


def test_an_open_pavement_has_no_zone(data):
    scene = Scene(data / "scenes" / "pavement_control")
    assert nogo.zones(scene.map, scene.log, radius=scene.radius).why_none == "no detours"
