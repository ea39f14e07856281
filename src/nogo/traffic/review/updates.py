"""A review from one run to the next: read before it, and brought up to date after it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import shapely

from nogo.errors import InputError, warn
from nogo.readers.yaml_files import yaml_text
from nogo.storage.files import PathLike
from nogo.storage.folder import read_index
from nogo.traffic.outlines import Polygon
from nogo.traffic.review.decisions import Review, shape_of
from nogo.traffic.review.document import EMPTY, Document, Entry, digest, flowing
from nogo.traffic.zone import Zone

NAME = "review.yaml"
SAME = 0.5  # of the smaller, which two outlines of one zone share at least


def _drawn_beside(file: Path) -> list[Polygon] | None:
    """The polygons of the result in the file's folder, if there is one."""
    with suppress(InputError, KeyError):
        if file.name == NAME:
            data = read_index(file.parent)["data"]
            return [zone["polygon"] for zone in data["zones"] + data.get("candidates", [])]
    return None


def _opened(file: Path) -> Document:
    document = Document(file, yaml_text(file))
    document.adopt(_drawn_beside(file))
    return document


def _take_over(own: Document, other: Document, name: str) -> None:
    """Make the decisions of ``other`` part of ``own``, in place of those that it gave before."""
    offered = [(e.keep, e.polygon) for e in other.entries if e.decides]
    for entry in list(own.entries):
        is_withdrawn = entry.fields.get("from") == name and entry.decides
        if is_withdrawn and (entry.keep, entry.polygon) not in offered:
            own.remove(entry)
    held = [(e.keep, e.polygon) for e in own.entries if e.decides]
    for entry in other.entries:
        if entry.is_confirmed and not any(
            e.is_confirmed and e.polygon == entry.polygon for e in own.entries
        ):
            own.add(entry.section, {"from": name, **entry.fields})
        if entry.decides and (entry.keep, entry.polygon) not in held:
            for listed in [e for e in own.entries if e.is_untouched]:
                if listed.fields["drawn"] == entry.fields.get("drawn"):
                    listed.fields["found"] = False
            own.add(entry.section, {"from": name, **entry.fields})


def read_review(out: PathLike | None, other: PathLike | None) -> Review:
    """The decisions in the folder ``out``, with those of an ``other`` file."""
    file = None if out is None else Path(out) / NAME
    if file is not None and file.is_symlink() and not file.exists():
        raise InputError(f"{file} links to {file.readlink()}, which does not exist. Restore it.")
    own = _opened(file) if file is not None and file.exists() else None
    found = yaml_text(file) if file is not None and own is not None else None
    if other is not None and not (file and own and Path(other).exists() and file.samefile(other)):
        given = _opened(Path(other))
        if own is not None:
            _take_over(own, given, Path(other).name)
        else:
            own = given
            for entry in (entry for entry in own.entries if entry.decides):
                entry.fields.insert(0, "from", Path(other).name)
    return Review() if own is None else own.review()._replace(found=found)


def shared(entry: Entry, zone: Zone) -> float:
    """The floor that they share, as a part of the smaller."""
    old, new = shape_of(entry.polygon), shape_of(zone.polygon)
    return float(shapely.intersection(old, new).area / max(min(old.area, new.area), 1e-9))


def _listing(zone: Zone) -> dict[str, Any]:
    mark = {"drawn": digest(zone.polygon), "polygon": zone.polygon}
    return {"centre": zone.centre, "area_m2": zone.area_m2, **mark}


def _relist(document: Document, section: str, zones: Sequence[Zone]) -> None:
    """Let each untouched entry follow its zone. A lost candidate stays if it has remarks."""
    listed = [e for e in document.entries if e.section == section and e.is_untouched]
    confirmed = [entry for entry in listed if entry.is_confirmed]
    free = [entry for entry in listed if entry not in confirmed]
    for entry in confirmed:
        entry.fields.pop("found", None)
        entry.fields["id"] = next((z.id for z in zones if shared(entry, z) >= SAME), None)
    held = shapely.union_all([shape_of(entry.polygon) for entry in confirmed])
    for zone in zones:
        if zone.accepted or (held & (shape := shape_of(zone.polygon))).area >= SAME * shape.area:
            continue
        ranks = {e: (e.polygon == zone.polygon, shared(e, zone)) for e in free}
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best is None or ranks[best][1] < SAME:
            document.add(section, {"id": zone.id, "keep": section == "zones", **_listing(zone)})
            continue
        free.remove(best)
        best.fields.pop("found", None)
        for key, value in {"id": zone.id, **_listing(zone)}.items():
            if best.fields.get(key) != value:
                best.fields[key] = flowing(value) if isinstance(value, list) else value
    for entry in free:
        if entry.has_remarks:
            entry.fields["id"] = None
            entry.fields.insert(1, "found", False)
        else:
            document.remove(entry)


def _of_decisions(review: Review) -> Document:
    document = Document(NAME, review.text or EMPTY)
    if review.text is None:
        for section, keep in (("zones", False), ("candidates", True)):
            for item in review.acceptances if keep else review.rejections:
                mark = {"drawn": digest(item.polygon), "polygon": item.polygon}
                document.add(section, {"keep": keep, "note": item.note, **mark})
    return document


def review_text(home: Path, groups: Mapping[str, Sequence[Zone]], review: Review) -> str | None:
    """The file for a result that is saved in ``home``; None if the one there is up to date."""
    there = yaml_text(home / NAME) if (home / NAME).exists() else None
    document = _of_decisions(review) if there in (None, review.found) else _opened(home / NAME)
    before = document.review()
    if before.polygons != review.polygons:
        warn(
            f"{home / NAME} is kept, but this result was made with other decisions. Run zones "
            "again with --resume (resume=True) to apply them."
        )
    _update(document, groups)
    text = document.text()
    is_current = there is not None and text == before.text == _opened(home / NAME).text()
    return None if is_current else text


def current(home: Path | None, groups: Mapping[str, Sequence[Zone]], review: Review) -> Document:
    """The review in ``home``, with any edits since the run; or the one that a save would write."""
    if home is not None and (home / NAME).exists():
        return _opened(home / NAME)
    _update(document := _of_decisions(review), groups)
    return document


def _update(document: Document, groups: Mapping[str, Sequence[Zone]]) -> None:
    decided = [entry for entry in document.entries if not entry.is_untouched]
    refused = [entry for entry in decided if not entry.keep]

    def unruled(zones: Sequence[Zone]) -> list[Zone]:
        return [z for z in zones if not any(z.polygon == entry.polygon for entry in refused)]

    _relist(document, "zones", unruled(groups["zones"]))
    _relist(document, "candidates", unruled([*groups["candidates"], *groups["temporary"]]))
    for entry in decided:
        if "drawn" in entry.fields and isinstance(entry.fields.get("id", ""), int | None):
            zones = groups["zones"] if entry.keep else groups["rejected"]
            entry.fields["id"] = next((z.id for z in zones if shared(entry, z) >= SAME), None)
