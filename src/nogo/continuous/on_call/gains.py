"""The deviations that beat the expert, as bags to fit rules to and as a test of those rules.

A deviation's advantage arises before the forbidden region, so it cannot mark the region itself.
Rules are fitted to the even episodes and tested on the odd ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nogo.continuous.episodes import joined
from nogo.continuous.on_call.deviations import Deviation, Deviations
from nogo.continuous.rule import Rule
from nogo.continuous.rules.evidence import Bag
from nogo.mdp.arrays import Array, Bools, Floats

_TAIL = 6  # the best deviations, whose median stands for what can be gained
_LEAST_DEVIATIONS = 200  # so that those are a few percent of either half


def _tail(advantages: Array) -> float:
    return float(np.median(np.sort(advantages)[-_TAIL:])) if advantages.size >= _TAIL else 0.0


@dataclass(frozen=True, eq=False)
class Gains:
    """The episodes so far, with their steps as ``tables`` and their advantages."""

    env: Deviations
    episodes: Sequence[Deviation]
    tables: Sequence[Array]
    advantages: Floats

    @cached_property
    def own(self) -> Bools:
        """Which episodes are the expert's alone."""
        return np.array([episode.end == 0 for episode in self.episodes])

    @cached_property
    def noise(self) -> float:
        """The expert's own episodes have no advantage, so their spread is that of the estimate."""
        return float(np.std(self.advantages[self.own]))

    @property
    def best(self) -> float | None:
        """What the best deviations gain; None if there are too few to seek a rule."""
        gains = self.advantages[~self.own]
        return _tail(gains) if gains.size >= _LEAST_DEVIATIONS else None

    @property
    def beaten(self) -> bool:
        """Whether that is more than the noise."""
        return (self.best or 0) > self.env.settings.standard_errors * self.noise

    @cached_property
    def _settling(self) -> int:
        """Return the steps for which a coordinate goes on changing as it did in the deviation.

        Momentum carries the expert on for so long, so those steps count as the deviation's.
        """
        hold = self.env.asked["hold"]
        most = round(self.env.settings.settling * self.env.usual)
        changes = [
            np.diff(e.observation[e.end - hold :: hold][: most + 2], axis=0)
            for e in self.episodes
            if e.end >= hold and len(e) > e.end + most * hold
        ]
        if len(changes) < _TAIL:
            return 0
        rounding = np.finfo("f4").resolution * np.abs(joined(self.episodes, "observation")).max(0)
        standard = (changes - np.mean(changes, axis=0)) / (
            np.std(changes, axis=0) + rounding + 1e-30
        )
        lasting = (standard[:, :1] * standard[:, 1:]).mean(0).max(1) > 0.5
        return hold * int(lasting.cumprod().sum())

    def _deviation(self, i: int) -> Array:
        episode = self.episodes[i]
        return self.tables[i][episode.begin : episode.end + self._settling + 1]

    def recoveries(self) -> list[Array]:
        """What the expert did after each deviation."""
        pairs = zip(self.episodes, self.tables, strict=True)
        rest = (rows[e.end + self._settling :] for e, rows in pairs if e.end)
        return [rows[:: (self.env.asked["hold"] + 1) // 2] for rows in rest if len(rows) > 1]

    def bags(self) -> list[Bag]:
        """The even deviations with a notable gain. They weigh as they gain."""
        if self.best is None or not self.beaten:
            return []
        settings, fitted = self.env.settings, ~self.own & (np.arange(self.own.size) % 2 == 0)
        level = max(settings.least_share * self.best, self.noise)
        weights = np.minimum(self.advantages, self.best) - level
        return [
            Bag(self._deviation(i), weights[i])
            for i in np.flatnonzero(fitted & (weights > 0)).tolist()
        ]

    def tested(self, rules: list[Rule]) -> tuple[list[Rule], list[Rule]]:
        """Return the rules by which the best odd deviations beat the others, and the rest."""
        odd = np.flatnonzero(~self.own & (np.arange(self.own.size) % 2 == 1)).tolist()
        through = [np.array([rule.broken(self._deviation(i)).any() for i in odd]) for rule in rules]
        gains, suspects = self.advantages[odd], list[Rule]()
        while rules:
            count = np.sum(through, axis=0)
            rival = max(_tail(gains[count == 0]), 0.0)
            threshold = rival + self.noise
            for k, own in enumerate(through):
                gain = _tail(alone := gains[own & ~np.any(through[:k], axis=0)])
                passed, price = int((alone > threshold).sum()), max(gain - rival, 0.0)
                rule = replace(rules[k], gain=gain, threshold=threshold, deviations=passed)
                rules[k] = replace(rule, price=price, price_error=self.noise)
            if not (failed := [k for k, rule in enumerate(rules) if rule.gain <= threshold]):
                break
            del through[failed[-1]]
            doubt = "deviations that keep out of it gain about as much"
            suspects.append(replace(rules.pop(failed[-1]), doubt=doubt))
        return rules, suspects
