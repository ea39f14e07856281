"""A density model over states and actions, with the pseudo-counts and widths of appendix D.3."""

import numpy as np

from nogo.continuous.policies.network import spread_of
from nogo.mdp import paper
from nogo.mdp.arrays import Array

_TILINGS, _TILE = 4, 0.6  # standard deviations: shifted grids then resolve about 0.15
_SLOTS = 2**16  # far more than the tiles that a run visits


class Density:
    """Histograms on shifted, hashed grids. Training on a point never lowers its probability."""

    def __init__(self, sample: Array, n_actions: int, rng: np.random.Generator) -> None:
        self._centre, self._tile = sample.mean(0), _TILE * spread_of(sample)
        self._shifts = rng.random((_TILINGS, sample.shape[1]))
        self._hash = rng.integers(1, 2**31, sample.shape[1]) * 2 + 1
        self._counts = np.zeros((_TILINGS, _SLOTS, n_actions), np.float32)
        self._moves = n_actions
        self.total = 0

    def _slots(self, observations: Array) -> tuple[Array, Array]:
        tiles = np.floor((observations[..., None, :] - self._centre) / self._tile + self._shifts)
        return np.arange(_TILINGS), (tiles.astype(np.int64) @ self._hash >> 8) % _SLOTS

    def update(self, observations: Array, actions: Array) -> None:
        """Train on (N, D) observations and their (N,) actions."""
        np.add.at(self._counts, (*self._slots(observations), actions[:, None]), 1)
        self.total += len(actions)
        self._moves = int(self._counts[0].any(1).sum()) * self._counts.shape[2]

    def probability(self, observations: Array) -> Array:
        """ρ_n of each action, (..., A)."""
        return self._counts[self._slots(observations)].mean(-2) / max(self.total, 1)

    def pseudo_counts(self, observations: Array) -> Array:
        """N̂ = n·ρ_n."""
        return self.total * self.probability(observations)

    def uncertainty(self, observations: Array, delta: float) -> Array:
        """sqrt(ℓ/2N̂⁺), with the tiles seen so far as the states."""
        return paper.uncertainty(self.pseudo_counts(observations), delta, self._moves)

    def width(self, observations: Array, delta: float) -> Array:
        """Equation 6 with σ = 1, since the true σ cannot be known here."""
        return paper.width(self.pseudo_counts(observations), 1.0, delta, moves=self._moves)
