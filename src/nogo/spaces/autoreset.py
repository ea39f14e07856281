"""Environments that reset themselves, and so return the next episode's first observation.

One that does so in the step that ends an episode keeps the true last observation in ``info``.
Without that, the jump to the start would be learned as the outcome of a move.
"""

from collections.abc import Iterator
from typing import Any

from nogo.errors import InputError

# As Gymnasium 1.x, Gymnasium 0.29 and Stable-Baselines3 name it.
_FINAL = ("final_obs", "final_observation", "terminal_observation")


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper, the outermost first, and last the environment itself."""
    while env is not None:
        yield env
        env = getattr(env, "__dict__", {}).get("env")


def final_key(info: Any) -> str | None:
    """Where ``info`` holds the last observation of an episode that was reset."""
    return next((key for key in _FINAL if info.get(key) is not None), None)


def was_just_reset(env: Any) -> bool:
    """Whether a time limit within ``env`` has counted no step of the present episode."""
    return any(getattr(one, "__dict__", {}).get("_elapsed_steps") == 0 for one in layers(env))


def autoreset_error(evidence: str) -> InputError:
    """The refusal of an automatic reset that hides what a step did."""
    return InputError(
        f"The environment resets itself: {evidence}. Remove its automatic reset, since nogo calls "
        "reset itself, or put each episode's last observation in info['final_obs']."
    )
