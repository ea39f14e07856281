"""The commands that read a stored result: explain, plan, export and report."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import nogo
from nogo.cli import options as opt
from nogo.cli import output
from nogo.errors import InputError


def explain(
    folder: opt.Folder,
    cell: str | None = opt.value("Explain the moves into this cell.", "ROW,COL"),
    state: int | None = opt.value("Explain the moves from this state, by number."),
    action: int | None = opt.value("Only this action, from --state or --cell."),
    observation: str | None = opt.value("Or the state as results print it, such as '(16, 7, 0)'."),
    step: int | None = opt.value("With a finite horizon, only this step."),
) -> None:
    """Say why a cell or a move has its verdict."""
    from nogo.tabular.results.explain import explain_cells, explain_steps
    from nogo.tabular.rules.place_values import parse_literal

    if [cell, state, observation].count(None) != 2:
        raise InputError("Give either --cell ROW,COL, --state N or --observation VALUE.")
    result, where = nogo.Result.load(folder), opt.parse_numbers("--cell", cell, "ROW,COL")
    if where is not None and action is None:
        output.say(explain_cells(result, [where]))
        return
    if where is not None:
        state = result.about.map().state(where)
    elif observation is not None:
        state = result.run.observations.find_value(parse_literal(observation))
    n, width = result.verdict.shape[-2:]
    if not (0 <= (state or 0) < n and 0 <= (action or 0) < width):
        raise InputError(f"In {folder}, states are 0 to {n - 1} and actions 0 to {width - 1}.")
    rows = list(result.run.states.rows(state, step))
    rows = [row for row in rows if result.run.known.counts.visited[row]] or rows[:1]
    actions = range(width if rows else 1) if action is None else [action]
    output.say(explain_steps(result, rows, a) for a in actions)


def plan(
    folder: opt.Folder,
    start: opt.Start = None,
    goal: opt.Goal = None,
    slip: opt.Slip = None,
    json: opt.Json = False,
) -> None:
    """Plan on a run's map under its constraints, for another start, goal or slip rate."""
    from nogo.report.cells import route_kinds

    changes = opt.map_options(start, goal, None, slip)
    with output.show_progress("Planning"):
        result = nogo.Result.load(folder)
        best = result.plan(**changes)
    grid = result.run.geometry.grid.with_ends(changes.get("start"), changes.get("goal"))
    states = grid.route(best.actions)
    arrives = states[-1] == grid.state(grid.goal)
    if json:
        cells = [list(divmod(state, grid.free.shape[1])) for state in states]
        output.print_json(
            {"route": cells, "reaches_goal": arrives, "return": best.start_value, "axes": grid.axes}
        )
        return
    output.say([output.map_drawing(route_kinds(result, grid, states), grid.top_first)])
    length = f"{len(states) - 1} moves without slips" if arrives else "No route reaches the goal"
    output.say([f"{length}; the expected return is {best.start_value:.4g}."])


def export(
    folder: opt.Folder,
    file: Annotated[Path | None, Argument(help="The CSV file. By default DIR/moves.csv.")] = None,
    force: opt.Force = False,
) -> None:
    """Write a run's verdicts as CSV, one row for each move."""
    from nogo.tabular.results.export import NAME

    nogo.Result.load(folder).to_csv(file := file or folder / NAME, force=force)
    output.say([f"Wrote {file}"])


def report(folder: opt.Folder) -> None:
    """Write DIR/report.html, one page that works offline."""
    from nogo.report.page import page
    from nogo.storage.manifest import add_to_folder

    with output.show_progress("Drawing"):
        text = page(nogo.load(folder), folder)
        with add_to_folder(folder / "report.html") as scratch:
            scratch.write_text(text, "utf-8", newline="\n")
    output.say([f"Wrote {folder / 'report.html'}"])
