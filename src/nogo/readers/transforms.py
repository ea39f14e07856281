"""Poses over time, and the tree of frames that ROS builds from them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from nogo.mdp.arrays import Floats

_PATIENCE = 2.0  # seconds, or periods, for which a transform holds outside those that were sent
_DEPTH = 32  # frames in a chain; more means a loop


def is_map(frame: str) -> bool:
    """Whether this is ROS's name for the frame of a map, perhaps under a namespace."""
    return bool(re.search(r"(^|[/_])map$", frame.lower()))


def drifts(frame: str) -> bool:
    """Whether it is one of odometry, which drifts away from the map."""
    return "odom" in frame.lower()


@dataclass(frozen=True, eq=False)
class Poses:
    """Rows of time, x, y, z and a quaternion, in the frame ``parent``."""

    parent: str
    rows: Floats

    def carried(self, times: Floats, points: Floats) -> Floats:
        """(N, 3) points of the child frame in the parent; NaN where the transform is unknown."""
        sent = self.rows[np.argsort(self.rows[:, 0], kind="stable")]
        stamps, turns = sent[:, 0], sent[:, 4:]
        turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(1) < 0, -1, 1))[:, None]
        now = np.column_stack([np.interp(times, stamps, column) for column in sent.T[1:]])
        moved: Floats = Rotation.from_quat(now[:, 3:]).apply(points) + now[:, :3]
        if np.ptp(sent[:, 1:], axis=0).any():
            patience = _PATIENCE * max(1.0, float(np.median(np.diff(stamps))))
            moved[(times < stamps[0] - patience) | (times > stamps[-1] + patience)] = np.nan
        return moved


Tree = Mapping[str, Poses]  # by child frame


def chain(tree: Tree, frame: str) -> list[Poses]:
    """The transforms from a frame up to the map, or as far as they go."""
    links: list[Poses] = []
    while frame in tree and not is_map(frame) and len(links) < _DEPTH:
        links.append(tree[frame])
        frame = tree[frame].parent
    return links


def lifted(tree: Tree, frame: str, times: Floats, points: Floats) -> tuple[str, Floats]:
    """The top of a frame's `chain`, and its points there."""
    for link in chain(tree, frame):
        frame, points = link.parent, link.carried(times, points)
    return frame, points
