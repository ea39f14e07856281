"""Columns that name groups of rows: trips, vehicles and frames."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nogo.mdp.arrays import Ints
from nogo.readers.tables import Table, slices


class Groups(NamedTuple):
    """The number of each row's group, and the groups' names in their natural order."""

    number: Ints
    names: list[str]

    @classmethod
    def one(cls, rows: int) -> "Groups":
        """All rows in a group with no name."""
        return cls(np.broadcast_to(np.int32(0), rows), [""])


def natural_order(label: str) -> list[Any]:
    """A sorting key by which trip 2 comes before trip 10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d{1,30})", label))]


def _names(series: pl.Series) -> pl.Series:
    text = series.fill_nan(None) if series.dtype.is_float() else series
    text = text.cast(pl.String).str.strip_chars()
    # 7.0 is how a float column writes 7, and 7,000 is not.
    text = text.str.replace(r"^(\d+)[.,](00?|0{4,})$", "$1")
    return text.set((text == "").fill_null(False), None)


def read_groups(table: Table, column: str | None, *, any_case: bool = False) -> Groups:
    """Group the rows by a column's names. A spreadsheet may give each only in its first row.

    With ``any_case``, names that differ only in case are one, which is spelled as it first is.
    """
    if column is None:
        return Groups.one(len(table.frame))
    names = pl.concat(map(_names, slices(table.cells(column)))).fill_null(strategy="forward")
    if names.null_count():
        names = names.fill_null("")
    spellings, first = names.unique(maintain_order=True).to_list(), dict[str, str]()
    usual = [first.setdefault(name.casefold() if any_case else name, name) for name in spellings]
    labels = sorted(sorted(first.values()), key=natural_order)
    number = {label: i for i, label in enumerate(labels)}
    groups = np.array([number[name] for name in usual], np.int32)
    return Groups(groups[names.cast(pl.Enum(spellings)).to_physical().to_numpy()], labels)


def nest_groups(outer: Groups, inner: Groups) -> Groups:
    """The groups of rows that agree in both, as where each vehicle numbers its own trips."""
    if len(outer.names) == 1:
        return inner
    pairs = inner.number.astype(np.int64) * len(outer.names) + outer.number
    found = pl.Series(pairs).unique().sort().to_numpy()
    distinct = found.size == len(inner.names)
    names = [
        inner.names[i] if distinct else f"{outer.names[o]} {inner.names[i]}".strip()
        for i, o in zip(*np.divmod(found, len(outer.names)), strict=True)
    ]
    return Groups(np.searchsorted(found, pairs).astype(np.int32), names)
