"""Demonstrations as a table with one row a step."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.readers.demonstrations.episode import RawEpisode
from nogo.readers.episodes import episode_numbers, sort_rows
from nogo.readers.logs import FLAGS, Log, check_mapping, log_of
from nogo.readers.roles import LABELS, NAMES, column_key, find_roles
from nogo.readers.sources import read_table
from nogo.readers.tables import Source, Table, as_text

_VECTORS = {"state": ["o"], "action": ["u"], "next_state": []}  # and their further stems
_NO_READINGS = ("trip", "vehicle", "t", "date", "fraction", "reward", *FLAGS)
_NUMBERED = re.compile(r"(.*?)[\W_]*(\d+)(?:\W*|\s*[(\[]\D*[)\]]\s*)")


def _vectors(
    header: list[str], names: Mapping[str, Sequence[str]], mapping: Mapping[str, str]
) -> dict[str, list[str]]:
    """The columns of the observation, the action and the next observation, in their order."""
    found, by_key = {}, {column_key(column): column for column in header}
    for role, more in _VECTORS.items():
        own = [column_key(name) for name in names.get(role, [])]
        if role not in mapping and own and len(set(own)) == len(own) and set(own) <= set(by_key):
            found[role] = [by_key[name] for name in own]
            continue
        for stem in (
            [column_key(mapping[role])] if role in mapping else [*NAMES[role].split(), *more]
        ):
            parts = ((_NUMBERED.fullmatch(column), column) for column in header)
            numbered = sorted(
                (int(m[2]), column) for m, column in parts if m and column_key(m[1]) == stem
            )
            if columns := [c for _, c in numbered] or [c for c in header if column_key(c) == stem]:
                found[role] = columns
                break
    return found


def _lists(table: Table, column: str) -> Table:
    """A column whose cells hold lists, or their text, as one column for each entry."""
    cells = table.frame[column]
    if cells.dtype == pl.String:
        text = as_text(cells).str.replace_all(r"[\[\]()'\"]|array|np\.float\d+|dtype=\w+", " ")
        cells = text.str.extract_all(r"[^\s,;]+")
    elif cells.dtype == pl.Object:
        cells = pl.Series(
            [None if c is None else np.ravel(c).tolist() for c in cells], strict=False
        )
    cells = cells.arr.to_list() if cells.dtype == pl.Array else cells
    width = range(int(cells.list.len().max() or 1))  # type: ignore[arg-type]
    entries = {f"{column}[{d}]": cells.list.get(d, null_on_oob=True) for d in width}
    return replace(table, frame=pl.DataFrame(entries), separator=".")


def _numbers(table: Table, columns: list[str]) -> Array:
    """(rows, numbers)."""
    cells = table.frame[columns[0]]
    written = cells.dtype == pl.String and cells.str.contains(r"\[|\(.*[\s,]").any()
    if len(columns) == 1 and (written or cells.dtype.is_nested() or cells.dtype == pl.Object):
        table = _lists(table, columns[0])
        columns = table.frame.columns
    return np.column_stack([table.numbers(column) for column in columns])


def _is_reading(table: Table, column: str) -> bool:
    """Whether a column has numbers, and is neither a remark nor a data frame's index."""
    has_numbers = as_text(table.frame[column]).str.contains(r"^[-+−]?[\d.,]+([eE][-+]?\d+)?$").any()
    return has_numbers and column_key(column) not in ("index", "unnamed0")


def _episode(log: Log, rows: Array) -> RawEpisode:
    values = {role: column[rows] for role, column in log.values.items()}
    seen, lines = values["state"], log.table.lines[log.rows[rows]]
    if "next_state" in values and np.isfinite(values["next_state"][-1]).all():
        seen = np.vstack([seen, values["next_state"][-1]])
    said = {"terminated", "truncated"} <= set(values)
    return RawEpisode(
        lambda step: f"{log.table.name}, {log.table.unit} {lines[min(step, lines.size - 1)]}",
        seen,
        values.get("action", np.zeros((rows.size, 0))),
        values.get("reward"),
        bool((values["terminated"] > 0).any()) if said else None,
        log.labels[log.trip[rows[0]]] if "trip" in log.columns else None,
        log.vehicles[int(values["vehicle"][0])] if log.vehicles else None,
    )


def from_table(
    source: Any, names: Mapping[str, Sequence[str]] | None, columns: Mapping[str, str] | None
) -> tuple[Iterator[RawEpisode], Log, dict[str, list[str]]]:
    """Return the episodes, the log, and the columns of the observation and the action.

    ``names`` has those of the observation's numbers under "state", and likewise "action". Without
    any, an observation that has no usual name is all the columns that have no other role.
    """
    mapping = check_mapping(columns)
    others = {role: column for role, column in mapping.items() if role not in _VECTORS}

    def vectors_of(header: list[str]) -> dict[str, list[str]]:
        found = _vectors(header, names or {}, mapping)
        roles = find_roles(header, others)
        if names is None and "state" not in found and {"trip", "t", *FLAGS} & set(roles):
            known = [found.get("action", []), *(roles.get(role, []) for role in _NO_READINGS)]
            found["state"] = [c for c in header if c.strip() and not any(c in own for own in known)]
        return found

    def fits(header: list[str]) -> bool:
        return bool(vectors_of(header).get("state"))

    def rest(header: list[str]) -> list[str]:
        taken = {column for some in vectors_of(header).values() for column in some}
        return [column for column in header if column not in taken]

    def sought(header: list[str]) -> dict[str, bool]:
        roles = find_roles(rest(header), others)
        labels = {column for role in LABELS for column in roles.get(role, [])}
        return {column: column in labels for column in header}

    table = read_table(Source(source, fits, sought=sought))
    if not fits(table.header):
        raise InputError(
            f"{table.name} needs columns for the observation and the action, such as obs_0, obs_1 "
            f"and action_0; its header has {', '.join(map(repr, table.header[:12]))}. Rename them, "
            "or give the columns' names with --names (names=)."
        )
    log = log_of(replace(table, header=rest(table.header)), [[]], ["reward", *FLAGS], others)
    vectors = vectors_of(table.header)
    if "state" not in _vectors(table.header, names or {}, mapping):  # so they were not chosen
        vectors["state"] = [c for c in vectors["state"] if _is_reading(table, c)] or vectors[
            "state"
        ]
    numbers = {role: _numbers(table, own)[log.rows] for role, own in vectors.items()}
    log, begins = sort_rows(replace(log, values=log.values | numbers))
    if "next_state" in log.values and len(log.labels) == 1:
        begins |= (log.values["state"] != np.roll(log.values["next_state"], 1, 0)).any(1)
    if np.isnan(log.values.get("action", 0)).all():  # an empty column is as good as none
        log = replace(log, values={k: v for k, v in log.values.items() if k != "action"})
    acts = np.asarray(~np.isnan(log.values.get("action", log.values["state"])).all(1))
    episode = episode_numbers(
        log, begins | np.roll(~acts, 1) * (len(log.labels) == 1), np.arange(acts.size), acts
    )
    pieces = np.split(np.arange(acts.size), np.flatnonzero(np.diff(episode)) + 1)
    return (_episode(log, rows) for rows in pieces), log, vectors
