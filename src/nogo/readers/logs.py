"""Read the columns of a log by their roles, and put its rows in order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Floats, Ints
from nogo.readers import times
from nogo.readers.labels import Groups, nest_groups, read_groups
from nogo.readers.roles import LABELS, METRES, NAMES, column_key, find_roles, split_unit
from nogo.readers.sources import read_table
from nogo.readers.tables import Source, Table, as_text, slices

FLAGS = ("terminated", "truncated", "done")
_ALWAYS = ("trip", "vehicle", "t", "date", "fraction")
_SEVERITIES = ("debug", "info", "warn", "warning", "error", "fatal", "ok")
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True, eq=False)
class Log:
    """Rows in order of trip, then time. A value is NaN where its cell was empty.

    Attributes:
        table: the source, without its cells.
        columns: the column that plays each role.
        rows: where each row is in ``table``.
        trip: each row's trip, which is of one vehicle. They are numbered from 0 in order.
        labels: each trip's name in the file.
        values: by role. That of a vehicle, frame, map or fix is its number among ``names``.
        names: for each of those roles that is present, the names in its column.
        time_unit: the seconds that 1 in the time column was taken to be; None for dates.
    """

    table: Table
    columns: dict[str, str]
    rows: Ints
    trip: Ints
    labels: list[str]
    values: dict[str, Floats]
    names: dict[str, list[str]]
    time_unit: float | None
    time_is_guess: bool

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return Path(self.table.name).name.replace("The ", "the ")

    @property
    def vehicles(self) -> list[str]:
        """The vehicles that the log names."""
        return self.names.get("vehicle", [])

    @property
    def aside(self) -> Counter[str]:
        """The rows that were passed over, by reason."""
        return self.table.aside

    def part(self, rows: Ints) -> "Log":
        """These rows, in this order."""
        values = {role: column[rows] for role, column in self.values.items()}
        return replace(self, rows=self.rows[rows], trip=self.trip[rows], values=values)

    def error(self, role: str, index: int, problem: str) -> InputError:
        """A message that names the place of row ``index``."""
        return self.table.error(self.columns.get(role, role), int(self.rows[index]), problem)


def _values(table: Table, role: str, column: str) -> Floats:
    if role in FLAGS and table.cells(column).dtype == pl.String:
        words = (as_text(p).str.to_lowercase().replace(_WORDS) for p in slices(table.cells(column)))
        return replace(table, frame=pl.concat(words).to_frame()).numbers(column)
    if role == "z":  # it only tells floors apart, so nothing in it is refused
        size = METRES[split_unit(column, METRES)[1] or "m"]
        return table.parse_floats(column).fill_null(np.nan).to_numpy() * size
    if role in ("x", "y") and (unit := split_unit(column, METRES)[1]):
        if np.isnan(METRES[unit]):
            raise InputError(
                f"{table.name}: {column!r} is in {unit}. Give metres in the frame of the map."
            )
        return table.numbers(column) * METRES[unit]
    return table.numbers(column)


def _map_columns(table: Table, names: list[str]) -> list[str]:
    """Return the columns that name floors or maps, without one of a logger's levels."""
    first = {name: str(table.cells(name).drop_nulls().first()).strip().lower() for name in names}
    return [name for name in names if first[name] not in _SEVERITIES]


def _choose_columns(
    table: Table, needs: Sequence[Sequence[str]], extras: Sequence[str], mapping: dict[str, str]
) -> dict[str, str]:
    """The column for each role that is to be read."""
    found = find_roles(table.header, mapping)
    present = ", ".join(repr(name.strip()) for name in table.header[:12]) or "nothing"
    for role in {role for role, name in mapping.items() if name} - set(found):
        raise InputError(f"{table.name} has no column {mapping[role]!r}. It has {present}.")
    need = next((need for need in needs if set(need) <= set(found)), None)
    if need is None:
        wanted = ", or ".join(" and ".join(need) for need in needs)
        raise InputError(
            f"{table.name} needs columns for {wanted}; its header has {present}. Rename them, or "
            f"map them with --column {needs[0][0]}=NAME (columns=)."
        )
    if table.frame.is_empty():
        raise InputError(f"{table.name} has a header and no rows. Give a log with steps in it.")
    chosen = {role: found[role] for role in (*_ALWAYS, *need, *extras) if role in found}
    if maps := _map_columns(table, chosen.pop("map", [])):
        chosen["map"] = maps[:1]
    if len(chosen.get("z", [])) > 1 or any(
        table.frame[z].dtype.is_nested() for z in chosen.get("z", [])
    ):
        del chosen["z"]
    for role, names in chosen.items():
        if len(names) > 1:
            raise InputError(
                f"{table.name} has {len(names)} columns for {role}. Rename all but one."
            )
    roles = {role: names[0] for role, names in chosen.items()}
    is_id = "trip" not in mapping and column_key(roles.get("trip", "")) == "id"
    if is_id and table.cells(roles["trip"]).n_unique() == len(table.frame) > 1:
        del roles["trip"]  # it numbers the rows
    if "frame" in roles and table.cells(roles["frame"]).dtype.is_numeric():
        del roles["frame"]  # of a video
    return roles


