"""A user's file, and its bytes as text."""

import re
from collections.abc import Iterator
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from nogo import limits
from nogo.errors import InputError
from nogo.storage.files import PathLike

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FENCE = re.compile(r"(?m)^```[\w+-]*[ \t]*$")
BLOCK = 4_000_000  # characters that are held at once; the first so many bytes tell the encoding


def check_file(path: PathLike, most: int = limits.FILE_BYTES) -> Path:
    """``path``, if it is a file of at most ``most`` bytes."""
    file = Path(path)
    if not file.is_file():
        problem = "is a folder" if file.is_dir() else "does not exist"
        raise InputError(f"{file} {problem}. Give the path of a file.")
    limits.check(f"{file}, size in bytes", file.stat().st_size, most, "Use a smaller file.")
    return file


def encoding_of(file: Path) -> str:
    """Return the encoding of a text file, which is one of `_ENCODINGS`."""
    with file.open("rb") as stream:
        head = stream.read(BLOCK)
    if len(head) == BLOCK and (end := head.rfind(b"\n")) > 0:
        head = head[: end + end % 2]  # whole characters, of one byte or of two
    # A table of numbers is no prose, so the library gets no sample to judge by its language.
    best = from_bytes(head, steps=1, chunk_size=1, threshold=inf, cp_isolation=_ENCODINGS).best()
    if best is None:
        raise InputError(f"{file} is not a text file. Save it as UTF-8 text.")
    return best.encoding


def read_blocks(path: PathLike, most: int = limits.FILE_BYTES) -> Iterator[str]:
    r"""Yield the text in blocks of whole lines, which end in ``\n``.

    The lines of a code fence, which come along when text is pasted, are left empty.
    """
    file = check_file(path, most)
    with file.open(encoding=encoding_of(file), errors="backslashreplace") as stream:
        while block := stream.read(BLOCK) + stream.readline(BLOCK):
            if "\0" in block:
                cause = "is not a text file, or a crash has left NUL bytes in it"
                raise InputError(f"{file} {cause}. Save it as UTF-8 text without them.")
            block = block.removeprefix("\ufeff").rstrip("\x1a")
            yield _FENCE.sub("", block) if "```" in block else block


def read_text(path: PathLike, most: int = limits.FILE_BYTES) -> str:
    """Return the whole text of a file."""
    return "".join(read_blocks(path, most))
