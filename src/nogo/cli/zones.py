"""``nogo zones``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nogo.cli import options as opt


def command(
    map_yaml: Annotated[Path, Argument(metavar="MAP.yaml", help="A Nav2 map.")],
    routes: Annotated[list[Path], Argument(help="Logs of x and y in the map's frame.")],
    radius: Annotated[float, Option(metavar="METRES", help="The vehicle's radius.")],
    out: opt.NeededOut,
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
        Path | None, Option(metavar="FILE", help="A review file other than the one in --out.")
    ] = None,
    min_stop: Annotated[
        float, Option(metavar="SECONDS", help="Standing still this long begins a new leg.")
    ] = 2.0,
    column: opt.Column = None,
    force: Annotated[
        bool,
        Option("--force", "--resume", help="Run again into --out, respecting its review.yaml."),
    ] = False,
    json: opt.Json = False,
) -> None:
    """Turn a Nav2 map and recorded routes into a keep-out mask."""
    from nogo.cli import output
    from nogo.floors.find import zones
    from nogo.report import zone_sentences

    with output.working("Looking for detours") as update:
        result = zones(
            map_yaml, routes, radius=radius, since=since, until=until, min_stop=min_stop,
            columns=opt.column_names(column), review=review, compare=compare, merge=merge,
            berth=berth, out=out, force=force,
            progress=lambda done, total: update("Looking for detours", done, total),
        )  # fmt: skip
    if json:
        output.print_json(zone_sentences.zones_json(result))
        return
    output.say(zone_sentences.zones_sentences(result))
    review_hint = ", and reject any wrong zone in review.yaml" if result.zones else ""
    output.say([f"Saved in {out}. Look at overlay.png{review_hint}."])
