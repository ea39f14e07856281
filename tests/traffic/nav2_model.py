"""A model of what reads nogo's files in ROS 2: launch, the map server, and the costmap filters."""

import shlex
import xml.etree.ElementTree as xml
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

LETHAL, NO_INFORMATION, INSCRIBED = 254, 255, 253
PROGRAMS = {
    "nav2_map_server": {"map_server", "costmap_filter_info_server"},
    "nav2_lifecycle_manager": {"lifecycle_manager"},
}


def occupancy(file):
    """An image as map_server publishes it: 0 to 100, and -1 for unknown."""
    keys = yaml.safe_load(Path(file).read_text())
    image = Image.open(Path(file).parent / keys["image"])
    assert image.mode == "L"  # releases differ on colour and on alpha
    shade = np.array(image).astype(int)
    if keys["mode"] == "raw":
        return np.where(shade <= 100, shade, -1)
    dark = 1 - shade / 255
    return np.select([dark > keys["occupied_thresh"], dark < keys["free_thresh"]], [100, 0], -1)


def costs(file):
    cells = occupancy(file)
    return np.where(cells < 0, NO_INFORMATION, np.round(cells * LETHAL / 100)).astype(int)


def bringup_starts_servers(line, release):
    """Whether a launch line makes nav2_bringup start mask servers of its own."""
    given = dict(word.split(":=") for word in shlex.split(line) if ":=" in word)
    assert {"map", "params_file"} <= set(given)
    switches = [given.get(name, "True") for name in ("use_keepout_zones", "use_speed_zones")]
    if release == "kilted":  # it evaluates them as Python
        assert set(switches) <= {"True", "False"}
    return release in ("kilted", "rolling") and "true" in map(str.lower, switches)


class Running:
    """The nodes of a folder's launch file, and Nav2 with some parameters."""

    def __init__(self, folder, parameters, release="humble"):
        self.parameters, self.release = yaml.safe_load(Path(parameters).read_text()), release
        root, nodes = xml.parse(folder / "nogo.launch.xml").getroot(), {}
        known = {f"$(var {arg.get('name')})": arg.get("default") for arg in root.iter("arg")}
        for node in root.iter("node"):
            assert node.get("exec") in PROGRAMS[node.get("pkg")] and node.get("name") not in nodes
            values = {p.get("name"): known.get(p.get("value"), p.get("value")) for p in node}
            nodes[node.get("name")] = {
                name: yaml.safe_load(value.replace("$(dirname)", str(folder)))
                for name, value in values.items()
            }
        (manager,) = (own for own in nodes.values() if "node_names" in own)
        assert manager["autostart"] is True
        self.active = [nodes[name] for name in manager["node_names"]]

    def _filters(self, costmap, plugin):
        own = self.parameters[costmap][costmap]["ros__parameters"]
        for name in own["filters"]:
            if own[name]["plugin"] == f"nav2_costmap_2d::{plugin}" and own[name]["enabled"] is True:
                topic = own[name]["filter_info_topic"]
                assert topic.startswith("/") or self.release in ("kilted", "rolling")
                (info,) = (n for n in self.active if n.get("filter_info_topic") == topic)
                (mask,) = (n for n in self.active if n.get("topic_name") == info["mask_topic"])
                assert [type(info[k]) for k in ("type", "base", "multiplier")] == [
                    int,
                    float,
                    float,
                ]
                yield own[name], info, mask["yaml_filename"]

    def costmap(self, name, plan):
        ((_, info, file),) = self._filters(name, "KeepoutFilter")
        assert (info["type"], info["base"], info["multiplier"]) == (0, 0, 1)
        mask, old = costs(file), costs(plan)
        return np.where(
            (mask != NO_INFORMATION) & ((mask > old) | (old == NO_INFORMATION)), mask, old
        )

    def speed_limits(self):
        """In m/s for each pixel; infinite where there is none."""
        ((own, info, file),) = self._filters("global_costmap", "SpeedFilter")
        controller = self.parameters.get("controller_server", {}).get("ros__parameters", {})
        heard = controller.get("speed_limit_topic", "speed_limit")
        assert own["speed_limit_topic"].lstrip("/") == heard.lstrip("/")
        assert own["speed_limit_topic"].startswith("/") or self.release in ("kilted", "rolling")
        cells = occupancy(file)
        assert info["type"] == 2 and cells.min() >= 0  # an unknown cell keeps the last limit
        return np.where(cells == 0, np.inf, info["base"] + info["multiplier"] * cells)
