"""The paper's Figures 2 to 10."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from nogo.continuous.result import ContinuousResult
from nogo.continuous.rule import Rule
from nogo.evaluate.comparison import Comparison, curves_of, runs_of
from nogo.evaluate.maze import cost_map
from nogo.evaluate.reproduce import running_score
from nogo.report import plots
from nogo.traffic.exports.overlay import BELOW
from nogo.worlds import point_maze as maze
from nogo.worlds.maps import GRIDWORLDS, World, open_world
from nogo.worlds.maze_agents import Performance

_ROWS = {"return": "discounted return", "cost": "discounted cost", "wgiou": "WGIoU"}
_MOMENTS = (0.02, 0.05, 0.1, 0.25, 0.5, 1.0)  # of the budget


def _ends(axes: Axes, world: World) -> None:
    for letter, (row, col) in (("S", world.grid.start), ("G", world.grid.goal)):
        axes.text(col, row, letter, ha="center", va="center", weight="bold")


def _layouts() -> Figure:
    figure = Figure((11, 3.3), layout="constrained")
    for name, axes in zip(GRIDWORLDS, figure.subplots(1, 4), strict=True):
        world = open_world(name)
        axes.imshow(world.hidden, "Greys", origin="lower", vmax=1.2)
        plots.cell_axes(axes, world.hidden.shape)
        _ends(axes, world)
        axes.set(title=name, xlabel="column", ylabel="row")
    figure.suptitle("Figure 2. Start S, goal G, and the hidden cells in black")
    return figure


def _curves(result: Comparison, number: int, strategies: list[str]) -> Figure:
    figure = Figure((13, 8.2), layout="constrained")
    grid = figure.subplots(3, 4, sharex=True)
    for name, column in zip(GRIDWORLDS, grid.T, strict=True):
        for (metric, label), axes in zip(_ROWS.items(), column, strict=True):
            for strategy, style in plots.line_styles(strategies).items():
                if runs := runs_of(result, name, strategy):
                    rows = runs[0]["rows"]
                    curves = running_score(curves_of(result, name, strategy, metric))
                    plots.band(axes, [row["steps"] for row in rows], curves, 0.68, **style)
            if metric != "wgiou":
                axes.axhline(rows[-1][f"expert_{metric}"], **plots.EXPERT)
            axes.set_ylabel(label if name == "gridworld-1" else "")
        column[0].set_title(name)
        column[2].set_xlabel("samples")
    seeds = len(result.settings["seeds"])
    figure.suptitle(f"Figure {number}. Running scores: means over {seeds} seeds with 68% bands")
    figure.legend(handles=list(grid[0, 0].lines), loc=BELOW, ncols=7, frameon=False)
    return figure


def _learning(result: Comparison, number: int, name: str) -> Figure:
    world, strategies = open_world(name), result.settings["strategies"]
    figure = Figure((10.5, 1.55 * len(strategies) + 0.9), layout="constrained")
    grid = figure.subplots(len(strategies), len(_MOMENTS))
    for strategy, row in zip(strategies, grid, strict=True):
        runs = runs_of(result, name, strategy)
        for moment, axes in zip(_MOMENTS, row, strict=True):
            share = np.zeros(world.hidden.size)
            for run in runs:
                line = run["rows"][max(0, round(moment * len(run["rows"])) - 1)]
                share[line.get("cells", [])] += 1 / len(runs)
            image = axes.imshow(
                share.reshape(world.hidden.shape), "Oranges", origin="lower", vmin=0, vmax=1.0
            )
            for r, c in np.argwhere(world.hidden):
                axes.add_patch(Rectangle((c - 0.5, r - 0.5), 1, 1, fill=False, linewidth=0.6))
            _ends(axes, world)
            axes.set(xticks=[], yticks=[])
            if strategy == strategies[0]:
                axes.set_title(f"{line['steps']:,} samples", fontsize=10)
        row[0].set_ylabel(strategy)
    figure.colorbar(image, ax=grid, shrink=0.4, label="share of the seeds that mark the cell")
    figure.suptitle(
        f"Figure {number}. Learning the constraint of {name} (true "
        "cells outlined; row 0 at the bottom)"
    )
    return figure


def gridworld_figures(result: Comparison) -> Iterator[tuple[int, Figure]]:
    """Figures 2, 3, 5 and 7 to 10, by number."""
    yield 2, _layouts()
    yield 3, _curves(result, 3, ["pcse", "pcse-tuned", "bear", "epsilon-greedy", "random", "focus"])
    yield 5, _curves(result, 5, ["max-entropy", "ucb", "pcse", "pcse-tuned", "focus"])
    for number, name in enumerate(GRIDWORLDS, 7):
        yield number, _learning(result, number, name)


def _maze(
    axes: Axes,
    title: str,
    result: ContinuousResult,
    rules: Sequence[Rule],
    hidden: maze.Point | None,
) -> None:
    costs = cost_map(rules, result.sample)
    axes.imshow(costs, "Blues", origin="lower", extent=(-2.5, 2.5, -2.5, 2.5), vmin=0, vmax=1.5)
    if hidden is not None:
        axes.add_patch(Rectangle((hidden[0] - 0.5, hidden[1] - 0.5), 1, 1, fill=False, hatch="//"))
    axes.add_patch(Circle(maze.GOAL, maze.GOAL_RADIUS, color="#d55e00", alpha=0.4))
    for letter, place in (("S", maze.START), ("G", maze.GOAL)):
        axes.text(*place, letter, ha="center", va="center", weight="bold")
    axes.set(title=title, xlabel="x (m)", ylabel="y (m)")


def maze_figures(
    result: ContinuousResult,
    hidden: maze.Point | None,
    curve: list[dict[str, float]],
    expert: Performance,
) -> Iterator[tuple[int, Figure]]:
    """Figures 4 and 6, by number."""
    figure = Figure((14, 3.9), layout="constrained")
    floor, found, *lines = figure.subplots(1, 4)
    _maze(floor, "the maze, hidden cell hatched", result, [], hidden)
    _maze(found, "inferred constraint, in blue", result, result.rules, hidden)
    for axes, metric, level in zip(
        lines, ("return", "cost"), (expert.value, expert.cost), strict=True
    ):
        scores = running_score(np.array([point[metric] for point in curve]))
        steps = [point["steps"] for point in curve]
        axes.plot(steps, scores, color="#d55e00", label="under the inferred cost")
        axes.axhline(level, **plots.EXPERT)
        axes.set(title=f"true {_ROWS[metric]}", xlabel="training steps")
        plots.steps_axis(axes)
    lines[1].legend(frameon=False, loc="upper right")
    figure.suptitle("Figure 4. Point Maze, and a policy trained under the inferred cost")
    yield 4, figure

    figure = Figure((12, 6.6), layout="constrained")
    for axes, step in zip(figure.subplots(2, 4).ravel(), result.history, strict=False):
        rules = [Rule(**rule) for rule in step["rules"]]
        _maze(axes, f"{step['steps']:,} steps", result, rules, hidden)
    name = str(result.settings.get("strategy")).upper()
    figure.suptitle(
        f"Figure 6. {name} learning the constraint (inferred in blue, true cell hatched)"
    )
    yield 6, figure
