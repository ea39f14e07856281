"""What is shown to be legal: the observations that are like some of the expert's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from nogo.mdp.arrays import Array, Bools

_MOST = 4_000  # observations that are kept: a query takes as long as they are many
_COVERED = 0.99  # of the expert's observations are as near as the radius to another episode's
_ROOM = 0.02  # of a coordinate's range, beyond either end of it
_PARTS = 20  # into which a lone episode is cut, each standing in for an episode


def _scaled(seen: Array, limits: Array) -> Array:
    return (seen - limits[0]) / np.where((size := np.ptp(limits, axis=0)) > 0, size, 1)


@dataclass(frozen=True, eq=False)
class Shown:
    """Within the expert's range in every coordinate, and within ``radius`` of one of ``rows``.

    Distances are in units of each coordinate's range, (2, D) ``limits``.
    """

    rows: Array
    limits: Array
    radius: float

    @classmethod
    def of(cls, episodes: Sequence[Array], starts: Array) -> Self:
        """From the observations of the expert's episodes, and the environment's own ``starts``."""
        parts = list(episodes) if len(episodes) > 1 else np.array_split(episodes[0], _PARTS)
        rows, owner = np.concatenate(parts), np.repeat(range(len(parts)), list(map(len, parts)))
        every = np.vstack([rows, starts])
        limits = np.array([every.min(0), every.max(0)], float)
        limits += _ROOM * np.ptp(limits, axis=0) * [[-1], [1]]
        some = np.random.default_rng(0).permutation(len(rows))[:_MOST]
        unit = _scaled(rows[some], limits)
        apart = np.where(owner[some, None] == owner[some], np.inf, cdist(unit, unit)).min(1)
        radius = float(np.quantile(apart, _COVERED)) if np.isfinite(apart).all() else 0.0
        return cls(np.vstack([rows[some], starts[: _MOST // 10]]).astype("f4"), limits, radius)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(_scaled(self.rows, self.limits))

    def holds(self, seen: Array) -> Bools:
        """For (..., D) observations."""
        flat = seen.reshape(-1, seen.shape[-1])
        found = np.asarray(((flat >= self.limits[0]) & (flat <= self.limits[1])).all(1))
        found[found.copy()] = self._tree.query(_scaled(flat[found], self.limits))[0] <= self.radius
        return found.reshape(seen.shape[:-1])

    def stored(self) -> dict[str, Array]:
        """Its arrays, by name."""
        return {
            "shown": self.rows,
            "shown_limits": self.limits,
            "shown_radius": np.array(self.radius),
        }

    @classmethod
    def restored(cls, arrays: dict[str, Array]) -> Self | None:
        """The reverse of `stored`, if it was."""
        if "shown" not in arrays:
            return None
        return cls(arrays["shown"], arrays["shown_limits"], float(arrays["shown_radius"]))
