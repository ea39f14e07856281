"""Recorded routes: read all the logs, and cut them into legs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nogo.errors import InputError, warn
from nogo.floors import pace
from nogo.floors.frame_check import check_frame
from nogo.floors.legs import SHORTEST, Track, legs_of
from nogo.floors.positions import Positions, read_positions
from nogo.readers import times
from nogo.readers.nav2 import Map
from nogo.readers.reading import Reading

_WIDEST = 5_000.0  # metres that routes with no map may span; more is another unit, or a wild fix


class Routes(NamedTuple):
    """The legs of all the logs, the name of each trip, whether they gave times, and their sizes."""

    legs: list[Track]
    names: dict[int, str]
    timed: bool
    read: list[Reading]

    @property
    def one_clock(self) -> bool:
        """Whether times can be compared, which they cannot if each trip starts its own clock."""
        starts: dict[int, float] = {}
        for leg in self.legs:
            starts[leg.trip] = min(starts.get(leg.trip, np.inf), leg.times[0])
        usual_start = max(Counter(np.floor(list(starts.values())).tolist()).values())
        return self.timed and usual_start <= len(starts) / 2 + 1


def _check(read: Positions, floor: Map | None) -> None:
    name = read.log.table.name
    if floor is not None:
        check_frame(name, floor, read.points)
    elif (span := np.ptp(np.quantile(read.points, [0.01, 0.99], axis=0), axis=0).max()) > _WIDEST:
        raise InputError(f"{name} spans {span:,.0f} m. Give metres, or name the unit: x (mm).")
    if (speed := pace.speed_of(read.points, read.clock, read.trip) or 0) > pace.FASTEST:
        warn(
            f"{name}: in {read.units}, the usual speed is {speed:,.0f} m/s. If that is wrong, name "
            "the units in the header, as in time (h) or x (mm)."
        )


def _trips(read: Positions, stop: float) -> Iterator[tuple[str, list[Track]]]:
    """The name and the legs of each trip. If nothing parts the trips, each leg is one."""
    vehicles, count = read.log.vehicles, Counter[str]()
    is_named = len(vehicles) > 1 and read.trip.max() + 1 == len(vehicles)
    for first, end in pairwise([0, *(np.flatnonzero(np.diff(read.trip)) + 1), len(read.trip)]):
        legs = legs_of(Track(read.points[first:end], read.clock[first:end], 0), stop)
        if not legs:
            read.aside[f"in trips that never go {SHORTEST:g} m"] += int(end - first)
        elif read.names is not None:
            yield read.names[read.trip[first]], legs
        else:
            whose = f"{vehicles[read.trip[first]]} " if is_named else ""
            for leg in legs:
                count[whose] += 1
                yield f"{whose}trip {count[whose]}", [leg]


def _reading(read: Positions, trips: int) -> Reading:
    log, timed = read.log, read.timed and read.clock.size
    parted = read.parted_by and f"parted by {read.parted_by}"
    return {
        "log": log.name,
        "source": "; ".join(filter(None, [log.table.source, parted])) or None,
        "rows": len(read.points),
        "vehicles": len(log.vehicles) or None,
        "trips": trips,
        "period": [float(read.clock.min()), float(read.clock.max())] if timed else None,
        "units": read.units,
        "set_aside": dict(read.aside),
    }


def read_routes(
    sources: Any,
    floor: Map | None,
    columns: Mapping[str, str] | None,
    window: tuple[object, object],
    stop: float,
    **options: Any,
) -> Routes:
    """The legs of all the logs within the window. ``options`` are those of a bag."""
    since, until = (
        default if given is None else times.moment(name, given)
        for name, given, default in zip(("since", "until"), window, (-np.inf, np.inf), strict=True)
    )
    routes, span = Routes([], {}, True, []), [np.inf, -np.inf]
    sources = list(sources) if isinstance(sources, list | tuple) else [sources]
    paths = [os.path.realpath(s) for s in sources if isinstance(s, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        raise InputError("A log is given twice, which would count its trips twice. Give it once.")
    for number, source in enumerate(sources, 1):
        read = read_positions(source, columns, **options)
        if not read.timed and window != (None, None):
            raise InputError(
                f"{read.log.table.name} has no time column, so since and until cannot apply."
            )
        span = [min(span[0], read.clock.min()), max(span[1], read.clock.max())]
        read = read.without((read.clock < since) | (read.clock > until), "outside the period")
        file = read.log.name if isinstance(source, str | os.PathLike) else f"log {number}"
        prefix, before = f"{file}: " * (len(sources) > 1), len(routes.names)
        if read.clock.size:
            _check(read, floor)
            for name, legs in _trips(read, stop):
                routes.names[trip := len(routes.legs)] = prefix + name
                routes.legs.extend(replace(leg, trip=trip) for leg in legs)
        routes.read.append(_reading(read, len(routes.names) - before))
        routes = routes._replace(timed=routes.timed and read.timed)
    if not routes.legs and window != (None, None):
        raise InputError(
            f"No trip lies between since and until. The logs run from {times.shown(span[0])} to "
            f"{times.shown(span[1])}."
        )
    if not routes.legs:
        raise InputError(
            f"The logs hold no movement of half a metre, read in {routes.read[0]['units']}. Give "
            "positions in metres, and name the unit of time in the header, as in t (ms)."
        )
    return routes
