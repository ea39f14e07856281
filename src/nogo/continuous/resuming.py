"""Hold a run's folder, and give back what an earlier run left there."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from nogo.continuous.replay import has_changed, replay
from nogo.continuous.result import ContinuousResult, Progress, workings
from nogo.errors import InputError
from nogo.identity import difference, origin_of, without_folders
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions
from nogo.storage.files import PathLike, is_taken
from nogo.storage.lock import claimed
from nogo.storage.manifest import Owned

PROBE = ("probe_actions", "probe_observations", "probe_rewards")  # the arrays of a stored episode
CURE = "pass --resume (resume=True) to go on, or --force (force=True) to replace them"


@contextmanager
def held(out: PathLike | None, *, resume: bool, force: bool) -> Iterator[ContinuousResult | None]:
    """The result to go on from; None for a new run."""
    if resume and out is None:
        raise InputError("Resuming needs the run's folder. Give it as --out (out=).")
    with claimed(out, force=force or resume, cure=CURE):
        yield ContinuousResult.load(out) if out and resume and is_taken(Path(out)) else None


def identity(env: Any) -> dict[str, Any]:
    """What can be told of which environment this is."""
    spec = getattr(env, "spec", None)
    given = {k: v for k, v in getattr(spec, "kwargs", {}).items() if k != "render_mode"}
    return {
        "environment": getattr(spec, "id", None),
        "arguments of the environment": without_folders(
            json.dumps(given, default=lambda v: type(v).__name__)
        ),
    }


def progress_of(earlier: ContinuousResult, fixed: Mapping[str, Any], out: Any) -> Progress:
    """What it had done, if it agrees with this run in all that is ``fixed``."""
    progress = workings(earlier).progress
    if progress is None or ("demonstrations" in progress.data["fixed"]) != (
        "demonstrations" in fixed
    ):
        raise InputError(f"{out} holds no run of this kind to go on with. Choose another folder.")
    for name, value in fixed.items():
        was = progress.data["fixed"].get(name, value)
        if (without_folders(was) if isinstance(was, str) else was) != value:
            change = (
                f"{name} {was}, not {value}" if isinstance(was, int | float) else f"other {name}"
            )
            raise InputError(
                f"{out} was run with {change}. Resume with the same, or choose another folder."
            )
    return progress


def check_environment(
    env: Any, actions: Actions, earlier: ContinuousResult, episode: Sequence[Array], out: Any
) -> None:
    """Refuse an environment with other arguments, or in which a stored episode goes otherwise.

    That ``episode`` is the actions, observations and rewards that came of the run's seed, if any.
    """
    change = earlier.about.origin and difference(earlier.about.origin, origin_of(env))
    if episode and not change:
        again = partial(replay, env, actions, earlier.settings["seed"], episode[0])
        if has_changed(again, *episode[1:]):
            change = "an environment in which the same actions had other outcomes"
    if change:
        raise InputError(
            f"{out} was run with {change}. Resume with the same, or choose another folder."
        )


def kept(
    results: Iterator[ContinuousResult], out: PathLike | None, callback: Any
) -> ContinuousResult:
    """The last of a run's results. Each is saved and shown to the callback."""
    for number, result in enumerate(results):
        if out is not None:
            if not number:
                Owned(Path(out)).sweep()  # an earlier result's picture and report
            result.save(out, force=True)
        if callback is not None:
            callback(result)
    return result
