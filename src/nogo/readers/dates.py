"""Dates and times of day as people spell them."""

import re
from collections.abc import Iterable
from datetime import UTC

import polars as pl
from dateutil import parser

from nogo.readers.tables import as_text, slices

DAY = 86_400.0
_STAMP = (
    r"(?i)^(?<date>.*?)[t\s,]*(?:(?<h>\d\d?):(?<m>\d\d)(?::(?<s>\d\d))?(?<part>[.,]\d+)?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zh>\d\d):?(?<zm>\d\d)?)?)?$"
)
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.])\s*(\d\d?)\2\s*(\d\d|\d{4})")
_WHOLE_DATE = re.compile(r"\d{4}([-/.]?)\d\d?\1\d\d?|(?=.*[a-zA-Z]{3})\D*\d+\D+\d+\D*")


def _day_first(dates: Iterable[str]) -> bool | None:
    """The order of dates such as 13/02/2026; None unless one of them shows it."""
    found = filter(None, map(_EITHER_ORDER.fullmatch, dates))
    fields = [(int(match[1]), match[2], int(match[3])) for match in found]
    by_day = all(second <= 12 for _, _, second in fields)
    by_month = all(first <= 12 and mark != "." for first, mark, _ in fields)
    same = all(first == second for first, _, second in fields)
    return by_day if by_day != by_month or same else None


def _midnight(date: str, day_first: bool | None) -> float | None:
    if not date:
        return 0.0
    if days := re.fullmatch(r"(\d+) days?", date):
        return int(days[1]) * DAY
    either = bool(_EITHER_ORDER.fullmatch(date))
    if day_first is None if either else not _WHOLE_DATE.fullmatch(date):
        return None
    try:
        return (
            parser.parse(date, dayfirst=either and bool(day_first)).replace(tzinfo=UTC).timestamp()
        )
    except (ValueError, OverflowError):
        return None


def _fields(series: pl.Series) -> pl.DataFrame:
    """The date as it is written, and the seconds since its midnight in UTC."""
    text = as_text(series).str.replace(r"^(\d{8}T\d\d)(\d\d)(\d\d)", "${1}:${2}:${3}")

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null()).then(number("h")).otherwise(number("h") % 12 + 12 * (half == "pm"))
    )
    minutes = hour * 60 + number("m")
    no_hours = pl.col("s").is_null() & pl.col("part").is_not_null()  # a spreadsheet's 59:07.5
    zone = (number("zh") * 60 + number("zm")) * (1 - 2 * pl.col("sign").eq_missing("-"))
    clock = pl.when(no_hours).then(minutes).otherwise((minutes - zone) * 60 + number("s"))
    fields = text.str.extract_groups(_STAMP).struct.unnest()
    return fields.select(pl.col("date"), clock=clock + number("part"))


def parse_timestamps(series: pl.Series) -> pl.Series:
    """Seconds since 1970, or since midnight where there is no date; null if it is unclear."""
    numbers: dict[str, int] = {}
    parts = []
    for fields in map(_fields, slices(series)):
        dates = fields["date"].drop_nulls().unique().to_list()
        numbered = {date: numbers.setdefault(date, len(numbers)) for date in dates}
        parts.append(fields.with_columns(pl.col("date").replace_strict(numbered, default=None)))
        if not any(_midnight(date, True) is not None for date in dates[:9]) and dates:
            return pl.Series(dtype=pl.Float64).extend_constant(None, len(series))
    order, whole = _day_first(numbers), pl.concat(parts, how="vertical_relaxed")
    midnights = pl.Series([*(_midnight(date, order) for date in numbers), None], dtype=pl.Float64)
    return midnights.gather(whole["date"].fill_null(len(numbers)).cast(pl.Int64)) + whole["clock"]
