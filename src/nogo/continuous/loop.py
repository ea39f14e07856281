"""The rounds of appendix D.3: collect episodes, then fit rules to them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nogo.continuous import rules
from nogo.continuous.collecting.deviations import Deviations
from nogo.continuous.collecting.explorers import EXPLORERS, RandomExplorer
from nogo.continuous.fitting.fitter import Fitter, joined
from nogo.continuous.result import ContinuousResult
from nogo.continuous.settings import Settings
from nogo.storage.stored import named

_SHARES = (0.04, 0.08, 0.14, 0.22, 0.33, 0.5, 0.72, 1.0)  # of the budget, by the end of each round
_DEMONSTRATED = 0.08  # of each round, for episodes of the expert alone
_SAMPLE = 20_000  # observations kept for pictures


def rounds(env: Deviations, settings: Settings) -> Iterator[ContinuousResult]:
    """Yield the result so far after each round. The first round deviates at random."""
    rng, history = np.random.default_rng([settings["seed"], 3]), list[dict[str, Any]]()
    explorer, fitter = RandomExplorer(env, rng), None
    for share in _SHARES:
        until = round(share * settings["budget"])
        env.demonstrate(env.steps + _DEMONSTRATED * (until - env.steps))
        explorer.explore(until)
        if fitter is None:
            fitter = Fitter(env.episodes, env.actions.size, settings, rng)
            explorer = EXPLORERS[settings["strategy"]](env, rng, fitter)
        fitter.fit(env.episodes, env.usual, last=share == 1)

        epsilon = fitter.accuracy(env.episodes)
        found = [named(rule, rules.STORED) for rule in fitter.rules]
        history = [*history, {"steps": env.steps, "epsilon": epsilon, "rules": found}]
        sample = joined(env.episodes, "observation", settings["hold"])
        model = env.actions, fitter.drift, sample[:: max(1, len(sample) // _SAMPLE)]
        yield ContinuousResult(fitter.rules, env.steps, env.queries, history, settings, *model)
        if env.steps >= settings["budget"] or epsilon <= (settings["target_epsilon"] or 0):
            return
