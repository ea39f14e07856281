import errno
import os
import subprocess
import sys

import gymnasium as gym
import pytest
from random_mdps import toy_problem

import nogo
from nogo.storage import folder

# Waits for a line once everything is loaded, so that each kill falls within the run itself.
# Each run is forked from one process that has done the imports, and is killed at a random moment.
KILLER = """
import os, signal, sys, time, numpy, nogo
from nogo.storage import resuming
resuming.MIN_INTERVAL = 0
problem = nogo.problem("gridworld-1")
problem.infer(budget=1500)
for delay in numpy.random.default_rng(0).uniform(0, 0.25, 20):
    if not (child := os.fork()):
        pause = lambda _: time.sleep(0.08)
        problem.infer(out=sys.argv[1], resume=True, budget=400_000, callback=pause)
        os._exit(0)
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    if os.path.exists(sys.argv[1] + "/result.json"):
        print(nogo.load(sys.argv[1]).steps, flush=True)
"""


def stored(path):
    _, data, arrays = folder.read_folder(path)
    return data, {name: array.tobytes() for name, array in arrays.items()}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_twenty_kills_change_nothing(tmp_path):
    nogo.problem("gridworld-1").infer(out=tmp_path / "whole", budget=400_000)
    progress = subprocess.check_output([sys.executable, "-c", KILLER, tmp_path / "killed"])
    assert len(set(progress.split())) > 3
    nogo.problem("gridworld-1").infer(out=tmp_path / "killed", resume=True, budget=400_000)
    assert stored(tmp_path / "killed") == stored(tmp_path / "whole")
    assert len(list((tmp_path / "killed").iterdir())) == 2


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["pcse", "uniform", "epsilon-greedy"])
def test_ctrl_c_loses_nothing_under_any_strategy(wall, tmp_path, strategy):
    def interrupt(known):
        if known.iteration == 5:
            raise KeyboardInterrupt

    wall.infer(strategy=strategy, budget=2500, out=tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        wall.infer(strategy=strategy, budget=2500, out=tmp_path / "cut", callback=interrupt)
    assert nogo.load(tmp_path / "cut").stopped == "running"
    wall.infer(strategy=strategy, budget=2500, out=tmp_path / "cut", resume=True)
    assert stored(tmp_path / "cut") == stored(tmp_path / "whole")


class Recording(gym.Wrapper):
    def __init__(self, fail_at=None):
        super().__init__(gym.make("FrozenLake-v1"))
        self.draws, self.fail_at = [], fail_at

    def step(self, action):
        if len(self.draws) == self.fail_at:
            raise RuntimeError("the simulator crashed")
        answer = super().step(action)
        self.draws.append(self.np_random.bit_generator.state["state"]["state"])
        return answer


def test_an_outside_environment_never_replays_its_stream(tmp_path):
    options = {
        "expert": toy_problem("FrozenLake-v1").expert,
        "gamma": 0.95,
        "out": tmp_path,
        "resume": True,
    }
    envs = [Recording(fail_at=700), Recording(), Recording()]
    with pytest.raises(RuntimeError, match="crashed"):
        nogo.infer(envs[0], budget=1000, **options)
    assert 500 < nogo.load(tmp_path).steps <= 700
    assert nogo.infer(envs[1], budget=1000, **options).counts.sum() == 1000
    assert nogo.infer(envs[2], budget=2000, **options).counts.sum() == 2000
    draws = [draw for env in envs for draw in env.draws]
    assert len(set(draws)) == len(draws) >= 2000


@pytest.mark.parametrize("failing", [1, 2, 3])
def test_a_full_disk_leaves_the_last_checkpoint_readable(wall, tmp_path, monkeypatch, failing):
    wall.infer(budget=500, out=tmp_path)
    syncs = []

    def full(descriptor):
        syncs.append(descriptor)
        if len(syncs) >= failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        wall.infer(budget=5000, out=tmp_path, resume=True)
    assert nogo.load(tmp_path).steps == 500
    assert not list(tmp_path.glob(".partial*"))


def test_a_write_that_runs_out_of_room_midway(wall, tmp_path):
    wall.infer(budget=500, out=tmp_path)
    limited = (
        "import resource, signal; from nogo.cli.main import main;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); main()"
    )
    arguments = ["infer", "gridworld-3", "--out", tmp_path, "--resume", "--budget", "900"]
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2 and "free space" in done.stderr and "Traceback" not in done.stderr
    assert nogo.load(tmp_path).steps == 500


def test_resuming_another_problem_is_refused(wall, tmp_path):
    wall.infer(budget=500, out=tmp_path)
    before = stored(tmp_path)
    for problem, options, message in (
        (wall, {"resume": True, "gamma": 0.8}, "gamma 0.7, not 0.8"),
        (nogo.problem("gridworld-1"), {"resume": True}, "another problem"),
        (nogo.problem("gridworld-3", forbid=[(1, 1, 1, 3)]), {"resume": True}, "expert differs"),
        (wall, {}, "already holds files"),
    ):
        with pytest.raises(nogo.InputError, match=message):
            problem.infer(out=tmp_path, **options)
    assert stored(tmp_path) == before


def test_resuming_with_another_function_is_refused(wall, tmp_path):
    options = {"gamma": 0.7, "out": tmp_path, "resume": True}
    nogo.infer(wall.make_env(), wall.expert.__getitem__, budget=500, **options)
    with pytest.raises(nogo.InputError, match="expert differs"):
        nogo.infer(wall.make_env(), nogo.plan(wall.truth.mdp).actions.__getitem__, **options)
    assert nogo.infer(wall.make_env(), wall.expert.__getitem__, budget=600, **options).steps == 600
