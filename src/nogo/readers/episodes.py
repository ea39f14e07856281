"""Logs of a finite MDP, as checked episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Ints
from nogo.readers.logs import FLAGS, Log, read_log
from nogo.readers.resets import next_step_rows, resets_in_the_same_step
from nogo.spaces.numbering import Numbering
from nogo.spaces.trajectories import Trajectories
from nogo.storage.metadata import LogSummary


@dataclass(frozen=True, eq=False)
class EpisodeLog(Trajectories):
    """Trajectories, with the ``log`` whose rows they are."""

    log: Log

    def error(self, index: int, problem: str) -> InputError:
        """A message that names the place of a row."""
        return self.log.error("state" if "state" in self.log.values else "row", index, problem)

    def summary(self, **aside: int) -> LogSummary:
        """What was read, with the rows that its user sets ``aside`` too."""
        log, clock = self.log, self.log.values.get("t")
        reasons = {reason.replace("_", " "): int(rows) for reason, rows in aside.items() if rows}
        return {
            "log": log.name,
            "source": None,
            "rows": len(log.table.lines),
            "vehicles": len(log.vehicles) or None,
            "trips": int(self.episode[-1]) + 1,
            "period": None
            if clock is None or log.time_is_guess
            else [float(clock.min()), float(clock.max())],
            "units": "states" if "state" in log.values else "rows and columns",
            "set_aside": {**+log.aside, **reasons},
        }

    def rows(self, take: Ints) -> "EpisodeLog":
        """These rows, in this order, with their episodes numbered anew."""
        known = self[take]
        episode = np.cumsum(np.append(False, np.diff(known.episode) != 0))
        steps = {name: getattr(known, name) for name in ("action", "reward", "terminated")}
        return EpisodeLog.of(known.observation, episode=episode, log=self.log.part(take), **steps)

    def episode_names(self) -> list[str]:
        """Each episode as the log names it, or else by its number."""
        trips = self.log.trip[np.unique(self.episode, return_index=True)[1]]
        if np.unique(trips).size == trips.size and "trip" in self.log.columns:
            return [self.log.labels[trip] for trip in trips]
        return list(map(str, range(trips.size)))

    def append_states(self, rows: Bools, states: Ints) -> "EpisodeLog":
        """Add a last row after each of ``rows``, whose state is its entry of ``states``."""
        take = np.repeat(np.arange(len(self)), 1 + rows)
        added, known = np.append(False, np.diff(take) == 0), self[take]
        return EpisodeLog.of(
            np.where(added, states[take], known.observation),
            episode=known.episode,
            action=np.where(added, -1, known.action),
            reward=known.reward,
            terminated=known.terminated & ~added,
            log=self.log.part(take),
        )


def _integer_column(log: Log, role: str, first: int, size: int) -> Ints:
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


def sort_rows(log: Log) -> tuple[Log, Bools]:
    """The log, and the rows that begin a trip or, in the file's order, start its clock again."""
    begins, clock = np.append(True, np.diff(log.trip) != 0), log.values.get("t")
    if clock is None:
        return log, begins
    if not np.isfinite(clock).all():
        raise log.error("t", int(np.isfinite(clock).argmin()), "the time is missing.")
    if not (twice := ~begins & (clock == np.roll(clock, 1))).any():
        return log, begins
    filed = log.part(np.lexsort((log.rows, log.trip)))
    first, clock = clock[np.flatnonzero(begins)][np.cumsum(begins) - 1], filed.values["t"]
    if ((clock == first) | (clock > np.roll(clock, 1))).all():
        return filed, begins | (clock == first)
    raise log.error(
        "t",
        int(twice.argmax()),
        "this step appears twice in one episode. Remove the copy, or add an episode column.",
    )


def episode_numbers(log: Log, begins: Bools, state: Ints, acts: Bools) -> Ints:
    """Each row's episode. A flag ends one, after any row that only gives the last state."""
    flags = np.array([log.values[role] for role in FLAGS if role in log.values])
    if not flags.size:
        return np.cumsum(begins) - 1
    flagged = (flags > 0).any(0)
    idle = ~acts if "action" in log.values else np.isnan(flags).all(0)
    if len(log.labels) > 1:  # a named episode may end in waiting, with any action
        moves = np.cumsum(np.append(False, np.diff(state) != 0))
        trip = np.cumsum(begins)
        idle = idle | (moves == moves[np.searchsorted(trip, trip, "right") - 1])
    # The first row that acts after a flag begins an episode.
    seen: Ints = np.cumsum(flagged) - flagged
    acting = np.flatnonzero(~idle | begins)
    begins = begins.copy()
    begins[acting[1:][np.diff(seen[acting]) > 0]] = True
    return np.cumsum(begins) - 1


