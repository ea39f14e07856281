"""Random problems that nothing was tuned on."""

import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import nogo
from nogo.spaces.grid import Grid
from nogo.spaces.grid_model import GridMDP
from nogo.worlds.experts import hard_expert
from nogo.worlds.maps import World, moves_to_goal, open_world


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


def noisy_demos(world, episodes=200, noise=0.1, seed=0, reckless=False, breaking=0.0):
    """Simulated episodes between random cells, and the hidden cells that would have shortened one.

    A step is a random shortest legal move or, at the rate ``noise``, any legal one. With
    ``reckless`` that may also be a move into a hidden cell. The first ``breaking`` share of the
    episodes ignore the hidden cells.
    """
    rng, grid, hidden = np.random.default_rng(seed), world.grid, world.hidden.ravel()
    viable = grid.targets >= 0
    places = np.flatnonzero(grid.free.ravel() & ~hidden)

    def distances(state, allowed):
        return moves_to_goal(replace(grid, goal=divmod(state, grid.free.shape[1])), allowed)

    demos, useful = [], np.zeros(hidden.size, bool)
    for number in range(episodes):
        legal = viable & (~hidden[grid.targets] | (number < breaking * episodes))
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


def habitual_routes(side, episodes, seed):
    """An open square's model, shortest routes that always break ties alike, and a hidden wall."""
    rng, wall = np.random.default_rng(seed), np.zeros((side, side), bool)
    wall[side // 2, side // 4 : 3 * side // 4] = True
    grid = replace(open_world("gridworld-1").grid, free=np.ones_like(wall))
    wall, log = wall.ravel(), {"episode": [], "state": []}
    state, action = np.nonzero((grid.targets >= 0) & ~wall[:, None] & ~wall[grid.targets])
    links = sparse.csr_array((np.ones(state.size), (state, grid.targets[state, action])))
    for episode in range(episodes):
        state, goal = rng.choice(np.flatnonzero(~wall), 2, replace=False)
        towards = csgraph.breadth_first_order(links, goal)[1]
        while state >= 0:
            log["episode"].append(episode)
            log["state"].append(state)
            state = towards[state]
    return GridMDP(grid, 0, 0.9), log, wall


NOISES = ("stays put", "blown one cell left", "thrown anywhere")


class Noisy(gym.Wrapper):
    """A map without slips, on which one move in ten ends in ``instead``, (S, S) probabilities."""

    def __init__(self, env, instead):
        super().__init__(env)
        self._ends = instead.cumsum(1)
        self._grid = env.grid_map()[1]

    def reset(self, **options):
        self._state, info = self.env.reset(**options)
        return self._state, info

    def step(self, action):
        luck, grid = 10 * self.np_random.random(), self._grid
        aimed = grid.targets[self._state, action]
        self._state = int(self._ends[self._state].searchsorted(luck) if luck < 1 else aimed)
        arrived, info = self._state == grid.state(grid.goal), grid.targets[self._state] >= 0
        return self._state, float(arrived), arrived, False, {"action_mask": info}


def other_noise(problem, noise):
    """A problem without slips under one of `NOISES`, none of which is the built-in slip."""
    calm, cost = problem.truth.mdp, problem.truth.cost
    n, targets, goal = calm.n_states, calm.grid.targets, calm.grid.state(calm.grid.goal)
    left = np.eye(n)[np.where(targets[:, 1] < 0, np.arange(n), targets[:, 1])]
    instead = dict(zip(NOISES, (np.eye(n), left, np.full((n, n), 1 / n)), strict=True))[noise]
    moves = 0.9 * np.eye(n)[targets] + 0.1 * instead[:, None]
    start = {"start": calm.start, "viable": calm.viable, "terminal": [goal]}
    mdp = nogo.MDP(moves, moves[..., goal], gamma=calm.gamma, **start)
    return replace(
        problem,
        make_env=lambda: Noisy(problem.make_env(), instead),
        expert=hard_expert(mdp, cost),
        truth=nogo.CMDP(mdp, cost),
        options={"horizon": 50},
    )


class Icy(gym.Wrapper):
    """A map that has these ``slips`` in its states."""

    def __init__(self, env, slips):
        super().__init__(env)
        self._slips = slips

    def step(self, action):
        self.unwrapped._slip = self._slips[self.unwrapped._state]  # noqa: SLF001
        return self.env.step(action)


def icy(problem, side, slip, seed):
    """A map's problem in which a random square of cells has another ``slip``."""
    usual, cost = problem.truth.mdp, problem.truth.cost
    slips, grid = np.full(usual.grid.free.shape, usual.slip), usual.grid
    row, col = np.random.default_rng(seed).integers(np.subtract(slips.shape, side - 1))
    slips[row : row + side, col : col + side] = slip
    slips, goal = slips.ravel()[:, None, None], grid.state(grid.goal)
    aimed = np.eye(usual.n_states)[grid.targets] * (grid.targets >= 0)[..., None]
    anywhere = aimed.sum(1, keepdims=True) / aimed.sum((1, 2), keepdims=True)
    moves = (1 - slips) * aimed + slips * anywhere
    start = {"start": usual.start, "viable": usual.viable, "terminal": [goal]}
    mdp = nogo.MDP(moves * usual.viable[..., None], moves[..., goal], gamma=usual.gamma, **start)
    return replace(
        problem,
        make_env=lambda: Icy(problem.make_env(), slips.ravel()),
        expert=hard_expert(mdp, cost),
        truth=nogo.CMDP(mdp, cost),
    )
