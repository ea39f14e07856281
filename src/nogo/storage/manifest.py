"""Which files of a folder nogo wrote. It removes or replaces no others.

A hidden list holds the digest of every file written, so one that a user has edited is theirs.
The list only grows, and a file enters it before it arrives, so no crash can disown one.
"""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nogo.errors import InputError
from nogo.storage.files import LIST, PENDING, atomic_path, sync, write_text

INDEX = "result.json"
ARRAYS = re.compile(r"arrays-([0-9a-f]{16})\.npz")
_HEADING = "# The files that nogo wrote here, by SHA-256. It removes or replaces no others.\n"
_LASTING = re.compile(r"figure-\d+\.png")  # the paper's figures, which are made in parts
_HEAD = 1_000  # bytes within which a file shows what it is

# A folder with no list is known by the kind of its result, and by how each file begins.
_PICTURE = rb"Matplotlib.*pHYs\0\0\x13\xfe"  # at 130 dots an inch
_UNLISTED = {
    r"\w*/report\.html": "· nogo</title>".encode(),
    r"(run|learned|continuous)/result\.png": _PICTURE,
    r"run/moves\.csv": rb"\Astate,(row,col,)?action,verdict,settled,",
    r"\w+/check\.png": _PICTURE,
    r"zones/keepout(_centre|_local)?\.yaml": rb"\A# Keep-out mask that bounds",
    r"zones/speed\.yaml": rb"\A# Speed mask, in steps of",
    r"zones/nogo\.launch\.xml": rb"\A<launch>\s+<!-- Serves nogo's masks",
    r"zones/vda5050\.json": rb'"serialNumber": "unknown",.*"zoneSetId": "nogo-',
    r"zones/(keepout(_centre|_local)?|speed)\.pgm": rb"\AP5\n\d+ \d+\n255\n",
    r"zones/overlay\.png": _PICTURE,
    r"zones/zones\.geojson": rb'\A\{"type": "FeatureCollection", "features": \[',
    r"zones/nav2_params\.yaml": rb"\A# Merge this into your Nav2 parameters",
    r"comparison/(results|ranking)\.csv": rb"\Aproblem,(rank,)?strategy,|\A\s*\Z",
    r"comparison/curves\.png|(comparison)?/figure-\d+\.png": _PICTURE,
}


def digest(file: Path) -> str:
    """Return the SHA-256 of a file."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _head(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(_HEAD)


def index_field(folder: Path, name: str) -> str | None:
    """One of the first values of a folder's index, even a damaged one; None if it is not nogo's."""
    pairs = re.findall(r'"(\w+)":\s*"([^"]*)"', _head(folder / INDEX).decode("latin-1"))
    found = dict(reversed(pairs))  # the first of each name
    return found.get(name, "") if found.get("format") == "nogo" else None


def foreign_file_error(file: Path) -> InputError:
    """The refusal to replace a file."""
    return InputError(
        f"{file} is in the way: nogo did not write it, or it has been edited or damaged since. It "
        "was left untouched. Move it, or choose another folder."
    )


class Manifest:
    """The files of one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._list = folder, folder / LIST
        self._arrays = index_field(folder, "arrays")
        # A full disk or a kill could leave the list of an earlier release with part of a heading.
        if not self._list.exists() or (
            self._list.is_file() and _HEADING.encode()[:-1].startswith(_head(self._list))
        ):
            self._listed = set[str]()
            self._lines = {_line(file.name, file) for file in self._unlisted()}
        elif _head(self._list).startswith(_HEADING.encode()):
            lines = self._list.read_text("utf-8", "replace").splitlines()[1:]
            self._listed = self._lines = {f"{line}\n" for line in lines}
        else:
            raise foreign_file_error(self._list)

    def _unlisted(self) -> Iterator[Path]:
        kind = index_field(self._folder, "kind")
        if kind is not None or index_field(self._folder / "point-maze", "kind"):
            for file in self._folder.iterdir():
                marks = (
                    m for n, m in _UNLISTED.items() if re.fullmatch(n, f"{kind or ''}/{file.name}")
                )
                if file.is_file() and any(re.search(m, _head(file), re.DOTALL) for m in marks):
                    yield file

    def __contains__(self, name: str) -> bool:
        file = self._folder / name
        if file.is_symlink() or not file.is_file():
            return False
        if name == INDEX:
            return self._arrays is not None
        if named := ARRAYS.fullmatch(name):
            return name == self._arrays or digest(file).startswith(named[1])
        return _line(name, file) in self._lines

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing one of these would replace a file that is not ours."""
        for name in names:
            file = self._folder / name
            if (file.exists() or file.is_symlink()) and name not in self:
                raise foreign_file_error(file)

    def record(self, files: dict[str, Path]) -> None:
        """List the files that are about to take these names."""
        self._lines = self._lines | {_line(name, file) for name, file in files.items()}
        if self._lines != self._listed:
            write_text(self._list, _HEADING + "".join(sorted(self._lines)))
            self._listed = self._lines

    def remove_stale(self, keep: Iterable[str] = ()) -> None:
        """Remove the pictures, pages and tables of earlier results."""
        listed = {line.rstrip("\n").partition("  ")[2] for line in self._lines}
        for file in self._folder.iterdir():
            stale = file.name in listed.difference(keep) and not _LASTING.fullmatch(file.name)
            if stale and file.name in self:
                file.unlink()

    def remove_old_arrays(self, current: str) -> None:
        """Remove the arrays of earlier saves."""
        for file in self._folder.iterdir():
            if ARRAYS.fullmatch(file.name) and file.name != current and file.name in self:
                file.unlink()


def _line(name: str, file: Path) -> str:
    return f"{digest(file)}  {name}\n"


@contextmanager
def add_to_folder(file: Path) -> Iterator[Path]:
    """A scratch path that becomes ``file``, as one of the folder's own, if the block succeeds."""
    owned = Manifest(file.parent)
    owned.check([file.name])
    with atomic_path(file) as scratch:
        yield scratch
        owned.record({file.name: scratch})


def finish_save(folder: Path) -> None:
    """Move the files of a save into place, from the folder in which they wait.

    The old masks and pictures go before the index changes, and the new ones come after it. So
    whatever is there is of the result that is there, and the next run finishes what a kill cut off.
    """
    if not (pending := folder / PENDING).is_dir():
        return
    owned = Manifest(folder)
    waiting = [file for file in pending.iterdir() if file.name != INDEX]
    owned.check(file.name for file in pending.iterdir())
    if (pending / INDEX).exists():
        for file in waiting:
            if ARRAYS.fullmatch(file.name):
                file.replace(folder / file.name)
            elif (old := folder / file.name).exists() and digest(old) != digest(file):
                old.unlink()
        sync(folder)
        (pending / INDEX).replace(folder / INDEX)
    for file in sorted(pending.iterdir()):
        file.replace(folder / file.name)
    shutil.rmtree(pending)
    sync(folder)
    owned.remove_old_arrays(index_field(folder, "arrays") or "")
