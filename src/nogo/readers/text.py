"""A user's file, and its bytes as text."""

from pathlib import Path

import charset_normalizer

from nogo import limits
from nogo.errors import InputError
from nogo.storage.files import PathLike

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def existing(path: PathLike, most: int = limits.FILE_BYTES) -> Path:
    """``path``, if it is a file of at most ``most`` bytes."""
    file = Path(path)
    if not file.is_file():
        problem = "is a folder" if file.is_dir() else "does not exist"
        raise InputError(f"{file} {problem}. Give the path of a file.")
    limits.check(f"{file}, size in bytes", file.stat().st_size, most, "Use a smaller file.")
    return file


def read_text(path: PathLike, most: int = limits.FILE_BYTES) -> str:
    r"""UTF-8, UTF-16 or Windows-1252 text, with or without a BOM, with ``\n`` line ends."""
    # The library ranks its readings as prose, by which a table of numbers can pass for Chinese.
    readings = charset_normalizer.from_bytes(
        existing(path, most).read_bytes(),
        threshold=float("inf"),
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    text = max(map(str, readings), key=_plainness, default="\0")
    if "\0" in text or (text and not _plainness(text)):
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _plainness(text: str) -> float:
    return (len(text.encode("ascii", "ignore")) - text.count("\0")) / max(len(text), 1)
