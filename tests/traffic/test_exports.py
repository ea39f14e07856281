"""A site's three kinds of zone as Nav2, GeoJSON and VDA 5050 take them."""

import json
import re
import shutil
from itertools import combinations

import numpy as np
import pytest
import shapely
import yaml
from scipy import ndimage
from traffic.nav2_model import INSCRIBED, LETHAL, Running, bringup_starts_servers
from traffic.small_hall import FRAME, box

import nogo
from nogo.readers.nav2 import write_mask

pytestmark = pytest.mark.slow

REVIEW = """\
zones:
- {keep: false, polygon: [[3.2, 3.6], [3.8, 3.6], [3.8, 4.2], [3.2, 4.2]]}
speed_zones:
- {speed_limit: 0.6, polygon: [[5, 1], [7, 1], [7, 3], [5, 3]]}
- {speed_limit: '0,33 m/s', polygon: [[6, 2], [6, 9], [7, 9], [7, 2]]}
one_way_zones:
- {direction_deg: 270, polygon: [[10, 1], [11, 1], [11, 5], [10, 5]]}
- {direction_deg: 30, polygon: [[9.5, 0.5], [11.5, 0.7], [11.5, 2], [9.5, 1.8]]}
"""
YOURS = """\
controller_server:
  ros__parameters:
    controller_frequency: 20.0  # tuned for the hall
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["obstacle_layer", "inflation_layer"]
global_costmap:
  global_costmap:
    ros__parameters:
      filters: ["binary_filter", "keepout_filter"]
      binary_filter: {plugin: "nav2_costmap_2d::BinaryFilter"}
      keepout_filter: {enabled: KEEPOUT_ZONE_ENABLED, transform_tolerance: 0.2}
"""
PAINTED = box(0.2, 0.6, 7.4, 7.8)


@pytest.fixture(scope="module")
def folder(site, tmp_path_factory):
    home = tmp_path_factory.mktemp("exports")
    (home / "own.yaml").write_text(REVIEW)
    write_mask(home / "painted.yaml", PAINTED, FRAME, "Painted.")
    options = {"review": home / "own.yaml", "merge": home / "painted.yaml", "out": home / "out"}
    nogo.zones(*site[:2], radius=0.25, **options)
    return shutil.move(home / "out", home / "moved")


@pytest.mark.parametrize("release", ["humble", "jazzy", "Kilted", "rolling"])
def test_merged_parameters_and_the_printed_lines_run_every_filter(
    site, folder, cli, tmp_path, release
):
    (tmp_path / "yours.yaml").write_text(YOURS)
    said = cli("nav2", folder, "yours.yaml", "--out", "merged.yaml", "--release", release).out
    servers, bringup = (line for line in said.splitlines() if line.startswith("ros2"))
    assert servers.endswith("moved/nogo.launch.xml") and "no one-way filter" in said
    assert not bringup_starts_servers(bringup, release.lower())
    text, result = (tmp_path / "merged.yaml").read_text(), nogo.load(folder)
    assert all(
        kept in text for kept in ("# tuned for", "binary_filter", "transform_tolerance: 0.2")
    )
    assert ("override_lethal_cost" in text) == (release != "humble") and "&" not in text
    nav2 = Running(folder, tmp_path / "merged.yaml", release.lower())
    assert (nav2.costmap("global_costmap", site[0])[result.centre_mask] == LETHAL).all()
    limits = nav2.speed_limits()
    assert limits[box(5, 6, 1, 3)] == pytest.approx(0.6) and limits[
        box(6, 7, 2, 8)
    ] == pytest.approx(0.3)
    assert np.isinf(limits[~box(5, 7, 1, 3) & ~box(6, 7, 2, 8)]).all()


