"""`nogo.learn_continuous`: check what the user gave, and hold the contest."""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from nogo.continuous import resuming
from nogo.continuous.coordinates import Coordinates, Features, observation_size
from nogo.continuous.result import ContinuousResult
from nogo.continuous.settings import ContestSettings
from nogo.continuous.trends import time_limit
from nogo.errors import InputError, number_in, require_extra, warn, whole_number
from nogo.identity import digest, origin_of
from nogo.spaces.actions import actions_of
from nogo.spaces.adapter import Adapter
from nogo.spaces.mujoco import coordinate_names
from nogo.storage.files import PathLike
from nogo.storage.metadata import Metadata
from nogo.storage.resuming import earlier_result

if TYPE_CHECKING:
    from nogo.continuous.collecting.crew import Crew
    from nogo.continuous.findings import Findings
    from nogo.readers.demonstrations.episode import Demonstration

MINUTES = 10.0
# The default is the most that fits the time. It is round, so that the next run has the same.
_BUDGETS = (3_000_000, 2_000_000, 1_000_000, 500_000, 250_000, 100_000, 50_000, 20_000, 5_000, 0)
_LEARNING = 60e-6  # seconds for each step, beyond the environment's own
_TRAINING, _BUSY = 0.85, 0.8  # of the time is for challengers, and of that no worker idles
_LEAST_EPISODES = 30  # of the longest kind, in a budget
_LONGER = 3  # times the longest demonstration: the horizon where the environment states none


def _horizon(env: Any, shown: Sequence["Demonstration"]) -> int:
    stated = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    return int(stated or time_limit(shown) or max(map(len, shown)) * _LONGER)


def _gamma(shown: Sequence["Demonstration"], horizon: int, crew: "Crew") -> float:
    """Where episodes end by themselves and time is free, only a discount makes a detour dear."""
    from nogo.continuous.rules.endings import Endings

    ending = np.mean(Endings.of(shown, horizon, can_end=True).ended) > 0.5
    usual = max(float(np.mean(list(map(len, shown)))), 2.0)
    return round(1 - 1 / usual, 5) if ending and not crew.charges else 1.0


def _budget(asked: int | None, minutes: float | None, horizon: int, crew: "Crew") -> int:
    least = _LEAST_EPISODES * horizon
    if asked is not None or minutes is None:
        if (budget := whole_number("budget", asked, 1)) < least:
            raise InputError(
                f"budget is {budget:,}, and an episode may take {horizon:,} steps. Give {least:,} "
                "or more, or a shorter horizon."
            )
        return budget
    side_by_side = min(crew.workers, 2)  # a round may have no more than two challengers
    affordable = 60 * minutes * _TRAINING * _BUSY * side_by_side / (crew.pace + _LEARNING)
    if (budget := next(b for b in _BUDGETS if b <= affordable)) < least:
        raise InputError(
            f"A step takes {1e3 * crew.pace:.2g} ms, so {minutes:g} minutes do not allow the "
            f"{least:,} steps that are needed at the least. Give more minutes, or a budget."
        )
    return budget


def _results(findings: "Findings") -> Iterator[ContinuousResult]:
    from nogo.continuous.mismatch import mismatches

    contest = findings.contest
    for judged in contest.run():
        if judged and len(contest.standings) == 1:
            for message in mismatches(contest.standings[0]):
                warn(message)
        yield findings.result(finished=False)
    yield findings.result(finished=True)


