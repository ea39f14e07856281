"""Columns in memory."""

from typing import Any

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.readers.tables import Source, Table, check_rows


def from_frame(name: str, data: Any) -> Table:
    """A Polars or pandas data frame, or a dict of columns."""
    try:
        if not isinstance(data, pl.DataFrame):
            data = pl.DataFrame({str(label): list(data[label]) for label in data}, strict=False)
    except (TypeError, ValueError, LookupError, pl.exceptions.PolarsError):
        raise InputError(
            f"The log is a {type(data).__name__}. Give a file, a data frame, or a dict of columns "
            "of one length."
        ) from None
    check_rows(name, len(data))
    return Table(name, data, np.arange(1, len(data) + 1), "row")


def read(source: Source) -> Table | None:
    """Anything that is not a path."""
    return None if source.path else from_frame("The log", source.given)
