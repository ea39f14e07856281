"""Memory and time of the readers at their limits, and of `nogo.learn` on large models."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import header, row, run_parts
from simulated_bags import EPOCH, Bag

from nogo import limits

_ALONE = """
import json, time
from nogo.readers.routes.positions import read_positions
from layouts import habitual_routes
import nogo
{before}
began = time.process_time()
answer = {work}
peak = [line for line in open("/proc/self/status") if "VmHWM" in line][0].split()[1]
print(json.dumps([answer, time.process_time() - began, int(peak) * 1024 / 1e9]))
"""


def alone(work, before=""):
    """Its value, its processor time, and the peak in GB of a process of its own, on Linux."""
    command = [sys.executable, "-c", _ALONE.format(work=work, before=before)]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parent))


def reading(label, path):
    rows, seconds, peak = alone(f"len(read_positions({str(path)!r}, None).points)")
    size = sum(f.stat().st_size for f in (path.iterdir() if path.is_dir() else [path]))
    row(label, f"{rows:,}", f"{size / 1e9:.2f} GB", f"{seconds:.0f} s", f"{peak:.2f} GB")


def tables():
    header("format", "rows", "file", "processor time", "peak memory")
    step = pl.int_range(limits.LOG_ROWS)
    log = pl.select(
        trip=step // 1_000,
        t=step / 4,
        x=((step / 50).sin() * 6 + 9).round(3),
        y=((step / 70).cos() * 6 + 9).round(3),
    )
    dated = log.with_columns(
        t=pl.from_epoch((pl.col("t") * 1e3).cast(int) + EPOCH * 1_000, "ms"),
        robot=pl.format("forklift {}", pl.col("trip") % 7),
    )
    writers = {
        "CSV": log.write_csv,
        "CSV with dates, vehicles and decimal commas": lambda file: dated.write_csv(
            file, separator=";", decimal_comma=True
        ),
        "Parquet": log.write_parquet,
        "JSON Lines": log.write_ndjson,
        "a JSON array": log.write_json,
    }
    for label, write in writers.items():
        with tempfile.TemporaryDirectory() as folder:
            write(file := Path(folder, "log"))
            reading(label, file)


def bags():
    header("a bag that is mostly images", "poses", "file", "processor time", "peak memory")
    image = np.random.default_rng(0).integers(0, 256, 500_000, np.uint8)
    for kind, label in (("bag", "ROS 1"), ("mcap", "MCAP"), ("sqlite3", "SQLite")):
        with tempfile.TemporaryDirectory() as folder:
            with Bag(path := Path(folder, "run" + ".bag" * (kind == "bag")), kind) as bag:
                for tick in range(40_000):
                    bag.transform(tick / 20, "odom", "base_link", np.sin(tick / 50), tick / 900)
                    if tick % 10 == 0:
                        bag.transform(tick / 20, "map", "odom", tick / 1e5, 0.0)
                        bag.image(tick / 20, image)
            reading(label, path)


def learning():
    header("states", "wall cells found", "false cells", "processor time", "peak memory")
    for side in (32, 81, 256):
        before = (
            "nogo.learn(*habitual_routes(12, 40, 0)[:2], goals='ends')\n"
            f"model, log, wall = habitual_routes({side}, 500, 1_000)"
        )
        work = (
            "[int(a.sum()) for f in [nogo.learn(model, log, goals='ends').forbidden_states] "
            "for a in (f & wall, wall, f & ~wall)]"
        )
        (found, cells, false), seconds, peak = alone(work, before)
        row(f"{side**2:,}", f"{found} of {cells}", false, f"{seconds:.1f} s", f"{peak:.2f} GB")


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (learning, bags, tables)}, sys.argv[1:])
