"""``nogo export``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from nogo.cli import options as opt


def command(
    folder: opt.Folder,
    file: Annotated[Path | None, Argument(help="The CSV file. By default DIR/moves.csv.")] = None,
    force: opt.Force = False,
) -> None:
    """Write a run's verdicts as CSV, one row for each move."""
    from nogo.cli import output
    from nogo.tabular.results.export import NAME
    from nogo.tabular.results.result import Result

    Result.load(folder).to_csv(file := file or folder / NAME, force=force)
    output.say([f"Wrote {file}"])
