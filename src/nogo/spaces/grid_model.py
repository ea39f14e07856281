"""The constraint-free MDP of a grid: eight moves, slips, and a goal that pays 1 and ends."""

import numpy as np

from nogo.errors import number_in
from nogo.mdp.arrays import Bools, Ints, Rows, offsets
from nogo.mdp.graph import likeliest_successors
from nogo.mdp.model import MDP, UncheckedMDP
from nogo.spaces.grid import Grid

_MOSTLY = 0.7  # leaves room for cliffs and ladders, and is above what chance gives on 3 × 3


def viable_moves(grid: Grid) -> Bools:
    """(S, A): the moves that stay on the floor. The goal has none."""
    viable = grid.targets >= 0
    viable[grid.state(grid.goal)] = False
    return viable


def landings(grid: Grid, viable: Bools, slips: bool) -> tuple[Ints, Ints]:
    """CSR offsets and states: where each move can land. A slip can reach any neighbour."""
    if not slips:
        return offsets(viable.ravel()), grid.targets[viable]
    around = grid.neighbours[:, None, :]
    pairs = viable[:, :, None] & (around >= 0)
    indptr = offsets((viable * (around >= 0).sum(2)).ravel())
    return indptr, np.broadcast_to(around, pairs.shape)[pairs]


class GridMDP(UncheckedMDP):
    """With probability ``slip`` the move is drawn evenly from the viable ones, itself included.

    Without its goal, the floor has no reward and no end. ``actions`` is bool (8,), those that
    may be chosen.
    """

    def __init__(
        self,
        grid: Grid,
        slip: float,
        gamma: float,
        *,
        with_goal: bool = True,
        actions: Bools | bool = True,
    ) -> None:
        slip, gamma = number_in("slip", slip, 0, 1), number_in("gamma", gamma, 0, 1, "()")
        self.grid, self.slip = grid, slip
        viable = (viable_moves(grid) if with_goal else grid.targets >= 0) & actions
        indptr, successor = landings(grid, viable, slip > 0)
        lengths, around = np.diff(indptr), grid.neighbours
        stray = slip / np.maximum((around >= 0).sum(1, keepdims=True), 1) * viable
        probability = np.repeat(stray.ravel(), lengths)
        probability[successor == np.repeat(grid.targets.ravel(), lengths)] += 1 - slip
        goal = grid.state(grid.goal) if with_goal else grid.free.size
        beside = (around == goal).any(1, keepdims=True)
        rewards = ((1 - slip) * (grid.targets == goal) + stray * beside) * viable
        start = (np.arange(grid.free.size) == grid.state(grid.start)).astype(float)
        outcomes = Rows(indptr, successor, probability)
        super().__init__(outcomes, successor == goal, rewards, viable, start, gamma)


def grid_shape(model: MDP) -> tuple[int, ...] | None:
    """The rows and columns that a model's states are numbered by, if its moves show any.

    That is the shape in which most moves lead to a neighbouring cell, and more than in any other,
    a single line included.
    """
    if isinstance(model, GridMDP):
        return model.grid.free.shape
    n, aims = model.n_states, likeliest_successors(model)[0]
    state, action = np.nonzero((aims >= 0) & (aims != np.arange(n)[:, None]))
    widths = np.flatnonzero(n % np.arange(1, n + 1) == 0) + 1
    steps = (np.subtract(np.divmod(aims[state, action], w), np.divmod(state, w)) for w in widths)
    near = np.array([(np.abs(step) <= 1).all(0).sum() for step in steps])
    clear = (near == near.max()).sum() == 1 and near.max() > _MOSTLY * state.size
    return (n // int(widths[near.argmax()]), int(widths[near.argmax()])) if clear else None
