"""One run at a time in a folder. The system frees the lock of a run that dies."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nogo.errors import InputError
from nogo.storage.files import LOCK, SCRATCH, PathLike, holds_files, refuse_existing
from nogo.storage.manifest import INDEX, Manifest, finish_save, foreign_file_error


@contextmanager
def _hold_lock(folder: Path, wait: float) -> Iterator[None]:
    file, lock = folder / LOCK, FileLock(folder.resolve() / LOCK, is_singleton=True)
    if lock.is_locked:  # by this thread, whose run saves as it goes
        yield
        return
    if file.is_dir() or file.is_symlink() or (file.exists() and file.stat().st_size):
        raise foreign_file_error(file)
    with ExitStack() as undo:
        for new in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            new.mkdir(exist_ok=True)
            undo.callback(_remove, new)
        try:
            undo.enter_context(lock.acquire(timeout=wait))
        except Timeout:
            raise InputError(
                f"Another run is writing to {folder}. Wait for it, or choose another folder."
            ) from None
        undo.callback(_remove, file)
        for left in folder.iterdir():
            if re.match(SCRATCH, left.name):
                shutil.rmtree(left) if left.is_dir() else left.unlink(missing_ok=True)
        finish_save(folder)
        yield


def _remove(path: Path) -> None:
    """A lock file, or a folder if nothing came to lie in it."""
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()


@contextmanager
def lock_folder(
    folder: PathLike | None,
    names: Iterable[str] = (),
    *,
    force: bool = True,
    cure: str = "pass --force (force=True) to replace them",
    wait: float = 0.0,
) -> Iterator[None]:
    """Hold ``folder``, if there is one, for a run. What would stop its saving stops it now.

    Args:
        folder: where the run will be saved.
        names: the files that it will write beside the index.
        force: whether the folder may hold files already.
        cure: what to advise if it does.
        wait: the seconds to wait for another run.
    """
    if folder is None:
        yield
        return
    holds_files(path := Path(folder))  # refuses a file
    with _hold_lock(path, wait):
        if not force:
            refuse_existing(path, cure)
        Manifest(path).check([INDEX, *names])
        yield
