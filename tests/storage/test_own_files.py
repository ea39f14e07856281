"""A folder's other files are never touched, and one run has it at a time."""

import contextlib
import dataclasses
import itertools
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import polars as pl
import pytest
from PIL import Image
from traffic.small_hall import BLOCKS, hall

import nogo
from nogo.mdp.arrays import kernel
from nogo.report import plots
from nogo.storage.lock import lock_folder

LOG = "row,col\n0,0\n0,1\n"
COMMANDS = {
    "infer": "infer gridworld-1 --budget 200",
    "learn": "learn gridworld-1 log.csv",
    "zones": "zones map.yaml routes.csv --radius 0.25",
    "compare": "compare gridworld-1 --strategies random --seeds 1 --budget 100 --workers 1",
    "reproduce": "reproduce --part gridworlds --seeds 1 --budget 100 --workers 1",
}


@pytest.fixture
def run(cli, tmp_path):
    Path("log.csv").write_text(LOG)
    hall(tmp_path, 4)[1].write_csv("routes.csv")
    return lambda name, *more: cli(*COMMANDS[name].split(), *more)


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in Path(folder).rglob("*") if f.is_file()}


def fill(folder, names):
    for name in names:
        (file := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f'{{"mine": "{name}"}}\n')
    return contents(folder)


def drawn(_, file, **__):
    (file.write if hasattr(file, "write") else file.write_bytes)(b"drawn")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] * (n == "reproduce")) for n in COMMANDS]
)
def test_a_strangers_files_under_our_names_stay_whole(run, cli, name, monkeypatch):
    monkeypatch.setattr(plots.Figure, "savefig", drawn)  # drawing is slow, and only names matter
    assert run(name, "--out", "ours").code == 0
    cli("report", "ours"), cli("export", "ours")
    names = [*contents("ours"), ".nogo-lock", "runs/exp1/events", "arrays-0123456789abcdef.npz"]
    each = [[one] for one in names if name != "reproduce"][:16]
    for number, chosen in enumerate([names, names[-2:], *each]):
        before = fill(folder := f"theirs{number}", chosen)
        outcomes = [run(name, "--out", folder, flag) for flag in ("--force", "--resume")]
        outcomes += [cli("report", folder), cli("export", folder, "--force")]
        assert before.items() <= contents(folder).items(), chosen
        assert {outcome.code for outcome in outcomes} <= {0, 2}
        assert outcomes[0].code == 0 or chosen != names[-2:]


def test_a_file_that_was_edited_is_the_users(run):
    run("zones", "--out", "out")
    Path("out/nav2_params.yaml").write_text("tuned: true\n")
    before = contents("out")
    assert "nav2_params.yaml is in the way" in run("zones", "--out", "out", "--force").err
    assert contents("out") == before


@pytest.mark.slow
@pytest.mark.parametrize("listed", [True, False])
def test_a_rerun_removes_the_old_report_and_another_kinds_files(run, cli, listed):
    run("zones", "--out", "out"), cli("report", "out")
    if not listed:  # as in the first release
        Path("out/.nogo-files").unlink()
    assert run("zones", "--out", "out", "--force", "--berth", 0.4).code == 0
    assert not Path("out/report.html").exists()
    assert run("learn", "--out", "out", "--force").code == 0
    left = {f.name for f in Path("out").iterdir() if f.suffix != ".npz"}
    assert left == {".nogo-files", "result.json", "result.png", "review.yaml"}


def test_a_second_run_is_refused_before_the_first_has_saved(wall, tmp_path):
    def second(_):
        with pytest.raises(nogo.InputError, match="Another run is writing"):
            ThreadPoolExecutor().submit(wall.infer, budget=50, out=tmp_path, force=True).result()
        tried.append(True)

    tried = []
    wall.infer(budget=100, out=tmp_path, callback=second)
    assert tried and nogo.load(tmp_path).steps == 100


