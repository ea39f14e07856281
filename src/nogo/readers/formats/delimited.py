"""CSV, TSV and the like, as people save them. The header is the first row that fits."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.readers.tables import Source, Table

HEADER_WITHIN = 50  # lines


def _header(lines: list[str], fits: Callable[[list[str]], bool]) -> tuple[int, str, list[str]]:
    """The line, separator and names of the first row that ``fits``, or else of the widest."""
    widest: tuple[int, str, list[str]] = 0, ",", []
    for (number, line), separator in itertools.product(enumerate(lines), ",;\t| "):
        if separator == " ":
            cells = line.lstrip("#% ").split()
        else:
            cells = next(
                csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []
            )
        if fits(cells):
            return number, separator, cells
        if separator != " " and len(cells) > len(widest[2]):
            widest = number, separator, cells
    return widest


def read(source: Source) -> Table:
    """Any text file."""
    name, text = str(source.path), source.text
    *lines, _ = (text + "\n").split("\n", HEADER_WITHIN)
    at, separator, names = _header(lines, source.fits)
    body = text[sum(len(line) + 1 for line in lines[: at + 1]) :]
    if not body.isascii():
        body = unicodedata.normalize("NFKC", body)
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$", "", re.sub(r"[ \t]+", " ", body))
    elif ' "' in body:
        body = re.sub(rf'(?<={re.escape(separator)}) +"', '"', body)
    spare = [*map(str, range(len(names))), "spare"]
    try:
        frame = pl.read_csv(
            io.BytesIO((separator.join(spare) + "\n" + body).encode()),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        odd = (n for n, line in enumerate(body.split("\n"), at + 2) if line.count('"') % 2)
        raise InputError(
            f"{name}, line {next(odd, at + 2)}: the quotes do not pair up. Save it again as CSV."
        ) from None
    cells = pl.all().fill_null("").str.strip_chars()
    repeated = pl.all_horizontal(
        pl.col(str(i)).fill_null("").str.strip_chars("\ufeff ") == label.strip()
        for i, label in enumerate(names)
    )
    comment = pl.col("0").fill_null("").str.starts_with("#") & (pl.sum_horizontal(cells != "") < 2)
    units = (pl.int_range(pl.len()) == 0) & ~pl.any_horizontal(cells.str.contains(r"\d"))
    skipped = frame.select(pl.all_horizontal(cells == "") | repeated | comment | units).to_series()
    numbers = np.flatnonzero(~skipped.to_numpy()) + at + 2
    frame = frame.filter(~skipped)
    extra = frame["spare"].fill_null("").str.strip_chars() != ""
    if extra.any():
        raise InputError(
            f"{name}, line {numbers[extra.arg_max()]}: more values than the header's {len(names)}. "
            "If the numbers have decimal commas, save the file with ; between the columns."
        )
    unique = [f"{label.strip()}{' ' * i}" for i, label in enumerate(names)]
    unique = [u.strip() if [n.strip() for n in names].count(u.strip()) == 1 else u for u in unique]
    frame = frame.drop("spare").rename(dict(zip(spare, unique, strict=False)))
    return Table(name, frame, numbers, separator=separator)
