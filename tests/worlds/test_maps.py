import json

import gymnasium as gym
import numpy as np
import pytest
from common import MAPS
from gymnasium.utils.env_checker import check_env

import nogo
from nogo.evaluate.scores import Scorer
from nogo.tabular.inference.settings import RunSettings


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_exact_values_equal_the_reference(data, number):
    reference = json.loads((data / "reference/gridworlds.json").read_text())[f"gridworld-{number}"]
    problem = nogo.problem(f"gridworld-{number}")
    scorer = Scorer(problem, RunSettings(0.7, 1, 1))
    assert scorer.expert.start_value == pytest.approx(reference["expert_return"], abs=1e-9)
    assert nogo.plan(problem.truth.mdp).start_value == pytest.approx(
        reference["unconstrained_return"], abs=1e-9
    )
    assert (scorer.advantage > 0).sum() == reference["moves_with_positive_advantage"]
    assert (
        np.argwhere(scorer.identifiable.reshape(7, 7, 8)).tolist()
        == reference["moves_above_margin"]
    )
    assert (
        np.argwhere(scorer.view(scorer.identifiable).reshape(7, 7)).tolist()
        == reference["identifiable_cells"]
    )


def test_without_slips_the_return_is_a_power_of_gamma():
    for number, moves in zip((1, 2, 3, 4), (14, 11, 10, 9), strict=True):
        problem = nogo.problem(f"gridworld-{number}", slip=0)
        assert problem.truth.mdp.viable.sum() == 309
        assert nogo.evaluate_policy(problem.truth.mdp, problem.expert).start_value == pytest.approx(
            0.7 ** (moves - 1)
        )


def test_every_registered_map_passes_check_env(tmp_path):
    (tmp_path / "a.txt").write_text("S#G\n.x.\n")
    (tmp_path / "b.map").write_text("type octile\nheight 1\nwidth 3\nmap\n...\n")
    envs = [gym.make(f"nogo/Gridworld{number}-v0") for number in (1, 2, 3, 4)]
    envs.append(gym.make("nogo/Map-v0", source=tmp_path / "a.txt"))
    envs.append(gym.make("nogo/Map-v0", source=tmp_path / "b.map", start=(0, 0), goal=(0, 2)))
    for env in envs:
        check_env(env.unwrapped)


def test_samples_follow_the_model():
    problem = nogo.problem("gridworld-1", slip=0.4)
    env = problem.make_env()
    env.reset(seed=0)
    seen = np.bincount([env.sample(7, 2)[0] for _ in range(20_000)], minlength=49) / 20_000
    assert seen[[0, 1, 8, 14, 15]] == pytest.approx([0.08, 0.08, 0.08, 0.68, 0.08], abs=0.01)
    assert seen == pytest.approx(
        [problem.truth.mdp.expect(unit)[7, 2] for unit in np.eye(49)], abs=0.01
    )


def test_the_cost_is_for_aiming_and_episodes_last_fifty_steps():
    env = gym.make("nogo/Gridworld1-v0", slip=0)
    env.reset(seed=0)
    assert [env.step(2)[4]["cost"] for _ in range(3)] == [0, 1, 0]
    assert [env.step(1)[3] for _ in range(47)] == [False] * 46 + [True]


def test_trouble_is_warned_of(tmp_path):
    with pytest.warns(nogo.NogoWarning, match="cannot reach it"):
        nogo.problem("gridworld-3", forbid=[(3, 0, 3, 6)])
    (tmp_path / "long.txt").write_text("S" + "." * 300 + "G")
    with pytest.warns(nogo.NogoWarning, match="too small for this map"):
        nogo.problem(tmp_path / "long.txt", gamma=0.7)
    assert nogo.problem(tmp_path / "long.txt").gamma ** 301 > 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "slip", "samples", "least"),
    [("room-32-32-4", 0.05, 50, 0.95), ("room-32-32-4", 0, 3, 1), ("Berlin_1_256", 0, 3, 1)],
)
def test_real_maps_with_a_forbidden_rectangle(data, name, slip, samples, least):
    problem = nogo.problem(data / f"movingai/{name}.map", **MAPS[name], slip=slip)
    result = problem.infer(budget=samples * int(problem.truth.mdp.viable.sum()))
    scores = nogo.score(result, problem)
    assert result.forbidden.any() and result.certified == (slip == 0)
    assert min(scores["identifiable_precision"], scores["identifiable_recall"]) >= least
