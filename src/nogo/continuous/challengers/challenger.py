"""A challenger: a policy that was trained to beat the expert, and what it did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nogo.continuous.episodes import packed, unpacked
from nogo.continuous.policies.network import Policy
from nogo.continuous.rule import Rule
from nogo.spaces.actions import Actions
from nogo.spaces.trajectories import Trajectories
from nogo.storage.records import Arrays, Data, deserialise, serialise


@dataclass(frozen=True, eq=False)
class Challenger:
    """One training, finished.

    Attributes:
        stage: of the round's successive halving.
        kind: how it was trained, and from what.
        steps: of the environment, those of ``fresh`` included.
        hurried: whether the time ran out before half of its steps. It then counts for nothing.
        under: the rules that it was trained to keep.
        fresh: episodes of the final policy with no noise, from the same starts for all
            challengers. Rules are fitted to the even ones and tested on the odd.
        met: a sample of its training.
    """

    round: int
    stage: int
    kind: str
    steps: int
    hurried: bool
    under: list[Rule]
    policy: Policy
    fresh: Sequence[Trajectories]
    met: Sequence[Trajectories]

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
