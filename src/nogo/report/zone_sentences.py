"""A zones result, in sentences and as JSON."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from nogo.readers import times
from nogo.report.sentences import reading_sentence
from nogo.report.words import count, format_list
from nogo.storage.records import attributes
from nogo.traffic.outlines import pixels_in
from nogo.traffic.result import FIGURES, GROUPS, Zones
from nogo.traffic.zone import Zone

KINDS = {"keep-out": "Zone", "speed": "Slow zone", "one-way": "One-way lane"}
BLOCKED = "The merged mask still blocks what it has painted there."
_ALONG = 20  # degrees within which a lane runs along an axis
_WHY_NONE = {
    "too few legs": "Too few legs: it takes dozens of distinct routes to rule out chance.",
    "no detours": "No detours: wherever the shortest ways run, about as many legs drove as would "
    "be expected with nothing to avoid.",
    "near misses": "Only near misses: some floor is short of traffic, but too doubtful to mask.",
    "temporary": "Floor was kept out of only for a while.",
    "rejected": "The review rejects all that were found.",
}
_DOUBTS = {
    "weak evidence": "The evidence is too weak to rule out chance or habit.",
    "few routes": "It rests on a few routes: without them it is lost, or lies in their way.",
    "blocks routes": "It lies among the ends of routes, and may block those of new ones.",
    "crossed often": "Few routes cross it, but they are driven often.",
}
_BERTH = {
    "measured": "measured where routes pass walls; --berth sets it",
    "given": "as given",
    "assumed": "taken to be the radius, as too few routes pass a wall; --berth sets it",
}


def _at(point: list[float]) -> str:
    return f"({point[0]:z.1f}, {point[1]:z.1f})"


def heading(direction: float) -> str:
    """A direction in radians, as degrees and as the nearest of the map's axes."""
    degrees = round(math.degrees(direction)) % 360
    axis = ("+x", "+y", "−x", "−y")[round(degrees / 90) % 4]
    return f"{degrees}°" + f" ({axis})" * (abs(math.remainder(degrees, 90)) <= _ALONG)


def _evidence(zone: Zone) -> str:
    broke, strength = zone.trips_crossed or "none", ""
    if zone.evidence is not None:
        strength = f" (evidence {zone.evidence:.0f})"
    routes, trips = zone.routes_detoured, count(zone.trips_detoured, "trip")
    trips += f" on {count(routes, 'route')}" if routes and routes < zone.trips_detoured else ""
    if zone.kind == "speed":
        return (
            f"{trips} slowed down from about {zone.usual_speed:.1f} m/s and lost "
            f"{zone.seconds_lost:,.0f} s{strength}; {broke} drove faster."
        )
    lost = f"{trips} went round it and lost {zone.metres_lost:,.{int(zone.metres_lost < 10)}f} m"
    if zone.kind == "one-way":
        legs, why = count(zone.legs_kept or 0, "leg"), "The other direction runs beside it"
        why = lost if zone.trips_detoured else why
        return f"{legs} drove it so and {zone.legs_seen} did not{strength}. {why}."
    legs = count(round(zone.legs_expected or 0), "leg")
    seen = f"{legs} expected and {zone.legs_seen or 0:,} seen{strength}. "
    return f"{seen * (zone.legs_expected is not None)}{lost}; {broke} crossed it."


def cut_off_sentence(zone: Zone) -> str:
    """The warning about a zone of the user's, if it needs one."""
    legs = count(zone.legs_cut_off, "leg")
    return (
        f"It cuts off {legs} of the logs: a vehicle could no longer start or arrive there."
        * bool(zone.legs_cut_off)
    )


def zone_sentence(zone: Zone, kind: str | None = None) -> str:
    """One zone of any kind with its evidence."""
    rule = "" if zone.speed_limit is None else f", at most {zone.speed_limit:g} m/s"
    rule += "" if zone.direction is None else f", towards {heading(zone.direction)}"
    rule += f", {'masked' if zone.kind == 'keep-out' else 'set'} by your review" * zone.accepted
    text = (
        f"{kind or KINDS[zone.kind]} {zone.id} at {_at(zone.centre)}, {zone.area_m2:.1f} m²{rule}"
    )
    if zone.accepted and not (zone.trips_detoured or zone.legs_kept):
        crossed = f" {count(zone.trips_crossed, 'trip')} crossed it." * (zone.kind == "keep-out")
        return f"{text}.{crossed}"
    text += f": {_evidence(zone)}"
    if zone.first_evidence is not None and zone.last_evidence is not None:
        first, last = map(times.format_time, (zone.first_evidence, zone.last_evidence))
        period = f"from {first} to {last}"
        text += f" {'Kept out of only' if kind == 'Temporary zone' else 'Evidence'} {period}."
    return text + (f" {_DOUBTS[zone.doubt]}" if zone.doubt else "")


