"""The few choices that an explorer has: the finite actions, or cells of a Box of actions."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, BoxActions, as_inputs

_CELLS, _MOST_CELLS = 8, 32  # for each number of an action; more would each be tried too rarely
_POOL = 256  # actions in a cell, on average
_BEYOND = 1.15  # of the range is drawn from and then clipped, as full throttle is often what gains


class Menu:
    """Counts and values are kept for each cell. The action itself is any one in the cell."""

    def __init__(self, actions: Actions) -> None:
        self.actions, self._is_box = actions, isinstance(actions, BoxActions)
        self.size = min(_CELLS * actions.size, _MOST_CELLS) if self._is_box else actions.size

    @cached_property
    def _points(self) -> Array:
        """Evenly spread. The first are the cells' centres."""
        return 2 * qmc.Halton(self.actions.size, rng=0).random(self.size * _POOL) - 1

    def _nearest(self, inputs: Array) -> Array:
        return cdist(inputs, self._points[: self.size]).argmin(1)

    @cached_property
    def _pools(self) -> list[Array]:
        pool = np.clip(_BEYOND * self._points, -1, 1)
        pool[: self.size] = self._points[: self.size]
        return [self._rows(pool[self._nearest(pool) == cell]) for cell in range(self.size)]

    def _rows(self, inputs: Array) -> Array:
        assert isinstance(self.actions, BoxActions)
        return self.actions.middle + self.actions.reach * inputs

    @cached_property
    def typical(self) -> Array:
        """An action of each cell."""
        return self._rows(self._points[: self.size]) if self._is_box else np.arange(self.size)

    def cells(self, taken: Array) -> Array:
        """Of (N,) finite actions or (N, A) rows."""
        return self._nearest(as_inputs(self.actions, taken)) if self._is_box else taken

    def drawn(self, cell: int, rng: np.random.Generator) -> Any:
        """An action of the cell."""
        return rng.choice(self._pools[cell]) if self._is_box else cell
