"""The finished runs of a comparison, one file each, so that none is made twice."""

import json
import re
from pathlib import Path
from typing import Any

from nogo.errors import InputError
from nogo.evaluate.comparison import ComparisonSettings
from nogo.evaluate.trials import Row
from nogo.identity import strip_folders
from nogo.storage.files import PathLike, refuse_existing, write_text
from nogo.storage.folder import VERSION, reporting_damage
from nogo.storage.manifest import INDEX, foreign_file_error
from nogo.storage.resuming import CURE, check_unchanged

Fingerprints = dict[str, dict[str, str]]
_GROWING = ("problems", "strategies", "seeds")  # a resumed comparison may add to these
_PLAN = rb'\{"version": \d+, "budget":'
_OUTCOME = rb'\{"(rows|error)":'


def _is_ours(file: Path) -> bool:
    """``runs`` is TensorBoard's folder too, so a file there is known by its name and beginning."""
    if not (re.fullmatch(r"(plan|[0-9a-f]{20})\.json", file.name) and file.is_file()):
        return False
    return bool(re.match(_PLAN if file.stem == "plan" else _OUTCOME, file.read_bytes()))


def _read(file: Path) -> Any:
    if not file.exists():
        return None
    if not _is_ours(file):
        raise foreign_file_error(file)
    with reporting_damage(file):
        return json.loads(file.read_text("utf-8"))


class RunStore:
    """``runs/KEY.json`` under a folder. Shards on one file system share it.

    ``prints`` has, for each problem and strategy, a digest of each of its parts.
    """

    def __init__(
        self,
        folder: PathLike,
        settings: ComparisonSettings,
        prints: Fingerprints,
        resume: bool,
        force: bool,
    ) -> None:
        self._runs = Path(folder) / "runs"
        if self._runs.exists() and not self._runs.is_dir():
            raise foreign_file_error(self._runs)
        plan = self._runs / "plan.json"
        fixed = {"version": VERSION, **{k: v for k, v in settings.items() if k not in _GROWING}}
        if force and not resume:
            for file in filter(_is_ours, sorted(self._runs.glob("*.json"))):
                file.unlink()
        elif not resume:
            refuse_existing(folder, CURE)
        if (stored := _read(plan)) is not None:
            with reporting_damage(folder):
                _check_same(folder, stored, fixed)
                _check_fingerprints(folder, stored.get("fingerprints", {}), prints)
                prints = stored.get("fingerprints", {}) | prints
        elif not force and (Path(folder) / INDEX).exists():
            refuse_existing(
                folder, "pass --force to replace them: there is no comparison to resume"
            )
        write_text(plan, json.dumps(fixed | {"fingerprints": prints}))

    def get(self, key: str) -> Row | None:
        """The stored outcome of a run, if there is one."""
        outcome: Row | None = _read(self._runs / f"{key}.json")
        return outcome

    def put(self, key: str, outcome: Row) -> None:
        """Store one."""
        write_text(self._runs / f"{key}.json", json.dumps(outcome))


def _check_same(folder: PathLike, stored: dict[str, Any], fixed: dict[str, Any]) -> None:
    if stored["version"] > VERSION:
        raise InputError(f"{folder} was written by a newer nogo. Upgrade nogo.")
    was = json.loads(strip_folders(json.dumps(stored)))
    check_unchanged(folder, was | {"version": VERSION}, fixed)


def _check_fingerprints(folder: PathLike, stored: Fingerprints, prints: Fingerprints) -> None:
    for name, parts in prints.items():
        for part, now in parts.items():
            if stored.get(name, {}).get(part, now) != now:
                raise InputError(
                    f"{folder} holds runs of {name}, whose {part} has changed since. Restore it, "
                    "or run them all again with --force (force=True)."
                )
