"""Find the roles among the columns of a log, and put its rows in order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Floats, Ints
from nogo.readers import times
from nogo.readers.sources import read_table
from nogo.readers.tables import Source, Table, key
from nogo.spaces.numbering import Numbering
from nogo.spaces.trajectories import Trajectories

# For each role, the usual names in order of preference, as `key` leaves them.
NAMES = {
    "trip": "trip tripid episode episodeid run runid route routeid trajectory trajectoryid traj id",
    "t": "t time timestamp stamp step timestep datetime sec seconds tsec times timesec tns timens "
    "timestampns stampns tms timems timestampms headerstamp fieldheaderstamp",
    "x": "x posx positionx xpos xm posex posepositionx poseposepositionx fieldposeposepositionx",
    "y": "y posy positiony ypos ym posey posepositiony poseposepositiony fieldposeposepositiony",
    "row": "row",
    "col": "col column",
    "state": "state observation obs s",
    "action": "action act a",
    "reward": "reward r",
    "terminated": "terminated terminal terminations",
}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True, eq=False)
class Log:
    """Rows in order of trip, then time. A value is NaN where its cell was empty."""

    table: Table
    columns: dict[str, str]  # role -> the column that plays it
    rows: Ints  # where each row is in ``table``
    trip: Ints  # numbered from 0 in order
    labels: list[str]  # each trip's name in the file
    values: dict[str, Floats]

    def error(self, role: str, index: int, problem: str) -> InputError:
        """A message that names the place of row ``index``."""
        return self.table.error(self.columns.get(role, role), int(self.rows[index]), problem)


@dataclass(frozen=True, eq=False)
class Recording(Trajectories):
    """Trajectories, with the ``log`` whose rows they are."""

    log: Log

    def error(self, index: int, problem: str) -> InputError:
        """A message that names the place of a row."""
        return self.log.error("state" if "state" in self.log.values else "row", index, problem)


def _roles(names: Sequence[str], mapping: Mapping[str, str]) -> dict[str, list[str]]:
    """For each role that is present, the columns with its most preferred name."""
    found = {}
    taken = {key(name) for name in mapping.values()}
    for role, usual in NAMES.items():
        wanted = (
            [key(mapping[role])]
            if role in mapping
            else [k for k in usual.split() if k not in taken]
        )
        for candidate in wanted:
            if matches := [name for name in names if key(name) == candidate]:
                exact = [name for name in matches if name == mapping.get(role)]
                found[role] = exact or matches
                break
    return found


def _trips(table: Table, column: str | None) -> tuple[Ints, list[str]]:
    if column is None:
        return np.zeros(len(table.frame), np.int64), ["0"]
    # Spreadsheets often name a group in its first row only.
    names = table.text(column).fill_null(strategy="forward")
    if names.null_count():
        raise table.error(column, 0, "the trip has no name. Give it one.")
    names = names.str.replace(r"^(\d+)[.,]0+$", "$1")

    def natural(label: str) -> list[Any]:
        return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d{1,30})", label))]

    labels = sorted(sorted(names.unique()), key=natural)
    return names.cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.int64), labels


def _values(table: Table, role: str, column: str) -> Floats:
    if role == "t":
        return times.seconds(table, column)
    if role == "terminated":
        words = (
            table.text(column).str.to_lowercase().replace({k: str(v) for k, v in _WORDS.items()})
        )
        return Table(table.name, words.to_frame(), table.lines, table.unit).numbers(column)
    scale = 1.0
    if role in ("x", "y") and (unit := re.search(r"[(\[]\s*(mm|cm)\s*[)\]]", column.lower())):
        scale = 1e-3 if unit[1] == "mm" else 1e-2
    return table.numbers(column) * scale


def read_log(
    source: Any,
    needs: Sequence[Sequence[str]],
    extras: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    numberings: tuple[Numbering, Numbering] | None = None,
) -> Log:
    """Read a file, a Minari dataset or a data frame.

    Args:
        source: the log.
        needs: alternative sets of roles, of which the first that is present is read.
        extras: roles to read if they are present. The trip and the time always are.
        columns: role -> column name, for names that are not the usual ones.
        numberings: how to number a Minari dataset's observations and actions.
    """
    mapping = dict(columns or {})
    if strange := set(mapping) - set(NAMES):
        raise InputError(f"{strange.pop()!r} is not a column role. Use {', '.join(NAMES)}.")

    def fits(names: list[str]) -> bool:
        return any(set(need) <= set(_roles(names, mapping)) for need in needs)

    table = read_table(Source(source, fits, numberings))
    found = _roles(table.frame.columns, mapping)
    present = ", ".join(repr(name.strip()) for name in table.frame.columns[:12])
    for role in set(mapping) - set(found):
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
    chosen = {role: found[role] for role in ("trip", "t", *need, *extras) if role in found}
    for role, names in chosen.items():
        if len(names) > 1:
            raise InputError(
                f"{table.name} has {len(names)} columns for {role}. Rename all but one."
            )
    roles = {role: names[0] for role, names in chosen.items()}
    trip, labels = _trips(table, roles.get("trip"))
    if len(labels) == len(trip) > 1 and key(roles["trip"]) == "id" and "trip" not in mapping:
        del roles["trip"]  # it numbers the rows
        trip, labels = _trips(table, None)
    values = {role: _values(table, role, name) for role, name in roles.items() if role != "trip"}
    clock = values.get("t", np.zeros(len(trip)))
    if not np.isfinite(clock).all():
        raise table.error(roles["t"], int(np.isfinite(clock).argmin()), "the time is missing.")
    rows = np.lexsort((clock, trip))
    return Log(table, roles, rows, trip[rows], labels, {k: v[rows] for k, v in values.items()})


def read_positions(source: Any, columns: Mapping[str, str] | None = None) -> Recording:
    """A log of x and y."""
    log = read_log(source, [["x", "y"]], columns=columns)
    points = np.column_stack([log.values["x"], log.values["y"]])
    clock = {"time": log.values["t"]} if "t" in log.values else {}
    return Recording.of(points, episode=log.trip, log=log, **clock)
