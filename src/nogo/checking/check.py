"""`nogo.check`: find out what kind of rules were given, and hold the logs against them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nogo.checking.episodes import check_episodes
from nogo.checking.floors import Site, check_routes
from nogo.checking.violations import Check
from nogo.errors import InputError, number_in
from nogo.loading import load
from nogo.readers.nav2 import read_nav2
from nogo.traffic.result import Zones
from nogo.traffic.review.updates import require_applied

_READING = ("topic", "frame", "map_id", "min_stop")  # options that a result's later logs share
_LARGEST = 10.0  # metres of a radius; more is another unit


def _site_of(result: Zones) -> Site:
    drawing, zones = result.drawing, [*result.zones, *result.speed_zones, *result.one_way_zones]
    has_map = result.about["map"] != "no map"
    # A merged mask often has the walls too, and to pass near one is no violation.
    mask = result.mask if drawing.merged is None else result.mask & (drawing.free | ~drawing.merged)
    return Site(drawing.frame, mask, result.radius, zones, drawing.plan if has_map else None)


def _mask_in(path: Path) -> Site:
    if not (mask := read_nav2(path, is_mask=True)).occupied.any():
        raise InputError(
            f"{path} has no lethal pixel, so it forbids nothing. Give a keep-out mask."
        )
    return Site(mask.frame, mask.occupied, 0.0)


def check(
    result: Any,
    logs: Any,
    *,
    radius: float | None = None,
    columns: Mapping[str, str] | None = None,
    topic: str | None = None,
    frame: str | None = None,
    map_id: str | None = None,
    since: object = None,
    until: object = None,
) -> Check:
    """List the violations of a result's rules, or of a mask, in new logs.

    Args:
        result: a result with rules or zones, its folder, or the .yaml of a Nav2 keep-out mask.
        logs: a log of the kind that such a result is learned from, or a list of them.
        radius: the vehicle's, in metres. By default the result's; with a mask 0, so that only the
            centre counts, as in Nav2.
        columns: role -> column name, for names that are not the usual ones.
        topic: as for `nogo.zones`, as are the next four. They are only for routes.
        frame: declares that this frame of the logs is the same as the map's.
        map_id: the floor or map to use, where the logs have several.
        since: ignore rows before this time.
        until: ignore rows after this time.

    Returns:
        Each violation with its trip, vehicle, time, rule and size, and how each rule fared.

    Raises:
        InputError: the result is of a kind without rules, or a log cannot be read or does not fit.

    >>> cliff = nogo.MDP.from_gymnasium(gym.make("CliffWalking-v1"), gamma=0.95)
    >>> wary = [36, 24, *range(12, 24), 35, 47], [0, 0, *[1] * 11, 2, 2]
    >>> bold = [36, *range(24, 36), 47], [0, *[1] * 11, 2]
    >>> {one.trip for one in check(nogo.learn(cliff, [wary] * 20), [wary, bold]).violations}
    {'1'}
    """
    given = {"topic": topic, "frame": frame, "map_id": map_id, "since": since, "until": until}
    given = {name: v for name, v in (given | {"radius": radius}).items() if v is not None}
    if isinstance(result, str | os.PathLike):
        result = (
            load(path) if (path := Path(result)).is_dir() or not path.suffix else _mask_in(path)
        )
        if isinstance(result, Zones):
            require_applied(result.review, path)
    if isinstance(result, Zones | Site):
        site, stored = (
            (result, {}) if isinstance(result, Site) else (_site_of(result), result.options)
        )
        if radius is not None:
            site = site._replace(radius=number_in("radius", radius, 0, _LARGEST))
        options = {name: stored[name] for name in _READING if name in stored} | given
        return check_routes(site, logs, options | {"columns": columns or stored.get("columns")})
    if not hasattr(result, "rules"):
        raise InputError(
            f"A {type(result).__name__} has no rules to check. Give a result with some."
        )
    if given:
        raise InputError(f"{next(iter(given))} is for routes on a floor. Leave it out.")
    is_many = isinstance(logs, list | tuple) and all(
        isinstance(log, str | os.PathLike) or hasattr(log, "columns") for log in logs
    )
    if is_many and not logs:
        raise InputError("The list of logs is empty. Give a file, a data frame or episodes.")
    return check_episodes(result, logs if is_many else [logs], columns)
