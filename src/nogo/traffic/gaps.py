"""Floor on which the log says nothing, and the few trips that would say most about it."""

from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Floats
from nogo.traffic import paths
from nogo.traffic.floor import Floor, distance_to, grown, opened, traced

_SUGGESTED = 5
_PLACES = 15  # spots looked at for suggestions
_APART = 1.5  # metres between one spot's unknown floor and the next spot
_ACROSS = np.radians([0, 45, 90, 135])  # the directions in which a trip may cross a spot
_SEEN = 0.75  # metres on each side of a trip that it is taken to inform about
_SETTING_OUT = 10.0  # metres that any trip is taken to cost beyond its length
_WORTH_A_TRIP = 1.0  # m²


def unknown_floor(floor: Floor, trace: Bools, explained: Bools) -> Bools:
    """Floor that is neither swept nor explained, without gaps too narrow for the vehicle."""
    radius = floor.radius / floor.pixel
    return opened(floor.map.free & ~grown(trace, radius) & ~explained, radius)


def _trips_to_try(
    floor: Floor, left: Bools, free: Bools, lanes: Bools
) -> list[tuple[Floats, bool]]:
    """Pairs of ends in cells, each with whether it ends on the unknown floor."""
    driven, cells = np.argwhere(lanes).astype(float), np.indices(left.shape)
    depth = np.where(left & free, np.minimum(distance_to(~left), max(left.shape)), 0)

    def nearest(point: Floats) -> Floats:
        return driven[np.hypot(*(driven - point).T).argmin()]

    trips = []
    for _ in range(_PLACES):
        if not (driven.size and depth.any()):
            break
        spot = np.array(np.unravel_index(depth.argmax(), depth.shape), float)
        reach = depth.max() + _APART / floor.cell
        depth[np.hypot(*(cells - spot[:, None, None])) < reach] = 0
        trips.append((np.array([nearest(spot), spot]), True))
        for way in 2 * reach * np.column_stack([np.cos(_ACROSS), np.sin(_ACROSS)]):
            trips.append((np.array([nearest(spot + way), nearest(spot - way)]), False))
    return trips


def suggest_trips(floor: Floor, lanes: Bools, room: Bools, unknown: Bools) -> list[dict[str, Any]]:
    """Trips whose shortest way over the planning cells of ``room`` crosses most unknown floor.

    Most begin and end on ``lanes``: a driver who then goes round reveals a zone. A corner that no
    such way crosses needs a trip that ends in it.
    """
    left, free = floor.coarse(unknown), room | lanes
    tried, options = _trips_to_try(floor, left, free, lanes & room), []
    ways = paths.between_ends(free, [ends for ends, _ in tried])
    for (ends, inside), way in zip(tried, ways, strict=True):
        if way is not None and ((line := traced(free.shape, [way])) & left).any():
            cost = paths.length(way) * floor.cell + _SETTING_OUT
            options.append(
                (floor.cells.metres(ends), inside, cost, grown(line, _SEEN / floor.cell))
            )
    trips: list[dict[str, Any]] = []
    while options and len(trips) < _SUGGESTED:
        (start, goal), inside, _, seen = max(options, key=lambda o: (o[3] & left).sum() / o[2])
        if (area := float((seen & left).sum() * floor.cell**2)) < _WORTH_A_TRIP:
            break
        left &= ~seen
        trips.append(
            {
                "from": start.round(2).tolist(),
                "to": goal.round(2).tolist(),
                "ends_on_unknown_floor": inside,
                "reveals_m2": round(area, 1),
            }
        )
    return trips
