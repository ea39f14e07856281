"""Recorded routes: read all the logs, and cut them into legs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from nogo.errors import InputError
from nogo.readers import times
from nogo.readers.nav2 import Map
from nogo.readers.routes import pace
from nogo.readers.routes.copies import merge_copies
from nogo.readers.routes.frame_check import check_frame
from nogo.readers.routes.frames import check_floors, check_frames, floors_of_logs
from nogo.readers.routes.legs import SHORTEST, Track, legs_of, stretches_of
from nogo.readers.routes.positions import read_positions
from nogo.readers.routes.rows import Positions
from nogo.readers.routes.stored import not_among
from nogo.storage.metadata import LogSummary

_WIDEST = 5_000.0  # metres that routes with no map may span; more is another unit, or a wild fix


class Routes(NamedTuple):
    """The legs of all the logs, the name and vehicle of each trip, and whether they gave times.

    ``logs`` are the rows that were read, from which `read_routes` can make the same legs again.
    """

    legs: list[Track]
    names: dict[int, str]
    timed: bool
    read: list[LogSummary]
    logs: list[Positions]
    vehicles: dict[int, str | None]

    @property
    def one_clock(self) -> bool:
        """Whether times can be compared, which they cannot if each trip starts its own clock."""
        starts: dict[int, float] = {}
        for leg in self.legs:
            starts[leg.trip] = min(starts.get(leg.trip, np.inf), leg.times[0])
        usual_start = max(Counter(np.floor(list(starts.values())).tolist()).values())
        return self.timed and usual_start <= len(starts) / 2 + 1


def _checked(read: Positions, floor: Map | None) -> Positions:
    name = read.log.table.name
    if floor is not None:
        read = check_frame(read, floor)
    elif (span := np.ptp(np.quantile(read.points, [0.01, 0.99], axis=0), axis=0).max()) > _WIDEST:
        raise InputError(f"{name} spans {span:,.0f} m. Give metres, or name the unit: x (mm).")
    if (speed := pace.speed_of(read.points, read.clock, read.trip) or 0) > pace.FASTEST:
        raise InputError(
            f"{name}: in {read.units}, the usual speed is {speed:,.0f} m/s. Name the units in the "
            "header, as in time (h) or x (mm)."
        )
    return read


def _tracks(logs: list[Positions]) -> list[list[tuple[int, Track]]]:
    """For each log, the first row and the track of each trip. A copy's rows are set aside."""
    owners, tracks = list[tuple[int, int]](), list[Track]()
    for number, read in enumerate(logs):
        cuts = np.flatnonzero(np.diff(read.trip, prepend=-1, append=-1))
        for first, end in pairwise(cuts.tolist()):
            # With no times, only the count of rows can be compared, and only between two logs.
            clock = read.clock[first:end] if read.timed else np.arange(end - first, dtype=float)
            owners.append((number, first))
            tracks.append(Track(read.points[first:end], clock, 0))
    numbers = [number for number, _ in owners]
    for copy, original, rows in merge_copies(tracks, numbers, [logs[n].timed for n in numbers]):
        logs[owners[copy][0]].aside[f"already read from {logs[owners[original][0]].log.name}"] += (
            rows
        )
    found: list[list[tuple[int, Track]]] = [[] for _ in logs]
    for (number, first), track in zip(owners, tracks, strict=True):
        if track.times.size:
            read = logs[number]
            if not read.timed:
                tick = np.diff(read.clock[first : first + 2]).sum()
                track = replace(track, times=read.clock[first] + track.times * tick)
            found[number].append((first, track))
    return found


def _trips(
    read: Positions, tracks: list[tuple[int, Track]], stop: float, as_logged: bool
) -> Iterator[tuple[str, str | None, list[Track]]]:
    """Each trip's name, vehicle and legs. If nothing parts the trips, each leg is one."""
    vehicles, count = read.log.vehicles, Counter[str]()
    firsts, own = [first for first, _ in tracks], [track for _, track in tracks]
    cut = (
        map(legs_of, own, repeat(stop))
        if not as_logged
        else stretches_of(own, read.vehicle[firsts], stop)
    )
    for first, track, legs in zip(firsts, own, cut, strict=True):
        vehicle = vehicles[read.vehicle[first]] if vehicles else None
        if not legs:
            read.aside[f"in trips that never go {SHORTEST:g} m"] += len(track.times)
        elif read.names is not None:
            yield read.names[read.trip[first]], vehicle, legs
        else:
            whose = vehicle if vehicle and vehicles[1:] else ""
            for leg in legs:
                count[whose] += 1
                yield f"{whose} trip {count[whose]}".lstrip(), vehicle, [leg]


