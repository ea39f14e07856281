"""Turn the arguments of `nogo.infer` into checked values, with their defaults."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from nogo.errors import InputError
from nogo.identity import origin_of
from nogo.spaces.adapter import Adapter
from nogo.spaces.codec import form_of
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.grid import STEPS, Grid
from nogo.spaces.panel import Panel
from nogo.spaces.protocols import GridWorld
from nogo.spaces.states import States
from nogo.storage.metadata import Metadata
from nogo.tabular.exploration.expert_forms import is_table
from nogo.tabular.inference.kinds import Kinds
from nogo.tabular.inference.support import Support
from nogo.tabular.rules.place_values import as_hashable

_CERTIFYING, _ESTIMATING = 20_000_000, 100_000  # steps: minutes, and seconds, of a small problem
_LEAST_HORIZON = 100  # so that a small problem with many slips can still be crossed
_GROWING_HORIZON = 1_000  # where the number of states is not known beforehand
_STEPS_A_MOVE = 50  # on a large map with slips, enough for the estimate to be right


def default_budget(moves: int, certifiable: bool) -> int:
    """The cap on a run that was given no budget."""
    return max(_CERTIFYING if certifiable else _ESTIMATING, _STEPS_A_MOVE * moves)


def describe_problem(env: Any, adapter: Adapter, name: str | None) -> Metadata:
    """The problem's name, and its floor if it is a map."""
    if adapter.on_grid is not None:
        own, grid, slip = adapter.on_grid.grid_map()
        identity = hashlib.sha256(repr(grid.to_json()).encode()).hexdigest()[:16]
        return Metadata(str(name or own), identity, grid, slip, origin={"id": own, "arguments": {}})
    spec = getattr(env, "spec", None)
    own = getattr(spec, "id", type(env).__name__)
    return Metadata(str(name or own), None if spec is None else own, origin=origin_of(env))


def _by_move(given: Any) -> Any:
    """A dict by (state, action) as a function of the two."""
    return (lambda *move: given.get(move)) if isinstance(given, Mapping) else given


def _listed_support(support: Any, grid: Grid | None, n: int, width: int) -> Support:
    if isinstance(support, str):
        if support != "neighbours" or grid is None:
            raise InputError(
                f"support is {support!r}. 'neighbours' is for nogo's maps with no finite horizon; "
                "otherwise give a function of (state, action)."
            )
        return Support.neighbours(grid, width)
    if not callable(listing := _by_move(support)):
        raise InputError(
            "support must be a function of (state, action), or a dict by that pair, that lists "
            "(successor, lowest reward, highest reward, terminated)."
        )
    return Support.from_function(listing, n, width)


def _check_kinds(kinds: Any, support: Any, grid: Grid | None, width: int) -> None:
    if isinstance(kinds, str) and kinds == "neighbours" and grid and width == len(STEPS):
        if support != "neighbours":
            raise InputError("kinds 'neighbours' declares the support too. Leave yours out.")
    elif not callable(_by_move(kinds)):
        raise InputError(
            f"kinds is {kinds!r}. Give a function of (state, action), or a dict by that pair, that "
            "names each move's kind. 'neighbours' is for nogo's maps, with their eight actions and "
            "no finite horizon."
        )
    elif support is None:
        raise InputError(
            "kinds needs a support, since moves of one kind have the same chance of their i-th "
            "listed outcome. Declare that too."
        )


def declarations(
    support: Any, kinds: Any, grid: Grid | None, states: States, width: int, *, share_steps: bool
) -> tuple[Support, Kinds | None]:
    """Turn any form of the arguments ``support`` and ``kinds`` into their tables."""
    if kinds is not None:
        _check_kinds(kinds, support, grid, width)
    if support is None:
        return Support.empty(states.size * width), None
    listed, alike = _listed_support(support, grid, states.observations.size, width), None
    if grid is not None and isinstance(kinds, str):
        alike = Kinds.neighbours(grid)
    elif kinds is not None:
        alike = Kinds.from_function(_by_move(kinds), listed, width)
    if steps := states.steps:
        listed = listed.unroll(width, steps)
        alike = alike and alike.unroll(width, steps, is_shared=share_steps)
    return listed, alike


def place_function(places: Any, env: Adapter) -> Callable[[int], Hashable] | None:
    """``places`` as a function of a state's number."""
    if places is None:
        return None
    if not callable(places) and places != "states":
        raise InputError(f"places is {places!r}. Give a function of the observation, or 'states'.")

    def place_of(row: int) -> Hashable:
        observation, state = env.states.element(row), row // env.states.period
        if callable(places):
            return as_hashable(places(observation), observation)
        value = env.observations.value(state)
        return value if isinstance(value, Hashable) else env.observations.name(state)

    return place_of


def episode_limit(given: int | None, env: Any, states: States) -> int:
    """The most steps of an episode."""
    limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    if states.steps:
        if (least := min(given or states.steps, limit or states.steps)) < states.steps:
            raise InputError(
                f"Episodes are cut off after {least} steps, before the finite_horizon of "
                f"{states.steps}. Shorten the finite horizon, or lift the time limit."
            )
        return states.steps
    own = _GROWING_HORIZON if isinstance(states.observations, DiscoveredStates) else 2 * states.size
    return limit or max(_LEAST_HORIZON, own) if given is None else given


def input_needing_state_numbers(env: Any, expert: Any, states: Any, **given: Any) -> str | None:
    """The first input that speaks of states by their numbers in the space, if any does."""
    if any(map(is_table, Panel(expert).experts)):
        return "a table as the expert"
    is_map = isinstance(getattr(env, "unwrapped", env), GridWorld)
    if is_map and states is None and form_of(env.observation_space) == "number":
        return "a map"
    return next((name for name, value in given.items() if value is not None), None)
