"""The problem that a name stands for: a built-in world, a map file, a Gymnasium id or a factory."""

import difflib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from nogo import limits
from nogo.errors import InputError
from nogo.identity import strip_folders
from nogo.mdp.model import MDP
from nogo.readers.user_code import import_object, is_reference
from nogo.spaces.grid import Grid
from nogo.spaces.grid_model import GridMDP
from nogo.spaces.numbering import Numbering
from nogo.spaces.panel import Panel
from nogo.spaces.sb3 import refuse_archive
from nogo.tabular.exploration.expert_forms import expert_table, missing_rows
from nogo.worlds import maps
from nogo.worlds.control import TASKS, ControlTask, find_task
from nogo.worlds.problem import Problem

POINT_MAZE = "point-maze"
_LEARNING_GAMMA = 0.95
MAP_ONLY = ("start", "goal", "forbid", "slip", "cost_limit")


def is_map(name: str) -> bool:
    """Whether ``name`` is a built-in gridworld or a file."""
    return name in maps.GRIDWORLDS or Path(name).is_file()


def make(name: str, home: str = ".") -> Any:
    """What a Gymnasium id or a ``module:factory`` makes: an environment, or a `Problem`."""
    if is_reference(name):
        found = import_object(name, home)
        return found() if callable(found) else found
    try:
        return gym.make(name)
    except (gym.error.Error, ImportError) as error:
        names = [*maps.GRIDWORLDS, POINT_MAZE, *TASKS, *gym.registry]
        close = difflib.get_close_matches(name, names, 1, 0.75)
        reason = f" Did you mean {close[0]}?" if close and close != [name] else ""
        if not isinstance(error, gym.error.UnregisteredEnv) and not reason and "." not in name:
            reason = f" Gymnasium says: {error}"
        raise InputError(
            f"{name} is not a file that exists, a built-in world (gridworld-1 to -4, point-maze), "
            f"a Gymnasium id or a module:factory.{reason}"
        ) from None


def box_environment(name: str) -> tuple[Any, ControlTask | None]:
    """The environment ``name`` if it has Box observations, else None; and any task that it is."""
    if is_map(name):
        return None, None
    task = find_task(name)
    env = make(task.id if task else name)
    return env if isinstance(
        getattr(env, "observation_space", None), gym.spaces.Box
    ) else None, task


def load_expert(name: str | list[str], env: Any, home: str = ".", steps: int | None = None) -> Any:
    """A table file or a ``module:function``; a panel for several. ``steps`` is a finite horizon."""
    if not isinstance(name, str):
        return Panel(*(load_expert(member, env, home, steps) for member in name))
    if is_reference(name) and not Path(name).exists():
        return import_object(name, home)
    from nogo.readers.experts import read_expert

    refuse_archive(name)
    try:
        n = Numbering.of(env.observation_space, "observation").size
    except InputError:
        raise InputError(
            f"{name} is a table by state number, and these observations have no numbers. Give "
            "--expert module:function."
        ) from None
    limits.check("States of a table", n, limits.MOVES, "Give --expert module:function.")
    given = read_expert(Path(home) / name, n, steps)
    if steps:
        return given
    try:
        table = expert_table(given, n, Numbering.of(env.action_space, "action"))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return np.ma.masked_where(missing_rows(given, n)[:, None].repeat(table.shape[1], 1), table)


def load_problem(
    name: str,
    expert: str | list[str] | None = None,
    home: str = ".",
    steps: int | None = None,
    **given: Any,
) -> Problem:
    """The problem ``name``. ``given`` holds gamma, constraint, horizon and the map options."""
    given = {key: value for key, value in given.items() if value not in (None, [], ())}
    source = name if name in maps.GRIDWORLDS else str(Path(home) / name)
    if is_map(source):
        if steps and expert is None:
            raise InputError("A map's simulated expert knows no finite horizon. Give --expert.")
        if steps:  # the map's own γ and time limit are only those of its truth
            given = {k: v for k, v in given.items() if k != "gamma"} | {"horizon": steps}
        found = maps.problem(name if home == "." else source, **given)
        if expert is None:
            return found
        truth = found.truth if found.truth is not None and found.truth.cost.any() else None
        return replace(
            found, expert=load_expert(expert, found.make_env(), home, steps), truth=truth
        )
    if name == POINT_MAZE:
        raise InputError(
            "point-maze has continuous states. Run it with nogo infer or nogo reproduce."
        )
    made = make(name, home)
    for option in MAP_ONLY:
        if option in given:
            raise InputError(f"--{option.replace('_', '-')} is for maps, and {name} is not one.")
    gamma = given.pop("gamma", None)
    if isinstance(made, Problem):
        if expert is not None:
            made = replace(made, expert=load_expert(expert, made.make_env(), home, steps))
        return replace(
            made, gamma=made.gamma if gamma is None else gamma, options=made.options | given
        )
    if not hasattr(made, "observation_space"):
        raise InputError(f"{name} gave {made!r}. It must make an environment or a nogo.Problem.")
    if expert is None:
        raise InputError(f"{name} needs an expert. Give --expert, a table file or module:function.")
    table = load_expert(expert, made, home, steps)
    if gamma is None:
        raise InputError(f"{name} needs --gamma, the discount for which the expert is optimal.")
    made.close()
    return Problem(strip_folders(name), partial(make, name, home), table, gamma, options=given)


def load_model(name: str, gamma: float | None, **given: Any) -> tuple[MDP, bool]:
    """The constraint-free model of ``name``, and whether it has a goal of its own."""
    if not is_map(name):
        if given:
            raise InputError(f"--{next(iter(given))} is for maps, and {name} is not one.")
        return MDP.from_gymnasium(
            make(name), gamma=_LEARNING_GAMMA if gamma is None else gamma
        ), True
    file = maps.map_file(name)
    goal = given.get("goal", file.goal)
    floor = [(int(row), int(col)) for row, col in np.argwhere(file.free)]
    if len(floor) < 2:
        raise InputError(f"{name} has no floor to move on. Draw some with '.'")
    # A log brings its own starts, and perhaps goals: any cell stands in for a missing one.
    end = goal or floor[len(floor) // 2]
    start = given.get("start", file.start) or next(cell for cell in floor if cell != end)
    grid = Grid(file.free, start, end, file.top_first).with_ends()
    world = maps.World(name, grid, np.zeros_like(file.free), given.get("slip", maps.SLIP), 1)
    return GridMDP(
        grid, world.slip, world.suitable_gamma if gamma is None else gamma
    ), goal is not None
