"""The one kind of network, as plain weights: quick to ask, and stored without pickle."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.mdp.arrays import Array, Floats, kernel
from nogo.spaces.actions import Actions, BoxActions

CLIP = 10.0  # spreads: an input further out tells a network nothing more
_STORED = "weights", "sizes", "centre", "scale", "noise"


@kernel
def _outputs(seen: Floats, centre: Floats, scale: Floats, weights: Array, sizes: Array) -> Array:
    x, at = np.minimum(np.maximum((seen - centre) / scale, -CLIP), CLIP).astype(np.float32), 0
    for layer in range(sizes.size - 1):
        n, m = sizes[layer], sizes[layer + 1]
        y = weights[at + n * m : at + n * m + m].copy()
        for i in range(n):
            row = weights[at + i * m : at + i * m + m]
            for j in range(m):
                y[j] += x[i] * row[j]
        x, at = y if layer == sizes.size - 2 else np.tanh(y), at + n * m + m
    return x


def spread_of(seen: Array) -> Floats:
    """Each coordinate's; infinite for one that never changes, so that it is ignored."""
    spread = seen.std(0, dtype=float)
    return np.where(spread > np.finfo("f4").eps * np.abs(seen).max(0), spread, np.inf)


@dataclass(frozen=True, eq=False)
class Network:
    """A multilayer perceptron with tanh. With no hidden layer it is linear.

    Attributes:
        weights: float32; for each layer its (inputs, outputs) matrix and then its biases.
        sizes: of the input, each hidden layer and the output.
        centre: what is taken off the input.
        scale: what it is then divided by.
    """

    weights: Array
    sizes: Array
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, inputs: Array, sizes: Sequence[int], **more: Any) -> Self:
        """With weights of 0, for rows like ``inputs``, and further layers of these ``sizes``."""
        every = np.array([inputs.shape[1], *sizes])
        weights = np.zeros((every[:-1] + 1) @ every[1:], "f4")
        return cls(weights, every, inputs.mean(0, dtype=float), spread_of(inputs), **more)

    @cached_property
    def layers(self) -> list[Array]:
        """Each layer's matrix and biases in turn, as views of the weights."""
        shapes = [shape for n, m in itertools.pairwise(self.sizes) for shape in ((n, m), (m,))]
        parts = np.split(self.weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def randomise(self, rng: np.random.Generator) -> Self:
        """Make the hidden layers orthogonal, in place. The outputs stay 0."""
        for matrix in self.layers[:-2:2]:
            left, _, right = np.linalg.svd(rng.normal(size=matrix.shape), full_matrices=False)
            matrix[:] = left @ right * 2**0.5
        return self

    def standard(self, inputs: Array) -> Array:
        """(..., D) inputs as the first layer takes them."""
        return np.clip((inputs - self.centre) / self.scale, -CLIP, CLIP).astype("f4")

    def outputs(self, inputs: Array) -> Array:
        """For one flat input of doubles, or for rows of inputs."""
        if inputs.ndim == 1:
            return _outputs(inputs, self.centre, self.scale, self.weights, self.sizes)
        x = self.standard(inputs)
        for i in range(0, len(self.layers), 2):
            x = (np.tanh(x) if i else x) @ self.layers[i] + self.layers[i + 1]
        return x


@dataclass(frozen=True, eq=False)
class Policy(Network):
    """Its outputs are a Box action scaled to [-1, 1], or a logit for each finite action.

    ``noise`` is the spread of each output while it learns.
    """

    actions: Actions
    noise: Floats

    @classmethod
    def blank(cls, actions: Actions, seen: Array, hidden: Sequence[int], noise: float) -> Self:
        """With weights of 0, for observations like ``seen``."""
        noises = np.full(actions.size, noise)
        return cls.of(seen, [*hidden, actions.size], actions=actions, noise=noises)

    @cached_property
    def is_finite(self) -> bool:
        """Whether the actions are."""
        return not isinstance(self.actions, BoxActions)

    def row(self, outputs: Array) -> Any:
        """The action of some outputs: its number, or its numbers."""
        if isinstance(self.actions, BoxActions):
            return self.actions.middle + self.actions.reach * np.minimum(np.maximum(outputs, -1), 1)
        return outputs.argmax(-1)

    def exported(self) -> dict[str, Array]:
        """``centre`` and ``scale``, and each layer's ``weights_i`` and ``biases_i``."""
        named = {f"{('weights', 'biases')[i % 2]}_{i // 2}": a for i, a in enumerate(self.layers)}
        return {"centre": self.centre, "scale": self.scale} | named

    def stored(self, prefix: str) -> dict[str, Array]:
        """Its arrays, by name."""
        return {prefix + name: getattr(self, name) for name in _STORED}

    @classmethod
    def restored(cls, actions: Actions, arrays: dict[str, Array], prefix: str) -> Self:
        """The reverse of `stored`."""
        return cls(actions=actions, **{name: arrays[prefix + name] for name in _STORED})
