"""Demonstrations as named arrays: in an ``.npz`` file, a dict, a list or a Minari dataset."""

import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nogo import limits
from nogo.errors import InputError
from nogo.readers.demonstrations import layouts
from nogo.readers.demonstrations.episode import RawEpisode, step_locator
from nogo.readers.formats import minari
from nogo.readers.roles import column_key, find_roles

_LENGTHS = ("episodelengths", "lengths", "eplengths", "eplens", "episodelens", "trajlengths")
_STARTS = ("episodestarts", "starts", "isfirst")
_FEWER = "Use fewer episodes."


def _no_actions(parts: Mapping[str, Any]) -> Any:
    """Return an action of no numbers for each step, which each reward or observation tells."""
    seen = parts["state"]
    try:
        steps = np.shape(parts["reward"] if np.size(parts.get("reward", 0)) > 1 else seen)
    except ValueError:  # episodes of several lengths, one a row
        return [np.zeros((len(rows), 0)) for rows in seen]
    return np.zeros((*steps[: max(np.ndim(seen) - 1, 1)], 0))


def _by_role(name: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    labels = {str(label): label for label in arrays}
    found = {role: names[0] for role, names in find_roles(list(labels), {}).items()}
    marks = ("lengths", _LENGTHS), ("starts", _STARTS)
    found |= {
        role: label for role, usual in marks for label in labels if column_key(label) in usual
    }
    if "state" not in found:
        raise InputError(
            f"{name} needs arrays named observations and actions; it has "
            f"{', '.join(list(labels)[:12]) or 'none'}. Rename them."
        )
    parts = {role: arrays[labels[label]] for role, label in found.items() if role in layouts.PLURAL}
    parts = {role: rows for role, rows in parts.items() if rows is not None or role == "state"}
    return parts if "action" in parts else parts | {"action": _no_actions(parts)}


def from_arrays(name: str, arrays: Mapping[str, Any], size: int | None) -> Iterator[RawEpisode]:
    """A dict of them. An observation has ``size`` numbers."""
    return layouts.split_episodes(name, _by_role(name, arrays), size)


def from_npz(file: Path, size: int | None) -> Iterator[RawEpisode]:
    """A file that ``numpy.savez`` wrote."""
    try:
        with zipfile.ZipFile(file) as archive:
            numbers = sum(member.file_size for member in archive.infolist()) // 8
        limits.check(f"{file}, numbers", numbers, limits.DEMONSTRATED_NUMBERS, _FEWER)
        with np.load(file, allow_pickle=False) as stored:
            parts = _by_role(str(file), stored)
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
    return layouts.split_episodes(str(file), parts, size)


def from_list(name: str, episodes: Iterable[Any]) -> Iterator[RawEpisode]:
    """Read episodes that are tuples (observations, actions[, rewards]), dicts or objects."""
    for number, episode in enumerate(episodes):
        if hasattr(episode, "observations") or hasattr(episode, "obs"):
            episode = {label: getattr(episode, label) for label in dir(episode) if label[0] != "_"}
        if isinstance(episode, Mapping):
            yield layouts.single_episode(
                name, number, _by_role(f"{name}, episode {number},", episode)
            )
        elif isinstance(episode, list | tuple) and len(episode) in (2, 3):
            yield RawEpisode(step_locator(name, number), *episode)
        elif np.ndim(episode) if isinstance(episode, np.ndarray) else isinstance(episode, list):
            yield RawEpisode(step_locator(name, number), episode, np.zeros((len(episode), 0)))
        else:
            raise InputError(
                f"{name}, episode {number} must be (observations, actions) or (observations, "
                "actions, rewards)."
            )


def from_minari(name: str, source: Any, size: int | None) -> Iterator[RawEpisode]:
    """A dataset, its folder or its HDF5 file."""
    dataset = minari.open_dataset(source)
    limits.check(
        f"{name}, numbers", dataset.total_steps * (size or 1), limits.DEMONSTRATED_NUMBERS, _FEWER
    )
    for episode in dataset.iterate_episodes():
        if isinstance(episode.observations, dict | tuple):
            raise InputError(
                f"{name}: its observation space is {dataset.observation_space}. Flatten the "
                "observations as the environment's wrapper does, and give the arrays."
            )
        ended = bool(np.any(episode.terminations))
        place = step_locator(name, episode.id)
        yield RawEpisode(place, episode.observations, episode.actions, episode.rewards, ended)
