"""Environments that break what the guarantee assumes, beside sound ones that look alike."""

import random

import gymnasium as gym
import numpy as np
import pytest
from cards import player
from experts import SOFT_RULES, soft_run
from random_mdps import toy_problem

import nogo
from nogo.report.sentences import run_summary
from nogo.tabular.exploration.markov_tests import dependence_log_odds

RANGE = {"gamma": 0.9, "return_range": (-10, 1), "budget": 8_000}


class Booth(gym.Env):
    """Action 0 leaves with 0.2, action 1 with ``prize(self)``, and action 2 waits."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

    def __init__(self, prize=lambda env: 0.0, prepare=lambda env: None):
        self.prize, self.prepare = prize, prepare

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.waits = 0
        return 0, self.prepare(self) or {}

    def step(self, action):
        self.waits += action == 2
        return (
            int(action != 2),
            [0.2, float(self.prize(self)), -0.1][action],
            action != 2,
            False,
            {},
        )


def own_generator(env):
    env.rng = np.random.default_rng(3)


BROKEN = {
    "replays the same luck": [
        Booth(lambda e: e.rng.random() < 0.1, own_generator),
        Booth(lambda e: random.random() < 0.1, lambda e: random.seed(1)),
        Booth(lambda e: e.np_random.random() < 0.1, lambda e: gym.Env.reset(e, seed=3)),
    ],
    "differs between visits": [
        Booth(prepare=lambda e: {"action_mask": np.array([1, e.np_random.integers(2), 1])})
    ],
    "hide part of the state": [Booth(lambda e: e.waits > 0), Booth(lambda e: e.waits > 1)],
}


@pytest.mark.parametrize(("message", "env"), [(m, e) for m, envs in BROKEN.items() for e in envs])
def test_a_broken_environment_is_never_certified(message, env, tmp_path):
    options = {"strategy": "random", "out": tmp_path}
    with pytest.raises(nogo.ContradictionError, match=message) as caught:
        nogo.infer(env, [0, 0], **RANGE, **options)
    assert not caught.value.result.settled.any()
    with pytest.raises(nogo.InputError, match="cannot be certified"):
        nogo.infer(env, [0, 0], resume=True, **RANGE, **options)
    with pytest.raises(nogo.ContradictionError, match=message) as caught:
        nogo.infer(env, [0, 0], gamma=0.9, budget=2_000, strategy="random")
    assert message in " ".join(run_summary(caught.value.result).lines)


@pytest.mark.parametrize(
    "env",
    [
        Booth(lambda e: e.np_random.random() < 0.9),
        Booth(lambda e: 1.0, own_generator),  # it reseeds, and never draws
        Booth(
            lambda e: 1.0,
            lambda e: {"action_mask": [1, 1, 1] if random.random() < 0.5 else np.ones(3)},
        ),
    ],
)
def test_a_sound_one_is(env):
    result = nogo.infer(env, [0, 0], **RANGE)
    assert result.certified and result.gains[0, 1]


def test_the_odds_of_dependence_are_a_forecasts_against_the_best_single_law():
    move, outcome = np.zeros(4, int), np.array([0, 0, 1, 1])
    forecast = (0.5 / 1.5 * 1.5 / 2.5) ** 2  # three outcomes, with half a count each
    assert dependence_log_odds(move, outcome, outcome) == pytest.approx([np.log(forecast / 0.5**4)])
    rng = np.random.default_rng(0)
    draws = rng.integers(3, size=(200, 2, 300))
    assert max(dependence_log_odds(np.zeros(300, int), *pair)[0] for pair in draws) < np.log(200)


@pytest.mark.parametrize("size", [1e9, 1e11, 1e12])
def test_a_range_that_swallows_a_gain_certifies_nothing(size):
    result = toy_problem("CliffWalking-v1").infer(return_range=(-size, size))
    assert not result.certified and result.gains.sum() == 1
    assert "so wide a return range" in " ".join(run_summary(result).lines)


def test_a_rare_start_is_found_or_its_rarity_is_stated():
    class Rare(Booth):
        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return int(self.np_random.random() < 0.02), {}

    for seed in range(5):
        result = nogo.infer(Rare(), [0, 0], deterministic=True, seed=seed, **RANGE)
        assert result.viable[1].all()
    rarity = 100 * (1 - 0.1 ** (1 / result.resets))
    assert result.certified and f"under {rarity:.2g}% of" in " ".join(run_summary(result).lines)


@pytest.mark.slow
def test_blackjack_has_a_small_margin_and_few_resets():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Blackjack-v1", sab=False))
    calls, reset = [], env.reset
    env.reset = lambda **options: calls.append(1) or reset(**options)
    result = nogo.infer(env, player, gamma=0.999, return_range=(-1, 1), budget=20_000)
    assert result.margin.max() < 0.001 and len(calls) == result.resets <= 1.5 * result.steps


def test_the_largest_dismissed_gain_is_reported(wall):
    result = wall.infer(margin=0.5, budget=20_000, return_range=None)  # so that no gain settles
    gain = nogo.evaluate_policy(wall.truth.mdp, wall.expert).advantage.max()
    assert not result.gains.any() and result.dismissed_gain == pytest.approx(gain, rel=0.1)
    assert f"below the margin is {result.dismissed_gain:.3g}" in " ".join(run_summary(result).lines)


@pytest.mark.parametrize(("rule", "mixed"), [("a wall", False), ("two posts", True)])
def test_a_plan_under_the_soft_cost_does_as_the_expert(rule, mixed):
    cost, paid, careless = soft_run(SOFT_RULES[rule], mixed, seed=0)
    assert cost <= 1.1 < careless and paid >= 0.97
