"""The expert's value and the explorer's action values, fitted to the explorer's own episodes."""

from collections.abc import Sequence

import numpy as np
import torch

from nogo.continuous.on_call.deviations import Deviation, Deviations
from nogo.continuous.policies import fitting
from nogo.continuous.policies.network import Network
from nogo.continuous.policies.ppo import discounted
from nogo.mdp.arrays import Array

_HUBER = 0.1  # standard deviations: larger errors are rare mishaps, and count linearly


class Critic:
    """One network: output 0 is V, and output 1 + a the return of deviating with choice a."""

    def __init__(self, env: Deviations, seen: Array) -> None:
        self._env, self._rng = env, np.random.default_rng([env.asked["seed"], 2])
        sizes = [*[env.settings.hidden_units] * 2, 1 + env.menu.size]
        self._network = Network.of(seen, sizes).randomise(self._rng)
        self._offset, self._unit = 0.0, 0.0

    def __call__(self, observations: Array) -> Array:
        """(..., 1 + A) values."""
        return self._network.outputs(observations.astype(float)) * self._unit + self._offset

    def returns(self, episodes: Sequence[Deviation]) -> list[Array]:
        """The discounted return from each step. After a truncation V stands in for the rest."""
        last = self(np.array([episode.successor[-1] for episode in episodes]))[:, 0]
        pairs = zip(episodes, last, strict=True)
        paid = (np.append(e.reward, 0 if e.terminated[-1] else rest) for e, rest in pairs)
        return [discounted(rewards, self._env.asked["gamma"])[:-1] for rewards in paid]

    def fit(self, episodes: Sequence[Deviation]) -> None:
        """Regress V on the returns where the expert was in control, and Q on the explorer's."""
        parts = []
        for episode, earned in zip(episodes, self.returns(episodes), strict=True):
            at = np.r_[episode.choices, episode.end : len(earned) : self._env.asked["hold"]].astype(
                int
            )
            parts.append(
                (episode.observation[at], earned[at], episode.action[at], at < episode.end)
            )
        seen, target, taken, explored = map(np.concatenate, zip(*parts, strict=True))
        if not self._unit:
            self._offset, self._unit = float(target.mean()), float(target.std()) or 1.0
        y = torch.from_numpy((target - self._offset) / self._unit).float()
        head = torch.from_numpy((1 + self._env.menu.cells(taken)) * explored)[:, None]

        def loss(outputs: torch.Tensor, rows: Array) -> torch.Tensor:
            guess = outputs.gather(1, head[rows])[:, 0]
            return torch.nn.functional.smooth_l1_loss(guess, y[rows], beta=_HUBER)

        fitting.fit(self._network, seen, loss, self._env.settings, self._rng)

    def advantages(self, episodes: Sequence[Deviation]) -> Array:
        """What each episode earned from the start of its deviation, less V there."""
        starts = np.array([episode.observation[episode.begin] for episode in episodes])
        earned = [r[e.begin] for e, r in zip(episodes, self.returns(episodes), strict=True)]
        return np.array(earned) - self(starts)[:, 0]
