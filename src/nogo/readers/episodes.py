"""Logs of a finite MDP, as checked episodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Ints
from nogo.readers.logs import Log, Recording, read_log
from nogo.spaces.numbering import Numbering


def _whole(log: Log, role: str, first: int, size: int) -> Ints:
    values = log.values[role] - first
    wrong = ~((values >= 0) & (values < size) & (values == np.round(values)))
    if wrong.any():
        value = log.values[role][wrong][0]
        raise log.error(
            role,
            int(wrong.argmax()),
            f"{'an empty cell' if np.isnan(value) else f'{value:g}'} is not a {role} of this "
            f"problem. Use whole numbers from {first} to {first + size - 1}.",
        )
    return values.astype(np.int64)


def _from_lists(episodes: Any) -> dict[str, list[Any]]:
    """Columns from a list of episodes, each a (states, actions) pair or a dict with those keys."""
    columns: dict[str, list[Any]] = {"episode": [], "state": [], "action": []}
    for number, episode in enumerate(episodes):
        try:
            if isinstance(episode, Mapping):
                episode = episode.get("states", episode.get("observations")), episode["actions"]
            states, actions = ([float(item) for item in part] for part in episode)
        except (TypeError, ValueError, KeyError):
            raise InputError(f"Episode {number} must be a pair (states, actions).") from None
        if len(states) - len(actions) not in (0, 1):
            raise InputError(
                f"Episode {number} has {len(states)} states and {len(actions)} actions. Give as "
                "many states as actions, or one more."
            )
        columns["episode"] += [number] * len(states)
        columns["state"] += states
        columns["action"] += [*actions, np.nan][: len(states)]
    return columns


def read_episodes(
    source: Any,
    observations: Numbering,
    actions: Numbering,
    shape: tuple[int, ...] | None = None,
    columns: Mapping[str, str] | None = None,
    on_map: bool = True,
) -> Recording:
    """Read a log that has ``state`` or, on a grid of this ``shape``, ``row`` and ``col``.

    Where it has both, the cells are read only ``on_map``, since another shape is a guess.
    """
    if isinstance(source, list | tuple):
        source = _from_lists(source)
    needs = [["state"]] if shape is None else [["row", "col"], ["state"]][:: 1 if on_map else -1]
    extras = ["action", "reward", "terminated"]
    log = read_log(source, needs, extras, columns, (observations, actions))
    if shape is not None and "row" in log.values:
        rows, width = shape
        state: Ints = _whole(log, "row", 0, rows) * width + _whole(log, "col", 0, width)
    else:
        first = observations.starts[0] if observations.form == "number" else 0
        state = _whole(log, "state", first, observations.size)
    given = log.values.get("action", np.full(state.size, np.nan))
    given = given - (actions.starts[0] if actions.form == "number" else 0)
    usable = (given >= 0) & (given < actions.size) & (given == np.round(given))
    known: dict[str, Any] = {"action": np.where(usable, given, -1).astype(np.int64)}
    known |= {"reward": log.values["reward"]} if "reward" in log.values else {}
    known |= {"terminated": log.values["terminated"] > 0} if "terminated" in log.values else {}
    episodes = Recording.of(state, episode=log.trip, log=log, **known)
    clock = log.values.get("t")
    if clock is not None and (twice := episodes.continues[:-1] & (np.diff(clock) == 0)).any():
        raise log.error(
            "t",
            int(twice.argmax()) + 1,
            "this step appears twice in one episode. Remove the copy, or add an episode column.",
        )
    moving = episodes.continues & (state != episodes.successor)
    if (wrong := moving & ~usable & ~np.isnan(given)).any():
        raise log.error(
            "action",
            int(wrong.argmax()),
            f"{log.values['action'][wrong][0]:g} is not one of the {actions.size} actions.",
        )
    return episodes
