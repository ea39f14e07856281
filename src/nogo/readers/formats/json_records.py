"""JSON Lines, an array of objects, or an object of columns. Nested names are joined by dots."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from nogo import limits
from nogo.errors import InputError
from nogo.readers.formats.frames import flatten_structs, from_frame
from nogo.readers.tables import Source, Table
from nogo.readers.text import BLOCK, read_blocks, read_text

_REMARK = r"(?://|#|```).*"
_BETWEEN = re.compile(rf"(?:[\s,\[\]]|{_REMARK})*")  # so an array is read like lines
_AS_WRITTEN = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    cells: dict[str, str | None] = {}
    for label, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{label}.")
        else:
            cells[prefix + label] = None if value is None else str(value)
    return cells


def _from_lines(name: str, text: str, first: int) -> Table | None:
    """Parse a block of JSON Lines with polars. Return None if it holds anything else."""
    lines = pl.Series(text.split("\n")).str.strip_chars()
    if ((lines == "") | (lines.str.starts_with("{") & lines.str.ends_with("}"))).all():
        with suppress(pl.exceptions.PolarsError):
            frame = flatten_structs(pl.read_ndjson(text.encode(), infer_schema_length=None))
            if len(rows := np.flatnonzero(lines != "")) == len(frame):
                return Table(name, frame, first + rows)
    return None


def _parts(source: Source) -> Iterator[Table]:
    """Yield each block as a table. polars cannot stream an array, so the decoder splits that."""
    name, text, line = str(source.path), "", 1
    for block in itertools.chain(read_blocks(source.given), [""]):
        text, at, rows, lines = text + block, 0, [], []
        if text.strip() and (table := _from_lines(name, text, line)):
            yield table
            text, line = "", line + text.count("\n")
        while gap := _BETWEEN.match(text, at):
            line, at = line + text.count("\n", at, gap.end()), gap.end()
            if at == len(text):
                break
            try:
                record, end = _AS_WRITTEN.raw_decode(text, at)
                rows.append(_flat(record))
            except (ValueError, AttributeError, RecursionError):
                if block and len(text) - at < BLOCK:
                    break  # the rest of it may be in the next block
                raise InputError(
                    f"{name}, line {line}: not a JSON object. Give one for each row, in an array "
                    "or one on each line."
                ) from None
            lines.append(line)
            line, at = line + text.count("\n", at, end), end
        text, labels = text[at:], dict.fromkeys((key for row in rows for key in row), pl.String)
        if rows or not block:
            yield Table(name, pl.DataFrame(rows, schema=labels), np.array(lines, int))


def _document(source: Source) -> Iterator[Table] | None:
    """One object that holds the columns, or the array of rows. It cannot be streamed."""
    text = source.head.lstrip()
    if text[0] != "{" or re.search(r"\}\s*\n\{", text):
        return None
    try:
        data = json.loads(read_text(source.given, limits.JSON_OBJECT_BYTES))
    except (json.JSONDecodeError, RecursionError):
        return None
    name = str(source.path)
    columns = {
        label: list(value.values()) if isinstance(value, dict) else value
        for label, value in data.items()
        if isinstance(value, list | dict)
    }
    if source.fits(list(columns)):
        return from_frame(name, columns)
    for rows in columns.values():
        if rows and all(isinstance(row, dict) for row in rows) and source.fits([*_flat(rows[0])]):
            return from_frame(name, pl.DataFrame(list(map(_flat, rows)), infer_schema_length=None))
    return None


def read(source: Source) -> Iterator[Table] | None:
    """A text file that begins with an object, or with an array of them."""
    if not re.match(rf"(?:\s|{_REMARK})*+(\[\s*)?(\{{|\]\s*$)", source.head):
        return None
    return _document(source) or _parts(source)
