"""``review.yaml`` as a document. It is the user's, so all that they wrote in it is kept.

An entry that nogo wrote carries ``drawn``, a digest of its polygon. While that fits and ``keep``
is as nogo set it, the entry follows its zone from run to run. Any other entry is a decision. A zone
with a remark of the user's is confirmed: it keeps its outline, and stays masked.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.tokens import ScalarToken

from nogo.errors import InputError
from nogo.readers.yaml_files import reporting_yaml_errors, to_yaml
from nogo.traffic.outlines import Polygon
from nogo.traffic.review.decisions import Decision, Review, shape_of
from nogo.traffic.zone import Kind

SECTIONS: dict[str, Kind] = {
    "zones": "keep-out",
    "candidates": "keep-out",
    "speed_zones": "speed",
    "one_way_zones": "one-way",
}
VALUES = {"speed": "speed_limit", "one-way": "direction_deg"}  # the key that each kind also has
SLOWEST, FASTEST = 0.05, 100.0  # m/s: a speed mask has no finer steps, and more is another unit
OWN_KEYS = {"id", "keep", "centre", "area_m2", "drawn", "polygon", "found", "from"}
EMPTY = """\
# This file is yours: comments, notes and edits outlive every rerun. nogo review writes it too.
# After a change by hand, run nogo zones --resume --out . in this folder.
# To reject a zone, set its keep to false. To mask a candidate, set its keep to true.
# A zone with a note or a comment stays masked, whatever later logs say.
# To reshape one, edit its polygon. To add one, list it under zones as - polygon: [[x, y], ...]
# Under speed_zones it also needs a speed_limit in m/s, and under one_way_zones a direction_deg.
zones: []
candidates: []
"""
_WORDS = dict.fromkeys(["true", "yes", "y", "on", "1"], True)
_WORDS |= dict.fromkeys(["false", "no", "n", "off", "0"], False)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    return yaml


def _comments(text: str) -> list[str]:
    """They stand between the values; a # within one is text."""
    values = (token for token in _yaml().scan(text) if isinstance(token, ScalarToken))
    edges = [0, *(at.index for value in values for at in (value.start_mark, value.end_mark)), None]
    gaps = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [comment for gap in gaps for comment in re.findall(r"(?m)(#.*?)\s*$", gap)]


def flowing(items: list[Any]) -> CommentedSeq:
    """A list that is written on one line."""
    sequence = CommentedSeq(items)
    sequence.fa.set_flow_style()
    return sequence


def digest(polygon: Polygon, value: float | None = None) -> str:
    """The mark of a polygon with its limit or direction, which YAML cannot take for a number."""
    numbers = np.append(np.array(polygon, float), [] if value is None else value) + 0.0
    return "h" + hashlib.sha256(numbers.tobytes()).hexdigest()[:7]


@dataclass(frozen=True, eq=False)
class Entry:
    """One item of a section, whose ``fields`` are part of the document."""

    section: str
    fields: CommentedMap
    keep: bool
    polygon: Polygon
    value: float | None

    def key(self, name: str) -> str:
        """Return a key in the case that the user typed it in."""
        return next((key for key in self.fields if str(key).lower() == name), name)

    @property
    def meaning(self) -> object:
        """What another entry must share to say the same."""
        return self.keep, self.polygon, SECTIONS[self.section], self.value

    @property
    def note(self) -> str:
        """The user's, if it is text."""
        note = self.fields.get(self.key("note"))
        return "" if isinstance(note, list | dict | None) else str(note)

    @property
    def is_as_drawn(self) -> bool:
        """Whether the polygon is nogo's."""
        return bool(self.fields.get("drawn") == digest(self.polygon, self.value))

    @property
    def is_untouched(self) -> bool:
        """Whether it only lists a finding."""
        return self.is_as_drawn and self.keep == (self.section != "candidates")

    @property
    def has_remarks(self) -> bool:
        """Whether the user has added a key or a comment, or has typed ``keep`` again."""
        is_retyped = not isinstance(self.fields.get("keep"), bool)
        # The parser hangs a comment above the next entry on this one's end.
        own = re.sub(r"(?m)(^ ?#.*\n|^\s*\n)*\Z", "", to_yaml(self.fields))
        added = set(self.fields) - OWN_KEYS - {VALUES.get(SECTIONS[self.section])}
        return bool(added) or is_retyped or bool(_comments(own))

    @property
    def is_confirmed(self) -> bool:
        """Whether it is a zone as nogo drew it, which the user has remarked on."""
        return self.keep and self.is_untouched and self.has_remarks

    @property
    def decides(self) -> bool:
        """Whether it changes the mask."""
        return not self.is_untouched and (self.keep or self.section != "candidates")


def _entry(place: str, section: str, fields: Any) -> Entry:
    given = {str(k).lower(): v for k, v in fields.items()} if isinstance(fields, dict) else {}
    usual = section != "candidates" and "polygon" in given and "id" not in given
    if (keep := _WORDS.get(str(given.get("keep", usual or None)).strip().lower())) is None:
        raise InputError(f"{place}: write 'keep: true' or 'keep: false', and a polygon.")
    try:
        polygon = np.array(given["polygon"], float)
    except (KeyError, TypeError, ValueError):
        polygon = np.zeros(0)
    if polygon.shape[1:] != (2,) or len(polygon) < 3 or not np.isfinite(polygon).all():
        raise InputError(f"{place}: polygon must list at least three [x, y].")
    return Entry(section, fields, keep, polygon.tolist(), _value(place, SECTIONS[section], given))


