"""``review.yaml``: the user's decision on each zone and candidate, which outlives a rerun."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
import yaml

from nogo.errors import InputError
from nogo.floors.outlines import Polygon
from nogo.floors.zone import Zone
from nogo.readers.yaml_files import read_yaml
from nogo.storage.files import PathLike

_HEADER = """\
# To reject a zone, set its keep to false. To mask a candidate, set its keep to true.
# Then run the same command again with --force.
# A decision goes with the polygon, so it holds when new logs renumber or reshape the zones.
"""


@dataclass(frozen=True)
class Decision:
    """Floor that the user has ruled on, with any note of theirs."""

    polygon: Polygon
    note: str = ""

    @property
    def shape(self) -> shapely.Geometry:
        """The polygon, mended if its edges cross."""
        return shapely.make_valid(shapely.Polygon(self.polygon), method="structure")

    def covers(self, zone: shapely.Geometry) -> bool:
        """Whether at least half of ``zone`` is this floor."""
        return bool((self.shape & zone).area >= zone.area / 2)


class Review(NamedTuple):
    """The zones that were turned down, and the candidates that were accepted."""

    rejections: Sequence[Decision] = ()
    acceptances: Sequence[Decision] = ()


def _decisions(path: PathLike, data: dict[str, Any], section: str, keep: bool) -> list[Decision]:
    """The entries of a section whose ``keep`` has this value."""
    entries = data.get(section) or []
    if not isinstance(entries, list):
        raise InputError(f"{path}: {section} must be a list. Restore the file, or delete it.")
    decisions = []
    for number, entry in enumerate(entries, 1):
        place = f"{path}, entry {number} of {section}"
        if not (isinstance(entry, dict) and isinstance(entry.get("keep"), bool)):
            raise InputError(f"{place}: write 'keep: true' or 'keep: false'.")
        if entry["keep"] != keep:
            continue
        try:
            polygon = np.array(entry["polygon"], float)
        except (KeyError, TypeError, ValueError):
            polygon = np.zeros(0)
        if polygon.shape[1:] != (2,) or len(polygon) < 3 or not np.isfinite(polygon).all():
            raise InputError(f"{place}: polygon must list at least three [x, y].")
        note = entry.get("note")
        decisions.append(
            Decision(polygon.tolist(), str(note) if isinstance(note, str | int | float) else "")
        )
    return decisions


def read_review(path: PathLike) -> Review:
    """The decisions in a review file."""
    data = read_yaml(path)
    return Review(
        _decisions(path, data, "zones", False), _decisions(path, data, "candidates", True)
    )


def review_text(zones: Sequence[Zone], candidates: Sequence[Zone], review: Review) -> str:
    """The file for a result. Every decision stays, whether or not its floor was found again."""

    def entries(found: Sequence[Zone], keep: bool, decided: Sequence[Decision]) -> list[Any]:
        listed = [
            {
                "id": z.id,
                "keep": keep,
                "centre": z.centre,
                "area_m2": z.area_m2,
                "polygon": z.polygon,
            }
            for z in found
        ]
        return listed + [{"keep": not keep, **asdict(item)} for item in decided]

    # An accepted candidate is listed once, where it was accepted.
    sections = {
        "zones": entries([zone for zone in zones if not zone.accepted], True, review.rejections),
        "candidates": entries(candidates, False, review.acceptances),
    }
    return _HEADER + yaml.safe_dump(
        sections, sort_keys=False, default_flow_style=None, allow_unicode=True
    )


def review_in(folder: PathLike) -> Path | None:
    """The review file of an earlier run, if there is one."""
    file = Path(folder) / "review.yaml"
    return file if file.is_file() else None
