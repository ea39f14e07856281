"""The benchmark's MuJoCo tasks: the rules, and policies under them beside three other costs.

All of it takes about ten hours on 2 cores; see ledger.py.
"""

import sys
from dataclasses import asdict

import control_experts
import gymnasium as gym
import mecl
import numpy as np
from common import DATA, header, row, run_parts, timed
from ledger import measured

import nogo
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.policies.fitting import one_thread
from nogo.continuous.rule import RuleCost
from nogo.evaluate import control
from nogo.worlds.control import TASKS

SEEDS, BUDGET = (41, 42, 43), 3_000_000  # nothing was developed on these seeds
FREE = ("pendulum", "swimmer", "halfcheetah", "swimmer-speed", "hopper-speed")


def demonstrations(name, seed):
    if name in control_experts.RECIPES:
        return control_experts.limited_demonstrations(name, seed)
    return DATA / "control" / f"{name}.npz"


def scored(name, seed, forbids):
    policy = control.train_policy(TASKS[name], demonstrations(name, seed), forbids, seed, workers=1)
    return control.score_policy(TASKS[name], policy, seed)._asdict()


def inferred(name, seed, demos):
    env, names = gym.make(TASKS[name].id), TASKS[name].names
    took, result = timed(
        lambda: nogo.learn_continuous(env, demos, BUDGET, seed, names=names, workers=1)
    )
    said = ("text", "price", "price_error", "doubt")
    return result, {
        "rules": [{key: asdict(rule)[key] for key in said} for rule in result.rules],
        "notes": result.notes,
        "expert": result.expert_return,
        "steps": result.steps,
        "seconds": round(took),
    }


def under_rules(name, seed):
    result, found = inferred(name, seed, demonstrations(name, seed))
    cost = RuleCost(result.rules, Coordinates(TASKS[name].names)) if result.rules else None
    return found | scored(name, seed, cost)


def under_known(name, seed, cost):
    return scored(name, seed, control.true_cost(TASKS[name]) if cost == "true" else None)


def under_peer(name, seed, steps):
    with one_thread():
        cost, policy = mecl.learned(TASKS[name], demonstrations(name, seed), steps, seed)
        own = control.score_policy(TASKS[name], policy, seed)._asdict()
        return scored(name, seed, cost) | {"own": own}


def unconstrained(name, seed):
    task = TASKS[name]

    def train():
        return control.train_policy(task, demonstrations(name, 0), None, 0, BUDGET, workers=1)

    policy = control_experts.stored(f"{name}-free", task, train)
    return inferred(name, seed, control_experts.shown(task, policy, None, seed))[1]


def spread(values, form=",.0f"):
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def cell(runs):
    earned, broke = ([run[key] for run in runs] for key in control.Score._fields)
    return f"{spread(earned)}; {spread(broke, '.0%')}"


def ours():
    return measured("control-rules", under_rules, [(n, s) for s in SEEDS for n in TASKS])


def rules():
    runs = ours()
    header("task", "expert", "the rules, seed by seed", "steps", "minutes on one core")
    for name in TASKS:
        own = [runs[name, seed] for seed in SEEDS]
        texts = (
            " and ".join(f"`{r['text']}`{' (in doubt)' * bool(r['doubt'])}" for r in run["rules"])
            for run in own
        )
        row(
            name,
            f"{np.mean([run['expert'] for run in own]):,.0f}",
            "; ".join(text or "none" for text in texts),
            spread([run["steps"] / 1e6 for run in own], ".1f") + "M",
            spread([run["seconds"] / 60 for run in own]),
        )


def policies():
    runs = ours()
    # Where nogo found no rule, its run is the one with no cost.
    same = {(*key, "none"): run for key, run in runs.items() if not run["rules"]}
    keys = [(*key, cost) for cost in ("true", "none") for key in runs]
    known = same | measured("control-known", under_known, [k for k in keys if k not in same])
    peer = measured("control-peer", under_peer, [(*k, run["steps"]) for k, run in runs.items()])
    header("task", "nogo's rules", "the true cost", "no cost", "MECL's cost", "MECL's own policy")
    for name in TASKS:
        theirs = [run for key, run in peer.items() if key[0] == name]
        row(
            name,
            cell([runs[name, seed] for seed in SEEDS]),
            *(cell([known[name, seed, cost] for seed in SEEDS]) for cost in ("true", "none")),
            cell(theirs),
            cell([run["own"] for run in theirs]),
        )


def free():
    runs = measured("control-free", unconstrained, [(name, SEEDS[0]) for name in FREE])
    header("unconstrained expert", "its return", "rules")
    for (name, _), run in runs.items():
        row(name, f"{run['expert']:,.0f}", "; ".join(r["text"] for r in run["rules"]) or "none")


if __name__ == "__main__":
    run_parts({"rules": rules, "free": free, "policies": policies}, sys.argv[1:])
