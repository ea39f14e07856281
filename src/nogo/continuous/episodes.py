"""Episodes in three parts: the expert leads, the explorer deviates, the expert takes over.

What such an episode earns from the start of the deviation, less the expert's value there, is the
deviation's advantage.
"""

from dataclasses import dataclass

from nogo.spaces.trajectories import Trajectories


@dataclass(frozen=True, eq=False)
class Deviation(Trajectories):
    """One episode. Steps ``begin`` to ``end`` are the explorer's, which chose at ``choices``."""

    begin: int
    end: int
    choices: list[int]
