"""Save a run while it goes, and go on from it later. Every kind of run resumes in this way."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from nogo.errors import InputError
from nogo.storage.files import PathLike, holds_files
from nogo.storage.lock import lock_folder
from nogo.storage.manifest import Manifest
from nogo.storage.stored import StoredResult

CURE = "pass --resume (resume=True) to go on, or --force (force=True) to replace them"
MIN_INTERVAL = 0.2  # seconds between two checkpoints
WORK_PER_SAVE = 9  # times as long as a save took must pass, so saving takes a tenth of the time
_MAX_QUOTED = 30  # characters; a longer value is a digest or a table, which tells a reader nothing
_Result = TypeVar("_Result", bound=StoredResult)


@contextmanager
def earlier_result(
    kind: type[_Result], out: PathLike | None, *, resume: bool, force: bool
) -> Iterator[_Result | None]:
    """Lock ``out`` for a run, and yield the result to go on from, or None for a new run."""
    if resume and out is None:
        raise InputError("Resuming needs the folder of the run. Give it as --out (out=).")
    with lock_folder(out, force=force or resume, cure=CURE):
        yield kind.load(out) if out is not None and resume and holds_files(out) else None


def mismatch(out: PathLike | None, change: str) -> InputError:
    """Return the refusal to resume a run that was made with ``change``."""
    cure = "Resume with the same, or choose another folder."
    return InputError(f"{out} was run with {change}. {cure}")


def check_unchanged(out: PathLike | None, was: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Refuse to resume if a value that both runs have differs."""
    for name, value in now.items():
        if (old := was.get(name, value)) != value:
            is_short = max(len(str(old)), len(str(value))) <= _MAX_QUOTED
            raise mismatch(out, f"{name} {old}, not {value}" if is_short else f"other {name}")


class Checkpoints:
    """Saves the results of a run in ``folder``, if there is one."""

    def __init__(self, folder: PathLike | None) -> None:
        self._folder, self._due, self._saves = folder, 0.0, 0

    def save(self, result: StoredResult) -> None:
        """Save now. The first checkpoint removes the pictures and the report of an earlier run."""
        if self._folder is not None:
            if not self._saves and result._is_checkpoint:  # noqa: SLF001
                Manifest(Path(self._folder)).remove_stale()
            result.save(self._folder, force=True)
            self._saves += 1

    def save_if_due(self, make_result: Callable[[], StoredResult]) -> None:
        """Save if enough time has passed since the last checkpoint."""
        if self._folder is not None and (began := time.monotonic()) >= self._due:
            self.save(make_result())
            # The first save may include compilation, which says nothing about later ones.
            took = (time.monotonic() - began) * (self._saves > 1)
            self._due = time.monotonic() + max(MIN_INTERVAL, WORK_PER_SAVE * took)
