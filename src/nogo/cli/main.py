"""The entry point. Commands import what they need when they run, so ``--help`` is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from nogo import __version__
from nogo.cli import compare, infer, learn, reproduce, results, site, zones
from nogo.errors import InputError, MissingExtraError

_YOUNG_OBJECTS = 1_000_000  # between searches for garbage, so that the imports set off none

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (infer, learn, zones, compare, reproduce):
    app.command(module.__name__.rpartition(".")[2])(module.command)
for command in (
    site.review,
    site.nav2,
    site.check,
    results.explain,
    results.plan,
    results.export,
    results.report,
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"nogo {__version__}")
        raise typer.Exit


@app.callback()
def _nogo(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the constraints that an expert obeys but nobody wrote down."""


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input gets one message and exit code 2."""
    if arguments is None:  # the process is ours, and what it imports lives to the end
        gc.set_threshold(_YOUNG_OBJECTS)
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="nogo")
    except (InputError, MissingExtraError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        cure = "Check the path, its permissions and the free space."
        typer.echo(f"Error: {where}{error.strerror or error}. {cure}", err=True)
        sys.exit(2)
