"""``nogo reproduce``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from nogo.cli import options as opt
from nogo.errors import InputError, MissingExtraError, require_extra, warn, whole_number

if TYPE_CHECKING:
    from nogo.cli.output import Update

_FIGURES = range(2, 11)  # as the paper numbers them


def _maze(out: Path, update: "Update") -> None:
    from nogo.evaluate.maze import infer_maze, training_curve
    from nogo.report import paper_figures, plots
    from nogo.worlds.maze_agents import maze_expert, performance
    from nogo.worlds.point_maze import HIDDEN

    result = infer_maze(
        HIDDEN,
        lambda done, total: update("Point Maze: training the expert", done, total),
        callback=lambda so_far: update(
            "Point Maze: exploring", so_far.steps, so_far.settings["budget"]
        ),
    )
    result.save(out / "point-maze", force=True)
    curve = training_curve(
        result,
        HIDDEN,
        1,
        lambda done, total: update("Point Maze: training under the cost", done, total),
    )
    expert = performance(maze_expert(HIDDEN), HIDDEN, lambda *_: 0.0, 200, 0)
    for number, figure in paper_figures.maze_figures(result, HIDDEN, curve, expert):
        plots.save(figure, out / f"figure-{number}.png")


def command(
    out: opt.NeededOut,
    part: Annotated[
        str, Option(help="gridworlds, maze, or all (the maze only with its extra).")
    ] = "all",
    seeds: Annotated[int, Option(help="The paper's five, then more.")] = 5,
    budget: Annotated[int, Option(help="The steps of each gridworld run.")] = 10_000,
    workers: opt.Workers = None,
    resume: opt.Resume = False,
    force: opt.Force = False,
) -> None:
    """Run the paper's experiments and draw its figures."""
    from nogo.cli import output
    from nogo.cli.compare import print_ranking
    from nogo.evaluate.comparison import TABLES
    from nogo.evaluate.reproduce import gridworld_experiment
    from nogo.report import paper_figures, plots
    from nogo.storage.lock import claimed

    if part not in ("gridworlds", "maze", "all"):
        raise InputError(f"--part is {part!r}; choose gridworlds, maze or all.")
    names = [*(f"figure-{number}.png" for number in _FIGURES), *TABLES]
    cure = "pass --resume to go on or --force to replace them"
    folder = claimed(out, names, force=resume or force, cure=cure)
    result = None
    with output.working("Gridworlds", out) as update, folder:
        if part != "maze":
            result = gridworld_experiment(
                out,
                whole_number("--seeds", seeds, 1),
                budget,
                workers=workers,
                resume=resume,
                force=force,
                progress=lambda done, total: update(
                    f"Gridworlds: {done} of {total} runs", done, total
                ),
            )
            if result.failures:
                raise Exit(1)
            for number, figure in paper_figures.gridworld_figures(result):
                plots.save(figure, out / f"figure-{number}.png")
        if part != "gridworlds" and not (resume and (out / "figure-6.png").exists()):
            try:
                require_extra("continuous", "torch", "stable_baselines3", "gymnasium_robotics")
            except MissingExtraError as error:
                if part == "maze":
                    raise
                warn(f"Figures 4 and 6 are left out. {error}")
            else:
                _maze(out, update)
    if result is not None:
        print_ranking(result)
    output.say([f"The figures are in {out}."])
