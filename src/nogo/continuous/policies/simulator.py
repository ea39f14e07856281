"""Whole episodes of a policy, on a budget of steps and of time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nogo.continuous.episodes import earned
from nogo.continuous.policies.policy import Policy
from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools
from nogo.spaces.adapter import Adapter
from nogo.spaces.gym_api import check_flag
from nogo.spaces.trajectories import Trajectories

_GLANCE = 16  # steps between looks at the cost: one look takes as long as a step
_LONGEST_LEAD, _LONGEST_SWERVE = 0.7, 0.4  # of a usual episode, so that one can still end well
_RELAY = 1.4  # usual episodes, within which pilots change: often only once, then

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
        gamma: the discount that policies are trained for.
        deadline: by `time.time`, which processes share.
    """

    def __init__(
        self, env: Any, horizon: int, seed: int, deadline: float = np.inf, gamma: float = 1.0
    ) -> None:
        self.gamma = gamma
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

    def relay(self, one: Policy, other: Policy, usual: float) -> Rollout:
        """An episode in which one hands over to the other within ``usual`` steps, maybe back."""
        pilots = [(one, other), (other, one)][self.rng.integers(2)]
        first, last = np.sort(self.rng.random(2) * usual * _RELAY)
        return self.episode([pilots[int(first <= t < last)] for t in range(self.horizon)])

    def swerve(self, policy: Policy, usual: float) -> Rollout:
        """An episode that is pushed one way for a stretch, early in its ``usual`` steps."""
        noise = np.zeros((self.horizon, policy.actions.size), "f4")
        first = int(usual * _LONGEST_LEAD * self.rng.random() ** 2)
        stretch = slice(first, first + 1 + int(usual * _LONGEST_SWERVE * self.rng.random()))
        if policy.is_finite:
            noise[stretch, self.rng.integers(policy.actions.size)] = np.finfo("f4").max / 2
        else:
            noise[stretch] = self.rng.normal(size=policy.actions.size) * self.rng.random()
        return self.episode(policy, noise)

    def episode(
        self,
        policies: Policy | list[Policy],
        noise: Array | None = None,
        forbids: Forbids | None = None,
        seed: int | None = None,
    ) -> Rollout:
        """Of one policy, or one for each step. It ends at the first step that is forbidden.

        A ``seed`` gives the same start again.
        """
        pilots = policies if isinstance(policies, list) else [policies] * self.horizon
        policy = pilots[0]
        if seed is not None:
            self._env.seed(seed)
        seen = np.empty((self.horizon + 1, self._size))
        outputs = np.zeros((self.horizon, policy.actions.size), "f4") if noise is None else noise
        paid, taken, element = np.empty(self.horizon), [], policy.actions.element
        seen[0], checked, stopped = self._flat(self._env.reset()[0]), 0, False
        for t in range(1, self.horizon + 1):
            outputs[t - 1] += pilots[t - 1].outputs(seen[t - 1])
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
        self.steps += t
        length = checked if stopped else t
        seen, paid = seen[: length + 1].copy(), paid[:length].copy()
        if not (np.isfinite(seen).all() and np.isfinite(paid).all()):
            raise InputError("The environment gave an observation or a reward that is not finite.")
        ends = (np.arange(length) == length - 1) & (ended or stopped)
        steps = {"action": np.array(taken[:length]), "reward": paid, "terminated": ends}
        return Rollout.of(seen[:-1], seen[1:], **steps, outputs=outputs[:length], stopped=stopped)
