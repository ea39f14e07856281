"""A saved result loads whole, and a damaged folder is refused."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import nogo

SAMPLES = Path(__file__).parents[2] / "release" / "samples" / "e6f4b63"


def test_a_saved_result_loads_whole(wall_result, tmp_path):
    wall_result.save(tmp_path)
    loaded = nogo.load(tmp_path)
    names = (
        "verdict settled cost advantage standard_error value margin "
        "intervals counts viable successor"
    )
    assert all(
        np.array_equal(getattr(loaded, name), getattr(wall_result, name)) for name in names.split()
    )
    names = (
        "certified steps expert_queries settings history epsilon "
        "paper_epsilon forbidden_cells stopped"
    )
    assert all(getattr(loaded, name) == getattr(wall_result, name) for name in names.split())
    with pytest.raises(nogo.InputError, match="already holds"):
        wall_result.save(tmp_path)


def edit(path, change):
    index = json.loads((path / "result.json").read_text())
    change(index)
    (path / "result.json").write_text(json.dumps(index))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: edit(path, lambda index: index.update(version=3)), "newer than this nogo"),
        (lambda path: edit(path, lambda index: index["data"].update(steps=1)), "damaged"),
        (lambda path: edit(path, lambda index: index.update(arrays="../other.npz")), "damaged"),
        (lambda path: (path / "result.json").write_text('{"format": "no'), "damaged"),
        (lambda path: (path / "result.json").write_text("[]"), "damaged"),
        (lambda path: next(path.glob("*.npz")).write_bytes(b"PK"), "damaged"),
        (lambda path: next(path.glob("*.npz")).unlink(), "is missing"),
        (lambda path: (path / "result.json").unlink(), "has no result.json"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_and_left_untouched(cli, harm, message):
    path = shutil.copytree(SAMPLES / "run", Path("run"))
    harm(path)
    before = {file: file.read_bytes() for file in path.iterdir()}
    for command in (("infer", "gridworld-3", "--resume", "--out"), ("report",)):
        outcome = cli(*command, path)
        assert outcome.code == 2 and message in outcome.err
    assert {file: file.read_bytes() for file in path.iterdir()} == before
