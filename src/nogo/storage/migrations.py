"""Bring the content of a folder in an older format up to the present one, as it is read."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from nogo.storage.records import Arrays, Data

_RENAMED = {"counts.lost": "counts.expert_masked", "counts.cut_at": "counts.truncated_at"}
_ZONE_FIGURES = "legs berth berth_source threshold why_none footprint read painted review_text"


def _run(data: Data, arrays: Arrays, prefix: str = "") -> None:
    about, states = data["about"], len(arrays[f"{prefix}counts.asked"])
    data["settings"]["shown_threshold"] = data.pop("shown_threshold", None)
    data["settings"]["optimal"] = "places" not in data  # every gain was called forbidden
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


def from_version_1(kind: str, data: Data, arrays: Arrays) -> None:
    """Change ``data`` and ``arrays`` in place. Version 1 gained keys over time, so some lack."""
    if kind == "run":
        _run(data, arrays)
    elif kind == "combined":
        for number, task in enumerate(data["tasks"]):
            _run(task, arrays, f"{number}/")
    elif kind == "zones":
        details = data.pop("details", {})
        for group in ("zones", "rejected", "candidates", "temporary"):
            data[group] = [zone | details.get(str(zone["id"]), {}) for zone in data.get(group, [])]
        data.update(dict.fromkeys(_ZONE_FIGURES.split()) | data)
        if words := data.get("arguments"):  # without the folders; a topic may begin with / too
            data["arguments"] = [
                f"PATH/TO/{Path(word).name}"
                if Path(word).is_absolute() and flag != "--topic"
                else word
                for flag, word in pairwise(["", *words, "--force"])
            ]
        arrays.setdefault("unknown", ~arrays["free"])
    elif kind == "learned":
        data.setdefault("rule_breakers", [])
    elif kind == "continuous":
        _continuous(data, arrays)
