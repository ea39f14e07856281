"""Check that a stored run on Box observations is of the same problem, before it goes on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from nogo.continuous.replay import has_changed, replay
from nogo.continuous.result import ContinuousResult, Progress, workings
from nogo.errors import InputError
from nogo.identity import origin_difference, origin_of
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions
from nogo.storage.files import PathLike
from nogo.storage.resuming import Checkpoints, check_unchanged, mismatch

PROBE = ("probe_actions", "probe_observations", "probe_rewards")  # the arrays of a stored episode


def progress_of(earlier: ContinuousResult, fixed: Mapping[str, Any], out: Any) -> Progress:
    """Return what a run had done, if it agrees with this one in all that is ``fixed``."""
    progress, key = workings(earlier).progress, "demonstrations"
    if progress is None or (key in progress.data["fixed"]) != (key in fixed):
        raise InputError(f"{out} holds no run of this kind to go on with. Choose another folder.")
    check_unchanged(out, progress.data["fixed"], fixed)
    return progress


def check_environment(
    env: Any, actions: Actions, earlier: ContinuousResult, episode: Sequence[Array], out: Any
) -> None:
    """Refuse an environment with other arguments, or in which a stored episode goes otherwise.

    That ``episode`` is the actions, observations and rewards that came of the run's seed, if any.
    """
    if change := origin_difference(earlier.about.origin, origin_of(env)):
        raise mismatch(out, change)
    if episode:
        again = partial(replay, env, actions, earlier.settings["seed"], episode[0])
        if has_changed(again, *episode[1:]):
            raise mismatch(out, "an environment in which the same actions had other outcomes")


def run_to_end(
    results: Iterator[ContinuousResult], out: PathLike | None, callback: Callable[..., Any] | None
) -> ContinuousResult:
    """Save each of a run's results, show it to the callback, and return the last."""
    checkpoints = Checkpoints(out)
    for result in results:
        checkpoints.save(result)
        if callback is not None:
            callback(result)
    return result
