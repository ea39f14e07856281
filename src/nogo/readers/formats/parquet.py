"""Parquet."""

from collections.abc import Iterator

import polars as pl

from nogo.errors import InputError
from nogo.readers.formats.frames import flatten_structs, table_part
from nogo.readers.tables import ROWS_AT_ONCE, Source, Table, check_rows


def _parts(source: Source) -> Iterator[Table]:
    name = str(source.path)
    try:
        scan = pl.scan_parquet(source.given, glob=False)
        check_rows(name, rows := scan.select(pl.len()).collect().item())
        yield table_part(name, head := flatten_structs(scan.head(ROWS_AT_ONCE).collect()))
        sought = source.sought(head.columns)
        needed = [c for c in scan.collect_schema() if any(s.startswith(c) for s in sought)]
        if rows > ROWS_AT_ONCE and needed:
            rest = flatten_structs(scan.select(needed).slice(len(head)).collect())
            yield table_part(name, rest, len(head))
    except pl.exceptions.PolarsError:
        raise InputError(f"{name} is a damaged Parquet file. Export it again.") from None


def read(source: Source) -> Iterator[Table] | None:
    """A file with Parquet's mark."""
    return _parts(source) if source.begins_with(b"PAR1") else None
