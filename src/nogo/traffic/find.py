"""`nogo.zones`: from a floor and recorded routes to keep-out zones."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from nogo.errors import number_in
from nogo.mdp.arrays import Bools, Floats
from nogo.readers.nav2 import Map
from nogo.readers.routes.read import Routes, read_routes
from nogo.storage.files import PathLike
from nogo.storage.lock import lock_folder
from nogo.traffic import gaps, masks, outlines
from nogo.traffic.berth import berth_of
from nogo.traffic.drawing import Drawing, Ways
from nogo.traffic.errands import purposeful
from nogo.traffic.evidence import Witnesses
from nogo.traffic.exports.command import arguments
from nogo.traffic.floor import Floor, grown
from nogo.traffic.result import FILES, Inputs, Zones
from nogo.traffic.resuming import check_resumed
from nogo.traffic.review.decisions import Review, reviewed
from nogo.traffic.review.updates import read_review
from nogo.traffic.scene import Vehicle, open_floor, plan_of, vehicle_of
from nogo.traffic.settings import Settings
from nogo.traffic.survey import Finding, survey
from nogo.traffic.traffic import Traffic
from nogo.traffic.zone import Zone

_DECIDED = ("zones", "rejected")
_USUAL_STOP = 2.0  # seconds
_STEPS_AHEAD = 6  # the search does not know its length, so the bar assumes a usual remainder


def _shape(zone: Zone) -> shapely.Polygon:
    return shapely.Polygon(zone.polygon, zone.holes)


def _records(
    findings: dict[str, list[Finding]], witnesses: Witnesses
) -> tuple[dict[str, list[Zone]], Ways]:
    """The findings with their evidence, numbered. Doubtful ones need a trip that went round."""
    groups, ways = {name: list[Zone]() for name in findings}, dict[int, list[Floats]]()
    for name, items in findings.items():
        heard = (witnesses.zone(*item) for item in items)
        for zone, lines in sorted(heard, key=lambda said: -said.zone.metres_lost):
            if zone.trips_detoured or name in _DECIDED:
                ways[number := len(ways) + 1] = lines
                groups[name].append(replace(zone, id=number))
    return groups, Ways.of(ways)


def _why_none(groups: dict[str, list[Zone]], legs: int, settings: Settings) -> str | None:
    reasons = {
        None: groups["zones"],
        "rejected": groups["rejected"],
        "temporary": groups["temporary"],
        "near misses": groups["candidates"],
        "too few legs": legs < settings.fewest_legs,
    }
    return next((reason for reason, holds in reasons.items() if holds), "no detours")


class _Job(NamedTuple):
    """All that was given, read and checked. The last masks are to compare with and to add to."""

    plan: Map
    unknown: Bools
    vehicle: Vehicle
    berth: float | None
    routes: Routes
    review: Review
    old: Bools | None
    base: Bools | None
    about: Inputs
    arguments: list[str] | None


def _found(job: _Job, tick: Callable[..., None]) -> Zones:
    plan, read, radius = job.plan, job.routes, job.vehicle.radius
    tick()
    settings, floor = Settings(), Floor(plan, radius)
    # In an order of their own, so that the order of logs and trips cannot change the result.
    legs = sorted(
        purposeful(floor, read.legs, settings),
        key=lambda leg: leg.points[[0, -1]].round(2).tolist(),
    )
    lines, cut = [floor.line(leg.points) for leg in legs], read._replace(legs=legs)
    traffic = Traffic(floor, lines, berth_of(floor, lines, job.berth, settings))
    tick()
    found = survey(traffic, cut, settings, tick)
    usage = masks.Usage(floor, read)
    findings = reviewed(found, job.review, usage, floor)

    masked = [zone.polygon for zone in findings["zones"]]
    witnesses = Witnesses(traffic, cut, masked, settings)
    groups, ways = _records(findings, witnesses)
    tick(1)
    learned = outlines.mask_of(masked, floor)
    base = np.zeros_like(learned) if job.base is None else job.base
    mask = base | learned
    for decision in job.review.acceptances:  # a planner may cross unknown space too
        pixels = outlines.pixels_in(decision.shape, plan.frame)
        mask[pixels] |= ~plan.occupied[pixels]
    shown = outlines.mask_of([_shape(zone) for group in groups.values() for zone in group], floor)
    unswept = gaps.unknown_floor(floor, usage.trace, mask | shown)
    numbered = {zone.id: _shape(zone) for zone in groups["zones"]}
    room = witnesses.room.possible & ~floor.coarse(grown(base & plan.free, radius / floor.pixel))
    painted = job.base if job.old is None else job.old
    on_floor = None if painted is None else painted & plan.free
    drawing = Drawing.of(plan, job.unknown, on_floor, read.legs, learned)
    merged = None if job.base is None or job.old is None else job.base & plan.free
    redrawn = [outlines.rings(z.polygon)[0] for z in found.zones if job.review.redraws(z.polygon)]
    return Zones(
        **groups,
        suggested_trips=gaps.suggest_trips(floor, floor.lanes(lines), room, unswept),
        comparison=None if job.old is None else masks.compared(floor, read.legs, job.old, numbered),
        trips=len(read.names),
        connected=usage.check(mask & plan.free, job.vehicle.reach),
        radius=radius,
        footprint=job.vehicle.footprint,
        read=read.read,
        mask=mask,
        no_evidence=unswept,
        legs=len(legs),
        berth=round(traffic.berth.tight * floor.cell, 2),
        berth_source=traffic.berth.source,
        threshold=round(found.threshold, 1),
        why_none=_why_none(groups, len(legs), settings),
        review=job.review,
        about=job.about,
        drawing=replace(
            drawing, merged=merged, ways=ways, arguments=job.arguments, redrawn=redrawn
        ),
    )


def zones(
    map_yaml: PathLike | None,
    routes: Any,
    *,
    radius: float | None = None,
    footprint: str | Sequence[Sequence[float]] | None = None,
    resolution: float | None = None,
    origin: Sequence[float] | None = None,
    topic: str | None = None,
    berth: float | None = None,
    since: object = None,
    until: object = None,
    columns: Mapping[str, str] | None = None,
    min_stop: float = _USUAL_STOP,
    review: PathLike | None = None,
    compare: PathLike | None = None,
    merge: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Callable[[int, int], object] | None = None,
    frame: str | None = None,
    map_id: str | None = None,
    resume: bool = False,
) -> Zones:
    """Find the floor that drivers stay off although their shortest ways would cross it.

    Args:
        map_yaml: a Nav2 map, a picture of the floor, or None for open floor round the routes.
        routes: a log of x and y in the map's frame (a file, a bag or a data frame), or a list.
        radius: the vehicle's, in metres.
        footprint: in its place, the vehicle's corners, or the text that Nav2's parameters have.
        resolution: the metres of one pixel, for a picture or with no map.
        origin: the x and y of a picture's lower left corner; by default (0, 0).
        topic: where to read a bag's poses. By default the best source is chosen.
        berth: the metres that drivers keep between the vehicle's centre and what they avoid. By
            default it is measured at the map's walls.
        since: ignore rows before this time: seconds, an ISO date or a datetime.
        until: ignore rows after this time.
        columns: role -> column name, for names that are not the usual ones.
        min_stop: the seconds of standing still that count as a stop, where a new leg begins.
        review: a review file whose decisions to respect, beside those of the one in ``out``.
        compare: an existing mask to check against the routes.
        merge: an existing mask to add the zones to. Nothing painted is removed.
        out: a folder to save the result in.
        force: replace the result in ``out``.
        progress: called with the steps done, and an estimate of the steps in all.
        frame: declares that this frame of the logs is the same as the map's, such as "odom".
        map_id: the floor or map to use, where the logs have several.
        resume: as ``force``, but only if the logs hold all that the result in ``out`` read.

    Returns:
        The zones with their evidence, and the mask.

    Raises:
        InputError: the map or a log cannot be used. The message names the place and the cure.

    >>> zones(None, {"x": np.arange(40) / 4, "y": np.zeros(40)}, radius=0.3).why_none
    'too few legs'
    """
    vehicle = vehicle_of(radius, footprint)
    if berth is not None:
        berth = number_in("berth, from the vehicle's centre,", berth, vehicle.radius, 30)
    stop, steps = number_in("min_stop", min_stop, 0, np.inf, "()"), itertools.count(1)

    def tick(ahead: int = _STEPS_AHEAD) -> None:
        if progress is not None:
            progress(done := next(steps), done + ahead)

    cure = "pass --force (force=True) to replace them; review.yaml is respected"
    with lock_folder(out, FILES, force=force or resume, cure=cure):
        given, decisions = plan_of(map_yaml, resolution, origin), read_review(out, review)
        read = read_routes(
            routes, given, columns, (since, until), stop, frame, map_id, topic=topic, progress=tick
        )
        if out is not None and resume and not force:
            check_resumed(out, read, stop)
        plan = given or open_floor(read.legs, vehicle, resolution)
        old, base = (
            None if path is None else masks.painted_mask(path, plan.frame, merging)
            for path, merging in ((compare, False), (merge, True))
        )
        # Only a Nav2 map tells where the vehicle's own costmap is known.
        is_nav2 = given is not None and resolution is None
        unknown = ~(plan.free | plan.occupied) if is_nav2 else np.ones_like(plan.free)
        about: Inputs = {
            "map": "no map" if map_yaml is None else Path(map_yaml).name,
            "since": None if since is None else str(since),
            "until": None if until is None else str(until),
            "min_stop": stop,
            "merged": None if merge is None else Path(merge).name,
        }
        again = arguments(
            out, map_yaml, routes, vehicle, columns, {"compare": compare, "merge": merge},
            frame=frame, map_id=map_id,
            resolution=resolution, origin=origin, topic=topic, berth=berth, since=since,
            until=until, min_stop=None if stop == _USUAL_STOP else stop,
        )  # fmt: skip
        job = _Job(plan, unknown, vehicle, berth, read, decisions, old, base, about, again)
        result = _found(job, tick)
        if out is not None:
            result.save(out, force=True)
    tick(0)
    return result
