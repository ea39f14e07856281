"""The table ``P`` of a toy-text environment, as its wrappers leave it, checked against ``step``."""

import inspect
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Floats

_PASSIVE = {"TimeLimit", "RecordEpisodeStatistics", "RecordVideo", "RenderCollection"}
_PASSIVE |= {"OrderEnforcing", "PassiveEnvChecker", "HumanRendering", "Monitor", "MaskWrapper"}
_PASSIVE |= {"Autoreset"}
STEPS_A_MOVE, MAX_STEPS = 50, 30_000  # that are compared with the table: under a second
EPISODE_STEPS = 300  # before a reset, where the environment has no time limit
BY_CHANCE = 1e-6  # that a true table is refused


def _wrappers(env: Any) -> tuple[list[Any], list[str]]:
    """What each reward wrapper does, the innermost first; and the others that may change a step."""
    from gymnasium import RewardWrapper, Wrapper

    changes, others = [], []
    while isinstance(env, Wrapper):
        kind: Any = type(env)
        if isinstance(env, RewardWrapper) and kind.step is RewardWrapper.step:
            changes.append(env.reward)
        elif kind.__name__ not in _PASSIVE and (kind.step, kind.reset) != (
            Wrapper.step,
            Wrapper.reset,
        ):
            others.append(kind.__name__)
        env = env.env
    return changes[::-1], others


def entries(env: Any, shape: tuple[int, int]) -> Iterator[tuple[Any, ...]]:
    """(move, probability, successor, reward, terminated) for each outcome."""
    table, changes = env.unwrapped.P, _wrappers(env)[0]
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


def _sample_steps(env: Any, viable: dict[int, list[int]], width: int) -> Iterator[tuple[Any, ...]]:
    """(move, successor, reward, terminated) of steps that always take the least tried action."""
    tries, rng, age = Counter[int](), np.random.default_rng(0), EPISODE_STEPS
    state = env.reset(seed=0)[0]
    for luck in rng.random((min(STEPS_A_MOVE * len(viable) * width, MAX_STEPS), width)).tolist():
        if age == EPISODE_STEPS or state not in viable:
            state, age = env.reset()[0], 0
        if state in viable:
            action = min(viable[state], key=lambda a: tries[state * width + a] + luck[a])
            tries[move := state * width + action] += 1
            state, reward, terminated, truncated, info = env.step(action)
            state = info.get("final_obs", state)
            yield move, state, reward, terminated
            age = EPISODE_STEPS if terminated or truncated else age + 1


def _disagreement(env: Any, table: Floats, width: int) -> str | None:
    """What ``step`` does that the rows of `entries` do not say."""
    chances: defaultdict[int, Counter[Any]] = defaultdict(Counter)
    for move, chance, successor, reward, end in table[table[:, 1] > 0].tolist():
        chances[int(move)][successor, f"{reward + 0.0:.5g}", bool(end)] += chance
    viable: dict[int, list[int]] = {}
    for move in chances:
        viable.setdefault(move // width, []).append(move % width)
    seen: defaultdict[int, Counter[Any]] = defaultdict(Counter)
    for move, successor, reward, end in _sample_steps(env, viable, width):
        if (outcome := (successor, f"{reward + 0.0:.5g}", bool(end))) not in chances[move]:
            return (
                f"In state {move // width}, action {move % width} led to state {successor} with "
                f"reward {reward:g}{' and ended the episode' * bool(end)}, which P does not list."
            )
        seen[move][outcome] += 1
    for move, counts in seen.items():
        n = counts.total()
        for outcome, chance in chances[move].items():  # by Hoeffding's inequality
            if 2 * n * (counts[outcome] / n - chance) ** 2 > np.log(2 * len(table) / BY_CHANCE):
                return (
                    f"In state {move // width}, action {move % width} led to state {outcome[0]:g} "
                    f"{counts[outcome]} times in {n}, where P gives it a chance of {chance:.3g}."
                )
    return None


def _copy_of(env: Any) -> Any:
    """A copy that shares the table, and whatever cannot be copied, such as a window or a file."""
    shared, layer = {id(env.unwrapped.P): env.unwrapped.P}, env
    while layer is not None:
        for name, value in vars(layer).items():
            try:
                deepcopy(None if name == "env" else value, dict(shared))
            except Exception:
                shared[id(value)] = value
        layer = vars(layer).get("env")
    return deepcopy(env, shared)


def check_against_step(env: Any, table: Floats, width: int) -> None:
    """Refuse a table that a copy of the environment is seen not to follow."""
    inner, wrappers = env.unwrapped, _wrappers(env)[1]
    try:
        copy = _copy_of(env)
        copy.unwrapped.render_mode = None
        problem = _disagreement(copy, table, width)
    except Exception:  # it may be only a table, or follow old Gym
        problem = None
    if problem:
        usual = inspect.signature(type(inner)).parameters.values()
        flags = [p for p in usual if isinstance(p.default, bool | int | float)]
        causes = [
            f"{p.name}={now}"
            for p in flags
            if (now := getattr(inner, p.name, p.default)) != p.default
        ]
        causes += [f"the wrapper {name}" for name in wrappers]
        cause = f" The cause may be {' or '.join(causes)}." if causes else ""
        raise InputError(
            f"The table P is not all that step does. {problem}"
            f"{cause} Do without that, or "
            "describe the environment as a nogo.MDP. nogo.infer needs no table."
        )
    for name in wrappers:
        warn(
            f"The table P knows nothing of the wrapper {name}. It was not seen to change a step, "
            "but may in rare states. If it does, describe the environment as a nogo.MDP."
        )
