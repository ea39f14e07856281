"""Whether demonstrations ended by themselves or were cut, which most files do not say."""

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple, Self

from nogo.continuous.trends import time_limit
from nogo.readers.demonstrations.episode import Demonstration


class Endings(NamedTuple):
    """Which demonstrations terminated, and for how many steps a challenger's episode counts.

    Against demonstrations that were cut, lasting longer is no gain.
    """

    ended: list[bool]
    counted: int

    @classmethod
    def of(cls, shown: Sequence[Demonstration], horizon: int, *, can_end: bool) -> Self:
        """``can_end`` is whether the environment was seen to terminate."""
        limit = min(time_limit(shown) or horizon, horizon)
        ended = [
            bool(e.terminated[-1]) or (can_end and not e.cut and len(e) < limit) for e in shown
        ]
        usual = median_low(map(len, shown))
        sure = any(ended) and (len(shown) > 1 or shown[0].terminated[-1])
        counted = horizon if all(ended) else limit
        return cls(ended, counted if sure else min(usual, horizon))

    def whole(self, shown: Sequence[Demonstration]) -> list[int]:
        """The numbers of those whose return is known. A file's last episode is often cut short."""
        return [i for i, end in enumerate(self.ended) if end or len(shown[i]) >= self.counted]
