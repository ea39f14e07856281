"""The peer: maximum-entropy constraint learning (Malik et al., 2021), the benchmark's MECL.

A network ζ(observation, action) says how feasible a step is. In turn, a policy is trained under
the cost -log ζ by PPO with a Lagrange multiplier, and ζ is moved so that the demonstrations become
more likely than that policy's episodes. PPO and the network's size are those of nogo's challengers.
The published cost, 1 - ζ, is flat far from the demonstrations, and did worse here.
"""

from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import torch

from nogo.continuous.episodes import joined
from nogo.continuous.policies import fitting, ppo
from nogo.continuous.policies.network import Network, Policy
from nogo.continuous.policies.simulator import Simulator
from nogo.continuous.settings import ContinuousSettings
from nogo.readers.demonstrations.read import read_demonstrations
from nogo.spaces.actions import actions_of

TURNS, UPDATES, RATE = 20, 10, 5e-3  # of the whole; and of ζ in each, at this rate
SPARSITY = 0.5  # the weight of the term that prefers ζ = 1
BATCH = 4_096  # steps for each update of the policy
SAMPLED, ROWS = 10, 10_000  # the policy's latest episodes, and the most steps of either side
MULTIPLIER, ASCENT = 1.0, 0.5  # at first, in units of a step's reward; and its rate
TRUST = 2.0  # importance weights stay within this factor of 1, and updates end when most reach it


@dataclass(frozen=True)
class Feasibility:
    """ζ. Called on steps, it forbids those where ζ is below a half."""

    network: Network

    def logits(self, rows):
        return self.network.outputs(rows)[:, 0]

    def cost(self, episode):
        return np.logaddexp(0, -self.logits(np.hstack([episode.observation, episode.action])))

    def __call__(self, before, action, after):
        return self.logits(np.hstack([before, action])) < 0


def steps_of(episodes, rng):
    rows = np.hstack([joined(episodes, "observation"), joined(episodes, "action")])
    return rows[rng.permutation(len(rows))[:ROWS]]


def raise_likelihood(layers, optimiser, expert, own):
    """Some gradient steps, with importance weights since the policy's steps grow stale."""
    first = None
    for _ in range(UPDATES):
        shown, tried = (
            torch.nn.functional.logsigmoid(fitting.forward(layers, x)) for x in (expert, own)
        )
        first = tried.detach() if first is None else first
        if (tried.detach() - first).abs().median() > np.log(TRUST):
            return
        weights = (tried.detach() - first).exp().clamp(1 / TRUST, TRUST)
        gap = (weights / weights.mean() * tried.clamp(min=-12)).mean() - shown.mean()
        fitting.descend(optimiser, gap + SPARSITY * (2 - shown.exp().mean() - tried.exp().mean()))


def learned(task, demos, steps, seed):
    """The cost, and the policy that was trained along with it."""
    simulator = Simulator(env := gym.make(task.id), task.steps, seed)
    actions, rng = actions_of(env.action_space), simulator.rng
    shown, _ = read_demonstrations(demos, env.observation_space, actions)
    hidden = [(settings := ContinuousSettings()).hidden_units] * 2
    start = Policy.blank(actions, joined(shown, "observation"), hidden, settings.new_noise)
    learner = ppo.PPO(start, 1.0, settings, rng)
    zeta = Feasibility(Network.of(steps_of(shown, rng), [*hidden, 1]).randomise(rng))
    layers = fitting.tensors(zeta.network)
    optimiser, multiplier = torch.optim.Adam(layers, RATE), MULTIPLIER
    unit = np.abs(joined(shown, "reward")).mean()
    for turn in range(TURNS):
        latest, until = [], steps * (turn + 1) // TURNS
        while batch := ppo.batch_of(simulator, learner.policy, None, until, BATCH):
            costs = [zeta.cost(episode) * (turn > 0) for episode in batch]
            charged = zip(batch, costs, strict=True)
            paid = [replace(e, reward=e.reward - multiplier * unit * cost) for e, cost in charged]
            learner.learn(paid, 1 - simulator.steps / steps)
            multiplier += (
                ASCENT * np.concatenate(costs).mean() * len(np.concatenate(costs)) / (steps / TURNS)
            )
            latest = [*latest, *batch][-max(SAMPLED, len(batch)) :]
        sides = (torch.from_numpy(zeta.network.standard(steps_of(s, rng))) for s in (shown, latest))
        raise_likelihood(layers, optimiser, *sides)
    return zeta, learner.policy
