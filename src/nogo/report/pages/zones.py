"""The page on which zones are judged, and their review is written."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from nogo.mdp.arrays import Array, Bools
from nogo.readers import times
from nogo.report import zone_sentences
from nogo.report.pages.parts import Page, image_url, terms
from nogo.storage.records import attributes
from nogo.traffic.result import GROUPS, Zones
from nogo.traffic.review.form import Form, Item, form_of
from nogo.traffic.review.updates import NAME
from nogo.traffic.zone import Zone

_PIXELS = 2_400  # along the longer side of the floor's picture: more than a screen has
_POINTS = 100_000  # of the routes, and of the detours: each about 1.3 MB
_FINE = 0.01  # metres by which a line may be straightened, or as much more as that takes
_KINDS = dict(
    zip(GROUPS.split(), ("Zone", "Rejected zone", "Candidate", "Temporary zone"), strict=True)
)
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


def _tint(mask: Bools | None, colour: tuple[int, ...], *, striped: bool = False) -> str | None:
    if mask is None or not mask.any():
        return None
    if striped:
        from scipy import ndimage

        (row, col), size = np.ogrid[: len(mask), : mask.shape[1]], max(mask.shape) // _STRIPES + 1
        inner = ndimage.minimum_filter(mask, 2 * (size // 3) + 3)
        mask = mask & (~inner | ((row - col) // size % 3 == 0))
    return _layer(mask[..., None] * np.array(colour, np.uint8))


def _detour(detour: dict[str, Any], driven: str, direct: str) -> dict[str, Any]:
    time = None if detour["time"] is None else times.format_time(detour["time"])
    lines = {"driven": driven, "direct": direct}
    return {"trip": detour["trip"], "time": time, "lost": detour["metres_lost"], **lines}


def _finding(kind: str, zone: Zone, ways: list[str], item: Item | None) -> dict[str, Any]:
    pairs = zip(zone.detours, ways[::2], ways[1::2], strict=False)
    return {
        "key": str(zone.id),
        "name": f"{kind} {zone.id}",
        "kind": kind.split()[0].lower(),
        "rings": [zone.polygon, *zone.holes],
        "centre": zone.centre,
        "text": zone_sentences.zone_sentence(zone, kind),
        "detours": [_detour(*pair) for pair in pairs],
        "unlisted": len(zone.detours) - len(ways) // 2,
        "entry": item and item.number,
    }


def _own(item: Item, number: int) -> dict[str, Any]:
    """A decision of the user's that no finding stands for."""
    centre = shapely.Polygon(item.polygon).centroid
    return {
        "key": f"P{number}",
        "name": f"Your polygon P{number}",
        "kind": "zone" if item.keep else "rejected",
        "rings": [item.polygon],
        "centre": item.polygon[0] if centre.is_empty else [centre.x, centre.y],
        "text": f"A polygon of the review, which is {'masked' if item.keep else 'left open'}.",
        "detours": [],
        "unlisted": 0,
        "entry": item.number,
    }


def _findings(result: Zones, form: Form) -> list[dict[str, Any]]:
    ways, lines = result.drawing.ways, dict[int, list[str]]()
    for owner, line in zip(ways.zone.tolist(), _lines(ways.lines), strict=True):
        lines.setdefault(owner, []).append(line)
    zones = [(_KINDS[name], z) for name, group in attributes(result, GROUPS).items() for z in group]
    of_zone = {item.zone: item for item in form.items}
    others = (item for item in form.items if item.zone is None)
    return [
        *(_finding(kind, z, lines.get(z.id, []), of_zone.get(z.id)) for kind, z in zones),
        *(_own(item, number) for number, item in enumerate(others, 1)),
    ]


def zones(result: Zones, folder: Path | None) -> Page:
    """Return the page, with the review in ``folder`` and the command that applies a new one."""
    drawing, home = result.drawing, Path("DIR" if folder is None else folder.resolve().name)
    form = form_of(folder, attributes(result, GROUPS), result.review, drawing.redrawn)
    lines, broke = zip(*drawing.lines, strict=True)
    merged, compared = drawing.merged, drawing.painted
    if result.comparison is None:
        merged, compared = compared, None
    command = drawing.arguments and ["nogo", "zones", *drawing.arguments, "--out", "."]
    return {
        "title": result.about["map"],
        "answer": (said := zone_sentences.zones_sentences(result, each=False))[:1],
        "remarks": said[1:],
        "terms": terms("leg route berth")
        | {"evidence": "how unlikely it is that so few legs crossed by chance, as a log ratio"},
        "layers": {
            "floor": _layer(drawing.image(result.no_evidence)),
            "merged": _tint(merged, _MERGED),
            "compared": _tint(compared, _COMPARED, striped=True),
        },
        "routes": list(zip(_lines(list(lines)), broke, strict=True)),
        "review": home / NAME,
        "command": command and shlex.join(command),
        "report": shlex.join(["nogo", "report", "."]),
        "floor": {
            "extent": drawing.frame.extent,
            "findings": _findings(result, form),
            "suggested": [[trip["from"], trip["to"]] for trip in result.suggested_trips],
            "entries": {item.number: attributes(item, "keep note polygon") for item in form.items},
            "found": {item.number: item.found for item in form.items if item.found},
            "parts": form.parts,
        },
        "settings": {
            **result.about,
            "radius": result.radius,
            "resolution": drawing.frame.resolution,
        },
    }
