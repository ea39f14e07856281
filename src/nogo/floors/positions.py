"""One log as positions in metres, in order, with each trip apart and a clock in seconds."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.errors import InputError, warn
from nogo.floors import pace, untangle
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers import times
from nogo.readers.logs import Log, read_log
from nogo.readers.roles import METRES, unit_in
from nogo.readers.transforms import drifts, is_map

# Shares of rows that leap to and fro. A poor localisation has a few in a hundred.
_SUSPECT, _TANGLED = 0.01, 0.1
_CURED = 8  # times fewer must be left, or it was not what parts the vehicles
_SPARE = 8  # columns that are tried as the vehicle


@dataclass(frozen=True, eq=False)
class Positions:
    """Rows in order of trip and time.

    Attributes:
        log: where they are from, without its values.
        line: each row's place in the file.
        names: of the trips; None if nothing but the vehicle parts them.
        aside: the rows that were passed over, by reason.
        parted_by: what told the vehicles or runs apart, if no usual column did.
    """

    log: Log
    points: Floats
    clock: Floats
    trip: Ints
    line: Ints
    names: list[str] | None
    aside: Counter[str]
    parted_by: str | None = None
    time_unit: float | None = None

    @property
    def timed(self) -> bool:
        """Whether the log has times."""
        return "t" in self.log.columns

    @cached_property
    def tangle(self) -> float:
        """The share of rows that leap to and fro."""
        return untangle.tangle(self.points, self.trip)

    @property
    def units(self) -> str:
        """Of the file, in words."""
        length = unit_in(self.log.columns["x"], METRES)[1] or "m"
        time = times.UNITS[self.time_unit] if self.time_unit else "dates"
        rest = f" and {time}" if self.timed else ", with no times"
        return ("metres" if METRES[length] == 1 else length) + rest

    def part(self, rows: Bools | Ints) -> Self:
        """Some of the rows."""
        kept = {name: getattr(self, name)[rows] for name in ("points", "clock", "trip", "line")}
        return replace(self, **kept)

    def without(self, rows: Bools, reason: str) -> Self:
        """With these rows set aside."""
        aside = self.aside + Counter({reason: int(rows.sum())})
        return replace(self.part(~rows), aside=aside) if rows.any() else self

    def in_runs(self, run: Ints | None, parted_by: str | None) -> Self:
        """With the trips cut into runs. The second of trip 7 is "7 (2)"."""
        if run is None:
            return self
        names, seen = None, Counter[int]()
        if self.names is not None:
            names = []
            for trip in self.trip[np.unique(run, return_index=True)[1]].tolist():
                seen[trip] += 1
                names.append(self.names[trip] + f" ({seen[trip]})" * (seen[trip] > 1))
        cut = replace(self, trip=run, names=names, parted_by=parted_by)
        return cut.part(np.argsort(run, kind="stable"))


def _usable(log: Log) -> Positions:
    """The rows that have a position and a time, in one frame."""
    values, unit = log.values, log.time_unit
    points, frame = np.column_stack([values.pop("x"), values.pop("y")]), values.pop("frame", None)
    clock = values.pop("t") if "t" in values else log.rows.astype(float)
    names = log.labels if len(log.labels) > max(len(log.vehicles), 1) else None
    read = Positions(log, points, clock, log.trip, log.rows, names, log.aside, time_unit=unit)
    if frame is not None:
        ranks = np.array([drifts(name) - is_map(name) for name in log.frames])
        others = ", ".join(np.array(log.frames)[ranks > ranks.min()])
        read = read.without(ranks[frame.astype(np.int32)] > ranks.min(), f"in the frame {others}")
        if ranks.min() > 0:
            warn(
                f"{log.table.name} is in the frame {log.frames[0]}, which drifts away from the "
                "map, so the zones may be misplaced. Record /tf with map to odom, or poses in map."
            )
    for what in ("position", "time"):
        cells = read.clock[:, None] if what == "time" else read.points
        lacking = np.asarray(~np.isfinite(cells).all(1))
        if lacking.all():
            raise InputError(f"{log.table.name} has no row with a {what}. Fill in that column.")
        if lacking.any():
            warn(
                f"{log.table.name}: {lacking.sum():,} rows have no {what} and are skipped, from "
                f"{log.table.unit} {log.table.lines[read.line[lacking]].min()}."
            )
        read = read.without(lacking, f"with no {what}")
    runs = untangle.by_reuse(read.line, read.trip, read.points, read.clock if read.timed else None)
    return read.in_runs(runs, None)


def _untangled(read: Positions, again: Callable[[str], Log]) -> Positions:
    """With the runs or vehicles parted that its usual columns leave mixed."""
    if read.tangle < _SUSPECT:
        return read
    runs = untangle.by_restarts(read.line, read.trip, read.clock)
    if (parted := read.in_runs(runs, "restarts of the clock")).tangle < read.tangle / _CURED:
        return parted
    for column in read.log.table.spare[:_SPARE]:
        if (parted := _usable(again(column))).tangle < read.tangle / _CURED:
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


def read_positions(source: Any, columns: Mapping[str, str] | None, **options: Any) -> Positions:
    """A log of x and y. ``options`` are those of a bag."""

    def log(**roles: str) -> Log:
        return read_log(source, [["x", "y"]], ["frame"], {**(columns or {}), **roles}, **options)

    read = _untangled(_usable(log()), lambda column: log(vehicle=column))
    if not read.timed:
        return replace(read, clock=pace.assumed(read.points, read.trip))
    clock, unit = pace.spread(read.clock, read.trip), read.time_unit
    if unit is not None and read.log.time_is_guess:
        clock, unit = pace.in_seconds(read.points, clock, read.trip, unit)
    return replace(read, clock=clock, time_unit=unit)
