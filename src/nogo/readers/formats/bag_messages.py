"""The poses and transforms in a ROS 1 or ROS 2 bag. Other topics are never decoded."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nogo.errors import InputError, require_extra
from nogo.readers.formats.bag_storage import read_messages
from nogo.readers.tables import check_rows
from nogo.readers.transforms import RESTART_SECONDS, Poses

TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
# In order of trust: a localiser says how sure it is, and odometry drifts.
POSES = (
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/PoseStamped",
    "nav_msgs/msg/Odometry",
)
_COLUMNS = 10  # the message's number, when it was recorded, its stamp, x, y, z and a quaternion
_MESSAGES_A_REPORT = 20_000  # between reports of progress: about a second


class Stream(NamedTuple):
    """Where poses were sent. ``child`` is the frame that they place, if they are transforms."""

    topic: str
    kind: str
    parent: str
    child: str

    @property
    def is_static(self) -> bool:
        """Whether it is static, which tf2 also tells by the topic."""
        return self.kind in TF and self.topic.endswith("tf_static")


class Bag(NamedTuple):
    """Every stream of poses, the type of every topic, and the damaged messages by topic."""

    streams: dict[Stream, Poses]
    topics: dict[str, str]
    damaged: Counter[str]


@cache
def _decoder(encoding: str) -> Callable[[bytes, str], Any]:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
    for name in set(TF) - set(types.types):
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types.deserialize_ros1 if encoding == "ros1" else types.deserialize_cdr


def _poses(kind: str, message: Any) -> Iterator[tuple[Any, str, Any, Any]]:
    if kind in TF:
        for item in message.transforms:
            move = item.transform
            yield item.header, item.child_frame_id, move.translation, move.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        yield message.header, "", pose.position, pose.orientation


def _choose_stamps(stream: Stream, values: "array[float]") -> Poses:
    """The time of recording stands in for stamps that are unusable."""
    rows = np.array(values).reshape(-1, _COLUMNS)
    if stream.kind in TF:
        rows = rows[np.isfinite(rows).all(1) & rows[:, -4:].any(1)]
    order, recorded, stamps = rows.T[:3]
    if not stamps.any():
        stamps = recorded
    elif len(rows) > 1 and abs((lag := recorded - stamps)[0] - lag[1]) > RESTART_SECONDS:
        stamps[0] = recorded[0] - lag[1]  # a latched message, sent before the recording began
    return Poses(order, stamps, rows[:, 3:6], rows[:, 6:], stream.is_static)


def read_bag(files: list[Path], progress: Callable[[], object] | None) -> Bag:
    """Read the files of one bag in turn."""
    require_extra("ros", "rosbags", "mcap")
    values: defaultdict[Stream, array[float]] = defaultdict(lambda: array("d"))
    bag, number = Bag({}, {}, Counter()), 0
    for file in files:
        try:
            for topic, kind, time, encoding, data in read_messages(file, {*TF, *POSES}, bag.topics):
                try:
                    message = _decoder(encoding)(data, kind)
                except Exception:  # each codec fails with an error of its own
                    bag.damaged[topic] += 1
                    continue
                number += 1
                for header, child, at, turn in _poses(kind, message):
                    rows = values[Stream(topic, kind, header.frame_id.strip("/"), child.strip("/"))]
                    rows.extend((number, time, header.stamp.sec + header.stamp.nanosec / 1e9))
                    rows.extend((at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w))
                if number % _MESSAGES_A_REPORT == 0:
                    check_rows(file, max(map(len, values.values()), default=0) // _COLUMNS)
                    if progress is not None:
                        progress()
        except (InputError, PermissionError):
            raise
        except Exception as error:  # and so does each storage
            cause = str(error).rstrip(".") or "it ends too soon"
            raise InputError(
                f"{file} cannot be read as a bag ({cause}). Keep its suffix; if the recording was "
                "cut short, run rosbag reindex, ros2 bag reindex or mcap recover."
            ) from None
    for stream in list(values):
        if (poses := _choose_stamps(stream, values.pop(stream))).stamps.size:
            bag.streams[stream] = poses
    return bag
