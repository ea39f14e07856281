"""Rows in which a receiver has no fix, and writes a placeholder such as (0, 0) for its position."""

import re

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.roles import column_key

MIN_LEAP = 1.0  # metres; a shorter step may be noise
LEAP_STEPS = 3.5  # times the usual step; two lost rows make a shorter one
CANDIDATES = 3  # positions that are tried: a log has one placeholder, or one for each receiver
_NO_FIX = re.compile(r"false|no|none|no[ _]?fix|invalid|lost|-1")


def flagged(status: Ints, names: list[str], column: str) -> Bools:
    """The rows whose fix column says that there is none.

    0 says so too, unless the column follows ROS, in which 0 is a fix, 2 a better one and -1 none.
    """
    is_ros = "-1" in names or (column_key(column).endswith("fix") and set(names) <= {"0", "2"})
    is_ros &= not column_key(column).endswith("hasfix")
    none = [bool(_NO_FIX.fullmatch(name.lower())) or (name == "0" and not is_ros) for name in names]
    return np.array(none)[status]


def find_placeholders(points: Floats, trip: Ints) -> list[Floats]:
    """The exact positions that recur, and that the vehicles only leap to and leap from."""
    steps, joined = np.hypot(*np.diff(points, axis=0).T), np.diff(trip) == 0
    leaps = np.flatnonzero(joined & (steps > MIN_LEAP))
    ends, counts = np.unique(points[np.append(leaps, leaps + 1)] @ [1, 1j], return_counts=True)
    found = []
    for end in ends[np.argsort(-counts, kind="stable")[:CANDIDATES]]:
        there = (points == (position := np.array([end.real, end.imag]))).all(1)
        others = steps[joined & ~there[:-1] & ~there[1:] & (steps > 0)]
        least = max(MIN_LEAP, LEAP_STEPS * np.quantile(others, 0.9)) if others.size else np.inf
        ways = [
            steps[joined & a & ~b] for a, b in ((there[1:], there[:-1]), (there[:-1], there[1:]))
        ]
        if there.sum() > 1 and all(np.median(way) > least for way in ways if way.size):
            found.append(position)
    return found
