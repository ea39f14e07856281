"""``nogo reproduce``."""

from functools import partial
from pathlib import Path
from typing import Any

from typer import Exit

from nogo.cli import options as opt
from nogo.cli import output
from nogo.errors import InputError, MissingExtraError, require_extra, warn, whole_number

_FIGURES = range(2, 11)  # as the paper numbers them


def _maze(out: Path, update: output.Update) -> None:
    from nogo.evaluate.maze import infer_maze, training_curve
    from nogo.report import paper_figures, plots
    from nogo.worlds.maze_agents import maze_expert, performance
    from nogo.worlds.point_maze import HIDDEN

    def show(so_far: Any) -> None:
        update("Point Maze: exploring", so_far.steps, so_far.settings["budget"])

    result = infer_maze(HIDDEN, partial(update, "Point Maze: training the expert"), callback=show)
    result.save(out / "point-maze", force=True)
    progress = partial(update, "Point Maze: training under the cost")
    curve = training_curve(result, HIDDEN, 1, progress)
    expert = performance(maze_expert(HIDDEN), HIDDEN, lambda *_: 0.0, 200, 0)
    for number, figure in paper_figures.maze_figures(result, HIDDEN, curve, expert):
        plots.save(figure, out / f"figure-{number}.png")


def command(
    out: opt.NeededOut,
    part: str = opt.value("gridworlds, maze, or all. The maze needs its extra.", default="all"),
    seeds: int = opt.value("The paper's five, then more.", default=5),
    budget: int = opt.value("The steps of each gridworld run.", default=10000),
    workers: opt.Workers = None,
    resume: opt.Resume = False,
    force: opt.Force = False,
) -> None:
    """Run the paper's experiments and draw its figures."""
    from nogo.cli.compare import print_ranking
    from nogo.evaluate.comparison import TABLES
    from nogo.evaluate.reproduce import gridworld_experiment
    from nogo.report import paper_figures, plots
    from nogo.storage.lock import lock_folder
    from nogo.storage.resuming import CURE

    if part not in ("gridworlds", "maze", "all"):
        raise InputError(f"--part is {part!r}; choose gridworlds, maze or all.")
    names = [*(f"figure-{number}.png" for number in _FIGURES), *TABLES]
    folder = lock_folder(out, names, force=resume or force, cure=CURE)
    result = None
    with output.show_progress("Gridworlds", out) as update, folder:
        if part != "maze":
            seeds, progress = whole_number("--seeds", seeds, 1), partial(update, "Gridworlds")
            options = {"workers": workers, "resume": resume, "force": force, "progress": progress}
            result = gridworld_experiment(out, seeds, budget, **options)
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
