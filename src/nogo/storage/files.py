"""Write files whole or not at all, and never over earlier results unasked."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nogo.errors import InputError

PathLike = str | os.PathLike[str]


def _sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        _sync(scratch)
        scratch.replace(target)
        _sync(target.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", newline="\n")


@contextmanager
def staging(folder: PathLike) -> Iterator[Path]:
    """A scratch folder whose files move into ``folder`` only if the block succeeds."""
    target = Path(folder)
    existed = target.exists()
    scratch = target / f".partial-{secrets.token_hex(4)}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        # The index goes last, so that it never names a file that has not arrived.
        for file in sorted(scratch.iterdir(), key=lambda file: file.name == "result.json"):
            file.replace(target / file.name)
    finally:
        shutil.rmtree(scratch)
        if not existed and not any(target.iterdir()):
            target.rmdir()


def is_taken(folder: PathLike) -> bool:
    """Whether ``folder`` holds anything but the remains of an interrupted write."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give a folder for the results.")
    return path.is_dir() and any(not item.name.startswith(".partial-") for item in path.iterdir())


def refuse_taken(folder: PathLike, cure: str = "pass --force (force=True) to replace them") -> None:
    """Protect earlier results."""
    if is_taken(folder):
        raise InputError(f"{folder} already holds files. Choose another folder, or {cure}.")


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
