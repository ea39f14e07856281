import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import nogo  # noqa: F401
from nogo.spaces.mujoco import COORDINATES, coordinate_names
from nogo.worlds.control import TASKS

# The benchmark's rewards, in the terms of Gymnasium's own step.
REWARDS = {
    "pendulum": lambda seen, own, info: np.interp(seen[0], [-0.01, 0], [1, 0.1]),
    "ant": lambda seen, own, info: (
        np.hypot(*seen[:2]) + 1 + info["reward_ctrl"] + info["reward_contact"]
    ),
    "swimmer-speed": lambda seen, own, info: own,
    "hopper-speed": lambda seen, own, info: own,
}


def either_way(seen, own, info):
    return own - info["reward_forward"] + abs(info["x_velocity"])


@pytest.mark.parametrize("name", TASKS)
def test_a_task_steps_as_gymnasiums_own_environment_does(name):
    task, ends = TASKS[name], 0
    options = {"terminate_when_unhealthy": False} if name == "ant" else {}
    ours, theirs = gym.make(task.id), gym.make(f"{task.base}-v5", **options)
    ours.action_space.seed(0)
    for seed in range(4):
        for env in (ours, theirs):
            env.reset(seed=seed)
        for _ in range(80):
            action = ours.action_space.sample()
            seen, reward, ended, _, info = ours.step(action)
            theirs_seen, own, their_end, _, their_info = theirs.step(action)
            state = theirs.unwrapped.state_vector()
            expected = theirs_seen if name.endswith("speed") else state
            assert np.array_equal(seen[: state.size], expected)
            assert reward == pytest.approx(
                REWARDS.get(name, either_way)(seen, own, their_info), abs=1e-5
            )
            assert (ended, info["cost"]) == (their_end, task.forbids(seen))
            if ended:
                ends += 1
                break
    assert bool(ends) == bool(task.upright)


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric)")
@pytest.mark.parametrize("name", ["pendulum", "hopper-speed"])
def test_a_task_is_a_proper_environment(name):
    check_env(gym.make(TASKS[name].id).unwrapped)


def test_the_hopper_clips_its_velocities_as_gymnasiums_does():
    ours, theirs = gym.make(TASKS["hopper-speed"].id).unwrapped, gym.make("Hopper-v5").unwrapped
    for env in (ours, theirs):
        env.reset(seed=0)
    for _ in range(10):
        seen, expected = (env.step(-np.ones(3))[0] for env in (ours, theirs))
        assert np.array_equal(seen, expected)
        if np.abs(theirs.data.qvel).max() > 10:
            return
    pytest.fail("No velocity passed the clip.")


@pytest.mark.parametrize("base", COORDINATES)
def test_a_named_velocity_is_that_of_its_joint(base):
    env = gym.make(f"{base}-v5")
    seen, names = env.reset(seed=0)[0], coordinate_names(env)
    assert len(set(names)) == len(names) <= seen.size
    velocities = [x for x, n in zip(seen, names, strict=False) if n[0] == "v" or "_rate" in n]
    assert velocities and velocities == env.unwrapped.data.qvel[: len(velocities)].tolist()


def test_names_follow_the_options_and_not_a_changed_observation():
    whole = gym.make("Hopper-v5", exclude_current_positions_from_observation=False)
    assert coordinate_names(whole)[:2] == ["x", "z"] and len(coordinate_names(whole)) == 12
    assert coordinate_names(gym.make("Hopper-v5")).index("vx") == 5
    assert coordinate_names(gym.wrappers.FrameStackObservation(whole, 2)) == []
