"""A user's file, and its bytes as text."""

import re
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from nogo import limits
from nogo.errors import InputError
from nogo.storage.files import PathLike

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_FENCE = re.compile(r"(?m)^```[\w+-]*[ \t]*$")
BLOCK = 4_000_000  # characters that are held at once; the first so many bytes tell the encoding


def existing(path: PathLike, most: int = limits.FILE_BYTES) -> Path:
    """``path``, if it is a file of at most ``most`` bytes."""
    file = Path(path)
    if not file.is_file():
        problem = "is a folder" if file.is_dir() else "does not exist"
        raise InputError(f"{file} {problem}. Give the path of a file.")
    limits.check(f"{file}, size in bytes", file.stat().st_size, most, "Use a smaller file.")
    return file


def _plainness(reading: object) -> float:
    text = str(reading)
    return (len(text.encode("ascii", "ignore")) - text.count("\0")) / max(len(text), 1)


def encoding_of(file: Path) -> str:
    """The encoding in which it is read."""
    with file.open("rb") as stream:
        head = stream.read(BLOCK)
    if len(head) == BLOCK and (end := head.rfind(b"\n")) > 0:
        head = head[: end + end % 2]  # whole characters, of one byte or of two
    # The library ranks its readings as prose, by which a table of numbers can pass for Chinese.
    readings = charset_normalizer.from_bytes(
        head, threshold=float("inf"), cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    best = max(readings, key=_plainness, default=None)
    if best is not None and 0 < str(best).count("\0") < _plainness(best) * len(str(best)) / 2:
        line = str(best).partition("\0")[0].count("\n") + 1
        raise InputError(f"{file}, line {line}: NUL bytes, as a crash leaves them. Remove them.")
    if best is None or "\0" in str(best) or (str(best) and not _plainness(best)):
        raise InputError(f"{file} is not a text file. Save it as UTF-8 text.")
    return best.encoding


def read_blocks(path: PathLike, most: int = limits.FILE_BYTES) -> Iterator[str]:
    r"""UTF-8, UTF-16 or Windows-1252 text, with or without a BOM, with ``\n`` line ends.

    The lines of a code fence, which come along when text is pasted, are left empty.
    """
    file = existing(path, most)
    with file.open(encoding=encoding_of(file), errors="backslashreplace") as stream:
        while block := stream.read(BLOCK) + stream.readline(BLOCK):
            block = block.removeprefix("\ufeff").rstrip("\x1a")
            yield _FENCE.sub("", block) if "```" in block else block


def read_text(path: PathLike, most: int = limits.FILE_BYTES) -> str:
    """All of `read_blocks`."""
    return "".join(read_blocks(path, most))
