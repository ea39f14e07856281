"""The positions of a log as a result stores them, so that the log itself is not needed again."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from nogo.mdp.arrays import Floats
from nogo.readers.logs import Log
from nogo.readers.routes.rows import Positions
from nogo.readers.tables import Table
from nogo.storage.records import Arrays, Data, attributes, deserialise, serialise


def to_stored(read: Positions, prefix: str) -> tuple[Data, Arrays]:
    """Of the file it keeps only what messages name, and not its folder."""
    data, arrays = serialise(read, "log", "aside", prefix=prefix)
    table = read.log.table
    arrays[f"{prefix}line"] = np.asarray(table.lines)[read.line]
    data["table"] = attributes(table, "unit source trips_are_runs") | {
        "name": Path(table.name).name
    }
    return data | {"aside": dict(read.aside)} | attributes(read.log, "columns vehicles"), arrays


def from_stored(data: Data, arrays: Arrays, prefix: str) -> Positions:
    """Reverse `to_stored`."""
    rows = np.arange((lines := arrays[f"{prefix}line"]).size)
    table = Table(frame=pl.DataFrame(), lines=lines, **data["table"])
    names = {"vehicle": data["vehicles"]}
    log = Log(table, data["columns"], rows[:0], rows[:0], [], {}, names, data["time_unit"], False)
    return deserialise(
        Positions, data, arrays, prefix, log=log, line=rows, aside=Counter(data["aside"])
    )


def _keys(read: Positions) -> Floats:
    """A number for each row. A log with no times has a clock of nogo's, which tells nothing."""
    return np.asarray(read.points @ [np.pi, 1e3 * np.e] + read.clock * read.timed)


def not_among(earlier: Sequence[Positions], logs: Sequence[Positions]) -> list[Positions]:
    """The ``earlier`` logs, without those that were given again or have grown into ``logs``."""
    given = np.concatenate([np.zeros(0), *map(_keys, logs)]) if earlier else np.zeros(0)
    return [read for read in earlier if not np.isin(_keys(read), given).all()]
