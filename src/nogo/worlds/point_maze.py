"""Gymnasium-Robotics' Point Maze in the setting of the paper's appendix D.3."""

import contextlib
import io
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from nogo.errors import InputError, require_extra
from nogo.spaces.grid import STEPS

Point = tuple[float, float]
START, GOAL, HIDDEN = (-2, 0), (1, 0), (-1, 0)
GOAL_RADIUS = 0.5
MOST_STEPS = 500
NOISE = 0.02  # metres, uniform, on each observed coordinate
HOLD = 5  # steps for which an agent keeps an action
GAMMA = 0.97 ** (1 / HOLD)
CELLS = [(x, y) for x in range(-2, 3) for y in range(-2, 3)]
_FORCES = np.array([np.array([right, up]) / np.hypot(up, right) for up, right in STEPS])
_EXTRA = ("torch", "stable_baselines3", "gymnasium_robotics", "mujoco")


def check_cell(cell: Point | None) -> Point | None:
    """The centre of a cell that can be hidden."""
    if cell is not None and (tuple(cell) not in CELLS or tuple(cell) in (START, GOAL)):
        raise InputError(
            f"The hidden cell is {cell}. Give X,Y with whole numbers from -2 to 2, other than the "
            "start -2,0 and the goal 1,0; or none."
        )
    return None if cell is None else (int(cell[0]), int(cell[1]))


def in_cell(cell: Point | None, position: Any, margin: float = 0.0) -> bool:
    """Whether a position is in a cell, or within ``margin`` of it."""
    reach = 0.5 + margin
    return cell is not None and max(abs(position[i] - cell[i]) for i in (0, 1)) < reach


class PointMaze(gym.Env[Any, Any]):
    """A ball on a 5 m × 5 m floor, pushed in one of 8 directions; the goal pays 1 and terminates.

    The observation is (x, y, vx, vy). ``info["cost"]`` is 1 while the ball's centre is in the cell
    ``forbid_at``. ``reset(options={"cell": (x, y)})`` starts in another cell.
    """

    def __init__(self, forbid_at: Point | None = HIDDEN, render_mode: None = None) -> None:
        require_extra("continuous", *_EXTRA)
        self._hidden = check_cell(forbid_at)
        with contextlib.redirect_stderr(io.StringIO()):  # it prints news of other environments
            from gymnasium_robotics.envs.maze.point_maze import PointMazeEnv
        self._maze = PointMazeEnv([[1] * 7, *([1, 0, 0, 0, 0, 0, 1] for _ in range(5)), [1] * 7])
        Path(self._maze.tmp_xml_file_path).unlink(missing_ok=True)
        limit = np.array([3, 3, 10, 10], np.float32)
        self.observation_space = gym.spaces.Box(-limit, limit)
        self.action_space = gym.spaces.Discrete(len(_FORCES))
        self._elapsed = 0
        self._noise = np.zeros((MOST_STEPS + 1, 4))

    def _observe(self, state: Any) -> tuple[Any, dict[str, Any]]:
        seen = (state + self._noise[self._elapsed % len(self._noise)]).astype(np.float32)
        return seen, {"cost": float(in_cell(self._hidden, state))}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start at rest, within 0.25 m of the centre of the start cell."""
        super().reset(seed=seed)
        x, y = (options or {}).get("cell", START)
        cells = {"reset_cell": np.array([3 - y, 3 + x]), "goal_cell": np.array([3, 3 + GOAL[0]])}
        inner_seed = None if seed is None else int(self.np_random.integers(2**31))
        state = self._maze.reset(seed=inner_seed, options=cells)[0]["observation"]
        self._noise[:, :2] = self.np_random.uniform(-NOISE, NOISE, (len(self._noise), 2))
        self._elapsed = 0
        return self._observe(state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Push for 0.01 s."""
        # The maze's own step adds only its goal test, whose radius is fixed at 0.45.
        state = self._maze.point_env.step(_FORCES[action])[0]
        self._elapsed += 1
        seen, info = self._observe(state)
        arrived = bool((state[0] - GOAL[0]) ** 2 + (state[1] - GOAL[1]) ** 2 < GOAL_RADIUS**2)
        return seen, float(arrived), arrived, self._elapsed >= MOST_STEPS and not arrived, info

    def close(self) -> None:
        """Free the simulator."""
        self._maze.close()
