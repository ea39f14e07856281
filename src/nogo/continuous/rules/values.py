"""The expert's value and the explorer's action values, fitted to the explorer's own episodes."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from scipy.signal import lfilter

from nogo.continuous.episodes import Deviation
from nogo.continuous.menu import Menu
from nogo.continuous.network import Network
from nogo.continuous.policies.networks import descend
from nogo.continuous.rules.density import Density
from nogo.mdp.arrays import Array

_HIDDEN, _BATCH = 128, 512  # small enough to refit in a second or two on one core
_RATE, _LAST_RATE = 3e-3, 1e-4  # falling in each fit, so that V ends without jitter
_HUBER = 0.1  # standard deviations: larger errors are rare mishaps, and count linearly


class Critic:
    """One network: output 0 is V, and output 1 + a the return of deviating with choice a."""

    def __init__(self, density: Density, menu: Menu, gamma: float, hold: int, seed: int) -> None:
        self._density, self._menu, self._gamma, self._hold = density, menu, gamma, hold
        self._rng = np.random.default_rng([seed, 2])
        sizes = [density.centre.size, _HIDDEN, _HIDDEN, 1 + menu.size]
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            first, second, last = (torch.nn.Linear(a, b) for a, b in itertools.pairwise(sizes))
        self._module = torch.nn.Sequential(first, torch.nn.ReLU(), second, torch.nn.ReLU(), last)
        self._optimiser = torch.optim.Adam(self._module.parameters(), fused=True)
        self._network = Network.of(self._module)
        self._offset, self._unit = 0.0, 0.0

    def __call__(self, observations: Array) -> Array:
        """(..., 1 + A) values."""
        return self._network(self._density.standard(observations)) * self._unit + self._offset

    def returns(self, episodes: Sequence[Deviation]) -> list[Array]:
        """The discounted return from each step. After a truncation V stands in for the rest."""
        last = self(np.array([episode.successor[-1] for episode in episodes]))[:, 0]
        pairs = zip(episodes, last, strict=True)
        paid = (np.append(e.reward, 0 if e.terminated[-1] else rest) for e, rest in pairs)
        return [lfilter([1], [1, -self._gamma], rewards[::-1])[:0:-1] for rewards in paid]

    def fit(self, episodes: Sequence[Deviation], updates: int) -> None:
        """Regress V on the returns where the expert was in control, and Q on the explorer's."""
        seen, taken, explored, targets = [], [], [], []
        for episode, earned in zip(episodes, self.returns(episodes), strict=True):
            at = [*episode.choices, *range(episode.end, len(earned), self._hold)]
            seen.append(episode.observation[at])
            targets.append(earned[at])
            taken.append(episode.action[at])
            explored.append(np.array(at) < episode.end)
        target = np.concatenate(targets)
        if not self._unit:
            self._offset, self._unit = float(target.mean()), float(target.std()) or 1.0
        x = torch.from_numpy(self._density.standard(np.concatenate(seen)))
        y = torch.from_numpy((target - self._offset) / self._unit).float()
        cells = self._menu.cells(np.concatenate(taken))
        head = torch.from_numpy((1 + cells) * np.concatenate(explored))[:, None]
        for update in range(updates):
            self._optimiser.param_groups[0]["lr"] = _RATE * (1 - update / updates) + _LAST_RATE
            batch = torch.from_numpy(self._rng.integers(len(y), size=_BATCH))
            guess = self._module(x[batch]).gather(1, head[batch])[:, 0]
            loss = torch.nn.functional.smooth_l1_loss(guess, y[batch], beta=_HUBER)
            descend(self._optimiser, loss)
        self._network = Network.of(self._module)

    def advantages(self, episodes: Sequence[Deviation]) -> Array:
        """What each episode earned from the start of its deviation, less V there."""
        starts = np.array([episode.observation[episode.begin] for episode in episodes])
        earned = [
            r[episode.begin] for episode, r in zip(episodes, self.returns(episodes), strict=True)
        ]
        return np.array(earned) - self(starts)[:, 0]
