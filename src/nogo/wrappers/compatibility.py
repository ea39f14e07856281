"""Whether a result is of the environment that it is applied to."""

from typing import Any

import numpy as np
from gymnasium import spaces

from nogo.errors import InputError
from nogo.identity import Origin, origin_difference, origin_of
from nogo.spaces.actions import Actions, BoxActions, actions_of
from nogo.spaces.codec import form_of
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.spaces.protocols import GridWorld
from nogo.storage.metadata import Metadata


def _has_observations(space: Any, own: Numbering | DiscoveredStates | int) -> bool:
    if isinstance(own, int):
        return isinstance(space, spaces.Box) and np.prod(space.shape) == own
    if isinstance(own, DiscoveredStates):
        return bool(own.is_coarse or form_of(space) == own.form)
    try:
        theirs = Numbering.of(space, "observation")
    except InputError:
        return False
    return (theirs.sizes, theirs.starts) == (own.sizes, own.starts)


def _has_actions(space: Any, own: Actions) -> bool:
    theirs = actions_of(space)
    if isinstance(own, BoxActions):
        return isinstance(theirs, BoxActions) and (theirs.low, theirs.high) == (own.low, own.high)
    return isinstance(theirs, Numbering) and (theirs.sizes, theirs.starts) == (
        own.sizes,
        own.starts,
    )


def _other_environment(env: Any, about: Metadata) -> str | None:
    """A map is the same with another start, goal or slip, since its rules are of its cells."""
    inner, now = getattr(env, "unwrapped", env), origin_of(env)
    if isinstance(inner, GridWorld) and about.grid is not None:
        name, grid, _ = inner.grid_map()
        if not np.array_equal(grid.free, about.grid.free):
            return "a map with other walls"
        now = Origin(id=name, arguments={})
    return origin_difference(about.origin, now)


def check_fit(env: Any, result: Any, *, transfer: bool) -> None:
    """Refuse an environment with other spaces and, without ``transfer``, any other environment."""
    if (own := getattr(result, "_spaces", None)) is None:
        return  # a user's own object, which says nothing of where it is from
    for role, fits in (("observation", _has_observations), ("action", _has_actions)):
        if not fits(space := getattr(env, f"{role}_space"), own[role == "action"]):
            raise InputError(
                f"The result is of an environment with another {role} space than {space}. Wrap "
                "the environment that it was inferred in, with the same wrappers."
            )
    if not transfer and (other := _other_environment(env, result.about)):
        raise InputError(
            f"The result is of {other}. Wrap the environment that it was inferred in, or pass "
            "transfer=True if this one has the same states and rules."
        )
