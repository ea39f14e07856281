"""Demonstrations from any source, checked against the environment's spaces."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from nogo import limits
from nogo.errors import InputError
from nogo.readers.demonstrations import arrays
from nogo.readers.demonstrations.columns import from_table
from nogo.readers.demonstrations.episode import Demonstration, RawEpisode, check_episode
from nogo.readers.demonstrations.resets import remove_resets
from nogo.readers.formats import minari
from nogo.readers.roles import find_roles
from nogo.readers.tables import Source
from nogo.spaces.actions import Actions
from nogo.storage.metadata import LogSummary

_IN_MEMORY = "The demonstrations"


def _episodes(
    given: Any, size: int, names: Mapping[str, Sequence[str]], columns: Mapping[str, str] | None
) -> tuple[Iterable[RawEpisode], Mapping[str, int]]:
    """Return the episodes of any source, and the rows that were set aside by reason."""
    source = Source(given, bool)
    name = str(source.path or _IN_MEMORY)
    if minari.is_dataset(source):
        return arrays.from_minari(name, given, size), {}
    if source.path and source.begins_with(b"\x80", b"\x93NUMPY"):
        raise InputError(
            f"{name} is a pickle or a single array. nogo opens no pickles: save observations, "
            "actions and episode_lengths with numpy.savez."
        )
    if source.path and source.path.suffix.lower() == ".npz":
        return arrays.from_npz(source.path, size), {}
    if isinstance(given, Mapping) and "state" in find_roles(list(map(str, given)), {}):
        return arrays.from_arrays(name, given, size), {}
    if isinstance(given, list | tuple):
        one = len(given) in (2, 3) and all(isinstance(part, np.ndarray) for part in given)
        return arrays.from_list(name, [given] if one else given), {}
    if isinstance(given, Generator | zip | map):
        return arrays.from_list(name, given), {}
    episodes, log = from_table(given, names, columns)
    return episodes, log.aside


def read_demonstrations(
    source: Any,
    observations: spaces.Box,
    actions: Actions,
    names: Mapping[str, Sequence[str]] | None = None,
    columns: Mapping[str, str] | None = None,
) -> tuple[list[Demonstration], LogSummary]:
    """Read a file, a Minari dataset, a data frame, named arrays or a list of episodes.

    A table's columns may have ``names``: the observation's under "state", and likewise "action".
    """
    size = int(np.prod(observations.shape))
    given, aside = _episodes(source, size, names or {}, columns)
    is_file = isinstance(source, str | os.PathLike)
    episodes, steps = [], 0
    for episode in filter(None, (check_episode(one, observations, actions) for one in given)):
        episodes.append(episode)
        steps += len(episode)
        what = f"{source if is_file else _IN_MEMORY}, numbers"
        limits.check(what, steps * size, limits.DEMONSTRATED_NUMBERS, "Use fewer episodes.")
    if not episodes:
        raise InputError(f"{source if is_file else _IN_MEMORY}: no episode has a step. Give some.")
    episodes, resets = remove_resets(episodes)
    aside, steps = {**aside, "that only reset the environment": resets}, steps - resets
    if np.median(list(map(len, episodes))) > 1:  # then a lone row is a total, or a stray reset
        aside = {**aside, "an episode of one step": sum(len(e) == 1 for e in episodes)}
        episodes = [episode for episode in episodes if len(episode) > 1]
    return episodes, {
        "log": Path(source).name if is_file else _IN_MEMORY.lower(),
        "source": None,
        "rows": steps,
        "vehicles": None,
        "trips": len(episodes),
        "period": None,
        "units": "the environment's units",
        "set_aside": {reason: rows for reason, rows in aside.items() if rows},
    }
