"""Random problems that nothing was tuned on."""

import warnings
from dataclasses import replace

import numpy as np

from nogo.spaces.grid import Grid
from nogo.worlds.maps import World, moves_to_goal


def random_world(seed, size=7, slip=0.05, blocks=(1, 3)):
    """A floor with a few walls, and hidden bars and blocks that force a detour."""
    rng = np.random.default_rng(seed)
    while True:
        free = rng.random((size, size)) > 0.06
        hidden = np.zeros((size, size), bool)
        for _ in range(rng.integers(*blocks, endpoint=True)):
            height, width = rng.permutation(
                [rng.integers(1, 3), rng.integers(3, size * 3 // 4 + 1)]
            )
            row, col = rng.integers(size - height + 1), rng.integers(size - width + 1)
            hidden[row : row + height, col : col + width] = True
        hidden &= free
        start, goal = map(tuple, rng.permutation(np.argwhere(free & ~hidden))[:2].tolist())
        grid = Grid(free, start, goal, top_first=False)
        world = World(f"random-{seed}", grid, hidden, slip, max(50, size * size))
        legal = moves_to_goal(grid, (grid.targets >= 0) & ~hidden.ravel()[grid.targets])
        at = grid.state(start)
        connected = np.isfinite(legal[(free & ~hidden).ravel()]).all()
        if connected and size * 2 // 3 <= world.distances[at] < legal[at]:
            with warnings.catch_warnings(record=True) as trouble:
                warnings.simplefilter("always")
                world.problem()
            if not trouble:
                return world


def noisy_demos(world, episodes=200, noise=0.1, seed=0, reckless=False):
    """Simulated episodes between random cells, and the hidden cells that would have shortened one.

    A step is a random shortest legal move or, at the rate ``noise``, any legal one. With
    ``reckless`` that may also be a move into a hidden cell.
    """
    rng, grid, hidden = np.random.default_rng(seed), world.grid, world.hidden.ravel()
    viable = grid.targets >= 0
    legal = viable & ~hidden[grid.targets]
    places = np.flatnonzero(grid.free.ravel() & ~hidden)

    def distances(state, allowed):
        return moves_to_goal(replace(grid, goal=divmod(state, grid.free.shape[1])), allowed)

    demos, useful = [], np.zeros(hidden.size, bool)
    for _ in range(episodes):
        state, goal = rng.choice(places, 2, replace=False)
        left = distances(goal, legal)
        useful |= hidden & (distances(state, viable) + distances(goal, viable) < left[state])
        states, actions = [state], []
        while state != goal:
            options = viable[state] if reckless or not legal[state].any() else legal[state]
            if rng.random() >= noise and legal[state].any():
                after = np.where(legal[state], left[grid.targets[state]], np.inf)
                options = after == after.min()
            actions.append(rng.choice(np.flatnonzero(options)))
            slipped = rng.choice(np.flatnonzero(viable[state]))
            state = grid.targets[state, slipped if rng.random() < world.slip else actions[-1]]
            states.append(state)
        demos.append((states, actions))
    return demos, useful
