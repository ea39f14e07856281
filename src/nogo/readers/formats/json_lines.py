"""JSON Lines. Nested objects become columns with dotted names."""

import json
from typing import Any

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.readers.tables import Source, Table


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    flat: dict[str, str | None] = {}
    for label, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{label}.")
        else:
            flat[prefix + label] = None if value is None else str(value)
    return flat


def read(source: Source) -> Table | None:
    """A text file that begins with an object."""
    if not source.text.lstrip().startswith("{"):
        return None
    name, records, numbers = str(source.path), [], []
    for number, line in enumerate(source.text.split("\n"), 1):
        if line.strip():
            try:
                records.append(_flat(json.loads(line)))
            except (ValueError, AttributeError, RecursionError):
                raise InputError(
                    f"{name}, line {number}: not a JSON object. JSON Lines has one on each line."
                ) from None
            numbers.append(number)
    labels = dict.fromkeys(label for record in records for label in record)
    frame = pl.DataFrame(records, schema=dict.fromkeys(labels, pl.String))
    return Table(name, frame, np.array(numbers))
