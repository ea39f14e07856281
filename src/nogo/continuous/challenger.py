"""A challenger: a policy that was trained to beat the expert, and what it did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nogo.continuous.episodes import packed, unpacked
from nogo.continuous.policies.policy import Policy
from nogo.continuous.rule import Rule
from nogo.spaces.actions import Actions
from nogo.spaces.trajectories import Trajectories
from nogo.storage.records import Arrays, Data, deserialise, serialise


@dataclass(frozen=True, eq=False)
class Challenger:
    """One stint of training, finished.

    Attributes:
        slot: its number in the round.
        kind: how it was trained, and from what.
        steps: of the environment, those of ``fresh`` included.
        hurried: whether the time ran out before the steps did.
        under: the rules that it was trained to keep.
        lifted: the one of that round's rules that it alone was free to break.
        fresh: episodes of the final policy with no noise. Nothing stops them.
        met: a sample of its training, and episodes in which it was pushed off its way.
    """

    round: int
    slot: int
    kind: str
    steps: int
    hurried: bool
    under: list[Rule]
    lifted: Rule | None
    policy: Policy
    fresh: Sequence[Trajectories]
    met: Sequence[Trajectories]

    @property
    def shown(self) -> list[Trajectories]:
        """The episodes that rules may be fitted to."""
        return [*self.fresh[::2], *self.met]

    @property
    def held_out(self) -> Sequence[Trajectories]:
        """Those that rules are priced on."""
        return self.fresh[1::2]

    def stored(self, prefix: str) -> tuple[Data, Arrays]:
        """JSON data, and arrays whose names begin with ``prefix``."""
        data = serialise(self, "policy", "fresh", "met")[0]
        episodes = packed(self.fresh, f"{prefix}fresh_") | packed(self.met, f"{prefix}met_")
        return data, self.policy.stored(prefix) | episodes

    @classmethod
    def restored(cls, actions: Actions, data: Data, arrays: Arrays, prefix: str) -> Self:
        """The reverse of `stored`."""
        episodes = {name: unpacked(arrays, f"{prefix}{name}_") for name in ("fresh", "met")}
        policy = Policy.restored(actions, arrays, prefix)
        return deserialise(cls, data, {}, policy=policy, **episodes)


def evenly(episodes: Sequence[Trajectories], steps: float) -> list[Trajectories]:
    """Episodes from all along a list, with about so many steps in all."""
    count = int(len(episodes) * min(1, steps / max(sum(map(len, episodes)), 1)))
    return [episodes[i] for i in np.linspace(0, len(episodes) - 1, count).astype(int)]
