"""CSV, TSV and the like, as people save them.

The header is a line that has the columns that are sought, and as many cells as the rows below it.
Comments, repeated headers and the notices of a tool are set aside wherever they stand.
"""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Ints
from nogo.readers.formats import headerless
from nogo.readers.roles import METRES, SECONDS, column_key
from nogo.readers.tables import HEADER_WITHIN, Source, Table
from nogo.readers.text import BLOCK, read_blocks

SPREADSHEET_ERROR = r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|#{3,}$)"
_SEPARATORS = ",;\t| "
_VALUE = r"^[\[(]*[-+]?\.?\d[^a-df-su-yA-DF-SU-Y]*$"  # a number, a list of them or an ISO date
_ROWS_COMPARED = 200  # below a line, to tell whether it is their header
_MAX_TITLE_LINES = 5_000  # that are tried as the header, since each takes about a millisecond
_Candidate = tuple[tuple[bool, int, int], str, list[str]]  # its merit and line, separator and names


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.lstrip("#% ").split()
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _is_data(line: str) -> bool:
    return (
        sum(bool(re.match(_VALUE, cell)) for cell in re.split(r'[,;\s|"]+', line, maxsplit=9)) > 1
    )


def _header(lines: list[str], fits: Callable[[list[str]], bool]) -> tuple[int, str, list[str]]:
    """The line, separator and names of the header, or else of the widest of the first lines."""
    agreeing, others = list[_Candidate](), list[_Candidate]()
    widest: tuple[int, str, list[str]] = 0, ",", []
    titles = (n for n, line in enumerate(lines) if n < HEADER_WITHIN or not _is_data(line))
    for number in itertools.islice(titles, _MAX_TITLE_LINES):
        if agreeing and any(map(_is_data, lines[agreeing[0][0][-1] + 1 : number])):
            break  # the rows have begun
        for separator in _SEPARATORS:
            if fits(cells := _split(lines[number], separator)):
                below = filter(_is_data, itertools.islice(lines, number + 1, None))
                widths = [
                    len(_split(row, separator)) for row in itertools.islice(below, _ROWS_COMPARED)
                ]
                agrees = widths.count(len(cells)) > len(widths) / 2
                is_plain = separator != " " and not lines[number].startswith("#")
                found = (is_plain, len(cells), number), separator, cells
                (agreeing if agrees else others).append(found)
            elif separator != " " and len(cells) > len(widest[2]) and number < HEADER_WITHIN:
                widest = number, separator, cells
    if not (agreeing or others):
        return widest
    # Of the titles above the rows the last is taken, but of the headers among them the first.
    best = max(agreeing or others, key=lambda found: found[0] if agreeing else found[0][:2])
    return best[0][2], best[1], best[2]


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


