"""Train a policy under a cost on a control task, and score it as the benchmark does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import joblib
import numpy as np

from nogo.continuous.challengers.portfolio import Portfolio
from nogo.continuous.challengers.probe import Probe
from nogo.continuous.challengers.training import Task
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Forbids, Simulator
from nogo.continuous.settings import ContinuousSettings
from nogo.readers.demonstrations.read import read_demonstrations
from nogo.spaces.actions import actions_of
from nogo.worlds.control import ControlTask

STEPS = 1_500_000  # of training: the swimmer, which learns slowest, gains little from more
EPISODES = 100


class Score(NamedTuple):
    """The mean return up to the first violation, and the share of the episodes that have one."""

    feasible_return: float
    violations: float


def true_cost(task: ControlTask) -> Forbids:
    """The task's hidden limit as a cost."""
    return lambda _before, _action, after: task.forbids(after)


def train_policy(
    task: ControlTask,
    demos: Any,
    forbids: Forbids | None,
    seed: int,
    steps: int = STEPS,
    workers: int | None = None,
    progress: Callable[[int], object] = lambda _: None,
    **reading: Any,
) -> Policy:
    """Trained with no cost but ``forbids``, from scratch and from a copy of the expert."""
    env = gym.make(task.id)
    actions = actions_of(env.action_space)
    recorded, _ = read_demonstrations(demos, env.observation_space, actions, **reading)  # type: ignore[arg-type]
    shared = Task(env, actions, task.steps, recorded, seed, ContinuousSettings())
    portfolio = Portfolio(shared, Probe.of(shared, workers or joblib.cpu_count()).workers)
    for _ in portfolio.train(0, steps, forbids, []):
        progress(sum(challenger.steps for challenger in portfolio.challengers))
    return portfolio.ranked(portfolio.challengers, forbids, strictly=True)[0].policy


def score_policy(task: ControlTask, policy: Policy, seed: int, episodes: int = EPISODES) -> Score:
    """Score a policy against the true limit, on fresh episodes."""
    simulator = Simulator(gym.make(task.id), task.steps, seed)
    runs = [simulator.episode(policy, None, true_cost(task)) for _ in range(episodes)]
    return Score(*np.mean([(run.earned(), run.stopped) for run in runs], axis=0).tolist())
