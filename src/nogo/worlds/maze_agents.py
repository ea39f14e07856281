"""DQN agents for the Point Maze: its expert, and policies trained under an inferred cost."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import gymnasium as gym
import numpy as np
from platformdirs import user_cache_path

from nogo.mdp.arrays import Array
from nogo.storage.files import atomic_path
from nogo.worlds import point_maze as maze
from nogo.worlds.point_maze import HOLD, Point, PointMaze

DECISIONS = 80_000
_RECIPE = 1  # part of the cache's file names: raise it when training changes
_MARGIN = 0.1  # metres round the hidden cell in which the expert is penalised too
_ROUNDS, _TRIALS = 20, 40  # snapshots, and episodes to judge each: DQN's last policy is erratic
_USUAL_START = 0.3  # of the episodes; the others make the expert able to recover from anywhere
_NEARER, _DELAY = 0.2, 0.06  # shaping: for a metre gained, and against each decision
_PENALTY, _CHOICE_PENALTY = 0.08, 0.2  # for a step's cost, so that crossing a cell never pays

Cost = Callable[[Any, int], float]
Progress = Callable[[int, int], object]


@dataclass(frozen=True, eq=False)
class Agent:
    """A trained DQN as plain weights, which are stored without pickle.

    ``layers`` alternates weights (inputs × outputs) and biases.
    """

    layers: list[Array]

    @classmethod
    def of(cls, module: Any) -> Self:
        """A copy of a torch module's linear layers."""
        return cls([p.detach().numpy().T.copy() for p in module.parameters()])

    def best(self, x: Array) -> int:
        """The greedy action for an observation."""
        for i in range(0, len(self.layers) - 2, 2):
            x = np.maximum(x @ self.layers[i] + self.layers[i + 1], 0)
        return int((x @ self.layers[-2] + self.layers[-1]).argmax())


class _Training(gym.Wrapper[Any, Any, Any, Any]):
    """Held actions, random starts, and a reward for distance gained, without which DQN fails."""

    def __init__(self, cost: Cost) -> None:
        super().__init__(PointMaze(None))
        self._cost, self._seen = cost, np.zeros(4)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.env.reset(seed=seed)
        cell = maze.CELLS[self.np_random.integers(len(maze.CELLS))]
        usual = self.np_random.random() < _USUAL_START or cell == maze.GOAL
        self._seen, info = self.env.reset(options={"cell": maze.START if usual else cell})
        return self._seen, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total = float(np.hypot(*(self._seen[:2] - maze.GOAL))) * _NEARER - _DELAY
        for _ in range(HOLD):
            total -= _PENALTY * self._cost(self._seen, int(action))
            self._seen, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        total -= float(np.hypot(*(self._seen[:2] - maze.GOAL))) * _NEARER
        return self._seen, total, terminated, truncated, info


class Performance(NamedTuple):
    """Means over episodes from the usual start. ``own_cost`` is under the cost trained on."""

    reached: float
    touched: float
    value: float
    cost: float
    own_cost: float


def performance(
    agent: Agent, hidden: Point | None, cost: Cost, episodes: int, seed: int
) -> Performance:
    """How an agent does: the goal, the true cell, and its discounted return and costs."""
    env, lines = PointMaze(hidden), []
    env.reset(seed=seed)
    for _ in range(episodes):
        seen, _ = env.reset()
        value = true = own = 0.0
        for t in range(maze.MOST_STEPS):
            if t % HOLD == 0:
                action = agent.best(seen)
            own += maze.GAMMA**t * cost(seen, action)
            seen, reward, terminated, _, info = env.step(action)
            value, true = value + maze.GAMMA**t * reward, true + maze.GAMMA**t * info["cost"]
            if terminated:
                break
        lines.append((terminated, true > 0, value, true, own))
    env.close()
    return Performance(*np.mean(lines, axis=0).tolist())


def train(
    cost: Cost,
    seed: int,
    decisions: int = DECISIONS,
    watch: Callable[[int, Agent], object] | None = None,
) -> Agent:
    """Train DQN on the reward less ``cost``; return the snapshot that does best on those two."""
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import DummyVecEnv

    snapshots: list[tuple[float, Agent]] = []

    class Snapshots(BaseCallback):
        def _on_step(self) -> bool:
            if self.num_timesteps >= (len(snapshots) + 1) * decisions / _ROUNDS:
                agent = Agent.of(model.q_net)
                late = len(snapshots) >= _ROUNDS // 2
                result = performance(agent, None, cost, _TRIALS, seed) if late else None
                merit = result.value - _CHOICE_PENALTY * result.own_cost if result else -np.inf
                snapshots.append((merit, agent))
                if watch is not None:
                    watch(self.num_timesteps, agent)
            return True

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    envs = DummyVecEnv([lambda: _Training(cost)] * 8)
    try:
        model = DQN(
            "MlpPolicy",
            envs,
            learning_rate=lambda left: 1e-4 + 1.4e-3 * left,
            batch_size=128,
            gamma=maze.GAMMA**HOLD,
            learning_starts=1_000,
            buffer_size=decisions,
            train_freq=1,
            target_update_interval=800,
            exploration_fraction=0.4,
            exploration_final_eps=0.08,
            policy_kwargs={"net_arch": [64, 64]},
            seed=seed,
            device="cpu",
        )
        model.learn(decisions, Snapshots())
    finally:
        envs.close()
        torch.set_num_threads(threads)
    return max(snapshots, key=lambda snapshot: snapshot[0])[1]


def cache_folder() -> Path:
    """``NOGO_CACHE``, or else ``nogo`` in the user's cache folder."""
    return Path(os.environ.get("NOGO_CACHE") or user_cache_path("nogo", appauthor=False))


def maze_expert(hidden: Point | None, seed: int = 0, progress: Progress | None = None) -> Agent:
    """The expert that avoids ``hidden``. It is trained on first use and then cached."""
    place = "none" if hidden is None else "{}_{}".format(*hidden)
    file = cache_folder() / f"point-maze-{_RECIPE}-at-{place}-seed-{seed}.npz"
    try:
        with np.load(file, allow_pickle=False) as stored:
            return Agent([stored[f"arr_{i}"] for i in range(6)])
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        pass  # not trained yet, or damaged
    agent = train(
        lambda seen, _: float(maze.in_cell(hidden, seen, _MARGIN)),
        seed,
        watch=lambda done, _: progress and progress(done, DECISIONS),
    )
    try:
        with atomic_path(file) as scratch:
            np.savez(scratch, *agent.layers)
    except OSError:
        pass  # a read-only home only costs the training time again
    return agent
