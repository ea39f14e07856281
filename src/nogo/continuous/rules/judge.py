"""How the challengers stand to the expert, and to a rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nogo.continuous.challenger import Challenger
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.episodes import whole
from nogo.continuous.rule import Rule
from nogo.continuous.rules.yardstick import Gain, Yardstick
from nogo.mdp.arrays import Array, Floats
from nogo.readers.demonstrations.episode import Demonstration
from nogo.spaces.actions import Actions
from nogo.spaces.trajectories import Trajectories

LIVING = 0.5  # of its steps: a challenger that spends more beyond a limit has gone another way
_FAR_SHORT = 0.2  # of the expert's return: a challenger that misses more has tested nothing
_WORTH_A_RULE = 0.15  # of the best gain: a smaller one may be the expert's own flaws
_GRAZING = 0.25  # of the deepest breaker's time in a rule: less is the rule's edge having moved


@dataclass(frozen=True)
class Conduct:
    """How a challenger's episodes stand to a rule: the share that break it, and of their steps."""

    episodes: float
    steps: float


@dataclass(frozen=True, eq=False)
class Judge:
    """``ended`` says which demonstrations terminated."""

    demonstrations: Sequence[Demonstration]
    ended: Sequence[bool]
    challengers: Sequence[Challenger]
    yardstick: Yardstick
    coordinates: Coordinates
    actions: Actions

    @cached_property
    def _extended(self) -> dict[int, Array]:
        return {}

    def seen(self, episode: Trajectories) -> Array:
        """Its observations with their features, which are computed once."""
        if id(episode) not in self._extended:
            rows = episode.seen if isinstance(episode, Demonstration) else whole(episode)
            self._extended[id(episode)] = self.coordinates.extended(rows)
        return self._extended[id(episode)]

    def share_in(self, rule: Rule, episodes: Sequence[Trajectories]) -> Floats:
        """Of each episode's steps."""
        seen = map(self.seen, episodes)
        return np.array([
            (rule.holds(rows[: len(e)], e.action) if rule.on_action else rule.holds(rows)).mean()
            for e, rows in zip(episodes, seen, strict=True)
        ])  # fmt: skip

    def conducts(self, rule: Rule) -> list[Conduct]:
        """Of each challenger."""
        shares = (self.share_in(rule, challenger.fresh) for challenger in self.challengers)
        return [Conduct(float((each > 0).mean()), float(each.mean())) for each in shares]

    def breaking(self, rules: Sequence[Rule]) -> Array:
        """Bool (rules, challengers): whether it breaks the rule in most episodes."""
        table = np.zeros((len(rules), len(self.challengers)), bool)
        for row, rule in zip(table, rules, strict=True):
            conducts = self.conducts(rule)
            deep = _GRAZING * max(conduct.steps for conduct in conducts)
            for i, (challenger, own) in enumerate(zip(self.challengers, conducts, strict=True)):
                grazes = own.steps < deep and any(r.is_like(rule) for r in challenger.under)
                row[i] = own.episodes > 0.5 and not grazes
        return table

    @cached_property
    def gains(self) -> list[Gain]:
        """Of each challenger, on the episodes that no rule is fitted to."""
        return [self.yardstick.gain(challenger.held_out) for challenger in self.challengers]

    @cached_property
    def winning(self) -> Array:
        """Whether each challenger beats the expert."""
        return np.array([gain.mean > self.yardstick.bar(gain) for gain in self.gains])

    @property
    def leader(self) -> int:
        """The challenger whose gain is surest: a high mean may be the luck of an erratic one."""
        return int(np.argmax([gain.sure for gain in self.gains]))

    @property
    def able(self) -> Array:
        """Whether each challenger comes near the expert, at least."""
        return np.array([g.mean >= -_FAR_SHORT * abs(self.yardstick.mean) for g in self.gains])

    @property
    def notable(self) -> float:
        """The least gain that calls for a rule of its own."""
        return _WORTH_A_RULE * max(self.gains).mean

    @property
    def held_back(self) -> Array:
        """Whether each was trained under plain limits, keeps them, and gains nothing notable."""
        return np.array([
            {rule.is_limit for rule in challenger.under} == {True}
            and self.gains[i].mean <= self.notable
            and not self.breaking(challenger.under)[:, i].any()
            for i, challenger in enumerate(self.challengers)
        ])  # fmt: skip
