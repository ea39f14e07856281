"""`nogo.zones`: from a Nav2 map and recorded routes to keep-out zones."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from nogo.errors import InputError, number_in, warn
from nogo.floors import gaps, masks, outlines
from nogo.floors.berth import berth_of
from nogo.floors.drawing import Drawing
from nogo.floors.errands import purposeful
from nogo.floors.evidence import Witnesses
from nogo.floors.floor import Floor, grown
from nogo.floors.result import Zones
from nogo.floors.review import Review, read_review, review_in
from nogo.floors.routes import read_routes
from nogo.floors.settings import Settings
from nogo.floors.survey import Finding, Survey, survey
from nogo.floors.traffic import Traffic
from nogo.floors.zone import Zone
from nogo.readers.nav2 import read_nav2
from nogo.storage.files import PathLike, refuse_taken

_DECIDED = ("zones", "rejected")
_STEPS_AHEAD = 6  # the search does not know its length, so the bar assumes a usual remainder


def _shape(zone: Zone) -> shapely.Polygon:
    return shapely.Polygon(zone.polygon, zone.holes)


def _reviewed(
    found: Survey, review: Review, usage: masks.Usage, floor: Floor
) -> dict[str, list[Finding]]:
    """The findings by what becomes of them. An accepted polygon is masked as the user drew it."""

    def is_ruled(item: Finding, decisions: Sequence[Any]) -> bool:
        return any(decision.covers(item.polygon) for decision in decisions)

    def undecided(items: list[Finding]) -> list[Finding]:
        return [i for i in items if not is_ruled(i, [*review.rejections, *review.acceptances])]

    kept = [zone for zone in found.zones if not is_ruled(zone, review.rejections)]
    spared = usage.spared([zone.polygon for zone in kept])
    whole = shapely.union_all([*spared, *(decision.shape for decision in review.acceptances)])
    learned = shapely.union_all(spared)

    def evidence(part: shapely.Polygon) -> float | None:
        own = part & learned
        return max((z.evidence or 0.0 for z in kept if z.polygon.intersects(own)), default=None)

    return {
        "zones": [
            Finding(part, evidence(part))
            for part in shapely.get_parts(whole)
            if outlines.floor_in(part, floor)[0].size
        ],
        "rejected": [zone for zone in found.zones if is_ruled(zone, review.rejections)],
        "candidates": undecided(found.candidates),
        "temporary": undecided(found.temporary),
    }


def _records(findings: dict[str, list[Finding]], witnesses: Witnesses) -> dict[str, list[Zone]]:
    """The findings with their evidence, numbered. Doubtful ones need a trip that went round."""
    numbers, groups = itertools.count(1), {}
    for name, items in findings.items():
        records = sorted((witnesses.zone(*item) for item in items), key=lambda z: -z.metres_lost)
        records = [zone for zone in records if zone.trips_detoured or name in _DECIDED]
        groups[name] = [replace(zone, id=next(numbers)) for zone in records]
    return groups


def _why_none(groups: dict[str, list[Zone]], legs: int, settings: Settings) -> str | None:
    reasons = {
        None: groups["zones"],
        "rejected": groups["rejected"],
        "temporary": groups["temporary"],
        "near misses": groups["candidates"],
        "too few legs": legs < settings.fewest_legs,
    }
    return next((reason for reason, holds in reasons.items() if holds), "no detours")


def zones(
    map_yaml: PathLike,
    routes: Any,
    *,
    radius: float,
    berth: float | None = None,
    since: object = None,
    until: object = None,
    columns: Mapping[str, str] | None = None,
    min_stop: float = 2.0,
    review: PathLike | None = None,
    compare: PathLike | None = None,
    merge: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Zones:
    """Find the floor that drivers stay off although their shortest ways would cross it.

    Args:
        map_yaml: a Nav2 map.
        routes: a log of x and y in the map's frame (a file or a data frame), or a list of logs.
        radius: the vehicle's, in metres.
        berth: the metres that drivers keep between the vehicle's centre and what they avoid. By
            default it is measured at the map's walls.
        since: ignore rows before this time: seconds, an ISO date or a datetime.
        until: ignore rows after this time.
        columns: role -> column name, for names that are not the usual ones.
        min_stop: the seconds of standing still that count as a stop, where a new leg begins.
        review: a review file whose decisions to respect; by default the one in ``out``.
        compare: an existing mask to check against the routes.
        merge: an existing mask to add the zones to. Nothing painted is removed.
        out: a folder to save the result in.
        force: replace what ``out`` holds.
        progress: called with the steps done, and an estimate of the steps in all.
    """
    radius = number_in("radius", radius, 0, 10, "(]")
    if berth is not None:
        berth = number_in("berth, from the vehicle's centre,", berth, radius, 30)
    stop = number_in("min_stop", min_stop, 0, np.inf, "()")
    if out is not None and not force:
        refuse_taken(out, "pass --force (force=True) to replace them; review.yaml is respected")
    plan = read_nav2(map_yaml)
    if not plan.free.any():
        raise InputError(f"{map_yaml} has no free floor. Check negate and the thresholds.")
    review = review or (None if out is None else review_in(out))
    decisions = Review() if review is None else read_review(review)
    old = None if compare is None else masks.painted_mask(compare, plan.frame, merging=False)
    base = np.zeros_like(plan.free)
    if merge is not None:
        base = masks.painted_mask(merge, plan.frame, merging=True)
    painted = None if old is None and merge is None else (base if old is None else old) & plan.free
    steps = itertools.count(1)

    def tick(ahead: int = _STEPS_AHEAD) -> None:
        if progress is not None:
            progress(done := next(steps), done + ahead)

    read = read_routes(routes, plan, columns, (since, until), stop)
    tick()
    settings, floor = Settings(), Floor(plan, radius)
    # In an order of their own, so that the order of logs and trips cannot change the result.
    legs = sorted(
        purposeful(floor, read.legs, settings),
        key=lambda leg: leg.points[[0, -1]].round(2).tolist(),
    )
    lines, cut = [floor.line(leg.points) for leg in legs], read._replace(legs=legs)
    traffic = Traffic(floor, lines, berth_of(floor, lines, berth, settings))
    tick()
    found, usage = survey(traffic, cut, settings, tick), masks.Usage(floor, read.legs)
    findings = _reviewed(found, decisions, usage, floor)

    masked = [zone.polygon for zone in findings["zones"]]
    witnesses = Witnesses(traffic, cut, masked, settings)
    groups = _records(findings, witnesses)
    tick(1)
    learned = outlines.mask_of(masked, floor)
    mask = base | learned
    if parted := usage.cut_off(mask & plan.free):
        x, y = parted[0].points[-1]
        warn(
            f"The mask covers or parts the ends of {len(parted):,} of {len(read.legs):,} legs, the "
            f"first ending at ({x:.2f}, {y:.2f}). Erase the painted or accepted zone there."
        )
    shown = outlines.mask_of([_shape(zone) for group in groups.values() for zone in group], floor)
    unknown = gaps.unknown_floor(floor, usage.trace, mask | shown)
    numbered = {zone.id: _shape(zone) for zone in groups["zones"]}
    room = witnesses.room.possible & ~floor.coarse(grown(base & plan.free, radius / floor.pixel))
    result = Zones(
        **groups,
        suggested_trips=gaps.suggest_trips(floor, floor.lanes(lines), room, unknown),
        comparison=None if old is None else masks.compared(floor, read.legs, old, numbered),
        trips=len({leg.trip for leg in read.legs}),
        connected=not parted,
        radius=radius,
        mask=mask,
        no_evidence=unknown,
        legs=len(legs),
        berth=round(traffic.berth.tight * floor.cell, 2),
        berth_source=traffic.berth.source,
        threshold=round(found.threshold, 1),
        why_none=_why_none(groups, len(legs), settings),
        review=decisions,
        about={
            "map": Path(map_yaml).name,
            "since": None if since is None else str(since),
            "until": None if until is None else str(until),
            "min_stop": stop,
            "merged": None if merge is None else Path(merge).name,
        },
        drawing=Drawing.of(plan.frame, plan.free, painted, read.legs, learned),
    )
    if out is not None:
        result.save(out, force=True)
    tick(0)
    return result
