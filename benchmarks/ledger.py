"""Let a benchmark that takes hours go on where it stopped.

Each finished run is kept under build/benchmarks/, in a folder that is named after a digest of the
package and the benchmarks. After a change to either, everything is measured afresh.
"""

import hashlib
import json
from pathlib import Path

import joblib

from nogo.processes import in_processes

ROOT = Path(__file__).parents[1]
PATTERNS = "src/**/*.py", "benchmarks/*.py", "benchmarks/policies/*"
SOURCES = sorted(file for pattern in PATTERNS for file in ROOT.glob(pattern))
DIGEST = hashlib.sha256(b"".join(file.read_bytes() for file in SOURCES)).hexdigest()
FOLDER = ROOT / "build" / "benchmarks" / DIGEST[:16]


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
        FOLDER.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as ledger:
            print(json.dumps([key, data], ensure_ascii=False), file=ledger)
    return {key: rows[key] for key in keys if key in rows}
