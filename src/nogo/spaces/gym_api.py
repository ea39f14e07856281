"""What ``step`` and ``reset`` answer, in old Gym, in Gymnasium and in Safety-Gymnasium."""

import inspect
from typing import Any

import numpy as np

from nogo.errors import InputError

Step = tuple[Any, Any, Any, Any, Any]


def refuse_vector(env: Any) -> None:
    """Gymnasium's and Stable-Baselines3's step several copies at once."""
    if hasattr(env, "single_observation_space") or hasattr(env, "step_wait"):
        raise InputError(
            f"{type(env).__name__} is a vector environment. Give a single one, as from "
            "gymnasium.make."
        )


def check_flag(name: str, value: Any) -> bool:
    """``terminated`` or ``truncated``, which NaN must not pass for."""
    if value is True or value is False:
        return value
    if np.size(value) != 1 or not (value is None or value == 0 or value == 1):
        raise InputError(f"The environment's {name} is {value!r}. Make step return True or False.")
    return bool(value)


def step_result(answer: Any) -> Step:
    """(observation, reward, terminated, truncated, info). Safety-Gymnasium's cost stays unread."""
    size = len(answer) if isinstance(answer, tuple | list) else 0
    if size not in (4, 5, 6) or not hasattr(answer[-1], "get"):
        raise InputError(
            "step must return (observation, reward, terminated, truncated, info), or the four "
            "values of old Gym, or the six of Safety-Gymnasium."
        )
    observation, reward, *_, info = answer
    if size == 4:
        done = check_flag("done", answer[2])
        cut = done and bool(info.get("TimeLimit.truncated"))
        return observation, reward, done and not cut, cut, info
    ends = check_flag("terminated", answer[-3]), check_flag("truncated", answer[-2])
    same: Step = answer
    return same if size == 5 else (observation, reward, *ends, info)


def seeded_reset(env: Any, seed: int | None, **options: Any) -> Any:
    """Reset. Old Gym takes its seed through a method of its own, and no options."""
    given = {name: value for name, value in {"seed": seed, **options}.items() if value is not None}
    if given and hasattr(env, "seed") and not inspect.signature(env.reset).parameters:
        env.seed(seed)
        return env.reset()
    return env.reset(**given)


def reset_result(answer: Any, space: Any) -> tuple[Any, Any]:
    """(observation, info). Old Gym's ``reset`` returns only the observation."""
    if isinstance(answer, tuple) and len(answer) == 2 and hasattr(answer[1], "get"):
        return answer
    if answer is None or answer not in space:
        raise InputError("reset must return (observation, info), as in Gymnasium 1.x.")
    return answer, {}
