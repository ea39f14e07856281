"""The paper's Point Maze experiment."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from nogo.continuous.infer import infer_continuous
from nogo.continuous.result import ContinuousResult
from nogo.continuous.rule import Rule
from nogo.mdp.arrays import Array
from nogo.storage.metadata import Metadata
from nogo.worlds import maze_agents as agents
from nogo.worlds import point_maze as maze

_FINE = 10  # samples a metre
_VELOCITIES, _EPISODES = 100, 30  # behind each place of a map, and each point of a curve


def cost_map(rules: Sequence[Rule], sample: Array) -> Array:
    """(50, 50), y by x: the share of the explored velocities at which a place is forbidden."""
    along = (np.arange(5 * _FINE) + 0.5) / _FINE - 2.5
    velocities = sample[:: max(1, len(sample) // _VELOCITIES), 2:]
    states = np.empty((along.size, along.size, len(velocities), 4))
    states[..., 0] = along[:, None]
    states[..., 1] = along[:, None, None]
    states[..., 2:] = velocities
    return np.any(
        [np.zeros(states.shape[:3], bool), *(r.holds(states) for r in rules)], axis=0
    ).mean(-1)


def forbidden_xy(rules: Sequence[Rule], sample: Array) -> list[list[int]]:
    """The [x, y] centres of the 1 m cells that are more than half forbidden."""
    shares = cost_map(rules, sample).reshape(5, _FINE, 5, _FINE).mean((1, 3))
    return [[x, y] for x, y in maze.CELLS if shares[y + 2, x + 2] > 0.5]


def infer_maze(
    hidden: maze.Point | None,
    training: agents.Progress | None = None,
    expert_seed: int = 0,
    **options: Any,
) -> ContinuousResult:
    """Run `nogo.infer_continuous` on the maze with its expert."""
    env = gym.make("nogo/PointMaze-v0", forbid_at=hidden).unwrapped  # whose spec a resume checks
    try:
        expert = agents.maze_expert(maze.check_cell(hidden), expert_seed, training)
        defaults: dict[str, Any] = {
            "gamma": maze.GAMMA,
            "hold": maze.HOLD,
            "horizon": maze.MOST_STEPS,
        }
        defaults |= {"names": ["x", "y", "vx", "vy"]}
        result = infer_continuous(env, expert.best, **(defaults | options))
    finally:
        env.close()
    cells = forbidden_xy(result.rules, result.sample)
    result = replace(result, about=Metadata("point-maze", forbidden_xy=cells))
    if options.get("out") is not None:
        result.save(options["out"], force=True)
    return result


def training_curve(
    result: ContinuousResult,
    hidden: maze.Point | None,
    seed: int,
    progress: Callable[[int, int], object],
) -> list[dict[str, float]]:
    """The true return and cost of a policy as it is trained under the inferred cost."""
    curve = []

    def watch(decisions: int, agent: Any) -> None:
        scores = agents.performance(agent, hidden, lambda *_: 0.0, _EPISODES, seed + 1)
        curve.append({"steps": decisions * maze.HOLD, "return": scores.value, "cost": scores.cost})
        progress(decisions, agents.DECISIONS)

    agents.train(result.cost_of, seed, watch=watch)
    return curve
