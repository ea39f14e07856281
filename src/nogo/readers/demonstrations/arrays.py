"""Demonstrations as named arrays: in an ``.npz`` file, a dict, a list or a Minari dataset."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Array, Ints
from nogo.readers.demonstrations.episode import Given
from nogo.readers.formats import minari
from nogo.readers.roles import key, roles_in

_LENGTHS = ("episodelengths", "lengths", "eplengths", "eplens", "episodelens", "trajlengths")
_STARTS = ("episodestarts", "starts", "isfirst")
_FEWER = "Use fewer episodes."


def _step_of(name: str, number: int) -> Any:
    return lambda step: f"{name}, episode {number}, step {step}"


def _by_role(name: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    labels = {str(label): label for label in arrays}
    found = {role: names[0] for role, names in roles_in(list(labels), {}).items()}
    marks = ("lengths", _LENGTHS), ("starts", _STARTS)
    found |= {role: label for role, usual in marks for label in labels if key(label) in usual}
    if not {"state", "action"} <= set(found):
        raise InputError(
            f"{name} needs arrays named observations and actions; it has "
            f"{', '.join(list(labels)[:12]) or 'none'}. Rename them."
        )
    return {role: arrays[labels[label]] for role, label in found.items()}


def _flags(parts: dict[str, Any], *roles: str) -> Array | None:
    present = [np.ravel(parts[role]) > 0 for role in roles if role in parts]
    return np.any(present, axis=0) if present else None


def _given(place: Any, parts: dict[str, Any]) -> Given:
    """One episode from its arrays."""
    seen, ends, cut = parts["state"], _flags(parts, "terminated"), _flags(parts, "truncated")
    if "next_state" in parts and len(seen) == len(parts["action"]):
        seen = [*seen, *parts["next_state"][-1:]]
    said = None if ends is None or cut is None else bool(ends.any())  # "terminals" may mean done
    return Given(place, seen, parts["action"], parts.get("reward"), said)


def _lengths(name: str, parts: dict[str, Any]) -> Ints:
    """Of the episodes that lie end to end."""
    steps = len(parts["action"])
    if "lengths" in parts:
        lengths = np.ravel(parts["lengths"]).astype(int)
        if (lengths < 0).any() or steps not in (lengths.sum(), lengths.sum() - lengths.size):
            raise InputError(
                f"{name}: the episode lengths add up to {lengths.sum():,}, and there are "
                f"{steps:,} actions. Correct the lengths."
            )
        return lengths - (steps != lengths.sum())
    begins = [np.arange(steps) == 0]
    for role, values in parts.items():
        marks = np.ravel(values)
        if (
            role in ("starts", "trip", "t", "terminated", "truncated", "done")
            and marks.size != steps
        ):
            raise InputError(
                f"{name} has {steps:,} actions and {marks.size:,} marks of episodes. Give one "
                "for each action, or episode_lengths."
            )
        if role == "starts":
            begins.append(marks > 0)
        elif role in ("terminated", "truncated", "done"):
            begins.append(np.append(True, marks[:-1] > 0))
        elif role in ("trip", "t"):
            changed = marks[1:] != marks[:-1] if role == "trip" else marks[1:] < marks[:-1]
            begins.append(np.append(True, changed))
    if len(begins) == 1 and "next_state" in parts and len(parts["state"]) == steps:
        jumps = np.asarray(parts["next_state"])[:-1] != np.asarray(parts["state"])[1:]
        begins.append(np.append(True, jumps.reshape(steps - 1, -1).any(1)))
    return np.diff(np.append(np.flatnonzero(np.any(begins, axis=0)), steps))


def from_arrays(name: str, arrays: Mapping[str, Any], size: int) -> Iterator[Given]:
    """Episodes end to end, or one a row. An observation has ``size`` numbers."""
    parts = _by_role(name, arrays)
    try:
        rowed = np.size(first := parts["state"][0]) > size and np.size(first[0]) == size
    except (TypeError, ValueError, IndexError):
        rowed = False
    if rowed:
        lengths = np.ravel(parts.pop("lengths", [None] * len(parts["state"])))
        for number, length in enumerate(lengths):
            own = {role: rows[number] for role, rows in parts.items() if np.ndim(rows[0])}
            more = len(own["state"]) - len(own["action"])
            if length is not None:  # the rest is padding
                own = {r: rows[: length + more * (r == "state")] for r, rows in own.items()}
            yield _given(_step_of(name, number), own)
        return
    if not all(
        hasattr(rows, "__len__") and np.ndim(rows) for r, rows in parts.items() if r != "lengths"
    ):
        raise InputError(f"{name} has a single value where an array belongs. Give one row a step.")
    lengths = _lengths(name, parts)
    parts.pop("lengths", None)
    pieces = {}
    for role, rows in parts.items():
        more, rest = divmod(len(rows) - lengths.sum(), max(lengths.size, 1))
        if rest or more not in (0, 1):
            raise InputError(
                f"{name} has {lengths.sum():,} actions in {lengths.size:,} episodes, and "
                f"{len(rows):,} {'observation' if role == 'state' else role}s. Give as many as "
                "actions, or for observations one more in each episode."
            )
        pieces[role] = np.split(np.asarray(rows), np.cumsum(lengths + more)[:-1])
    for number in range(lengths.size):
        yield _given(_step_of(name, number), {role: own[number] for role, own in pieces.items()})


def from_npz(file: Path, size: int) -> Iterator[Given]:
    """A file that ``numpy.savez`` wrote."""
    try:
        with zipfile.ZipFile(file) as archive:
            numbers = sum(member.file_size for member in archive.infolist()) // 8
        limits.check(f"{file}, numbers", numbers, limits.DEMONSTRATED_NUMBERS, _FEWER)
        with np.load(file, allow_pickle=False) as stored:
            arrays = _by_role(str(file), stored)
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zipfile.zlib.error) as error:  # type: ignore[attr-defined]
        problem = "is damaged. Save it again with numpy.savez"
        if "pickle" in str(error):
            problem = (
                "holds Python objects, which nogo does not open. Save the episodes end to end, "
                "with episode_lengths"
            )
        raise InputError(f"{file} {problem}.") from None
    return from_arrays(str(file), arrays, size)


def from_list(name: str, episodes: Sequence[Any]) -> Iterator[Given]:
    """Each a tuple (observations, actions[, rewards]), a dict, or an object with those parts."""
    for number, episode in enumerate(episodes):
        place = _step_of(name, number)
        if hasattr(episode, "observations") or hasattr(episode, "obs"):
            episode = {label: getattr(episode, label) for label in dir(episode) if label[0] != "_"}
        if isinstance(episode, Mapping):
            yield _given(place, _by_role(f"{name}, episode {number},", episode))
        elif isinstance(episode, list | tuple) and len(episode) in (2, 3):
            yield Given(place, *episode)
        else:
            raise InputError(
                f"{name}, episode {number} must be (observations, actions) or (observations, "
                "actions, rewards)."
            )


def from_minari(name: str, source: Any, size: int) -> Iterator[Given]:
    """A dataset, its folder or its HDF5 file."""
    dataset = minari.opened(source)
    limits.check(
        f"{name}, numbers", dataset.total_steps * size, limits.DEMONSTRATED_NUMBERS, _FEWER
    )
    for episode in dataset.iterate_episodes():
        if isinstance(episode.observations, dict | tuple):
            raise InputError(
                f"{name}: its observation space is {dataset.observation_space}. Flatten the "
                "observations as the environment's wrapper does, and give the arrays."
            )
        ended = bool(np.any(episode.terminations))
        place = _step_of(name, episode.id)
        yield Given(place, episode.observations, episode.actions, episode.rewards, ended)
