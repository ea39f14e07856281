import numpy as np
import pytest
import yaml
from PIL import Image

import nogo
from nogo.readers.nav2 import Frame, read_nav2, write_mask

SHADES = np.array([[0, 254, 205], [254, 120, 254]], np.uint8)
KEYS = {
    "resolution": 0.5,
    "origin": [-1.0, 2.0, 0],
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


@pytest.fixture
def saved(tmp_path):
    def save(shades=SHADES, image="pictures/m.pgm", **changes):
        (tmp_path / "pictures").mkdir(exist_ok=True)
        if shades is not None:
            Image.fromarray(shades).save(tmp_path / image)
        data = {k: v for k, v in ({"image": image} | KEYS | changes).items() if v is not None}
        (tmp_path / "m.yaml").write_text(yaml.safe_dump(data))
        return tmp_path / "m.yaml"

    return save


def kinds(floor):
    return (floor.free + 2 * floor.occupied).tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"image": "m.png", "mode": "trinary", "negate": False},
        {"image": "m.png", "shades": np.dstack([SHADES] * 3), "resolution": "5e-1"},
        {"shades": 255 - SHADES, "negate": 1},
        {"shades": 255 - SHADES, "negate": True},
        {"mode": "scale"},
        {"shades": np.array([[100, 0, 255], [0, 99, 0]], np.uint8), "mode": "raw"},
    ],
)
def test_only_full_occupancy_is_lethal_in_every_mode(saved, options):
    assert kinds(read_nav2(saved(**options))) == [[2, 1, 0], [1, 0, 1]]


def test_pgm_headers_may_hold_comments(saved, tmp_path):
    path = saved()
    (tmp_path / "pictures/m.pgm").write_bytes(
        b"P5\n# CREATOR: map_saver\n3 2\n# depth\n255\n" + SHADES.tobytes()
    )
    assert kinds(read_nav2(path)) == [[2, 1, 0], [1, 0, 1]]


def test_the_origin_is_the_lower_left_corner(saved):
    frame = read_nav2(saved()).frame
    assert frame.metres(np.array([[0, 0], [1, 2]])).tolist() == [[-0.75, 2.75], [0.25, 2.25]]
    (row, col), inside = frame.locate(np.array([[-0.9, 2.9], [0.6, 2.1]]))
    assert (row[0], col[0], inside.tolist()) == (0, 0, [True, False])


def test_unknown_is_never_floor(saved):
    with pytest.warns(nogo.NogoWarning, match="1 unknown pixels"):
        assert not read_nav2(saved(free_thresh=0.25)).free[0, 2]


def test_yaw_is_ignored_with_a_warning(saved):
    with pytest.warns(nogo.NogoWarning, match="yaw"):
        assert read_nav2(saved(origin=[-1, 2, 1.57])).frame.extent == (-1, 0.5, 2, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"origin": [0, 0, float("nan")]}, "origin is nan"),
        ({"origin": [0, 0]}, r"\[x, y, yaw\]"),
        ({"resolution": None}, "has no resolution"),
        ({"resolution": -1}, "resolution is -1"),
        ({"mode": "colour"}, "trinary, scale or raw"),
        ({"free_thresh": 0.9}, "above occupied_thresh"),
        ({"shades": None}, "does not exist.*relative"),
        ({"extra": yaml.safe_load("[" * 30 + "]" * 30)}, "nesting"),
        ({"extra": "x" * 2_100_000}, "size in bytes"),
    ],
)
def test_bad_maps(saved, options, message):
    with pytest.raises(nogo.InputError, match=message):
        read_nav2(saved(**options))


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (b"50000 50000", "past the limit"),
        (b"11000 11000", "past the limit"),
        (b"9 9", "not a whole"),
    ],
)
def test_huge_and_cut_images_are_refused(saved, tmp_path, size, message):
    path = saved()
    (tmp_path / "pictures/m.pgm").write_bytes(b"P5\n" + size + b"\n255\n123")
    with pytest.raises(nogo.InputError, match=message):
        read_nav2(path)


def test_a_written_mask_reads_back_identical(tmp_path):
    mask, frame = (
        np.random.default_rng(0).random((7, 9)) < 0.3,
        Frame((7, 9), 0.03, (-15.1, -25.0, 0.0)),
    )
    write_mask(tmp_path / "k.yaml", mask, frame, "a mask")
    back, keys = read_nav2(tmp_path / "k.yaml"), yaml.safe_load((tmp_path / "k.yaml").read_text())
    assert back.frame == frame and (back.occupied == mask).all() and (back.free == ~mask).all()
    assert (keys["free_thresh"], keys["occupied_thresh"]) == (0.196, 0.65)
    assert set(np.unique(Image.open(tmp_path / "k.pgm"))) == {0, 254}


def test_a_mask_may_have_its_own_origin_and_resolution(saved):
    painted, outside = read_nav2(saved()).occupied_on(Frame((8, 8), 0.25, (-1.5, 2.0, 0.0)))
    assert (np.argwhere(painted).tolist(), outside) == ([[4, 2], [4, 3], [5, 2], [5, 3]], 0)
    assert read_nav2(saved()).occupied_on(Frame((1, 1), 2.0, (-1.0, 2.0, 0.0)))[0].all()


def test_the_turtlebot_mask_keeps_its_area_on_the_map(data):
    floor, mask = (
        read_nav2(data / "nav2/tb3" / name, is_mask=True)
        for name in ("tb3_sandbox.yaml", "keepout_mask.yaml")
    )
    painted, outside = mask.occupied_on(floor.frame)
    assert painted.sum() == 4 * (mask.occupied.sum() - outside) > 0
