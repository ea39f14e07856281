"""`nogo.zones`: from a floor and recorded routes to the zones of a site."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from nogo.errors import InputError, number_in, warn
from nogo.readers.nav2 import Map, read_nav2
from nogo.readers.routes.copies import SAME_PLACE
from nogo.readers.routes.read import Routes, read_routes
from nogo.readers.yaml_files import yaml_text
from nogo.storage.files import PathLike, holds_files
from nogo.storage.lock import lock_folder
from nogo.traffic.assembly import assemble
from nogo.traffic.exports.nav2 import release_of
from nogo.traffic.floor import dilation
from nogo.traffic.result import BOUNDS, FILES, Inputs, Zones
from nogo.traffic.review.updates import read_review
from nogo.traffic.scene import plan_of, vehicle_of
from nogo.traffic.settings import ZoneSettings
from nogo.traffic.sources import Sources

_USUAL = asdict(ZoneSettings())  # only other settings are stored, so that later defaults apply
USUAL_STOP = 2.0  # seconds
_STEPS_AHEAD = 6  # the search does not know its length, so the bar assumes a usual remainder


def _check_included(earlier: Zones, routes: Routes, out: object) -> None:
    """A result that was stored without its logs needs them again, or its zones would be lost."""
    rows = KDTree(np.vstack([log.points for log in routes.logs]))
    found = rows.query([line[0] for line in earlier.drawing.lines])[0] < SAME_PLACE
    if len(routes.names) < earlier.trips or found.mean() < 1 / 2:
        raise InputError(
            f"{out} holds zones from {earlier.trips:,} trips, and an older nogo stored them "
            "without their logs. Give the earlier logs with the new ones this once, or replace "
            "the zones with --force (force=True)."
        )


def _result_in(folder: PathLike | None) -> Zones | None:
    with suppress(InputError):
        return None if folder is None else Zones.load(folder)
    return None


def _learned_part(path: Path, mask: Map | None) -> Map | None:
    """Return what nogo learned of a mask that it wrote. Its result, if at hand, tells the rest."""
    if mask is None or not yaml_text(path).startswith(f"# {BOUNDS}"):
        return None
    beside = _result_in(path.parent)
    if beside is None or beside.drawing.frame != mask.frame:
        return mask
    reach = (
        (mask.occupied >= beside.centre_mask).all() * beside.vehicle.reach / mask.frame.resolution
    )
    painted = beside.mask & False if (own := beside.drawing.painted) is None else own
    learned = dilation(beside.mask, reach) & ~dilation(painted, reach)
    return replace(mask, occupied=mask.occupied & learned)


def _options(given: dict[str, Any], stored: dict[str, Any], has_map: bool) -> dict[str, Any]:
    """The ``given`` options, and the ``stored`` ones that they do not replace."""
    given = {name: value for name, value in given.items() if value is not None}
    replaced = ["radius", "footprint"] * bool({"radius", "footprint"} & given.keys())
    replaced += ["resolution"] * has_map
    return {name: value for name, value in stored.items() if name not in replaced} | given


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
    min_stop: float | None = None,
    review: PathLike | None = None,
    compare: PathLike | None = None,
    merge: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Callable[[int, int], object] | None = None,
    frame: str | None = None,
    map_id: str | None = None,
    resume: bool = False,
    settings: ZoneSettings | None = None,
    nav2: str | None = None,
) -> Zones:
    """Find the floor that drivers stay off, slow down on, or cross in only one direction.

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
        min_stop: the seconds of standing still that count as a stop, where a new leg begins; by
            default 2.
        review: a review file whose decisions to respect, beside those of the one in ``out``.
        compare: an existing mask to check against the routes.
        merge: an existing mask to add the zones to. Nothing painted is removed.
        out: a folder to save the result in.
        force: replace the result in ``out``.
        progress: called with the steps done, and an estimate of the steps in all.
        frame: declares that this frame of the logs is the same as the map's, such as "odom".
        map_id: the floor or map to use, where the logs have several.
        resume: add the routes to those of the result in ``out``. The map, the masks and the
            options that are not given are that result's, and the list of routes may be empty.
        settings: the numbers of the method, if not the usual ones.
        nav2: the release that the parameters are written for: "humble", "jazzy", "kilted" or
            "rolling". By default they suit all.

    Returns:
        The zones with their evidence, and the mask.

    Raises:
        InputError: the map or a log cannot be used. The message names the place and the cure.

    >>> zones(None, {"x": np.arange(40) / 4, "y": np.zeros(40)}, radius=0.3).why_none
    'too few legs'
    """
    steps = itertools.count(1)

    def tick(ahead: int = _STEPS_AHEAD) -> None:
        if progress is not None:
            progress(done := next(steps), done + ahead)

    if not isinstance(settings, ZoneSettings | None):
        raise InputError(f"The settings are {settings!r}. Give a nogo.ZoneSettings.")
    given = {
        "radius": radius, "footprint": footprint, "resolution": resolution, "topic": topic,
        "berth": berth, "min_stop": min_stop, "frame": frame, "map_id": map_id,
        "nav2": nav2 and release_of(nav2),
        "since": since, "until": until, "columns": columns and dict(columns),
        "settings": settings and dict(sorted(asdict(settings).items() - _USUAL.items())),
    }  # fmt: skip
    cure = "pass --resume (resume=True) to add to them, or --force (force=True) to replace them"
    with lock_folder(out, FILES, force=force or resume, cure=cure):
        is_resumed = resume and not force and out is not None and holds_files(out)
        earlier = Zones.load(out) if out and is_resumed else None
        stored = (earlier and earlier.sources) or Sources(None, None, None, None, [], {})
        if not stored.logs and isinstance(routes, list) and not routes and resume:
            raise InputError(f"{out} holds no logs to resume from. Give the map and the logs.")
        options = _options(given, stored.options, map_yaml is not None)
        vehicle = vehicle_of(options.get("radius"), options.get("footprint"))
        if "berth" in options:
            number_in("berth, from the vehicle's centre,", options["berth"], vehicle.radius, 30)
        stop = number_in("min_stop", options.get("min_stop", USUAL_STOP), 0, np.inf, "()")
        if map_yaml is None and stored.plan is not None and resolution is not None:
            raise InputError(f"The map in {out} has its own resolution. Leave that option out.")
        plan = plan_of(map_yaml, options.get("resolution"), origin) or stored.plan
        decisions = read_review(out, review)
        window = options.get("since"), options.get("until")
        read = read_routes(
            routes, plan, options.get("columns"), window, stop, options.get("frame"),
            options.get("map_id"), stored.logs, topic=options.get("topic"), progress=tick,
        )  # fmt: skip
        if stored.logs and until is None and "until" in options and not read.read[-1]["rows"]:
            name = read.read[-1]["log"]
            warn(f"{name} is not used, since {out} was made with --until. Give a later one.")
        if earlier is not None and earlier.sources is None:
            _check_included(earlier, read, out)
        old, base = (
            kept if path is None else read_nav2(path, is_mask=True)
            for path, kept in ((compare, stored.compare), (merge, stored.merge))
        )
        names = {"map": map_yaml, "merged": merge}
        options |= {key: Path(path).name for key, path in names.items() if path is not None}
        options |= {key: str(options[key]) for key in ("since", "until") if key in options}
        if vehicle.footprint:
            options["footprint"] = vehicle.footprint
        about: Inputs = {
            "map": options.get("map", "no map"),
            "since": options.get("since"),
            "until": options.get("until"),
            "min_stop": stop,
            "merged": options.get("merged"),
        }
        inherited = stored.inherited if merge is None else _learned_part(Path(merge), base)
        sources = Sources(plan, old, base, inherited, read.logs, options)
        result = assemble(
            sources, vehicle, read, decisions, about, earlier or _result_in(out), tick
        )
        if out is not None:
            result.save(out, force=True)
    tick(0)
    return result
