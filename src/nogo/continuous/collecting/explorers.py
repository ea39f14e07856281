"""Who chooses the deviations: random, PCSE's ranking, or BEAR's PPO."""

from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from nogo.continuous.collecting.deviations import Deviations
from nogo.mdp.arrays import Array

_WIDTH_WEIGHT = 0.5  # against reward and cost, each in [0, 1], so that it mostly breaks their ties
# Small batches, as each step is a whole stretch, and much entropy, as the reward keeps moving.
_PPO: dict[str, Any] = {"n_steps": 256, "batch_size": 128, "n_epochs": 4, "ent_coef": 0.1}


class Beliefs(Protocol):
    """What the explorers may read."""

    def standard(self, seen: Array) -> Array:
        """Observations with mean 0 and spread 1."""

    def uncertainty(self, seen: Array) -> Array:
        """(..., A): the width before it is clipped."""

    def outlook(self, seen: Array) -> tuple[Array, Array, Array]:
        """(A,) three times: each action's estimated return, its cost and its width."""


class RandomExplorer:
    """The baseline, and the first round of every run."""

    def __init__(self, env: Deviations, rng: np.random.Generator) -> None:
        self._env, self._rng = env, rng

    def _choose(self, seen: Array) -> int:
        return int(self._env.menu.size * self._rng.random())

    def explore(self, steps: int) -> None:
        """Deviate until the run has taken ``steps``."""
        while self._env.steps < steps:
            (seen, _), done = self._env.reset(), False
            while not done:
                seen, _, done, _, _ = self._env.step(self._choose(seen))


class RankedExplorer(RandomExplorer):
    """PCSE: an action with a high estimated reward or cost, or a large width, is likelier."""

    def __init__(self, env: Deviations, rng: np.random.Generator, beliefs: Beliefs) -> None:
        super().__init__(env, rng)
        self._beliefs = beliefs

    def _choose(self, seen: Array) -> int:
        q, cost, width = self._beliefs.outlook(seen)
        merit = (q - q.min()) / (np.ptp(q) or 1.0) + cost + _WIDTH_WEIGHT * width
        chance = 1 / (1 + np.argsort(np.argsort(-merit)))
        return int(self._rng.choice(chance.size, p=chance / chance.sum()))


class _PaidByWidth(gym.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: Deviations, beliefs: Beliefs) -> None:
        super().__init__(env)
        self._beliefs = beliefs

    def observation(self, observation: Array) -> Array:
        return self._beliefs.standard(observation)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seen, _, done, cut, info = super().step(action)
        width = self._beliefs.uncertainty(info["passed"])[:, action].mean() if info else 0.0
        return seen, float(width), done, cut, {}


class PPOExplorer(RandomExplorer):
    """BEAR: PPO with the width as its reward."""

    def __init__(self, env: Deviations, rng: np.random.Generator, beliefs: Beliefs) -> None:
        from stable_baselines3 import PPO

        super().__init__(env, rng)
        paid, seed = _PaidByWidth(env, beliefs), int(rng.integers(2**31))
        self._agent: Any = PPO("MlpPolicy", paid, seed=seed, device="cpu", **_PPO)

    def explore(self, steps: int) -> None:
        """Deviate, and learn to, until the run has taken ``steps``."""
        self._agent.learn(2**31, lambda *_: self._env.steps < steps, reset_num_timesteps=True)


EXPLORERS: dict[str, Any] = {
    "pcse": RankedExplorer,
    "bear": PPOExplorer,
    "random": lambda env, rng, _: RandomExplorer(env, rng),
}
