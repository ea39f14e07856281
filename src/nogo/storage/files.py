"""Write files whole or not at all, and never over earlier results unasked."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nogo.errors import InputError

PathLike = str | os.PathLike[str]
LIST, LOCK, PENDING = ".nogo-files", ".nogo-lock", ".nogo-pending"
SCRATCH = r"\.partial-[0-9a-f]{8}(-|$)"


def _scratch_name() -> str:
    return f".partial-{secrets.token_hex(4)}"


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A scratch path that takes the place of ``path`` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f"{_scratch_name()}-{target.name}")
    try:
        yield scratch
        sync(scratch)
        scratch.replace(target)
        sync(target.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, encoding: str = "utf-8") -> None:
    """Write text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding, "backslashreplace", newline="\n")


def rewrite(path: Path, content: bytes) -> None:
    """Give a user's file new content. It keeps its links, its mode and, if it may, its owner."""
    if not (target := path.resolve()).exists():
        with atomic_path(target) as scratch:
            scratch.write_bytes(content)
    elif (status := target.stat()).st_nlink > 1:  # a new file would part it from its other names
        with target.open("r+b") as stream:
            stream.write(content)
            stream.truncate()
    else:
        with atomic_path(target) as scratch:
            scratch.touch(0o600)
            scratch.write_bytes(content)
            with suppress(OSError, AttributeError):
                os.chown(scratch, status.st_uid, status.st_gid)
            shutil.copymode(target, scratch)


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """A folder within ``folder`` that lasts as long as the block."""
    scratch = folder / _scratch_name()
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def holds_files(folder: PathLike) -> bool:
    """Whether ``folder`` holds anything but the remains of an interrupted write."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give a folder for the results.")
    names = {item.name for item in path.iterdir()} if path.is_dir() else set()
    return any(not re.match(rf"{SCRATCH}|\.partial-arrays", name) for name in names - {LIST, LOCK})


def refuse_existing(folder: PathLike, cure: str) -> None:
    """Protect earlier results."""
    if holds_files(folder):
        raise InputError(f"{folder} already holds files. Choose another folder, or {cure}.")


def escape_formula(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
