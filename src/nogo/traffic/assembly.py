"""Put a result together: the survey, what the review makes of it, the mask and its checks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import shapely

from nogo.readers.routes.read import Routes
from nogo.storage.files import PathLike
from nogo.traffic import gaps, masks, outlines
from nogo.traffic.drawing import Drawing, Ways
from nogo.traffic.evidence import records
from nogo.traffic.floor import Floor, dilation
from nogo.traffic.legs import cut_at_errands
from nogo.traffic.numbering import ids_of
from nogo.traffic.result import Inputs, Zones
from nogo.traffic.review.decisions import Review, reviewed
from nogo.traffic.scene import Vehicle, open_floor
from nogo.traffic.settings import ZoneSettings
from nogo.traffic.sources import Sources
from nogo.traffic.survey import Finding, survey
from nogo.traffic.traffic import Traffic
from nogo.traffic.zone import Zone


def _shape(zone: Zone) -> shapely.Polygon:
    return shapely.Polygon(zone.polygon, zone.holes)


def _numbered(
    traffic: Traffic, routes: Routes, findings: dict[str, list[Finding]], review: Review,
    out: PathLike | None,
) -> tuple[dict[str, list[Zone]], Ways, int]:  # fmt: skip
    """The findings with their evidence and ids. Only the user can mask what nobody went round."""
    own = shapely.union_all([d.shape for d in (*review.acceptances, *review.confirmed)])
    kept = [
        (name, record)
        for name, group in zip(findings, records(traffic, routes, *findings.values()), strict=True)
        for record in sorted(group, key=lambda record: -record.zone.metres_lost)
        if record.zone.trips_detoured
        or name == "rejected"
        or (name == "zones" and own.intersects(_shape(record.zone)))
    ]
    ids, last = ids_of([record.zone for _, record in kept], out)
    groups, ways = {name: list[Zone]() for name in findings}, {}
    for number, (name, (zone, lines)) in zip(ids, kept, strict=True):
        groups[name].append(replace(zone, id=number))
        ways[number] = lines
    return groups, Ways.of(ways), last


def _why_none(groups: dict[str, list[Zone]], has_few_routes: bool) -> str | None:
    reasons = {
        None: groups["zones"],
        "rejected": groups["rejected"],
        "temporary": groups["temporary"],
        "near misses": groups["candidates"],
        "too few legs": has_few_routes,
    }
    return next((reason for reason, holds in reasons.items() if holds), "no detours")


def assemble(
    sources: Sources, vehicle: Vehicle, routes: Routes, review: Review, about: Inputs,
    out: PathLike | None, tick: Callable[..., None],
) -> Zones:  # fmt: skip
    """The zones of the ``routes`` that were read from ``sources``."""
    options, settings = sources.options, ZoneSettings(**sources.options.get("settings", {}))
    plan = sources.plan or open_floor(routes.legs, vehicle, options.get("resolution"))
    old, base = (
        None if mask is None else masks.painted_pixels(mask, about["merged"], plan.frame, merging)
        for mask, merging in ((sources.compare, False), (sources.merge, True))
    )
    tick()
    floor = Floor(plan, vehicle.radius, settings.cells)
    legs = cut_at_errands(floor, routes.legs, settings)
    traffic = Traffic(floor, legs, options.get("berth"), settings)
    tick()
    found = survey(traffic, vehicle.reach, routes.one_clock, tick)
    usage = masks.Usage(floor, routes, vehicle.reach)
    findings = reviewed(found, review, usage, floor)
    groups, ways, last_id = _numbered(traffic, routes, findings, review, out)
    tick(1)

    numbered = {zone.id: _shape(zone) for zone in groups["zones"]}
    learned = outlines.mask_of(list(numbered.values()), floor)
    mask = learned.copy() if base is None else base | learned
    for decision in review.acceptances:  # a planner may cross unknown space too
        pixels = outlines.pixels_in(decision.shape, plan.frame)
        mask[pixels] |= ~plan.occupied[pixels]
    shown = outlines.mask_of([_shape(zone) for group in groups.values() for zone in group], floor)
    unswept = gaps.unknown_floor(floor, usage.trace, mask | shown)
    closed = dilation(mask & plan.free, vehicle.radius / floor.pixel)
    # Only a Nav2 map tells where the vehicle's own costmap is known.
    is_nav2 = sources.plan is not None and "resolution" not in options
    unknown = ~(plan.free | plan.occupied) if is_nav2 else np.ones_like(plan.free)
    painted = [layer & plan.free for layer in (old, base) if layer is not None]
    drawing = replace(
        Drawing.of(plan, unknown, painted[0] if painted else None, routes.legs, learned),
        merged=painted[1] if painted[1:] else None,
        ways=ways,
        arguments=["--resume"],
        redrawn=[outlines.rings(z.polygon)[0] for z in found.zones if review.redraws(z.polygon)],
    )
    distinct = np.unique(traffic.route).size
    return Zones(
        **groups,
        suggested_trips=gaps.suggest_trips(traffic, unswept, closed),
        comparison=None if old is None else masks.compared(floor, routes.legs, old, numbered),
        trips=len(routes.names),
        connected=usage.check(mask),
        radius=vehicle.radius,
        footprint=vehicle.footprint,
        read=routes.read,
        mask=mask,
        no_evidence=unswept,
        legs=len(legs),
        distinct_routes=distinct,
        held_out=found.held_out,
        berth=round(traffic.berth * floor.cell, 2),
        berth_source=traffic.berth_source,
        threshold=float(settings.threshold),
        why_none=_why_none(groups, distinct < settings.min_sample),
        review=review,
        about=about,
        drawing=drawing,
        last_id=last_id,
        sources=sources,
    )
