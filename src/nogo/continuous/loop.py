"""The rounds of appendix D.3: collect episodes, then fit rules to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nogo.continuous.collecting.deviations import Deviations
from nogo.continuous.collecting.explorers import EXPLORERS, RandomExplorer
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.episodes import joined, whole
from nogo.continuous.result import ContinuousResult, Progress
from nogo.continuous.rule import Rule
from nogo.continuous.rules.blame import Blame
from nogo.continuous.rules.fitter import Fitter
from nogo.continuous.settings import Settings
from nogo.continuous.shown import Shown
from nogo.continuous.traces import traced
from nogo.continuous.wording import number, worded
from nogo.storage.metadata import Metadata
from nogo.storage.records import to_json

_SHARES = (0.04, 0.08, 0.14, 0.22, 0.33, 0.5, 0.72, 1.0)  # of the budget, by the end of each round
_DEMONSTRATED = 0.08  # of each round, for episodes of the expert alone
_SAMPLE = 20_000  # observations kept for pictures


def _why_none(blame: Blame) -> str:
    count, best = int((~blame.own).sum()), blame.best
    if best is None:
        return f"No rule found: {count:,} deviations are too few to tell. Give a larger budget."
    gained = f"the best of {count:,} deviations gained {number(best)} on the expert"
    if best <= 2 * blame.noise:
        return (
            f"No rule found: {gained}, which is within the noise ({number(blame.noise)} an "
            "episode). A rule that costs the expert nothing leaves no trace."
        )
    return (
        f"No rule found, although {gained}. No simple region that the expert keeps out of "
        "explains it, so the expert may simply not be optimal. If you suspect a rule on some "
        "quantity, give it as a feature."
    )


@dataclass(eq=False)
class Rounds:
    """``env`` and ``history`` may hold an earlier run's, which must share what is ``fixed``."""

    env: Deviations
    coordinates: Coordinates
    settings: Settings
    about: Metadata
    fixed: dict[str, Any]
    history: list[dict[str, Any]] = field(default_factory=list)

    def _traces(self, blame: Blame, rules: list[Rule]) -> dict[str, np.ndarray]:
        chosen = {"expert": np.flatnonzero(blame.own)}
        for i, rule in enumerate(rules):
            chosen[str(i)] = np.flatnonzero(
                blame.through(rule) & (blame.advantages > rule.threshold)
            )
        return {
            name: traced([blame.episodes[i] for i in some.tolist()], self.coordinates)
            for name, some in chosen.items()
        }

    def _result(self, fitter: Fitter) -> ContinuousResult:
        env, blame, settings = self.env, fitter.blame, self.settings
        rules = worded(fitter.rules, self.coordinates, env.episodes, env.menu.actions)
        epsilon, found = fitter.accuracy(env.episodes), to_json(rules)
        earlier = [entry for entry in self.history if entry["steps"] < env.steps]
        self.history = [*earlier, {"steps": env.steps, "epsilon": epsilon, "rules": found}]
        sample = joined(env.episodes, "observation", settings["hold"])
        own = [whole(episode) for episode in env.episodes if not episode.choices]
        data, arrays = env.stored()
        return ContinuousResult(
            rules,
            env.steps,
            env.queries,
            self.history,
            settings,
            env.menu.actions,
            fitter.drift,
            sample[:: max(1, len(sample) // _SAMPLE)],
            self.about,
            [] if rules else [_why_none(blame)],
            finished=env.steps >= settings["budget"]
            or epsilon <= (settings["target_epsilon"] or 0),
            _coordinates=self.coordinates,
            _shown=Shown.of(own, np.array([episode.observation[0] for episode in env.episodes])),
            _traces=self._traces(blame, rules),
            _progress=Progress(data | {"fixed": self.fixed}, arrays),
        )

    def run(self) -> Iterator[ContinuousResult]:
        """Yield the result so far after each round. The first round deviates at random."""
        env, settings = self.env, self.settings
        rng = np.random.default_rng([settings["seed"], 3, *[env.steps] * bool(env.steps)])
        ends = [round(share * settings["budget"]) for share in _SHARES]
        explorer, fitter = RandomExplorer(env, rng), None
        # A resumed run begins with a round of no steps, which fits to what it was given.
        for until in [env.steps] * bool(env.steps) + [end for end in ends if end > env.steps]:
            env.demonstrate(env.steps + _DEMONSTRATED * (until - env.steps))
            explorer.explore(until)
            effort = 1 + (until >= ends[-1])
            if fitter is None:
                fitter = Fitter(env.episodes, env.menu, self.coordinates, settings, rng)
                explorer = EXPLORERS[settings["strategy"]](env, rng, fitter)
                effort = effort + len(self.history)
            fitter.fit(env.episodes, env.usual, effort)
            yield (result := self._result(fitter))
            if result.finished:
                return
