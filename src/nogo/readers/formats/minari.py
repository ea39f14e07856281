"""A Minari dataset as the columns of a log."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nogo import limits
from nogo.errors import InputError, MissingExtraError, require_extra
from nogo.mdp.arrays import Array, Floats
from nogo.readers.formats.frames import table_part
from nogo.readers.roles import find_roles
from nogo.readers.tables import Source, Table
from nogo.spaces.numbering import Numbering

_POSITIONS = ("achieved_goal", "position", "pos", "xy", "observation")  # keys, in this order


def open_dataset(source: Any) -> Any:
    """The dataset in a folder or a file, or the one given."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    homes = [
        home for home in (path / "data", path, path.parent) if (home / "metadata.json").is_file()
    ]
    if not homes:
        raise InputError(
            f"{path} is neither a bag nor a Minari dataset, which has data/metadata.json. Give a "
            "log file, or the folder of one of those."
        )
    require_extra("minari", "minari", "h5py")
    import minari

    try:
        return minari.MinariDataset(homes[0])
    except ImportError:
        raise MissingExtraError(
            f"{path} is stored with pyarrow, which is not installed. Run: pip install pyarrow"
        ) from None
    except (OSError, ValueError, LookupError, AssertionError) as error:
        is_newer = "version" in str(error).lower()
        cure = "It may be newer than your Minari: upgrade that" if is_newer else "Fetch it again"
        raise InputError(f"{path}: Minari cannot open it ({error}). {cure}.") from None


def _digits(items: Any) -> Array:
    """(steps, digits), from an array, or from a tuple or a dict of them."""
    if isinstance(items, tuple | dict):
        return np.hstack(
            [_digits(p) for p in (items.values() if isinstance(items, dict) else items)]
        )
    return np.asarray(items).reshape(len(items), -1)


def _ranges(space: Any) -> tuple[list[int], list[int]]:
    """The size and the start of each digit of a finite space; none if it is not finite."""
    if hasattr(space, "spaces"):
        parts = space.spaces.values() if isinstance(space.spaces, dict) else space.spaces
        ranges = list(map(_ranges, parts))
        ranges *= all(sizes for sizes, _ in ranges)
        return [n for p, _ in ranges for n in p], [n for _, p in ranges for n in p]
    sizes = getattr(space, "nvec", getattr(space, "n", []))
    return np.ravel(sizes).tolist(), np.ravel(getattr(space, "start", [])).tolist()


def _number_elements(name: str, items: Any, space: Any, numbering: Numbering) -> Floats:
    """Each element's number in the problem, whose space may be the dataset's, flattened."""
    digits, (sizes, starts) = _digits(items), _ranges(space)
    offset = numbering.starts[0] if numbering.form == "number" else 0
    if digits.shape[1] == len(numbering.sizes):
        sizes, starts = numbering.sizes, numbering.starts
    elif math.prod(sizes) != numbering.size or isinstance(items, dict):  # whose order is a guess
        raise InputError(
            f"{name}: its {numbering.role} space is {space}, which cannot be matched with the "
            f"problem's {numbering.size:,} {numbering.role}s. Export a table of their numbers."
        )
    own = Numbering(numbering.role, "number", sizes, starts)
    found, which = np.unique(digits, axis=0, return_inverse=True)
    return np.array([own.index(row) + offset for row in found], float)[which.ravel()]


def _states(name: str, seen: Any, space: Any, numbering: Numbering) -> dict[str, Array]:
    """The state of each step. The keys of a dict may name its roles, as a header does."""
    if isinstance(seen, dict) and len(seen) > 1:
        found = {role: keys[0] for role, keys in find_roles(list(seen), {}).items()}
        if {"row", "col"} <= set(found) and len(seen) == 2:
            return {role: _digits(seen[found[role]]).ravel() for role in ("row", "col")}
        seen = {key: value for key, value in seen.items() if key != "action_mask"}
        if "state" in found:
            seen = {found["state"]: seen[found["state"]]}
    if isinstance(seen, dict) and len(seen) == 1:
        ((key, seen),) = seen.items()
        space = space[key]
    return {"state": _number_elements(name, seen, space, numbering)}


def _positions(name: str, seen: Any) -> dict[str, Array]:
    if isinstance(seen, dict) and not {"x", "y"} <= set(seen):
        seen = next(
            (seen[key] for key in _POSITIONS if key in seen), seen if len(seen) < 2 else [0]
        )
    points = _digits((seen["x"], seen["y"]) if isinstance(seen, dict) and "x" in seen else seen)
    if points.shape[1] < 2:
        raise InputError(f"{name}: the observations are not positions. Export x and y.")
    return {"x": points[:, 0], "y": points[:, 1]}


def _episodes(source: Source) -> Iterator[Table]:
    """One row an observation. An episode has one more of them than actions, unless it lacks it."""
    name, dataset, rows = str(source.path or "The Minari dataset"), open_dataset(source.given), 0
    limits.check(f"{name}, steps", dataset.total_steps, limits.LOG_ROWS, "Use fewer episodes.")
    if not dataset.total_steps:
        raise InputError(f"{name} has no steps. Give a dataset with episodes in it.")
    for episode in dataset.iterate_episodes():
        if source.numberings is None:
            part = _positions(name, episode.observations)
        else:
            states, actions = source.numberings
            part = _states(name, episode.observations, dataset.observation_space, states) | {
                "action": _number_elements(name, episode.actions, dataset.action_space, actions),
                "reward": episode.rewards,
                "terminated": episode.terminations,
            }
        length = len(next(iter(part.values())))
        columns = {
            role: np.pad(
                np.asarray(values, float), (0, length - len(values)), constant_values=np.nan
            )
            for role, values in part.items()
        }
        yield table_part(
            name, pl.DataFrame(columns | {"episode": np.full(length, episode.id)}), rows
        )
        rows += length


def is_dataset(source: Source) -> bool:
    """Whether it is a dataset, its folder or its HDF5 file."""
    path = source.path
    is_stored = path is not None and (path.is_dir() or path.suffix == ".hdf5")
    return is_stored or hasattr(source.given, "iterate_episodes")


def read(source: Source) -> Iterator[Table] | None:
    """A dataset as a table."""
    return _episodes(source) if is_dataset(source) else None
