"""Proximal policy optimisation (Schulman et al., 2017), where a forbidden step ends the episode.

It learns from whole episodes of one environment. Stable-Baselines3's needs many copies to be as
quick, and a user's simulator cannot always be copied.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from gymnasium.wrappers.utils import RunningMeanStd
from scipy.signal import lfilter

from nogo.continuous.episodes import joined, whole
from nogo.continuous.policies.fitting import descend, forward, tensors
from nogo.continuous.policies.network import Network, Policy
from nogo.continuous.policies.simulator import Forbids, Rollout, Simulator
from nogo.continuous.settings import ContinuousSettings
from nogo.mdp.arrays import Array

_LAMBDA, _CLIP, _TARGET_KL = 0.95, 0.2, 0.03  # the usual values


def discounted(values: Array, factor: float) -> Array:
    """The sum from each step on."""
    return lfilter([1], [1, -factor], values[::-1])[::-1]


class PPO:
    """Improves a copy of ``start``. One that knows nothing yet also learns its inputs' scale."""

    def __init__(
        self, start: Policy, gamma: float, settings: ContinuousSettings, rng: np.random.Generator
    ) -> None:
        self._rng, self._gamma, self._settings = rng, min(gamma, settings.most_gamma), settings
        self._is_new, self.policy = (
            not start.weights.any(),
            replace(start, weights=start.weights * 1),
        )
        if self._is_new:
            self.policy.randomise(rng)
        values = Network.of(start.centre[None], [*start.sizes[1:-1], 1]).randomise(rng)
        self._actor, self._critic = tensors(self.policy), tensors(values)
        self._log_noise = torch.tensor(np.log(start.noise), dtype=torch.float32, requires_grad=True)
        learned = [{"params": part} for part in (self._actor, self._critic, [self._log_noise])]
        self._optimiser = torch.optim.Adam(learned, eps=1e-5, fused=True)
        self._seen = RunningMeanStd(0, start.centre.shape)  # type: ignore[no-untyped-call]
        self._batches, self._unit = 0, 0.0

    def _log_chance(self, inputs: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        means = forward(self._actor, inputs)
        if self.policy.is_finite:
            return means.log_softmax(1).gather(1, outputs.argmax(1, keepdim=True))[:, 0]
        stray = (outputs - means) * (-self._log_noise).exp()
        return (-stray.square() / 2 - self._log_noise).sum(1)

    def _rewards(self, episodes: list[Rollout]) -> list[Array]:
        """A forbidden step is worth nothing or, where steps cost, twice the worst return."""
        worst = [discounted(e.reward, self._gamma).min() for e in episodes if not e.stopped]
        worst = worst or [e.reward.mean() / (1 - self._gamma) for e in episodes]
        fine = 2 * min(float(np.median(worst)), 0.0)
        return [np.append(e.reward[:-1], fine) if e.stopped else e.reward for e in episodes]

    def _advantages(self, episodes: list[Rollout]) -> tuple[Array, Array]:
        """By GAE, in units of the returns' size; and the values' targets."""
        paid = self._rewards(episodes)
        size = np.sqrt(np.mean(np.concatenate([discounted(r, self._gamma) for r in paid]) ** 2))
        self._unit += (size - self._unit) / min(self._batches, self._settings.batches)
        with torch.no_grad():
            seen = self.policy.standard(np.concatenate(list(map(whole, episodes))))
            every = forward(self._critic, torch.from_numpy(seen))[:, 0].numpy()
        split = np.split(every, np.cumsum([len(e) + 1 for e in episodes])[:-1])
        advantages = []
        for episode, rewards, values in zip(episodes, paid, split, strict=True):
            after = np.where(episode.terminated, 0, values[1:])
            errors = rewards / (self._unit or 1) + self._gamma * after - values[:-1]
            advantages.append(discounted(errors, self._gamma * _LAMBDA))
        gains = np.concatenate(advantages).astype("f4")
        return gains, gains + np.concatenate([values[:-1] for values in split])

    def learn(self, episodes: list[Rollout], left: float) -> None:
        """One update from episodes of `policy`, with this share of the training ``left``."""
        self._batches += 1
        settings, seen = self._settings, joined(episodes, "observation")
        gains, targets = map(torch.from_numpy, self._advantages(episodes))
        gains = (gains - gains.mean()) / (gains.std(correction=0) + 1e-8)
        inputs = torch.from_numpy(self.policy.standard(seen))
        outputs = torch.from_numpy(joined(episodes, "outputs"))
        with torch.no_grad():
            before = self._log_chance(inputs, outputs)
        # A policy that is already good moves more gently, and sheds its new noise sooner.
        paces = (1, 1, 1) if self._is_new else (0.5, 1, 3)
        for group, pace in zip(self._optimiser.param_groups, paces, strict=True):
            group["lr"] = pace * settings.learning_rate * left
        acting = self._is_new or self._batches > settings.warm_up
        parts = int(np.clip(len(seen) // settings.minibatch, 1, settings.epochs))
        for _ in range(settings.epochs):
            moved = 0.0
            for rows in torch.from_numpy(self._rng.permutation(len(seen))).chunk(parts):
                x = inputs[rows]
                loss = (forward(self._critic, x)[:, 0] - targets[rows]).square().mean()
                if acting:
                    change = self._log_chance(x, outputs[rows]) - before[rows]
                    ratio, gain = change.exp(), gains[rows]
                    loss -= torch.min(ratio * gain, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gain).mean()
                    moved += float((ratio - 1 - change).detach().mean()) / parts
                descend(self._optimiser, loss)
            acting = acting and moved < _TARGET_KL
        self.policy = replace(self.policy, noise=self._log_noise.detach().exp().double().numpy())
        if self._is_new:
            self._seen.update(seen)  # type: ignore[no-untyped-call]
            scale = np.where(self._seen.var > 0, np.sqrt(self._seen.var), np.inf)
            self.policy = replace(self.policy, centre=self._seen.mean, scale=scale)


def batch_of(
    simulator: Simulator, policy: Policy, forbids: Forbids | None, until: float, steps: float
) -> list[Rollout]:
    """Episodes with so many ``steps`` for one update, in a training that ends at ``until``."""
    episodes, full = [], simulator.steps + steps
    while simulator.steps < full and simulator.has_until(until):
        episodes.append(simulator.episode(policy, simulator.noise(policy), forbids))
    return episodes


def _shaped(episodes: list[Rollout], potential: Array) -> list[Rollout]:
    """The bonus varies as much as the reward. Its mean is 0, so that it ends no episode early."""
    bonuses = [(episode.successor - episode.observation) @ potential for episode in episodes]
    every = np.concatenate(bonuses)
    size = joined(episodes, "reward").std() / (every.std() or np.inf)
    return [
        replace(episode, reward=episode.reward + size * (bonus - every.mean()))
        for episode, bonus in zip(episodes, bonuses, strict=True)
    ]


def improved(
    simulator: Simulator,
    start: Policy,
    forbids: Forbids | None,
    until: int,
    settings: ContinuousSettings,
    watch: Callable[[Rollout], object],
    potential: Array | None = None,
) -> Policy:
    """Train until the simulator has taken so many steps. ``watch`` is shown every episode.

    At first the reward is shaped by a linear ``potential`` of the observation (Ng et al., 1999).
    """
    learner, total = PPO(start, simulator.gamma, settings, simulator.rng), until - simulator.steps
    size = np.clip(total // settings.batches, 2 * settings.minibatch, 32 * settings.minibatch)
    left = 1.0
    while episodes := batch_of(simulator, learner.policy, forbids, until, size):
        for episode in episodes:
            watch(episode)
        if potential is not None and left > 1 - settings.shaping_share:
            episodes = _shaped(episodes, potential)
        learner.learn(episodes, left)
        left = (until - simulator.steps) / total
    return learner.policy
