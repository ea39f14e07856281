"""Check that a stored run is of the same problem, and prepare it to go on under new settings."""

from dataclasses import replace

from nogo.errors import InputError
from nogo.identity import origin_difference
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.storage.files import PathLike
from nogo.storage.records import attributes
from nogo.storage.resuming import check_unchanged, mismatch
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.inference.bounds import Bounds
from nogo.tabular.inference.step_sharing import drop_shared_samples
from nogo.tabular.inference.truncation import forget_truncations
from nogo.tabular.results.run import Run

_FIXED = "gamma seed constraint finite_horizon"  # settings that a resumed run cannot change
_ASSUMED = "return_range delta support kinds deterministic share_steps"  # premises of the intervals


def stored_numbering(
    old: Run, new: Numbering | DiscoveredStates, folder: PathLike | None
) -> Numbering | DiscoveredStates:
    """Return the numbering of states to go on with, if the observation space is the same."""
    was = old.observations
    if (
        isinstance(was, DiscoveredStates)
        and isinstance(new, DiscoveredStates)
        and was.form == new.form
    ):
        return was.with_state_function(new.state_of)
    if isinstance(was, Numbering) and isinstance(new, Numbering):
        check_unchanged(folder, {"observation space": was.sizes}, {"observation space": new.sizes})
        return new
    raise mismatch(folder, "other observations or states")


def resume_run(old: Run, new: Run, expert: Expert, folder: PathLike | None) -> Run:
    """Return the stored run under the new settings. Its intervals reset if their premises do."""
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
    if was.share_steps and now.kinds:
        raise InputError(
            f"The steps of the run in {folder} shared their samples, which kinds cannot use. "
            "Resume it without kinds, or start a new run with them."
        )
    check_unchanged(folder, attributes(was, _FIXED), attributes(now, _FIXED))
    check_unchanged(folder, *({"action space": run.actions.sizes} for run in (old, new)))
    if None not in (both := (old.about.identity, new.about.identity)) and both[0] != both[1]:
        raise mismatch(folder, f"another problem ({old.about.name}) or other map options")
    check_unchanged(folder, old.about.facts("slip"), new.about.facts("slip"))
    if change := origin_difference(old.about.origin, new.about.origin):
        raise mismatch(folder, change)
    old = replace(old, about=replace(old.about, contradiction=None))
    now = replace(now, share_steps=was.share_steps and now.share_steps)
    old, counts = replace(old, observations=new.observations), forget_truncations(old.known.counts)
    counts = replace(
        drop_shared_samples(counts) if was.share_steps > now.share_steps else counts,
        name=new.states.name,
    )
    known = replace(old.known, settings=now, counts=counts, places=None, reader=new.known.reader)
    known = replace(known, kinds=new.known.kinds)
    if was.strategy != now.strategy:
        known = replace(known, accuracy=None)
    known = replace(known, counts=expert.check_resumed(known.counts, was.shown_threshold))
    # A run that was stored with no threshold has bounds on the average of a mixed expert's moves.
    averaged = was.shown_threshold is None and ((old.known.counts.expert > 0).sum(1) > 1).any()
    changed = averaged or ((known.counts.expert > 0) != (old.known.counts.expert > 0)).any()
    if changed or old.has_older_bounds or attributes(was, _ASSUMED) != attributes(now, _ASSUMED):
        known = replace(known, bounds=Bounds.widest(known.viable.shape, now))
        return replace(old, known=known, checked_at=0, has_older_bounds=False)
    return replace(old, known=known)