def still_blocked(result: Zones, zone: Zone) -> bool:
    """Whether the merged mask covers some of a keep-out zone that is not in force."""
    pixels, merged = pixels_in(zone.shape, result.drawing.frame), result.drawing.merged
    is_painted = merged is not None and (merged & result.mask & result.drawing.free)[pixels].any()
    return zone.kind == "keep-out" and bool(is_painted)


def _each(result: Zones) -> Iterator[str]:
    for zone in (*result.zones, *result.speed_zones, *result.one_way_zones):
        yield f"{zone_sentence(zone)} {cut_off_sentence(zone)}".rstrip()
    yield from (zone_sentence(zone, "Candidate") for zone in result.candidates)
    yield from (zone_sentence(zone, "Temporary zone") for zone in result.temporary)


def _movement(result: Zones) -> Iterator[str]:
    """What Nav2 does not do with them, or why there are none."""
    if result.sources is None:
        yield "This result is older than slow zones and one-way lanes, so none were sought."
        return
    found = {zone.kind for zone in result.found["zones"]}
    if not all(log.timed for log in result.sources.logs):
        yield "No slow zone was sought, since a log has no times."
    elif "speed" not in found:
        yield "No slow zone: nowhere are enough routes slower than stops, turns and walls explain."
    if "one-way" not in found:
        yield "No one-way lane: no floor that routes needed both ways is driven in only one."
    if result.one_way_zones:
        yield "Nav2's costmaps have no one-way filter: lanes are in zones.geojson and vda5050.json."


def _unknown_area(result: Zones) -> float:
    return round(float(result.no_evidence.sum()) * result.drawing.frame.resolution**2, 1)


def zones_sentences(result: Zones, *, each: bool = True) -> list[str]:
    """The zones, the checks, and what is still unknown."""
    legs = "" if result.legs is None else f" in {count(result.legs, 'leg')}"
    if result.distinct_routes is not None:
        legs += f", on {count(result.distinct_routes, 'distinct route')}"
    why = "" if result.why_none is None else f" {_WHY_NONE[result.why_none]}"
    found = count(len(result.zones), "keep-out zone")
    others = {"slow zone": result.speed_zones, "one-way lane": result.one_way_zones}
    found += "".join(f", {count(len(own), noun)}" for noun, own in others.items() if own)
    why = f" On keep-out zones: {why[1].lower()}{why[2:]}" if why and any(others.values()) else why
    lines = [f"{found} from {count(result.trips, 'trip')}{legs}.{why}"]
    lines += map(reading_sentence, result.read or [])
    lines += _each(result) if each else []
    lines += _movement(result)
    if result.candidates or result.temporary:
        groups = {"candidates": result.candidates, "temporary zones": result.temporary}
        kinds = [kind for kind, zones in groups.items() if zones]
        lines.append(
            f"{' and '.join(kinds).capitalize()} are not masked. To mask one, accept it in "
            "nogo review."
        )
    if (held := result.held_out) and result.zones:
        lines.append(
            f"Cross-validation on {count(held['trips'], 'trip')}: zones found without their routes "
            f"would block {held['blocked']:.1%} of them by covering an end, and divert "
            f"{held['diverted']:.1%}."
        )
    if result.berth_source is not None:
        lines.append(
            f"A zone needs evidence of {result.threshold:g}, and trips that went round it. The "
            f"berth is {result.berth:.2f} m from the vehicle's centre, "
            f"{_BERTH[result.berth_source]}."
        )
    if result.rejected:
        is_blocked = any(still_blocked(result, zone) for zone in result.rejected)
        lines.append(
            "Left out, as rejected in the review: "
            f"{format_list([_at(z.centre) for z in result.rejected])}."
            f"{f' {BLOCKED}' * is_blocked}"
        )
    for finding in result.comparison or []:
        where = f"{finding['area_m2']:.1f} m² at {_at(finding['centre'])}"
        status = {
            "agrees": f"{where} agrees with the routes",
            "missing": f"it is missing a zone of {where}",
            "driven through": (
                f"{where} is driven through by {count(finding['trips_crossed'], 'trip')}"
            ),
            "no evidence": f"the routes say nothing of {where}",
        }
        lines.append(f"Existing mask: {status[finding['status']]}.")
    ends = "The mask cuts off some trip ends"
    ends = "All trip ends stay free and connected" if result.connected else ends
    lines.append(
        f"{ends}. The mask bounds the vehicle's body; keepout_centre.yaml bounds its centre."
    )
    lines.append(
        f"No evidence on {_unknown_area(result):g} m² that no route swept and too few went "
        "round: it is not known to be free."
    )
    if result.suggested_trips:
        trips = (f"{_at(t['from'])} to {_at(t['to'])}" for t in result.suggested_trips)
        lines.append(f"Trips that would reveal most: {'; '.join(trips)}.")
    return lines


def zones_json(result: Zones) -> dict[str, Any]:
    """The object that ``nogo zones --json`` prints."""
    return {
        **{name: list(map(asdict, zones)) for name, zones in attributes(result, GROUPS).items()},
        **attributes(result, FIGURES),
        "no_evidence_m2": _unknown_area(result),
        "summary": zones_sentences(result),
    }
