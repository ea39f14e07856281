"""A resumed search must be given all that the last one read, or it would lose those zones."""

import numpy as np
from scipy.spatial import KDTree

from nogo.errors import InputError
from nogo.readers.routes.copies import SAME_PLACE
from nogo.readers.routes.read import Routes
from nogo.readers.times import FIRST_DATE
from nogo.storage.files import PathLike, holds_files
from nogo.storage.metadata import LogSummary
from nogo.traffic.result import Zones

MIN_FOUND = 0.8  # of the earlier legs must begin where they did; a longer log cuts a few otherwise


def _rows(logs: list[LogSummary]) -> int:
    return sum(log["rows"] + log["set_aside"].get("outside the period", 0) for log in logs)


def _is_among(old: LogSummary, logs: list[LogSummary]) -> bool:
    """A log may have grown. If it has dates, it may also have been renamed, joined or split."""
    is_dated = old["period"] is not None and old["period"][0] > FIRST_DATE
    like = [log for log in logs if is_dated or log["log"] == old["log"]]
    if old["period"] is None or any("outside the period" in log["set_aside"] for log in like):
        return bool(like)
    periods = [log["period"] for log in like if log["period"]]
    return all(any(low <= end <= high for low, high in periods) for end in old["period"])


def _lacks_routes(earlier: Zones, routes: Routes, stop: float) -> bool:
    """Whether the legs that the result keeps for its picture are missing from those now read."""
    is_cut_alike = earlier.about["min_stop"] == stop and earlier.read is not None
    if not is_cut_alike or any("outside the period" in log["set_aside"] for log in routes.read):
        return False
    points = KDTree(np.vstack([leg.points[[0, -1]] for leg in routes.legs]))
    starts = [line[0] for line, _ in earlier.drawing.lines]
    return bool((points.query(starts)[0] < SAME_PLACE).mean() < MIN_FOUND)


def check_resumed(out: PathLike, routes: Routes, stop: float) -> None:
    """Refuse ``routes`` if they lack some of what the result in ``out`` was made from."""
    if not holds_files(out):
        return
    result = Zones.load(out)
    earlier, trips = result.read or [], result.trips
    lacking = [old["log"] for old in earlier if old["rows"] and not _is_among(old, routes.read)]
    is_shorter = _rows(routes.read) < _rows(earlier) if earlier else len(routes.names) < trips
    if lacking or is_shorter or _lacks_routes(result, routes, stop):
        names = ", ".join(lacking or [old["log"] for old in earlier]) or "its logs"
        raise InputError(
            f"{out} holds zones from {trips:,} trips, and these logs lack rows of {names}. Give "
            "the earlier logs together with the new ones, or replace the zones with --force "
            "(force=True)."
        )