def _reading(read: Positions, rows: int, trips: int) -> LogSummary:
    log, timed = read.log, read.timed and read.clock.size
    parted = read.parted_by and f"parted by {read.parted_by}"
    return {
        "log": log.name,
        "source": "; ".join(filter(None, [log.table.source, parted])) or None,
        "rows": rows,
        "vehicles": len(np.unique(read.vehicle)) if log.vehicles else None,
        "trips": trips,
        "period": [float(read.clock.min()), float(read.clock.max())] if timed else None,
        "units": read.units,
        "set_aside": dict(read.aside),
    }


def _within(logs: list[Positions], window: tuple[object, object]) -> list[Positions]:
    """The rows between since and until."""
    if window == (None, None):
        return logs
    since, until = (
        default if given is None else times.parse_time(name, given)
        for name, given, default in zip(("since", "until"), window, (-np.inf, np.inf), strict=True)
    )
    for read in logs:
        if not read.timed:
            raise InputError(
                f"{read.log.table.name} has no time column, so since and until cannot apply."
            )
    return [r.without((r.clock < since) | (r.clock > until), "outside the period") for r in logs]


def read_routes(
    sources: Any,
    floor: Map | None,
    columns: Mapping[str, str] | None,
    window: tuple[object, object],
    stop: float,
    frame: str | None = None,
    map_id: str | None = None,
    earlier: Sequence[Positions] = (),
    *,
    as_logged: bool = False,
    **options: Any,
) -> Routes:
    """The legs of all the logs within the window, after the ``earlier`` ones.

    ``as_logged``, a turn-around ends no leg, and even a vehicle's only trip keeps its name.
    ``options`` are those of a bag.
    """
    sources = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not sources and not earlier:
        raise InputError("The list of logs is empty. Give a bag, a file or a data frame.")
    whole = [read_positions(one, columns, frame, map_id, as_logged, **options) for one in sources]
    whole = not_among(earlier, whole) + whole
    kept = [replace(read, aside=read.aside.copy()) for read in whole if read.clock.size]
    span = [(read.clock.min(), read.clock.max()) for read in whole if read.clock.size]
    logs = floors_of_logs(_within(whole, window), map_id)
    del whole
    check_floors(logs, map_id)
    check_frames(logs, frame, has_map=floor is not None)
    logs = [_checked(read, floor) if read.clock.size else read for read in logs]
    routes = Routes([], {}, all(read.timed for read in logs), [], kept, {})
    for number, (read, tracks) in enumerate(zip(logs, _tracks(logs), strict=True), 1):
        has_own_name = sum(other.log.name == read.log.name for other in logs) == 1
        is_file = read.log.table.name != "The log"
        prefix = f"{read.log.name if is_file and has_own_name else f'log {number}'}: " * (
            len(logs) > 1
        )
        before = len(routes.names)
        for name, vehicle, legs in _trips(read, tracks, stop, as_logged):
            routes.names[trip := len(routes.legs)] = prefix + name
            routes.vehicles[trip] = vehicle
            routes.legs.extend(replace(leg, trip=trip) for leg in legs)
        copied = sum(rows for reason, rows in read.aside.items() if reason.startswith("already"))
        routes.read.append(_reading(read, len(read.points) - copied, len(routes.names) - before))
    if not routes.legs and window != (None, None):
        raise InputError(
            f"No trip lies between since and until. The logs run from "
            f"{times.format_time(np.min(span))} to {times.format_time(np.max(span))}."
        )
    if not any(leg.length for leg in routes.legs):
        raise InputError(
            f"The logs hold no movement of half a metre, read in {routes.read[0]['units']}. Give "
            "positions in metres, and name the unit of time in the header, as in t (ms)."
        )
    return routes
