"""``nogo learn``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nogo.cli import options as opt


def command(
    problem: Annotated[
        str, Argument(help="A built-in gridworld, a map file, or a Gymnasium id with a table P.")
    ],
    demos: Annotated[Path, Argument(help="The log: CSV, TSV, Parquet, JSON Lines or Minari.")],
    goals: Annotated[
        str,
        Option(help="model: all episodes seek the problem's goal; ends: each its own last state."),
    ] = "auto",
    min_gain: Annotated[float, Option(help="The log-likelihood that a constraint must add.")] = 3.0,
    column: opt.Column = None,
    gamma: opt.Gamma = None,
    start: opt.Start = None,
    goal: opt.Goal = None,
    slip: opt.Slip = None,
    out: opt.Out = None,
    force: opt.Force = False,
    json: opt.Json = False,
) -> None:
    """Learn constraints from recorded episodes."""
    from dataclasses import replace

    from nogo.cli import output
    from nogo.logs.learn import learn
    from nogo.report import summaries
    from nogo.report.cells import kinds_of
    from nogo.storage.lock import claimed
    from nogo.worlds.named import named_model

    with output.working("Learning"), claimed(out, ["result.png"], force=force):
        model, has_goal = named_model(problem, gamma, **opt.map_options(start, goal, None, slip))
        goals = goals if has_goal or goals != "auto" else "ends"
        result = learn(
            model, demos, goals=goals, min_gain=min_gain, columns=opt.column_names(column)
        )
        result = replace(result, about=replace(result.about, name=Path(problem).name))
        if out is not None:
            from nogo.report import figures, plots

            result.save(out, force=True)
            plots.save(figures.verdict_figure(result), out / "result.png")
    if json:
        output.print_json(summaries.learned_json(result))
        return
    if result.about.grid is not None:
        output.say([output.map_drawing(kinds_of(result), result.about.map().top_first)])
    output.say(summaries.learned_sentences(result))
