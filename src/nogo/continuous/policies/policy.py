"""A policy as plain weights: quick to ask, and stored without pickle."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.mdp.arrays import Array, Floats, kernel
from nogo.spaces.actions import Actions, BoxActions

CLIP = 10.0  # spreads: an observation further out tells a policy nothing more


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
class Policy:
    """A tanh network of the observation. With no hidden layer it is linear.

    Its outputs are a Box action scaled to [-1, 1], or a logit for each finite action.

    Attributes:
        weights: float32; for each layer its (inputs, outputs) matrix and then its biases.
        sizes: of the input, each hidden layer and the output.
        centre: what is taken off the observation.
        scale: what it is then divided by.
        noise: the spread of each output while learning.
    """

    actions: Actions
    weights: Array
    sizes: Array
    centre: Floats
    scale: Floats
    noise: Floats

    @classmethod
    def blank(cls, actions: Actions, seen: Array, hidden: tuple[int, ...], noise: float) -> Self:
        """With weights of 0, for observations like ``seen``."""
        sizes = np.array([seen.shape[1], *hidden, actions.size])
        weights = np.zeros((sizes[:-1] + 1) @ sizes[1:], "f4")
        centre = seen.mean(0, dtype=float)
        return cls(actions, weights, sizes, centre, spread_of(seen), np.full(actions.size, noise))

    @cached_property
    def is_finite(self) -> bool:
        """Whether the actions are."""
        return not isinstance(self.actions, BoxActions)

    def standard(self, seen: Array) -> Array:
        """(..., D) observations as the network takes them."""
        return np.clip((seen - self.centre) / self.scale, -CLIP, CLIP).astype("f4")

    def outputs(self, seen: Floats) -> Array:
        """For one flat observation."""
        return _outputs(seen, self.centre, self.scale, self.weights, self.sizes)

    def row(self, outputs: Array) -> Any:
        """The action of some outputs: its number, or its numbers."""
        if isinstance(self.actions, BoxActions):
            return self.actions.middle + self.actions.reach * np.minimum(np.maximum(outputs, -1), 1)
        return outputs.argmax(-1)

    def __call__(self, observation: Any) -> Any:
        """The action, as the environment takes it."""
        seen = np.asarray(observation, float).reshape(self.centre.size)
        return self.actions.element(self.row(self.outputs(seen)))

    def layers(self) -> dict[str, Array]:
        """``centre`` and ``scale``, and each layer's ``weights_i`` and ``biases_i``."""
        arrays, rest = {"centre": self.centre, "scale": self.scale}, self.weights
        for i, (n, m) in enumerate(itertools.pairwise(self.sizes)):
            weights, arrays[f"biases_{i}"], rest = np.split(rest, [n * m, n * m + m])
            arrays[f"weights_{i}"] = weights.reshape(n, m)
        return arrays

    def stored(self, prefix: str) -> dict[str, Array]:
        """Its arrays, by name."""
        names = "weights", "sizes", "centre", "scale", "noise"
        return {prefix + name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, actions: Actions, arrays: dict[str, Array], prefix: str) -> Self:
        """The reverse of `stored`."""
        names = "weights", "sizes", "centre", "scale", "noise"
        return cls(actions, *(arrays[prefix + name] for name in names))