def check_mapping(columns: Mapping[str, str] | None) -> dict[str, str]:
    """A user's role -> column name."""
    mapping = dict(columns or {})
    if strange := set(mapping) - set(NAMES):
        raise InputError(f"{strange.pop()!r} is not a column role. Use {', '.join(NAMES)}.")
    return mapping


def read_log(
    given: Any,
    needs: Sequence[Sequence[str]],
    extras: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    any_case: bool = False,
    **options: Any,
) -> Log:
    """Read a file, a bag, a Minari dataset or a data frame.

    Args:
        given: the log.
        needs: alternative sets of roles, of which the first that is present is read.
        extras: roles to read if they are present. The trip, the vehicle and the time always are.
        columns: role -> column name, for names that are not the usual ones.
        any_case: whether names that differ only in case are the same name.
        options: further fields of `Source`.
    """
    mapping = check_mapping(columns)
    wanted = {*_ALWAYS, *extras, *(role for need in needs for role in need)}

    def fits(names: list[str]) -> bool:
        return any(set(need) <= set(find_roles(names, mapping)) for need in needs)

    def sought(names: list[str]) -> dict[str, bool]:
        found = find_roles(names, mapping)
        return {name: role in LABELS for role in found if role in wanted for name in found[role]}

    return log_of(
        read_table(Source(given, fits, sought=sought, **options)), needs, extras, mapping, any_case
    )


def log_of(
    table: Table,
    needs: Sequence[Sequence[str]],
    extras: Sequence[str],
    mapping: dict[str, str],
    any_case: bool = False,
) -> Log:
    """A table by its roles, in order. The arguments are `read_log`'s."""
    roles = _choose_columns(table, needs, extras, mapping)
    groups = {r: read_groups(table, c, any_case=any_case) for r, c in roles.items() if r in LABELS}
    if "map" in roles:  # a floor may have several maps, and a map several floors
        for column in _map_columns(table, find_roles(table.header, mapping)["map"])[1:]:
            other = read_groups(table, column, any_case=any_case)
            groups["map"] = nest_groups(groups["map"], other) if other.names[1:] else groups["map"]
    whole = Groups.one(len(table.frame))
    trips = nest_groups(groups.get("vehicle", whole), groups.pop("trip", whole))
    clock = times.clock_of(table, roles) if "t" in roles else times.Clock(np.zeros(0))
    values: dict[str, Any] = {role: own.number for role, own in groups.items()}
    values |= {r: _values(table, r, c) for r, c in roles.items() if r not in (*_ALWAYS, *LABELS)}
    values |= {"t": clock.seconds} if "t" in roles else {}
    about = {role: own.names for role, own in groups.items()}, clock.unit, clock.is_guess
    table = replace(table, frame=pl.DataFrame())
    del clock, groups
    rows = _order(trips, values.get("t"))
    for role in values:
        values[role] = values[role][rows]
    return Log(table, roles, rows, trips.number[rows], trips.names, values, *about)


def _order(trips: Groups, clock: Floats | None) -> Ints:
    """Sort by trip and time. Rows of one time keep the direction in which the file runs."""
    if clock is None:
        return np.argsort(trips.number, kind="stable")
    if (clock[1:] < clock[:-1]).sum() > 2 * (clock[1:] > clock[:-1]).sum():
        return clock.size - 1 - np.lexsort((clock[::-1], trips.number[::-1]))
    return np.lexsort((clock, trips.number))
