"""A review from one run to the next: read before it, and brought up to date after it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import shapely

from nogo.errors import InputError, warn
from nogo.readers.yaml_files import yaml_text
from nogo.storage.files import PathLike
from nogo.storage.folder import read_index
from nogo.traffic.outlines import Polygon
from nogo.traffic.review.decisions import Findings, Item, Review, items, shape_of, value_of
from nogo.traffic.review.document import EMPTY, SECTIONS, VALUES, Document, Entry, digest, flowing
from nogo.traffic.zone import Zone

NAME = "review.yaml"
_SAME = 0.5  # of the smaller, which two outlines of one zone share at least


def _drawn_beside(file: Path) -> list[Polygon] | None:
    """The polygons of the result in the file's folder, if there is one."""
    with suppress(InputError, KeyError):
        if file.name == NAME:
            data = read_index(file.parent)["data"]
            return [zone["polygon"] for zone in data["zones"] + data.get("candidates", [])]
    return None


def opened(file: Path) -> Document:
    """Return a review file, with marks on the entries that nogo drew."""
    document = Document(file, yaml_text(file))
    document.adopt(_drawn_beside(file))
    return document


def _take_over(own: Document, other: Document, name: str) -> None:
    """Make the decisions of ``other`` part of ``own``, in place of those that it gave before."""
    offered = [e.meaning for e in other.entries if e.decides]
    for entry in list(own.entries):
        is_withdrawn = entry.fields.get("from") == name and entry.decides
        if is_withdrawn and entry.meaning not in offered:
            own.remove(entry)
    held = [e.meaning for e in own.entries if e.decides]
    for entry in other.entries:
        if entry.is_confirmed and not any(
            e.is_confirmed and e.polygon == entry.polygon for e in own.entries
        ):
            own.add(entry.section, {"from": name, **entry.fields})
        if entry.decides and entry.meaning not in held:
            for listed in [e for e in own.entries if e.is_untouched]:
                if listed.fields["drawn"] == entry.fields.get("drawn"):
                    listed.fields["found"] = False
            own.add(entry.section, {"from": name, **entry.fields})


def read_review(out: PathLike | None, other: PathLike | None) -> Review:
    """The decisions in the folder ``out``, with those of an ``other`` file."""
    file = None if out is None else Path(out) / NAME
    if file is not None and file.is_symlink() and not file.exists():
        raise InputError(f"{file} links to {file.readlink()}, which does not exist. Restore it.")
    own = opened(file) if file is not None and file.exists() else None
    found = yaml_text(file) if file is not None and own is not None else None
    if other is not None and not (file and own and Path(other).exists() and file.samefile(other)):
        given = opened(Path(other))
        if own is not None:
            _take_over(own, given, Path(other).name)
        else:
            own = given
            for entry in (entry for entry in own.entries if entry.decides):
                entry.fields.insert(0, "from", Path(other).name)
    return Review() if own is None else own.review()._replace(found=found)


def _shared(entry: Entry, zone: Zone) -> float:
    """The floor that they share, as a part of the smaller."""
    old, new = shape_of(entry.polygon), zone.shape
    return float(shapely.intersection(old, new).area / max(min(old.area, new.area), 1e-9))


def listing(zone: Zone) -> dict[str, Any]:
    """Return the keys of a finding's entry, after its id and keep."""
    value = {VALUES[zone.kind]: value_of(zone)} if zone.kind in VALUES else {}
    mark = {"drawn": digest(zone.polygon, value_of(zone)), "polygon": zone.polygon}
    return {**value, "centre": zone.centre, "area_m2": zone.area_m2, **mark}


def section_of(item: Item) -> str:
    """Return the section that lists it."""
    own = (section for section, kind in SECTIONS.items() if kind == item.kind)
    return "candidates" if item.group in ("candidates", "temporary") else next(own)


def _relist(document: Document, section: str, zones: Sequence[Zone]) -> None:
    """Let each untouched entry follow its zone. A lost candidate stays if it has remarks."""
    listed = [e for e in document.entries if e.section == section and e.is_untouched]
    free = [entry for entry in listed if not entry.is_confirmed]
    for zone in zones:
        ranks = {e: (e.polygon == zone.polygon, _shared(e, zone)) for e in free}
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best is None or ranks[best][1] < _SAME:
            document.add(section, {"id": zone.id, "keep": section != "candidates", **listing(zone)})
            continue
        free.remove(best)
        best.fields.pop("found", None)
        for key, value in {"id": zone.id, **listing(zone)}.items():
            if best.fields.get(key) != value:
                best.fields[key] = flowing(value) if isinstance(value, list) else value
    for entry in free:
        if entry.has_remarks:
            entry.fields["id"] = None
            entry.fields.insert(1, "found", False)
        else:
            document.remove(entry)


def _update(document: Document, found: Findings, applied: Review) -> None:
    every, entries = items(found, document.review(), applied), list(document.entries)
    for item in every[::-1]:
        if item.decision is not None:
            fields = entries[item.decision.entry].fields
            fields.pop("found", None)
            if "id" in fields and isinstance(fields["id"], int | None):
                fields["id"] = item.id
    for section in SECTIONS:
        own = (item for item in every if item.decision is None and section_of(item) == section)
        _relist(document, section, [item.found for item in own if item.found])


def _of_decisions(review: Review) -> Document:
    document = Document(NAME, review.text or EMPTY)
    if review.text is None:
        for section, keep in (("zones", False), ("candidates", True)):
            for item in review.acceptances if keep else review.rejections:
                mark = {"drawn": digest(item.polygon), "polygon": item.polygon}
                document.add(section, {"keep": keep, "note": item.note, **mark})
    return document


def document_of(found: Findings, review: Review) -> Document:
    """Return the review that a result was made with, with an entry for each of its findings."""
    _update(document := _of_decisions(review), found, review)
    return Document(NAME, document.text())


def review_text(home: Path, found: Findings, review: Review) -> str | None:
    """The file for a result that is saved in ``home``; None if the one there is up to date."""
    there = yaml_text(home / NAME) if (home / NAME).exists() else None
    document = _of_decisions(review) if there in (None, review.found) else opened(home / NAME)
    before = document.review()
    if before.meaning != review.meaning:
        warn(
            f"{home / NAME} is kept, but this result was made with other decisions. Run zones "
            "again with --resume (resume=True) to apply them."
        )
    _update(document, found, review)
    text = document.text()
    is_current = there is not None and text == before.text == opened(home / NAME).text()
    return None if is_current else text


def is_behind(in_force: Review, folder: Path | None) -> bool:
    """Whether the review in the folder says something that is not in force."""
    try:
        review = read_review(folder, None)
    except InputError:
        return True
    return review.text is not None and review.meaning != in_force.meaning


def require_applied(in_force: Review, folder: Path) -> None:
    """Refuse to act on zones that the review in the folder no longer agrees with."""
    if is_behind(in_force, folder):
        raise InputError(
            f"{folder / NAME} has changes that are not in force. To apply them, run: nogo zones "
            f"--resume --out {shlex.quote(str(folder))}"
        )
