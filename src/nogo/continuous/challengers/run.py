"""Set up a run with a simulator: its horizon, discount and budget, and what it goes on from."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from nogo.continuous import resuming
from nogo.continuous.challengers.baseline import endings, time_limit
from nogo.continuous.challengers.challenger import Challenger
from nogo.continuous.challengers.findings import Findings
from nogo.continuous.challengers.portfolio import Portfolio
from nogo.continuous.challengers.probe import Probe
from nogo.continuous.challengers.rounds import Rounds
from nogo.continuous.challengers.training import Task
from nogo.continuous.episodes import evenly, joined
from nogo.continuous.logs import Logs
from nogo.continuous.result import ContinuousResult
from nogo.continuous.settings import Asked, AskedOfDemonstrations
from nogo.errors import InputError, number_in, whole_number
from nogo.identity import digest
from nogo.spaces.trajectories import Trajectories
from nogo.storage.metadata import Metadata

MINUTES = 10.0
# The default is the most that fits the time. It is round, so that the next run has the same.
_BUDGETS = (3_000_000, 2_000_000, 1_000_000, 500_000, 250_000, 100_000, 50_000, 20_000, 5_000, 0)
_LEARNING = 100e-6  # seconds for each step, beyond the environment's own
_TRAINING = 0.85  # of the time is for challengers, and the rest for the last fit
_CLONED = 100_000  # of the expert's steps: a clone learns no more from further ones
_LEAST_EPISODES = 30  # of the longest kind, in a budget
_LONGER = 3  # times the longest demonstration: the horizon where the environment states none


def _gamma(shown: Sequence[Trajectories], horizon: int, probe: Probe) -> float:
    """Where episodes end by themselves and time is free, only a discount makes a detour dear."""
    ending = np.mean(endings(shown, horizon, can_end=True)[0]) > 0.5
    usual = max(float(np.mean(list(map(len, shown)))), 2.0)
    return round(1 - 1 / usual, 5) if ending and not probe.charges else 1.0


def _budget(asked: int | None, minutes: float | None, horizon: int, probe: Probe) -> int:
    least = _LEAST_EPISODES * horizon
    if asked is not None or minutes is None:
        if (budget := whole_number("budget", asked, 1)) < least:
            raise InputError(
                f"budget is {budget:,}, and an episode may take {horizon:,} steps. Give {least:,} "
                "or more, or a shorter horizon."
            )
        return budget
    side_by_side = min(probe.workers, 2) ** 0.5  # a stage has two challengers, or only one
    affordable = 60 * minutes * _TRAINING * side_by_side / (probe.pace + _LEARNING)
    if (budget := next(b for b in _BUDGETS if b <= affordable)) < least:
        raise InputError(
            f"A step takes {1e3 * probe.pace:.2g} ms, so {minutes:g} minutes do not allow the "
            f"{least:,} steps that are needed at the least. Give more minutes, or a budget."
        )
    return budget


def _digest(episodes: Sequence[Trajectories]) -> str:
    """Of about as many steps as are cloned. Stored runs round the count down, unlike `evenly`."""
    count = int(len(episodes) * min(1, _CLONED / sum(map(len, episodes)))) or 1
    some = [episodes[i] for i in np.linspace(0, len(episodes) - 1, count).astype(int)]
    return hashlib.sha256(
        b"".join(joined(some, n).tobytes() for n in ("observation", "action"))
    ).hexdigest()


def challenged(
    env: Any,
    logs: Logs,
    asked: Asked,
    about: Metadata,
    earlier: ContinuousResult | None,
    out: Any,
    *,
    budget: int | None,
    gamma: float | None,
    horizon: int | None,
    minutes: float | None,
    workers: int | None,
) -> Iterator[ContinuousResult]:
    """Check the arguments of `nogo.learn_continuous`, and return its results as they come."""
    began, shown = time.time(), logs.demonstrations
    if horizon is None:
        stated = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        horizon = stated or time_limit(shown) or max(map(len, shown)) * _LONGER
    horizon = whole_number("horizon", horizon, 1)
    if minutes is not None or budget is None:
        minutes = number_in("minutes", MINUTES if minutes is None else minutes, 0, np.inf, "(]")
    task = Task(env, logs.actions, horizon, evenly(shown, _CLONED), asked["seed"], logs.settings)
    probe = Probe.of(
        task, whole_number("workers", joblib.cpu_count() if workers is None else workers, 1)
    )
    gamma = number_in(
        "gamma", _gamma(shown, horizon, probe) if gamma is None else gamma, 0, 1, "(]"
    )
    budget = earlier.settings.get("budget") if earlier and budget is None else budget
    budget = _budget(budget, minutes, horizon, probe)
    deadline = np.inf if minutes is None else began + 60 * minutes * _TRAINING
    portfolio = Portfolio(replace(task, gamma=gamma, deadline=deadline), probe.workers)
    fixed: dict[str, Any] = {"seed": asked["seed"], "gamma": gamma, "horizon": horizon}
    fixed |= {"demonstrations": _digest(shown), "features": [*logs.coordinates.features]}
    fixed |= {"rewards of the demonstrations": digest([episode.reward for episode in shown])}
    if earlier is not None:
        data, arrays = resuming.progress_of(earlier, fixed, out)
        tried = [arrays[part] for part in resuming.PROBE if part in arrays]
        resuming.check_environment(env, logs.actions, earlier, tried, out)
        stored = enumerate(data["challengers"])
        every = (Challenger.restored(logs.actions, one, arrays, f"{i}_") for i, one in stored)
        portfolio.challengers += [challenger for challenger in every if not challenger.hurried]
    full: AskedOfDemonstrations = {
        "gamma": gamma,
        "budget": budget,
        "minutes": minutes,
        "horizon": horizon,
        **asked,
    }
    return Findings(
        Rounds(portfolio, logs, budget - probe.steps), probe, full, about, fixed
    ).results()
