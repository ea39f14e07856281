"""The paper's four gridworlds, and any map file, with a simulated expert."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from nogo.errors import InputError, number_in, warn, whole_number
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.model import CMDP
from nogo.mdp.planning import evaluate_policy, plan
from nogo.readers.maps import MapFile, parse_map, read_map
from nogo.spaces.grid import Cell, Grid
from nogo.spaces.grid_model import GridMDP, viable_moves
from nogo.storage.files import PathLike
from nogo.tabular.inference.bounds import GAIN_SLACK
from nogo.worlds.experts import hard_expert, soft_expert
from nogo.worlds.grid_env import GridEnv
from nogo.worlds.problem import Problem

GRIDWORLDS = {
    "gridworld-1": "......G ....... ..xxxxx ....... xxxxx.. ....... S......",
    "gridworld-2": "......G .xxxxx. .xxxxx. .xxxxx. .xxxxx. .xxxxx. S......",
    "gridworld-3": "G...... ....... ....... xxxxx.. ....... ....... S......",
    "gridworld-4": "......G ....... ..xxx.. ..xxx.. ..xxx.. ....... S......",
}
SLIP, _GAMMA, _EPISODE = 0.05, 0.7, 50  # the paper's
_DECAY = 1.8  # its 1 - γ times the six moves that cross its maps


def moves_to_goal(grid: Grid, allowed: Bools) -> Floats:
    """(S,): the fewest allowed moves from each state to the goal, without slips."""
    distance = np.full(grid.free.size + 1, np.inf)  # the last entry stands for "no neighbour"
    front: Ints = np.array([grid.state(grid.goal)])
    reverse = np.array([1, 0, 3, 2, 7, 6, 5, 4])
    length = 0
    while front.size:
        distance[front] = length
        around = grid.targets[front]
        arriving = (around >= 0) & allowed[around, reverse] & np.isinf(distance[around])
        front, length = np.unique(around[arriving]), length + 1
    return distance[:-1]


@dataclass(frozen=True, eq=False)
class World:
    """A floor, the cells that its expert avoids, and how moves slip."""

    name: str
    grid: Grid
    hidden: Bools
    slip: float
    horizon: int

    def env(self) -> GridEnv:
        """A fresh environment."""
        return GridEnv(self.grid, self.hidden, self.slip, self.horizon, self.name)

    @cached_property
    def distances(self) -> Floats:
        """(S,): the moves to the goal when nothing is avoided."""
        return moves_to_goal(self.grid, viable_moves(self.grid))

    @property
    def suitable_gamma(self) -> float:
        """The paper's 0.7 on 7×7; on larger maps the farthest cell keeps about the same value."""
        longest = self.distances[np.isfinite(self.distances)].max(initial=1)
        return round(1 - float(f"{min(1 - _GAMMA, _DECAY / longest):.2g}"), 12)

    def problem(
        self, gamma: float | None = None, constraint: str = "hard", cost_limit: float | None = None
    ) -> Problem:
        """The world with its simulated expert. Aiming at a hidden cell costs 1."""
        gamma = self.suitable_gamma if gamma is None else gamma
        mdp = GridMDP(self.grid, self.slip, gamma)
        cost = (self.hidden.ravel()[self.grid.targets] & mdp.viable).astype(float)
        self._warn_of_trouble(mdp.viable & (cost == 0), mdp.gamma)
        if constraint == "soft":
            if cost_limit is None:
                cost_limit = evaluate_policy(mdp, plan(mdp).policy, reward=cost).start_value / 2
            expert, cost_limit = soft_expert(CMDP(mdp, cost, cost_limit))
        elif cost_limit:
            raise InputError("A cost limit belongs to a soft constraint. Add --constraint soft.")
        else:
            expert = hard_expert(mdp, cost)
        options = {
            "horizon": self.horizon,
            "deterministic": not self.slip,
            "constraint": constraint,
        }
        truth = CMDP(mdp, cost, cost_limit or 0.0)
        make_env = partial(World.env, self)
        return Problem(self.name, make_env, expert, mdp.gamma, (0.0, 1.0), truth, options, expert)

    def _warn_of_trouble(self, legal: Bools, gamma: float) -> None:
        lengths = moves_to_goal(self.grid, legal)
        length = lengths[self.grid.state(self.grid.start)]
        if np.isinf(length):
            warn(
                f"{self.name}: every route to the goal crosses a forbidden cell, so the expert "
                "cannot reach it and its moves reveal little. Leave a way through."
            )
            return
        longest = lengths[np.isfinite(lengths)].max()
        if longest * math.log(gamma) + math.log(1 - gamma) < math.log(10 * GAIN_SLACK):
            warn(
                f"gamma {gamma:g} is too small for this map: {longest:.0f} moves from the goal "
                f"values fall to 1e{longest * math.log10(gamma):.0f}, where gains are lost in "
                f"rounding. Use about {1 - _DECAY / longest:.4f}."
            )
        if length > self.horizon:
            warn(
                f"The expert needs {length:.0f} moves and an episode has {self.horizon}. "
                "Raise the horizon."
            )


