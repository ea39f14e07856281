"""What toy-text environments and MiniGrid say of their own states and actions.

A layout only names things. It says nothing of the dynamics, or of what is forbidden.
"""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

FactorsOf = Callable[[Any], Mapping[str, Any]]

_ACTIONS = {
    "TaxiEnv": "south north east west pickup dropoff",
    "CliffWalkingEnv": "up right down left",
    "FrozenLakeEnv": "left down right up",
    "BlackjackEnv": "stick hit",
}
_HAND = "sum", "dealer's card", "usable ace"
_PLAINER = {"pass_loc": "passenger", "dest_idx": "destination"}
_KEEPS_OBJECTS = {"FullyObsWrapper", "ImgObsWrapper", "ViewSizeWrapper"}


class Layout(NamedTuple):
    """A function from an observation to its factors, and a word for each action."""

    factors: FactorsOf | None = None
    actions: Sequence[str] = ()


def _decoded(env: Any, state: int) -> Mapping[str, Any]:
    """Name the parts that ``decode`` gives by the arguments of ``encode``."""
    parts = env.decode(state)
    if isinstance(parts := getattr(parts, "_asdict", lambda: parts)(), Mapping):
        return parts
    values = list(parts)
    names = list(inspect.signature(env.encode).parameters) if hasattr(env, "encode") else []
    if len(names) != len(values):
        names = [f"part {index}" for index in range(len(values))]
    if values[1:] and names[0].endswith("row") and names[1].endswith(("col", "column")):
        names, values = ["cell", *names[2:]], [tuple(values[:2]), *values[2:]]
    return {_PLAINER.get(name, name): value for name, value in zip(names, values, strict=True)}


def _cell(shape: Sequence[int], tiles: list[str] | None, state: int) -> Mapping[str, Any]:
    cell = {"cell": tuple(map(int, np.unravel_index(state, shape)))}
    return cell if tiles is None else cell | {"tile": tiles[state]}


def _toy_text(env: Any) -> FactorsOf | None:
    if type(env).__name__ == "BlackjackEnv":
        return lambda hand: dict(zip(_HAND, hand, strict=True))
    if (n := getattr(env.observation_space, "n", None)) is None or np.ndim(n):
        return None
    try:
        if hasattr(env, "grid_map"):
            return partial(_cell, env.grid_map()[1].free.shape, None)
        if callable(getattr(env, "decode", None)):
            _decoded(env, 0)
            return partial(_decoded, env)
        if (desc := np.asarray(getattr(env, "desc", ()), "c")).ndim == 2 and desc.size == n:
            return partial(_cell, desc.shape, desc.astype(str).ravel().tolist())
        shape = tuple(getattr(env, "shape", ()))
        return partial(_cell, shape, None) if shape[1:] and math.prod(shape) == n else None
    except (TypeError, ValueError, LookupError):  # these names mean something else here
        return None


def _minigrid(observation: Any) -> Mapping[str, Any]:
    """Read a full view, in which the agent is marked, or its own, in which it faces up."""
    from minigrid.core.constants import DIR_TO_VEC, IDX_TO_COLOR, IDX_TO_OBJECT, OBJECT_TO_IDX

    image = observation["image"] if isinstance(observation, Mapping) else observation
    if len(marked := np.argwhere(image[..., 0] == OBJECT_TO_IDX["agent"])):
        direction = int(image[*marked[0], 2])
        own = {"cell": tuple(marked[0].tolist()), "direction": direction}
        ahead = image[*np.clip(marked[0] + DIR_TO_VEC[direction], 0, np.array(image.shape[:2]) - 1)]
    else:
        ahead, held = image[len(image) // 2, -2:]
        own = {"object held": IDX_TO_OBJECT[held[0]]}
    kind = IDX_TO_OBJECT[ahead[0]]
    colour = IDX_TO_COLOR[ahead[1]] if kind in ("door", "key", "ball", "box", "floor") else "none"
    return own | {"object ahead": kind, "colour ahead": colour}


def layout_of(env: Any) -> Layout:
    """Return an environment's layout, as far as no wrapper has changed what it describes."""
    from gymnasium import ActionWrapper, ObservationWrapper, Wrapper

    inner, wrappers = env, list[Any]()
    factors: FactorsOf | None
    while isinstance(inner, Wrapper):
        inner, wrappers = inner.env, [*wrappers, inner]
    views = {type(one).__name__ for one in wrappers if isinstance(one, ObservationWrapper)}
    if any(kind.__name__ == "MiniGridEnv" for kind in type(inner).__mro__):
        space = env.observation_space
        has_image = views <= _KEEPS_OBJECTS and (
            "ImgObsWrapper" in views or "image" in getattr(space, "spaces", ())
        )
        factors, actions = _minigrid if has_image else None, [one.name for one in inner.actions]
    else:
        is_own = not views and env.observation_space == inner.observation_space
        factors = _toy_text(inner) if is_own else None
        actions = _ACTIONS.get(type(inner).__name__, "").split()
    is_changed = any(isinstance(one, ActionWrapper) for one in wrappers)
    fits = len(actions) == getattr(env.action_space, "n", None)
    return Layout(factors, actions if fits and not is_changed else ())
