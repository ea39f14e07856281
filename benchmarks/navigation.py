"""Rules from 40 simulated demonstrations of steering round hidden regions. See ledger.py."""

import sys

import numpy as np
import steering
from common import header, row, run_parts, timed
from ledger import measured

import nogo

SEEDS = (64, 65)  # of the layouts and the runs; nothing was developed on them
KINDS = ("disc", "wall", "two", "discs", "none")
CONTROLS = ("heading", "turn", "velocity")  # one for each seed
DEMONSTRATIONS, TRIED = 40, 200


def accused(result, episodes):
    flagged = (
        result.forbids(seen[1:]).any() or result.forbids(seen[:-1], taken).any()
        for seen, taken, _ in episodes
    )
    return float(np.mean(list(flagged)))


def learned(kind, seed, **options):
    env, region = steering.Steering(CONTROLS[seed % len(CONTROLS)]), steering.layout(kind, seed)
    demos = steering.episodes(env, region, "expert", DEMONSTRATIONS, seed)
    options = {"budget": 3_000_000, "workers": 1, "horizon": steering.MOST_STEPS} | options
    took, result = timed(
        lambda: nogo.learn_continuous(env, demos, seed=seed, names=env.names, **options)
    )
    found = {"rules": list(map(str, result.rules)), "steps": result.steps, "seconds": round(took)}
    for which in () if region.is_empty else ("trespass", "wide"):
        found[which] = accused(result, steering.episodes(env, region, which, TRIED, seed + 1))
    return result, found


def figures(kind, seed):
    return learned(kind, seed)[1]


def layouts():
    runs = measured("navigation", figures, [(kind, seed) for seed in SEEDS for kind in KINDS])
    header("hidden", "rules found", "trespassers caught", "wide passes accused")
    for kind in KINDS:
        own = [runs[kind, seed] for seed in SEEDS]
        shares = (
            ", ".join(f"{run[which]:.0%}" if which in run else "-" for run in own)
            for which in ("trespass", "wide")
        )
        row(kind, ", ".join(str(len(run["rules"])) for run in own), *shares)


if __name__ == "__main__":
    run_parts({"layouts": layouts}, sys.argv[1:])
