"""Finite and Box actions alike, as rows of numbers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering


@dataclass(frozen=True)
class BoxActions:
    """A Box of actions, with `Numbering`'s part in a result. Its fields are plain JSON."""

    low: list[float]
    high: list[float]
    shape: list[int]
    dtype: str

    @classmethod
    def of(cls, space: spaces.Box) -> Self:
        """Describe a Box, which must be bounded."""
        if not space.is_bounded():
            raise InputError(
                f"The action space {space} has no bounds, so there is no range to search. Give "
                "it finite ones."
            )
        sides = (side.ravel().astype(float).tolist() for side in (space.low, space.high))
        return cls(next(sides), next(sides), list(space.shape), str(space.dtype))

    @property
    def size(self) -> int:
        """How many numbers an action has."""
        return math.prod(self.shape)

    @cached_property
    def middle(self) -> Array:
        """The middle of each range."""
        return np.add(self.low, self.high) / 2

    @cached_property
    def reach(self) -> Array:
        """Half the width of each range."""
        return np.subtract(self.high, self.low) / 2

    def index(self, element: Any) -> Array:
        """An action as a flat row."""
        try:
            row = np.asarray(element, float).reshape(self.size)
        except (TypeError, ValueError):
            row = np.array(np.nan)
        if not np.isfinite(row).all():
            raise InputError(f"{element!r} is not in the action space (a Box of size {self.size}).")
        return row

    def element(self, row: Array) -> Array:
        """A flat row as the environment takes it."""
        return row.astype(self.dtype).reshape(self.shape)


Actions = Numbering | BoxActions
# What a result's states and actions are. A number is the size of a Box observation.
Spaces = tuple[Numbering | DiscoveredStates | int, Actions]


def actions_of(space: Any) -> Actions:
    """What translates the actions of this space."""
    return BoxActions.of(space) if isinstance(space, spaces.Box) else Numbering.of(space, "action")


def as_rows(actions: Actions, taken: Array) -> Array:
    """(N, size): finite actions one-hot, and others as they are."""
    return np.eye(actions.size, dtype="f4")[taken] if isinstance(actions, Numbering) else taken


def as_inputs(actions: Actions, taken: Array) -> Array:
    """(N, size): finite actions one-hot, and others scaled to [-1, 1]."""
    if isinstance(actions, Numbering):
        return as_rows(actions, taken)
    return ((taken - actions.middle) / np.where(actions.reach > 0, actions.reach, 1)).astype("f4")
