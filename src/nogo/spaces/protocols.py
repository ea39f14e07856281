"""What an environment may offer beyond ``reset`` and ``step``. Each is optional."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from nogo.mdp.arrays import Ints, kernel
from nogo.spaces.grid import Grid


class Dynamics(NamedTuple):
    """Moves that slip, as data for compiled code. The goal pays 1 and terminates."""

    targets: Ints  # (S, A): where each move is aimed; -1 if it is not viable
    start: int
    goal: int
    slip: float
    horizon: int


@kernel
def land(targets: Ints, state: int, action: int, slip: float, luck: float) -> int:
    """Where a move ends, for one uniform number. A move that is not viable stays."""
    if targets[state, action] < 0:
        return state
    if luck >= slip:
        return int(targets[state, action])
    choices = 0
    for target in targets[state]:
        choices += target >= 0
    left = min(int(luck / slip * choices), choices - 1)
    for target in targets[state]:
        left -= target >= 0
        if left < 0:
            return int(target)
    return state


@runtime_checkable
class CompiledEnv(Protocol):
    """Can be stepped without Python, with the same outcomes from the same random numbers."""

    np_random: np.random.Generator

    def compiled_dynamics(self) -> Dynamics:
        """What `land` is to be called with, for one number from ``np_random`` a step."""


@runtime_checkable
class GenerativeModel(Protocol):
    """Can draw any move from any state."""

    def sample(self, state: Any, action: Any) -> tuple[Any, ...]:
        """(successor, reward, terminated), and optionally an info."""


@runtime_checkable
class GridWorld(Protocol):
    """Has a floor that reports may draw."""

    def grid_map(self) -> tuple[str, Grid, float]:
        """Its name, floor and slip. They say nothing of what is forbidden."""
