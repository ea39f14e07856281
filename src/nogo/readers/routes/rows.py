"""The rows of one log as positions in metres, with each trip apart and a clock in seconds."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers import times
from nogo.readers.logs import Log
from nogo.readers.roles import METRES, split_unit
from nogo.readers.routes import untangle


@dataclass(frozen=True, eq=False)
class Positions:
    """Rows in order of trip and time.

    Attributes:
        log: where they are from, without its values.
        line: each row's place in the file.
        vehicle: each row's number among the log's vehicles.
        names: of the trips; None if nothing but the vehicle parts them.
        aside: the rows that were passed over, by reason.
        parted_by: what told the vehicles or runs apart, if no usual column did.
        frames: those that the rows are in, if the log says.
        floors: likewise the floors or maps that the log has.
        height: the median z of a log that has one floor and does not name it.
    """

    log: Log
    points: Floats
    clock: Floats
    trip: Ints
    line: Ints
    vehicle: Ints
    names: list[str] | None
    aside: Counter[str]
    parted_by: str | None = None
    time_unit: float | None = None
    frames: list[str] = field(default_factory=list)
    floors: list[str] = field(default_factory=list)
    height: float | None = None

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
        length = split_unit(self.log.columns["x"], METRES)[1] or "m"
        time = times.UNITS[self.time_unit] if self.time_unit else "dates"
        rest = f" and {time}" if self.timed else ", with no times"
        return ("metres" if METRES[length] == 1 else length) + rest

    def part(self, rows: Bools | Ints) -> Self:
        """Some of the rows."""
        kept = {
            name: getattr(self, name)[rows]
            for name in ("points", "clock", "trip", "line", "vehicle")
        }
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
