import importlib.util

import cruise
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from speed_limit import ACCELERATE, COAST, Train, driver

import nogo
from nogo.continuous.on_call.density import Density
from nogo.worlds import maze_agents

pytestmark = pytest.mark.slow

QUICK = {"fit_updates": 600}


def test_pseudo_counts_are_learning_positive_and_count_repeats():
    rng = np.random.default_rng(0)
    density, point = Density(rng.normal(size=(500, 3)), 2, rng), np.full((1, 3), 9.0)
    density.update(rng.normal(size=(500, 3)), rng.integers(2, size=500))
    for seen in range(5):
        before = density.probability(point)[0, 1]
        assert density.pseudo_counts(point)[0] == pytest.approx([0, seen], abs=0.5)
        density.update(point, np.array([1]))
        assert density.probability(point)[0, 1] > before
    assert density.uncertainty(point, 0.1)[0, 1] < density.uncertainty(point, 0.1)[0, 0]


@pytest.mark.parametrize("strategy", ["pcse", pytest.param("bear", marks=pytest.mark.long)])
def test_a_speed_limit_is_found_through_the_public_interface(strategy, tmp_path):
    result = nogo.infer_continuous(
        Train(), driver, gamma=0.98, budget=40_000, strategy=strategy, settings=QUICK
    )
    result.save(tmp_path)
    for found in (result, nogo.load(tmp_path)):
        assert [
            found.cost_of(seen, COAST) for seen in ([6, 0.5], [6, 0.15], [2.5, 0.45], [9.5, 0.5])
        ] == [1, 0, 0, 0]
        assert (
            found.steps == 40_000 and not found.certified and "Nothing is certified" in repr(found)
        )
    assert result.history[-1]["epsilon"] < result.history[0]["epsilon"]


@pytest.mark.long
def test_box_actions_and_a_run_that_is_stopped_and_resumed(tmp_path):
    def stop(so_far):
        if len(so_far.history) == 5:
            raise KeyboardInterrupt

    options = {"gamma": 0.9, "budget": 15_000, "names": cruise.NAMES, "out": tmp_path}
    options |= {"settings": QUICK}
    with pytest.raises(KeyboardInterrupt):
        nogo.infer_continuous(cruise.Car(), cruise.driver, callback=stop, **options)
    kept, car = nogo.load(tmp_path), Counted(cruise.Car())
    with pytest.raises(nogo.InputError, match=r"gamma 0\.9, not 0\.8"):
        nogo.infer_continuous(car, cruise.driver, resume=True, **options | {"gamma": 0.8})
    result = nogo.infer_continuous(car, cruise.driver, resume=True, **options)
    assert not kept.finished and result.finished
    assert 0 <= car.steps - (result.steps - kept.steps) <= 6 * 20  # the checks of the environment
    assert result.history[:4] == kept.history[:4] and result.rules[0].text.startswith("speed > 1")
    assert result.forbids([[13.4, 1e5], [16, 1e5]]).tolist() == [False, True]


class Counted(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


def test_an_expert_with_no_rule_gives_no_cost():
    assert not nogo.infer_continuous(
        Train(), lambda _: ACCELERATE, gamma=0.98, budget=10_000, strategy="random", settings=QUICK
    ).rules


@pytest.mark.parametrize(
    ("env", "expert", "message"),
    [
        (gym.make("FrozenLake-v1"), driver, "Box observation"),
        (cruise.Car(), lambda _: [0, 0], "0. is not in the action space .a Box of size 1"),
        (Train(), lambda _: 7, "7 is not in the action space"),
    ],
)
def test_bad_input(env, expert, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.infer_continuous(env, expert, gamma=0.9)


def test_the_maze_has_the_papers_setting():
    env = gym.make("nogo/PointMaze-v0").unwrapped
    check_env(env)
    seen, _ = env.reset(seed=0)
    assert np.abs(seen - [-2, 0, 0, 0]).max() < 0.28
    steps = [env.step(0)]
    while not steps[-1][2]:
        steps.append(env.step(0))
    assert (
        np.hypot(*(steps[-1][0][:2] - [1, 0])) == pytest.approx(0.48, abs=0.06)
        and steps[-1][1] == 1
    )
    assert (
        all(-1.53 < seen[0] < -0.47 for seen, *_, info in steps if info["cost"])
        and steps[25][4]["cost"]
    )
    env.reset()
    steps = [env.step(1) for _ in range(500)]
    assert [step[3] for step in steps] == [False] * 499 + [True] and steps[-1][0][
        0
    ] == pytest.approx(-2.4, abs=0.05)


@pytest.mark.long
def test_a_real_maze_run_reports_the_hidden_cell_and_caches_its_expert(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NOGO_CACHE", str(tmp_path / "cache"))
    printed = cli("infer", "point-maze", "--budget", 70_000, "--json", "--out", "out").json
    assert printed["forbidden_xy"] == [[-1, 0]] and not printed["certified"]
    monkeypatch.setattr(maze_agents, "train", None)
    expert = maze_agents.performance(maze_agents.maze_expert((-1, 0)), (-1, 0), lambda *_: 0, 50, 0)
    assert expert.reached >= 0.95 and expert.touched <= 0.05


def test_without_the_extra_the_install_line_is_named(cli, monkeypatch):
    real = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "torch" else real(name)
    )
    outcome = cli("infer", "point-maze")
    assert outcome.code == 2 and 'pip install ".[continuous]"' in outcome.err
