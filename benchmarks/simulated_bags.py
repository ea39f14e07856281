"""Routes written as ROS bags."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_772_352_000
TF = "tf2_msgs/msg/TFMessage"


class Bag:
    """A ROS 1 file or a ROS 2 folder: ``kind`` is "bag", "mcap" or "sqlite3"."""

    def __init__(self, path, kind, compression=None):
        self._old, self._links = kind == "bag", {}
        self._types = get_typestore(Stores.ROS1_NOETIC if self._old else Stores.ROS2_HUMBLE)
        if TF not in self._types.types:
            fields = get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF)
            self._types.register(fields)
        if self._old:
            self._writer = rosbag1.Writer(path)
            if compression:
                self._writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
        else:
            plugin = rosbag2.StoragePlugin[kind.upper()]
            self._writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression]
                self._writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def _new(self, name, *values):
        package, _, kind = name.rpartition("/")
        return self._types.types[f"{package or 'geometry_msgs'}/msg/{kind}"](*values)

    def _header(self, time, frame):
        stamp = self._new("builtin_interfaces/Time", *divmod(_nanoseconds(time), 10**9))
        return self._new("std_msgs/Header", *[0] * self._old, stamp, frame)

    def _turn(self, yaw):
        return self._new("Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))

    def _write(self, topic, time, message):
        kind = message.__msgtype__
        if topic not in self._links:
            self._links[topic] = self._writer.add_connection(topic, kind, typestore=self._types)
        encode = self._types.serialize_ros1 if self._old else self._types.serialize_cdr
        self._writer.write(self._links[topic], _nanoseconds(time), encode(message, kind))

    def transform(self, time, parent, child, x, y, yaw=0.0, topic="/tf"):
        move = self._new("Transform", self._new("Vector3", x, y, 0.0), self._turn(yaw))
        stamped = self._new("TransformStamped", self._header(time, parent), child, move)
        self._write(topic, time, self._new("tf2_msgs/TFMessage", [stamped]))

    def pose(self, topic, time, x, y, frame="map", kind="PoseWithCovarianceStamped", stamp=None):
        header = self._header(time if stamp is None else stamp, frame)
        pose = self._new("Pose", self._new("Point", x, y, 0.0), self._turn(0))
        if kind != "PoseStamped":
            pose = self._new("PoseWithCovariance", pose, np.zeros(36))
        if kind == "Odometry":
            still = self._new("Twist", *[self._new("Vector3", 0.0, 0.0, 0.0)] * 2)
            twist = self._new("TwistWithCovariance", still, np.zeros(36))
            self._write(topic, time, self._new("nav_msgs/Odometry", header, "base", pose, twist))
        else:
            self._write(topic, time, self._new(kind, header, pose))

    def image(self, time, data):
        header = self._header(time, "camera")
        self._write("/camera", time, self._new("sensor_msgs/CompressedImage", header, "png", data))

    def drive(self, times, points, prefix="", topic="/tf"):
        """Only transforms: map to a drifting odom once a second, and odom to the base each row."""

        def drift(time):
            return 1.5 + 4e-4 * time, np.sin(time / 900), 2.5 + time / 2_000

        sent = np.arange(np.floor(times[0]), times[-1] + 1) + 0.1
        sent = [(time, "map", f"{prefix}odom", *drift(time)) for time in sent]
        for time, point in zip(times, points, strict=True):
            x, y, yaw = drift(time)
            local = (complex(*point) - complex(x, y)) * np.exp(-1j * yaw)
            sent.append((time, f"{prefix}odom", f"{prefix}base_link", local.real, local.imag, 1.0))
        for message in sorted(sent):
            self.transform(*message, topic=topic)


def _nanoseconds(time):
    return EPOCH * 10**9 + round(time * 1e9)
