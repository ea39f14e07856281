"""Parquet."""

import polars as pl

from nogo.errors import InputError
from nogo.readers.formats.frames import from_frame
from nogo.readers.tables import Source, Table, check_rows


def read(source: Source) -> Table | None:
    """A file with Parquet's mark."""
    if not source.begins_with(b"PAR1"):
        return None
    file = source.given
    try:
        check_rows(file, pl.scan_parquet(file, glob=False).select(pl.len()).collect().item())
        return from_frame(str(file), pl.read_parquet(file, glob=False))
    except pl.exceptions.PolarsError:
        raise InputError(f"{file} is a damaged Parquet file. Export it again.") from None
