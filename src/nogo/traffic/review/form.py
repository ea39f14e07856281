"""A review as a form: its text with a blank for each decision, which a page can fill in.

All else that the user wrote in the file stays as it is, and the page needs no reader of YAML.
"""

import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nogo.traffic.outlines import Polygon
from nogo.traffic.review.decisions import Review, shape_of
from nogo.traffic.review.document import Entry, digest
from nogo.traffic.review.updates import SAME, current, shared
from nogo.traffic.zone import Zone


class Item(NamedTuple):
    """The values of entry ``number``, and the id of the ``zone`` that it speaks of.

    ``found`` is nogo's outline, if the polygon is masked in its place.
    """

    number: int
    zone: int | None
    keep: bool
    note: str
    polygon: Polygon
    found: Polygon | None


class Form(NamedTuple):
    """``parts`` are texts and blanks. A blank is [entry, field, any text before a value]."""

    items: list[Item]
    parts: list[Any]


def _matched(entries: list[Entry], groups: Mapping[str, Sequence[Zone]]) -> dict[Entry, int]:
    """Each zone's entry: that with its polygon, or else the decision that shares most with it."""
    zones, found = [zone for group in groups.values() for zone in group], dict[Entry, int]()
    for zone in zones:
        if same := [e for e in entries if e.polygon == zone.polygon and e not in found]:
            found[max(same, key=lambda entry: entry.decides)] = zone.id
    for zone in (zone for zone in zones if zone.id not in found.values()):
        is_masked = zone in groups["zones"]
        ruled = (e for e in entries if e.is_confirmed or not e.is_untouched)
        left = (e for e in ruled if e not in found and e.keep == is_masked)
        shares = {entry: shared(entry, zone) for entry in left}
        if max(shares.values(), default=0) >= SAME:
            found[max(shares, key=shares.__getitem__)] = zone.id
    return found


def form_of(
    home: Path | None,
    groups: Mapping[str, Sequence[Zone]],
    review: Review,
    redrawn: Sequence[Polygon] = (),
) -> Form:
    """Of the review in ``home``, or else of that which saving the result would write."""
    document, mark, items = current(home, groups, review), uuid.uuid4().hex, []
    zones = _matched(document.entries, groups)
    for number, entry in enumerate(document.entries):
        if entry not in zones and not entry.decides:
            continue
        fields = entry.fields
        keys = {str(key).lower(): key for key in fields}
        note = fields.get(keys.get("note"))
        if isinstance(note, list | dict):  # no text, so the page cannot show it
            fields["notes"], note = note, None
        text = "" if note is None else str(note)
        replaces = document.decision(entry).replaces
        found = next((old for old in redrawn if replaces(shape_of(old))), None)
        items.append(Item(number, zones.get(entry), entry.keep, text, entry.polygon, found))
        if found and found != entry.polygon and "drawn" in fields:
            fields["drawn"] = digest(found)  # so that with that outline it follows its zone again
        for field in ("note", "keep", "polygon"):
            if field in keys:
                fields[keys[field]] = f"b{mark}_{number}_{field}_"
            else:  # after the first key, so that leaving it out again leaves an entry
                fields.insert(1, field, f"b{mark}_{number}_{field}_{'new' * (field == 'note')}")
    blank = rf"((?:\n +|,\s+)note: (?=\w+new\b))?[\"']?b{mark}_(\d+)_([a-z]+)_(?:new)?[\"']?"
    pieces = re.split(blank, document.text())
    parts: list[Any] = [pieces[0]]
    for lead, entry, field, text in zip(*(pieces[i::4] for i in range(1, 5)), strict=True):
        parts += [[int(entry), field, lead], text]
    return Form(items, parts)
