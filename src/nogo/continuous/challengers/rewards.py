"""The rewards of demonstrations, from a network that is fitted to the challengers' steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from nogo.continuous.challengers.training import Task
from nogo.continuous.episodes import joined
from nogo.continuous.policies import fitting
from nogo.continuous.policies.network import Network
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, as_inputs
from nogo.spaces.trajectories import Trajectories

_FOLDS = 5  # one episode in so many measures the error, and of those the nearest one in so many


class Estimate(NamedTuple):
    """The rewards of each demonstration, and the error to expect in the sum of one's."""

    rewards: list[Array]
    error: float


def _steps(episode: Trajectories, actions: Actions, ended: bool) -> Array:
    """The last change is the one before it again, as a demonstration may lack it."""
    change = np.diff(episode.observation, axis=0, append=episode.observation[-1:])
    change[-1] = change[max(len(change) - 2, 0)]
    last = (np.arange(len(episode)) == len(episode) - 1) * ended
    return np.column_stack([episode.observation, change, as_inputs(actions, episode.action), last])


def estimated(
    task: Task,
    shown: Sequence[Trajectories],
    ended: Sequence[bool],
    episodes: Sequence[Trajectories],
    rng: np.random.Generator,
) -> Estimate:
    """``ended`` says which demonstrations terminated; ``episodes`` have their rewards."""
    rows = [_steps(episode, task.actions, bool(episode.terminated[-1])) for episode in episodes]
    wanted = [_steps(d, task.actions, end) for d, end in zip(shown, ended, strict=True)]
    used = [i for i in range(len(rows)) if i % _FOLDS]
    inputs = np.concatenate([rows[i] for i in used])
    paid = joined([episodes[i] for i in used], "reward")
    network = Network.of(inputs, [*[task.settings.hidden_units] * 2, 1]).randomise(rng)
    if unit := paid.std():
        y = torch.from_numpy((paid - paid.mean()) / unit)
        fitting.fit(
            network, inputs, lambda out, i: (out[:, 0] - y[i]).square().mean(), task.settings, rng
        )

    def rewards(steps: Array) -> Array:
        return network.outputs(steps)[:, 0].astype(float) * unit + paid.mean()

    typical = network.standard(np.concatenate(wanted)).mean(0)
    unused = range(0, len(rows), _FOLDS)
    near = sorted(unused, key=lambda i: np.linalg.norm(network.standard(rows[i]).mean(0) - typical))
    misses = [
        (rewards(rows[i]) - episodes[i].reward).sum() for i in near[: 1 + len(near) // _FOLDS]
    ]
    return Estimate(list(map(rewards, wanted)), float(np.sqrt(np.mean(np.square(misses)))))
