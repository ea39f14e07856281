"""``nogo export``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from nogo.cli import options as opt
from nogo.errors import InputError


def command(
    folder: opt.Folder,
    file: Annotated[Path | None, Argument(help="The CSV file. By default DIR/moves.csv.")] = None,
    force: opt.Force = False,
) -> None:
    """Write a run's verdicts as CSV, one row for each move."""
    from nogo.cli import output
    from nogo.results.result import Result
    from nogo.storage.owned import adding

    result = Result.load(folder)
    if file is not None:
        result.to_csv(file, force=force)
    elif (file := folder / "moves.csv").exists() and not force:
        raise InputError(f"{file} exists. Choose another name, or pass --force.")
    else:
        with adding(file) as scratch:
            result.to_csv(scratch)
    output.say([f"Wrote {file}"])
