"""What Nav2 needs beside the masks: their servers' launch file, and the filters' parameters."""

import io
import math
import re
import shlex
import xml.etree.ElementTree as xml
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools
from nogo.readers.nav2 import Frame
from nogo.readers.text import read_text
from nogo.readers.yaml_files import reporting_yaml_errors, to_yaml, yaml_text
from nogo.traffic.outlines import pixels_in
from nogo.traffic.zone import Zone

RELEASES = ("humble", "jazzy", "kilted", "rolling")
LAUNCH = "nogo.launch.xml"
_WITH_SERVERS = RELEASES[2:]  # whose bringup starts mask servers of its own unless told not to
_MASKS = {
    "keepout": "keepout_centre.yaml",
    "local_keepout": "keepout_local.yaml",
    "speed": "speed.yaml",
}
_OWN = "ros__parameters"
_ESCAPE_COST = 200  # below lethal, so that a vehicle which is inside a zone can plan its way out
_RIM, _LETHAL, _UNKNOWN = 99, 100, 255  # in a raw mask. 99 costs 251, and 253 is a collision
_STEP = 0.05  # m/s in a speed mask, or a multiple where its 100 levels would not reach a limit


def release_of(name: object) -> str:
    """Return a release of ROS 2 by its name."""
    if (release := str(name).strip().lower()) not in RELEASES:
        raise InputError(
            f"The release of Nav2 is {name!r}. Give {', '.join(RELEASES[:-1])}, or for a later one "
            f"{RELEASES[-1]}."
        )
    return release


def local_levels(body: Bools, centre: Bools, unknown: Bools) -> Array:
    """Return the mask for the local costmap: lethal in the zones, and almost so round them.

    Recoveries test the footprint, but only against lethal cells. Controllers test the centre, and
    shun a high cost. So each keeps the body out, and neither counts the radius twice.
    """
    return np.select([body, centre, unknown], [_LETHAL, _RIM, _UNKNOWN], 0).astype(np.uint8)


def speed_step(zones: Sequence[Zone]) -> float:
    """Return the m/s of one level of the speed mask."""
    fastest = max((zone.speed_limit or 0.0 for zone in zones), default=_STEP)
    return round(_STEP * math.ceil(fastest / _STEP / 100), 2)


def speed_levels(zones: Sequence[Zone], frame: Frame) -> Array:
    """Return the speed mask. 0 is no limit, a limit is rounded down, and the lowest wins."""
    levels, step = np.zeros(frame.shape, np.uint8), speed_step(zones)
    for limit, zone in sorted(((z.speed_limit or 0.0, z) for z in zones), key=lambda p: -p[0]):
        levels[pixels_in(zone.shape, frame)] = max(int(limit / step + 1e-6), 1)
    return levels


def _servers(folder: str, step: float) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield the name, the program and the parameters of each. Absolute topics suit any release."""
    for name, file in _MASKS.items():
        topic, info = f"/{name}_filter_mask", f"/{name}_costmap_filter_info"
        mask = {"frame_id": "map", "topic_name": topic, "yaml_filename": f"{folder}/{file}"}
        kind, multiplier = (2, step) if name == "speed" else (0, 1.0)
        meaning = {"type": kind, "base": 0.0, "multiplier": multiplier}
        yield f"{name}_filter_mask_server", "map_server", mask
        yield (
            f"{name}_costmap_filter_info_server",
            "costmap_filter_info_server",
            {"filter_info_topic": info, "mask_topic": topic, **meaning},
        )


def launch_file(step: float) -> str:
    """Return the launch file. It finds the masks beside itself, so the folder can be moved."""
    root, servers = xml.Element("launch"), list(_servers("$(dirname)", step))
    root.append(xml.Comment(" Serves nogo's masks. Run it beside Nav2, on any release. "))
    xml.SubElement(root, "arg", name="use_sim_time", default="false")
    managed = {"autostart": "true", "node_names": f"[{', '.join(name for name, *_ in servers)}]"}
    for name, program, own in [*servers, ("nogo_lifecycle_manager", "lifecycle_manager", managed)]:
        package = "nav2_lifecycle_manager" if own is managed else "nav2_map_server"
        node = xml.SubElement(root, "node", pkg=package, exec=program, name=name, output="screen")
        for key, value in (own | {"use_sim_time": "$(var use_sim_time)"}).items():
            xml.SubElement(node, "param", name=key, value=str(value))
    xml.indent(root)
    return xml.tostring(root, "unicode") + "\n"


def _filters(release: str | None) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the filters of each costmap. With no release they suit all, as Humble ignores keys."""
    escape = {"override_lethal_cost": True, "lethal_override_cost": _ESCAPE_COST}
    topic = {"speed_limit_topic": "speed_limit" if release in _WITH_SERVERS else "/speed_limit"}

    def one(plugin: str, name: str, more: dict[str, Any]) -> dict[str, Any]:
        info = {"filter_info_topic": f"/{name}_costmap_filter_info"}
        return {"plugin": f"nav2_costmap_2d::{plugin}", "enabled": True, **info, **more}

    escape = {} if release == "humble" else escape
    return {
        "global_costmap": {
            "keepout_filter": one("KeepoutFilter", "keepout", escape),
            "speed_filter": one("SpeedFilter", "speed", topic),
        },
        "local_costmap": {"keepout_filter": one("KeepoutFilter", "local_keepout", escape)},
    }


