"""The small tanh networks that are trained with torch, and their plain form in a `Policy`."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from nogo.mdp.arrays import Array

HIDDEN = (64, 64)  # as is usual for these tasks; a step then costs less than the simulator's
_BATCH, _RATE, _DECAY = 256, 3e-3, 0.05  # for supervised fits: quick, and smooth between examples

Layers = list[torch.Tensor]


@contextmanager
def one_thread() -> Iterator[None]:
    """The networks are small, and one thread is repeatable."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def drawn(sizes: Sequence[int], rng: np.random.Generator, last: float = 1.0) -> Array:
    """Orthogonal weights, as in a `Policy`. Those of the ``last`` layer have this size."""
    parts = []
    for layer, (n, m) in enumerate(itertools.pairwise(sizes), 2):
        left, _, right = np.linalg.svd(rng.normal(size=(n, m)), full_matrices=False)
        parts += [(left @ right).ravel() * (last if layer == len(sizes) else 2**0.5), np.zeros(m)]
    return np.concatenate(parts).astype("f4")


def layers_of(weights: Array, sizes: Sequence[int]) -> Layers:
    """Tensors that share the memory of ``weights``, so that training changes those."""
    shapes = [shape for n, m in itertools.pairwise(sizes) for shape in ((n, m), (m,))]
    parts = np.split(weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    pairs = zip(parts, shapes, strict=True)
    return [torch.from_numpy(part.reshape(shape)).requires_grad_() for part, shape in pairs]


def forward(layers: Layers, x: torch.Tensor) -> torch.Tensor:
    """The outputs for a batch."""
    for i in range(0, len(layers), 2):
        x = torch.addmm(layers[i + 1], torch.tanh(x) if i else x, layers[i])
    return x


def answers(layers: Layers, x: Array) -> Array:
    """`forward`, from and to NumPy."""
    with torch.no_grad():
        return forward(layers, torch.from_numpy(x)).numpy()


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    """One step."""
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def fit(
    layers: Layers,
    loss: Callable[[Array], torch.Tensor],
    examples: int,
    updates: int,
    rng: np.random.Generator,
) -> None:
    """Lower the ``loss`` of random batches of example numbers, at a rate that falls to 0."""
    optimiser = torch.optim.AdamW(layers, weight_decay=_DECAY, fused=True)
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - update / updates)
        descend(optimiser, loss(rng.integers(examples, size=_BATCH)))
