"""Train a policy under a cost on a control task, and score it as the benchmark does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import joblib
import numpy as np

from nogo.continuous.collecting.crew import Crew
from nogo.continuous.collecting.learner import best_policy
from nogo.continuous.collecting.stints import Ground
from nogo.continuous.policies.policy import Policy
from nogo.continuous.policies.simulator import Forbids, Simulator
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
    ground = Ground.of(env, actions, task.steps, recorded)
    crew = Crew.for_ground(ground, workers or joblib.cpu_count(), seed)
    return best_policy(ground, crew, forbids, steps, seed, progress)


def score_policy(task: ControlTask, policy: Policy, seed: int, episodes: int = EPISODES) -> Score:
    """Score a policy against the true limit, on fresh episodes."""
    simulator = Simulator(gym.make(task.id), task.steps, seed)
    runs = [simulator.episode(policy, None, true_cost(task)) for _ in range(episodes)]
    return Score(*np.mean([(run.earned(), run.stopped) for run in runs], axis=0).tolist())
