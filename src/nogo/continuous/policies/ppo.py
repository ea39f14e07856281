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

from nogo.continuous.policies import networks
from nogo.continuous.policies.policy import Policy
from nogo.continuous.policies.simulator import Forbids, Rollout, Simulator
from nogo.mdp.arrays import Array

_GAMMA, _LAMBDA = 0.995, 0.95  # 0.99 is too short-sighted for a swimmer's stroke
_RATE, _LAST = 1e-3, 0.05  # from scratch; and the share of a rate that is left at the end
_GENTLE_RATES = (4e-4, 1e-3, 3e-3)  # for a good policy, its values, which are new, and its noise
_BATCHES, _BATCH = 100, (256, 4_096)  # updates aimed at, within these steps for each
_EPOCHS, _PARTS, _PART = 8, 8, 128  # passes over a batch; its parts at most, their steps at least
_CLIP, _MOST_KL = 0.2, 0.03  # the trust region
_WARM_UP = 3  # batches in which only the values learn, so as not to spoil a good policy
_POOR, _WORSE = 0.05, 2.0  # the quantile of returns that is doing badly, and how much worse
_LURED = 0.15  # of a training: by then a gait has its direction
_MEMORY = 50  # batches over which the size of the returns is averaged


def _discounted(values: Array, factor: float) -> Array:
    return lfilter([1], [1, -factor], values[::-1])[::-1]


