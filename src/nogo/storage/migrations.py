"""Bring the content of a folder in an older format up to the present one, as it is read."""

import numpy as np

from nogo.storage.records import Arrays, Data

_RENAMED = {"counts.lost": "counts.expert_masked", "counts.cut_at": "counts.truncated_at"}
_ZONE_FIGURES = "legs berth berth_source threshold why_none footprint read review_text"


def _run(data: Data, arrays: Arrays, prefix: str = "") -> None:
    about, states = data["about"], len(arrays[f"{prefix}counts.asked"])
    data["settings"]["shown_threshold"] = data.pop("shown_threshold", None)
    data["settings"]["optimal"] = "places" not in data  # every gain was called forbidden
    data["has_older_bounds"] = not data["settings"].get("deterministic")
    about["sharing_refuted_by"] = about.pop("unshared", None)
    if "identity" in about and "map" not in about:
        about.setdefault("origin", {"id": about["identity"], "arguments": {}})
    for (old, new), kind in zip(_RENAMED.items(), (bool, np.int32), strict=True):
        arrays[prefix + new] = arrays.pop(prefix + old, np.zeros(states, kind))
    for name in [name for name in arrays if name.startswith(f"{prefix}hints.")]:
        arrays[name.replace("hints.", "logged.")] = arrays.pop(name)


def _continuous(data: Data, arrays: Arrays) -> None:
    readings = [f"observation[{d}]" for d in range(arrays["sample"].shape[1])]
    data.setdefault("coordinates", {"readings": readings, "features": [], "controls": []})
    if progress := data.get("progress"):
        origin = {"id": progress["fixed"].get("environment"), "arguments": {}}
        data["about"].setdefault("origin", origin)
        for challenger in progress.get("challengers", []):  # a round had one stage
            challenger["stage"] = 0


def _zones(data: Data, arrays: Arrays) -> None:
    details, free = data.pop("details", {}), arrays["free"]
    for group in ("zones", "speed_zones", "one_way_zones", "rejected", "candidates", "temporary"):
        data[group] = [zone | details.get(str(zone["id"]), {}) for zone in data.get(group, [])]
    data.update(dict.fromkeys(_ZONE_FIGURES.split()) | data)
    learned = [zone for zone in data["zones"] + data["rejected"] if not zone.get("accepted")]
    data["found"] = {"zones": learned} | {name: data[name] for name in ("candidates", "temporary")}
    data["last_id"] = max(
        zone["id"] for own in ([{"id": 0}], data["zones"], *data["found"].values()) for zone in own
    )
    # One image was the compared mask or else the merged one, and both were cut to the floor.
    painted = arrays.pop("painted", np.zeros_like(free))
    if data["comparison"] is not None:
        arrays["compared"] = painted
    if data["about"].get("merged"):
        arrays["merged"] = arrays.get("merged", painted) & arrays["mask"] | (arrays["mask"] & ~free)
    arrays.setdefault("unknown", ~free)
    arrays["unswept"], arrays["route_trips"] = (
        arrays["no_evidence"],
        np.arange(arrays["route_sizes"].size),
    )


def from_version_1(kind: str, data: Data, arrays: Arrays) -> None:
    """Change ``data`` and ``arrays`` in place. Version 1 gained keys over time, so some lack."""
    if kind == "run":
        _run(data, arrays)
    elif kind == "combined":
        for number, task in enumerate(data["tasks"]):
            _run(task, arrays, f"{number}/")
    elif kind == "zones":
        _zones(data, arrays)
    elif kind == "learned":
        data.setdefault("rule_breakers", [])
    elif kind == "continuous":
        _continuous(data, arrays)
