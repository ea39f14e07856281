"""What every format of a log is read from, and into: named columns that know their lines."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Floats, Ints
from nogo.readers.text import BLOCK, check_file, read_blocks
from nogo.spaces.numbering import Numbering

HEADER_WITHIN = 50  # lines
ROWS_AT_ONCE = 250_000
_MISSING = ["", "na", "<na>", "n/a", "nan", "nat", "null", "none", "-", "#n/a"]
_GROUPED = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"
_ROWS_A_LABEL = 5  # a column that changes more often than this is a measurement


def slices(series: pl.Series) -> Iterator[pl.Series]:
    """A column in parts, so that the copies which work on text makes stay small."""
    return (series.slice(i, ROWS_AT_ONCE) for i in range(0, max(len(series), 1), ROWS_AT_ONCE))


def as_text(series: pl.Series) -> pl.Series:
    """Stripped text, null where a value is missing."""
    text = series.cast(pl.String).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(_MISSING).fill_null(False), None)


def _digits(series: pl.Series) -> pl.Series:
    return as_text(series).str.replace_all(r"[\s'’]", "").str.replace("−", "-")


def as_floats(series: pl.Series, thousands: bool = False) -> pl.Series:
    """Null where a value is not a number. A comma is decimal, unless it parts ``thousands``."""
    text = _digits(series)
    if thousands:
        return text.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    grouped = text.str.contains(_GROUPED % (r"\.", ",")) & text.str.contains(",")
    text = text.str.replace_all(".", "", literal=True).zip_with(grouped, text)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns, with the line (or row) that each record came from.

    Attributes:
        header: the names of all the columns, of which ``frame`` holds those that were sought.
        spare: those of the others that may name a group of rows.
        aside: how many rows were passed over, by reason.
        source: what was read, where a file holds more than one thing.
        trips_are_runs: whether the trip column only counts the restarts of a clock.
        may_be_camera: whether the poses may be a camera's, whose y points down.
    """

    name: str
    frame: pl.DataFrame
    lines: Ints
    unit: str = "line"
    separator: str = ","
    header: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)
    aside: Counter[str] = field(default_factory=Counter)
    source: str | None = None
    trips_are_runs: bool = False
    may_be_camera: bool = False

    def error(self, column: str, row: int, problem: str) -> InputError:
        """A message that names the place."""
        return InputError(
            f"{self.name}, {self.unit} {self.lines[row]}, column {column!r}: {problem}"
        )

    def cells(self, column: str) -> pl.Series:
        """A column of single values."""
        if self.frame[column].dtype.is_nested() or self.frame[column].dtype == pl.Object:
            raise self.error(column, 0, "it holds lists or objects. Give one value for each row.")
        return self.frame[column]

    def parse_floats(self, column: str) -> pl.Series:
        """A column as floats, null where a value is missing or is not a number."""
        series = self.cells(column)
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            return series.cast(pl.Float64)
        thousands = self._has_thousands(column)
        return pl.concat(map(partial(as_floats, thousands=thousands), slices(series)))

    def _has_thousands(self, column: str) -> bool:
        """Whether the column's commas part thousands. If not, they are decimal."""
        commas = values = 0
        has_point = several = False
        for text in map(_digits, slices(self.frame[column])):
            marked = text.filter(text.str.contains(",", literal=True))
            if not marked.str.contains(_GROUPED % (",", r"\.")).all():
                return False
            commas, values = commas + len(marked), values + text.count()
            has_point |= text.str.contains(".", literal=True).any()
            several |= marked.str.contains(",.*,").any()
        if commas and commas == values and self.separator == "," and not (has_point or several):
            row = int(self.frame[column].str.contains(",").arg_max() or 0)
            raise self.error(
                column,
                row,
                f"{self.frame[column][row]!r} could have a decimal comma or a thousands "
                "separator. Save the numbers with a decimal point.",
            )
        return has_point or several or self.separator == ","

    def refuse_unread(self, column: str, values: pl.Series, problem: str) -> None:
        """Name the first cell that is not empty and that gave none of the ``values``."""
        if values.null_count() > self.frame[column].null_count():
            filled = pl.concat(as_text(part).is_not_null() for part in slices(self.frame[column]))
            if (wrong := values.is_null() & filled).any():
                row = int(wrong.arg_max() or 0)
                raise self.error(column, row, f"{self.frame[column][row]!r} {problem}")

    def numbers(self, column: str) -> Floats:
        """A column as floats, NaN where a value is missing."""
        values = self.parse_floats(column)
        self.refuse_unread(column, values, "is not a number. Correct or remove it.")
        return values.fill_null(np.nan).to_numpy()


