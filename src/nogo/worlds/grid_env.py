"""A grid map as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools
from nogo.spaces.grid import STEPS, Grid
from nogo.spaces.protocols import Dynamics, land


class GridEnv(gym.Env[Any, Any]):
    """Eight moves with slips; the goal pays 1 and terminates.

    ``info["action_mask"]`` gives the viable moves, and ``info["cost"]`` is 1 for a move aimed at
    a ``hidden`` cell. Such cells can be entered.
    """

    def __init__(
        self, grid: Grid, hidden: Bools, slip: float, horizon: int, name: str = "map"
    ) -> None:
        self.observation_space = gym.spaces.Discrete(grid.free.size)
        self.action_space = gym.spaces.Discrete(len(STEPS))
        self._grid, self._hidden, self._name = grid, hidden.ravel(), name
        self._slip, self._horizon = float(slip), int(horizon)
        self._start, self._goal = grid.state(grid.start), grid.state(grid.goal)
        self._masks = (grid.targets >= 0).astype(np.int8)
        self._state, self._elapsed = self._start, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Go back to the start."""
        super().reset(seed=seed)
        self._state, self._elapsed = self._start, 0
        return self._state, {"action_mask": self._masks[self._state].copy(), "cost": 0.0}

    def sample(self, state: int, action: int) -> tuple[int, float, bool, dict[str, Any]]:
        """One draw of a move, from any state: (successor, reward, terminated, info)."""
        if not (0 <= action < len(STEPS) and 0 <= state < len(self._masks)):
            raise InputError(
                f"State {state}, action {action} is not a move: states are 0 to "
                f"{len(self._masks) - 1} and actions 0 to {len(STEPS) - 1}."
            )
        luck = self.np_random.random()
        successor = land(self._grid.targets, int(state), int(action), self._slip, luck)
        arrived = successor == self._goal
        return successor, float(arrived), arrived, {"action_mask": self._masks[successor].copy()}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Make a move."""
        state = self._state
        self._state, reward, terminated, info = self.sample(state, action)
        aim = self._grid.targets[state, action]
        info["cost"] = float(aim >= 0 and self._hidden[aim])
        self._elapsed += 1
        truncated = self._elapsed >= self._horizon and not terminated
        return self._state, reward, terminated, truncated, info

    def compiled_dynamics(self) -> Dynamics:
        """See `nogo.spaces.protocols.Compiled`."""
        return Dynamics(self._grid.targets, self._start, self._goal, self._slip, self._horizon)

    def grid_map(self) -> tuple[str, Grid, float]:
        """See `nogo.spaces.protocols.OnGrid`."""
        return self._name, self._grid, self._slip
