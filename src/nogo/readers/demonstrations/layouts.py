"""Cut named arrays into episodes. These lie end to end, one a row, or in a buffer's columns."""

from collections.abc import Iterator
from operator import length_hint
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools, Ints
from nogo.readers.demonstrations.axes import is_time_first, refuse_interleaved
from nogo.readers.demonstrations.episode import RawEpisode, step_locator

# The roles that count here, and what a message calls them.
PLURAL = {
    "state": "observations",
    "next_state": "next observations",
    "action": "actions",
    "reward": "rewards",
    "terminated": "terminals",
    "truncated": "timeouts",
    "done": "dones",
    "starts": "episode starts",
    "lengths": "episode lengths",
    "trip": "episode ids",
    "t": "times",
}
NEEDED = ("state", "action")
_ENDS = ("terminated", "truncated", "done")
_LABELS = ("trip", "t")  # which need not be numbers

Parts = dict[str, Any]


def _array(name: str, role: str, values: Any) -> Array:
    try:
        return np.asarray(values, None if role in _LABELS else float)
    except (TypeError, ValueError):
        raise InputError(
            f"{name}: the {PLURAL[role]} are not numbers in rows of one size. Give an array."
        ) from None


def _step_arrays(name: str, given: Parts) -> Parts:
    """Return the parts as arrays, without single values such as an episode's return."""
    arrays = {role: _array(name, role, rows) for role, rows in given.items() if role != "lengths"}
    for role in NEEDED:
        if not arrays[role].ndim:
            raise InputError(f"{name}: the {PLURAL[role]} are a single value. Give one row a step.")
    arrays = {role: rows for role, rows in arrays.items() if rows.ndim}
    seen, steps = arrays["state"], len(arrays["action"])
    after = arrays.get("next_state", seen)
    if after.shape[1:] != seen.shape[1:] or len(after) not in (steps, len(seen)):
        raise InputError(
            f"{name}: the next observations have the shape {after.shape}, and the observations "
            f"{seen.shape}. Give one for each, or leave them out."
        )
    return arrays


def _stated_lengths(name: str, given: Parts) -> Ints | None:
    """The episode lengths, if they were given."""
    if "lengths" not in given:
        return None
    lengths = _array(name, "lengths", given["lengths"]).ravel()
    if (wrong := ~np.isfinite(lengths) | (lengths < 0) | (lengths != lengths.round())).any():
        raise InputError(
            f"{name}: an episode's length is {lengths[wrong][0]:g}. Give a whole number of steps."
        )
    return lengths.astype(int)


def _begins(name: str, parts: Parts) -> Bools | None:
    """Whether each step begins an episode, by the marks. None if there are no marks."""
    steps, begins = len(parts["action"]), []
    for role in ("starts", *_ENDS, *_LABELS):
        if role not in parts:
            continue
        if (marks := parts[role].ravel()).size != steps:
            raise InputError(
                f"{name} has {steps:,} actions and {marks.size:,} {PLURAL[role]}. Give one for "
                "each action, or episode_lengths."
            )
        if role == "starts":
            begins.append(marks[1:] > 0)
        elif role in _ENDS:
            begins.append(marks[:-1] > 0)
        else:
            begins.append(marks[1:] != marks[:-1] if role == "trip" else marks[1:] < marks[:-1])
    return np.append(True, np.any(begins, axis=0))[:steps] if begins else None


def _lengths(name: str, parts: Parts, stated: Ints | None) -> Ints:
    """Return the lengths of the episodes that lie end to end."""
    steps = len(parts["action"])
    if stated is not None:
        if steps not in (stated.sum(), stated.sum() - stated.size):
            raise InputError(
                f"{name}: the episode lengths add up to {stated.sum():,}, and there are "
                f"{steps:,} actions. Correct the lengths."
            )
        return stated - (steps != stated.sum())
    if (begins := _begins(name, parts)) is None:
        begins = np.arange(steps) == 0
        if "next_state" in parts and len(parts["state"]) == steps:
            jumps = parts["next_state"][:-1] != parts["state"][1:]
            begins[1:] = jumps.any(axis=tuple(range(1, jumps.ndim)))
    return np.diff(np.append(np.flatnonzero(begins), steps))


def _raw_episode(name: str, number: int, parts: Parts) -> RawEpisode:
    seen, ends = parts["state"], parts.get("terminated")
    if "next_state" in parts and len(seen) == len(parts["action"]):
        seen = np.concatenate([seen, parts["next_state"][-1:]])
    # Without timeouts, "terminals" may mean done.
    said = None if ends is None or "truncated" not in parts else bool((ends > 0).any())
    return RawEpisode(step_locator(name, number), seen, parts["action"], parts.get("reward"), said)


