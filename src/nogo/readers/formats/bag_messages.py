"""The poses and transforms in a ROS 1 or ROS 2 bag. Other topics are never decoded."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nogo.errors import InputError, require_extra
from nogo.readers.tables import check_rows
from nogo.readers.transforms import Poses

TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
# In order of trust: a localiser says how sure it is, and odometry drifts.
POSES = (
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/PoseStamped",
    "nav_msgs/msg/Odometry",
)
SUFFIXES = (".bag", ".mcap", ".db3")
_STALE = 2.0  # seconds by which a first stamp may lag more than the second
_BYTES_A_STEP = 50_000_000  # of the progress bar: a fraction of a second


class Stream(NamedTuple):
    """Where poses were sent. ``child`` is the frame that they place, if they are transforms."""

    topic: str
    kind: str
    parent: str
    child: str


def files_of(path: Path) -> list[Path]:
    """What to open: a ROS 2 folder as a whole, or each bag file."""
    if path.name == "metadata.yaml":
        return [path.parent]
    if not path.is_dir() or (path / "metadata.yaml").is_file():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix in SUFFIXES)


def _messages(
    file: Path, topics: dict[str, str], progress: Callable[[int], object] | None
) -> Iterator[tuple[str, str, float, Any]]:
    """The topic, type, time of recording and content of each message that may hold a pose."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    is_old = file.is_file() and file.suffix not in SUFFIXES[1:]
    types = get_typestore(Stores.ROS1_NOETIC if is_old else Stores.ROS2_HUMBLE)
    for name in set(TF) - set(types.types):
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    decode = types.deserialize_ros1 if is_old else types.deserialize_cdr
    size = sum(part.stat().st_size for part in (file.iterdir() if file.is_dir() else [file]))
    left = steps = size // _BYTES_A_STEP
    with rosbag1.Reader(file) if is_old else rosbag2.Reader(file) as bag:
        topics |= {link.topic: link.msgtype for link in bag.connections}
        if wanted := [link for link in bag.connections if link.msgtype in (*TF, *POSES)]:
            end, duration = bag.end_time, max(bag.duration, 1)
            for link, time, data in bag.messages(wanted):
                yield link.topic, link.msgtype, time / 1e9, decode(data, link.msgtype)
                while progress is not None and left > max(steps * (end - time) / duration, 0) + 1:
                    progress(left := left - 1)


def _poses(kind: str, message: Any) -> Iterator[tuple[Any, str, Any, Any]]:
    if kind in TF:
        for item in message.transforms:
            move = item.transform
            yield item.header, item.child_frame_id, move.translation, move.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        yield message.header, "", pose.position, pose.orientation


def _stamped(values: "array[float]", is_transform: bool) -> Any:
    """Rows that begin with their stamps, or with when they were recorded if those are unusable."""
    rows = np.array(values).reshape(-1, 9)
    if is_transform:
        rows = rows[np.isfinite(rows).all(1) & rows[:, 5:].any(1)]
    recorded, stamps = rows.T[:2]
    if not stamps.any():
        stamps[:] = recorded
    elif len(rows) > 1 and abs((lag := recorded - stamps)[0] - lag[1]) > _STALE:
        stamps[0] = recorded[0] - lag[1]  # a latched message, sent before the recording began
    return rows[:, 1:]


def read_streams(
    path: Path, progress: Callable[[int], object] | None
) -> tuple[dict[Stream, Poses], dict[str, str]]:
    """Every stream of poses, and the type of every topic."""
    require_extra("ros", "rosbags")
    values: defaultdict[Stream, array[float]] = defaultdict(lambda: array("d"))
    topics: dict[str, str] = {}
    for file in files_of(path):
        try:
            for topic, kind, time, message in _messages(file, topics, progress):
                for header, child, at, turn in _poses(kind, message):
                    stream = Stream(topic, kind, header.frame_id.strip("/"), child.strip("/"))
                    stamp = header.stamp.sec + header.stamp.nanosec / 1e9
                    rows = values[stream]
                    rows.extend((time, stamp, at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w))
                    if len(rows) % 900_000 == 0:
                        check_rows(f"{path}, {topic}", len(rows) // 9)
        except (InputError, PermissionError):
            raise
        except Exception as error:  # each storage and each codec fails with its own
            raise InputError(
                f"{file} cannot be read as a bag ({str(error).rstrip('.')}). Keep its suffix; if "
                "the recording was cut short, run rosbag reindex, ros2 bag reindex or mcap recover."
            ) from None
    streams = {s: Poses(s.parent, _stamped(values.pop(s), s.kind in TF)) for s in list(values)}
    return {stream: poses for stream, poses in streams.items() if len(poses.rows)}, topics
