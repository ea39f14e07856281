"""Change one decision at a time in a folder: in review.yaml first, and then in the masks."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import msgspec
import shapely
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from nogo.errors import InputError, NogoWarning
from nogo.readers.text import encoding_of
from nogo.storage.files import rewrite
from nogo.storage.lock import lock_folder
from nogo.storage.manifest import INDEX
from nogo.traffic.applying import applied
from nogo.traffic.floor import Floor
from nogo.traffic.masks import Usage
from nogo.traffic.outlines import Polygon, floor_in
from nogo.traffic.result import FILES, Zones
from nogo.traffic.review.decisions import Item, items, value_of
from nogo.traffic.review.document import VALUES, Document, Entry, flowing
from nogo.traffic.review.updates import NAME, document_of, listing, read_review, section_of
from nogo.traffic.zone import Kind

_WAIT = 5.0  # seconds for another run in the folder
_Corner = Annotated[list[float], msgspec.Meta(min_length=2, max_length=2)]


class Fields(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What a person can set of a zone. ``value`` is its limit in m/s or direction in degrees."""

    keep: bool | None = None
    note: Annotated[str, msgspec.Meta(max_length=10_000)] | None = None
    polygon: Annotated[list[_Corner], msgspec.Meta(min_length=3, max_length=1_000)] | None = None
    value: float | None = None


class Change(msgspec.Struct, forbid_unknown_fields=True):
    """Set some fields of zone ``id``, add a zone of a ``kind``, or delete one; or none of these.

    ``was`` is what the sender last saw, so that it does not overwrite what another has set since.
    """

    id: int | None = None
    to: Fields = msgspec.field(default_factory=Fields)
    was: Fields = msgspec.field(default_factory=Fields)
    kind: Kind | None = None
    delete: bool = False


def entries_of(result: Zones) -> tuple[Document, list[tuple[Item, Entry]]]:
    """Return the review that is in force, and each of its items with its entry."""
    document = document_of(result.found, result.review)
    listed = {(e.section, e.fields.get("id")): e for e in document.entries if e.is_untouched}
    return document, [
        (i, document.entries[i.decision.entry] if i.decision else listed[section_of(i), i.id])
        for i in items(result.found, document.review(), result.review)
    ]


def fields_of(entry: Entry) -> Fields:
    """Return what it has now."""
    return Fields(entry.keep, entry.note, entry.polygon, entry.value)


def _put(entry: Entry, values: dict[str, Any]) -> None:
    for name, value in values.items():
        value = flowing(value) if isinstance(value, list) else value
        if (key := entry.key(name)) not in entry.fields:
            entry.fields.insert(1, key, value)
        elif entry.fields[key] != value:
            entry.fields[key] = value


def _edit(item: Item, entry: Entry, to: Fields) -> None:
    found, keep = item.found, entry.keep if to.keep is None else to.keep
    if to.note is not None:
        if isinstance(entry.fields.get(key := entry.key("note")), list | dict):
            entry.fields["notes"] = entry.fields.pop(key)
        _put(entry, {"note": DoubleQuotedScalarString(to.note)})
        if not to.note:
            del entry.fields[key]
    if (to.keep, to.polygon, to.value) == (None, None, None):
        return
    is_as_drawn = entry.is_as_drawn and (to.polygon, to.value) == (None, None)
    polygon, value = to.polygon or entry.polygon, entry.value if to.value is None else to.value
    if found is not None:  # the marks are those of today's finding, which the entry is about
        _put(entry, listing(found))
        if not keep and (is_as_drawn or entry.section == "candidates"):
            polygon, value = found.polygon, value_of(found)
    _put(entry, {"id": item.id, "keep": keep, "polygon": polygon})
    _put(entry, {VALUES[item.kind]: value} if item.kind in VALUES else {})


class Editor:
    """A folder under review. Several may have it open, since each change holds its lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._load()

    def _load(self) -> None:
        self.result = result = Zones.load(self.folder)
        floor = Floor(result.drawing.plan, result.radius, result.settings.cells)
        self._usage = Usage(floor, result.drawing.lines, result.vehicle.reach)
        self._seen = self._stamp()[0], b""

    def _stamp(self) -> tuple[object, bytes]:
        """Return what tells whether the result, and the review, have changed."""
        index, review = (self.folder / INDEX).stat(), self.folder / NAME
        return (index.st_ino, index.st_mtime_ns), review.read_bytes() if review.exists() else b"-"

    def _apply(self) -> None:
        review, before = read_review(self.folder, None), self.result
        known = before.review.text, document_of(before.found, before.review).text()
        is_new = review.text not in (None, *known)
        if is_new or not all((self.folder / name).exists() for name in (*FILES, NAME)):
            result = applied(before, review, self._usage) if is_new else before
            result.save(self.folder, force=True)
            self.result = result
        self._seen = self._stamp()

    def _check(self, polygon: Polygon | None) -> None:
        if polygon is not None and not shapely.Polygon(polygon).is_valid:
            raise InputError("An outline cannot cross itself. Move the other corners first.")
        if (
            polygon is not None
            and not floor_in(shapely.Polygon(polygon), self._usage.floor)[0].size
        ):
            raise InputError("That outline covers no floor. Draw it on the floor.")

    def _edited(self, change: Change) -> tuple[Document, int | None]:
        (document, listed), to = entries_of(self.result), change.to
        self._check(to.polygon)
        if change.kind is not None and to.polygon is not None:
            for item, entry in listed:  # it was sent again, since the answer was lost
                if (item.kind, entry.polygon) == (change.kind, to.polygon) and not item.found:
                    return document, item.id
            last = self.result.last_id or 0
            is_free = change.id and change.id <= last and all(i.id != change.id for i, _ in listed)
            item = Item(change.id if is_free and change.id else last + 1, change.kind, "in force")
            value = {VALUES[item.kind]: to.value} if item.kind in VALUES else {}
            fields = {"id": item.id, "keep": to.keep is not False, **value, "polygon": to.polygon}
            _edit(item, document.add(section_of(item), fields), Fields(note=to.note))
            return document, item.id
        if (match := next((pair for pair in listed if pair[0].id == change.id), None)) is None:
            if change.delete:
                return document, None
            raise InputError(f"Zone {change.id} is no longer there. Choose another.")
        (item, entry), now = match, fields_of(match[1])
        for name, seen in msgspec.to_builtins(change.was).items():
            if getattr(now, name) not in (seen, getattr(to, name)):
                raise InputError(f"Its {name} was changed elsewhere meanwhile. Look at it again.")
        if change.delete and item.found is not None:
            raise InputError("A zone that nogo found would come back. Reject it instead.")
        if change.delete:
            document.remove(entry)
        else:
            _edit(item, entry, to)
        return document, item.id

    def change(self, change: Change) -> int | None:
        """Make a change, after any that were made in the file, and return its zone's id."""
        is_empty = change.id is None and change.kind is None
        if is_empty and self._seen == self._stamp():
            return None
        with lock_folder(self.folder, FILES, wait=_WAIT), warnings.catch_warnings():
            warnings.simplefilter("ignore", NogoWarning)  # each zone has its own
            if self._seen[0] != self._stamp()[0]:
                self._load()
            self._apply()
            if is_empty:
                return None
            document, number = self._edited(change)
            Document(NAME, text := document.text())  # refuses a value that could not be read back
            file = self.folder / NAME
            rewrite(file, text.encode(encoding_of(file), "backslashreplace"))
            self._apply()
            return number
