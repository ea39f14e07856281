"""What a review makes of the findings: the zones in force and the mask. It searches nothing."""

import math
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from nogo.errors import warn
from nogo.mdp.arrays import Bools
from nogo.traffic import masks, outlines, paths
from nogo.traffic.drawing import Drawing
from nogo.traffic.masks import Usage
from nogo.traffic.result import GROUPS, IN_FORCE, Zones
from nogo.traffic.review.decisions import Item, Review, items
from nogo.traffic.zone import Zone


def _check(review: Review, usage: Usage) -> None:
    for decision in (*review.acceptances, *review.rejections):
        name = "The review's polygon from ({:g}, {:g})".format(*decision.polygon[0])
        is_off = not outlines.floor_in(decision.shape, usage.floor)[0].size
        if decision in review.acceptances and is_off:
            warn(f"{name} covers no floor. Give its corners in metres, in the map's frame.")
        elif decision.is_exact and not shapely.Polygon(decision.polygon).is_valid:
            warn(f"{name} crosses itself, so only its loops count. List its corners in order.")


def _parts(item: Item, review: Review, usage: Usage) -> list[shapely.Polygon]:
    """Return the floor of an item that is in force. What the user accepted is never cut."""
    decision, openings = item.decision, review.openings(item.kind)
    if decision is not None and decision.is_exact:
        return list(shapely.get_parts(decision.shape))
    own = [item.found.shape] if item.found and item.group == "zones" else []
    # An entry has no holes, so the finding stands for it while their outlines are the same.
    is_found = item.found is not None and decision and decision.polygon == item.found.polygon
    held = [item.found.shape if item.found and is_found else decision.shape] if decision else []
    own += held * (decision in review.confirmed)
    parts = list(shapely.get_parts(whole := shapely.union_all(own)))
    if whole.intersects(openings):
        parts = outlines.solid_parts(whole - openings, usage.floor)
    parts += held * (decision in review.acceptances)
    return list(shapely.get_parts(shapely.union_all(parts)))


def _zone(item: Item, shape: shapely.Polygon, result: Zones, usage: Usage) -> Zone:
    """Return the item's record for this floor. Its evidence holds if it is mostly the same."""
    found, decision, floor = item.found, item.decision, usage.floor
    is_own = decision is not None and (decision.is_exact or item.group != "zones")
    before = (z for z in result.zones if z.id == item.id and z.shape.equals(shape))
    if found is None or (found.shape & shape).area < min(found.shape.area, shape.area) / 2:
        found = next(before, Zone(item.id, [], [], [], 0, 0, 0, 0, None, None, kind=item.kind))
    zone = replace(found, accepted=is_own, doubt=None, legs_cut_off=0)
    if decision is not None and decision.value is not None:
        turn = round(math.remainder(math.radians(decision.value), math.tau), 4)
        is_lane = item.kind == "one-way"
        zone = (
            replace(zone, direction=turn) if is_lane else replace(zone, speed_limit=decision.value)
        )
    if found.polygon and found.shape.equals(shape):
        return zone
    (outline, *holes), pixels = outlines.rings(shape), outlines.floor_in(shape, floor)
    centre = outlines.middle(pixels, floor.frame) if pixels[0].size else outline[0]
    area = round(pixels[0].size * floor.pixel**2, 2)
    if item.kind == "keep-out":
        crossing = paths.tree_of(usage.lines).query(shape, "intersects")
        zone = replace(zone, trips_crossed=np.unique(result.drawing.route_trips[crossing]).size)
    return replace(zone, polygon=outline, holes=holes, centre=centre, area_m2=area)


def _groups(
    result: Zones, every: list[Item], review: Review, usage: Usage
) -> dict[str, list[Zone]]:
    groups, lanes = {name: list[Zone]() for name in GROUPS.split()}, shapely.Polygon()
    # Floor has one direction, and the user's comes first.
    for item in sorted(every, key=lambda item: item.kind == "one-way" and item.decision is None):
        parts = _parts(item, review, usage) if item.state == "in force" else []
        if item.kind == "one-way" and (whole := shapely.union_all(parts)).area:
            if (whole & lanes).area:  # with a gap, so that no rounding makes them overlap again
                parts = list(shapely.get_parts(whole - lanes.buffer(0.002, join_style="mitre")))
            lanes |= whole
        zones = [_zone(item, part, result, usage) for part in parts if part.area]
        groups[IN_FORCE[item.kind]] += zones
        if item.found is not None and not zones:
            groups[str(item.group) if item.state == "open" else "rejected"].append(item.found)
    return groups


