"""The linear search, on a ledge: a push earns its size, and one beyond the edge earns nothing."""

import gymnasium as gym
import numpy as np
import pytest

from nogo.continuous.policies import evolution
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Simulator
from nogo.continuous.settings import ContinuousSettings
from nogo.spaces.actions import actions_of

HORIZON = 400  # far beyond the one step of an episode
GENERATION = 12  # CMA-ES tries 4 + 3 ln n candidates, for n = 16 weights


class Ledge(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-1, 1, (8,))

    def __init__(self, edge):
        self.edge = edge

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        stands = np.abs(action).max() <= self.edge
        return np.zeros(1), float(stands * (1 + action.sum())), True, False, {}


def searched(edge, episodes, seed):
    env = Ledge(edge)
    simulator, met = Simulator(env, HORIZON, seed), []
    until = 3 * HORIZON + episodes - 1
    start = Policy.blank(actions_of(env.action_space), np.zeros((1, 1)), (), 0.1)
    policy = evolution.improved(
        simulator, start, None, until, ContinuousSettings(new_noise=0.2), met.append
    )
    assert simulator.steps <= until
    return simulator.episode(policy).earned(), max(episode.earned() for episode in met)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_the_best_candidate_is_kept_though_most_fall(seed):
    earned, best = searched(0.08, 12 * GENERATION, seed)  # one that is cut short does not count
    assert earned == best > 1


@pytest.mark.parametrize("episodes", [1, 2, 6, 151])
def test_a_start_that_nothing_betters_is_kept(episodes):
    assert searched(0.0, episodes, 0)[0] == 1
