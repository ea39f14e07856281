"""A trained ReLU network as plain weights: quick to ask, and stored without pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nogo.mdp.arrays import Array


@dataclass(frozen=True, eq=False)
class Network:
    """``layers`` alternates weights (inputs × outputs) and biases."""

    layers: list[Array]

    @classmethod
    def of(cls, module: Any) -> Self:
        """A copy of a torch module's linear layers."""
        return cls([p.detach().numpy().T.copy() for p in module.parameters()])

    def __call__(self, x: Array) -> Array:
        """The outputs for one input or a batch."""
        for i in range(0, len(self.layers) - 2, 2):
            x = np.maximum(x @ self.layers[i] + self.layers[i + 1], 0)
        return x @ self.layers[-2] + self.layers[-1]

    def best(self, x: Array) -> int:
        """The largest output: the greedy action of a Q network."""
        return int(self(x).argmax())
