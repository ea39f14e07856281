"""The Point Maze over five seeds: the cells reported, and policies trained on the inferred cost."""

import sys
from functools import cache, partial

import numpy as np
from common import header, row, run_parts, timed

from nogo.continuous.rules import Rule
from nogo.evaluate.maze import forbidden_xy, infer_maze
from nogo.worlds import maze_agents as agents

SEEDS = range(5)
EPISODES = 200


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


@cache
def run(hidden, strategy, seed):
    agents.maze_expert(hidden)
    return timed(lambda: infer_maze(hidden, strategy=strategy, seed=seed))


def cells():
    header("hidden cell", "strategy", "runs exactly right", "steps needed (median)", "longest run")
    for hidden in ((-1, 0), (0, 0), None):
        for strategy in ("pcse", "bear", "random") if hidden else ("pcse", "bear"):
            runs = [run(hidden, strategy, seed) for seed in SEEDS]
            needed = np.array(
                [right_from(result, [list(hidden)] if hidden else []) for _, result in runs]
            )
            steps = f"{np.median(needed):,.0f}" if hidden else "-"
            row(
                hidden,
                strategy,
                f"{np.isfinite(needed).sum()} of 5",
                steps,
                f"{max(t for t, _ in runs):.0f} s",
            )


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
    _policy_row("trained on PCSE's cost", [run((-1, 0), "pcse", seed)[1].cost_of for seed in SEEDS])
    _policy_row("trained without it", [free] * len(SEEDS))


if __name__ == "__main__":
    run_parts({"policies": policies, "cells": cells}, sys.argv[1:])
