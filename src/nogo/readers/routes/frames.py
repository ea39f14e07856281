"""Which frame and which floor the positions of a log are in. Only those of one may be pooled."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Floats, Ints
from nogo.readers.routes.rows import Positions
from nogo.readers.transforms import frame_rank, is_odometry

MIN_STOREY = 2.0  # metres between two heights, for a vehicle to fit between the floors
LEVEL = 0.25  # metres within which the heights on one floor lie
MIN_SHARE = 0.02  # of the rows, for a height to be a floor and not a moment in a lift
MIN_LEVEL_SHARE = 0.9  # of the rows must be on such floors, or the heights are those of terrain


def _without_own_name(frame: str, vehicle: str) -> str:
    """Robots that share a map often call it r1/map and r2/map."""
    frame = frame.strip("/")
    is_own = vehicle and frame.casefold().startswith(
        (f"{vehicle}/".casefold(), f"{vehicle}_".casefold())
    )
    return frame[len(vehicle) + 1 :] if is_own else frame


def in_one_frame(read: Positions, frames: Ints, chosen: str | None) -> Positions:
    """The rows in the best of the log's ``frames``, which gives a number for each row."""
    names, vehicles = read.log.names["frame"], read.log.vehicles or [""]
    pairs = frames.astype(np.int64) * len(vehicles) + read.vehicle
    found = {
        pair: _without_own_name(names[pair // len(vehicles)], vehicles[pair % len(vehicles)])
        for pair in np.flatnonzero(np.bincount(pairs)).tolist()
    }
    ranks = {pair: frame_rank(name, chosen) for pair, name in found.items()}
    best = min(ranks.values())
    others = [pair for pair, rank in ranks.items() if rank > best]
    kept = sorted({name for pair, name in found.items() if ranks[pair] == best} - {""})
    left_out = sorted({names[pair // len(vehicles)] or "with no name" for pair in others})
    reason = f"in the frame {', '.join(left_out)}"
    return replace(read.without(np.isin(pairs, others), reason), frames=kept)


def floors_by_height(points: Floats, heights: Floats) -> tuple[Ints, list[str]] | None:
    """Each row's floor and the floors' names, if some routes run above others."""
    known = np.isfinite(heights) & np.isfinite(points).all(1)
    if not known.any() or np.ptp(heights[known]) < MIN_STOREY:
        return None
    levels, counts = np.unique(np.round(heights[known] / LEVEL) * LEVEL + 0.0, return_counts=True)
    floors: list[float] = []
    for i in np.argsort(-counts)[: np.count_nonzero(counts >= MIN_SHARE * known.sum())]:
        if all(abs(levels[i] - other) >= MIN_STOREY for other in floors):
            floors.append(float(levels[i]))
    if len(floors := sorted(floors)) < 2:
        return None
    floor = np.searchsorted(np.add(floors[1:], floors[:-1]) / 2, np.nan_to_num(heights))
    level = known & (np.abs(heights - np.take(floors, floor)) <= LEVEL)
    squares = [
        set(np.unique(np.floor(points[level & (floor == i)]) @ [1, 1j])) for i in range(len(floors))
    ]
    if level.sum() < MIN_LEVEL_SHARE * known.sum() or len(set.union(*squares)) == sum(
        map(len, squares)
    ):
        return None
    return floor, [f"z={height:g}" for height in floors]


def on_one_floor(read: Positions, floor: Ints, names: list[str], chosen: str | None) -> Positions:
    """The rows on the ``chosen`` floor, or all of them with the floors that they are on."""
    present = [i for i in np.flatnonzero(np.bincount(floor)).tolist() if names[i]]
    if chosen is not None:
        others = [i for i in present if names[i].casefold() != chosen.strip().casefold()]
        reason = f"on the map {', '.join(names[i] for i in others)}"
        read = read.without(np.isin(floor, others), reason)
    return replace(read, floors=[names[i] for i in present])


def floors_of_logs(logs: list[Positions], chosen: str | None) -> list[Positions]:
    """With the floors named by height, where each log is of one floor and they differ."""
    heights = np.sort([read.height for read in logs if read.height is not None])
    floors = heights[np.diff(heights, prepend=-np.inf) >= MIN_STOREY]
    if floors.size < 2:
        return logs
    names = [f"z={height:g}" for height in np.round(floors / LEVEL) * LEVEL + 0.0]
    return [
        read
        if read.height is None
        else on_one_floor(
            read, np.full(read.clock.size, (floors <= read.height).sum() - 1), names, chosen
        )
        for read in logs
    ]


def _distinct(names: Sequence[str]) -> list[str]:
    return list({name.casefold(): name for name in names}.values())


def check_floors(logs: Sequence[Positions], chosen: str | None) -> None:
    """Refuse logs of several floors or maps, unless one of them was ``chosen``."""
    floors = _distinct([name for read in logs for name in read.floors])
    listed = ", ".join(floors[:8])
    if chosen is not None and chosen.strip().casefold() not in map(str.casefold, floors):
        have = f"They have {listed}." if floors else "They name none, so leave the option out."
        raise InputError(f"The logs have no floor or map called {chosen!r}. {have}")
    if chosen is None and len(floors) > 1:
        naming = [read for read in logs if read.floors]
        column = None if floors[0].startswith("z=") else naming[0].log.columns.get("map")
        role, column = ("map", column) if column else ("z", naming[0].log.columns["z"])
        raise InputError(
            f"{', '.join(read.log.name for read in naming[:3])}: the column {column!r} holds "
            f"{len(floors)} floors or maps ({listed}), whose routes cannot be pooled. Choose the "
            f"one that you mean with --map-id {shlex.quote(floors[0])} (map_id=). If the column "
            f"names no floor, give --column {role}= to pass it over."
        )


def check_frames(logs: Sequence[Positions], chosen: str | None, *, has_map: bool) -> None:
    """Refuse routes that are not known to be in one frame and, with a map, in the map's."""
    logs = [read for read in logs if read.clock.size]
    named = [(read, name) for read in logs for name in read.frames]
    if chosen is not None and named and all(frame_rank(name, chosen) for _, name in named):
        have = ", ".join(_distinct([name for _, name in named]))
        raise InputError(f"The logs have no rows in the frame {chosen!r}. They are in {have}.")
    frames = _distinct([name if frame_rank(name, chosen) else "map" for _, name in named])
    for read, name in named:
        if not is_odometry(name) or not frame_rank(name, chosen):
            continue
        alone = len(logs) == len(frames) == 1 and len(np.unique(read.vehicle)) == 1
        alone &= not (read.log.table.trips_are_runs and read.trip.max() > read.trip.min())
        if has_map or not alone:
            raise InputError(
                f"{read.log.table.name} is in the frame {name}, which begins wherever a vehicle "
                f"was started and drifts from there, so its routes cannot be placed "
                f"{'on the map' if has_map else 'beside those of another vehicle or run'}. Record "
                f"/tf with map to odom, or poses in map. If {name} is known to be the same as the "
                f"map's frame, say so with --frame {name} (frame=)."
            )
        warn(
            f"{read.log.table.name} is in the frame {name}, which drifts. The zones are in that "
            "frame too, and fit no map. Record /tf with map to odom, or poses in map."
        )
    if len(frames) > 1:
        raise InputError(
            f"{', '.join(dict.fromkeys(read.log.name for read, _ in named))}: the routes are in "
            f"{len(frames)} frames ({', '.join(frames[:8])}), which may be different floors or "
            f"maps. Name your map's with --frame {chosen or frames[0]} (frame=), and give "
            "only its logs."
        )
