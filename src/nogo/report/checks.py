"""A check of new logs, in sentences, as JSON and as a picture."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nogo.checking.violations import Check, Compliance, Picture, Violation
from nogo.readers.times import format_time
from nogo.report.plots import escape_text
from nogo.report.sentences import reading_sentence
from nogo.report.words import count
from nogo.traffic.exports.overlay import BELOW, STYLES, ZONE, draw_zones, floor_axes
from nogo.traffic.result import IN_FORCE

_MARKS = {"m inside": "X", "m/s over": "^", "m the wrong way": "s"}
_DRAWN, _NAMED, _EPISODES = 500, 12, 40  # the most legs, names on a floor and rows in a picture
_RED = "#b00020"


def _noun(check: Check) -> str:
    return "trip" if check.picture else "episode"


def _headline(check: Check) -> str:
    trips = count(check.trips, _noun(check))
    if not check.violations:
        return f"No violation in {trips}."
    return f"{count(len(check.violations), 'violation')} by {check.trips_at_fault:,} of {trips}."


def _fared(rule: Compliance, noun: str) -> str:
    since = "" if rule["since"] is None else f" since {format_time(rule['since'])}"
    verdict = {
        "kept": "",
        "stray trips": " They are strays." if rule["broken_by"] > 1 else " It is a stray.",
        "one vehicle": f" One vehicle mostly breaks it{since}, and the others keep it.",
        "widely broken": f" Most break it{since}, so it may no longer hold.",
    }[rule["verdict"]]
    if rule["verdict"] == "stray trips" and 2 * rule["broken_by"] >= rule["trips"]:
        verdict = f" Too few {noun}s met it to tell strays from a rule that is gone."
    met = f"{rule['broken_by'] or 'none'} of {count(rule['trips'], noun)}"
    fared = f"broken by {met}.{verdict}" if rule["trips"] else "no trip came near."
    return f"{rule['rule'].removesuffix('.')}: {fared}"


def _violation(one: Violation, noun: str) -> str:
    who = (
        f"{noun} " * (" " not in one.trip)
        + one.trip
        + (f", vehicle {one.vehicle}" if one.vehicle else "")
    )
    when = (
        ""
        if one.time is None
        else f" at step {one.time}"
        if type(one.time) is int
        else f" at {format_time(one.time)}"
    )
    where = f" at ({one.place[0]:z.1f}, {one.place[1]:z.1f})" if one.place else ""
    size = count(int(one.size), "step") if one.unit == "steps" else f"{one.size:.2f} {one.unit}"
    return f"{who}{when}: {one.rule.removesuffix('.')}, {size}{where}"


def sentences(check: Check, *, each: bool = True) -> Iterator[str]:
    """The verdict, how each rule fared, and ``each`` violation."""
    yield _headline(check)
    yield from (reading_sentence(read, _noun(check)) for read in check.read)
    yield from check.notes
    yield from (_fared(rule, _noun(check)) for rule in check.rules)
    yield from (f"  {_violation(one, _noun(check))}" for one in check.violations if each)


def as_json(check: Check) -> dict[str, Any]:
    """The object that ``nogo check --json`` prints."""
    figures = {"trips": check.trips, "rules": check.rules, "read": check.read, "notes": check.notes}
    listed = list(map(asdict, check.violations))
    return {"violations": listed, **figures, "summary": list(sentences(check, each=False))}


def _on_floor(check: Check, picture: Picture) -> Figure:
    image = np.where(picture.free[..., None], 255, np.array([74, 79, 87])).astype(np.uint8)
    image[picture.forbidden] = (234, 174, 127)
    figure, axes = floor_axes(image, picture.frame)
    key: list[Any] = [Patch(facecolor=ZONE + "80", label="keep-out")] * bool(
        picture.forbidden.any()
    )
    for kind, name in IN_FORCE.items():
        zones = [zone for zone in picture.zones if zone.kind == kind]
        draw_zones(
            axes, zones, STYLES[name] | ({"fill": False, "hatch": None} if name == "zones" else {})
        )
        key += [Patch(**STYLES[name])] * (bool(zones) and name != "zones")
    lines = picture.lines[:: 1 + len(picture.lines) // _DRAWN]
    for k, (width, alpha) in enumerate([(0.6, 0.4), (1.8, 0.9)]):
        own = [pair[k] for pair in lines]
        axes.add_collection(
            LineCollection(own, colors=_RED, linewidths=width, alpha=alpha, zorder=4)
        )
    key += [Line2D([], [], color=_RED, label="leg that breaks a rule")] * bool(lines)
    for unit, marker in _MARKS.items():
        if places := [one.place for one in check.violations if one.place and one.unit == unit]:
            label = f"worst place ({unit})"
            key += axes.plot(
                *np.transpose(places), marker, color="black", mec="white", label=label, zorder=6
            )
    for one in check.violations if len(check.violations) <= _NAMED else []:
        text, (x, y) = escape_text(f"{one.trip}: {one.size:g}"), one.place or (0, 0)
        axes.annotate(text, (x, y), (6, 6), textcoords="offset points", fontsize=8, zorder=7)
    figure.legend(handles=key, loc=BELOW, ncols=4, frameon=False, fontsize=9)
    return figure


def _by_episode(check: Check) -> Figure:
    names = list(dict.fromkeys(one.trip for one in check.violations))[:_EPISODES]
    figure = Figure((9, 2 + 0.2 * len(names)), layout="constrained")
    axes, shown = figure.subplots(), [one for one in check.violations if one.trip in names]
    for rule in dict.fromkeys(one.rule for one in shown):
        own = [one for one in shown if one.rule == rule]
        rows, sizes, times = zip(*((names.index(v.trip), v.size, v.time) for v in own), strict=True)
        axes.barh(rows, sizes, left=times, label=escape_text(rule))
    axes.set_yticks(range(len(names)), list(map(escape_text, names)))
    axes.set(
        xlabel="step or time",
        ylabel="episode" + f" (the first {_EPISODES})" * (check.trips_at_fault > _EPISODES),
    )
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    if shown:
        figure.legend(loc=BELOW, frameon=False, fontsize=9)
    return figure


def picture(check: Check) -> Figure:
    """The violations on their floor, or along their episodes."""
    figure = _on_floor(check, check.picture) if check.picture else _by_episode(check)
    figure.axes[0].set_title(_headline(check))
    return figure
