"""Runs that take hours: each is kept in measured/ when it ends, and is not made again.

Delete a file there to measure it afresh.
"""

import json
from pathlib import Path

import joblib

from nogo.processes import in_processes

FOLDER = Path(__file__).parent / "measured"


def _keyed(work, key):
    return key, work(*key)


def measured(name, work, keys, run=True):
    """Key -> the JSON data of ``work(*key)``, for those keys that have been run."""
    file = FOLDER / f"{name}.jsonl"
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    rows = {tuple(key): data for key, data in map(json.loads, lines)}
    missing = [(work, key) for key in keys if key not in rows and run]
    for key, data in in_processes(_keyed, missing, joblib.cpu_count()):
        rows[key] = data
        FOLDER.mkdir(exist_ok=True)
        with file.open("a", encoding="utf-8") as ledger:
            print(json.dumps([key, data], ensure_ascii=False), file=ledger)
    return {key: rows[key] for key in keys if key in rows}
