"""From demonstrations and challengers to suspect rules: whatever beats the expert breaks one."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from nogo.continuous.challenger import evenly
from nogo.continuous.rule import MOST_RULES, Rule
from nogo.continuous.rules import screening
from nogo.continuous.rules.drafting import drafted
from nogo.continuous.rules.echoes import Echoes
from nogo.continuous.rules.evidence import Evidence, Run
from nogo.continuous.rules.judge import LIVING, Judge
from nogo.continuous.rules.legal import legal_runs, mirrored_runs, opened, wider_runs, with_room
from nogo.continuous.rules.search import Region, best_region
from nogo.mdp.arrays import Array, Floats
from nogo.spaces.actions import BoxActions, as_rows
from nogo.spaces.numbering import Numbering
from nogo.spaces.trajectories import Trajectories

_LEGAL_STEPS, _GAINING_STEPS, _OTHER_STEPS = 80_000, 20_000, 4_000  # more only slow the search
_LONGEST_BAG = 250  # steps of a gaining episode; of a longer one every second or third is taken
_FILLING = 0.2  # the worth of holding all the steps of the gaining episodes
_FILLING_A_DEMONSTRATION = 2.0  # and more with few: any brief excess is then new
_PAYING = 0.3  # the worth of holding their richest steps: well over the luck between two limits
_CAUTION = 15.0  # demonstrations, with which words cost double: any shape fits round a few
_SEVERAL = 5  # demonstrations: with fewer, a further shape may be a habit of those episodes
# What a shape on actions or rates pays, of the gain. A trained policy has a manner of its own,
# which explains all of its shortcuts at once, where each place explains only some.
_MANNER = 0.55
_BEST, _GRADES = 0.9, 5  # the quantile of the gains up to which they are graded, and the grades
_SURELY = 2.0  # times the noise: a gain to be explained
_ENOUGH = 10  # episodes with such a gain, to look for one more rule
_OVERREACH = 0.25  # the loss from holding all the steps of those that gain nothing
_LEAST_STAY = 0.25  # episodes that the expert would have spent in a rule, if it did as a breaker
_MOST_ACCOUNTS = 3  # separate pairs of coordinates that each tell a challenger from the expert
_AS_GOOD = 0.9  # of what the best pair catches
_FULL = 0.95  # of an action's reach: all beyond is full throttle, in which no rule can hide


@dataclass(frozen=True, eq=False)
class Inquiry:
    """The search for suspects after one round."""

    judge: Judge

    def _taken(self, episode: Trajectories) -> Array:
        rows = as_rows(actions := self.judge.actions, episode.action)
        if isinstance(actions, BoxActions):
            return np.clip(
                rows, *(actions.middle + side * actions.reach for side in (-_FULL, _FULL))
            )
        return rows

    @cached_property
    def legal(self) -> list[Run]:
        """The runs that no rule may touch. The first `shown` are demonstrations."""
        some = evenly(self.judge.demonstrations, _LEGAL_STEPS) or self.judge.demonstrations[:1]
        ended = {
            id(d): end for d, end in zip(self.judge.demonstrations, self.judge.ended, strict=True)
        }
        starts = [e.observation[0] for c in self.judge.challengers for e in (*c.fresh, *c.met)]
        return legal_runs(
            [self.judge.seen(episode) for episode in some],
            list(map(self._taken, some)),
            [ended[id(episode)] for episode in some],
            self.judge.coordinates.extended(np.array(starts)),
        )

    @cached_property
    def shown(self) -> int:
        """How many demonstrations the fit uses."""
        return max(1, len(evenly(self.judge.demonstrations, _LEGAL_STEPS)))

    @cached_property
    def _echoes(self) -> Echoes:
        tried = [self.judge.seen(episode) for c in self.judge.challengers for episode in c.shown]
        shown = [self.judge.seen(episode) for episode in self.judge.demonstrations]
        taken = list(map(self._taken, self.judge.demonstrations))
        return Echoes.of(tried, shown, taken)._replace(motion=_MANNER)

    def _run(self, episode: Trajectories, worth: float, filling: float) -> Run:
        rows, some = self.judge.seen(episode), slice(None, None, 1 + len(episode) // _LONGEST_BAG)
        taken = self._taken(episode)[some]
        # Another gait leaves the expert's range in many coordinates. Prefer the one where it pays.
        rich = episode.reward[some] > self.judge.yardstick.richest
        paying = _PAYING * worth * rich / (rich.mean() or 1)
        return Run(rows[:-1][some], taken, rows[1:][some], worth, filling + paying)

    def _runs(self, episodes: list[Trajectories], rng: np.random.Generator) -> list[Run]:
        """Those that beat the expert are to be caught.

        One that only matches the expert counts half: the expert might as well have done that.
        """
        advantages, level = self.judge.yardstick.advantages(episodes), self.judge.yardstick.noise
        weights = np.clip((advantages + level) / (2 * level), 0, 1)
        # Most episodes are of trained policies, and alike. The rarer gains show a rule's edges.
        best = np.quantile(advantages[advantages > level], _BEST)
        grade = np.clip(np.floor(_GRADES * advantages / best), -1, _GRADES - 1).astype(int) + 1
        gaining = _drawn(episodes, (weights > 0) / np.bincount(grade)[grade], _GAINING_STEPS, rng)
        other = _drawn(episodes, 1.0 * (weights == 0), _OTHER_STEPS, rng)
        shares = weights[gaining] / np.bincount(grade[gaining])[grade[gaining]]
        filling = _FILLING + _FILLING_A_DEMONSTRATION / self.shown
        pairs = zip(gaining, shares / shares.sum(), strict=True)
        runs = [self._run(episodes[i], share, filling * share) for i, share in pairs]
        runs += [self._run(episodes[i], 0.0, -_OVERREACH / other.size) for i in other]
        return runs

    def _evidence(self, runs: list[Run]) -> Evidence:
        return Evidence.of([*self.legal, *runs], self._echoes, 1 + _CAUTION / self.shown)

    def _fitted(
        self, runs: list[Run], further: bool, unexplained: Array, rng: np.random.Generator
    ) -> Rule | None:
        """The best shape, or a plain limit where that is all that is credible."""
        evidence, finite = self._evidence(runs), isinstance(self.judge.actions, Numbering)
        leads = screening.leads(evidence, finite)

        def placed(region: Region | None, evidence: Evidence) -> Rule | None:
            if region is None:
                return None
            region = opened(region, evidence, len(self.legal))
            roomy = with_room(region, evidence, self.shown, len(self.legal))
            return drafted(roomy, evidence, finite)

        def stay(rule: Rule | None) -> float:
            conducts = compress(self.judge.conducts(rule), unexplained) if rule else ()
            return max((conduct.steps for conduct in conducts), default=0.0)

        limit = placed(best_region(evidence, leads[:1], finite, rng), evidence)
        if _accounts(leads[1]) > _MOST_ACCOUNTS or (further and self.shown < _SEVERAL):
            return limit  # many shapes would fit
        region = best_region(evidence, leads, finite, rng)
        if region is not None and self._echoes.is_place(region.axes):  # now, where exactly
            routes = self.legal[: self.shown]
            guessed = wider_runs(routes, rng) + ([] if further else mirrored_runs(routes))
            evidence = self._evidence([*runs, *guessed])
            lead = screening.lead(evidence, tuple(sorted(region.axes)))
            region = best_region(evidence, ([lead],), finite, rng)
        shape = placed(region, evidence)
        # A long episode touches any hole among the demonstrations; where it lives says more.
        beyond = limit is not None and limit.is_limit
        return limit if beyond and stay(limit) > max(LIVING, stay(shape) / LIVING) else shape

    def _next_rule(self, rules: list[Rule], rng: np.random.Generator) -> Rule | None:
        # One that a limit held back has only a manner of its own, which would vie with that limit.
        heard = compress(self.judge.challengers, ~self.judge.held_back | bool(rules))
        episodes = [episode for challenger in heard for episode in challenger.shown]
        for earlier in rules:
            episodes = list(compress(episodes, self.judge.share_in(earlier, episodes) == 0))
        advantages, noise = self.judge.yardstick.advantages(episodes), self.judge.yardstick.noise
        bar = max(_SURELY * noise, self.judge.notable)
        sure = list(compress(episodes, advantages > bar))
        unexplained = self.judge.winning & ~self.judge.breaking(rules).any(0)
        if not (advantages > noise).any() or (len(sure) < _ENOUGH and not unexplained.any()):
            return None
        if (rule := self._fitted(self._runs(episodes, rng), bool(rules), unexplained, rng)) is None:
            return None
        stays = np.array([conduct.steps for conduct in self.judge.conducts(rule)]) * self.shown
        breakers = self.judge.winning & self.judge.breaking([rule])[0] & (stays >= _LEAST_STAY)
        catches = len(sure) >= _ENOUGH and (self.judge.share_in(rule, sure) > 0).mean() > 0.5
        crossed = int((self.judge.share_in(rule, self.judge.demonstrations) > 0).sum())
        found = replace(rule, crossings=[crossed, len(self.judge.demonstrations)])
        return found if (breakers & (unexplained | catches)).any() else None

    def is_manner(self, rule: Rule) -> bool:
        """Whether it is a shape on rates or actions, such as tells any gait from another."""
        return not rule.is_limit and self._echoes.is_motion(rule.axes)

    def suspects(self, rng: np.random.Generator) -> list[Rule]:
        """The few simple rules that the winning challengers break and the expert keeps."""
        rules: list[Rule] = []
        while (
            self.judge.winning.any()
            and len(rules) < MOST_RULES
            and (rule := self._next_rule(rules, rng)) is not None
        ):
            rules.append(rule)
        return rules


def _drawn(
    episodes: list[Trajectories], odds: Floats, steps: int, rng: np.random.Generator
) -> Array:
    """The numbers of some episodes, with so many steps for a fit in all."""
    some = np.flatnonzero(odds)
    some = some[np.argsort(rng.exponential(size=some.size) / odds[some])]
    return some[np.cumsum([min(len(episodes[i]), _LONGEST_BAG) for i in some]) <= steps]


def _accounts(pairs: list[screening.Lead]) -> int:
    """How many pairs with no coordinate in common explain the gain about as well as the best."""
    used: set[int] = set()
    for pair in pairs:
        if pair.caught >= _AS_GOOD * pairs[0].caught and pair.worth > pair.caught / 2:
            used |= set(pair.axes) if used.isdisjoint(pair.axes) else set()
    return len(used) // 2
