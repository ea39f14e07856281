"""The page on which zones are judged. `nogo.report.server` makes it one that takes decisions."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from nogo.identity import digest
from nogo.mdp.arrays import Array, Bools
from nogo.readers import times
from nogo.report import zone_sentences
from nogo.report.pages.parts import Page, image_url, terms
from nogo.storage.records import to_json
from nogo.traffic.editing import Fields, entries_of, fields_of
from nogo.traffic.outlines import pixels_in
from nogo.traffic.result import IN_FORCE, Zones
from nogo.traffic.review.decisions import Item, value_of
from nogo.traffic.review.document import Entry
from nogo.traffic.review.updates import is_behind

_PIXELS = 2_400  # along the longer side of the floor's picture: more than a screen has
_POINTS = 100_000  # of the routes, and of the detours: each about 1.3 MB
_FINE = 0.01  # metres by which a line may be straightened, or as much more as that takes
_DOUBTFUL = {"candidates": "Candidate", "temporary": "Temporary zone"}
_MERGED, _COMPARED = (0, 120, 90, 150), (0, 158, 115, 210)
_STRIPES = 150  # across the floor, on a mask that is only compared


def _lines(lines: list[Array]) -> list[str]:
    """As the points of SVG polylines, in metres."""
    exact, tolerance = list(map(shapely.LineString, lines)), _FINE
    while True:
        simple = shapely.simplify(exact, tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(simple).sum() <= max(_POINTS, 3 * len(lines)):
            points = (shapely.get_coordinates(line).round(2).ravel() for line in simple)
            return [" ".join(map(str, own.tolist())) for own in points]
        tolerance *= 2


def _layer(pixels: Array) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((_PIXELS, _PIXELS), Image.Resampling.BOX)
    return image_url(image.quantize(dither=Image.Dither.NONE))


_COVERED = (
    "Part of this floor is still masked, since an opening does not cut a zone that you drew, "
    "reshaped or accepted, or a painted mask. Edit that outline instead."
)


def _tint(mask: Bools | None, colour: tuple[int, ...], *, striped: bool = False) -> str | None:
    if mask is None or not mask.any():
        return None
    if striped:
        from scipy import ndimage

        (row, col), size = np.ogrid[: len(mask), : mask.shape[1]], max(mask.shape) // _STRIPES + 1
        inner = ndimage.minimum_filter(mask, 2 * (size // 3) + 3)
        mask = mask & (~inner | ((row - col) // size % 3 == 0))
    return _layer(mask[..., None] * np.array(colour, np.uint8))


def _detours(result: Zones) -> dict[int, dict[str, Any]]:
    """Return those of each finding, with the lines that were driven and given up."""
    ways, lines, found = result.drawing.ways, dict[int, list[str]](), {}
    for owner, line in zip(ways.zone.tolist(), _lines(ways.lines), strict=True):
        lines.setdefault(owner, []).append(line)
    for zone in (*result.zones, *(zone for own in result.found.values() for zone in own)):
        own = lines.get(zone.id, [])
        listed = [
            {"trip": one["trip"], "lost": one.get("seconds_lost", one["metres_lost"])}
            | {"time": None if one["time"] is None else times.format_time(one["time"])}
            | {"driven": driven, "direct": direct}
            for one, driven, direct in zip(zone.detours, own[::2], own[1::2], strict=False)
        ]
        found[zone.id] = {"listed": listed, "unlisted": len(zone.detours) - len(listed)}
    return found


def _item(result: Zones, item: Item, entry: Entry) -> dict[str, Any]:
    own = [zone for zone in getattr(result, IN_FORCE[item.kind]) if zone.id == item.id]
    name, found = zone_sentences.KINDS[item.kind], item.found
    name = "Opening" if item.state == "opening" else _DOUBTFUL.get(str(item.group), name)
    shown = own or ([found] if found else [])
    rings = [ring for zone in shown for ring in (zone.polygon, *zone.holes)] or [entry.polygon]
    texts = [zone_sentences.zone_sentence(zone, name) for zone in shown]
    warnings = list(map(zone_sentences.cut_off_sentence, own))
    if item.state == "rejected" and found and zone_sentences.still_blocked(result, found):
        warnings.append(zone_sentences.BLOCKED)
    if item.state == "opening" and item.decision is not None and item.kind == "keep-out":
        floor = item.decision.shape.buffer(-result.drawing.frame.resolution)
        if floor.area and result.mask[pixels_in(floor, result.drawing.frame)].any():
            warnings.append(_COVERED)
    middle = shapely.centroid(shapely.MultiPoint(rings[0]).convex_hull)
    return {
        "id": item.id,
        "name": f"{name} {item.id}",
        "kind": item.kind,
        "state": "rejected" if item.state == "in force" and not own else item.state,
        "doubtful": item.group in _DOUBTFUL,
        "rings": rings,
        "centre": shown[0].centre if shown else [middle.x, middle.y],
        "text": " ".join(texts) or "A polygon of your review. nogo's zones leave this floor open.",
        "warning": " ".join(filter(None, warnings)),
        "fields": to_json(fields_of(entry)),
        "found": found and to_json(Fields(polygon=found.polygon, value=value_of(found))),
    }


def state_of(result: Zones) -> dict[str, Any]:
    """Return what is in force. ``search`` differs where the rest of the page would."""
    said = zone_sentences.zones_sentences(result, each=False)
    return {
        "answer": said[0],
        "remarks": said[1:],
        "items": [_item(result, *pair) for pair in entries_of(result)[1]],
        "merged": _tint(
            result.mask & (False if (m := result.drawing.merged) is None else m), _MERGED
        ),
        "search": digest([result.drawing.routes, result.drawing.ways.points, result.drawing.free]),
    }


def zones(result: Zones, folder: Path | None) -> Page:
    """Return the page. It shows the result, whatever the review in ``folder`` has come to say."""
    drawing, state = result.drawing, state_of(result)
    lines, broke = zip(*drawing.some_lines([zone.shape for zone in result.zones]), strict=True)
    compared = None if drawing.compared is None else drawing.compared & drawing.free
    return {
        "title": result.about["map"],
        "answer": [state["answer"]],
        "terms": terms("leg route berth")
        | {"evidence": "how unlikely it is that so few legs crossed by chance, as a log ratio"},
        "layers": {
            "floor": _layer(drawing.image(drawing.unswept)),
            "merged": state["merged"],
            "compared": _tint(compared, _COMPARED, striped=True),
        },
        "routes": list(zip(_lines(list(lines)), broke, strict=True)),
        "is_behind": is_behind(result.review, folder),
        "floor": {
            "extent": drawing.frame.extent,
            "state": state,
            "detours": _detours(result),
            "suggested": [[trip["from"], trip["to"]] for trip in result.suggested_trips],
        },
        "settings": {
            **result.about,
            "radius": result.radius,
            "resolution": drawing.frame.resolution,
        },
    }
