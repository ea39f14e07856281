"""Keep a run on disk while it goes, and pick it up again."""

import time
from dataclasses import replace
from pathlib import Path

from nogo.errors import InputError
from nogo.identity import difference
from nogo.spaces.discovered import Met
from nogo.spaces.numbering import Numbering
from nogo.storage.files import PathLike
from nogo.storage.manifest import Owned
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.inference.certificate import Bounds
from nogo.tabular.inference.step_sharing import unshared
from nogo.tabular.inference.truncation import reopened
from nogo.tabular.results.result import Result
from nogo.tabular.results.run import Run

LEAST_INTERVAL = 0.2  # seconds
_WORK_PER_SAVE = 9  # times as long as the save, which then takes a tenth of the time
_FIXED = ("gamma", "seed", "constraint", "finite_horizon")
_BEHIND_BOUNDS = ("return_range", "delta", "support", "deterministic", "share_steps")


class Checkpoints:
    """Saves a run in ``folder``, if there is one."""

    def __init__(self, folder: PathLike | None) -> None:
        self._folder = folder
        self._due = 0.0

    def save(self, result: Result) -> None:
        """Save now."""
        if self._folder is not None:
            if not self._due and result.stopped == "running":
                Owned(Path(self._folder)).sweep()  # an earlier result's pictures and report
            result.save(self._folder, force=True)

    def offer(self, run: Run, *, now: bool = False) -> None:
        """Save if it is time to."""
        began = time.monotonic()
        if self._folder is not None and (now or began >= self._due):
            self.save(Result.of(run, "running"))
            ended = time.monotonic()
            # The first saves may include compilation, which says nothing about later ones.
            took = ended - began if run.known.iteration > 1 else 0.0
            self._due = ended + max(LEAST_INTERVAL, _WORK_PER_SAVE * took)


def stored_numbering(old: Run, new: Numbering | Met, folder: PathLike | None) -> Numbering | Met:
    """The numbering to go on with, if the observations are of the same space."""
    was = old.observations
    if isinstance(was, Met) and isinstance(new, Met) and was.form == new.form:
        return was.told_by(new.state_of)
    if isinstance(was, Numbering) and isinstance(new, Numbering):
        if was.sizes == new.sizes:
            return new
        change = f"observation space {was.sizes}, not {new.sizes}"
    else:
        change = "other observations or states"
    raise _differs(folder, change)


def _differs(folder: PathLike | None, change: str) -> InputError:
    return InputError(
        f"{folder} was run with {change}. Resume with the same, or choose another folder."
    )


def continued(old: Run, new: Run, expert: Expert, folder: PathLike | None) -> Run:
    """The stored run under the new settings, if they describe the same problem."""
    if old.about.log_in_doubt:
        raise InputError(
            f"{folder} ended in a contradiction, and its counts hold a log that may be the cause. "
            "Start a new run without declaring the same dynamics."
        )
    if old.about.fault and new.known.settings.return_range is not None:
        raise InputError(
            f"The samples in {folder} cannot be certified. {old.about.fault} Then start a new run."
        )
    was, now = old.known.settings, new.known.settings
    pairs = {name: (getattr(was, name), getattr(now, name)) for name in _FIXED}
    pairs["action space"] = old.actions.sizes, new.actions.sizes
    for name in ("identity", "slip"):
        if None not in (both := (getattr(old.about, name), getattr(new.about, name))):
            pairs[name] = both
    for name, (before, after) in pairs.items():
        if before != after:
            change = f"{name} {before}, not {after}"
            if name == "identity":
                change = f"another problem ({old.about.name}) or other map options"
            raise _differs(folder, change)
    origins = old.about.origin, new.about.origin
    if origins[0] and origins[1] and (other := difference(origins[0], origins[1])):
        raise _differs(folder, other)
    old = replace(old, about=replace(old.about, contradiction=None))
    now = replace(now, share_steps=was.share_steps and now.share_steps)
    old, counts = replace(old, observations=new.observations), reopened(old.known.counts)
    counts = replace(
        unshared(counts) if was.share_steps > now.share_steps else counts, name=new.states.name
    )
    known = replace(old.known, settings=now, counts=counts, places=None)
    if was.strategy != now.strategy:
        known = replace(known, accuracy=None)
    known = replace(known, counts=expert.resumed(known.counts, was.shown_threshold))
    # A run that was stored with no threshold has bounds on the average of a mixed expert's moves.
    averaged = was.shown_threshold is None and ((old.known.counts.expert > 0).sum(1) > 1).any()
    changed = averaged or ((known.counts.expert > 0) != (old.known.counts.expert > 0)).any()
    if changed or any(getattr(was, name) != getattr(now, name) for name in _BEHIND_BOUNDS):
        known = replace(known, bounds=Bounds.widest(known.viable.shape, now))
        return replace(old, known=known, checked_at=0)
    return replace(old, known=known)
