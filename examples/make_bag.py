"""Write the example's simulated routes as a ROS 2 bag: python examples/make_bag.py FOLDER."""

import csv
import sys
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

ROUTES = Path(__file__).parent / "floor" / "simulated_routes.csv"
KIND = "geometry_msgs/msg/PoseWithCovarianceStamped"
MONDAY = 1_772_438_400  # 2026-03-02, 08:00 UTC
STORE = get_typestore(Stores.ROS2_HUMBLE)


def message(name, *fields):
    package, _, kind = name.rpartition("/")
    return STORE.types[f"{package or 'geometry_msgs'}/msg/{kind}"](*fields)


if __name__ == "__main__":
    with Writer(sys.argv[1], version=8) as bag, ROUTES.open() as file:
        topic = bag.add_connection("/amcl_pose", KIND, typestore=STORE)
        for row in csv.DictReader(file):
            time = MONDAY * 10**9 + round(float(row["t"]) * 1e9)
            stamp = message("builtin_interfaces/Time", *divmod(time, 10**9))
            point = message("Point", float(row["x"]), float(row["y"]), 0.0)
            pose = message("Pose", point, message("Quaternion", 0.0, 0.0, 0.0, 1.0))
            header = message("std_msgs/Header", stamp, "map")
            sent = STORE.types[KIND](header, message("PoseWithCovariance", pose, np.zeros(36)))
            bag.write(topic, time, STORE.serialize_cdr(sent, KIND))
