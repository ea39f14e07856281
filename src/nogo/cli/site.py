"""The commands that follow ``nogo zones``: review, nav2 and check."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import nogo
from nogo.cli import options as opt
from nogo.cli import output
from nogo.errors import InputError, warn

_PICTURE, _FOR_MASKS = "check.png", Path("nogo-check")


def review(
    folder: opt.Folder,
    port: int = opt.value("On 127.0.0.1. By default any free one.", "NUMBER", 0),
    no_browser: bool = opt.flag("--no-browser", "Only print the link."),
) -> None:
    """Decide on the zones in a browser. Each decision is saved, and in the masks, at once."""
    from nogo.report.server import ReviewServer

    with output.show_progress("Opening"):
        server = ReviewServer(folder, port)
    print(
        f"Open {server.url}\nEach decision is saved in {folder} at once. Ctrl-C stops.", flush=True
    )
    # With no screen, a text browser would take over the terminal.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if has_screen and not no_browser:
        threading.Thread(target=webbrowser.open, args=[server.first_url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()


def nav2(
    folder: opt.Folder,
    parameters: Annotated[Path, Argument(metavar="PARAMS.yaml", help="Your Nav2 parameters.")],
    out: Annotated[Path, Option(metavar="FILE", help="The merged file to write.")],
    release: str | None = opt.value("humble, jazzy, kilted or rolling. By default any.", "NAME"),
) -> None:
    """Write a copy of your Nav2 parameters with the filters, and print the lines that launch it."""
    from nogo.storage.files import write_text
    from nogo.traffic.exports import nav2 as exports
    from nogo.traffic.review.updates import require_applied

    require_applied((result := nogo.Zones.load(folder)).review, folder)
    if not (folder / exports.LAUNCH).exists():
        raise InputError(
            f"{folder} has no {exports.LAUNCH}. Open it once with nogo review, which writes it."
        )
    release = exports.release_of(release) if release else result.options.get("nav2")
    text = exports.merged_parameters(parameters, release)
    if not out.exists():
        write_text(out, text)
    elif out.is_dir() or out.read_bytes() != text.encode():
        raise InputError(f"{out} exists, and was left untouched. Give --out a new name.")
    plan = result.about["map"] if result.about["map"].endswith((".yaml", ".yml")) else "MAP.yaml"
    lines = exports.commands(release, folder.resolve(), f"PATH/TO/{plan}", out.resolve())
    output.say([f"Wrote {out}. On the robot, run each of these in its own terminal:"])
    typer.echo("\n".join(lines))
    if result.one_way_zones:
        output.say(["Nav2's costmaps have no one-way filter, so they do not enforce the lanes."])


def _drawn(found: "nogo.Check", folder: Path) -> Path | None:
    """Return the picture's file. The verdict stands without one."""
    from nogo.report import checks, plots

    try:
        plots.save(checks.picture(found), folder / _PICTURE)
    except (InputError, OSError) as error:
        warn(f"No picture was written, so give --out another folder. {error}")
        return None
    return folder / _PICTURE


def check(
    rules: Annotated[
        Path, Argument(metavar="DIR", help="A result's folder, or a Nav2 mask's .yaml.")
    ],
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="New bags, routes or episodes.")],
    radius: float | None = opt.value("The vehicle's. By default the result's, or 0.", "METRES"),
    topic: opt.Topic = None,
    frame: opt.Frame = None,
    map_id: opt.MapId = None,
    since: opt.Since = None,
    until: opt.Until = None,
    features: str | None = opt.value("module:name of a continuous result's features.", "NAME"),
    column: opt.Column = None,
    out: Path | None = opt.value("The folder for check.png. By default DIR, or nogo-check.", "DIR"),
    json: opt.Json = False,
) -> None:
    """List the violations in new logs. Exit with 1 if there is any, and with 2 on bad input."""
    from nogo.readers.user_code import import_object
    from nogo.report import checks

    with output.show_progress("Checking"):
        result = nogo.load(rules) if features and rules.is_dir() else rules
        if features is not None and not isinstance(result, nogo.ContinuousResult):
            raise InputError("--features is for a continuous result. Leave it out.")
        if features is not None:
            result = result.with_features(import_object(features, "."))  # type: ignore[union-attr]
        found = nogo.check(
            result, logs, radius=radius, columns=opt.column_names(column), topic=topic, frame=frame,
            map_id=map_id, since=since, until=until,
        )  # fmt: skip
        file = _drawn(found, out or (rules if rules.is_dir() else _FOR_MASKS))
    if json:
        output.print_json(checks.as_json(found) | {"picture": file and str(file)})
    else:
        typer.echo("\n".join([*checks.sentences(found), *[f"Drawn in {file}"] * bool(file)]))
    raise typer.Exit(int(bool(found.violations)))
