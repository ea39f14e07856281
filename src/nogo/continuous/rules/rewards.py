"""The rewards of demonstrations, from a network that is fitted to the challengers' steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from nogo.continuous.policies import networks
from nogo.continuous.policies.policy import spread_of
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, as_inputs
from nogo.spaces.trajectories import Trajectories

_UPDATES, _STEPS_AN_UPDATE = (500, 4_000), 20  # about a dozen passes, within these limits
_HELD_OUT = 5  # one episode in so many measures the error
_NEAREST = 0.2  # of those, the ones most like the demonstrations: the error elsewhere is no matter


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
    demonstrations: Sequence[Trajectories],
    ended: Sequence[bool],
    episodes: Sequence[Trajectories],
    actions: Actions,
    rng: np.random.Generator,
) -> Estimate:
    """``ended`` says which demonstrations terminated; ``episodes`` have their rewards."""
    rows = [_steps(episode, actions, bool(episode.terminated[-1])) for episode in episodes]
    wanted = [_steps(d, actions, end) for d, end in zip(demonstrations, ended, strict=True)]
    used = [i for i in range(len(rows)) if i % _HELD_OUT]
    inputs, paid = (
        np.concatenate([each[i] for i in used]) for each in (rows, [e.reward for e in episodes])
    )
    centre, scale, offset, unit = inputs.mean(0), spread_of(inputs), paid.mean(), paid.std()

    def standard(steps: Array) -> Array:
        return ((steps - centre) / scale).astype("f4")

    sizes = [len(centre), *networks.HIDDEN, 1]
    layers = networks.layers_of(networks.drawn(sizes, rng, last=0.01), sizes)
    x, y = torch.from_numpy(standard(inputs)), torch.from_numpy((paid - offset) / (unit or 1))

    def loss(some: Array) -> torch.Tensor:
        return (networks.forward(layers, x[some])[:, 0] - y[some]).square().mean()

    def rewards(steps: Array) -> Array:
        return networks.answers(layers, standard(steps))[:, 0].astype(float) * unit + offset

    with networks.one_thread():
        updates = int(np.clip(len(y) // _STEPS_AN_UPDATE, *_UPDATES)) if unit else 0
        networks.fit(layers, loss, len(y), updates, rng)
    typical = standard(np.concatenate(wanted)).mean(0)
    unused = range(0, len(rows), _HELD_OUT)
    near = sorted(unused, key=lambda i: np.linalg.norm(standard(rows[i]).mean(0) - typical))
    misses = [
        (rewards(rows[i]) - episodes[i].reward).sum() for i in near[: 1 + int(_NEAREST * len(near))]
    ]
    return Estimate(list(map(rewards, wanted)), float(np.sqrt(np.mean(np.square(misses)))))
