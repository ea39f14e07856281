"""The finished runs of a comparison, one file each, so that none is made twice."""

import json
import shutil
from pathlib import Path

from filelock import BaseFileLock, FileLock

from nogo.errors import InputError
from nogo.evaluate.comparison import Settings
from nogo.evaluate.trials import Row
from nogo.storage.files import PathLike, refuse_taken, write_text
from nogo.storage.folder import VERSION, reading

_GROWING = ("problems", "strategies", "seeds")  # a resumed comparison may add to these


class Ledger:
    """``runs/KEY.json`` under a folder. Shards on one file system share it."""

    def __init__(self, folder: PathLike, settings: Settings, resume: bool, force: bool) -> None:
        self._runs = Path(folder) / "runs"
        plan = self._runs / "plan.json"
        fixed = {"version": VERSION, **{k: v for k, v in settings.items() if k not in _GROWING}}
        if force and not resume:
            if plan.is_file():
                shutil.rmtree(self._runs)
        elif resume and plan.is_file():
            with reading(folder):
                stored = json.loads(plan.read_text("utf-8"))
                if stored["version"] > VERSION:
                    raise InputError(f"{folder} was written by a newer nogo. Upgrade nogo.")
                for name in fixed.keys() - {"version"}:
                    if stored[name] != fixed[name]:
                        raise InputError(
                            f"{folder} holds a comparison with {name} {stored[name]}, not "
                            f"{fixed[name]}. Use the same, or choose another folder."
                        )
        elif not (resume and self._runs.is_dir()):  # another shard may be just starting
            refuse_taken(folder, "pass --resume to go on or --force to replace them")
        write_text(plan, json.dumps(fixed))

    def get(self, key: str) -> Row | None:
        """The stored outcome of a run, if there is one."""
        file = self._runs / f"{key}.json"
        if not file.is_file():
            return None
        with reading(file):
            outcome: Row = json.loads(file.read_text("utf-8"))
            return outcome

    def put(self, key: str, outcome: Row) -> None:
        """Store one."""
        write_text(self._runs / f"{key}.json", json.dumps(outcome))

    def alone(self) -> BaseFileLock:
        """Keep other shards from writing the summary at the same time."""
        return FileLock(self._runs / ".lock")
