"""JSON Lines, an array of objects, or an object of columns. Nested names are joined by dots."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nogo import limits
from nogo.errors import InputError
from nogo.readers.formats.frames import from_frame
from nogo.readers.tables import Source, Table
from nogo.readers.text import BLOCK, read_blocks, read_text

_REMARK = r"(?://|#|```).*"
_BETWEEN = re.compile(rf"(?:[\s,\[\]]|{_REMARK})*")  # so an array is read like lines
_RECORDS_AT_ONCE = 20_000
_AS_WRITTEN = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    flat: dict[str, str | None] = {}
    for label, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{label}.")
        else:
            flat[prefix + label] = None if value is None else str(value)
    return flat


def _records(source: Source) -> Iterator[tuple[int, dict[str, str | None]]]:
    """Each object, with the line on which it begins."""
    text, line = "", 1
    for block in itertools.chain(read_blocks(source.given), [""]):
        text, at = text + block, 0
        while gap := _BETWEEN.match(text, at):
            line, at = line + text.count("\n", at, gap.end()), gap.end()
            if at == len(text):
                break
            try:
                record, end = _AS_WRITTEN.raw_decode(text, at)
                yield line, _flat(record)
            except (ValueError, AttributeError, RecursionError):
                if block and len(text) - at < BLOCK:
                    break  # the rest of it may be in the next block
                raise InputError(
                    f"{source.path}, line {line}: not a JSON object. Give one for each row, in an "
                    "array or one on each line."
                ) from None
            line, at = line + text.count("\n", at, end), end
        text = text[at:]


def _parts(name: str, records: Iterator[tuple[int, dict[str, str | None]]]) -> Iterator[Table]:
    yield Table(name, pl.DataFrame(), np.zeros(0, int))
    while batch := list(itertools.islice(records, _RECORDS_AT_ONCE)):
        lines, rows = zip(*batch, strict=True)
        labels = dict.fromkeys((label for row in rows for label in row), pl.String)
        yield Table(name, pl.DataFrame(list(rows), schema=labels), np.array(lines))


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
    return _document(source) or _parts(str(source.path), _records(source))
