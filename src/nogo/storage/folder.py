"""The folder in which every kind of result is stored. docs/storage.md describes it.

``result.json`` names one file of arrays and holds its digest. A save writes new arrays under a
new name and then replaces the JSON, so the folder is whole at every moment.
"""

import hashlib
import json
import platform
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.storage.files import PathLike
from nogo.storage.manifest import ARRAYS, INDEX, digest
from nogo.storage.migrations import from_version_1
from nogo.storage.records import Arrays

VERSION = 2


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("nogo", "numpy", "numba", "gymnasium"):
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            versions[name] = "unknown"
    return versions


def _data_digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _pack(path: Path, arrays: Arrays) -> None:
    """An .npz file, at the fastest level of compression and with no time stamps."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asanyarray(array), allow_pickle=False)


def write_folder(scratch: Path, kind: str, data: dict[str, Any], arrays: Arrays) -> str:
    """Write the index and the arrays into an empty folder. Returns the name of the arrays."""
    _pack(packed := scratch / "arrays", arrays)
    checksum = digest(packed)
    name = packed.rename(scratch / f"arrays-{checksum[:16]}.npz").name
    index = {
        "format": "nogo",
        "version": VERSION,
        "kind": kind,
        "written_by": _versions(),
        "arrays": name,
        "sha256": {"arrays": checksum, "data": _data_digest(data)},
        "data": data,
    }
    text = json.dumps(index, indent=1, allow_nan=False) + "\n"
    (scratch / INDEX).write_text(text, "utf-8", newline="\n")
    return name


@contextmanager
def reporting_damage(folder: PathLike) -> Iterator[None]:
    """Report anything unexpected in a stored result as damage."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, zipfile.BadZipFile) as error:
        raise _damage_error(folder, f"{type(error).__name__}: {error}") from None


def _damage_error(folder: PathLike, why: str) -> InputError:
    return InputError(
        f"{folder} is damaged ({why}). It was left untouched: restore it from a copy, or run again "
        "into another folder."
    )


def read_index(folder: PathLike) -> dict[str, Any]:
    """The index of a stored result, in a version that can be read. Reading never writes."""
    path = Path(folder)
    if not (path / INDEX).is_file():
        raise InputError(f"{path} has no {INDEX}. Give a folder that nogo wrote with --out.")
    with reporting_damage(path):
        index = json.loads((path / INDEX).read_text("utf-8-sig"))
        if index["format"] != "nogo" or index["version"] < 1:
            raise _damage_error(path, f"{INDEX} is not nogo's")
        if index["version"] > VERSION:
            raise InputError(
                f"{path} has format version {index['version']}, newer than this nogo reads "
                f"({VERSION}). Upgrade nogo; the folder was left untouched."
            )
        return index


def read_folder(folder: PathLike) -> tuple[str, dict[str, Any], Arrays]:
    """The kind, data and arrays of a stored result."""
    path, index = Path(folder), read_index(folder)
    with reporting_damage(path):
        file = path / index["arrays"]
        if not ARRAYS.fullmatch(index["arrays"]) or not file.is_file():
            raise _damage_error(path, f"{index['arrays']} is missing")
        for name, found, key in (
            (file.name, digest(file), "arrays"),
            (INDEX, _data_digest(index["data"]), "data"),
        ):
            if found != index["sha256"][key]:
                raise _damage_error(path, f"{name} does not match its checksum")
        with np.load(file, allow_pickle=False) as stored:
            content = index["kind"], index["data"], dict(stored)
        if index["version"] == 1:
            from_version_1(*content)
        return content
