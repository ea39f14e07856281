"""What every format of a log is read from, and into: named columns that know their lines."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Floats, Ints
from nogo.readers.text import existing, read_text
from nogo.spaces.numbering import Numbering

_MISSING = ["", "na", "n/a", "nan", "null", "none", "-", "#n/a"]
_GROUPED = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"


def key(name: object) -> str:
    """A column's name without case, spacing, punctuation or a unit in brackets."""
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[].*?[)\]]", "", str(name)).lower())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns, with the line (or row) that each record came from."""

    name: str
    frame: pl.DataFrame
    lines: Ints
    unit: str = "line"
    separator: str = ","

    def error(self, column: str, row: int, problem: str) -> InputError:
        """A message that names the place."""
        return InputError(
            f"{self.name}, {self.unit} {self.lines[row]}, column {column!r}: {problem}"
        )

    def text(self, column: str) -> pl.Series:
        """A column as stripped text, null where a value is missing."""
        if self.frame[column].dtype.is_nested():
            raise self.error(column, 0, "it holds lists. Give one value for each row.")
        text = self.frame[column].cast(pl.String).str.strip_chars()
        return text.set(text.str.to_lowercase().is_in(_MISSING).fill_null(False), None)

    def parsed(self, column: str) -> pl.Series:
        """A column as floats, null where a value is missing or is not a number."""
        series = self.frame[column]
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            return series.cast(pl.Float64)
        plain = series.cast(pl.Float64, strict=False) if series.dtype == pl.String else None
        if plain is not None and plain.null_count() == series.null_count():
            return plain
        text = self.text(column).str.replace_all(r"[\s'’]", "").str.replace("−", "-")
        commas = text.filter(text.str.contains(",", literal=True))
        if len(commas):
            thousands = commas.str.contains(_GROUPED % (",", r"\.")).all()
            if thousands and (text.str.contains(".", literal=True).any() or self.separator == ","):
                self._refuse_ambiguous(column, text)
                text = text.str.replace_all(",", "", literal=True)
            else:
                grouped = text.str.contains(_GROUPED % (r"\.", ",")) & text.str.contains(",")
                text = text.str.replace_all(".", "", literal=True).zip_with(grouped, text)
                text = text.str.replace(",", ".", literal=True)
        return text.cast(pl.Float64, strict=False)

    def _refuse_ambiguous(self, column: str, text: pl.Series) -> None:
        comma = text.str.contains(",", literal=True).fill_null(False)
        if not text.str.contains(r"\.|,.*,").any() and comma.sum() == len(text.drop_nulls()):
            row = int(comma.arg_max() or 0)
            raise self.error(
                column,
                row,
                f"{text[row]!r} could have a decimal comma or a thousands separator. "
                "Save the numbers with a decimal point.",
            )

    def numbers(self, column: str) -> Floats:
        """A column as floats, NaN where a value is missing."""
        values = self.parsed(column)
        if values.null_count() > self.frame[column].null_count():
            wrong = values.is_null() & self.text(column).is_not_null()
            if wrong.any():
                row = int(wrong.arg_max() or 0)
                value = self.frame[column][row]
                raise self.error(column, row, f"{value!r} is not a number. Correct or remove it.")
        return values.fill_null(np.nan).to_numpy().astype(np.float64)


def check_rows(name: object, rows: int) -> None:
    """Refuse a log that is too long."""
    limits.check(f"{name}, rows", rows, limits.LOG_ROWS, "Split the log, or thin it.")


@dataclass(frozen=True, eq=False)
class Source:
    """What a user gave as a log.

    Attributes:
        given: a path or an object.
        fits: whether a row of names is the header that is sought.
        numberings: of the observations and actions, if the log is of a finite MDP.
    """

    given: Any
    fits: Callable[[list[str]], bool]
    numberings: tuple[Numbering, Numbering] | None = None

    @property
    def path(self) -> Path | None:
        """The path, if it is one."""
        return Path(self.given) if isinstance(self.given, str | os.PathLike) else None

    def begins_with(self, *marks: bytes) -> bool:
        """Whether the file does."""
        with existing(self.given).open("rb") as stream:
            return stream.read(max(map(len, marks))).startswith(marks)

    @cached_property
    def text(self) -> str:
        """The file as text."""
        if self.begins_with(b"PK\x03\x04", b"\x89MCAP", b"SQLite", b"#ROSBAG"):
            raise InputError(f"{self.path} is a workbook, an archive or a bag. Export it as CSV.")
        if not (text := read_text(self.given)).strip():
            raise InputError(
                f"{self.path} is empty. Give a log with a header and one row for each step."
            )
        check_rows(self.path, text.count("\n"))
        return text
