"""The rounds of appendix D.3: collect episodes, then fit rules to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nogo.continuous.coordinates import Coordinates
from nogo.continuous.episodes import evenly, joined
from nogo.continuous.logs import FEATURE, Logs
from nogo.continuous.on_call.density import Density
from nogo.continuous.on_call.deviations import Deviations
from nogo.continuous.on_call.explorers import EXPLORERS, Beliefs, at_random
from nogo.continuous.on_call.gains import Gains
from nogo.continuous.on_call.values import Critic
from nogo.continuous.result import ContinuousResult, Progress, workings
from nogo.continuous.rule import RuleCost
from nogo.continuous.wording import number
from nogo.mdp.arrays import Array
from nogo.mdp.paper import visited_accuracy
from nogo.storage.metadata import Metadata
from nogo.storage.records import to_json

_ENDS = (0.04, 0.08, 0.14, 0.22, 0.33, 0.5, 0.72, 1.0)  # of the rounds, which grow by about half
_DEMONSTRATED = 0.08  # of each round, for episodes of the expert alone
_LATEST = 200  # episodes, whose visits stand for the explorer's


def _why_none(gains: Gains) -> str:
    count, best = int((~gains.own).sum()), gains.best
    if best is None:
        return f"Nothing is known yet: {count:,} deviations are too few. Give a larger budget."
    gained = f"the best of {count:,} deviations gained {number(best)}"
    if gains.beaten:
        return (
            f"Something beats the expert, and no rule explains it: {gained}. The expert may simply "
            f"not be optimal. {FEATURE}"
        )
    return (
        f"Nothing beats the expert, so no rule shows: {gained}, which is within the noise "
        f"({number(gains.noise)} an episode). A rule that costs the expert nothing leaves no trace."
    )


@dataclass(eq=False)
class Rounds:
    """``env`` and ``history`` may hold an earlier run's, which must share what is ``fixed``."""

    env: Deviations
    coordinates: Coordinates
    chosen: list[int] | None
    about: Metadata
    fixed: dict[str, Any]
    history: list[dict[str, Any]] = field(default_factory=list)

    def _accuracy(self, density: Density) -> float:
        """ε_k, with the visits of the latest episodes."""
        latest, asked = self.env.episodes[-_LATEST:], self.env.asked
        visits = np.concatenate([asked["gamma"] ** np.arange(len(episode)) for episode in latest])
        widths = density.width(joined(latest, "observation"), asked["delta"])
        taken = widths[np.arange(visits.size), self.env.menu.cells(joined(latest, "action"))]
        return visited_accuracy(visits / len(latest), taken)

    def _result(self, gains: Gains, epsilon: float, rng: np.random.Generator) -> ContinuousResult:
        env, asked, bags = self.env, self.env.asked, gains.bags()
        own = [episode for episode in env.episodes if not episode.end]
        logs = Logs(own, [], self.coordinates, env.menu.actions, self.chosen, env.settings)
        found = logs.selection(bags, [rows[0] for rows in gains.tables], rng, gains.recoveries())
        rules, suspects = gains.tested([candidate.rule for candidate in found.rules])
        suspects += found.suspects
        entry = {"steps": env.steps, "epsilon": epsilon, "rules": to_json(logs.worded(rules))}
        self.history = [*(old for old in self.history if old["steps"] < env.steps), entry]
        data, arrays = env.stored()
        return logs.result(
            rules,
            suspects,
            bags,
            evenly(env.episodes, env.settings.fit_updates * env.settings.minibatch / 2),
            steps=env.steps,
            expert_queries=env.queries,
            history=self.history,
            settings=asked,
            about=self.about,
            notes=[*logs.rivals(found, rules)] if rules else [_why_none(gains)],
            beaten=None if gains.best is None else gains.beaten,
            finished=env.steps >= asked["budget"] or epsilon <= (asked["target_epsilon"] or 0),
            _progress=Progress(data | {"fixed": self.fixed}, arrays),
        )

    def run(self) -> Iterator[ContinuousResult]:
        """Yield the result so far after each round. The first round deviates at random."""
        env, asked, beliefs, tables = self.env, self.env.asked, None, list[Array]()
        rng = np.random.default_rng([asked["seed"], 3, *[env.steps] * bool(env.steps)])
        ends = [round(share * asked["budget"]) for share in _ENDS]
        # A resumed run begins with a round of no steps, which fits to what it was given.
        for until in [env.steps] * bool(env.steps) + [end for end in ends if end > env.steps]:
            env.demonstrate(env.steps + _DEMONSTRATED * (until - env.steps))
            if beliefs is None:
                at_random(env, until, None, rng)
                seen = joined(env.episodes, "observation")
                density = Density(seen, env.menu.size, rng)
                critic = Critic(env, seen)
            else:
                EXPLORERS[asked["strategy"]](env, until, beliefs, rng)
            if new := env.episodes[len(tables) :]:
                cells = env.menu.cells(joined(new, "action", asked["hold"]))
                density.update(joined(new, "observation", asked["hold"]), cells)
                tables += map(self.coordinates.table, new)
            # A truncated episode's return leans on V, so a new V is fitted twice.
            for _ in range(1 + (beliefs is None)):
                critic.fit(env.episodes)
            gains = Gains(env, env.episodes, tables, critic.advantages(env.episodes))
            yield (result := self._result(gains, self._accuracy(density), rng))
            if result.finished:
                return
            cost = RuleCost(result.rules, self.coordinates)
            beliefs = Beliefs(density, critic, cost, workings(result).drift, result.sample)
