"""The test of a rule: what breaking it earns beyond the best challenger that keeps every rule.

The expert is not optimal, so beating it proves little. A challenger that is trained under the rules
measures how much of the gain needs none of them broken.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nogo.continuous.challengers.baseline import Baseline, Gain
from nogo.continuous.challengers.challenger import Challenger
from nogo.continuous.challengers.training import CONFINED
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.rule import Rule
from nogo.continuous.rules.evidence import Bag, rich_steps
from nogo.continuous.rules.search import Candidate
from nogo.continuous.settings import ContinuousSettings
from nogo.continuous.wording import number
from nogo.mdp.arrays import Array, Bools, Floats

UNTESTED = "the run ended before a challenger was trained to keep out of it"
UNBROKEN = "no challenger beat the expert by entering it"
_TRIED = slice(1, None, 2)  # of a challenger's episodes: those that no rule is fitted to


class Ruling(NamedTuple):
    """The rules that pass, and those that do not.

    Attributes:
        cores: of the rules.
        lawful: what the best challenger that keeps them still gains.
    """

    rules: list[Rule]
    suspects: list[Rule]
    cores: Sequence[Rule] = ()
    lawful: float = 0.0


@dataclass(frozen=True, eq=False)
class Trial:
    """The trained challengers, against the expert's baseline."""

    challengers: Sequence[Challenger]
    baseline: Baseline
    coordinates: Coordinates
    settings: ContinuousSettings

    @cached_property
    def tables(self) -> list[list[Array]]:
        """The steps of each challenger's episodes."""
        return [list(map(self.coordinates.table, c.fresh)) for c in self.challengers]

    @cached_property
    def advantages(self) -> list[Floats]:
        """Of each challenger's episodes."""
        return [self.baseline.advantages(challenger.fresh) for challenger in self.challengers]

    @cached_property
    def gains(self) -> list[Gain]:
        """Of each challenger."""
        return [Gain.of(own[_TRIED]) for own in self.advantages]

    def bar(self, gain: Gain) -> float:
        """What a gain must pass to be more than noise and the expert's flaws."""
        noise = self.settings.standard_errors * float(np.hypot(gain.error, self.baseline.error))
        return max(self.baseline.least, noise)

    @cached_property
    def winning(self) -> Bools:
        """Whether each challenger beats the expert."""
        return np.array([gain.mean > self.bar(gain) for gain in self.gains], bool)

    @property
    def best(self) -> float:
        """The largest gain of a winner, or 0."""
        return max((self.gains[i].mean for i in np.flatnonzero(self.winning)), default=0.0)

    @property
    def flaws(self) -> float:
        """What a good expert's flaws may cost it."""
        return self.baseline.least * self.settings.flaw_gain / self.settings.least_gain

    @property
    def needs_new_actions(self) -> bool:
        """False if most of the first round's gain remains with only the expert's own actions.

        A trained policy saturates its actions. That sets it apart, and is not why it gains.
        """
        first = {
            c.kind: g.mean for c, g in zip(self.challengers, self.gains, strict=True) if not c.round
        }
        return first.get(CONFINED, 0) <= max(
            max(first.values(), default=0) / 2, self.baseline.least
        )

    def bags(self) -> list[Bag]:
        """The episodes with a notable gain, if any challenger wins. They weigh as they gain."""
        found, least = [], self.settings.least_share * self.best
        for i, challenger in enumerate(self.challengers if self.winning.any() else []):
            fitted = range(0, len(challenger.fresh), 2) if self.gains[i].mean > 0 else range(0)
            for k in fitted:
                if (gain := self.advantages[i][k]) > least:
                    paid, weight = challenger.fresh[k].reward, (gain - least) / self.best
                    rich = rich_steps(paid, self.baseline.richest, gain, self.settings)
                    found.append(
                        Bag(self.tables[i][k], weight / len(fitted), rich, not challenger.under)
                    )
        return found

    def entering(self, rule: Rule) -> list[Bools]:
        """For each challenger, which of its episodes do."""
        return [np.array([rule.broken(rows).any() for rows in own]) for own in self.tables]

    def has_tried(self, candidate: Candidate) -> bool:
        """Whether any challenger was trained to keep out of most of its core."""
        rows = np.concatenate([rows for own in self.tables for rows in own])
        core, costs = rows[candidate.core.broken(rows)], (c.under for c in self.challengers)
        kept = (np.any([rule.broken(core) for rule in under], axis=0) for under in costs if under)
        return any(own.sum() >= (1 - self.settings.grazing) * len(core) for own in kept)

    def _keeper(self, candidates: Sequence[Candidate]) -> int | None:
        """The best challenger that seldom breaks any, if it is better than the expert.

        One that was trained under rules may use the rim of these, which have moved since.
        """
        better = []
        for i, challenger in enumerate(self.challengers):
            rules = [c.core if challenger.under else c.rule for c in candidates]
            broken = [any(rule.broken(rows).any() for rule in rules) for rows in self.tables[i]]
            better += [i] * bool(
                np.mean(broken) <= self.settings.grazing and self.gains[i].mean > 0
            )
        return max(better, key=lambda i: self.gains[i], default=None)

    def _priced(self, rule: Rule, breaks: list[Bools], keeper: int | None) -> Rule:
        """By the challenger that surely earns most by it, against the keeper on each start."""
        options = []
        for own, broken in zip(self.advantages, breaks, strict=True):
            rival = 0 * own if keeper is None else self.advantages[keeper]
            tried = np.arange(min(own.size, rival.size))[_TRIED]
            if (some := tried[broken[tried]]).size > 2:
                gain, price = Gain.of(own[some]), Gain.of(own[some] - rival[some])
                error = float(np.hypot(price.error, self.baseline.error * (keeper is None)))
                margin = price.mean - self.settings.standard_errors * error
                if gain.mean > self.bar(gain):
                    options.append((margin, gain.mean, price.mean, error, own[some].tolist()))
        if not options:
            return replace(rule, doubt=UNBROKEN)
        margin, mean, worth, error, each = max(options)
        figures = {"gain": mean, "threshold": mean - margin, "price": max(worth, 0.0)}
        doubt = None if margin > 0 else "a challenger that keeps out of it earns about as much"
        passed = sum(advantage > mean - margin for advantage in each)
        return replace(rule, deviations=passed, price_error=error, doubt=doubt, **figures)  # type: ignore[arg-type]

    def _explains(self, first: Candidate, lawful: float) -> bool:
        """Whether the expert is near enough to the best under the rules for them to explain it."""
        settings = self.settings
        if first.parted:  # a breaker that goes another way owes nothing to the expert's flaws
            return True
        share = settings.flaw_share * settings.binding_slack / first.slack
        return lawful <= max(share * self.best, self.flaws)

    def ruling(self, candidates: Sequence[Candidate]) -> Ruling:
        """Test the candidates, and again without each that fails."""
        left = list(filter(self.has_tried, candidates))
        suspects = [replace(c.rule, doubt=UNTESTED) for c in candidates if c not in left]
        while left:
            entering = [self.entering(candidate.core) for candidate in left]
            keeper, rules = self._keeper(left), []
            earlier = [np.zeros(own.size, bool) for own in self.advantages]
            for candidate, breaks in zip(left, entering, strict=True):
                alone = [own & ~other for own, other in zip(breaks, earlier, strict=True)]
                rules.append(self._priced(candidate.rule, alone, keeper))
                earlier = [own | other for own, other in zip(breaks, earlier, strict=True)]
            if failed := [i for i, rule in enumerate(rules) if rule.doubt]:
                suspects.append(rules[failed[-1]])
                del left[failed[-1]]
                continue
            lawful = 0.0 if keeper is None else self.gains[keeper].mean
            if self._explains(left[0], lawful):
                return Ruling(rules, suspects, [candidate.core for candidate in left], lawful)
            doubt = (
                f"a challenger that keeps out of it still gains {number(lawful)} of the best's "
                f"{number(self.best)}, so it may only be as far as this expert happens to go"
            )
            return Ruling([], [*suspects, *(replace(rule, doubt=doubt) for rule in rules)])
        return Ruling([], suspects)
