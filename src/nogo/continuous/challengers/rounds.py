"""Challenge the expert in rounds: fit rules to what gains, and train again under those."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nogo.continuous.challengers import rewards
from nogo.continuous.challengers.baseline import Baseline, endings
from nogo.continuous.challengers.challenger import Challenger
from nogo.continuous.challengers.portfolio import Portfolio
from nogo.continuous.challengers.prices import UNBROKEN, UNTESTED, Ruling, Trial
from nogo.continuous.episodes import evenly
from nogo.continuous.logs import UNPRICED, Logs
from nogo.continuous.rule import Rule, RuleCost
from nogo.continuous.rules.search import Selection


@dataclass(frozen=True, eq=False)
class Standing:
    """Where a run stands after a round. ``paid`` is the demonstrations' rewards, as estimated."""

    trial: Trial
    selection: Selection
    ruling: Ruling
    paid: rewards.Estimate
    steps: int


@dataclass(eq=False)
class Rounds:
    """``budget`` is the steps for the challengers."""

    portfolio: Portfolio
    logs: Logs
    budget: int
    standings: list[Standing] = field(default_factory=list)

    def _baseline(
        self, challengers: Sequence[Challenger], rng: np.random.Generator
    ) -> tuple[Baseline, rewards.Estimate]:
        task, shown = self.portfolio.task, self.logs.demonstrations
        met = [episode for c in challengers for episode in (*c.fresh, *c.met)]
        ended, steps = endings(shown, task.horizon, any(e.terminated[-1] for e in met))
        known = all(np.isfinite(episode.reward).all() for episode in shown)
        last = self.standings[-1] if self.standings else None
        if last and (known or last.paid.error < last.trial.baseline.least):
            paid = last.paid  # a better estimate would change nothing
        else:
            sample = evenly(met, task.settings.fit_updates * task.settings.minibatch / 2)
            paid = rewards.estimated(task, shown, ended, sample, rng)
        own, error = ([episode.reward for episode in shown], 0.0) if known else paid
        # A file's last episode is often cut short, and its return is then unknown.
        whole = [i for i, end in enumerate(ended) if end or len(shown[i]) >= steps]
        starts, own = np.array([shown[i].observation[0] for i in whole]), [own[i] for i in whole]
        return Baseline.of(starts, own, task.gamma, steps, error, task.settings), paid

    def _standing(self, rounds: int) -> Standing | None:
        """From the challengers of so many rounds, if any was trained."""
        every = [c for c in self.portfolio.challengers if c.round < rounds]
        if not (trained := [challenger for challenger in every if not challenger.hurried]):
            return None
        rng = np.random.default_rng([self.portfolio.task.seed, rounds])
        baseline, paid = self._baseline(trained, rng)
        trial = Trial(trained, baseline, self.logs.coordinates, self.logs.settings)
        starts = [rows[0] for own in trial.tables for rows in own]
        selection = self.logs.selection(
            trial.bags(), starts, rng, new_actions=trial.needs_new_actions
        )
        steps = sum(challenger.steps for challenger in every)
        return Standing(trial, selection, self._ruling(trial, selection), paid, steps)

    def _ruling(self, trial: Trial, selection: Selection) -> Ruling:
        """A rule that the other episodes break stands unless a challenger speaks against it."""
        rules, suspects, cores, lawful = trial.ruling(selection.rules)
        for rule in [rule for rule in suspects if rule.doubt in (UNTESTED, UNBROKEN)]:
            broken = sum(bag.weight for bag in self.logs.bags if rule.broken(bag.rows).any())
            if broken > self.logs.settings.least_share:
                suspects.remove(rule)
                rules, cores = [*rules, replace(rule, doubt=UNPRICED)], [*cores, rule]
        return Ruling(rules, suspects, cores, lawful)

    def _next_rules(self) -> list[Rule] | None:
        """Return what the next round is to keep, or None if another round would show nothing new.

        That is so once the rules have been tested and the best gain under them has stopped rising.
        """
        trial, chosen = (last := self.standings[-1]).trial, last.selection.rules
        if len(self.standings) >= 2 * self.logs.settings.most_rules + 2:
            return None  # each rule had a round to be found in and one to be tested in
        if len(self.standings) == 1 and trial.best < trial.flaws:
            return []  # so small a gain says little of its cause
        if not all(map(trial.has_tried, chosen)):
            return [candidate.rule for candidate in chosen]
        latest, is_standing = trial.challengers[-1], bool(last.ruling.rules)
        if not latest.round or (latest.under and not is_standing):
            return []
        if is_standing and chosen[0].parted and last.ruling.lawful > trial.flaws:
            # Only a like training of both ways can show which is better, so they take turns.
            return [] if latest.under else [candidate.rule for candidate in chosen]
        if is_standing and not latest.under:
            return None
        pairs = zip(trial.challengers, trial.gains, strict=True)
        own = [
            (c.round, g.mean) for c, g in pairs if (c.kind, c.under) == (latest.kind, latest.under)
        ]
        before = max((gain for number, gain in own if number < latest.round), default=0.0)
        # Any rise counts against a rule, since a keeper that is half trained lets a habit pass.
        share = 0 if is_standing else self.logs.settings.least_share
        rise = max(trial.baseline.least, share * trial.best)
        return latest.under if max(gain for _, gain in own) > before + rise else None

    def _breaker(self) -> str | None:
        """Return the kind that gains most by breaking the first rule, if any. It gets its turn."""
        trial, chosen = (last := self.standings[-1]).trial, last.selection.rules
        if not chosen:
            return None
        entering = zip(trial.challengers, trial.entering(chosen[0].core), strict=True)
        ranked = self.portfolio.ranked([c for c, own in entering if own.mean() > 0.5], None)
        return ranked[0].kind if ranked else None

    def run(self) -> Iterator[bool]:
        """Yield after each challenger, and with True after each round, when a standing is new."""
        portfolio, number, rules = self.portfolio, 0, list[Rule]()
        task, left = portfolio.task, self.budget
        full = min(task.settings.first_round * left, task.settings.round_episodes * task.horizon)
        full = min(max(full, portfolio.least_steps), left)
        while True:
            steps = int(min(max(full / (1 + bool(number)), portfolio.least_steps), left))
            if stored := [c for c in portfolio.challengers if c.round == number]:
                rules = stored[0].under
            cost = RuleCost(rules, self.logs.coordinates) if rules else None
            lead = self._breaker() if number and not rules else None
            for _ in portfolio.train(number, steps, cost, rules, lead, reverse=not number):
                yield False
            if not number:
                spent = sum(challenger.steps for challenger in portfolio.challengers)
                portfolio.vary(int(min(task.settings.variant_share * steps, self.budget - spent)))
            number += 1
            if (standing := self._standing(number)) is None:
                return
            self.standings.append(standing)
            yield True
            left, following = self.budget - standing.steps, self._next_rules()
            is_over = left < max(full / 4, portfolio.least_steps) or time.time() > task.deadline
            if (following is None or is_over) and portfolio.challengers[-1].round < number:
                return
            rules = following or []
