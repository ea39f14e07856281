"""Read one log of positions: keep its usable rows, and part its vehicles and runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Floats
from nogo.readers.logs import Log, read_log
from nogo.readers.routes import frames, pace, placeholders, untangle
from nogo.readers.routes.copies import repeated_rows
from nogo.readers.routes.rows import Positions

# Shares of rows that leap to and fro. A poor localisation has a few in a hundred.
_SUSPECT, _TANGLED = 0.01, 0.1
_CURED = 8  # times fewer must be left, or it was not what parts the vehicles
_SPARE = 8  # columns that are tried as the vehicle
_MIN_RELIEF = 1.0  # metres that z must span before it is taken for a side of the floor


def _on_the_floor(log: Log) -> tuple[Log, Floats, Floats | None]:
    """The log, its positions and any heights. A camera's floor is the plane of x and z."""
    x, y, z = (log.values.pop(role, None) for role in "xyz")
    assert x is not None and y is not None
    if z is not None and log.table.may_be_camera:
        across, up = np.ptp(np.quantile(np.nan_to_num([z, y]), [0.01, 0.99], axis=1), axis=0)
        has_floors = up > _MIN_RELIEF and frames.floors_by_height(np.column_stack([x, y]), z)
        if across > max(2 * up, _MIN_RELIEF) and not has_floors:
            source = f"{log.table.source}, in the plane of x and z"
            log, y, z = replace(log, table=replace(log.table, source=source)), z, -y
    return log, np.column_stack([x, y]), z


def _located(log: Log, frame: str | None, map_id: str | None, as_logged: bool) -> Positions:
    """The rows that have a fix, on one floor and in one frame."""
    log, points, heights = _on_the_floor(log)
    values = log.values
    clock = values.pop("t") if "t" in values else log.rows.astype(float)
    vehicle = values.pop("vehicle", np.broadcast_to(np.int32(0), len(points))).astype(
        np.int32, copy=False
    )
    is_named = len(log.labels) > max(len(log.vehicles), 1) or (as_logged and "trip" in log.columns)
    names = log.labels if is_named and not log.table.trips_are_runs else None
    # For now a row's line is its place in the log, by which its other values are looked up.
    rows = np.arange(len(points))
    read = Positions(log, points, clock, log.trip, rows, vehicle, names, log.aside)
    if "fix" in values:
        lost = placeholders.flagged(
            values.pop("fix").astype(int), log.names["fix"], log.columns["fix"]
        )
        if lost.all():
            raise InputError(
                f"{log.table.name}: the column {log.columns['fix']!r} says that no row has a fix. "
                "If it means something else, give --column fix= to pass it over."
            )
        read = read.without(lost, "with no fix")
    if "frame" in values:
        read = frames.in_one_frame(read, values.pop("frame")[read.line].astype(int), frame)
    by_height = None
    if heights is not None and len(log.names.get("map", [])) < 2:
        by_height = frames.floors_by_height(read.points, heights[read.line])
    if by_height:
        read = frames.on_one_floor(read, *by_height, map_id)
    elif "map" in values:
        floor = values.pop("map")[read.line].astype(int)
        read = frames.on_one_floor(read, floor, log.names["map"], map_id)
    elif heights is not None and np.isfinite(heights).any():
        read = replace(read, height=float(np.nanmedian(heights)))
    return replace(read, line=log.rows[read.line], time_unit=log.time_unit)


def _usable(read: Positions) -> Positions:
    """The rows that have a position and a time, each once."""
    table = read.log.table
    if not read.clock.size:
        return read
    for what in ("position", "time"):
        cells = read.clock[:, None] if what == "time" else read.points
        lacking = np.asarray(~np.isfinite(cells).all(1))
        if lacking.all():
            raise InputError(f"{table.name} has no row with a {what}. Fill in that column.")
        if lacking.any():
            warn(
                f"{table.name}: {lacking.sum():,} rows have no {what} and are skipped, from "
                f"{table.unit} {table.lines[read.line[lacking]].min()}."
            )
        read = read.without(lacking, f"with no {what}")
    for x, y in placeholders.find_placeholders(read.points, read.trip):
        reason = f"at ({x:g}, {y:g}), a placeholder for no fix"
        read = read.without((read.points == (x, y)).all(1), reason)
    again = repeated_rows(read.points, read.clock, read.trip, read.line)
    read = read.without(again, "that repeat an earlier row")
    runs = untangle.by_reuse(read.line, read.trip, read.points, read.clock if read.timed else None)
    return read.in_runs(runs, None)


def _untangled(read: Positions, again: Callable[..., Positions]) -> Positions:
    """With the runs or vehicles parted that its usual columns leave mixed."""
    if read.tangle < _SUSPECT:
        return read
    has_names = {"vehicle", "trip"} & set(read.log.columns) and not read.log.table.trips_are_runs
    if has_names and (parted := again(any_case=False)).tangle < read.tangle / _CURED:
        return replace(parted, parted_by="the case of their names")
    runs = untangle.by_restarts(read.line, read.trip, read.clock)
    if (parted := read.in_runs(runs, "restarts of the clock")).tangle < read.tangle / _CURED:
        return parted
    for column in read.log.table.spare[:_SPARE]:
        if (parted := again(vehicle=column)).tangle < read.tangle / _CURED:
            return replace(parted, parted_by=f"the column {column!r}")
    if read.tangle < _TANGLED:
        return read
    mixed = (
        f"{read.log.table.name} leaps between far-apart positions, so it mixes trips or vehicles"
    )
    cure = "Name the column that parts them with --column vehicle=NAME (columns=)."
    runs = untangle.by_motion(read.points, read.trip)
    if runs.max() > len(runs) * _TANGLED:
        raise InputError(f"{mixed}, or its rows are out of order. {cure}")
    warn(f"{mixed}. They were told apart by their motion, and cut where they meet. {cure}")
    return replace(read, names=None).in_runs(runs, "their motion")


def read_positions(
    source: Any,
    columns: Mapping[str, str] | None,
    frame: str | None = None,
    map_id: str | None = None,
    as_logged: bool = False,
    **options: Any,
) -> Positions:
    """A log of x and y, in the user's ``frame`` and on their floor. See `read_routes`."""

    def usable(any_case: bool = True, **roles: str) -> Positions:
        extras, mapping = ["frame", "map", "fix", "z"], {**(columns or {}), **roles}
        log = read_log(source, [["x", "y"]], extras, mapping, any_case, frame=frame, **options)
        return _usable(_located(log, frame, map_id, as_logged))

    read = usable()
    if not read.clock.size or (map_id is None and len(read.floors) > 1):
        return read  # nothing of it is used, or it is about to be refused
    read = _untangled(read, usable)
    if not read.timed:
        return replace(read, clock=pace.assumed(read.points, read.trip))
    clock, unit = pace.spread(read.clock, read.trip), read.time_unit
    if unit is not None and read.log.time_is_guess:
        clock, unit = pace.in_seconds(read.points, clock, read.trip, unit)
    return replace(read, clock=clock, time_unit=unit)
