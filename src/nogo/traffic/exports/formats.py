"""Zones for other programs: Nav2's parameters, and GeoJSON."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nogo.readers.yaml_files import to_yaml
from nogo.traffic.zone import Zone

_ADVICE = """\
# Merge this into your Nav2 parameters. The names and topics are those of nav2_bringup, so launch
#   ros2 launch nav2_bringup bringup_launch.py use_keepout_zones:=true keepout_mask:={mask}
# Stock Nav2 tests only the vehicle's centre, so the mask is the one that is grown by its size.
"""
_ESCAPE_COST = 200  # below lethal, so that a vehicle which is inside a zone can plan its way out


def nav2_parameters(mask: Path) -> str:
    """YAML for the keep-out filter and its two servers."""
    info, topic = "/keepout_costmap_filter_info", "/keepout_filter_mask"

    def node(**parameters: Any) -> dict[str, Any]:
        return {"ros__parameters": parameters}

    def costmap(**others: Any) -> dict[str, Any]:
        keepout = {
            "plugin": "nav2_costmap_2d::KeepoutFilter",
            "enabled": True,
            "filter_info_topic": info,
            "override_lethal_cost": True,
            "lethal_override_cost": _ESCAPE_COST,
        }
        return node(filters=["keepout_filter", *others], keepout_filter=keepout, **others)

    # A list replaces the stock one as a whole, so it has to name the stock speed filter too.
    speed = {
        "plugin": "nav2_costmap_2d::SpeedFilter",
        "filter_info_topic": "speed_costmap_filter_info",
    }
    parameters = {
        "global_costmap": {"global_costmap": costmap(speed_filter=speed)},
        "local_costmap": {"local_costmap": costmap()},
        "keepout_filter_mask_server": node(
            frame_id="map", topic_name=topic, yaml_filename=str(mask)
        ),
        "keepout_costmap_filter_info_server": node(
            type=0, filter_info_topic=info, mask_topic=topic, base=0.0, multiplier=1.0
        ),
    }
    advice = _ADVICE.format(mask=shlex.quote(str(mask)).replace("\n", " "))
    return advice + to_yaml(parameters)


def geojson(zones: list[Zone]) -> str:
    """The polygons in map coordinates, with their evidence."""
    features = []
    for zone in map(asdict, zones):
        rings = [[*ring, ring[0]] for ring in (zone.pop("polygon"), *zone.pop("holes"))]
        del zone["detours"]
        geometry = {"type": "Polygon", "coordinates": rings}
        features.append({"type": "Feature", "geometry": geometry, "properties": zone})
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
