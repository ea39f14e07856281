"""Train a `Network` with torch, in place."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from nogo.continuous.policies.network import Network
from nogo.continuous.settings import ContinuousSettings
from nogo.mdp.arrays import Array

_RATE = 3e-3  # at first, as is usual for small networks

Layers = list[torch.Tensor]
Loss = Callable[[torch.Tensor, Array], torch.Tensor]  # of the outputs for some examples' numbers


@contextmanager
def one_thread() -> Iterator[None]:
    """The networks are small, and one thread is repeatable."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def tensors(network: Network) -> Layers:
    """They share the memory of its weights, so that training changes those."""
    return [torch.from_numpy(layer).requires_grad_() for layer in network.layers]


def forward(layers: Layers, x: torch.Tensor) -> torch.Tensor:
    """The outputs for a batch in standard units."""
    for i in range(0, len(layers), 2):
        x = torch.addmm(layers[i + 1], torch.tanh(x) if i else x, layers[i])
    return x


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    """One step."""
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def fit(
    network: Network,
    inputs: Array,
    loss: Loss,
    settings: ContinuousSettings,
    rng: np.random.Generator,
) -> None:
    """Lower the ``loss`` of random batches with AdamW, at a rate that falls to 0."""
    layers, x = tensors(network), torch.from_numpy(network.standard(inputs))
    optimiser = torch.optim.AdamW(layers, fused=True)
    updates = int(np.clip(len(x), settings.fit_updates / 3, settings.fit_updates))
    with one_thread():
        for update in range(updates):
            optimiser.param_groups[0]["lr"] = _RATE * (1 - update / updates)
            rows = rng.integers(len(x), size=2 * settings.minibatch)
            descend(optimiser, loss(forward(layers, x[rows]), rows))
