"""A zones result, in sentences and as JSON."""

from dataclasses import asdict
from typing import Any

from nogo.readers import times
from nogo.report.sentences import reading_sentence
from nogo.report.words import count, format_list
from nogo.storage.records import attributes
from nogo.traffic.result import FIGURES, GROUPS, Zones
from nogo.traffic.zone import Zone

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


def zone_sentence(zone: Zone, kind: str = "Zone") -> str:
    """One zone, candidate or temporary zone with its evidence."""
    accepted = ", masked by your review" if zone.accepted else ""
    text = f"{kind} {zone.id} at {_at(zone.centre)}, {zone.area_m2:.1f} m²{accepted}: "
    if zone.legs_expected is not None:
        strength = "" if zone.evidence is None else f" (evidence {zone.evidence:.0f})"
        expected = count(round(zone.legs_expected), "leg")
        text += f"{expected} expected and {zone.legs_seen:,} seen{strength}. "
    lost = f"{zone.metres_lost:,.{int(zone.metres_lost < 10)}f}"
    routes = zone.routes_detoured
    few = f" on {count(routes, 'route')}" if routes and routes < zone.trips_detoured else ""
    text += (
        f"{count(zone.trips_detoured, 'trip')}{few} went round it and lost {lost} m; "
        f"{zone.trips_crossed or 'none'} crossed it."
    )
    if zone.first_evidence is not None and zone.last_evidence is not None:
        first, last = map(times.format_time, (zone.first_evidence, zone.last_evidence))
        period = f"from {first} to {last}"
        text += f" {'Kept out of only' if kind == 'Temporary zone' else 'Evidence'} {period}."
    return text + (f" {_DOUBTS[zone.doubt]}" if zone.doubt else "")


def findings(result: Zones) -> list[tuple[str, Zone]]:
    """The zones, candidates and temporary zones, each with the name of its kind."""
    groups = result.zones, result.candidates, result.temporary
    kinds = zip(("Zone", "Candidate", "Temporary zone"), groups, strict=True)
    return [(kind, zone) for kind, zones in kinds for zone in zones]


def _unknown_area(result: Zones) -> float:
    return round(float(result.no_evidence.sum()) * result.drawing.frame.resolution**2, 1)


def zones_sentences(result: Zones, *, each: bool = True) -> list[str]:
    """The zones, the checks, and what is still unknown."""
    legs = "" if result.legs is None else f" in {count(result.legs, 'leg')}"
    if result.distinct_routes is not None:
        legs += f", on {count(result.distinct_routes, 'distinct route')}"
    why = "" if result.why_none is None else f" {_WHY_NONE[result.why_none]}"
    found = count(len(result.zones), "keep-out zone")
    lines = [f"{found} from {count(result.trips, 'trip')}{legs}.{why}"]
    lines += map(reading_sentence, result.read or [])
    lines += [zone_sentence(zone, kind) for kind, zone in findings(result) if each]
    if result.candidates or result.temporary:
        groups = {"candidates": result.candidates, "temporary zones": result.temporary}
        kinds = [kind for kind, zones in groups.items() if zones]
        lines.append(
            f"{' and '.join(kinds).capitalize()} are not masked. To mask one, accept it on the "
            "report's page, or set its keep to true in review.yaml, and run again with --resume."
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
        still = " The merged mask still blocks what it has painted there."
        lines.append(
            "Left out, as rejected in the review: "
            f"{format_list([_at(z.centre) for z in result.rejected])}."
            f"{still if result.about.get('merged') else ''}"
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
        f"{ends}. The mask bounds the vehicle's body; give Nav2 keepout_centre.yaml, which bounds "
        "its centre."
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