def learn_continuous(
    env: Any,
    demos: Any,
    budget: int | None = None,
    seed: int = 0,
    *,
    names: Sequence[str] | None = None,
    features: Features | None = None,
    gamma: float | None = None,
    horizon: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    columns: Mapping[str, str] | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    callback: Callable[[ContinuousResult], object] | None = None,
) -> ContinuousResult:
    """Find the rules that demonstrations keep at a loss, by training policies to beat them.

    Args:
        env: a Gymnasium environment with a Box observation, and finite or Box actions.
        demos: an .npz file, a table, a Minari dataset, named arrays, or a list of episodes, each
            (observations, actions) or (observations, actions, rewards).
        budget: the most environment steps; by default 3M, or what fits in the time.
        seed: the same seed and budget give the same result, whatever the workers.
        names: for the observation's numbers, and perhaps a Box action's after them.
        features: name -> function of an observation: further quantities that a rule may limit.
        gamma: the discount. By default 1, unless episodes end by themselves and no step costs
            anything; then 1 - 1/(the demonstrations' length).
        horizon: the most steps in an episode; by default the environment's limit.
        minutes: the most time; by default 10, or no limit if a budget is given.
        workers: the processes; by default one for each core.
        columns: role -> name, for a table whose columns are not recognised.
        out: a folder for the checkpoints and the result.
        resume: go on from what ``out`` holds.
        force: replace what it holds.
        callback: called with the result so far after each challenger.

    Returns:
        The rules, each with its price.

    Raises:
        InputError: the demonstrations do not fit the environment.

    >>> env, episode = gym.make("Pendulum-v1"), (np.tile([1.0, 0, 0], (200, 1)), np.zeros((200, 1)))
    >>> learn_continuous(env, [episode], budget=8000, workers=1).certified
    False
    """
    began, size = time.time(), observation_size(env, "learn_continuous", "nogo.learn")
    require_extra("continuous", "torch", "cmaes", "cloudpickle")
    Adapter(env)  # refuses what is no single environment
    from nogo.continuous.challenger import Challenger
    from nogo.continuous.collecting.crew import Crew
    from nogo.continuous.collecting.stints import Ground
    from nogo.continuous.contest import Contest
    from nogo.continuous.findings import Findings
    from nogo.readers.demonstrations.read import read_demonstrations

    actions, seed = actions_of(env.action_space), whole_number("seed", seed)
    coordinates = Coordinates.of(size, actions, names, features, coordinate_names(env))
    shown, read = read_demonstrations(
        demos, env.observation_space, actions, coordinates.columns, columns
    )
    coordinates.extended(shown[0].observation)  # a faulty feature stops the run now
    horizon = whole_number("horizon", _horizon(env, shown) if horizon is None else horizon, 1)
    if minutes is not None or budget is None:
        minutes = number_in("minutes", MINUTES if minutes is None else minutes, 0, np.inf, "(]")
    workers = whole_number("workers", joblib.cpu_count() if workers is None else workers, 1)
    ground = Ground.of(env, actions, horizon, shown)
    with earlier_result(ContinuousResult, out, resume=resume, force=force) as earlier:
        crew = Crew.for_ground(ground, workers, seed)
        budget = earlier.settings["budget"] if earlier and budget is None else budget
        gamma = _gamma(shown, horizon, crew) if gamma is None else gamma
        settings: ContestSettings = {
            "gamma": number_in("gamma", gamma, 0, 1, "(]"),
            "budget": _budget(budget, minutes, horizon, crew),
            "minutes": minutes,
            "horizon": horizon,
            "seed": seed,
        }
        deadline = np.inf if minutes is None else began + 60 * minutes * _TRAINING
        ground = replace(ground, gamma=settings["gamma"], deadline=deadline)
        contest = Contest(ground, crew, shown, coordinates, settings)
        name = getattr(getattr(env, "spec", None), "id", None)
        fixed: dict[str, Any] = {"seed": seed, "gamma": settings["gamma"], "horizon": horizon}
        fixed |= {
            "demonstrations": hashlib.sha256(
                ground.seen.tobytes() + ground.taken.tobytes()
            ).hexdigest(),
            "rewards of the demonstrations": digest([episode.reward for episode in shown]),
            "features": [*coordinates.features],
        }
        if earlier is not None:
            data, arrays = resuming.progress_of(earlier, fixed, out)
            probe = [arrays[part] for part in resuming.PROBE if part in arrays]
            resuming.check_environment(env, actions, earlier, probe, out)
            for i, one in enumerate(data["challengers"]):
                contest.challengers.append(Challenger.restored(actions, one, arrays, f"{i}_"))
        about = Metadata(name, log=read["log"], read=read, origin=origin_of(env))
        findings = Findings(contest, about, fixed)
        return resuming.run_to_end(_results(findings), out, callback)
