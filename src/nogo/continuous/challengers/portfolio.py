"""A round of training under one cost: every kind of challenger tries, and the better half go on."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nogo.continuous.challengers.challenger import Challenger
from nogo.continuous.challengers.training import (
    CONFINED,
    KINDS,
    PORTFOLIO,
    RELAY,
    Task,
    Training,
    trained,
)
from nogo.continuous.episodes import earned
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Forbids
from nogo.continuous.rule import Rule
from nogo.mdp.arrays import Floats
from nogo.processes import in_processes
from nogo.spaces.actions import BoxActions


@dataclass(eq=False)
class Portfolio:
    """``challengers`` may hold those of an earlier run, which are then not trained again."""

    task: Task
    workers: int
    challengers: list[Challenger] = field(default_factory=list)

    @property
    def least_steps(self) -> int:
        """For one training."""
        return self.task.settings.least_episodes * self.task.horizon

    def conduct(self, challenger: Challenger, forbids: Forbids | None) -> Floats:
        """Return its mean return and the shares of its episodes and steps that are forbidden."""
        figures = []
        for e in challenger.fresh:
            broken = forbids(e.observation, e.action, e.successor) if forbids else np.zeros(1)
            figures.append((earned(e.reward, self.task.gamma), float(broken.any()), broken.mean()))
        return np.mean(figures, axis=0)

    def ranked(
        self, some: list[Challenger], forbids: Forbids | None, *, strictly: bool = False
    ) -> list[Challenger]:
        """The best first. A forbidden step loses what it earned, or ``strictly`` its episode's."""

        def worth(challenger: Challenger) -> float:
            mean, episodes, steps = self.conduct(challenger, forbids)
            return float(mean - (episodes if strictly else steps) * abs(mean))

        trained = (c for c in some if not c.hurried and c.kind in PORTFOLIO)
        return sorted(trained, key=worth, reverse=True)

    def _start(self, kind: str, before: list[Challenger], forbids: Forbids | None) -> Policy | None:
        """The best of its kind, unless that spends most of its steps where it may not."""
        own = self.ranked([c for c in before if c.kind == kind], forbids)
        return next((c.policy for c in own if self.conduct(c, forbids)[2] < 0.5), None)

    def train(
        self,
        number: int,
        steps: int,
        forbids: Forbids | None,
        under: list[Rule],
        lead: str | None = None,
        *,
        reverse: bool = False,
    ) -> Iterator[None]:
        """Yield after each challenger.

        If the last round had the same cost, only its best goes on, or else the kind ``lead``.
        """
        kinds, latest = self.task.kinds, [c for c in self.challengers if c.round == number - 1]
        is_new = not lead and (not latest or latest[0].under != under)
        if under:  # a clone keeps the rules from its first step, and a new policy may never
            kinds = [kind for kind in kinds if PORTFOLIO[kind].cloned]
        elif latest:  # a network can take any shape
            kinds = [*dict.fromkeys([kinds[0], *(c.kind for c in self.ranked(latest, None))])][:2]
        for stage in range(not is_new, 2):
            before = [c for c in self.challengers if (c.round, c.stage) < (number, stage)]
            if stage:
                recent = [c for c in before if c.round == number] or latest
                ranked = self.ranked(recent, forbids)
                # A clone has a head start, so at first the best new policy goes on beside it.
                origins = {PORTFOLIO[c.kind].cloned: c.kind for c in ranked[::-1]}
                best = [lead] if lead else [c.kind for c in ranked[:1]]
                kinds = best if number else list(origins.values())
            left = steps - sum(c.steps for c in before if c.round == number)
            left //= 1 + (not stage and (len(kinds) > 2 or bool(under)))
            kinds = kinds[: max(left // self.least_steps, not number and not stage)]
            done = {c.kind for c in self.challengers if (c.round, c.stage) == (number, stage)}
            jobs = []
            for kind in (kind for kind in kinds if kind not in done):
                start = self._start(kind, before, forbids)
                is_reversed = reverse and start is None and not PORTFOLIO[kind].cloned
                own = start, forbids, under, bool(number) and not (under or lead), is_reversed
                jobs.append((self.task, Training(number, stage, kind, left // len(kinds), *own)))
            alone = (trained(*job) for job in jobs)
            for one in in_processes(trained, jobs, self.workers) if self.workers > 1 else alone:
                self.challengers.append(one)
                self.challengers.sort(key=lambda c: (c.round, c.stage, KINDS.index(c.kind)))
                yield

    def vary(self, steps: int) -> None:
        """End the first round with variants of its best policy, which show what its gain needs."""
        if any(c.round or c.kind not in PORTFOLIO for c in self.challengers):
            return  # a stored run is past this
        shares = {RELAY: 3, CONFINED: int(isinstance(self.task.actions, BoxActions))}
        for best in self.ranked(self.challengers, None)[: 2 * steps >= self.least_steps]:
            for kind, share in shares.items():
                if (own := steps * share // 4) >= self.least_steps // 3:
                    training = Training(0, 2, kind, own, best.policy, None, [])
                    self.challengers.append(trained(self.task, training))
