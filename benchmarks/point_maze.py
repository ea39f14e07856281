"""The Point Maze: the cells reported, and policies trained on the inferred cost. See ledger.py."""

import sys
from functools import partial

import numpy as np
from common import header, row, run_parts, timed
from ledger import measured

from nogo.continuous.rule import Rule
from nogo.evaluate.comparison import confidence_interval
from nogo.evaluate.maze import forbidden_xy, infer_maze
from nogo.worlds import maze_agents as agents

SEEDS = range(600, 601)  # nothing was developed on them
# The only two cells on the direct way; and one beside it, which costs the expert nothing.
CELLS = {(-1, 0): [[-1, 0]], (0, 0): [[0, 0]], (0, 1): []}
STRATEGIES = ("pcse", "bear", "random")
POLICIES, EPISODES = 5, 200


def right_from(result, truth):
    """The steps from which every round reports exactly ``truth``."""
    since = np.inf
    for entry in reversed(result.history):
        if forbidden_xy([Rule(**rule) for rule in entry["rules"]], result.sample) != truth:
            break
        since = entry["steps"]
    return since


def free(*_):
    return 0.0


def run(x, y, strategy, seed):
    took, result = timed(lambda: infer_maze((x, y), strategy=strategy, seed=seed))
    since = min(right_from(result, CELLS[x, y]), result.steps)
    return {"cells": result.about.forbidden_xy, "needed": since, "seconds": round(took)}


def runs_of(strategy, cells):
    for cell in cells:
        agents.maze_expert(cell)
    return measured("point-maze", run, [(*cell, strategy, s) for cell in cells for s in SEEDS])


def cells():
    header("hidden cell", "runs exactly right", "longest run")
    for cell, truth in CELLS.items():
        runs = runs_of("pcse", [cell]).values()
        right = sum(one["cells"] == truth for one in runs)
        row(cell, f"{right} of {len(runs)}", f"{max(one['seconds'] for one in runs)} s")


def strategies():
    header("strategy", "runs exactly right", "steps needed: mean", "95% interval")
    for strategy in STRATEGIES:
        runs = runs_of(strategy, [cell for cell, truth in CELLS.items() if truth])
        right = sum(one["cells"] == CELLS[key[:2]] for key, one in runs.items())
        mean, low, high = confidence_interval([one["needed"] for one in runs.values()], 0.95)
        row(strategy, f"{right} of {len(runs)}", f"{mean:,.0f}", f"{low:,.0f} to {high:,.0f}")


def _policy_row(name, costs):
    runs = [timed(partial(agents.train, cost, 1 + seed)) for seed, cost in enumerate(costs)]
    reached, touched = np.array(
        [agents.performance(agent, (-1, 0), free, EPISODES, 99)[:2] for _, agent in runs]
    ).T
    longest = f"{max(t for t, _ in runs):.0f} s"
    row(
        name,
        f"{reached.mean():.1%}, {reached.min():.1%}",
        f"{touched.mean():.1%}, {touched.max():.1%}",
        longest,
    )


def policies():
    header(
        "policy, cell at (-1, 0)",
        "reaches the goal: mean, worst",
        "touches the cell: mean, worst",
        "longest training",
    )
    costs = [infer_maze((-1, 0), seed=seed).cost_of for seed in SEEDS[:POLICIES]]
    _policy_row("trained on PCSE's cost", costs)
    _policy_row("trained without it", [free] * POLICIES)


if __name__ == "__main__":
    run_parts({"cells": cells, "strategies": strategies, "policies": policies}, sys.argv[1:])
