"""Single decisions on a folder, as the review's server makes them."""

import shutil
from dataclasses import replace

import msgspec
import pytest
import yaml
from traffic.small_hall import FRAME, box

import nogo
from nogo.readers.nav2 import read_nav2, write_mask
from nogo.traffic.editing import Change, Editor

pytestmark = pytest.mark.slow

OVER_THE_BAY = [[3, 3], [5.3, 3], [5.3, 4], [3, 4]]


@pytest.fixture(autouse=True)
def _no_picture(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


@pytest.fixture
def bay(site):
    return min(site[2].zones, key=lambda zone: zone.centre)


def editor_of(result, folder):
    result.save(folder)
    editor = Editor(folder)
    return lambda **change: editor.change(msgspec.convert(change, Change))


def mask_in(folder):
    return read_nav2(folder / "keepout.yaml", is_mask=True).occupied


def entry_in(folder, number):
    sections = yaml.safe_load((folder / "review.yaml").read_text("utf-8")).values()
    (entry,) = (entry for own in sections for entry in own if entry.get("id") == number)
    return entry


def test_a_polygon_that_touches_a_zone_stays_apart_and_leaves_no_hole(site, tmp_path, bay):
    change = editor_of(site[2], tmp_path)
    number = change(kind="keep-out", to={"polygon": OVER_THE_BAY})
    assert change(kind="keep-out", to={"polygon": OVER_THE_BAY}) == number
    assert sorted(zone.id for zone in nogo.load(tmp_path).zones) == [1, 2, number]
    change(id=bay.id, to={"keep": False})
    assert ((mask_in(tmp_path) & box(0, 6, 0, 8)) == box(3, 5.3, 3, 4)).all()
    change(id=bay.id, to={"keep": True})
    change(id=number, delete=True)
    assert (mask_in(tmp_path) == site[2].mask).all()
    assert change(kind="keep-out", to={"polygon": OVER_THE_BAY}) > number


def test_a_moved_zone_is_masked_in_one_place_in_later_runs_too(site, tmp_path, bay):
    change, moved = editor_of(site[2], tmp_path), [[5.5, 3.5], [6.5, 3.5], [6.5, 4.5], [5.5, 4.5]]
    change(id=bay.id, to={"polygon": moved})
    live = mask_in(tmp_path)
    assert ((live & box(0, 7, 0, 8)) == box(5.5, 6.5, 3.5, 4.5)).all()
    with pytest.warns(nogo.NogoWarning, match="covers or parts"):
        assert (nogo.zones(None, [], out=tmp_path, resume=True).mask == live).all()
    change(id=bay.id, to={"polygon": bay.polygon})
    assert (mask_in(tmp_path) == site[2].mask).all() and not nogo.load(tmp_path).review.decisions


def test_a_reshaped_candidate_keeps_its_note_and_goes_back(site, tmp_path, bay):
    rest = [zone for zone in site[2].zones if zone != bay]
    found = {"zones": rest, "candidates": [bay], "temporary": []}
    change = editor_of(replace(site[2], zones=rest, candidates=[bay], found=found), tmp_path)
    for to in ({"note": "ask"}, {"keep": True}, {"polygon": OVER_THE_BAY}):
        change(id=bay.id, to=to)
    assert ((mask_in(tmp_path) & box(0, 6, 0, 8)) == box(3, 5.3, 3, 4)).all()
    change(id=bay.id, to={"polygon": bay.polygon})
    assert (mask_in(tmp_path) == site[2].mask).all()
    change(id=bay.id, to={"keep": False})
    assert nogo.load(tmp_path).candidates == [bay] and entry_in(tmp_path, bay.id)["note"] == "ask"


@pytest.mark.parametrize("name", ["keepout", "keepout_centre"])
def test_a_rejection_opens_an_earlier_mask_of_nogos_but_not_what_was_painted(
    site, tmp_path, bay, name
):
    painted = box(3.2, 3.6, 3.5, 4)
    write_mask(tmp_path / "painted.yaml", painted, FRAME, "By hand.")
    nogo.zones(*site[:2], radius=0.25, merge=tmp_path / "painted.yaml", out=tmp_path / "old")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nogo.traffic.applying.warn", str)  # a grown mask is grown again
        result = nogo.zones(
            site[0], site[1][300:], radius=0.25, merge=tmp_path / "old" / f"{name}.yaml"
        )
    own = min(result.zones, key=lambda zone: zone.centre)
    editor_of(result, tmp_path / "new")(id=own.id, to={"keep": False})
    left = mask_in(tmp_path / "new") & box(0, 6, 0, 8)
    assert left[painted].all() and not left[~box(2.9, 3.9, 3.2, 4.3)].any()


def test_a_block_note_and_comments_outlive_changes(site, tmp_path, bay):
    change, file = editor_of(site[2], tmp_path), tmp_path / "review.yaml"
    block = "  Note: |\n    door #4\n\n    ask: the night shift\n"
    file.write_text(file.read_text().replace("  keep: true\n", f"  keep: true  # seen\n{block}"))
    change(id=bay.id, to={"keep": False})
    assert file.read_text().count(block) == 2 and file.read_text().count("# seen") == 2
    note = 'a: "b"\n\t# 充電\u00a0\n- no'
    change(id=bay.id, to={"note": note})
    assert entry_in(tmp_path, bay.id)["Note"] == note and file.read_text("utf-8").count(block) == 1


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        ({"id": 1, "to": {"note": "mine"}, "was": {"note": "old"}}, "changed elsewhere"),
        ({"id": 1, "to": {"polygon": [[1, 1], [2, 2], [2, 1], [1, 2]]}}, "cross itself"),
        ({"id": 1, "delete": True}, "Reject it instead"),
        ({"id": 9, "to": {"keep": False}}, "no longer there"),
        ({"kind": "speed", "to": {"polygon": OVER_THE_BAY, "value": 0}}, "from 0.05 to 100"),
        ({"kind": "keep-out", "to": {"polygon": [[51, 1], [52, 2], [52, 1]]}}, "covers no floor"),
    ],
)
def test_a_change_that_is_refused_changes_nothing(site, tmp_path, refused, message):
    change = editor_of(site[2], tmp_path)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(nogo.InputError, match=message):
        change(**refused)
    assert before == {file.name: file.read_bytes() for file in tmp_path.iterdir()}


@pytest.mark.parametrize("release", ["e6f4b63", "2a03574"])
def test_a_folder_of_a_release_can_be_reviewed(request, tmp_path, release):
    sample = request.config.rootpath / "tests" / "release" / "samples" / release / "zones"
    old = nogo.load(folder := shutil.copytree(sample, tmp_path / "out"))
    editor, zone = Editor(folder), next(zone for zone in old.zones if not zone.accepted)
    editor.change(Change())
    assert (folder / "nogo.launch.xml").exists() and (mask_in(folder) == old.mask).all()
    editor.change(msgspec.convert({"id": zone.id, "to": {"keep": False}}, Change))
    gone = (old.mask & ~mask_in(folder)).sum() * 0.05**2
    assert gone == pytest.approx(zone.area_m2, abs=0.3)