def _strip_padding(name: str, parts: Parts, stated: Ints | None) -> Parts:
    """One episode's arrays, up to its stated length."""
    steps = len(parts["action"])
    if stated is not None:
        if stated.size != 1 or stated[0] > steps:
            raise InputError(
                f"{name} has {steps:,} actions, and its length is given as "
                f"{', '.join(map(str, stated[:3]))}. Correct the length."
            )
        more = len(parts["state"]) - steps
        return {role: rows[: stated[0] + more * (role == "state")] for role, rows in parts.items()}
    for role in (role for role in _ENDS if role in parts):
        if (early := np.flatnonzero(parts[role].ravel()[: max(steps - 1, 0)] > 0)).size:
            raise InputError(
                f"{name} has {steps:,} actions, and its {PLURAL[role]} end it at step {early[0]}. "
                "If the rest is padding, cut it off or give episode_lengths. If it is another "
                "episode, give them all end to end."
            )
    return parts


def single_episode(name: str, number: int, given: Parts) -> RawEpisode:
    """One episode from its own arrays. A single flag may say how it ended."""
    place = f"{name}, episode {number}"
    flags = {role: _array(place, role, given[role]) for role in _ENDS if role in given}
    parts = _strip_padding(place, _step_arrays(place, given), _stated_lengths(place, given))
    return _raw_episode(name, number, flags | parts)


def _in_rows(name: str, given: Parts) -> Iterator[RawEpisode]:
    count = len(given["state"])
    rowed = {r: rows for r, rows in given.items() if np.iterable(rows) or r in (*NEEDED, "lengths")}
    for role, rows in rowed.items():
        if (found := length_hint(rows)) != count:
            raise InputError(
                f"{name} has {count:,} episodes of observations, one a row, and the rows of "
                f"{PLURAL[role]} number {found:,}. Give one row for each episode."
            )
    for number in range(count):
        yield single_episode(name, number, {role: rows[number] for role, rows in rowed.items()})


def _end_to_end(name: str, given: Parts) -> Iterator[RawEpisode]:
    parts = _step_arrays(name, given)
    lengths, pieces = _lengths(name, parts, _stated_lengths(name, given)), {}
    for role, rows in parts.items():
        more, rest = divmod(len(rows) - lengths.sum(), max(lengths.size, 1))
        if rest or more not in (0, 1):
            raise InputError(
                f"{name} has {lengths.sum():,} actions in {lengths.size:,} episodes, and "
                f"{len(rows):,} {PLURAL[role]}. Give as many as actions, or for observations one "
                "more in each episode."
            )
        pieces[role] = np.split(rows, np.cumsum(lengths + more)[:-1])
    for number in range(lengths.size):
        yield _raw_episode(name, number, {role: own[number] for role, own in pieces.items()})


def _by_environment(name: str, given: Parts) -> Iterator[RawEpisode]:
    """A rollout buffer, in each column of which one environment's episodes lie end to end."""
    arrays = {role: _array(name, role, rows) for role, rows in given.items()}
    arrays = {role: rows for role, rows in arrays.items() if rows.ndim > 1}
    seen, steps = arrays["state"], len(arrays["action"])
    if seen.shape[1] > 1 and not {"starts", "next_state", *_ENDS, *_LABELS} & set(arrays):
        raise InputError(
            f"{name}: this rollout buffer does not say where its environments were reset. Add its "
            "dones or its episode_starts."
        )
    if len(seen) > steps:
        arrays |= {"state": seen[:-1], "next_state": seen[1:]}
    for column in range(seen.shape[1]):
        own = {role: rows[:, column] for role, rows in arrays.items()}
        yield from _end_to_end(f"{name}, environment {column}", own)


def split_episodes(name: str, given: Parts, size: int | None) -> Iterator[RawEpisode]:
    """Episodes end to end, or one a row. An observation has ``size`` numbers, or is flat."""
    try:
        first = given["state"][0]
        rowed = np.ndim(first) > 1 if size is None else np.size(first) > size == np.size(first[0])
    except (TypeError, ValueError, LookupError):
        rowed = False
    if rowed and is_time_first(name, given):
        return _by_environment(name, given)
    if not rowed and not {"lengths", "trip"} & set(given):
        refuse_interleaved(name, _step_arrays(name, given)["state"])
    return (_in_rows if rowed else _end_to_end)(name, given)
