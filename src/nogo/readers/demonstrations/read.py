"""Demonstrations from any source, checked against the environment's spaces."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.readers.demonstrations import arrays
from nogo.readers.demonstrations.columns import from_table
from nogo.readers.demonstrations.episode import (
    Demonstration,
    RawEpisode,
    check_episode,
    number_rows,
)
from nogo.readers.demonstrations.resets import remove_resets
from nogo.readers.formats import minari
from nogo.readers.roles import find_roles
from nogo.readers.tables import Source
from nogo.spaces.actions import Actions, BoxActions, actions_of
from nogo.storage.metadata import LogSummary

_DEMOS, _OTHERS = "The demonstrations", "The other episodes"
_MOST_FINITE = 20  # whole numbers in a log's one column of actions are finite actions


class _Raw(NamedTuple):
    """A source's episodes, its rows that were set aside by reason, and its named columns."""

    name: str
    episodes: Iterable[RawEpisode]
    aside: Mapping[str, int] = {}
    headings: Mapping[str, list[str]] = {}


def _raw(
    given: Any,
    what: str,
    size: int | None,
    names: Mapping[str, Sequence[str]] | None,
    columns: Mapping[str, str] | None,
) -> _Raw:
    source = Source(given, bool)
    name = str(source.path or what)
    if minari.is_dataset(source):
        return _Raw(name, arrays.from_minari(name, given, size))
    if source.path and source.begins_with(b"\x80", b"\x93NUMPY"):
        raise InputError(
            f"{name} is a pickle or a single array. nogo opens no pickles: save observations, "
            "actions and episode_lengths with numpy.savez."
        )
    if source.path and source.path.suffix.lower() == ".npz":
        return _Raw(name, arrays.from_npz(source.path, size))
    if isinstance(given, np.ndarray):
        return _Raw(name, arrays.from_arrays(name, {"observations": given}, size))
    if isinstance(given, Mapping) and "state" in find_roles(list(map(str, given)), {}):
        return _Raw(name, arrays.from_arrays(name, given, size))
    if isinstance(given, list | tuple):
        is_one = _is_one(given, needs_actions=what == _DEMOS and size is not None)
        return _Raw(name, arrays.from_list(name, [given] if is_one else given))
    if isinstance(given, Generator | zip | map):
        return _Raw(name, arrays.from_list(name, given))
    episodes, log, headings = from_table(given, names, columns)
    return _Raw(name, episodes, log.aside, headings)


def _is_one(given: Sequence[Any], *, needs_actions: bool) -> bool:
    """Whether it is one episode's (observations, actions[, rewards]), and no list of episodes."""
    if len(given) not in (2, 3) or not all(isinstance(part, np.ndarray) for part in given):
        return False
    return isinstance(given, tuple) or len({part.shape[1:] for part in given}) > 1 or needs_actions


def _checked(
    raw: _Raw, observations: spaces.Box, actions: Actions
) -> tuple[list[Demonstration], LogSummary]:
    episodes, steps, size = [], 0, int(np.prod(observations.shape))
    for episode in filter(None, (check_episode(e, observations, actions) for e in raw.episodes)):
        episodes.append(episode)
        steps += len(episode)
        what = f"{raw.name}, numbers"
        limits.check(what, steps * size, limits.DEMONSTRATED_NUMBERS, "Use fewer episodes.")
    if not episodes:
        raise InputError(f"{raw.name}: no episode has a step. Give some.")
    episodes, resets = remove_resets(episodes)
    aside, steps = {**raw.aside, "that only reset the environment": resets}, steps - resets
    if np.median(list(map(len, episodes))) > 1:  # then a lone row is a total, or a stray reset
        aside = {**aside, "an episode of one step": sum(len(e) == 1 for e in episodes)}
        episodes = [episode for episode in episodes if len(episode) > 1]
    return episodes, {
        "log": raw.name.lower() if raw.name in (_DEMOS, _OTHERS) else Path(raw.name).name,
        "source": None,
        "rows": steps,
        "vehicles": None,
        "trips": len(episodes),
        "period": None,
        "units": "the environment's units",
        "set_aside": {reason: rows for reason, rows in aside.items() if rows},
    }


def read_demonstrations(
    source: Any,
    observations: spaces.Box,
    actions: Actions,
    names: Mapping[str, Sequence[str]] | None = None,
    columns: Mapping[str, str] | None = None,
    *,
    are_others: bool = False,
) -> tuple[list[Demonstration], LogSummary]:
    """Read a file, a Minari dataset, a data frame, named arrays or a list of episodes.

    A table's columns may have ``names``: the observation's under "state", and likewise "action".
    Episodes that ``are_others`` need no actions, which are then NaN.
    """
    size = int(np.prod(observations.shape))
    raw = _raw(source, _OTHERS if are_others else _DEMOS, size, names or {}, columns)
    episodes, summary = _checked(raw, observations, actions)
    if not are_others and any(np.isnan(episode.action).any() for episode in episodes):
        raise InputError(
            f"{raw.name}: there are no actions. Give episodes as (observations, actions), arrays "
            "named observations and actions, or columns such as obs_0, obs_1 and action_0."
        )
    return episodes, summary


def _actions_in(taken: list[Array]) -> Actions:
    """Return the smallest space that holds the actions of some episodes."""
    rows = np.concatenate(taken) if taken else np.zeros((1, 0))
    rows = rows[np.isfinite(rows).all(1)] if np.isfinite(rows).all(1).any() else 0 * rows[:1, :0]
    low, high = rows.min(0), rows.max(0)
    if low.size == 1 and 0 < high[0] - low[0] < _MOST_FINITE and (rows == rows.round()).all():
        return actions_of(spaces.Discrete(int(high[0] - low[0]) + 1, start=int(low[0])))
    return BoxActions(low.tolist(), high.tolist(), [low.size], "float64")


def read_two_logs(
    demos: Any, others: Any, names: Sequence[str] | None, columns: Mapping[str, str] | None
) -> tuple[list[Demonstration], list[Demonstration], Actions, list[str], LogSummary]:
    """Read demonstrations and other episodes where no environment says what their spaces are.

    Return both, their actions, the observation's names if a table gives them, and the summary.
    """
    named = None if names is None else {"state": names}
    first = _raw(demos, _DEMOS, None, named, columns)
    # The second table's columns may be in another order, and it may have more.
    second = _raw(others, _OTHERS, None, first.headings or named, columns)
    logs = [raw._replace(episodes=list(raw.episodes)) for raw in (first, second)]
    widths, taken = dict[str, int](), list[Array]()
    for episode in (episode for raw in logs for episode in raw.episodes):
        acted = number_rows(episode, "action", episode.actions)
        seen = number_rows(episode, "observation", episode.observations)
        for what, rows in (("observation", seen), ("action", acted)):
            if rows.size and (width := rows.shape[1]) != widths.setdefault(what, width):
                raise InputError(
                    f"{episode.place(0)}: an {what} has {width} numbers, and in the first "
                    f"demonstration it has {widths[what]}. Give the same ones in both logs."
                )
        taken += [acted] * bool(acted.size)
    size, actions = widths.get("observation", 1), _actions_in(taken)
    limits.check("Numbers in an observation", size, limits.READINGS, "Pick some of them.")
    anything = spaces.Box(-np.inf, np.inf, (size,), np.float64)
    (shown, summary), (rest, _) = (_checked(raw, anything, actions) for raw in logs)
    headings = first.headings.get("state", [])
    return shown, rest, actions, headings * (len(headings) == size), summary
