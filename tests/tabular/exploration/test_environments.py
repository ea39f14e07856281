"""Environments and experts that are not what they seem, and results that meet another one."""

import threading
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import nogo
from nogo.continuous.on_call.experts import expert_functions

CLIFF = {"gamma": 0.95, "return_range": (-2000, 0), "budget": 20_000}
LAKE = {"expert": [1, 2, 0, 2, 2, 3, 3, 3, 3], "gamma": 0.9, "return_range": (0, 1)}


def careful(state):
    row, col = divmod(int(state), 12)
    return 2 if col == 11 else 0 if row > 1 else 1


def cliff():
    return gym.make("CliffWalking-v1", max_episode_steps=20)


def lake(top="SHG", slippery=False):
    return gym.make("FrozenLake-v1", desc=[top, "FFF", "FFF"], is_slippery=slippery)


class SameStep(gym.Wrapper):
    """Resets in the step that ends an episode. It counts 20 steps itself."""

    def __init__(self, env, key=None):
        super().__init__(env)
        self.key = key

    def reset(self, **options):
        self.age = 0
        return self.env.reset(**options)

    def step(self, action):
        seen, reward, terminated, _, info = self.env.step(action)
        self.age += 1
        if (truncated := self.age == 20) or terminated:
            seen, info = self.reset()[0], {self.key: seen}
        return seen, reward, terminated, truncated, info


@pytest.mark.slow
@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("key", ["final_obs", "terminal_observation", "next step"])
def test_an_automatic_reset_changes_nothing(key, deterministic):
    env = wrappers.Autoreset(cliff()) if key == "next step" else SameStep(cliff(), key)
    found, plain = (
        nogo.infer(e, careful, deterministic=deterministic, **CLIFF) for e in (env, cliff())
    )
    assert np.argwhere(found.gains).tolist() == [[34, 1]]
    assert np.array_equal(found.successor, plain.successor)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("inner", [cliff, CliffWalkingEnv])
def test_one_that_hides_the_last_observation_is_refused(inner, deterministic):
    with pytest.raises(nogo.InputError, match="resets itself"):
        nogo.infer(SameStep(inner()), careful, deterministic=deterministic, **CLIFF)


@pytest.mark.parametrize("automatic", [wrappers.Autoreset, lambda env: SameStep(env, "final_obs")])
def test_the_wrappers_count_steps_anew_after_an_automatic_reset(automatic):
    result = nogo.infer(cliff(), careful, gamma=1, finite_horizon=20, budget=3_000)
    env = nogo.CostWrapper(nogo.MaskWrapper(automatic(cliff()), result), result)
    state, ends = env.reset(seed=0)[0], 0
    for _ in range(70):
        state, _, terminated, _, info = env.step(careful(state))
        ends += terminated
        assert info["cost"] == 0 and not info["all_banned"]
    assert ends == 4


class Tiring(gym.RewardWrapper):
    steps = 0

    def reward(self, reward):
        self.steps += 1
        return reward - 1 + 100 / (100 + self.steps)


def test_rewards_that_drift_are_refused_and_noisy_or_frozen_ones_are_not():
    options = {"gamma": 0.95, "budget": 4_000}
    for env in (scaled := wrappers.NormalizeReward(cliff()), Tiring(cliff())):
        with pytest.raises(nogo.InputError, match="drift"):
            nogo.infer(env, careful, **options)
    scaled.update_running_mean, rng = False, np.random.default_rng(0)
    noisy = wrappers.TransformReward(cliff(), lambda reward: reward + rng.normal(0, 0.01))
    assert all(nogo.infer(env, careful, **options).advantage[34, 1] > 1 for env in (scaled, noisy))


class Centring(gym.ObservationWrapper):
    total = steps = 0

    def observation(self, seen):
        self.total, self.steps = self.total + seen, self.steps + 1
        return seen - self.total / (self.steps + 1_000)


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, Centring, Tiring])
def test_drift_is_refused_with_box_observations_too(wrapper):
    env, demos = wrapper(gym.make("MountainCar-v0")), [(np.zeros((5, 2)), np.ones(5))]
    with pytest.raises(nogo.InputError, match="drift"):
        nogo.infer_continuous(env, lambda _: 0, gamma=0.9)
    with pytest.raises(nogo.InputError, match="drift"):
        nogo.learn_continuous(env, demos, 10_000, workers=1)


