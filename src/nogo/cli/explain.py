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
    observation: Annotated[
        str | None, Option(help="Or the state as results print it, such as '(16, 7, 0)'.")
    ] = None,
    step: Annotated[int | None, Option(help="With a finite horizon, only this step.")] = None,
) -> None:
    """Say why a cell or a move has its verdict."""
    from nogo.cli import output
    from nogo.tabular.results import explain
    from nogo.tabular.results.place_values import literal
    from nogo.tabular.results.result import Result

    if [cell, state, observation].count(None) != 2:
        raise InputError("Give either --cell ROW,COL, --state N or --observation VALUE.")
    result, where = Result.load(folder), opt.numbers("--cell", cell, "ROW,COL")
    if where is not None and action is None:
        output.say(explain.cells(result, [where]))
        return
    if where is not None:
        state = result.about.map().state(where)
    elif observation is not None:
        state = result.run.observations.find_value(literal(observation))
    n, width = result.verdict.shape[-2:]
    if not (0 <= (state or 0) < n and 0 <= (action or 0) < width):
        raise InputError(f"In {folder}, states are 0 to {n - 1} and actions 0 to {width - 1}.")
    rows = list(result.run.states.rows(state, step))
    rows = [row for row in rows if result.run.known.counts.visited[row]] or rows[:1]
    actions = range(width if rows else 1) if action is None else [action]
    output.say(explain.moves(result, rows, a) for a in actions)
