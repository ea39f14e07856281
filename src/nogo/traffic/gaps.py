"""Floor on which the log says nothing, and the few trips that would say most about it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Floats
from nogo.traffic import paths
from nogo.traffic.floor import Floor, dilation, distance_to, opening, trace
from nogo.traffic.traffic import Traffic

_ACROSS = np.radians([0, 45, 90, 135])  # the directions in which a trip may cross a spot


def unknown_floor(floor: Floor, swept: Bools, explained: Bools) -> Bools:
    """Floor that is neither swept nor explained, without gaps too narrow for the vehicle."""
    radius = floor.radius / floor.pixel
    return opening(floor.map.free & ~dilation(swept, radius) & ~explained, radius)


def _trips_to_try(
    left: Bools, free: Bools, lanes: Bools, sight: float
) -> Iterator[tuple[Floats, bool]]:
    """Pairs of ends for the widest spots in turn, each with whether it ends on the spot."""
    driven, cells = np.argwhere(lanes).astype(float), np.indices(left.shape)
    depth = np.where(left & free, np.minimum(distance_to(~left), max(left.shape)), 0)

    def nearest(point: Floats) -> Floats:
        return np.asarray(driven[np.hypot(*(driven - point).T).argmin()])

    while driven.size and depth.any():
        spot = np.array(np.unravel_index(depth.argmax(), depth.shape), float)
        reach = depth.max() + sight
        depth[np.hypot(*(cells - spot[:, None, None])) < reach] = 0
        yield np.array([nearest(spot), spot]), True
        for way in 2 * reach * np.column_stack([np.cos(_ACROSS), np.sin(_ACROSS)]):
            yield np.array([nearest(spot + way), nearest(spot - way)]), False


def suggest_trips(traffic: Traffic, unknown: Bools, closed: Bools) -> list[dict[str, Any]]:
    """Trips whose shortest way crosses most ``unknown`` pixels, round the ``closed`` ones.

    Most begin and end where others drove: a driver who then goes round reveals a zone. A corner
    that no such way crosses needs a trip that ends in it.
    """
    floor, listed = traffic.floor, traffic.settings.listed
    left, free = floor.coarse(unknown) > 0.5, traffic.room & (floor.coarse(closed) == 0)
    sight = traffic.settings.docking * traffic.radius  # to each side, what a trip tells about
    trying = _trips_to_try(left, free, traffic.lanes & free, sight)
    tried, options = list(islice(trying, 2 * listed * (1 + _ACROSS.size))), []
    ways = paths.between_ends(free, [ends for ends, _ in tried])
    for (ends, inside), way in zip(tried, ways, strict=True):
        if way is not None and paths.enters(left, way):
            options.append(
                (floor.cells.metres(ends), inside, dilation(trace(free.shape, [way]), sight))
            )
    trips: list[dict[str, Any]] = []
    while options and len(trips) < listed:
        (start, goal), inside, seen = max(options, key=lambda option: (option[2] & left).sum())
        if (revealed := int((seen & left).sum())) < sight**2:
            break
        left &= ~seen
        trips.append(
            {
                "from": start.round(2).tolist(),
                "to": goal.round(2).tolist(),
                "ends_on_unknown_floor": inside,
                "reveals_m2": round(revealed * floor.cell**2, 1),
            }
        )
    return trips
