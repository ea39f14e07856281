"""Whole episodes of a policy, on a budget of steps and of time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nogo.continuous.episodes import earned
from nogo.continuous.policies.network import Policy
from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools
from nogo.spaces.adapter import Adapter
from nogo.spaces.gym_api import check_flag
from nogo.spaces.trajectories import Trajectories

_GLANCE = 16  # steps between looks at the cost: one look takes as long as a step

Forbids = Callable[[Array, Array, Array], Bools]  # of steps: before, action, after


@dataclass(frozen=True, eq=False)
class Rollout(Trajectories):
    """An episode with the policy's noisy ``outputs``; ``stopped`` if it ended on a broken rule."""

    outputs: Array
    stopped: bool

    def earned(self, gamma: float = 1.0) -> float:
        """The return, up to any forbidden step."""
        return earned(self.reward[: len(self) - self.stopped], gamma)


class Simulator:
    """An environment with a Box observation. Episodes end after ``horizon`` steps at most.

    Attributes:
        steps: taken so far.
        longest: the most steps of one episode so far.
        gamma: the discount that policies are trained for.
        deadline: by `time.time`, which processes share.
    """

    def __init__(
        self, env: Any, horizon: int, seed: int, deadline: float = np.inf, gamma: float = 1.0
    ) -> None:
        self.gamma, self.longest = gamma, 0
        self._env, self.horizon, self.deadline, self.steps = Adapter(env), horizon, deadline, 0
        self._size = int(np.prod(env.observation_space.shape))
        self._env.seed(seed)
        self.rng = np.random.default_rng([seed, 1])

    def has_until(self, steps: float) -> bool:
        """Whether another episode would end within so many steps, and begin in time."""
        return self.steps + self.horizon <= steps and time.time() < self.deadline

    def _flat(self, observation: Any) -> Array:
        try:
            return np.asarray(observation, float).reshape(self._size)
        except (TypeError, ValueError):
            raise InputError(
                f"The environment gave the observation {observation!r}, not {self._size} numbers. "
                "Correct its observation_space."
            ) from None

    def noise(self, policy: Policy) -> Array:
        """For each step, what makes the outputs a sample of the policy that is learning."""
        shape = self.horizon, policy.actions.size
        if policy.is_finite:
            return self.rng.gumbel(size=shape).astype("f4")
        return (self.rng.normal(size=shape) * policy.noise).astype("f4")

    def episode(
        self,
        policy: Policy,
        noise: Array | None = None,
        forbids: Forbids | None = None,
        seed: int | None = None,
        relieved: tuple[Policy, int] | None = None,
    ) -> Rollout:
        """It ends at the first step that is forbidden.

        A ``seed`` gives the same start again. The policy may be ``relieved`` by another at a step.
        """
        if seed is not None:
            self._env.seed(seed)
        seen = np.empty((self.horizon + 1, self._size))
        outputs = np.zeros((self.horizon, policy.actions.size), "f4") if noise is None else noise
        paid, taken, element = np.empty(self.horizon), [], policy.actions.element
        seen[0], checked, stopped = self._flat(self._env.reset()[0]), 0, False
        for t in range(1, self.horizon + 1):
            policy = relieved[0] if relieved and t > relieved[1] else policy
            outputs[t - 1] += policy.outputs(seen[t - 1])
            taken.append(policy.row(outputs[t - 1]))
            observation, paid[t - 1], terminated, truncated, _ = self._env.step(element(taken[-1]))
            seen[t], ended = self._flat(observation), check_flag("terminated", terminated)
            over = ended or truncated or t == self.horizon
            if forbids is not None and (over or t - checked == _GLANCE):
                broken = forbids(
                    seen[checked:t], np.array(taken[checked:]), seen[checked + 1 : t + 1]
                )
                stopped = bool(broken.any())
                checked = checked + int(broken.argmax()) + 1 if stopped else t
            if over or stopped:
                break
        self.steps, self.longest = self.steps + t, max(self.longest, t)
        length = checked if stopped else t
        seen, paid = seen[: length + 1].copy(), paid[:length].copy()
        if not (np.isfinite(seen).all() and np.isfinite(paid).all()):
            raise InputError("The environment gave an observation or a reward that is not finite.")
        ends = (np.arange(length) == length - 1) & (ended or stopped)
        steps = {"action": np.array(taken[:length]), "reward": paid, "terminated": ends}
        return Rollout.of(seen[:-1], seen[1:], **steps, outputs=outputs[:length], stopped=stopped)
