"""A policy that copies the demonstrations, for a challenger to start from."""

from dataclasses import replace

import numpy as np
import torch

from nogo.continuous.policies import networks
from nogo.continuous.policies.policy import Policy
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, as_inputs

_UPDATES = 2_500
_BLUR = 0.05  # spreads, on the observations, so that the copy does not lean on small details
_NOISE, _LEAST_NOISE = 0.4, 0.05  # of the expert's own spread of actions; and of their range
_DOUBT = 0.05  # the probability left for other finite actions, so that they are tried


def noise_for(actions: Actions, taken: Array) -> Array:
    """The noise with which to improve on a policy that acts like the expert."""
    return np.maximum(_NOISE * as_inputs(actions, taken).std(0, dtype=float), _LEAST_NOISE)


def cloned(
    actions: Actions, seen: Array, taken: Array, hidden: tuple[int, ...], rng: np.random.Generator
) -> Policy:
    """Fitted to the actions ``taken`` at the observations ``seen``."""
    policy, wanted = Policy.blank(actions, seen, hidden, 1.0), as_inputs(actions, taken)
    sizes = policy.sizes.tolist()
    weights, inputs = networks.drawn(sizes, rng, last=0.01), policy.standard(seen)
    layers = networks.layers_of(weights, sizes)

    def loss(rows: Array) -> torch.Tensor:
        blurred = inputs[rows] + _BLUR * rng.standard_normal((rows.size, sizes[0]), "f4")
        outputs = networks.forward(layers, torch.from_numpy(blurred))
        target = torch.from_numpy(wanted[rows])
        if policy.is_finite:
            return torch.nn.functional.cross_entropy(outputs, target, label_smoothing=_DOUBT)
        return torch.nn.functional.mse_loss(outputs, target)

    networks.fit(layers, loss, len(seen), _UPDATES, rng)
    return replace(policy, weights=weights, noise=noise_for(actions, taken))
