"""Run the same actions from the same seed again, to see whether an environment is the same."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, BoxActions
from nogo.spaces.adapter import Adapter

STEPS = 100  # of an episode: within so many, the last digits of two processors have not yet grown
TOLERANCE = 1e-3  # relative and absolute: far above that rounding


def probing_actions(actions: Actions, horizon: int) -> Array:
    """Random actions that are always the same."""
    rng, steps = np.random.default_rng(0), min(horizon, STEPS)
    if isinstance(actions, BoxActions):
        return rng.uniform(actions.low, actions.high, (steps, actions.size))
    return rng.integers(actions.size, size=steps)


def replay(env: Any, actions: Actions, seed: int, taken: Array) -> tuple[Array, Array]:
    """The observations and the rewards, until the actions or the episode end."""
    (adapter := Adapter(env)).seed(seed)
    seen, paid = [np.array(adapter.reset()[0], float).ravel()], []
    for action in taken[:STEPS]:
        observation, reward, terminated, truncated, _ = adapter.step(actions.element(action))
        seen.append(np.array(observation, float).ravel())
        paid.append(reward)
        if terminated or truncated:
            break
    return np.array(seen), np.array(paid, float).ravel()


def has_changed(again: Callable[[], tuple[Array, Array]], seen: Array, paid: Array) -> bool:
    """Whether an environment now repeats another episode than the stored one.

    One with randomness that its seed does not set repeats none, and cannot be told.
    """

    def agree(one: tuple[Array, Array], other: tuple[Array, Array]) -> bool:
        return all(
            a.shape == b.shape and np.allclose(a, b, TOLERANCE, TOLERANCE)
            for a, b in zip(one, other, strict=True)
        )

    now = again()
    return not agree(now, (seen[: STEPS + 1], paid[:STEPS])) and agree(now, again())