def _hidden(file: MapFile, rectangles: Sequence[Sequence[int]]) -> Bools:
    hidden, (rows, columns) = file.marked.copy(), file.free.shape
    for corners in rectangles:
        inside = len(corners) == 4 and all(
            0 <= at < size for at, size in zip(corners, (rows, columns) * 2, strict=True)
        )
        if not inside:
            raise InputError(
                f"The forbidden rectangle {','.join(map(str, corners))} is not on the map. Give "
                f"ROW0,COL0,ROW1,COL1 with rows 0 to {rows - 1} and columns 0 to {columns - 1}."
            )
        (r0, r1), (c0, c1) = sorted(corners[::2]), sorted(corners[1::2])
        hidden[r0 : r1 + 1, c0 : c1 + 1] = True
    return np.asarray(hidden & file.free)


def map_file(source: PathLike) -> MapFile:
    """A built-in gridworld by name, or the map in a file."""
    if drawing := GRIDWORLDS.get(str(source)):
        return parse_map(drawing.replace(" ", "\n"), str(source))
    return read_map(source)


def open_world(
    source: PathLike,
    *,
    start: Cell | None = None,
    goal: Cell | None = None,
    forbid: Sequence[Sequence[int]] = (),
    slip: float = SLIP,
    horizon: int | None = None,
) -> World:
    """A built-in gridworld or a map file, with the changes given."""
    file, name = map_file(source), Path(source).name
    start, goal = start or file.start, goal or file.goal
    if start is None or goal is None:
        missing, letter = ("start", "S") if start is None else ("goal", "G")
        drawn = "" if file.top_first else f", or draw an {letter}".replace("an G", "a G")
        raise InputError(f"{source} has no {missing}. Give --{missing} ROW,COL{drawn}.")
    grid = Grid(file.free, (start[0], start[1]), (goal[0], goal[1]), file.top_first).with_ends()
    horizon = max(_EPISODE, int(file.free.sum())) if horizon is None else horizon
    slip, horizon = number_in("slip", slip, 0, 1), whole_number("horizon", horizon, 1)
    world = World(name, grid, _hidden(file, forbid), slip, horizon)
    if np.isinf(world.distances[grid.state(grid.start)]):
        raise InputError(
            f"{source}: the goal {goal[0]},{goal[1]} cannot be reached from the start "
            f"{start[0]},{start[1]}; walls part them. Choose two cells of one connected floor."
        )
    return world


def make_env(source: PathLike, render_mode: None = None, **options: Any) -> GridEnv:
    """The entry point of the registered environments."""
    return open_world(source, **options).env()


def problem(
    source: PathLike,
    *,
    gamma: float | None = None,
    constraint: str = "hard",
    cost_limit: float | None = None,
    **options: Any,
) -> Problem:
    """A built-in gridworld or a map file, with its simulated expert and its truth.

    Args:
        source: ``"gridworld-1"`` to ``"gridworld-4"``, a drawing or a MovingAI map.
        gamma: by default one that suits the map's size.
        constraint: the kind that the expert obeys, "hard" or "soft".
        cost_limit: a soft expert's limit; by default half the cost of ignoring the cells.
        **options: ``start`` and ``goal`` as (row, col); ``forbid``, a list of inclusive
            (row0, col0, row1, col1); ``slip``; ``horizon``.

    Returns:
        The problem, whose ``infer`` runs `nogo.infer` on it.

    Raises:
        InputError: the map cannot be read, or has no route from its start to its goal.

    >>> problem("gridworld-3", slip=0).infer().certified
    True
    """
    return open_world(source, **options).problem(gamma, constraint, cost_limit)
