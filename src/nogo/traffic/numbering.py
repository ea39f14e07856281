"""Ids that a zone keeps from one run into a folder to the next."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import shapely

from nogo.errors import InputError
from nogo.storage.files import PathLike
from nogo.storage.folder import read_index
from nogo.storage.records import Data
from nogo.traffic.result import GROUPS
from nogo.traffic.review.decisions import shape_of
from nogo.traffic.zone import Zone


def ids_of(zones: Sequence[Zone], out: PathLike | None) -> tuple[list[int], int]:
    """Each zone's id, and the highest that the folder has used. An id is never used again.

    A zone inherits the id of the earlier one with which it shares most of the smaller's floor.
    """
    data: Data = {}
    with suppress(InputError):
        data = {} if out is None else read_index(out)["data"]
    earlier = [zone for group in GROUPS.split() for zone in data.get(group, [])]
    last = max([data.get("last_id") or 0, *(zone["id"] for zone in earlier)])
    old = np.array([shape_of(zone["polygon"]) for zone in earlier], object)
    new = np.array([shape_of(zone.polygon) for zone in zones], object)
    pairs = shapely.STRtree(old).query(new, "intersects")
    shared = shapely.area(shapely.intersection(new[pairs[0]], old[pairs[1]]))
    smaller = np.minimum(shapely.area(new[pairs[0]]), shapely.area(old[pairs[1]]))
    ids = [0] * len(zones)
    for k in np.argsort(-shared, kind="stable"):
        number = earlier[pairs[1, k]]["id"]
        if shared[k] >= smaller[k] / 2 and not ids[pairs[0, k]] and number not in ids:
            ids[pairs[0, k]] = number
    return [number or (last := last + 1) for number in ids], last
