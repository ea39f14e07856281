"""Where the actions on a map lead, from what a run saw. A wrapper may have changed them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Array, Bools, Ints, pick
from nogo.spaces.grid import STEPS, Grid
from nogo.tabular.inference.counts import Counts

_UNCHANGED = 1.5  # samples in favour of the map's own order, so that one slip does not alter it
_OUTNUMBERS = 3  # samples, and times those where it should land, that no run of slips gives


class Geometry(NamedTuple):
    """The floor with each action's usual step, and (S, A): the state that each move aims at."""

    grid: Grid
    aims: Ints

    @property
    def directions(self) -> list[str]:
        """Each action's direction, as the map is drawn."""
        sign = -1 if self.grid.top_first else 1
        words = (
            (("", "up", "down")[sign * r], ("", "right", "left")[c]) for r, c in self.grid.steps
        )
        return ["-".join(filter(None, both)) or "no move" for both in words]


def entered_states(moves: Bools, successor: Ints) -> Bools:
    """The cell view, bool (S,): the states that these moves lead to."""
    states = np.zeros(len(moves), bool)
    states[successor[moves & (successor >= 0)]] = True
    return states


def observed_geometry(grid: Grid, counts: Counts, *, slips: bool) -> Geometry:
    """An action takes the step that it took most often, except where a move's samples say not.

    Pooling gives an aim to the moves that are untried, or whose only sample slipped.
    """
    seen, move, shape = counts.outcomes, counts.move_of_outcome, counts.viable.shape
    state, action = np.divmod(move, shape[1])
    matches = (seen.hits * (to[state] == seen.successor) for to in grid.targets.T)
    votes: Array = np.column_stack([np.bincount(action, own, shape[1]) for own in matches])
    if shape[1] == len(STEPS):
        votes = votes + _UNCHANGED * np.eye(len(STEPS))
    grid = replace(grid, steps=tuple(STEPS[row.argmax()] if row.any() else (0, 0) for row in votes))
    usual = counts.by_move(seen.hits * (seen.successor == grid.targets.ravel()[move]))
    top = counts.likeliest.reshape(shape)
    own, most = pick(seen.successor, top, -1), pick(seen.hits, top, 0)
    differs = most >= _OUTNUMBERS * (usual + 1) if slips else most > usual
    return Geometry(grid, np.where(differs, own, grid.targets))
