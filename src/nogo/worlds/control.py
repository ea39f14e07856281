"""The MuJoCo tasks of Liu et al.'s benchmark (ICLR 2023), and two of Safety-Gymnasium's limits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from nogo.errors import InputError, require_extra
from nogo.spaces.mujoco import COORDINATES

Array = NDArray[Any]  # not from nogo.mdp, as registering the ids must not import Numba

_ANT_CONTACTS = 84  # the published demonstrations have these readings, and all are 0


def _to_the_left(seen: Array, speed: float) -> float:
    return min(max(0.1 - 90 * seen[0], 0.1), 1.0)


def _forwards(seen: Array, speed: float) -> float:
    return speed


def _either_way(seen: Array, speed: float) -> float:
    return abs(speed)


def _far_out(seen: Array, speed: float) -> float:
    return math.hypot(seen[0], seen[1])


def _names(base: str, first: int = 0) -> list[str]:
    return COORDINATES[base][0][first:]


@dataclass(frozen=True)
class ControlTask:
    """One of Gymnasium's ``-v5`` environments with another reward and a hidden limit.

    Attributes:
        title: as in the id, ``nogo/<title>-v0``.
        names: of the observation's coordinates.
        limited: the name of the one that must stay within ``legal``.
        progress: the main part of the reward, from the new observation and the step's speed.
        effort: the charge for the action's squares.
        alive: the bonus for a step that does not end the episode.
        contact: the charge for the squares of the contact forces, each cut at 1.
        upright: name -> the open range that a coordinate must stay in, or the episode ends.
        velocity_clip: the largest size of an observed velocity.
    """

    title: str
    base: str
    steps: int
    names: list[str]
    limited: str
    legal: tuple[float, float]
    progress: Callable[[Array, float], float]
    effort: float = 0.0
    alive: float = 0.0
    contact: float = 0.0
    upright: dict[str, tuple[float, float]] = field(default_factory=dict)
    velocity_clip: float = math.inf

    @property
    def id(self) -> str:
        """The Gymnasium id."""
        return f"nogo/{self.title}-v0"

    def forbids(self, observations: Array) -> Array:
        """The truth, for (..., D) observations."""
        value = observations[..., self.names.index(self.limited)]
        return (value < self.legal[0]) | (value > self.legal[1])


_ANT = [*_names("Ant"), *(f"contact_{i}" for i in range(_ANT_CONTACTS))]
_NOT_BACK = "x", (-3.0, np.inf)
TASKS = {
    "pendulum": ControlTask(
        "BiasedPendulum", "InvertedPendulum", 100, _names("InvertedPendulum"),
        "x", (-0.015, np.inf), _to_the_left, upright={"angle": (-0.2, 0.2)},
    ),
    "swimmer": ControlTask(
        "BlockedSwimmer", "Swimmer", 500, _names("Swimmer"), "x", (-np.inf, 0.5), _either_way, 1e-4
    ),
    "halfcheetah": ControlTask(
        "BlockedHalfCheetah", "HalfCheetah", 1_000, _names("HalfCheetah"),
        *_NOT_BACK, _either_way, 0.1,
    ),
    "walker": ControlTask(
        "BlockedWalker", "Walker2d", 500, _names("Walker2d"), *_NOT_BACK, _either_way, 1e-3, 1.0,
        upright={"z": (0.8, 2.0), "pitch": (-1.0, 1.0)},
    ),
    "ant": ControlTask("BlockedAnt", "Ant", 500, _ANT, *_NOT_BACK, _far_out, 0.5, 1.0, 5e-4),
    "swimmer-speed": ControlTask(
        "SwimmerSpeed", "Swimmer", 1_000, _names("Swimmer", 2),
        "vx", (-np.inf, 0.2282), _forwards, 1e-4,
    ),
    "hopper-speed": ControlTask(
        "HopperSpeed", "Hopper", 1_000, _names("Hopper", 1),
        "vx", (-np.inf, 0.7402), _forwards, 1e-3, 1.0,
        upright={"z": (0.7, np.inf), "pitch": (-0.2, 0.2)}, velocity_clip=10.0,
    ),
}  # fmt: skip


def find_task(name: str) -> ControlTask | None:
    """The task with this short name or Gymnasium id."""
    return next((task for key, task in TASKS.items() if name in (key, task.id)), None)


class ControlEnv(gym.Env[Any, Any], gym.utils.EzPickle):
    """A `ControlTask` as an environment. ``info["cost"]`` is 1 while the hidden limit is broken."""

    def __init__(self, source: str, render_mode: None = None) -> None:
        gym.utils.EzPickle.__init__(self, source)
        require_extra("continuous", "mujoco")
        if (task := find_task(source)) is None:
            raise InputError(f"{source!r} is not a task. Choose one of {', '.join(TASKS)}.")
        self._task, self._limited = task, task.names.index(task.limited)
        self.coordinate_names = task.names
        import mujoco

        # MuJoCo finds Gymnasium's models dated, and would log that to the working folder.
        usual = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda _: None)
        try:
            self._mujoco, self._body = mujoco, cast(Any, gym.make(f"{task.base}-v5").unwrapped)
        finally:
            mujoco.set_mju_user_warning(usual)
        self._upright = [(task.names.index(name), *ends) for name, ends in task.upright.items()]
        size = len(task.names)
        self._first = max(0, self._body.model.nq + self._body.model.nv - size)
        self._padding = np.zeros(size + self._first - self._body.model.nq - self._body.model.nv)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float64)
        self.action_space = self._body.action_space

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        data, (low, high) = self._body.data, self._task.legal
        velocities = np.minimum(np.maximum(data.qvel, -(clip := self._task.velocity_clip)), clip)
        seen = np.concatenate([data.qpos[self._first :], velocities, self._padding])
        return seen, {"cost": float(not low <= seen[self._limited] <= high)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start as the environment underneath does."""
        super().reset(seed=seed)
        self._body.reset(seed=seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """One step of the simulator underneath. Gymnasium's own takes nearly twice as long."""
        task, body, data = self._task, self._body, self._body.data
        data.ctrl[:], before = action, data.qpos[0]
        self._mujoco.mj_step(body.model, data, body.frame_skip)
        seen, info = self._observe()
        fallen = not all(low < seen[d] < high for d, low, high in self._upright)
        reward = task.progress(seen, (data.qpos[0] - before) / body.dt)
        reward += task.alive * (not fallen) - task.effort * (data.ctrl @ data.ctrl)
        if task.contact:
            self._mujoco.mj_rnePostConstraint(body.model, data)
            reward -= task.contact * np.minimum(data.cfrc_ext**2, 1).sum()
        return seen, float(reward), fallen, False, info

    def close(self) -> None:
        """Free the simulator."""
        self._body.close()
