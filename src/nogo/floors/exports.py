"""Zones for other programs: Nav2's parameters, and GeoJSON."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from nogo.floors.zone import Zone


def nav2_parameters(mask: Path) -> str:
    """YAML for the keep-out filter and its two servers."""

    def node(**parameters: Any) -> dict[str, Any]:
        return {"ros__parameters": parameters}

    def costmap() -> dict[str, Any]:
        plugin = "nav2_costmap_2d::KeepoutFilter"
        layer = {"plugin": plugin, "enabled": True, "filter_info_topic": "/costmap_filter_info"}
        return node(filters=["keepout_filter"], keepout_filter=layer)

    topic = "/keepout_filter_mask"
    parameters = {
        "filter_mask_server": node(frame_id="map", topic_name=topic, yaml_filename=str(mask)),
        "costmap_filter_info_server": node(
            type=0,
            filter_info_topic="/costmap_filter_info",
            mask_topic=topic,
            base=0.0,
            multiplier=1.0,
        ),
        "global_costmap": {"global_costmap": costmap()},
        "local_costmap": {"local_costmap": costmap()},
    }
    return (
        "# Merge this into your Nav2 parameters, and start both "
        "servers under a lifecycle manager.\n"
        "# Nav2 does not inflate keep-outs. keepout.yaml bounds "
        "the vehicle's body; with a planner\n"
        "# that tests only the centre (NavFn, Smac 2D, Theta*), name keepout_centre.yaml instead.\n"
    ) + yaml.safe_dump(parameters, sort_keys=False)


def geojson(zones: list[Zone]) -> str:
    """The polygons in map coordinates, with their evidence."""
    features = []
    for zone in map(asdict, zones):
        rings = [[*ring, ring[0]] for ring in (zone.pop("polygon"), *zone.pop("holes"))]
        del zone["detours"]
        geometry = {"type": "Polygon", "coordinates": rings}
        features.append({"type": "Feature", "geometry": geometry, "properties": zone})
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