def commands(release: str | None, folder: object, plan: object, parameters: object) -> list[str]:
    """Return the two that start the masks' servers and Nav2.

    Kilted evaluates a switch as Python, so it must be False. Earlier releases ignore these two.
    """
    files = f"map:={plan}", f"params_file:={parameters}"
    off = ["use_keepout_zones:=False", "use_speed_zones:=False"] * (release not in RELEASES[:2])
    lines = [f"{folder}/{LAUNCH}"], ["nav2_bringup", "bringup_launch.py", *files, *off]
    return [shlex.join(["ros2", "launch", *words]) for words in lines]


def parameters(release: str | None, folder: Path, step: float) -> str:
    """Return the YAML of the filters, and of the servers for a launch file of one's own."""
    nodes: dict[str, Any] = {
        name: {name: {_OWN: {"filters": list(own), **own}}}
        for name, own in _filters(release).items()
    }
    nodes |= {name: {_OWN: own} for name, _, own in _servers(str(folder), step)}
    lines = [
        f"Merge this into your Nav2 parameters, for {release or 'any release'}. In its folder run",
        f"  nogo nav2 . YOURS.yaml --out MERGED.yaml --release {release or 'RELEASE'}",
        "and then, each in its own terminal,",
        *(f"  {line}" for line in commands(release, ".", "MAP.yaml", "MERGED.yaml")),
        "Nav2's costmaps have no one-way filter, so they do not enforce one-way lanes.",
    ]
    return "".join(f"# {line}\n" for line in lines) + to_yaml(nodes)


def _blocks(data: Any, node: str) -> Iterator[Any]:
    """Yield the parameters of a node, under any namespace."""
    for key, value in data.items() if isinstance(data, dict) else ():
        is_node = str(key).rpartition("/")[2] == node and isinstance(value, dict)
        if is_node and isinstance(value.get(_OWN), dict):
            yield value[_OWN]
        else:
            yield from _blocks(value, node)


def merged_parameters(path: Path, release: str | None) -> str:
    """Return a user's parameters with the filters, and with all else as it was."""
    for number, line in enumerate(read_text(path, limits.YAML_BYTES).splitlines(), 1):
        if re.match(r" *\t\s*[^\s#]", line):  # a guess at its width could move a parameter
            raise InputError(f"{path}, line {number} is indented with a tab. Use spaces.")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    with reporting_yaml_errors(path):
        data = yaml.load(yaml_text(path))
    for name, file in _MASKS.items():
        for server in _blocks(data, f"{name}_filter_mask_server"):
            if Path(other := str(server.get("yaml_filename") or file)).name != file:
                cure = (
                    "Add it with nogo zones --merge"
                    if name != "speed"
                    else "Draw its zones in nogo review"
                )
                raise InputError(
                    f"{path} has the mask {other}, which nogo's would replace. {cure}, and take "
                    "that line out."
                )
    for costmap, filters in _filters(release).items():
        if not (blocks := list(_blocks(data, costmap))):
            raise InputError(
                f"{path} has no parameters of {costmap}. Give the whole file that Nav2 runs with, "
                "such as a copy of nav2_params.yaml from nav2_bringup."
            )
        for block, (name, own) in ((b, pair) for b in blocks for pair in filters.items()):
            if not all(isinstance(block.get(key, []), list) for key in ("filters", "plugins")):
                raise InputError(f"{path}: filters and plugins of {costmap} must be lists.")
            if name not in block.get("plugins", []) and name not in block.setdefault("filters", []):
                block["filters"].append(name)
            block[name] = {**(block.get(name) or {}), **own}
    topic = _filters(release)["global_costmap"]["speed_filter"]["speed_limit_topic"]
    for block in _blocks(data, "controller_server"):
        block["speed_limit_topic"] = topic
    yaml.dump(data, text := io.StringIO())
    return text.getvalue()
