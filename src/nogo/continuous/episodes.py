"""Lists of whole episodes with Box observations, and their stored form."""

import math
from collections.abc import Sequence, Sized
from typing import TypeVar

import numpy as np

from nogo.mdp.arrays import Array
from nogo.spaces.trajectories import Trajectories

_T = TypeVar("_T", bound=Sized)


def evenly(episodes: Sequence[_T], steps: float) -> list[_T]:
    """Episodes from all along a list, with about so many steps in all, and one at least."""
    count = math.ceil(len(episodes) * min(1, steps / max(sum(map(len, episodes)), 1)))
    return [episodes[i] for i in np.linspace(0, len(episodes) - 1, count).astype(int)]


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
