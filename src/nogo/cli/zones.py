"""``nogo zones``."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from nogo.cli import options as opt
from nogo.cli import output
from nogo.errors import InputError

_LOGS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".hdf5", ".tum")


def command(
    out: opt.NeededOut,
    map_yaml: Annotated[
        Path | None,
        Argument(metavar="[MAP]", help="A Nav2 map's .yaml, or a picture. It may be left out."),
    ] = None,
    routes: Annotated[
        list[Path] | None,
        Argument(metavar="LOG...", help="Bags, or logs of x and y in the map's frame."),
    ] = None,
    radius: float | None = opt.value("The vehicle's radius.", "METRES"),
    footprint: str | None = opt.value(
        "Or its corners, as in Nav2's parameters.", '"[[X, Y], ...]"'
    ),
    resolution: float | None = opt.value("One pixel of a picture, or with no map.", "METRES"),
    origin: str | None = opt.value("A picture's lower left corner: 0,0.", "X,Y"),
    topic: opt.Topic = None,
    frame: opt.Frame = None,
    map_id: opt.MapId = None,
    berth: float | None = opt.value(
        "How far the vehicle's centre stays from what it avoids. By default measured.", "METRES"
    ),
    since: opt.Since = None,
    until: opt.Until = None,
    compare: Path | None = opt.value("Check an existing mask against the routes.", "MASK.yaml"),
    merge: Path | None = opt.value("Add the zones to an existing mask.", "MASK.yaml"),
    review: Path | None = opt.value("A review file, beside the one in --out.", "FILE"),
    min_stop: float | None = opt.value("A stop this long begins a new leg: 2.", "SECONDS"),
    nav2: str | None = opt.value("Your Nav2: humble, jazzy, kilted or rolling.", "RELEASE"),
    column: opt.Column = None,
    force: bool = opt.flag("--force", "Replace the result in --out, respecting its review.yaml."),
    resume: bool = opt.flag(
        "--resume", "Add the logs to the result in --out, with its map and options."
    ),
    json: opt.Json = False,
) -> None:
    """Turn bags or logs of routes into keep-out zones, slow zones and one-way lanes."""
    from nogo.readers.formats.bag_storage import find_bags
    from nogo.report import zone_sentences
    from nogo.traffic.find import zones

    files = [map_yaml, *(routes or [])] if map_yaml else []
    is_log = (
        not map_yaml or map_yaml.is_dir() or map_yaml.suffix.lower() in _LOGS or find_bags(map_yaml)
    )
    plan, logs = (None, files) if is_log else (map_yaml, files[1:])
    if not logs and (force or not resume):
        taken = f"{plan} is taken as the map. Give a bag or a log after it."
        raise InputError(taken if plan else "Give a bag or a log of routes.")
    with output.show_progress("Looking for detours") as update:
        result = zones(
            plan, logs, radius=radius, footprint=footprint, resolution=resolution, topic=topic,
            origin=opt.parse_numbers("--origin", origin, "X,Y", float),
            since=since, until=until, min_stop=min_stop,
            columns=opt.column_names(column), review=review, compare=compare, merge=merge,
            berth=berth, frame=frame, map_id=map_id, out=out, force=force, resume=resume,
            nav2=nav2, progress=lambda done, total: update("Looking for detours", done, total),
        )  # fmt: skip
    if json:
        output.print_json(zone_sentences.zones_json(result))
        return
    output.say(zone_sentences.zones_sentences(result))
    hint = f"To judge each zone, or to draw your own, run: nogo review {shlex.quote(str(out))}"
    output.say([f"Saved in {out}. Look at overlay.png. {hint}"])
