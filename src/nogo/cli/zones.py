"""``nogo zones``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nogo.cli import options as opt
from nogo.errors import InputError

_LOGS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".hdf5", ".tum")


def command(
    map_yaml: Annotated[
        Path,
        Argument(metavar="[MAP]", help="A Nav2 map's .yaml, or a picture. It may be left out."),
    ],
    out: opt.NeededOut,
    routes: Annotated[
        list[Path] | None,
        Argument(metavar="LOG...", help="Bags, or logs of x and y in the map's frame."),
    ] = None,
    radius: Annotated[float | None, Option(metavar="METRES", help="The vehicle's radius.")] = None,
    footprint: Annotated[
        str | None,
        Option(metavar='"[[X, Y], ...]"', help="Or its corners, as in Nav2's parameters."),
    ] = None,
    resolution: Annotated[
        float | None, Option(metavar="METRES", help="One pixel of a picture, or with no map.")
    ] = None,
    origin: Annotated[
        str | None, Option(metavar="X,Y", help="A picture's lower left corner: 0,0.")
    ] = None,
    topic: Annotated[
        str | None, Option(metavar="NAME", help="Where a bag's poses are. By default the best.")
    ] = None,
    frame: Annotated[
        str | None,
        Option(metavar="NAME", help="Declare that this frame of the logs is the map's: odom."),
    ] = None,
    map_id: Annotated[
        str | None,
        Option(metavar="NAME", help="The floor or map to use, if the logs have several."),
    ] = None,
    berth: Annotated[
        float | None,
        Option(
            metavar="METRES",
            help="How far the vehicle's centre stays from what it avoids. By default measured.",
        ),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Ignore earlier rows: seconds or an ISO date.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Ignore later rows.")] = None,
    compare: Annotated[
        Path | None, Option(metavar="MASK.yaml", help="Check an existing mask against the routes.")
    ] = None,
    merge: Annotated[
        Path | None, Option(metavar="MASK.yaml", help="Add the zones to an existing mask.")
    ] = None,
    review: Annotated[
        Path | None, Option(metavar="FILE", help="A review file, beside the one in --out.")
    ] = None,
    min_stop: Annotated[
        float, Option(metavar="SECONDS", help="Standing still this long begins a new leg.")
    ] = 2.0,
    column: opt.Column = None,
    force: Annotated[
        bool, Option("--force", help="Replace the result in --out, respecting its review.yaml.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="As --force, if the logs hold all that the last run read.")
    ] = False,
    json: opt.Json = False,
) -> None:
    """Turn bags or logs of routes into a Nav2 keep-out mask."""
    from nogo.cli import output
    from nogo.readers.formats.bag_storage import find_bags
    from nogo.report import zone_sentences
    from nogo.traffic.find import zones

    is_log = map_yaml.is_dir() or map_yaml.suffix.lower() in _LOGS or find_bags(map_yaml)
    plan, logs = (None, [map_yaml, *(routes or [])]) if is_log else (map_yaml, routes)
    if not logs:
        raise InputError(f"{map_yaml} is taken as the map. Give a bag or a log after it.")
    with output.working("Looking for detours") as update:
        result = zones(
            plan, logs, radius=radius, footprint=footprint, resolution=resolution, topic=topic,
            origin=opt.numbers("--origin", origin, "X,Y", float),
            since=since, until=until, min_stop=min_stop,
            columns=opt.column_names(column), review=review, compare=compare, merge=merge,
            berth=berth, frame=frame, map_id=map_id, out=out, force=force, resume=resume,
            progress=lambda done, total: update("Looking for detours", done, total),
        )  # fmt: skip
    if json:
        output.print_json(zone_sentences.zones_json(result))
        return
    output.say(zone_sentences.zones_sentences(result))
    hint = f" To judge each zone and write review.yaml, run: nogo report {out}"
    is_any = result.zones or result.candidates or result.temporary
    output.say([f"Saved in {out}. Look at overlay.png.{hint if is_any else ''}"])
