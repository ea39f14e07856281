"""Lists of whole episodes with Box observations, and their stored form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nogo.mdp.arrays import Array
from nogo.spaces.trajectories import Trajectories


@dataclass(frozen=True, eq=False)
class Deviation(Trajectories):
    """An episode in three parts: the expert leads, the explorer deviates, the expert takes over.

    Steps ``begin`` to ``end`` are the explorer's, which chose at ``choices``. What the episode
    earns from ``begin``, less the expert's value there, is the deviation's advantage.
    """

    begin: int
    end: int
    choices: list[int]


def joined(episodes: Sequence[Trajectories], column: str, stride: int = 1) -> Array:
    """One column of all the episodes."""
    return np.concatenate([getattr(episode, column)[::stride] for episode in episodes])


def earned(rewards: Array, gamma: float) -> float:
    """The return."""
    return float(rewards @ gamma ** np.arange(len(rewards)))


def whole(episode: Trajectories) -> Array:
    """Its observations, the last one included."""
    return np.vstack([episode.observation[:1], episode.successor])


def packed(episodes: Sequence[Trajectories], prefix: str) -> dict[str, Array]:
    """End to end, in arrays whose names begin with ``prefix``."""
    arrays = {"lengths": np.array(list(map(len, episodes)), int)}
    if episodes:
        arrays["seen"] = np.concatenate(list(map(whole, episodes)))
        arrays |= {name: joined(episodes, name) for name in ("action", "reward", "terminated")}
    return {prefix + name: array for name, array in arrays.items()}


def unpacked(arrays: dict[str, Array], prefix: str) -> list[Trajectories]:
    """The reverse of `packed`."""
    episodes, at = list[Trajectories](), 0
    for number, length in enumerate(arrays[f"{prefix}lengths"]):
        seen = arrays[f"{prefix}seen"][at + number : at + number + length + 1]
        steps = {
            n: arrays[prefix + n][at : at + length] for n in ("action", "reward", "terminated")
        }
        episodes.append(Trajectories.of(seen[:-1], seen[1:], **steps))
        at += length
    return episodes
