"""A Minari dataset as the columns of a log."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from nogo import limits
from nogo.errors import InputError, require_extra
from nogo.readers.formats.frames import from_frame
from nogo.readers.tables import Source, Table
from nogo.spaces.numbering import Numbering


def _open(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    homes = [
        home for home in (path / "data", path, path.parent) if (home / "metadata.json").is_file()
    ]
    if not homes:
        raise InputError(
            f"{path} is not a Minari dataset: it has no data/metadata.json. Give a log file, or "
            "a dataset's folder."
        )
    require_extra("minari", "minari", "h5py")
    import minari

    try:
        return minari.MinariDataset(homes[0])
    except (OSError, ValueError, LookupError, AssertionError) as error:
        raise InputError(f"{path}: Minari cannot open it ({error}). Fetch it again.") from None


def _numbered(items: Any, numbering: Numbering) -> list[float]:
    steps = zip(*items, strict=True) if isinstance(items, tuple) else items
    offset = numbering.starts[0] if numbering.form == "number" else 0
    return [float(numbering.index(item) + offset) for item in steps]


def _padded(values: Any, length: int) -> list[float]:
    return [*map(float, values), *[np.nan] * (length - len(values))]


def _columns(source: Any, numberings: tuple[Numbering, Numbering] | None) -> dict[str, list[float]]:
    """One row an observation. Without ``numberings`` its first two entries are x and y.

    An episode has one observation more than actions, unless it lacks the last.
    """
    dataset = _open(source)
    limits.check(f"{source}, steps", dataset.total_steps, limits.LOG_ROWS, "Use fewer episodes.")
    columns: dict[str, list[float]] = {}
    for episode in dataset.iterate_episodes():
        seen = episode.observations
        if numberings is None:
            points = np.asarray(seen.get("achieved_goal") if isinstance(seen, dict) else seen)
            if points.ndim != 2 or points.shape[1] < 2:
                raise InputError(f"{source}: the observations are not positions. Export x and y.")
            part: dict[str, Any] = {"x": points[:, 0], "y": points[:, 1]}
        else:
            part = {
                "state": _numbered(seen, numberings[0]),
                "action": _numbered(episode.actions, numberings[1]),
                "reward": episode.rewards,
                "terminated": episode.terminations,
            }
        length = len(next(iter(part.values())))
        for name, values in (part | {"episode": [episode.id] * length}).items():
            columns.setdefault(name, []).extend(_padded(values, length))
    return columns


def read(source: Source) -> Table | None:
    """A dataset, its folder or its HDF5 file."""
    path = source.path
    if hasattr(source.given, "iterate_episodes") or (
        path and (path.is_dir() or path.suffix == ".hdf5")
    ):
        return from_frame(
            str(path or "The Minari dataset"), _columns(source.given, source.numberings)
        )
    return None
