"""Poses over time, and the tree of frames that tf2 builds from them.

As in tf2, a static transform holds until it is sent again, and any other is interpolated between
two messages at most 10 s apart. Stamps that go back begin a new run, as they clear tf2's buffer.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from nogo.mdp.arrays import Floats, Ints

CACHE_SECONDS = 10.0  # tf2's default history, so it never joins two transforms further apart
HOLD_SECONDS = 2.0  # a transform holds this long beside a gap, since odometry drifts little in it
RESTART_SECONDS = 2.0  # a stamp that goes back further is a restart, and not a late message
MIN_RUN = 5  # messages that a run has on average; shorter ones mean that the rows are unordered


def is_map(frame: str) -> bool:
    """Whether this is ROS's name for the frame of a map, perhaps under a namespace."""
    return bool(re.search(r"(^|[/_])map$", frame.lower()))


def is_odometry(frame: str) -> bool:
    """Whether it is one of odometry, which drifts away from the map."""
    return "odom" in frame.lower().rpartition("/")[2] and not is_map(frame)


def frame_rank(frame: str, chosen: str | None) -> int:
    """Lower is better: the user's ``chosen`` frame, the map, any other, and then odometry."""
    if chosen is not None and f"/{frame}".casefold().endswith(f"/{chosen.strip('/')}".casefold()):
        return 0
    return 1 if is_map(frame) else 3 if is_odometry(frame) else 2


class Points(NamedTuple):
    """(N, 3) positions, each with its stamp and the number of its message in the recording."""

    order: Floats
    stamps: Floats
    xyz: Floats


@dataclass(frozen=True, eq=False)
class Poses:
    """The messages of one stream in the order of recording. ``turns`` are quaternions."""

    order: Floats
    stamps: Floats
    xyz: Floats
    turns: Floats
    is_static: bool

    @cached_property
    def moves(self) -> bool:
        """Whether it is a dynamic transform that ever changes."""
        return not self.is_static and bool(np.ptp(self.xyz, 0).any() or np.ptp(self.turns, 0).any())

    @cached_property
    def runs(self) -> Ints:
        """For each message, how often the stamps have restarted before it."""
        restarts = np.append(False, np.diff(self.stamps) < -RESTART_SECONDS)
        # One stale message from a second publisher is no restart: the stamps must stay back.
        restarts[1:-1] &= self.stamps[2:] < self.stamps[:-2]
        return np.cumsum(restarts) * (restarts.mean() <= 1 / MIN_RUN)

    def nearest(self, order: Floats) -> Ints:
        """The message that was recorded nearest to each of these."""
        return np.searchsorted((self.order[1:] + self.order[:-1]) / 2, order)

    def _interpolate(self, run: int, stamps: Floats, xyz: Floats) -> Floats:
        rows = np.arange(*np.searchsorted(self.runs, [run, run + 1]))
        rows = rows[np.argsort(self.stamps[rows], kind="stable")]
        following = np.searchsorted(self.stamps[rows], stamps)
        before = rows[np.maximum(following - 1, 0)]
        after = rows[np.minimum(following, len(rows) - 1)]
        since, until = stamps - self.stamps[before], self.stamps[after] - stamps
        joined = (since + until > 0) & (since + until <= CACHE_SECONDS)
        share = np.divide(since, since + until, 1.0 * (until < since), where=joined)[:, None]
        turns = Rotation.from_quat(self.turns[np.append(rows, rows[-1])])  # Slerp needs two
        place = np.maximum(following - 1, 0) + share[:, 0] * (before != after)
        turn = Slerp(np.arange(len(turns)), turns)(place)
        moved: Floats = turn.apply(xyz) + (1 - share) * self.xyz[before] + share * self.xyz[after]
        moved[~joined & (np.minimum(np.abs(since), np.abs(until)) > HOLD_SECONDS)] = np.nan
        return moved

    def apply(self, points: Points, *, lasting: bool) -> Floats:
        """Points of the child frame in the parent; NaN where the transform is unknown.

        A ``lasting`` transform holds from one message to the next, however long that takes.
        """
        if lasting:
            latest = np.maximum(np.searchsorted(self.order, points.order, "right") - 1, 0)
            return Rotation.from_quat(self.turns[latest]).apply(points.xyz) + self.xyz[latest]
        runs = self.runs[self.nearest(points.order)]
        cuts = pairwise([0, *(np.flatnonzero(np.diff(runs)) + 1), runs.size])
        return np.vstack(
            [self._interpolate(runs[a], points.stamps[a:b], points.xyz[a:b]) for a, b in cuts]
        )


Tree = Mapping[str, Mapping[str, Poses]]  # by child frame, and then by parent


def to_root_frame(
    tree: Tree,
    frame: str,
    points: Points,
    is_top: Callable[[str], bool],
    below: tuple[str, ...] = (),
) -> Iterator[tuple[str, Points]]:
    """Carry points up the tree as far as it goes: each frame that they end in, and those points.

    A frame may change its parent, so each point follows the link that was sent nearest to it.
    """
    if not (links := {} if is_top(frame) or frame in below else tree.get(frame, {})):
        yield frame, points
        return
    apart = [np.abs(one.order[one.nearest(points.order)] - points.order) for one in links.values()]
    for number, (parent, link) in enumerate(links.items()):
        if (rows := np.argmin(apart, 0) == number).any():
            own = Points(*(column[rows] for column in points))
            # A localiser that falls silent has not vouched for the time that follows.
            lasting = link.is_static or not (link.moves or is_top(parent) or is_odometry(frame))
            moved = own._replace(xyz=link.apply(own, lasting=lasting))
            yield from to_root_frame(tree, parent, moved, is_top, (*below, frame))
