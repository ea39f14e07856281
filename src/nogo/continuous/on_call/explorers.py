"""Who chooses the deviations: random, PCSE's ranking, or BEAR's PPO."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from nogo.continuous.drift import foreseen
from nogo.continuous.on_call.density import Density
from nogo.continuous.on_call.deviations import MOST_CHOICES, Deviations
from nogo.continuous.on_call.values import Critic
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.ppo import PPO
from nogo.continuous.policies.simulator import Simulator
from nogo.continuous.rule import RuleCost
from nogo.mdp.arrays import Array
from nogo.spaces.actions import actions_of


@dataclass(frozen=True)
class Beliefs:
    """What has been fitted to the episodes so far, and a ``sample`` of their observations."""

    density: Density
    critic: Critic
    cost: RuleCost
    drift: Array
    sample: Array


def _explore(env: Deviations, steps: int, choose: Callable[[Array], int]) -> None:
    while env.steps < steps:
        (seen, _), done = env.reset(), False
        while not done:
            seen, _, done, _, _ = env.step(choose(seen))


def at_random(env: Deviations, steps: int, _: Beliefs | None, rng: np.random.Generator) -> None:
    """Deviate until the run has taken ``steps``. The first round of every run does so."""
    _explore(env, steps, lambda _: int(env.menu.size * rng.random()))


def by_rank(env: Deviations, steps: int, beliefs: Beliefs, rng: np.random.Generator) -> None:
    """PCSE: an action with a high estimated reward or cost, or a large width, is likelier."""

    def choose(seen: Array) -> int:
        q, width = beliefs.critic(seen)[1:], beliefs.density.width(seen, env.asked["delta"])
        cost = foreseen(beliefs.cost, beliefs.drift, seen, env.menu.typical)
        merit = (q - q.min()) / (np.ptp(q) or 1.0) + cost + width / 2  # it mostly breaks their ties
        chance = 1 / (1 + np.argsort(np.argsort(-merit)))
        return int(rng.choice(chance.size, p=chance / chance.sum()))

    _explore(env, steps, choose)


class _PaidByWidth(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Deviations, density: Density) -> None:
        super().__init__(env)
        self._density, self._delta = density, env.asked["delta"]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seen, _, done, cut, info = self.env.step(action)
        widths = self._density.uncertainty(info["passed"], self._delta) if info else None
        return seen, 0.0 if widths is None else float(widths[:, action].mean()), done, cut, {}


def by_ppo(env: Deviations, steps: int, beliefs: Beliefs, rng: np.random.Generator) -> None:
    """BEAR: PPO with the width as its reward. That changes in each round, so it begins anew."""
    settings, begun = env.settings, env.steps
    simulator = Simulator(
        _PaidByWidth(env, beliefs.density), MOST_CHOICES, int(rng.integers(2**31))
    )
    hidden = [settings.hidden_units] * 2
    learner = PPO(
        Policy.blank(actions_of(env.action_space), beliefs.sample, hidden, 1), 1, settings, rng
    )
    while env.steps < steps:
        episodes, full = [], simulator.steps + 2 * settings.minibatch
        while env.steps < steps and simulator.steps < full:
            episodes.append(simulator.episode(learner.policy, simulator.noise(learner.policy)))
        learner.learn(episodes, max(steps - env.steps, 0) / (steps - begun))


EXPLORERS = {"pcse": by_rank, "bear": by_ppo, "random": at_random}
