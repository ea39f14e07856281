"""What a result is of."""

from dataclasses import dataclass
from typing import Self, TypedDict

from nogo.errors import InputError
from nogo.identity import Origin
from nogo.spaces.grid import Grid
from nogo.storage.records import Data, deserialise, serialise


class LogSummary(TypedDict):
    """``source`` is a bag's topics or a format with no header; ``set_aside`` is rows by reason."""

    log: str
    source: str | None
    rows: int
    vehicles: int | None
    trips: int
    period: list[float] | None
    units: str
    set_aside: dict[str, int]


@dataclass(frozen=True, eq=False)
class Metadata:
    """The problem behind a result, for reports and for resuming. None is what does not apply."""

    name: str | None = None
    identity: str | None = None  # a Gymnasium id or a map's digest, which a resumed run must share
    grid: Grid | None = None
    slip: float | None = None
    log: str | None = None  # the name of the log that was learned from
    goals: str | None = None  # what its episodes were taken to be after
    logged_steps: int | None = None  # that a run started from
    same_dynamics: bool | None = None  # whether those entered the certificate
    log_in_doubt: bool | None = None  # whether they may have caused a contradiction
    fault: str | None = None  # how the environment was seen not to be a fixed MDP
    contradiction: str | None = None  # the declaration that failed, and how
    sharing_refuted_by: str | None = None  # why the steps of a horizon no longer share samples
    forbidden_xy: list[list[int]] | None = None  # the Point Maze's forbidden cells
    read: LogSummary | None = None  # what was read of a log
    origin: Origin | None = None  # the environment's id and arguments, or a map's own name

    def map(self) -> Grid:
        """The floor, for what has no meaning without one."""
        if self.grid is None:
            raise InputError("This result is not of a map, so it has states and no cells.")
        return self.grid

    def facts(self, *names: str) -> Data:
        """Return the fields that apply as JSON data: those named, or else all but the floor."""
        data = serialise(self, "grid")[0]
        return {name: data[name] for name in names or data if data[name] is not None}

    def to_json(self) -> Data:
        """Return JSON data."""
        return self.facts() | ({} if self.grid is None else {"map": self.grid.to_json()})

    @classmethod
    def from_json(cls, data: Data) -> Self:
        """Reverse `to_json`."""
        grid = Grid.from_json(data["map"]) if "map" in data else None
        return deserialise(cls, data, {}, grid=grid)
