"""Write the simulated routes as a ROS 2 bag: python examples/make_bag.py FOLDER [TRIP...].

Trips that are named, counting from 1, take the straight way. The bag is then of a week later.
"""

import sys
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

ROUTES = Path(__file__).parent / "floor" / "simulated_routes.csv"
KIND = "geometry_msgs/msg/PoseWithCovarianceStamped"
MONDAY, WEEK = 1_772_438_400, 7 * 24 * 3600  # 2026-03-02, 08:00 UTC
STORE = get_typestore(Stores.ROS2_HUMBLE)


def message(name, *fields):
    package, _, kind = name.rpartition("/")
    return STORE.types[f"{package or 'geometry_msgs'}/msg/{kind}"](*fields)


if __name__ == "__main__":
    folder, *strays = sys.argv[1:]
    rows = np.loadtxt(ROUTES, delimiter=",", skiprows=1)
    for trip in map(int, strays):
        own = np.flatnonzero(rows[:, 0] == trip - 1)
        rows[own] = np.linspace(rows[own[0]], rows[own[-1]], own.size)
    with Writer(folder, version=8) as bag:
        topic = bag.add_connection("/amcl_pose", KIND, typestore=STORE)
        for _, seconds, x, y in rows.tolist():
            time = (MONDAY + WEEK * bool(strays)) * 10**9 + round(seconds * 1e9)
            stamp = message("builtin_interfaces/Time", *divmod(time, 10**9))
            point = message("Point", x, y, 0.0)
            pose = message("Pose", point, message("Quaternion", 0.0, 0.0, 0.0, 1.0))
            header = message("std_msgs/Header", stamp, "map")
            sent = STORE.types[KIND](header, message("PoseWithCovariance", pose, np.zeros(36)))
            bag.write(topic, time, STORE.serialize_cdr(sent, KIND))
