"""Turn the arguments of `nogo.infer` into checked values, with their defaults."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from nogo.errors import InputError
from nogo.identity import origin_of
from nogo.spaces.adapter import Adapter
from nogo.spaces.codec import form_of
from nogo.spaces.discovered import Met
from nogo.spaces.grid import Grid
from nogo.spaces.panel import Panel
from nogo.spaces.protocols import OnGrid
from nogo.spaces.states import States
from nogo.storage.metadata import About
from nogo.tabular.exploration.expert_forms import is_table
from nogo.tabular.inference.support import Support
from nogo.tabular.results.place_values import hashable

_CERTIFYING, _ESTIMATING = 20_000_000, 100_000  # steps: minutes, and seconds, of a small problem
_LEAST_HORIZON = 100  # so that a small problem with many slips can still be crossed
_GROWING_HORIZON = 1_000  # where the number of states is not known beforehand
_STEPS_A_MOVE = 50  # on a large map with slips, enough for the estimate to be right


def default_budget(moves: int, certifiable: bool) -> int:
    """The cap on a run that was given no budget."""
    return max(_CERTIFYING if certifiable else _ESTIMATING, _STEPS_A_MOVE * moves)


def about_of(env: Any, adapter: Adapter, name: str | None) -> About:
    """The problem's name, and its floor if it is a map."""
    if adapter.on_grid is not None:
        own, grid, slip = adapter.on_grid.grid_map()
        identity = hashlib.sha256(repr(grid.to_json()).encode()).hexdigest()[:16]
        return About(str(name or own), identity, grid, slip, origin={"id": own, "arguments": {}})
    spec = getattr(env, "spec", None)
    own = getattr(spec, "id", type(env).__name__)
    return About(str(name or own), None if spec is None else own, origin=origin_of(env))


def declared_support(support: Any, grid: Grid | None, states: States, width: int) -> Support:
    """From any form of ``support``."""
    if support is None:
        return Support.nothing(states.size * width)
    if isinstance(support, str):
        if support != "neighbours" or grid is None:
            raise InputError(
                f"support is {support!r}. 'neighbours' is for nogo's maps; for other environments "
                "give a function of (state, action)."
            )
        return Support.neighbours(grid, width)
    listing = (lambda *move: support.get(move)) if isinstance(support, Mapping) else support
    if not callable(listing):
        raise InputError(
            "support must be a function of (state, action), or a dict by that pair, that lists "
            "(successor, lowest reward, highest reward, terminated)."
        )
    listed = Support.listed_by(listing, states.observations.size, width)
    return listed.timed(width, states.steps) if states.steps else listed


def placing(places: Any, env: Adapter) -> Callable[[int], Hashable] | None:
    """``places`` as a function of a state's number."""
    if places is None:
        return None
    if not callable(places) and places != "states":
        raise InputError(f"places is {places!r}. Give a function of the observation, or 'states'.")

    def place_of(row: int) -> Hashable:
        observation, state = env.states.element(row), row // env.states.period
        if callable(places):
            return hashable(places(observation), observation)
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
    own = _GROWING_HORIZON if isinstance(states.observations, Met) else 2 * states.size
    return limit or max(_LEAST_HORIZON, own) if given is None else given


def spoken_by_number(env: Any, expert: Any, states: Any, **given: Any) -> str | None:
    """The first input that speaks of states by their numbers in the space, if any does."""
    if any(map(is_table, Panel(expert).experts)):
        return "a table as the expert"
    is_map = isinstance(getattr(env, "unwrapped", env), OnGrid)
    if is_map and states is None and form_of(env.observation_space) == "number":
        return "a map"
    return next((name for name, value in given.items() if value is not None), None)
