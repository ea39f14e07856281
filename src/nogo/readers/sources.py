"""The formats of a log. A new one is a file in ``formats/`` and an entry here."""

from collections.abc import Callable

from nogo.readers.formats import delimited, frames, json_lines, minari, parquet
from nogo.readers.tables import Source, Table

# Each is asked in turn, and answers None to a source that is not of its format.
READERS: list[Callable[[Source], Table | None]] = [
    minari.read,
    frames.read,
    parquet.read,
    json_lines.read,
    delimited.read,
]


def read_table(source: Source) -> Table:
    """Read a source by its content."""
    return next(table for read in READERS if (table := read(source)) is not None)
