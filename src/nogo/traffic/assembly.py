"""Put a result together: the findings with their evidence, and what the review makes of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nogo.readers.routes.read import Routes
from nogo.traffic import gaps, masks, outlines
from nogo.traffic.applying import applied
from nogo.traffic.drawing import Drawing, Ways, straightened
from nogo.traffic.evidence import Record, records
from nogo.traffic.floor import Floor, dilation
from nogo.traffic.legs import cut_at_errands
from nogo.traffic.masks import Usage
from nogo.traffic.movement import movement_rules
from nogo.traffic.numbering import ids_of
from nogo.traffic.result import GROUPS, Inputs, Zones
from nogo.traffic.review.decisions import Review
from nogo.traffic.scene import Vehicle, open_floor
from nogo.traffic.settings import ZoneSettings
from nogo.traffic.sources import Sources
from nogo.traffic.survey import Survey, survey
from nogo.traffic.traffic import Traffic
from nogo.traffic.zone import Zone


def _records(
    traffic: Traffic, routes: Routes, found: Survey, usage: Usage
) -> dict[str, list[Record]]:
    """Return the findings of each group. Only the user can mask what nobody went round."""
    zones = usage.spared(found.zones, [routes.names[leg.trip] for leg in routes.legs])
    stages = records(traffic, routes, zones, found.candidates, found.temporary)
    groups = {
        name: sorted((r for r in own if r.zone.trips_detoured), key=lambda r: -r.zone.metres_lost)
        for name, own in zip(("zones", "candidates", "temporary"), stages, strict=True)
    }
    keep_outs = outlines.mask_of([record.zone.shape for record in groups["zones"]], usage.floor)
    groups["zones"] += movement_rules(traffic, routes, keep_outs)
    return groups


def _numbered(
    groups: dict[str, list[Record]], earlier: Zones | None
) -> tuple[dict[str, list[Zone]], Ways, int]:
    every = [(name, *record) for name, own in groups.items() for record in own]
    before = [zone for name in GROUPS.split() for zone in getattr(earlier, name, [])]
    last = max([earlier.last_id or 0, *(zone.id for zone in before)]) if earlier else 0
    before += [zone for own in earlier.found.values() for zone in own] if earlier else []
    ids, last = ids_of([zone for _, zone, _ in every], before, last)
    found, ways = {name: list[Zone]() for name in groups}, {}
    for number, (name, zone, lines) in zip(ids, every, strict=True):
        found[name].append(replace(zone, id=number))
        ways[number] = lines
    return found, Ways.of(ways), last


def assemble(
    sources: Sources, vehicle: Vehicle, routes: Routes, review: Review, about: Inputs,
    earlier: Zones | None, tick: Callable[..., None],
) -> Zones:  # fmt: skip
    """The zones of the ``routes`` that were read from ``sources``. Ids follow the ``earlier``."""
    options, settings = sources.options, ZoneSettings(**sources.options.get("settings", {}))
    plan = sources.plan or open_floor(routes.legs, vehicle, options.get("resolution"))
    layers: dict[str, Any] = {
        name: masks.painted_pixels(mask, about["merged"], plan.frame, name == "merged")
        for name, mask in zip(("compared", "merged", "inherited"), sources[1:4], strict=True)
        if mask is not None
    }
    tick()
    floor = Floor(plan, vehicle.radius, settings.cells)
    legs = cut_at_errands(floor, routes.legs, settings)
    traffic = Traffic(floor, legs, options.get("berth"), settings)
    tick()
    surveyed = survey(traffic, vehicle.reach, routes.one_clock, tick)
    # Only a Nav2 map tells where the vehicle's own costmap is known.
    is_nav2 = sources.plan is not None and "resolution" not in options
    unknown = ~(plan.free | plan.occupied) if is_nav2 else np.ones_like(plan.free)
    lines, trips = straightened([leg.points for leg in routes.legs]), [g.trip for g in routes.legs]
    drawing = Drawing(plan.frame, plan.free, *lines, np.array(trips), unknown, plan.free, **layers)
    usage = Usage(floor, drawing.lines, vehicle.reach)
    found, ways, last_id = _numbered(_records(traffic, routes, surveyed, usage), earlier)
    tick(1)

    shapes = [zone.shape for own in found.values() for zone in own if zone.kind == "keep-out"]
    unswept = gaps.unknown_floor(floor, usage.trace, outlines.mask_of(shapes, floor))
    result = Zones(
        **{name: [] for name in GROUPS.split()},
        suggested_trips=[],
        comparison=None,
        trips=len(routes.names),
        connected=True,
        radius=vehicle.radius,
        footprint=vehicle.footprint,
        read=routes.read,
        mask=unswept,
        no_evidence=unswept,
        legs=len(legs),
        distinct_routes=np.unique(traffic.route).size,
        held_out=surveyed.held_out,
        berth=round(traffic.berth * floor.cell, 2),
        berth_source=traffic.berth_source,
        threshold=float(settings.threshold),
        why_none=None,
        review=earlier.review if earlier else Review(),
        about=about,
        drawing=replace(drawing, unswept=unswept, ways=ways),
        found=found,
        last_id=last_id,
        sources=sources,
    )
    result = applied(result, review, usage)
    closed = dilation(result.mask & plan.free, vehicle.radius / floor.pixel)
    return replace(result, suggested_trips=gaps.suggest_trips(traffic, result.no_evidence, closed))
