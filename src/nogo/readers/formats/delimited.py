"""CSV, TSV and the like, as people save them. The header is the first row that fits."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.readers.formats import headerless
from nogo.readers.roles import METRES, SECONDS
from nogo.readers.tables import HEADER_WITHIN, Source, Table
from nogo.readers.text import BLOCK, read_blocks

SPREADSHEET_ERROR = r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|#{3,}$)"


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


def _whole_records(blocks: Iterator[str]) -> Iterator[str]:
    """Blocks that do not end within quotes."""
    held = ""
    for block in blocks:
        held += block
        if held.count('"') % 2 == 0 or len(held) > 2 * BLOCK:
            yield held
            held = ""
    if held:
        yield held


def _cells(name: str, body: str, separator: str, width: int, first: int) -> pl.DataFrame:
    """Columns named by number, and one more for what lies past the header's width."""
    if not body.isascii():
        body = unicodedata.normalize("NFKC", body)
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$", "", re.sub(r"[ \t]+", " ", body))
    elif ' "' in body:
        body = re.sub(rf'(?<={re.escape(separator)}) +"', '"', body)
    header = separator.join([*map(str, range(width)), "extra"])
    try:
        return pl.read_csv(
            io.BytesIO(f"{header}\n{body}".encode()),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        odd = (n for n, line in enumerate(body.split("\n"), first) if line.count('"') % 2)
        raise InputError(
            f"{name}, line {next(odd, first)}: the quotes do not pair up. Save it again as CSV."
        ) from None


def _without_data(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """For each reason, the rows that hold no data."""
    cells, lead = pl.all().fill_null("").str.strip_chars(), pl.col("0").fill_null("")
    repeated = pl.all_horizontal(
        pl.col(str(i)).fill_null("").str.strip_chars("\ufeff ") == label.strip()
        for i, label in enumerate(names)
    )
    comment = lead.str.starts_with("#") & ~lead.str.contains(f"^{SPREADSHEET_ERROR}")
    only_words = ~pl.any_horizontal(cells.str.contains(r"^[-+]?[\d.,]+$"))
    return frame.select(
        pl.all_horizontal(cells == "").alias("empty"),
        repeated.alias("a repeated header"),
        (comment & ((pl.sum_horizontal(cells != "") < 2) | only_words | (lead == "#"))).alias(
            "a comment"
        ),
    )


def _units_in(frame: pl.DataFrame) -> list[str] | None:
    """The first row, if it has words and no digit, as a row of units does."""
    cells = [(cell or "").strip("()[] ").lower() for cell in frame.row(0)] if len(frame) else []
    line = "".join(cells)
    return cells if line and not re.search(r"\d|#", line) else None


def _distinct(names: list[str]) -> list[str]:
    names = [name.strip() for name in names]
    return [
        name + " " * (i + 1) * (names.count(name) > 1) or " " * (i + 1)
        for i, name in enumerate(names)
    ]


def read(source: Source) -> Iterator[Table]:
    """Any text file."""
    name, kind = str(source.path), None
    *lines, _ = (source.head + "\n").split("\n", HEADER_WITHIN)
    at, separator, names = _header(lines, source.fits)
    known = None if source.fits(names) else headerless.recognised(source.head)
    if known and source.fits(known[2]):
        at, (kind, separator, names) = -1, known
    elif not source.fits(names) and re.fullmatch(r"[-+\d.,;|eE\s]*\d\s*", lines[at]):
        raise InputError(f"{name} has no header. Add a header that names its columns, as in t,x,y.")
    blocks, first, labels = read_blocks(source.given), at + 2, None
    rest = next(blocks)[sum(len(line) + 1 for line in lines[: at + 1]) :]
    for body in _whole_records(itertools.chain([rest], blocks)):
        frame = _cells(name, body, separator, len(names), first)
        reasons = _without_data(frame, names)
        numbers = first + np.flatnonzero(kept := ~reasons.max_horizontal().to_numpy())
        frame, first = frame.filter(kept), first + body.count("\n")
        if labels is None:
            if units := _units_in(frame):
                frame, numbers = frame[1:], numbers[1:]
            labels = _distinct(
                [
                    f"{label} ({unit})" if unit in METRES | SECONDS else label
                    for label, unit in zip(names, units or itertools.repeat(""), strict=False)
                ]
            )
        if (extra := frame["extra"].fill_null("").str.strip_chars() != "").any():
            raise InputError(
                f"{name}, line {numbers[extra.arg_max()]}: more values than the header's "
                f"{len(names)}. If the numbers have decimal commas, save the file with ; between "
                "the columns."
            )
        frame = frame.drop("extra").rename(dict(zip(frame.columns, labels, strict=False)))
        aside = Counter({reason.name: int(reason.sum()) for reason in reasons.drop("empty")})
        yield Table(name, frame, numbers, separator=separator, aside=aside, source=kind)
