"""One demonstration as it was given, and its check against the environment's spaces."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, BoxActions
from nogo.spaces.trajectories import Trajectories

_SLACK = 0.01  # of a range: what rounding in a text file may put past its ends


class RawEpisode(NamedTuple):
    """``place`` names a step in a message. ``terminated`` is None if the source does not say."""

    place: Callable[[int], str]
    observations: Any
    actions: Any
    rewards: Any = None
    terminated: bool | None = None
    name: str | None = None
    vehicle: str | None = None


def step_locator(name: str, number: int) -> Callable[[int], str]:
    """The ``place`` for a numbered episode."""
    return lambda step: f"{name}, episode {number}, step {step}"


@dataclass(frozen=True, eq=False)
class Demonstration(Trajectories):
    """Unknown rewards, and an unknown last observation, are NaN. It is ``cut`` if known to be."""

    cut: bool
    name: str | None = None  # this and the vehicle are known if a table names them
    vehicle: str | None = None


def number_rows(given: RawEpisode, what: str, values: Any) -> Array:
    """Return an episode's observations, actions or rewards with one row for each step."""
    try:
        rows = np.asarray(values, float)
        return rows.reshape(len(rows), rows[0].size) if len(rows) else np.zeros((0, 1))
    except (TypeError, ValueError):
        raise InputError(
            f"{given.place(0)}: the {what}s are not numbers with one row for each step. Give an "
            "array of them."
        ) from None


def _check_range(given: RawEpisode, what: str, rows: Array, low: Array, high: Array) -> Array:
    if rows.shape[1] != low.size:
        raise InputError(
            f"{given.place(0)}: an {what} has {rows.shape[1]} numbers, and the environment's has "
            f"{low.size}. Give the environment, with its wrappers, that they were recorded in."
        )
    slack = np.nan_to_num(_SLACK * (high - low), posinf=0)
    if (wrong := ~np.isfinite(rows) | (rows < low - slack) | (rows > high + slack)).any():
        step, d = np.argwhere(wrong)[0]
        problem = "is missing or not finite. Correct it, or leave the episode out"
        if np.isfinite(value := rows[step, d]):
            problem = (
                f"is {value:g}, and the environment's goes from {low[d]:g} to {high[d]:g}. Give "
                "the values as the environment has them, clipped if it clips them"
            )
        raise InputError(f"{given.place(step)}: number {d} of the {what} {problem}.")
    return rows


def _actions(given: RawEpisode, rows: Array, actions: Actions) -> Array:
    if not rows.size:  # the log has none
        return np.full(
            (len(rows), actions.size) if isinstance(actions, BoxActions) else len(rows), np.nan
        )
    if isinstance(actions, BoxActions):
        low, high = np.array([actions.low, actions.high])
        return np.clip(_check_range(given, "action", rows, low, high), low, high)
    found, first, which = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    numbers = []
    for row, step in zip(found, first, strict=True):
        try:
            numbers.append(actions.index(row.item() if row.size == 1 else row.tolist()))
        except InputError as error:
            raise InputError(
                f"{given.place(step)}: {error} Give the actions as the environment takes them."
            ) from None
    return np.array(numbers)[which.ravel()]


def check_episode(
    given: RawEpisode, observations: spaces.Box, actions: Actions
) -> Demonstration | None:
    """Check an episode against the spaces. Return None if it has no step."""
    seen = number_rows(given, "observation", given.observations)
    taken = number_rows(given, "action", given.actions)
    if len(taken) == len(seen) and np.isnan(taken[-1:]).all():
        taken = taken[:-1]  # a last row that only gives the last observation
    if len(seen) - (steps := len(taken)) not in (0, 1):
        raise InputError(
            f"{given.place(0)}: the episode has {len(seen)} observations and {steps} actions. "
            "Give as many observations as actions, or one more."
        )
    if not steps:
        return None
    limits = (side.ravel().astype(float) for side in (observations.low, observations.high))
    seen = _check_range(given, "observation", seen, *limits)
    paid = np.full(steps, np.nan)
    if given.rewards is not None:
        paid = number_rows(given, "reward", given.rewards).ravel()
        if paid.size == len(seen) > steps:  # on the row of the step, or on that of its outcome
            paid = paid[1:] if np.isnan(paid[0]) else paid[:-1]
        if paid.size != steps or not (np.isfinite(paid).all() or np.isnan(paid).all()):
            raise InputError(
                f"{given.place(min(int(np.isfinite(paid).cumprod().sum()), steps - 1))}: the "
                f"episode has {steps} actions and {np.isfinite(paid).sum()} rewards. Give one "
                "for each action, or none at all."
            )
    after = np.vstack([seen[1:], np.full((steps + 1 - len(seen), seen.shape[1]), np.nan)])
    ends = (np.arange(steps) == steps - 1) & bool(given.terminated)
    known = {"action": _actions(given, taken, actions), "reward": paid, "terminated": ends}
    about = {"cut": given.terminated is False, "name": given.name, "vehicle": given.vehicle}
    return Demonstration.of(seen[:steps], after, **known, **about)