def _remove_resets(rows: EpisodeLog, *, has_next: bool) -> tuple[EpisodeLog, bool]:
    """The log with no automatic reset in it, and whether each last row's next state holds."""
    log, state = rows.log, rows.observation
    follows = np.append(False, ~rows.continues[:-1])
    if "vehicle" in log.values:
        # Trips are in order of their number, so each vehicle's must first be put together.
        order = np.argsort(log.values["vehicle"], kind="stable")
        if (np.diff(order) < 0).any():
            together = replace(rows.rows(order), successor=rows.successor[order])
            return _remove_resets(together, has_next=has_next)
        follows[1:] &= np.diff(log.values["vehicle"]) == 0
    if "action" in log.values:
        follows[1:] &= rows.action[:-1] >= 0  # else that episode has its last state
    resets = next_step_rows(state, follows, rows.continues, log.values.get("reward"))
    if not resets.any():
        kept = has_next and not resets_in_the_same_step(state, rows.successor, follows)
        return (rows if kept else rows.rows(np.arange(len(rows)))), kept
    is_last = resets & (np.diff(log.trip, prepend=-1) * (np.diff(log.rows, prepend=-1) - 1) == 0)
    is_last &= not has_next
    log.aside["that only reset the environment"] += int((resets & ~is_last).sum())
    rows = replace(rows, episode=rows.episode - is_last, action=np.where(resets, -1, rows.action))
    kept_rows = np.flatnonzero(is_last | ~resets)
    part = rows.rows(kept_rows)
    return (replace(part, successor=rows.successor[kept_rows]) if has_next else part), has_next


def _remove_copies(rows: EpisodeLog) -> EpisodeLog:
    """Remove each episode that appears again under its name, as in overlapping exports."""
    if "trip" not in rows.log.columns or len(rows.log.labels) in (1, rows.episode[-1] + 1):
        return rows
    first: dict[bytes, Ints] = {}
    for own in np.split(np.arange(len(rows)), np.flatnonzero(~rows.continues[:-1]) + 1):
        steps = np.array([rows.log.trip[own], rows.observation[own], rows.action[own]])
        first.setdefault(steps.tobytes(), own)
    kept = np.concatenate(list(first.values()))
    rows.log.aside["that repeat an earlier episode of that name"] += len(rows) - kept.size
    return rows.rows(kept)


def read_episodes(
    source: Any,
    observations: Numbering,
    actions: Numbering,
    shape: tuple[int, ...] | None = None,
    columns: Mapping[str, str] | None = None,
    on_map: bool = True,
) -> EpisodeLog:
    """Read a log that has ``state`` or, on a grid of this ``shape``, ``row`` and ``col``.

    Where it has both, the cells are read only ``on_map``, since another shape is a guess.
    """
    if isinstance(source, list | tuple):
        source = _from_lists(source)
    needs = [["state"]] if shape is None else [["row", "col"], ["state"]][:: 1 if on_map else -1]
    extras = ["action", "reward", "next_state", *FLAGS]
    log = read_log(source, needs, extras, columns, numberings=(observations, actions))
    log, begins = sort_rows(log)
    first = observations.starts[0] if observations.form == "number" else 0
    if shape is not None and "row" in log.values:
        rows, width = shape
        state: Ints = _integer_column(log, "row", 0, rows) * width + _integer_column(
            log, "col", 0, width
        )
    else:
        state = _integer_column(log, "state", first, observations.size)
    given = log.values.get("action", np.full(state.size, np.nan))
    given = given - (actions.starts[0] if actions.form == "number" else 0)
    usable = (given >= 0) & (given < actions.size) & (given == np.round(given))
    known: dict[str, Any] = {"action": np.where(usable, given, -1).astype(np.int64)}
    known |= {"reward": log.values["reward"]} if "reward" in log.values else {}
    after = None
    if "next_state" in log.values and not np.isnan(log.values["next_state"]).any():
        after = _integer_column(log, "next_state", first, observations.size)
        begins = begins | (state != np.roll(after, 1))
    episode = episode_numbers(log, begins, state, usable)
    if "terminated" in log.values:
        # On a row with no action, it tells of the step that led there.
        ends, led = log.values["terminated"] > 0, np.append(np.diff(episode) == 0, False)
        known["terminated"] = ends | (np.roll(ends & ~usable, -1) & usable & led)
    episodes = EpisodeLog.of(state, episode=episode, log=log, **known)
    moving = episodes.continues & (state != episodes.successor)
    if (wrong := moving & ~usable & ~np.isnan(given)).any():
        raise log.error(
            "action",
            int(wrong.argmax()),
            f"{log.values['action'][wrong][0]:g} is not one of the {actions.size} actions.",
        )
    if after is not None:
        episodes = replace(episodes, successor=after)
    episodes, has_last = _remove_resets(episodes, has_next=after is not None)
    if has_last:
        episodes = episodes.append_states(~episodes.continues, episodes.successor)
    return _remove_copies(episodes)
