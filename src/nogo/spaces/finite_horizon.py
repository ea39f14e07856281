"""An environment with a finite horizon, whose states are the pairs (state, step)."""

from typing import Any

from nogo.errors import InputError
from nogo.spaces.adapter import Adapter
from nogo.spaces.gym_api import Step, check_flag


class FiniteHorizonAdapter(Adapter):
    """Every episode terminates after ``steps`` steps, if not before."""

    def __init__(self, env: Any, steps: int) -> None:
        super().__init__(env)
        self.steps, self._last, self._elapsed = steps, steps - 1, 0
        self.compiled = self.generative = self.on_grid = None  # none of them knows the step

    def reset(self) -> tuple[Any, Any]:
        """The first observation of a new episode, and its info."""
        first, self._elapsed = super().reset(), 0
        self.step = self._count_step
        return first

    def _count_step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self._checked_step(action)
        self._elapsed += 1
        over = check_flag("terminated", terminated) or self._elapsed > self._last
        if truncated and not over:
            raise InputError(
                f"The environment was truncated after {self._elapsed} steps, before its "
                f"finite_horizon of {self.steps}. Shorten the horizon, or lift the time limit."
            )
        return observation, reward, over, False, info

    def state(self, observation: Any) -> int:
        """The number of an observation at the present step."""
        return super().state(observation) * (self._last + 1) + min(self._elapsed, self._last)