def check_rows(name: object, rows: int) -> None:
    """Refuse a log that is too long."""
    limits.check(f"{name}, rows", rows, limits.LOG_ROWS, "Split the log, or thin it.")


def _every_column(names: list[str]) -> dict[str, bool]:
    return dict.fromkeys(names, False)


@dataclass(frozen=True, eq=False)
class Source:
    """What a user gave as a log.

    Attributes:
        given: a path or an object.
        fits: whether a row of names is the header that is sought.
        numberings: of the observations and actions, if the log is of a finite MDP.
        sought: from a header, the columns to keep, and whether each holds names. By default all.
        topic: where to find the poses in a bag.
        frame: the frame that the user takes to be the map's.
        progress: called now and then during a long read.
    """

    given: Any
    fits: Callable[[list[str]], bool]
    numberings: tuple[Numbering, Numbering] | None = None
    sought: Callable[[list[str]], dict[str, bool]] = _every_column
    topic: str | None = None
    frame: str | None = None
    progress: Callable[[], object] | None = None

    @property
    def path(self) -> Path | None:
        """The path, if it is one."""
        return Path(self.given) if isinstance(self.given, str | os.PathLike) else None

    def begins_with(self, *marks: bytes) -> bool:
        """Whether the file does."""
        with check_file(self.given).open("rb") as stream:
            return stream.read(max(map(len, marks))).startswith(marks)

    @cached_property
    def head(self) -> str:
        """The first block of the file's text."""
        if self.begins_with(b"PK\x03\x04", b"\x1f\x8b"):
            raise InputError(f"{self.path} is a workbook or an archive. Export it as CSV.")
        if not (text := next(read_blocks(self.given), "")).strip():
            raise InputError(
                f"{self.path} is empty. Give a log with a header and one row for each step."
            )
        if len(text) >= BLOCK and not text.lstrip().startswith("["):  # else lines are not rows
            with check_file(self.given).open("rb") as stream:
                lines = sum(part.count(b"\n") for part in iter(partial(stream.read, BLOCK), b""))
            if lines > limits.LOG_ROWS + HEADER_WITHIN:
                check_rows(self.path, lines)
        return text


def _compact(series: pl.Series, is_label: bool) -> pl.Series:
    """Text as numbers, which take half the room, if nothing is lost by it."""
    if series.dtype != pl.String:
        return series
    numbers = series.cast(pl.Int64 if is_label else pl.Float64, strict=False)
    if is_label:
        return numbers if numbers.cast(pl.String).equals(series) else series
    return numbers if numbers.null_count() == series.null_count() else series


def _empty(name: str, rows: int) -> pl.Series:
    return pl.Series(name, dtype=pl.String).extend_constant(None, rows)


def _concatenate(parts: list[pl.Series]) -> pl.Series:
    if len({part.dtype for part in parts}) > 1:
        parts = [
            part if part.dtype == pl.String else part.cast(pl.String).str.strip_suffix(".0")
            for part in parts
        ]
    return pl.concat(parts)


def _may_name_groups(series: pl.Series) -> bool:
    plain = not (series.dtype.is_nested() or series.dtype == pl.Object)
    return plain and series.n_unique() <= len(series) / _ROWS_A_LABEL


def concatenate_tables(source: Source, parts: Iterable[Table]) -> Table:
    """One table from its parts, of which only the sought columns are ever held together."""
    columns: dict[str, list[pl.Series]] = {}
    header: dict[str, None] = {}
    sought: dict[str, bool] = {}
    lines, rows, aside, spare = [], 0, Counter[str](), []
    for part in parts:
        frame = part.frame
        if not header.keys() >= set(frame.columns):
            header |= dict.fromkeys(frame.columns)
            sought = source.sought(list(header))
        if not rows:
            spare = [c.name for c in frame if c.name not in sought and _may_name_groups(c)]
        for name, is_label in sought.items() if len(frame) or not rows else ():
            if name not in columns:
                columns[name] = [_empty(name, rows)] if rows else []
            cells = frame[name] if name in frame else _empty(name, len(frame))
            columns[name].append(_compact(cells, is_label))
        lines.append(part.lines.astype(np.int32))
        rows, aside = rows + len(frame), aside + part.aside
        check_rows(part.name, rows)
    frame = pl.DataFrame([_concatenate(columns.pop(name)) for name in sought])
    numbers = np.concatenate(lines)
    return replace(part, frame=frame, lines=numbers, header=[*header], spare=spare, aside=aside)
