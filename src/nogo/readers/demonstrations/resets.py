"""Demonstrations from an environment that resets itself, as vector environments do.

A reset shows as a jump in the observations. If that jump lies one row off the boundary between
many episodes, the rows beside the boundary were given to the wrong episode.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from nogo.mdp.arrays import Array
from nogo.readers.demonstrations.episode import Demonstration
from nogo.readers.resets import MAX_UNPAID

JUMP_RATIO = 3.0  # times the step beside it, and the usual step, that a reset moves at least
MIN_SHARE = 0.4  # of the boundaries; some lie between two environments, and some resets go not far
_COLUMNS = ("observation", "successor", "episode", "action", "reward", "terminated", "time")


def _rows(episode: Demonstration, rows: slice) -> Demonstration:
    return replace(episode, **{name: getattr(episode, name)[rows] for name in _COLUMNS})


def _ending_at(episode: Demonstration, last: Array | float) -> Demonstration:
    successor = episode.successor.copy()
    successor[-1] = last
    return replace(episode, successor=successor)


def _concatenate(first: Demonstration, rest: Demonstration) -> Demonstration:
    first = replace(_ending_at(first, rest.observation[0]), terminated=np.zeros(len(first), bool))
    both: dict[str, Any] = {
        name: np.concatenate([getattr(first, name), getattr(rest, name)]) for name in _COLUMNS
    }
    return replace(rest, **both)


def remove_resets(episodes: list[Demonstration]) -> tuple[list[Demonstration], int]:
    """The episodes with no reset within them, and the number of rows that only reset."""
    inner = [np.diff(episode.observation[1:-1], axis=0) for episode in episodes]
    if not len(steps := np.concatenate(inner)):
        return episodes, 0
    scale = np.where((size := np.sqrt((steps**2).mean(0))) > 0, size, np.inf)
    usual = np.median(np.linalg.norm(steps / scale, axis=1))

    def apart(one: Array, other: Array) -> float:
        return float(np.linalg.norm((one - other) / scale))

    def are_jumps(sizes: Array, beside: Array) -> bool:
        return bool((sizes > JUMP_RATIO * np.maximum(beside, usual)).sum() > MIN_SHARE * sizes.size)

    # For each boundary, the sizes of the steps before it, across it and after it.
    sizes = [
        (
            apart(a.observation[-2:][0], a.observation[-1]),
            apart(a.observation[-1], b.observation[0]),
            apart(b.observation[0], b.successor[0]),
        )
        for a, b in pairwise(episodes)
    ]
    before, across, after = np.reshape(sizes, (-1, 3)).T
    idle = np.array([not np.nan_to_num(episode.reward[0]) for episode in episodes[1:]], bool)
    episodes = list(episodes)
    unpaid = np.concatenate([episode.reward[1:] == 0 for episode in episodes]).mean()
    firsts = np.array([episode.reward[0] == 0 for episode in episodes])
    by_reward = unpaid < MAX_UNPAID and not firsts[0] and firsts[1:].sum() > MIN_SHARE * idle.size
    if by_reward or are_jumps(after * idle, across):  # a reset in the next step has its own row
        late = np.flatnonzero(idle & ~(across > JUMP_RATIO * np.fmax(after, usual))).tolist()
        for i in late:
            if len(episodes[i]) and not after[i] < across[i]:
                episodes[i] = _ending_at(episodes[i], episodes[i + 1].observation[0])
            episodes[i + 1] = _rows(episodes[i + 1], slice(1, None))
        return [episode for episode in episodes if len(episode)], len(late)
    if are_jumps(before, across):  # the flags mark an episode's first row, as in CleanRL's buffers
        for i in np.flatnonzero(before > across).tolist():
            episodes[i + 1] = _concatenate(_rows(episodes[i], slice(-1, None)), episodes[i + 1])
            episodes[i] = _ending_at(_rows(episodes[i], slice(-1)), np.nan)
        return episodes, 0
    starts = KDTree(np.array([episode.observation[0] for episode in episodes]) / scale)
    ends = np.array([(e.observation[-1], e.successor[-1]) for e in episodes]) / scale
    ends = ends[np.isfinite(ends).all((1, 2))]
    if are_jumps(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1), starts.query(ends[:, 1])[0]):
        episodes = [_ending_at(episode, np.nan) for episode in episodes]  # a reset in the same step
    return episodes, 0
