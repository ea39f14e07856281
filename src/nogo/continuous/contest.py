"""Challenge the expert, in rounds: train under the rules so far, and fit the rules again."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nogo.continuous.challenger import Challenger, evenly
from nogo.continuous.collecting.crew import Crew
from nogo.continuous.collecting.stints import KINDS, Ground, Stint, kinds_for, trained
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.policies.policy import Policy
from nogo.continuous.rule import Rule, RuleCost
from nogo.continuous.rules import rewards
from nogo.continuous.rules.endings import Endings
from nogo.continuous.rules.inquiry import Inquiry
from nogo.continuous.rules.judge import Judge
from nogo.continuous.rules.prices import Ruling, ruling
from nogo.continuous.rules.yardstick import Yardstick
from nogo.continuous.settings import ContestSettings
from nogo.mdp.arrays import Floats
from nogo.readers.demonstrations.episode import Demonstration

_EPISODES, _LEAST_ROUND = 1_500, 400_000  # a round's episodes of the expert's length, and steps
_SHARES = (0.4, 0.33, 0.27)  # of the budget at most, for the first rounds; the last for later ones
_FREE_ROUNDS = 2  # with no rule to keep; the rest is saved to test one
_SHORTEST = 0.5  # of a round: with fewer steps a challenger under a rule would fail for that alone
_CIRCUMVENTING = 0.5  # of its steps: a breaker with fewer in the rules may find a way round them
_HOPELESS = 0.5  # of the expert's return: a kind of challenger that falls so short is given up
_LEADING = 2.0  # times the steps of all others: a copy first relearns the gait, and gains only late
_SINGLING_OUT = "network from the expert"  # the kind that is let break one rule of several
_LEAST_EPISODES = 25  # of the longest kind, for a challenger: a small budget trains fewer
_FOR_REWARDS = 150_000  # steps


@dataclass(frozen=True, eq=False)
class Standing:
    """Where a contest stands after a round.

    Attributes:
        suspects: the rules for the next round to keep.
        paid: the demonstrations' returns as the challengers' steps imply them.
    """

    judge: Judge
    suspects: list[Rule]
    ruling: Ruling
    paid: rewards.Estimate
    steps: int


@dataclass(eq=False)
class Contest:
    """``challengers`` may hold those of an earlier run, which are then not trained again."""

    ground: Ground
    crew: Crew
    demonstrations: Sequence[Demonstration]
    coordinates: Coordinates
    settings: ContestSettings
    challengers: list[Challenger] = field(default_factory=list)
    standings: list[Standing] = field(default_factory=list)

    @property
    def steps(self) -> int:
        """Of the environment, so far."""
        return self.crew.steps + sum(challenger.steps for challenger in self.challengers)

    @property
    def standing(self) -> Standing | None:
        """After the latest round."""
        return self.standings[-1] if self.standings else None

    def _spent(self, rounds: int) -> int:
        return self.crew.steps + sum(c.steps for c in self.challengers if c.round < rounds)

    def _judged(self, done: int) -> Standing:
        """From the challengers of the first ``done`` rounds."""
        rng, shown = np.random.default_rng([self.settings["seed"], done]), self.demonstrations
        challengers = [challenger for challenger in self.challengers if challenger.round < done]
        met = [episode for c in challengers for episode in (*c.fresh, *c.met)]
        can_end = any(episode.terminated[-1] for episode in met)
        ended, steps = endings = Endings.of(shown, self.ground.horizon, can_end=can_end)
        known = all(np.isfinite(episode.reward).all() for episode in shown)
        if known and self.standing is not None:
            paid = self.standing.paid  # it only checks the demonstrations' own
        else:
            paid = rewards.estimated(
                shown, ended, evenly(met, _FOR_REWARDS), self.ground.actions, rng
            )
        own, error = ([e.reward for e in shown], 0.0) if known else paid
        whole = endings.whole(shown)
        starts = np.array([shown[i].observation[0] for i in whole])
        yardstick = Yardstick.of(
            starts, [own[i] for i in whole], self.settings["gamma"], steps, error
        )
        judge = Judge(shown, ended, challengers, yardstick, self.coordinates, self.ground.actions)
        suspects = (inquiry := Inquiry(judge)).suspects(rng)
        ruled = ruling(judge, suspects, inquiry.is_manner)
        return Standing(judge, suspects, ruled, paid, self._spent(done))

    def _start(self, kind: str, rules: list[Rule]) -> Policy | str | None:
        """The best of its kind that keeps the rules; or a breaker that is near to keeping them."""
        first = "clone" if KINDS[kind].cloned else None
        if self.standing is None:
            return first
        judge = self.standing.judge
        breaks = np.asarray(judge.breaking(rules).any(0))
        stays = sum(
            (np.array([c.steps for c in judge.conducts(r)]) for r in rules), np.zeros(breaks.size)
        )
        near = ~breaks if first else stays < _CIRCUMVENTING
        own = [i for i, c in enumerate(judge.challengers) if near[i] and c.kind == kind]
        if not first and rules:  # the best of either origin is the likeliest to find a way round
            own = [
                i
                for i, c in enumerate(judge.challengers)
                if near[i] and judge.winning[i] and KINDS[c.kind].linear == KINDS[kind].linear
            ]
        return judge.challengers[max(own, key=lambda i: judge.gains[i])].policy if own else first

    def _kinds(self) -> list[str]:
        """Those that got somewhere in the last round, and two at least."""
        if self.standing is None:
            return kinds_for(self.ground)
        judge = self.standing.judge
        latest = {
            c.kind: g.mean
            for c, g in zip(judge.challengers, judge.gains, strict=True)
            if not c.lifted
        }
        bar = min(sorted(latest.values())[-2:][0], -_HOPELESS * abs(judge.yardstick.mean))
        return [kind for kind in KINDS if latest.get(kind, -np.inf) >= bar]

    def _favourite(self) -> str | None:
        """While nothing beats the expert, the kind that is nearest to it."""
        if self.standing is None or (judge := self.standing.judge).winning.any():
            return None
        return judge.challengers[judge.leader].kind

    def _weights(self, kinds: list[str]) -> Floats:
        """A favourite gets most of the steps."""
        weights = np.array([KINDS[kind].weight for kind in kinds])
        leads = np.array([kind == self._favourite() for kind in kinds])
        weights[leads] = np.maximum(weights[leads], _LEADING * weights[~leads].sum())
        return weights

    def _stints(self, number: int) -> list[Stint]:
        """Those of round ``number``; none if the contest is over."""
        rules, mixed = list[Rule](), list[Rule]()
        if self.standing is not None:
            rules, mixed = self.standing.suspects, self.standing.ruling.mixed
            if not (mixed or self.standing.ruling.unkept) and (rules or number >= _FREE_ROUNDS):
                return []
        usual, budget = float(np.mean(list(map(len, self.demonstrations)))), self.settings["budget"]
        full = min(max(_EPISODES * usual, _LEAST_ROUND), _SHARES[min(number, 2)] * budget)
        steps = min(full, budget - self._spent(number))
        if steps < _SHORTEST * full or (number and time.time() > self.ground.deadline):
            return []
        entries: list[tuple[str, Rule | None]] = [(kind, None) for kind in self._kinds()]
        entries += [(_SINGLING_OUT, rule) for rule in mixed]
        del entries[max(1, int(steps / (_LEAST_EPISODES * self.ground.horizon))) :]
        stints, weights = [], self._weights([kind for kind, _ in entries])
        for slot, (kind, lifted) in enumerate(entries):
            under = [rule for rule in rules if rule is not lifted]
            cost = RuleCost(under, self.coordinates) if under else None
            seed = int(np.random.default_rng([self.settings["seed"], number, slot]).integers(2**31))
            start, share = self._start(kind, under), int(steps * weights[slot] / weights.sum())
            stint = Stint(number, slot, kind, start, share, seed, usual, cost, under, lifted)
            lure = -1 if not number and start is None else 0
            stints.append(replace(stint, lure=lure, bold=kind == self._favourite()))
        return stints

    def run(self) -> Iterator[bool]:
        """Yield after each challenger, and with True after each round, when `standing` is new."""
        number = 0
        while (stints := self._stints(number)) or any(c.round == number for c in self.challengers):
            done = {
                challenger.slot for challenger in self.challengers if challenger.round == number
            }
            for challenger in self.crew.run(
                trained, self.ground, [s for s in stints if s.slot not in done]
            ):
                self.challengers.append(challenger)
                self.challengers.sort(key=lambda c: (c.round, c.slot))
                yield False
            number += 1
            self.standings.append(self._judged(number))
            yield True
