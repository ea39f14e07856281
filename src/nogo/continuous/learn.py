"""`nogo.learn_continuous`: read what the user gave, and learn with a simulator or without."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nogo.continuous import resuming
from nogo.continuous.coordinates import Coordinates, Features, observation_size
from nogo.continuous.logs import Logs
from nogo.continuous.result import ContinuousResult
from nogo.continuous.settings import ContinuousSettings, asked_for
from nogo.errors import InputError, require_extra
from nogo.identity import origin_of
from nogo.readers.demonstrations.read import read_demonstrations, read_two_logs
from nogo.spaces.actions import actions_of
from nogo.spaces.adapter import Adapter
from nogo.spaces.mujoco import coordinate_names
from nogo.storage.files import PathLike
from nogo.storage.metadata import Metadata
from nogo.storage.resuming import earlier_result


def learn_continuous(
    env: Any,
    demos: Any,
    budget: int | None = None,
    seed: int = 0,
    *,
    others: Any = None,
    names: Sequence[str] | None = None,
    features: Features | None = None,
    coordinates: Sequence[str] | None = None,
    gamma: float | None = None,
    horizon: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    settings: ContinuousSettings | dict[str, float] | None = None,
    columns: Mapping[str, str] | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    callback: Callable[[ContinuousResult], object] | None = None,
) -> ContinuousResult:
    """Find the rules that demonstrations keep, and that better policies or other episodes break.

    Args:
        env: a Gymnasium environment with a Box observation, and finite or Box actions. With
            ``others`` it may be None; the rules are then untested, and torch is not needed.
        demos: an .npz file, a table, a Minari dataset, named arrays, or a list of episodes, each
            (observations, actions) or (observations, actions, rewards).
        budget: the most environment steps; by default 3M, or what fits in the time.
        seed: the same seed and budget give the same result, whatever the workers.
        others: episodes that break the rules or had none, in any form of ``demos``. They need no
            actions, and without ``env`` neither do the demonstrations.
        names: for the observation's numbers, and perhaps a Box action's after them.
        features: name -> function of an observation: further quantities that a rule may limit.
        coordinates: the names of those that a rule may use; by default all but clocks.
        gamma: the discount. By default 1, unless episodes end by themselves and no step costs
            anything; then 1 - 1/(the demonstrations' length).
        horizon: the most steps in an episode; by default the environment's limit.
        minutes: the most time; by default 10, or no limit if a budget is given.
        workers: the processes; by default one for each core.
        settings: the method's tuned numbers, or a dict of those to change.
        columns: role -> name, for a table whose columns are not recognised.
        out: a folder for the checkpoints and the result.
        resume: go on from what ``out`` holds.
        force: replace what it holds.
        callback: called with the result so far after each challenger.

    Returns:
        The rules, each with its price if there is a simulator.

    Raises:
        InputError: the demonstrations do not fit the environment or the others.

    >>> def drives(limit):  # each speeds up to a limit, and keeps to it
    ...     return [np.minimum(np.arange(40.0) * pace, limit)[:, None] for pace in (1, 1.2, 1.5, 2)]
    >>> print(*learn_continuous(None, drives(14), others=drives(20), names=["speed"]).rules)
    speed > 14.09
    """
    tuned = ContinuousSettings.of(settings)
    simulated = {"budget": budget, "gamma": gamma, "horizon": horizon, "minutes": minutes}
    simulated |= {"workers": workers}
    if env is None:
        if others is None:
            raise InputError("Without an environment, give others: episodes that break the rules.")
        if (
            needless := [k for k, value in simulated.items() if value is not None]
            + ["resume"] * resume
        ):
            raise InputError(f"{needless[0]} is for a simulator, and there is none. Leave it out.")
        shown, rest, actions, headings, read = read_two_logs(demos, others, names, columns)
        axes = Coordinates.of(shown[0].observation.shape[1], actions, names, features, headings)
        about = Metadata(None, log=read["log"], read=read)
    else:
        size = observation_size(env, "learn_continuous", "nogo.learn")
        require_extra("continuous", "torch", "cmaes", "cloudpickle")
        Adapter(env)  # refuses what is no single environment
        actions, name = (
            actions_of(env.action_space),
            getattr(getattr(env, "spec", None), "id", None),
        )
        axes = Coordinates.of(size, actions, names, features, coordinate_names(env))
        reading = env.observation_space, actions, axes.columns, columns
        shown, read = read_demonstrations(demos, *reading)
        rest = [] if others is None else read_demonstrations(others, *reading, are_others=True)[0]
        about = Metadata(name, log=read["log"], read=read, origin=origin_of(env))
    axes.extended(shown[0].observation)  # a faulty feature stops the run now
    logs = Logs(shown, rest, axes, actions, axes.numbers(coordinates), tuned)
    asked = asked_for(seed, coordinates, tuned)
    with earlier_result(ContinuousResult, out, resume=resume, force=force) as earlier:
        if env is None:
            return resuming.run_to_end(iter([logs.without_simulator(asked, about)]), out, callback)
        from nogo.continuous.challengers.run import challenged

        results = challenged(env, logs, asked, about, earlier, out, **simulated)  # type: ignore[arg-type]
        return resuming.run_to_end(results, out, callback)