def test_the_local_costmap_counts_the_radius_once(site, folder):
    result = nogo.load(folder)
    local = Running(folder, folder / "nav2_params.yaml").costmap("local_costmap", site[0])
    floor, room = result.drawing.free, ndimage.distance_transform_edt(~result.mask) * 0.1
    assert ((local == LETHAL) == result.mask)[floor].all()  # which a recovery's footprint tests
    rim = local[floor & (room > 0) & (room <= 0.25)]
    assert rim.min() > 250 and rim.max() < INSCRIBED and not local[floor & (room > 0.26)].any()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("amcl: {ros__parameters: {}}", [], "no parameters of global_costmap"),
        ("amcl:\n  ros__parameters:\n\talpha1: 0.2", [], "line 3 is indented with a tab"),
        (
            YOURS + "keepout_filter_mask_server: {ros__parameters: {yaml_filename: a.yaml}}",
            [],
            "--merge",
        ),
        (YOURS, ["--release", "foxy"], "humble, jazzy"),
        (YOURS, ["--out", "yours.yaml"], "left untouched"),
    ],
)
def test_parameters_that_cannot_be_merged_are_left_alone(
    folder, cli, tmp_path, text, options, message
):
    (tmp_path / "yours.yaml").write_text(text)
    outcome = cli("nav2", folder, "yours.yaml", "--out", "merged.yaml", *options)
    assert outcome.code == 2 and message in outcome.err
    assert [file.read_text() for file in tmp_path.iterdir()] == [text]


def test_parameters_under_a_namespace_are_merged(folder, cli, tmp_path):
    nested = {f"/robot1/{name}": own for name, own in yaml.safe_load(YOURS).items()}
    (tmp_path / "yours.yaml").write_text(yaml.safe_dump(nested))
    assert cli("nav2", folder, "yours.yaml", "--out", "merged.yaml").code == 0
    local = yaml.safe_load((tmp_path / "merged.yaml").read_text())["/robot1/local_costmap"]
    assert local["local_costmap"]["ros__parameters"]["filters"] == ["keepout_filter"]


def test_the_zone_set_keeps_the_rules_of_vda_5050(folder):
    message, result = json.loads((folder / "vda5050.json").read_text()), nogo.load(folder)
    assert set(message) == {
        "headerId",
        "timestamp",
        "version",
        "manufacturer",
        "serialNumber",
        "zoneSet",
    }
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", message["timestamp"])
    assert set(message["zoneSet"]) == {"mapId", "zoneSetId", "zones"}
    zones, shapes = message["zoneSet"]["zones"], {"BLOCKED": [], "SPEED_LIMIT": [], "DIRECTED": []}
    assert len({zone["zoneId"] for zone in zones}) == len(zones)
    for zone in zones:
        ring = [(vertex["x"], vertex["y"]) for vertex in zone["vertices"]]
        shapes[zone["zoneType"]].append(shape := shapely.Polygon(ring))
        assert ring[0] != ring[-1] and shape.is_valid and shape.exterior.is_ccw
        assert shape.within(shapely.box(0, 0, 12, 8))
        assert zone.get("limitation") == zone.get("directedLimitation")
    assert [z["maximumSpeed"] for z in zones if z["zoneType"] == "SPEED_LIMIT"] == [0.6, 0.33]
    directions = {z["direction"] for z in zones if z.get("limitation") == "RESTRICTED"}
    assert sorted(directions) == pytest.approx([-np.pi / 2, np.pi / 6], abs=1e-3)
    assert not any((one & other).area for one, other in combinations(shapes["DIRECTED"], 2))
    centres = FRAME.metres(np.argwhere(np.ones(FRAME.shape)))
    blocked = shapely.intersects_xy(shapely.union_all(shapes["BLOCKED"]), centres).reshape(
        FRAME.shape
    )
    assert blocked[PAINTED].all() and not blocked[box(3.2, 3.8, 3.6, 4.2)].any()
    assert (blocked != result.mask)[~box(0, 1, 7, 8)].sum() <= 2  # so it is not grown


def test_a_changed_zone_set_has_another_id(site, folder, tmp_path):
    site[2].save(tmp_path / "plain")
    nogo.load(folder).save(tmp_path / "same")
    first, plain, same = (
        json.loads((home / "vda5050.json").read_text())["zoneSet"]["zoneSetId"]
        for home in (folder, tmp_path / "plain", tmp_path / "same")
    )
    assert first == same != plain


def test_the_geojson_has_all_three_kinds(folder):
    listed = [
        f["properties"] for f in json.loads((folder / "zones.geojson").read_text())["features"]
    ]
    assert [zone["kind"] for zone in listed] == ["keep-out"] * 2 + ["speed"] * 2 + ["one-way"] * 2
    assert listed[2]["speed_limit"] == 0.6 and listed[4]["direction"] == pytest.approx(
        -np.pi / 2, 1e-3
    )
