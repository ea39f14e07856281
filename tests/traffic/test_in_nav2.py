"""The written files under a model of Nav2's map loader and keep-out filter, and other floors."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from traffic.nav2_model import LETHAL, NO_INFORMATION, Running, costs
from traffic.small_hall import BLOCKS, UNKNOWN, box, overlap

import nogo

pytestmark = pytest.mark.slow

FOOTPRINT = "[ [0.4, 0.25], [0.4, -0.25], [-0.3, -0.25], [-0.3, 0.25] ]"


@pytest.mark.parametrize(
    ("size", "reach"), [({"radius": 0.25}, 0.25), ({"footprint": FOOTPRINT}, 0.47)]
)
def test_a_centre_on_free_cells_keeps_the_body_out_and_unknown_stays_so(
    site, tmp_path, size, reach
):
    path, log, clean = site
    result = nogo.zones(path, log, out=tmp_path, **size)
    costmap = Running(tmp_path, tmp_path / "nav2_params.yaml").costmap("global_costmap", path)
    assert (costmap[UNKNOWN] == NO_INFORMATION).all() and result.connected
    assert overlap(result.mask, clean.mask) > 0.7  # a longer reach opens lanes to some ends
    room = ndimage.distance_transform_edt(~result.mask) * 0.1
    assert room[costmap == 0].min() > reach and (costmap == costs(path))[room > reach + 0.01].all()
    assert (nogo.load(tmp_path).centre_mask == result.centre_mask).all() and result.radius == 0.25


@pytest.mark.parametrize(
    "size",
    [
        {},
        {"radius": 1, "footprint": FOOTPRINT},
        *({"footprint": f} for f in ("[[1, 1], [2, 1], [2, 2]]", "[[", "[]", 3)),
    ],
)
def test_a_size_that_is_none_is_refused(site, size):
    with pytest.raises(nogo.InputError, match="footprint"):
        nogo.zones(*site[:2], **size)


@pytest.mark.parametrize("colour", [(40, 40, 255), (0, 200, 0)])
def test_a_colour_that_is_lethal_in_any_release_of_nav2_is_merged(site, tmp_path, colour):
    path, log, _ = site
    painted = box(5.5, 6.5, 7.3, 7.8)
    Image.fromarray(np.where(painted[..., None], colour, 255).astype(np.uint8)).save(
        tmp_path / "old.png"
    )
    (tmp_path / "old.yaml").write_text(path.read_text().replace("map.pgm", "old.png"))
    assert (
        nogo.zones(path, log.head(300), radius=0.25, merge=tmp_path / "old.yaml")
        .mask[painted]
        .all()
    )


def test_a_picture_with_a_resolution(site, cli):
    path, log, clean = site
    walls = np.array(Image.open(path.with_suffix(".pgm"))) < 250
    Image.fromarray(np.where(walls[..., None], [60, 0, 0, 255], 0).astype(np.uint8)).save(
        "plan.png"
    )
    log.with_columns(x=log["x"] - 5).write_csv("log.csv")
    command = "zones", "plan.png", "log.csv", "--radius", 0.25, "--out", "out"
    assert "--resolution" in cli(*command).err
    assert cli(*command, "--resolution", 0.1, "--origin", "-5,0").code == 0
    assert overlap(nogo.load("out").mask, clean.mask) > 0.9
    assert set(np.unique(costs("out/keepout.yaml"))) == {LETHAL, NO_INFORMATION}


def test_no_map_at_all(site, cli):
    site[1].write_csv("log.csv")
    assert cli("zones", "log.csv", "--radius", 0.25, "--out", "out").code == 0
    result = nogo.load("out")
    centres = site[2].drawing.frame.metres(np.argwhere(np.ones_like(BLOCKS)))
    assert overlap(result.mask[result.drawing.frame.locate(centres)[0]].reshape(BLOCKS.shape)) > 0.7
    assert set(np.unique(costs("out/keepout.yaml"))) == {LETHAL, NO_INFORMATION}
    assert cli("report", "out").code == 0
