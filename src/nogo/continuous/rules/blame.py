"""Charge the cost to what gaining deviations pass through and the expert does not.

A deviation's advantage arises before the forbidden region, so it cannot mark the region itself.
Each gaining deviation is a bag of steps, of which at least one is forbidden. A rule is the simplest
region that most of those bags touch and the expert stays out of.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nogo.continuous.episodes import Deviation
from nogo.continuous.rule import MOST_RULES, Rule
from nogo.continuous.rules import screening
from nogo.continuous.rules.drafting import drafted
from nogo.continuous.rules.echoes import Echoes
from nogo.continuous.rules.evidence import Evidence, Run, Touch
from nogo.continuous.rules.search import best_region
from nogo.mdp.arrays import Array, Bools, Floats
from nogo.spaces.actions import Actions, as_rows
from nogo.spaces.numbering import Numbering

_TOP = 0.06  # the most of the deviations that count as gaining while a region is sought
_LEVEL, _AMPLE = (
    0.15,
    0.5,
)  # of the best gain: a smaller one is passed over, a larger weighs no more
_TAIL = 6  # the best deviations that stand for what can be gained
_LEAST_WORTH = 0.15  # of the gain that is left: a region that explains less is not tried
_EXPERT_STEPS, _EXPLORER_STEPS = 30_000, 10_000  # more only slow the search
_POINTS_A_HOLD = 3  # while one action is kept: the others lie between them
_CROSSING = 20.0  # a share of the expert's passages weighs this much against a share of the gain
_SETTLING = 0.4  # of a usual episode: how long momentum may carry the expert on after a deviation
_EXPLORED, _DWELT = 0.25, 0.3  # the worth of holding all the explorer's steps, and all the expert's


def _tail(advantages: Array) -> float:
    return float(np.median(np.sort(advantages)[-_TAIL:])) if advantages.size >= _TAIL else -np.inf


def _some(runs: Iterable[Run], steps: int, filling: float) -> list[Run]:
    """The first, with so many steps in all, and the ``filling`` shared out evenly among those."""
    some, total = [], 0
    for run in filter(lambda run: len(run.after), runs):
        some.append(run)
        if (total := total + len(run.after)) >= steps:
            break
    return [run._replace(filling=filling * len(run.after) / total) for run in some]


@dataclass(frozen=True, eq=False)
class Blame:
    """The episodes so far, with their advantages.

    Attributes:
        seen: each one's observations, the last included, with their features.
        usual: the steps in an episode of the expert's.
        hold: the steps for which an action is kept.
    """

    episodes: Sequence[Deviation]
    seen: Sequence[Array]
    advantages: Floats
    actions: Actions
    usual: int
    hold: int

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
        return _tail(gains) if gains.size >= 2 * _TAIL / _TOP else None

    @cached_property
    def _echoes(self) -> Echoes:
        taken = [as_rows(self.actions, episode.action) for episode in self.episodes]
        return Echoes.of(self.seen, self.seen, taken)

    @cached_property
    def _settle(self) -> int:
        """The steps after a deviation that count as its own, as the expert may not stop at once."""
        return round(_SETTLING * self.usual) * bool(self._echoes.rates.any())

    def _run(self, i: int, first: int, last: int | None, worth: float = 0.0) -> Run:
        some, rows = slice(first, last, max(1, self.hold // _POINTS_A_HOLD)), self.seen[i]
        taken = as_rows(self.actions, self.episodes[i].action[some])
        return Run(rows[:-1][some], taken, rows[1:][some], worth)

    def _passage(self, i: int) -> Run:
        """What the expert did. Where it was led astray, it may leave a region but not enter one."""
        if self.own[i]:
            return self._run(i, 0, None)
        run = self._run(i, self.episodes[i].end + self._settle - 1, None)
        first = np.arange(len(run.after)) == 0  # it only says where the expert took over
        unknown = np.where(first[:, None], np.nan, 0)
        touch = np.where(first, Touch.NEVER, Touch.ON_ENTERING)
        return run._replace(before=run.before + unknown, action=run.action + unknown, touch=touch)

    def _passages(self, rng: np.random.Generator) -> list[Run]:
        runs = _some(
            map(self._passage, rng.permutation(len(self.episodes))), _EXPERT_STEPS, -_DWELT
        )
        return [run._replace(worth=-_CROSSING / len(runs)) for run in runs]

    def _explored(self, rng: np.random.Generator) -> list[Run]:
        """Where the explorer often is and the expert is not, a region may as well reach."""
        some = rng.permutation(np.flatnonzero(~self.own))
        runs = (self._run(i, self.episodes[i].begin, self.episodes[i].end) for i in some)
        return _some(runs, _EXPLORER_STEPS, _EXPLORED)

    def through(self, rule: Rule) -> Bools:
        """Which deviations break the rule."""
        bags = [slice(e.begin, e.end + self._settle * (not rule.on_action)) for e in self.episodes]
        rows = [
            (seen[:-1] if rule.on_action else seen[1:])[bag]
            for seen, bag in zip(self.seen, bags, strict=True)
        ]
        taken = np.concatenate([e.action[bag] for e, bag in zip(self.episodes, bags, strict=True)])
        owner = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        inside = rule.holds(np.concatenate(rows), taken)
        return (np.bincount(owner[inside], minlength=len(rows)) > 0) & ~self.own

    def _sought(self, fitted: Bools, usual: list[Run], rng: np.random.Generator) -> Rule | None:
        """The best region for the ``fitted`` deviations. ``usual`` is the other evidence."""
        if self.best is None or self.best <= self.noise or not fitted.any():
            return None
        level = max(np.quantile(self.advantages[fitted], 1 - _TOP), _LEVEL * self.best, self.noise)
        if (top := np.flatnonzero(fitted & (self.advantages > level))).size < _TAIL:
            return None
        gains = np.minimum(self.advantages[top] - level, _AMPLE * (self.best - level))
        gaining = [
            self._run(i, self.episodes[i].begin, self.episodes[i].end + self._settle, share)
            for i, share in zip(top.tolist(), gains / gains.sum(), strict=True)
        ]
        evidence = Evidence.of([*usual, *gaining], self._echoes)
        finite = isinstance(self.actions, Numbering)
        region = best_region(evidence, screening.leads(evidence, finite), finite, rng)
        return drafted(region, evidence, finite) if region and region.worth > _LEAST_WORTH else None

    def _weighed(self, rules: list[Rule], through: Array, tested: Bools) -> list[Rule]:
        """With their evidence: the best ``tested`` deviations that break it alone, and none."""
        rival = max(_tail(self.advantages[tested & ~through.any(0)]), 0.0)
        threshold, weighed = rival + self.noise, []
        for rule, own in zip(rules, through, strict=True):
            inside = self.advantages[tested & own & (through.sum(0) == 1)]
            gain, passed = _tail(inside), int((inside > threshold).sum())
            found = replace(rule, gain=gain, threshold=threshold, deviations=passed)
            weighed.append(replace(found, price=gain - rival, price_error=self.noise))
        return weighed

    def rules(self, rng: np.random.Generator) -> list[Rule]:
        """Those that are found on one half of the episodes and borne out on the other, by price."""
        held_out = np.arange(len(self.episodes)) % 2 == 1
        usual = [*self._passages(rng), *self._explored(rng)]
        rules, through = list[Rule](), np.zeros((0, held_out.size), bool)
        while len(rules) < MOST_RULES:
            if (rule := self._sought(~(self.own | held_out | through.any(0)), usual, rng)) is None:
                break
            rules, through = [*rules, rule], np.vstack([through, self.through(rule)])
        while rules:  # a region that others explain as well only lay on the way there
            rules = self._weighed(rules, through, held_out & ~self.own)
            weakest = min(range(len(rules))[::-1], key=lambda i: rules[i].gain)
            if rules[weakest].gain > rules[weakest].threshold:
                break
            del rules[weakest]
            through = np.delete(through, weakest, 0)
        return sorted(rules, key=lambda rule: -rule.gain)
