"""Ids that a zone keeps from one run into a folder to the next."""

from collections.abc import Sequence

import numpy as np
import shapely

from nogo.traffic.zone import Zone


def ids_of(zones: Sequence[Zone], earlier: Sequence[Zone], last: int) -> tuple[list[int], int]:
    """Return each zone's id and the highest so far, which was ``last``. None is used twice.

    A zone inherits the id of the earlier one of its kind that shares most of the smaller's floor.
    """
    old, new = (np.array([zone.shape for zone in some], object) for some in (earlier, zones))
    pairs = shapely.STRtree(old).query(new, "intersects")
    shared = shapely.area(shapely.intersection(new[pairs[0]], old[pairs[1]]))
    smaller = np.minimum(shapely.area(new[pairs[0]]), shapely.area(old[pairs[1]]))
    ids = [0] * len(zones)
    for k in np.argsort(-shared, kind="stable"):
        i, before = pairs[0, k], earlier[pairs[1, k]]
        is_same = shared[k] >= smaller[k] / 2 and zones[i].kind == before.kind
        if is_same and not ids[i] and before.id not in ids:
            ids[i] = before.id
    return [number or (last := last + 1) for number in ids], last
