"""One run at a time in a folder. The system frees the lock of a run that dies."""

import re
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nogo.errors import InputError
from nogo.storage.files import LOCK, SCRATCH, PathLike, is_taken, refuse_taken
from nogo.storage.manifest import INDEX, Owned, finish_save, not_ours

_held: set[tuple[Path, int]] = set()  # by which thread, so that a run may save as it goes


@contextmanager
def _locked(folder: Path, wait: float) -> Iterator[None]:
    file, mine = folder / LOCK, (folder.resolve(), threading.get_ident())
    if mine in _held:
        yield
        return
    if file.is_dir() or file.is_symlink() or (file.exists() and file.stat().st_size):
        raise not_ours(file)
    with ExitStack() as undo:
        for new in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            new.mkdir(exist_ok=True)
            undo.callback(_remove, new)
        try:
            undo.enter_context(FileLock(file, timeout=wait))
        except Timeout:
            raise InputError(
                f"Another run is writing to {folder}. Wait for it, or choose another folder."
            ) from None
        undo.callback(_remove, file)
        _held.add(mine)
        undo.callback(_held.remove, mine)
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
def claimed(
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
    is_taken(path := Path(folder))  # refuses a file
    with _locked(path, wait):
        if not force:
            refuse_taken(path, cure)
        Owned(path).check([INDEX, *names])
        yield
