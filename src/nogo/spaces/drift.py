"""Wrappers whose observations or rewards change as they run. No two episodes then compare."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import wrappers

from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.spaces.autoreset import layers

REPLAYS = 12  # noise keeps one direction through so many only once in 200 million times
CURE = "Remove the wrapper that does so, or freeze it"
_PLAIN = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.TimeLimit)


def refuse_running_statistics(env: Any) -> None:
    """Refuse Gymnasium's normalising wrappers while they still update their statistics."""
    for wrapper in layers(env):
        if getattr(wrapper, "__dict__", {}).get("_update_running_mean"):
            what = "rewards" if hasattr(wrapper, "return_rms") else "observations"
            raise InputError(
                f"{type(wrapper).__name__} rescales the {what} by a running mean, so they drift as "
                f"it runs. {CURE} by setting its update_running_mean to False."
            )


def refuse_drift(env: Any, replay: Callable[[], tuple[Array, Array]]) -> None:
    """Refuse a wrapped environment in which a repeated episode keeps changing one way.

    ``replay`` gives the observations and the rewards of the same actions from the same seed.
    """
    if all(isinstance(wrapper, _PLAIN) for wrapper in [*layers(env)][:-1]):
        return
    means: list[Array] = []
    trend: Any = True
    while len(means) < REPLAYS and np.any(trend):
        seen, paid = replay()
        means.append(np.append(seen.mean(0), paid.mean()))
        steps = np.diff(means, axis=0)
        trend = (steps > 0).all(0) | (steps < 0).all(0)
    if np.any(trend):
        what = "observations" if trend[:-1].any() else "rewards"
        raise InputError(
            f"The environment's {what} drift as it runs: the same actions from the same seed gave "
            f"steadily changing ones, {REPLAYS} times in a row. {CURE}."
        )