def test_a_full_disk_gets_a_message(run, cli, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device (os error 28)")

    run("infer", "--out", "out")
    monkeypatch.setattr(pl.DataFrame, "write_csv", full)
    outcome = cli("export", "out")
    assert outcome.code == 2 and "No space left" in outcome.err


def test_a_kernel_runs_where_nothing_can_be_cached():
    exec("def double(x): return 2 * x", scope := {})  # Numba finds no place for a file's cache
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(scope["double"])
    assert kernel(scope["double"])(2) == 4


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_workers_end_with_a_killed_comparison(tmp_path):
    def alive():
        stats = (
            p.read_text().rpartition(")")[2].split() for p in Path("/proc").glob("[0-9]*/stat")
        )
        try:
            return sum(int(s[2]) == parent.pid and s[0] != "Z" for s in stats)
        except OSError:
            return alive()

    def wait(condition):
        for _ in range(1_200):
            if condition():
                return True
            time.sleep(0.1)
        return False

    command = (
        "compare gridworld-1 --strategies random --seeds 200 --budget 99999 --workers 2 --out out"
    )
    script = "from nogo.cli.main import main; main()"
    parent = subprocess.Popen(
        [sys.executable, "-c", script, *command.split()], cwd=tmp_path, process_group=0
    )
    try:
        assert wait(lambda: len(list(tmp_path.glob("out/runs/*.json"))) > 2) and alive() >= 3
        parent.kill()
        assert wait(lambda: not alive())
    finally:
        os.killpg(parent.pid, signal.SIGKILL)
        parent.wait()


@pytest.mark.parametrize("name", ["out/result.json", "mine.csv", "edited.csv"])
def test_an_export_replaces_only_an_export(run, cli, name):
    run("infer", "--out", "out")
    assert [cli("export", "out", "edited.csv", "--force").code for _ in "12"] == [0, 0]
    Path("edited.csv").write_text(Path("edited.csv").read_text().replace("\n", ",mine\n"))
    Path("mine.csv").write_text("state,action\n")
    before = Path(name).read_bytes()
    assert "is in the way" in cli("export", "out", name, "--force").err
    assert Path(name).read_bytes() == before


def test_the_table_of_an_old_result_goes_with_it(run, cli):
    run("infer", "--out", "out"), cli("export", "out"), cli("export", "out", "out/monday.csv")
    assert run("infer", "--out", "out", "--force", "--seed", 1).code == 0
    assert [file.name for file in Path("out").glob("*.csv")] == ["monday.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("left", ["", "# The files th"])
def test_a_list_that_a_full_disk_cut_short_blocks_nothing(run, left):
    run("zones", "--out", "out")
    Path("out/.nogo-files").write_text(left)
    assert run("zones", "--out", "out", "--force", "--berth", 0.4).code == 0


@pytest.mark.slow
def test_a_kill_at_any_rename_leaves_only_masks_of_the_result_that_is_there(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def replace(source, target, usual=os.replace):
        if not next(allowed, False):
            raise Killed
        usual(source, target)

    path, log = hall(tmp_path, 4)
    old = nogo.zones(path, log, radius=0.25)
    new = dataclasses.replace(old, mask=BLOCKS, trips=5)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", drawn)
    monkeypatch.setattr(os, "replace", replace)
    trips = set()
    for renames in range(6, 18):
        allowed = itertools.repeat(True)
        old.save(out := tmp_path / str(renames))
        allowed = itertools.repeat(True, renames)
        with contextlib.suppress(Killed):
            new.save(out, force=True)
        allowed = itertools.repeat(True)
        for _ in "before", "and after the next run has begun":
            stored = nogo.load(out)
            if (mask := out / "keepout.pgm").exists():
                assert np.array_equal(np.asarray(Image.open(mask)) == 0, stored.mask)
            trips.add(stored.trips)
            with lock_folder(out):
                assert mask.exists()
    assert trips == {4, 5}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["zones", "learn", "compare"])
def test_results_and_pages_hold_no_absolute_path(run, cli, tmp_path, name):
    strategy = Path(__file__).parents[2] / "examples/custom_strategy.py"
    words = [
        str(tmp_path / w) if "." in w[-5:-2] and w[0] != "0" else w for w in COMMANDS[name].split()
    ]
    words = [f"{strategy}:LeastVisited" if word == "random" else word for word in words]
    assert cli(*words, "--out", tmp_path / "out").code == cli("report", tmp_path / "out").code == 0
    for file, content in contents("out").items():
        if file.name != "nav2_params.yaml":  # Nav2 needs the whole path of its mask
            assert not any(str(path).encode() in content for path in (tmp_path, strategy.parent)), (
                file
            )
