"""``nogo explain``."""

from typing import Annotated

from typer import Option

from nogo.cli import options as opt
from nogo.errors import InputError


def command(
    folder: opt.Folder,
    cell: Annotated[
        str | None, Option(metavar="ROW,COL", help="Explain the moves into this cell.")
    ] = None,
    state: Annotated[
        int | None, Option(help="Explain the moves from this state, by number.")
    ] = None,
    action: Annotated[int | None, Option(help="Only this action, from --state or --cell.")] = None,
) -> None:
    """Say why a cell or a move has its verdict."""
    from nogo.cli import output
    from nogo.results import explain
    from nogo.results.result import Result

    if (cell is None) == (state is None):
        raise InputError("Give either --cell ROW,COL or --state N.")
    result, where = Result.load(folder), opt.numbers("--cell", cell, "ROW,COL")
    if where is not None and action is None:
        output.say([explain.cell(result, where)])
        return
    state = result.about.map().state(where) if state is None else state
    n, width = result.verdict.shape
    if not (0 <= state < n and 0 <= (action or 0) < width):
        raise InputError(f"In {folder}, states are 0 to {n - 1} and actions 0 to {width - 1}.")
    output.say(
        explain.move(result, state, a) for a in (range(width) if action is None else [action])
    )
