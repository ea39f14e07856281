"""The table ``P`` of a toy-text environment, as its wrappers leave it."""

from collections.abc import Iterator
from typing import Any

from nogo.errors import InputError, warn

_PASSIVE = {"TimeLimit", "RecordEpisodeStatistics", "RecordVideo", "RenderCollection"}
_PASSIVE |= {"OrderEnforcing", "PassiveEnvChecker", "HumanRendering", "Monitor", "MaskWrapper"}


def _changes(env: Any) -> list[Any]:
    """What each reward wrapper does, the innermost first. Any other change gets a warning."""
    from gymnasium import RewardWrapper, Wrapper

    changes = []
    while isinstance(env, Wrapper):
        kind: Any = type(env)
        if isinstance(env, RewardWrapper) and kind.step is RewardWrapper.step:
            changes.append(env.reward)
        elif kind.__name__ not in _PASSIVE and (kind.step, kind.reset) != (
            Wrapper.step,
            Wrapper.reset,
        ):
            warn(
                f"The wrapper {kind.__name__} may change the rewards or the dynamics, and the "
                "table P knows nothing of it. The model is of the bare environment: pass "
                "env.unwrapped if that is meant, or else describe it as a nogo.MDP."
            )
        env = env.env
    return changes[::-1]


def entries(env: Any, shape: tuple[int, int]) -> Iterator[tuple[Any, ...]]:
    """(move, probability, successor, reward, terminated) for each outcome."""
    table, changes = env.unwrapped.P, _changes(env)
    for state in range(shape[0]):
        for action in range(shape[1]):
            try:
                listed = [(p, s, r, end) for p, s, r, end in table[state][action]]
                if any(end not in (0, 1) for *_, end in listed):
                    raise ValueError
            except LookupError:
                continue
            except (TypeError, ValueError):
                raise InputError(
                    f"P[{state}][{action}] must list (probability, successor, reward, terminated), "
                    "the last being True or False."
                ) from None
            for chance, successor, reward, end in listed:
                for change in changes:
                    reward = change(reward)
                yield state * shape[1] + action, chance, successor, reward, end
