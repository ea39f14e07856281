"""``nogo plan``."""

from nogo.cli import options as opt


def command(
    folder: opt.Folder,
    start: opt.Start = None,
    goal: opt.Goal = None,
    slip: opt.Slip = None,
    json: opt.Json = False,
) -> None:
    """Plan on a run's map under its constraints, for another start, goal or slip rate."""
    from nogo.cli import output
    from nogo.report.cells import route_kinds
    from nogo.tabular.results.result import Result

    changes = opt.map_options(start, goal, None, slip)
    with output.working("Planning"):
        result = Result.load(folder)
        best = result.plan(**changes)
    grid = result.run.geometry.grid.moved(changes.get("start"), changes.get("goal"))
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
