"""The formats of a log. A new one is a file in ``formats/`` and an entry here."""

from collections.abc import Callable, Iterable

from nogo.readers.formats import bags, delimited, frames, json_records, minari, parquet
from nogo.readers.tables import Source, Table, concatenate_tables

# Each is asked in turn. It answers with the table in parts, or None to another format.
READERS: list[Callable[[Source], Iterable[Table] | None]] = [
    bags.read,
    minari.read,
    frames.read,
    parquet.read,
    json_records.read,
    delimited.read,
]


def read_table(source: Source) -> Table:
    """Read a source by its content."""
    parts = next(parts for read in READERS if (parts := read(source)) is not None)
    return concatenate_tables(source, parts)