class PPO:
    """Improves a copy of ``start``. One that knows nothing yet also learns its inputs' scale."""

    def __init__(
        self, start: Policy, rng: np.random.Generator, gamma: float = _GAMMA, rate: float = _RATE
    ) -> None:
        self._rng, self._gamma, sizes = rng, gamma, start.sizes.tolist()
        self._is_new = not start.weights.any()
        self._rates = (rate, rate, rate) if self._is_new else _GENTLE_RATES
        weights = networks.drawn(sizes, rng, last=0.01) if self._is_new else start.weights.copy()
        self.policy = replace(start, weights=weights)
        self._actor = networks.layers_of(weights, sizes)
        sizes = [*sizes[:-1], 1]
        self._critic = networks.layers_of(networks.drawn(sizes, rng), sizes)
        self._log_noise = torch.tensor(np.log(start.noise), dtype=torch.float32, requires_grad=True)
        learned = [{"params": part} for part in (self._actor, self._critic, [self._log_noise])]
        self._optimiser = torch.optim.Adam(learned, eps=1e-5, fused=True)
        self._seen = RunningMeanStd(0, start.centre.shape)  # type: ignore[no-untyped-call]
        self._batches, self._unit, self._poor = 0, 0.0, 0.0

    def _log_chance(self, inputs: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
        means = networks.forward(self._actor, inputs)
        if self.policy.is_finite:
            return means.log_softmax(1).gather(1, outputs.argmax(1, keepdim=True))[:, 0]
        stray = (outputs - means) * (-self._log_noise).exp()
        return (-stray.square() / 2 - self._log_noise).sum(1)

    def _advantages(self, episodes: list[Rollout]) -> tuple[Array, Array]:
        """And the values' targets. A forbidden step is worth nothing, or less than doing badly."""
        if finished := [_discounted(e.reward, self._gamma) for e in episodes if not e.stopped]:
            self._poor = min(float(np.quantile(np.concatenate(finished), _POOR)), 0.0)
        else:
            self._poor = min(*(e.reward.mean() / (1 - self._gamma) for e in episodes), 0.0)
        paid = [e.reward.copy() for e in episodes]
        for rewards, episode in zip(paid, episodes, strict=True):
            rewards[-1] = _WORSE * self._poor if episode.stopped else rewards[-1]
        size = np.sqrt(np.mean(np.concatenate([_discounted(r, self._gamma) for r in paid]) ** 2))
        self._unit += (size - self._unit) / min(self._batches, _MEMORY)
        seen = np.concatenate([np.vstack([e.observation[:1], e.successor]) for e in episodes])
        every = networks.answers(self._critic, self.policy.standard(seen))[:, 0]
        split = np.split(every, np.cumsum([len(e) + 1 for e in episodes])[:-1])
        advantages = []
        for episode, rewards, values in zip(episodes, paid, split, strict=True):
            after = np.where(episode.terminated, 0, values[1:])
            errors = rewards / (self._unit or 1) + self._gamma * after - values[:-1]
            advantages.append(_discounted(errors, self._gamma * _LAMBDA))
        gains = np.concatenate(advantages).astype("f4")
        return gains, gains + np.concatenate([values[:-1] for values in split])

    def learn(self, episodes: list[Rollout], left: float) -> None:
        """One update from episodes of `policy`, with this share of the training ``left``."""
        self._batches += 1
        seen = np.concatenate([e.observation for e in episodes])
        gains, targets = map(torch.from_numpy, self._advantages(episodes))
        gains = (gains - gains.mean()) / (gains.std(correction=0) + 1e-8)
        inputs = torch.from_numpy(self.policy.standard(seen))
        outputs = torch.from_numpy(np.concatenate([e.outputs for e in episodes]))
        with torch.no_grad():
            before = self._log_chance(inputs, outputs)
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * max(left, _LAST)
        acting = self._is_new or self._batches > _WARM_UP
        parts = int(np.clip(len(seen) // _PART, 1, _PARTS))
        for _ in range(_EPOCHS):
            moved = 0.0
            for rows in torch.from_numpy(self._rng.permutation(len(seen))).chunk(parts):
                x = inputs[rows]
                loss = (networks.forward(self._critic, x)[:, 0] - targets[rows]).square().mean()
                if acting:
                    change = self._log_chance(x, outputs[rows]) - before[rows]
                    ratio, gain = change.exp(), gains[rows]
                    loss -= torch.min(ratio * gain, ratio.clamp(1 - _CLIP, 1 + _CLIP) * gain).mean()
                    moved += float((ratio - 1 - change).detach().mean()) / parts
                networks.descend(self._optimiser, loss)
            acting = acting and moved < _MOST_KL
        self.policy = replace(self.policy, noise=self._log_noise.detach().exp().double().numpy())
        if self._is_new:
            self._seen.update(seen)  # type: ignore[no-untyped-call]
            scale = np.where(self._seen.var > 0, np.sqrt(self._seen.var), np.inf)
            self.policy = replace(self.policy, centre=self._seen.mean, scale=scale)


def batch_of(
    simulator: Simulator, policy: Policy, forbids: Forbids | None, until: int, total: int
) -> list[Rollout]:
    """The episodes for one update, in a training of ``total`` steps that ends at ``until``."""
    episodes, full = [], simulator.steps + np.clip(total // _BATCHES, *_BATCH)
    while simulator.steps < full and simulator.has_until(until):
        episodes.append(simulator.episode(policy, simulator.noise(policy), forbids))
    return episodes


def _lured(episodes: list[Rollout], lure: Array) -> list[Rollout]:
    """The bonus varies as much as the reward. Its mean is 0, so that it ends no episode early."""
    bonuses = [(episode.successor - episode.observation) @ lure for episode in episodes]
    every, paid = np.concatenate(bonuses), np.concatenate([e.reward for e in episodes])
    size = paid.std() / (every.std() or np.inf)
    return [
        replace(episode, reward=episode.reward + size * (bonus - every.mean()))
        for episode, bonus in zip(episodes, bonuses, strict=True)
    ]


def improved(
    simulator: Simulator,
    start: Policy,
    forbids: Forbids | None,
    until: int,
    watch: Callable[[Rollout], object],
    lure: Array | None = None,
) -> Policy:
    """Train until the simulator has taken so many steps. ``watch`` is shown every episode.

    At first a step also earns its change of the observation, weighted by ``lure``.
    """
    learner = PPO(start, simulator.rng, min(simulator.gamma, _GAMMA))
    total = until - simulator.steps
    while episodes := batch_of(simulator, learner.policy, forbids, until, total):
        for episode in episodes:
            watch(episode)
        left = (until - simulator.steps) / total
        learner.learn(
            _lured(episodes, lure) if lure is not None and left > 1 - _LURED else episodes, left
        )
    return learner.policy