def _value(place: str, kind: Kind, given: dict[str, Any]) -> float | None:
    if kind not in VALUES:
        return None
    low, high, unit = (SLOWEST, FASTEST, "m/s") if kind == "speed" else (-360, 360, "degrees")
    text = str(given.get(VALUES[kind])).lower().replace(",", ".").replace("−", "-")
    with suppress(ValueError):
        if low <= (value := float(re.sub(rf"({unit}|°)$", "", text))) <= high:
            return value
    raise InputError(
        f"{place}: {VALUES[kind]} must be a number of {unit}, from {low:g} to {high:g}."
    )


class Document:
    """A review file, checked."""

    def __init__(self, name: object, text: str) -> None:
        self._name, self._text = name, text
        with reporting_yaml_errors(name):
            self._data = _yaml().load(text)
        keys = {str(k).lower(): k for k in self._data} if isinstance(self._data, dict) else {}
        if not keys.keys() & SECTIONS:
            raise InputError(
                f"{name} lists no zones or candidates, so it is no review of nogo's. It was left "
                "untouched. Move it, or choose another folder."
            )
        self._keys = {section: keys.pop(section, section) for section in SECTIONS}
        for key in keys.values():
            if "polygon" in to_yaml([self._data[key]]):
                raise InputError(f"{name}: the polygons under {key} belong under zones. Move them.")
        self.entries = list(self._checked())
        lines = text.split("\n")
        for entry in self.entries:
            above, first = lines[max(entry.fields.lc.line - 1, 0)], lines[entry.fields.lc.line]
            is_its_own = re.match(r" *#", above) and above.index("#") <= first.find("-") + 1
            if is_its_own and entry.section != "candidates" and not entry.has_remarks:
                entry.fields.insert(1, "confirmed", True)  # the comment may not stay beside it

    def _checked(self) -> Iterator[Entry]:
        for section, key in self._keys.items():
            items = self._data.get(key) or []
            if not isinstance(items, list):
                raise InputError(f"{self._name}: {key} must be a list. Begin each entry with '- '.")
            for number, fields in enumerate(items, 1):
                yield _entry(f"{self._name}, entry {number} of {key}", section, fields)

    def adopt(self, known: Collection[Polygon] | None) -> None:
        """Mark the entries of a file with no marks. ``known`` are the polygons that nogo drew."""
        if not any("drawn" in entry.fields for entry in self.entries):
            for entry in self.entries:
                is_listed = {"id", "centre", "area_m2"} <= set(entry.fields)
                if not entry.keep or (is_listed and (known is None or entry.polygon in known)):
                    entry.fields.insert(0, "drawn", digest(entry.polygon, entry.value))

    def add(self, section: str, fields: dict[str, Any]) -> Entry:
        """A new last entry."""
        key = self._keys[section]
        if not self._data.get(key):
            self._data[key] = CommentedSeq()
        values = {k: flowing(v) if isinstance(v, list) else v for k, v in fields.items()}
        self._data[key].append(item := CommentedMap(values))
        self.entries.append(entry := _entry(str(self._name), section, item))
        return entry

    def remove(self, entry: Entry) -> None:
        """Take an entry out. Its comments are not lost."""
        items = self._data[self._keys[entry.section]]
        del items[next(i for i, item in enumerate(items) if item is entry.fields)]
        self.entries.remove(entry)
        if not items:
            self._data[self._keys[entry.section]] = flowing([])

    def text(self) -> str:
        """The file. A comment whose place is gone stands at the end."""
        text = to_yaml(self._data)
        return text + "".join(f"{line}\n" for line in _comments(self._text) if line not in text)

    def decision(self, entry: Entry) -> Decision:
        """What an entry says of the floor."""
        fields, redraws, kind = entry.fields, None, SECTIONS[entry.section]
        with suppress(KeyError, TypeError, ValueError):
            x, y, area = map(float, [*fields["centre"], fields["area_m2"]])
            # A copy of an entry that is still there adds a zone, and redraws none.
            listed = (e for e in self.entries if e.is_untouched and e.section == entry.section)
            here = (shape_of(e.polygon) for e in listed if e.fields.get("found", True))
            if not (entry.is_as_drawn or any(s.intersects(shapely.Point(x, y)) for s in here)):
                redraws = x, y, area
        number = fields.get("id") if type(fields.get("id")) is int else None
        figures = not entry.is_as_drawn, redraws, kind, entry.value, number
        return Decision(entry.polygon, entry.note, *figures, self.entries.index(entry))

    def review(self) -> Review:
        """The decisions."""
        rejections, acceptances = (
            [self.decision(e) for e in self.entries if e.decides and e.keep == keep]
            for keep in (False, True)
        )
        confirmed = [self.decision(entry) for entry in self.entries if entry.is_confirmed]
        return Review(rejections, acceptances, self.text(), confirmed=confirmed)
