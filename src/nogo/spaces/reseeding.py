"""Notice a ``reset`` that puts the random numbers back, so that every episode replays them."""

import random
from typing import Any

import numpy as np

WATCHED = 30  # resets. A replay shows at each one, and looking at more would slow a run


def random_states(env: Any) -> dict[str, str]:
    """The state of the global generators, and of each that the environment holds."""
    held = getattr(getattr(env, "unwrapped", env), "__dict__", {})
    found: dict[str, Any] = {"numpy.random": np.random, "random": random, **held}
    states = {}
    for name, item in found.items():
        if item is random or type(item) is random.Random:
            states[name] = str(hash(item.getstate()))
        elif item is np.random or isinstance(item, np.random.RandomState):
            states[name] = str(hash(tuple(np.asarray(part).tobytes() for part in item.get_state())))
        elif isinstance(item, np.random.Generator):
            states[name] = repr(item.bit_generator.state)
    return states


def replayed_generator(
    earlier: dict[str, str], before: dict[str, str], after: dict[str, str]
) -> str | None:
    """A generator that was drawn from after one reset, and that the next put back."""
    back = (name for name, state in after.items() if earlier.get(name) == state != before.get(name))
    return next(back, None)
