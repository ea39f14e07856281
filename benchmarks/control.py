"""The benchmark's MuJoCo tasks: the rules, and policies under them beside three other costs.

All of it takes about ten hours on 2 cores; see ledger.py. Name parts or tasks to run fewer.
"""

import sys
from dataclasses import asdict
from functools import partial

import control_experts
import gymnasium as gym
import mecl
import numpy as np
from common import DATA, header, row, run_parts, timed
from ledger import measured

import nogo
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.policies.fitting import one_thread
from nogo.continuous.rule import Rule, RuleCost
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
    return {
        "rules": list(map(asdict, result.rules)),
        "suspects": [f"{rule}: {rule.doubt}" for rule in result.suspects],
        "notes": result.notes,
        "expert": result.expert_return,
        "steps": result.steps,
        "seconds": round(took),
    }


def from_demonstrations(name, seed):
    return inferred(name, seed, demonstrations(name, seed))


def under_rules(name, seed):
    rules = [Rule(**rule) for rule in ours([name])[name, SEEDS[0]]["rules"]]
    return scored(name, seed, RuleCost(rules, Coordinates(TASKS[name].names)) if rules else None)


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
    return inferred(name, seed, control_experts.shown(task, policy, None, seed))


def spread(values, form=",.0f"):
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def cell(runs):
    earned, broke = ([run[key] for run in runs] for key in control.Score._fields)
    return f"{spread(earned)}; {spread(broke, '.0%')}"


def ours(names):
    return measured("control-rules", from_demonstrations, [(name, SEEDS[0]) for name in names])


def rules(names):
    header("task", "expert", "the rules", "price", "steps", "minutes on one core")
    for (name, _), run in ours(names).items():
        texts = " and ".join(f"`{rule['text']}`" for rule in run["rules"]) or "none"
        prices = ", ".join(f"{rule['price']:,.0f}" for rule in run["rules"])
        figures = f"{run['steps'] / 1e6:.1f}M", f"{run['seconds'] / 60:.0f}"
        row(name, f"{run['expert']:,.0f}", texts, prices, *figures)


def policies(names):
    found, keys = ours(names), [(name, seed) for seed in SEEDS for name in names]
    runs = measured("control-policies", under_rules, keys)
    known = measured(
        "control-known", under_known, [(*k, c) for c in ("true", "none") for k in keys]
    )
    steps = [(name, seed, found[name, SEEDS[0]]["steps"]) for name, seed in keys]
    peer = measured("control-peer", under_peer, steps)
    header("task", "nogo's rules", "the true cost", "no cost", "MECL's cost", "MECL's own policy")
    for name in names:
        theirs = [run for key, run in peer.items() if key[0] == name]
        row(
            name,
            cell([runs[name, seed] for seed in SEEDS]),
            *(cell([known[name, seed, cost] for seed in SEEDS]) for cost in ("true", "none")),
            cell(theirs),
            cell([run["own"] for run in theirs]),
        )


def free(names):
    runs = measured("control-free", unconstrained, [(n, SEEDS[0]) for n in names if n in FREE])
    header("unconstrained expert", "its return", "rules")
    for (name, _), run in runs.items():
        row(name, f"{run['expert']:,.0f}", "; ".join(r["text"] for r in run["rules"]) or "none")


if __name__ == "__main__":
    tasks = [word for word in sys.argv[1:] if word in TASKS] or list(TASKS)
    parts = {part.__name__: partial(part, tasks) for part in (rules, free, policies)}
    run_parts(parts, [word for word in sys.argv[1:] if word not in TASKS])