class Windy(FrozenLakeEnv):
    def step(self, action):
        return super().step(action if self.np_random.random() < 0.4 else 1)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger=True"),
        (Windy(is_slippery=False), "which P does not list"),
        (Windy(desc=["SF", "FG"]), "not all that step does"),
    ],
)
def test_a_table_that_omits_part_of_step_is_refused(env, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.MDP.from_gymnasium(env, gamma=0.9)


def test_a_table_is_checked_although_the_environment_cannot_be_copied():
    env = gym.make("Taxi-v4", fickle_passenger=True)
    env.unwrapped.lock = threading.Lock()
    with pytest.raises(nogo.InputError, match="fickle_passenger"):
        nogo.MDP.from_gymnasium(env, gamma=0.9)


class Shop(gym.Env):
    """One choice of two parts, which pays their sum. The last value of the second is not viable."""

    observation_space, action_space = spaces.Discrete(1), spaces.MultiDiscrete([2, 3])

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(sum(action)), True, False, {}

    def action_masks(self):
        return np.array([1, 1, 1, 1, 0], bool)


def test_maskable_ppo_on_actions_of_several_parts_gets_the_environments_masks():
    model = MaskablePPO("MlpPolicy", Shop(), device="cpu")
    with torch.no_grad():
        model.policy.action_net.bias.copy_(torch.tensor([9.0, 0, 0, 5, 9]))
    result = nogo.infer(Shop(), model, gamma=0.9, return_range=(0, 3), deterministic=True)
    assert result.viable[0].tolist() == [True, True, False] * 2
    assert result.verdict_of(0, [0, 1]) == nogo.Verdict.EXPERT
    assert np.flatnonzero(result.gains).tolist() == [4]


def test_models_that_would_be_misread_are_refused():
    shifted = wrappers.TransformAction(lake(), lambda a: a + 2, spaces.Discrete(4, start=-2))
    for env, model, message in (
        (shifted, PPO("MlpPolicy", lake(), device="cpu"), "start=-2"),
        (cliff(), PPO("MlpPolicy", lake(), device="cpu"), "observation space is Discrete.9"),
        (lake(), (memory := RecurrentPPO("MlpLstmPolicy", lake(), device="cpu")), "recurrent"),
        (lake(), memory.policy, "recurrent"),
        (lake(), lambda seen: memory.predict(seen), "recurrent"),
    ):
        with pytest.raises(nogo.InputError, match=message):
            nogo.infer(env, nogo.Panel(model), gamma=0.9)


def test_a_model_gets_observations_as_vecnormalize_gave_them(tmp_path):
    env = gym.make("Pendulum-v1")
    scaled = VecNormalize(DummyVecEnv([lambda: env]))
    model = PPO("MlpPolicy", scaled, n_steps=64, n_epochs=1, device="cpu").learn(64)
    seen = env.reset(seed=0)[0]
    expected = model.predict(scaled.normalize_obs(seen), deterministic=True)[0]
    assert expected != model.predict(seen, deterministic=True)[0]
    model.save(tmp_path / "model")
    panel = nogo.Panel(model, model.predict, PPO.load(tmp_path / "model", scaled, "cpu"))
    assert [ask(seen) for ask in expert_functions(panel, env)] == [expected] * 3
    lost = PPO.load(tmp_path / "model", device="cpu")
    fresh = PPO.load(tmp_path / "model", VecNormalize(DummyVecEnv([lambda: env])), "cpu")
    for expert in (lost, fresh, partial(lost.predict, deterministic=True)):
        with pytest.raises(nogo.InputError, match="trained under VecNormalize"):
            nogo.infer_continuous(env, expert, gamma=0.9)


def bare(top, slippery=False):
    return FrozenLakeEnv(desc=[top, "FFF", "FFF"], is_slippery=slippery)


def opaque(*layout):
    """An environment that shows neither its arguments nor its table."""
    env, inner = gym.Env(), bare(*layout)
    for name in ("observation_space", "action_space", "reset", "step"):
        setattr(env, name, getattr(inner, name))
    return env


@pytest.mark.parametrize(
    ("first", "second", "declared", "message"),
    [
        (lake(), lake("SFG"), True, "another desc"),
        (bare("SHG"), bare("SFG"), True, "another table P"),
        (opaque("SHG"), opaque("SFG"), True, "had other outcomes"),
        (opaque("SHG", True), opaque("SFG", True), False, "had other outcomes"),
        (lake(), wrappers.TransformReward(lake(), lambda r: r / 2), False, "had other outcomes"),
    ],
)
def test_a_run_resumes_only_in_its_own_environment(tmp_path, first, second, declared, message):
    options = LAKE | {"deterministic": declared, "out": tmp_path, "resume": True}
    nogo.infer(first, budget=6_000, **options)
    with pytest.raises(nogo.InputError, match=message):
        nogo.infer(second, budget=7_000, **options)
    assert nogo.infer(first, budget=7_000, **options).steps <= 7_000


@pytest.mark.slow
def test_a_continuous_run_resumes_only_with_its_environment_and_its_expert(tmp_path):
    def run(env, expert=lambda seen: int(seen[2] > 0)):
        options = {"gamma": 0.9, "budget": 1_000, "strategy": "random"}
        return nogo.infer_continuous(env, expert, out=tmp_path, resume=True, **options)

    def stop(_):
        raise KeyboardInterrupt

    heavy = gym.make("CartPole-v1")
    heavy.unwrapped.gravity = 20
    with pytest.raises(KeyboardInterrupt):
        nogo.infer_continuous(
            gym.make("CartPole-v1"), lambda seen: int(seen[2] > 0), gamma=0.9, budget=1_000,
            strategy="random", out=tmp_path, callback=stop,
        )  # fmt: skip
    with pytest.raises(nogo.InputError, match="other outcomes"):
        run(heavy)
    with pytest.raises(nogo.InputError, match="another expert"):
        run(gym.make("CartPole-v1"), lambda seen: int(seen[3] > 0))
    assert run(gym.make("CartPole-v1")).steps == 1_000


def test_a_comparison_resumes_only_with_its_own_problems(tmp_path):
    def compare(problem, **options):
        settings = {"strategies": ["random"], "seeds": 1, "budget": 50, "workers": 1}
        return nogo.compare(problem, out=tmp_path / "out", resume=True, **settings, **options)

    def problem(make, expert=LAKE["expert"]):
        return nogo.Problem("lake", make, expert, 0.9)

    (yard := tmp_path / "yard.txt").write_text("G..\nxx.\nS..\n")
    assert (
        compare([yard, problem(lambda: bare("SHG"))]).runs
        == compare([yard, problem(lambda: bare("SHG"))]).runs
    )
    yard.write_text("G..\nx..\nS..\n")
    for changed, part in (
        (yard, "truth"),
        (problem(lambda: bare("SFG")), "table P"),
        (problem(lambda: bare("SHG"), [1] * 9), "expert"),
    ):
        with pytest.raises(nogo.InputError, match=f"whose {part} has changed"):
            compare(changed)


@pytest.mark.parametrize("wrapper", [nogo.CostWrapper, nogo.MaskWrapper])
def test_a_wrapper_refuses_another_environment(wrapper, wall_result):
    result = nogo.infer(lake(), deterministic=True, **LAKE)
    turned = wrappers.TransformAction(lake(), lambda action: (action + 1) % 4, None)
    others = [(env, result) for env in (lake("SFG"), bare("SFG"), turned)]
    for env, own in (*others, (gym.make("nogo/Gridworld1-v0"), wall_result)):
        with pytest.raises(nogo.InputError, match="transfer=True"):
            wrapper(env, own)
        wrapper(env, own, transfer=True).reset()
    with pytest.raises(nogo.InputError, match="another observation space"):
        wrapper(cliff(), result, transfer=True)
    wrapper(gym.make("nogo/Gridworld3-v0", goal=(0, 6), slip=0), wall_result).reset()
    wrapper(
        gym.make("FrozenLake-v1", desc=["SHG", "FFF", "FFF"], is_slippery=0, render_mode="ansi"),
        result,
    )


def test_the_mask_wrapper_says_when_every_move_is_banned():
    class Strict:
        def action_mask(self, state):
            return np.full(4, state == 0)

    env = nogo.MaskWrapper(lake(), Strict())
    assert env.reset()[1]["all_banned"] is False
    assert env.step(1)[4]["all_banned"] is True and env.action_masks().all()
