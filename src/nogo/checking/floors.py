"""Routes against the zones of a result, or against a Nav2 mask."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from nogo.checking.compliance import Meeting, compliance
from nogo.checking.violations import Check, Picture, Violation
from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.nav2 import Frame, Map
from nogo.readers.routes.frames import check_frames
from nogo.readers.routes.read import Routes, read_routes
from nogo.readers.routes.rows import Positions
from nogo.traffic.breaches import Driven, Pass
from nogo.traffic.find import USUAL_STOP
from nogo.traffic.floor import dilation, distance_to
from nogo.traffic.outlines import middle, pixels_in
from nogo.traffic.zone import Zone

_NEAR = 0.5  # metres between a vehicle and a keep-out zone, within which it met the zone
_SAMPLED = 100_000  # rows of each log, on which the jitter is measured
_STRAIGHT, _LEAST_ROWS = (
    0.1,
    20,
)  # the share of rows that are taken to be far from a corner; of how many
_UNITS = {"keep-out": "m inside", "speed": "m/s over", "one-way": "m the wrong way"}


class Site(NamedTuple):
    """The rules of a floor. ``mask`` bounds the body of a vehicle with this ``radius``.

    ``plan`` is the map that routes must fit, if there is one.
    """

    frame: Frame
    mask: Bools
    radius: float
    zones: Sequence[Zone] = ()
    plan: Map | None = None


class _Rule(NamedTuple):
    text: str
    unit: str
    zone: int | None
    passes: list[Pass]


def _jitter(logs: Sequence[Positions]) -> float:
    """Return the standard deviation of a position, or 0 if too few rows show it.

    Third differences leave nothing of a smooth motion. Their lengths then have Rayleigh's law, of
    which a low quantile is taken, since in a sparse log most rows are near a corner.
    """
    lengths = []
    for log in logs:
        points, trip = log.points[:_SAMPLED], log.trip[:_SAMPLED]
        moves = np.diff(points, axis=0, prepend=np.nan).any(1)
        thirds, trip = np.diff(points[moves], 3, axis=0), trip[moves]
        lengths.append(np.hypot(*thirds[trip[3:] == trip[:-3]].T))
    if (every := np.concatenate(lengths)).size < _LEAST_ROWS:
        return 0.0
    return float(np.quantile(every, _STRAIGHT) / np.sqrt(-2 * 20 * np.log1p(-_STRAIGHT)))


def _allowed(site: Site, driven: Driven) -> float:
    """Return how far a body may be inside. Zones for a larger vehicle have rougher edges."""
    return max(driven.tolerance, site.radius / 2 + 3 * driven.jitter)


def _owners(site: Site) -> tuple[Ints, list[tuple[str, int | None]]]:
    """Return the number of each masked pixel's rule, from 1, and the rules' texts and zones."""
    owner, named = np.zeros(site.frame.shape, np.int32), list[tuple[str, int | None]]()
    for zone in (zone for zone in site.zones if zone.kind == "keep-out"):
        if (name := (f"keep-out zone {zone.id}", zone.id)) not in named:
            named.append(name)
        owner[pixels_in(zone.shape, site.frame)] = named.index(name) + 1
    parts = ndimage.label(site.mask & (owner == 0), np.ones((3, 3)))[0]
    for pixels in ndimage.value_indices(parts, ignore_value=0).values():
        x, y = middle(pixels, site.frame)
        named.append((f"the masked area at ({x:z.1f}, {y:z.1f})", None))
        owner[pixels] = len(named)
    return owner * site.mask, named


def _keep_outs(site: Site, driven: Driven) -> Iterator[_Rule]:
    if not site.mask.any():
        return
    pixel, (owner, named) = site.frame.resolution, _owners(site)
    outside, nearest = ndimage.distance_transform_edt(~site.mask, return_indices=True)
    # How far the body reaches in, to the edge of a pixel.
    within = distance_to(~np.pad(site.mask, 1))[1:-1, 1:-1]
    inside = np.where(site.mask, within - 0.5, 0.5 - outside)
    depth: Floats = inside * pixel + site.radius
    is_deep = depth > _allowed(site, driven)
    # A painted line is nowhere deep, so there it is enough that the centre is on it.
    is_thin = site.mask & ~dilation(is_deep, 2 * driven.tolerance / pixel + 1)
    is_deep |= ndimage.binary_dilation(is_thin, np.ones((2, 2)))
    at, on_mask = site.frame.locate(driven.points)
    near = np.flatnonzero(on_mask & (depth[at] > -_NEAR))
    pixels = at[0][near], at[1][near]
    whose, depths, deep = owner[tuple(nearest[:, *pixels])], depth[pixels], is_deep[pixels]
    for number, own in ndimage.value_indices(whose).items():
        passes, done = [], 0
        for first, end in driven.runs(near[own]):
            part, done = own[0][done : done + end - first], done + end - first
            k = int((sizes := np.maximum(depths[part], pixel / 2) * deep[part]).argmax())
            passes.append(Pass(int(driven.leg[first]), first, end, first + k, float(sizes[k])))
        yield _Rule(named[number - 1][0], _UNITS["keep-out"], named[number - 1][1], passes)
    met = set(whose.tolist())
    for number, (text, zone) in enumerate(named, 1):
        if number not in met and zone is not None:
            yield _Rule(text, _UNITS["keep-out"], zone, [])


def _rules(site: Site, driven: Driven, is_timed: bool) -> Iterator[_Rule]:
    yield from _keep_outs(site, driven)
    for zone in site.zones:
        if zone.speed_limit is not None and is_timed:
            text = f"slow zone {zone.id} ({zone.speed_limit:g} m/s)"
            yield _Rule(
                text, _UNITS["speed"], zone.id, [*driven.over(zone.shape, zone.speed_limit)]
            )
        elif zone.direction is not None:
            passes = list(driven.against(zone.shape, zone.direction))
            yield _Rule(f"one-way lane {zone.id}", _UNITS["one-way"], zone.id, passes)


def _notes(site: Site, routes: Routes, driven: Driven) -> Iterator[str]:
    if not (share := site.frame.locate(driven.points[::10])[1].mean()):
        left, right, bottom, top = site.frame.extent
        raise InputError(
            f"No route lies on the mask, which covers x from {left:g} to {right:g} and y from "
            f"{bottom:g} to {top:g}. Give positions in metres, in the map's frame."
        )
    if share < 1:
        yield f"{1 - share:.1%} of the driving is off the mask, where no rule is known."
    if not routes.timed and any(zone.kind == "speed" for zone in site.zones):
        yield "Speed limits are not checked, since a log has no times."
    if not (site.mask.any() or site.zones):
        yield "The result has no zone, so nothing can be broken."
    body = f"a body of radius {site.radius:g} m" if site.radius else "the vehicle's centre"
    yield (
        f"Positions jitter by {driven.jitter:.2f} m, so {body} may be up to "
        f"{_allowed(site, driven):.2f} m inside a keep-out zone."
    )


def check_routes(site: Site, logs: Any, options: Mapping[str, Any]) -> Check:
    """Return the violations. ``options`` are those of `nogo.zones` that say how to read logs."""
    frame, window = options.get("frame"), (options.get("since"), options.get("until"))
    routes = read_routes(
        logs, site.plan, options.get("columns"), window, options.get("min_stop", USUAL_STOP), frame,
        options.get("map_id"), topic=options.get("topic"), as_logged=True,
    )  # fmt: skip
    if not site.zones:  # a mask is in the map's frame, though no walls say so
        check_frames(routes.logs, frame, has_map=True)
    driven = Driven(routes.legs, site.radius, _jitter(routes.logs))
    notes, found, fared, lines = list(_notes(site, routes, driven)), [], [], []
    for rule in _rules(site, driven, routes.timed):
        meetings = dict[int, Meeting]()
        for one in sorted(rule.passes, key=lambda one: driven.times[one.worst] * routes.timed):
            leg, broke = routes.legs[one.leg], one.size > 0
            time = round(float(driven.times[one.worst]), 3) if routes.timed else None
            if not (leg.trip in meetings and meetings[leg.trip].broke):
                meetings[leg.trip] = Meeting(time, routes.vehicles[leg.trip], broke)
            if broke:
                who = routes.names[leg.trip], routes.vehicles[leg.trip], time
                place = driven.points[one.worst].round(2).tolist()
                found.append(
                    Violation(*who, rule.text, round(one.size, 2), rule.unit, place, rule.zone)
                )
                lines.append((leg.points, driven.points[one.first : one.end]))
        fared.append(compliance(rule.text, list(meetings.values())))
    free = np.ones_like(site.mask) if site.plan is None else site.plan.free
    picture = Picture(site.frame, free, site.mask, list(site.zones), lines)
    found.sort(key=lambda one: one.time or 0)
    return Check(found, len(routes.names), fared, routes.read, notes, picture)
