"""Inference on the MovingAI maps: accuracy, time for each step and memory for each move."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from common import MAPS, header, map_path, row, timed
from matplotlib.figure import Figure

import nogo
from nogo.mdp.graph import reachable_states

PICTURE = Path(__file__).parents[1] / "docs" / "scaling.png"


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def run(name, slip):
    repr(nogo.problem("gridworld-1", slip=slip).infer(budget=3_000))  # load the compiled code
    before = peak_bytes()
    set_up, problem = timed(lambda: nogo.problem(map_path(name), **MAPS[name], slip=slip))
    moves = int((problem.truth.mdp.viable & reachable_states(problem.truth.mdp)[:, None]).sum())
    seconds, result = timed(lambda: problem.infer(budget=(50 if slip else 3) * moves))
    undeclared = replace(result.run.known, settings=replace(result.settings, optimal=False))
    undeclared.gains  # noqa: B018
    rules, found = timed(lambda: undeclared.rule_set)
    peak, scores = peak_bytes(), nogo.score(result, problem)
    accuracy = f"{scores['identifiable_precision']:.3f}, {scores['identifiable_recall']:.3f}"
    cells = (
        f"{name}, slip {slip}",
        f"{moves:,}",
        f"{result.steps / moves:.2f}",
        "yes" if result.certified else "no",
    )
    line = (
        *cells,
        f"{accuracy} of {len(result.forbidden_cells)}",
        f"{set_up + seconds:.1f} s",
        f"{len(found.rules)} in {rules:.2f} s",
        f"{peak / 1e9:.2f} GB",
    )
    return line, (moves, 1e6 * seconds / result.steps, (peak - before) / moves)


def main():
    header(
        "map",
        "viable moves",
        "steps a move",
        "certified",
        "precision, recall of cells",
        "time",
        "rules",
        "peak memory",
    )
    figure = Figure((9, 3.4), layout="constrained")
    time_axes, memory_axes = figure.subplots(1, 2)
    for slip, names in ((0, list(MAPS)), (0.05, list(MAPS)[:2])):
        points = []
        for name in names:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                line, point = pool.submit(run, name, slip).result()
            row(*line)
            points.append(point)
        moves, times, memory = zip(*points, strict=True)
        for axes, values in ((time_axes, times), (memory_axes, memory)):
            axes.plot(moves, values, "s--" if slip else "o-", label=f"slip {slip}")
    for axes, label in (
        (time_axes, "microseconds for each step"),
        (memory_axes, "bytes for each move"),
    ):
        axes.set(
            xscale="log", xlabel="viable moves", ylabel=label, ylim=(0, 1.15 * axes.get_ylim()[1])
        )
    time_axes.legend(frameon=False)
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main()