def _merged(drawing: Drawing, every: list[Item], review: Review, usage: Usage) -> Bools:
    """Return the merged mask, without those of nogo's earlier zones that the review takes back."""
    if (painted := drawing.painted) is None or drawing.inherited is None:
        return np.zeros_like(drawing.free) if painted is None else painted.copy()
    ruled = (i for i in every if i.decision and (i.state == "rejected" or i.decision.is_exact))
    zones = [item.found.shape for item in ruled if item.found and item.kind == "keep-out"]
    near = outlines.mask_of([zone.buffer(usage.reach) for zone in zones], usage.floor)
    parts = ndimage.label(drawing.inherited, np.ones((3, 3)))[0]
    is_same = np.bincount(parts.ravel(), near.ravel()) >= np.bincount(parts.ravel()) / 2
    opened = outlines.mask_of([*zones, review.openings("keep-out")], usage.floor)
    return painted | (drawing.inherited & ~is_same[parts] & ~opened)


def _mask(zones: list[Zone], merged: Bools, drawing: Drawing) -> Bools:
    mask = merged.copy()
    for zone in zones:  # a planner may cross unknown space too
        pixels = outlines.pixels_in(zone.shape, drawing.frame)
        mask[pixels] |= drawing.free[pixels] | (zone.accepted & drawing.unknown[pixels])
    return mask


def _blamed(zones: list[Zone], merged: Bools, drawing: Drawing, usage: Usage) -> list[Zone]:
    """Return the zones with the legs that each of the user's cuts off, alone or with the rest."""
    cut, found = usage.cut_off(_mask(zones, merged, drawing)), []
    for zone in zones:
        if zone.accepted:
            alone = usage.cut_off(_mask([zone], merged & False, drawing))
            rest = usage.cut_off(_mask([z for z in zones if z is not zone], merged, drawing))
            zone = replace(zone, legs_cut_off=int((cut & (alone | ~rest)).sum()))
        found.append(zone)
    return found


def _why_none(groups: dict[str, list[Zone]], result: Zones) -> str | None:
    reasons = {
        None: groups["zones"],
        "rejected": any(zone.kind == "keep-out" for zone in groups["rejected"]),
        "temporary": groups["temporary"],
        "near misses": groups["candidates"],
        "too few legs": (result.distinct_routes or math.inf) < result.settings.min_sample,
    }
    return next((reason for reason, holds in reasons.items() if holds), "no detours")


def applied(result: Zones, review: Review, usage: Usage) -> Zones:
    """Return ``result`` under another review."""
    _check(review, usage)
    drawing, every = result.drawing, items(result.found, review, result.review, result.last_id or 0)
    groups, merged = _groups(result, every, review, usage), _merged(drawing, every, review, usage)
    mask, comparison = _mask(groups["zones"], merged, drawing), None
    if (cut := np.flatnonzero(usage.cut_off(mask))).size:
        groups["zones"] = _blamed(groups["zones"], merged, drawing, usage)
        x, y = usage.lines[cut[0]][-1]
        warn(
            f"The mask covers or parts the ends of {cut.size:,} of {len(usage.lines):,} legs, the "
            f"first ending at ({x:z.2f}, {y:z.2f}), once it is grown by {usage.reach:.2f} m for "
            "keepout_centre.yaml. Erase or redraw the painted or accepted zone there."
        )
    if drawing.compared is not None:
        shapes = {zone.id: zone.shape for zone in groups["zones"]}
        comparison = masks.compared(usage, drawing.route_trips, drawing.compared, shapes)
    ids = {item.decision.entry: item.id for item in every[::-1] if item.decision}
    numbered = {
        name: [replace(decision, id=ids[decision.entry]) for decision in getattr(review, name)]
        for name in ("rejections", "acceptances", "confirmed")
    }
    return replace(
        result,
        **groups,  # type: ignore[arg-type]
        mask=mask,
        no_evidence=drawing.unswept & ~mask,
        connected=not cut.size,
        comparison=comparison,
        why_none=_why_none(groups, result),
        review=review._replace(**numbered),  # type: ignore[arg-type]
        last_id=max([result.last_id or 0, *ids.values()]),
    )
