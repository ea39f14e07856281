"""Columns in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.readers.tables import ROWS_AT_ONCE, Source, Table, check_rows


def flatten_structs(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn the fields of nested records into columns with dotted names."""
    while nested := [column.name for column in frame if column.dtype == pl.Struct]:
        prefixed = (pl.col(name).name.prefix_fields(f"{name}.") for name in nested)
        frame = frame.with_columns(prefixed).unnest(nested)
    return frame


def table_part(name: str, frame: pl.DataFrame, before: int = 0) -> Table:
    """A part of a table whose rows have no lines."""
    return Table(name, frame, np.arange(before + 1, before + len(frame) + 1), "row")


def _column(label: object, values: Any) -> pl.Series:
    if hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):  # pandas' own types
        values = values.to_numpy(object, na_value=None).tolist()
    elif hasattr(values, "isna"):
        has_objects = values.dtype == object
        values = (values.where(values.notna(), None) if has_objects else values).to_numpy()
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    elif isinstance(values, np.ndarray) and values.dtype.kind == "m":
        values = values.astype("timedelta64[us]")
    if isinstance(values, np.ndarray) and values.shape[1:] in ((), (1,)) and values.dtype != object:
        return pl.Series(str(label), values.ravel())
    if isinstance(values, pl.Series):
        return values.alias(str(label))
    plain = [item.item() if isinstance(item, np.generic) else item for item in values]
    return pl.Series(str(label), plain, strict=False)


def from_frame(name: str, data: Any) -> Iterator[Table]:
    """A Polars or pandas data frame, or a dict of columns."""
    try:
        if not isinstance(data, pl.DataFrame):
            if hasattr(data, "reset_index"):
                levels = [n for n in data.index.names if n is not None and n not in data.columns]
                data = data.reset_index(levels) if levels else data
            data = pl.DataFrame([_column(label, data[label]) for label in data])
    except (TypeError, ValueError, LookupError, AttributeError, pl.exceptions.PolarsError):
        raise InputError(
            f"The log is a {type(data).__name__}. Give a file, a data frame, or a dict of columns "
            "of one length."
        ) from None
    check_rows(name, len(data))
    for first in range(0, max(len(data), 1), ROWS_AT_ONCE):
        yield table_part(name, flatten_structs(data.slice(first, ROWS_AT_ONCE)), first)


def read(source: Source) -> Iterator[Table] | None:
    """Read a source that is not a path."""
    return None if source.path else from_frame("The log", source.given)