def _without_data(frame: pl.DataFrame, names: list[str], separator: str) -> pl.DataFrame:
    """For each reason, the rows that hold no data. The last column marks those with no value."""
    cells, lead = pl.all().fill_null("").str.strip_chars(), pl.col("0").fill_null("")
    filled, values = pl.sum_horizontal(cells != ""), pl.sum_horizontal(cells.str.contains(_VALUE))
    repeated = pl.all_horizontal(
        pl.col(str(i)).fill_null("").str.strip_chars("\ufeff ") == label.strip()
        for i, label in enumerate(names)
    )
    comment = lead.str.starts_with("#") & ~lead.str.contains(f"^{SPREADSHEET_ERROR}")
    comment &= (filled < 2) | (values == 0) | (lead == "#")
    # A notice is a sentence where a row should be. A row with another separator is none, and nor
    # is a name that stands alone above the rows of its trip.
    notice = (values == 0) | (2 * values < filled) & (separator == " ")
    following = pl.when(filled > 0).then(lead).shift(-1).fill_null(strategy="backward")
    is_sentence = lead.str.contains(r"\S+ \S+ \S") & (values == 0)
    notice &= ((filled != len(names)) | is_sentence) & (lead != "") & following.ne_missing("")
    notice &= ~lead.str.contains(r"^#|[,;\t|]\s*[-+]?[\d.,]+\s*[,;\t|]")
    return frame.select(
        (filled == 0).alias("empty"),
        repeated.alias("a repeated header"),
        comment.alias("a comment"),
        (notice & ~repeated).alias("a notice or other text"),
        ((values == 0) & (filled > 1)).alias("words"),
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


@dataclass
class _Columns:
    """The names of a file's columns. A later header may put them in another order."""

    source: Source
    separator: str
    names: list[str]
    labels: list[str] | None = None

    def reorder(self, cells: tuple[str | None, ...], line: int) -> bool:
        """Follow a row of words if it is a header, and say whether it is."""
        names = [cell.strip("\ufeff#% ") for cell in cells if cell and cell.strip("#% ")]
        if not self.source.fits(names):
            return False
        place = {column_key(name): i for i, name in enumerate(self.names) if column_key(name)}
        is_comment = (cells[0] or "").startswith("#")
        if sorted(map(column_key, names)) != sorted(place):
            if is_comment:
                return False
            raise InputError(
                f"{self.source.path}, line {line}: a second header, with other columns. Save each "
                "table in a file of its own."
            )
        order = list(range(len(self.names)))
        for column, name in zip(place.values(), names, strict=True):
            order[column] = place[column_key(name)]
        self.names = [self.names[i] for i in order]
        self.labels = self.labels and [self.labels[i] for i in order]
        return True

    def table(self, frame: pl.DataFrame, lines: Ints) -> Table:
        """Rows under the present header."""
        name = str(self.source.path)
        if self.labels is None and len(frame):
            if units := _units_in(frame):
                frame, lines = frame[1:], lines[1:]
            named = zip(self.names, units or itertools.repeat(""), strict=False)
            self.labels = _distinct(
                [
                    f"{label} ({unit})" if unit in METRES | SECONDS else label
                    for label, unit in named
                ]
            )
        if (extra := frame["extra"].fill_null("").str.strip_chars() != "").any():
            raise InputError(
                f"{name}, line {lines[extra.arg_max()]}: more values than the header's "
                f"{len(self.names)}. If the numbers have decimal commas, save the file with ; "
                "between the columns."
            )
        labels = dict(zip(frame.columns, self.labels or _distinct(self.names), strict=False))
        return Table(name, frame.drop("extra").rename(labels), lines, separator=self.separator)

    def tables(self, body: str, first: int) -> Iterator[Table]:
        """A block of text that begins on line ``first``, in one part for each header in it."""
        frame = _cells(str(self.source.path), body, self.separator, len(self.names), first)
        reasons = _without_data(frame, self.names, self.separator)
        if self.labels is None and set(_units_in(frame) or ()) & {*METRES, *SECONDS}:
            reasons[0, "a notice or other text"] = False
        words = np.flatnonzero(reasons.drop_in_place("words") & ~reasons["empty"]).tolist()
        kept, start = ~reasons.max_horizontal().to_numpy(), 0
        aside = Counter({reason.name: int(reason.sum()) for reason in reasons.drop("empty")})
        for end in [*words, len(frame)]:
            later = replace(self)
            if end == len(frame) or later.reorder(frame.row(end), first + end):
                rows = start + np.flatnonzero(kept[start:end])
                if rows.size or (end == len(frame) and self.labels is None):
                    yield replace(self.table(frame[rows], first + rows), aside=aside)
                    aside = Counter()
                if end < len(frame):
                    self.reorder(frame.row(end), first + end)
                    aside["a repeated header"] += int(kept[end])
                start = end + 1


def read(source: Source) -> Iterator[Table]:
    """Read any text file as a delimited table."""
    lines, kind = source.head.split("\n"), None
    at, separator, names = _header(lines, source.fits)
    known = None if source.fits(names) else headerless.detect_format(source.head)
    if known and source.fits(known[2]):
        at, (kind, separator, names) = -1, known
    elif not source.fits(names) and re.fullmatch(r"[-+\d.,;|eE\s]*\d\s*", lines[at]):
        raise InputError(
            f"{source.path} has no header. Add a header that names its columns, as in t,x,y."
        )
    blocks, first, columns = read_blocks(source.given), at + 2, _Columns(source, separator, names)
    rest = next(blocks)[sum(len(line) + 1 for line in lines[: at + 1]) :]
    del lines
    for body in _whole_records(itertools.chain([rest], blocks)):
        for table in columns.tables(body, first):
            yield replace(table, source=kind, may_be_camera="poses" in (kind or ""))
        first += body.count("\n")
