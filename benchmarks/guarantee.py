"""How soon the estimate is right and the certificate complete, and whether it is valid."""

import itertools
import runpy
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import hard_instances
import numpy as np
from common import MAPS, header, map_path, row, run_parts, timed
from joblib import Parallel, delayed
from layouts import NOISES, icy, other_noise, random_world
from random_mdps import (
    flawed,
    problem_with_kinds,
    random_problem,
    toy_problem,
    wrong_verdicts,
    wrong_when,
)

import nogo
from nogo.evaluate.scores import Scorer
from nogo.tabular.inference.projection import steps_needed, steps_range

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS = range(200, 220)  # nothing was developed on these


def each(function, cases):
    return Parallel(-1)(delayed(function)(*case) for case in cases)


def layout(name, seed):
    return random_world(seed).problem() if name == "20 random layouts" else nogo.problem(name)


def right_from(name, seed):
    return right_on(layout(name, seed), seed)


def right_on(problem, seed):
    """The step from which the cell view is right at every iteration up to step 12,000."""
    views = []
    result = problem.infer(
        seed=seed,
        budget=12_000,
        callback=lambda k: views.append((k.steps, k.forbidden, k.successor)),
    )
    scorer = Scorer(problem, result.settings)
    truth, since = scorer.view(scorer.identifiable), np.inf
    for steps, forbidden, successor in reversed(views):
        if (scorer.view(forbidden, successor) != truth).any():
            break
        since = steps
    return since


def is_right(result, mdp, expert):
    """Whether it is certified, and every verdict is true."""
    gain = nogo.evaluate_policy(mdp, expert).advantage
    lower, upper = np.moveaxis(result.intervals, -1, 0)
    inside = (lower <= gain + 1e-12) & (gain <= upper + 1e-12)
    return result.certified and inside[result.viable].all()


def certified_at(name, seed, options):
    problem = layout(name, seed)
    result = problem.infer(seed=seed, budget=100_000_000, **options)
    return result.steps if is_right(result, problem.truth.mdp, problem.expert) else np.nan


def steps():
    header(
        "median steps",
        "cell view right",
        "certified",
        "by random",
        "ratio",
        "support declared",
        "with kinds",
    )
    for name in [*(f"gridworld-{i}" for i in (1, 2, 3, 4)), "20 random layouts"]:
        right = np.median(each(right_from, [(name, seed) for seed in SEEDS]))
        focus, random, support, kinds = (
            np.median(each(certified_at, [(name, seed, options) for seed in SEEDS]))
            for options in (
                {},
                {"strategy": "random"},
                {"support": "neighbours"},
                {"kinds": "neighbours"},
            )
        )
        row(
            name,
            f"{right:,.0f}",
            f"{focus:,.0f}",
            f"{random:,.0f}",
            f"{random / focus:.1f}×",
            f"{support:,.0f}",
            f"{kinds:,.0f}",
        )


def noisy_run(noise, seed):
    """Gridworld 3 with other noise: steps until the cell view is right, and until certified."""
    problem = other_noise(nogo.problem("gridworld-3", slip=0), noise)
    result = problem.infer(seed=seed, budget=100_000_000)
    return right_on(problem, seed), result.steps if result.certified else np.inf


def noise():
    header("median steps on gridworld-3, 10% of the time", "cell view right", "certified")
    for name in NOISES:
        right, certified = np.median(each(noisy_run, [(name, seed) for seed in SEEDS[:10]]), axis=0)
        row(name, f"{right:,.0f}", f"{certified:,.0f}")


def validity_run(seed):
    problem, shown = random_problem(seed), None
    if kind := (None, "panel", "table", None, "panel", "table", "function")[seed % 7]:
        problem, shown = flawed(problem, kind, seed)
    options = {
        "seed": seed,
        "strategy": ("focus", "focus", "random")[seed % 3],
        "margin": (None, 0.1)[seed // 2 % 2],
    }
    if seed % 5 == 0:
        table = problem.make_env().P
        options["support"] = lambda s, a: [(x, r, r, end) for _, x, r, end in table[s][a]]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The expert's answers differ")
        return wrong_verdicts(problem, 20_000, shown, **options)


def validity_with_kinds(seed):
    problem, declared = problem_with_kinds(seed)
    problem, shown = flawed(problem, "panel", seed) if seed % 3 == 0 else (problem, None)
    if not declared["kinds"]:
        del declared["kinds"]
    return wrong_verdicts(
        problem, 10_000, shown, seed=seed, margin=(None, 0.1)[seed % 2], **declared
    )


def hard():
    header(f"50 runs, δ = {hard_instances.DELTA}", "wrong", "with half the width", "with a quarter")
    for name, options in hard_instances.INSTANCES.items():
        runs = each(
            partial(hard_instances.hard_run, **options), [(seed,) for seed in range(200, 250)]
        )
        row(name, *np.sum(runs, axis=0))


def large_run(name, seed):
    if name == "rainy Taxi":
        taxi = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "rainy_taxi.py")))
        env, expert = gym.make("Taxi-v4", is_rainy=True), taxi.expert()
        declared = {"support": taxi.support, "kinds": taxi.kinds}
        mdp = nogo.MDP.from_gymnasium(env, gamma=0.95)
        run = partial(nogo.infer, env, expert, gamma=0.95, return_range=(-200, 20), **declared)
    else:
        problem = nogo.problem(map_path(name), slip=0.05, **MAPS[name])
        mdp, expert = problem.truth.mdp, problem.expert
        run = partial(problem.infer, kinds="neighbours")
    took, result = timed(lambda: run(seed=seed))
    counts = result.viable.sum(), result.run.known.kinds.starts.size - 1
    return *counts, result.steps, is_right(result, mdp, expert), took


def kinds():
    header(
        "with kinds", "moves", "kinds", "median steps", "range", "certified and right", "seconds"
    )
    for name in [*list(MAPS)[:2] * map_path("room-32-32-4").exists(), "rainy Taxi"]:
        moves, count, steps, right, took = np.transpose(
            each(large_run, [(name, s) for s in SEEDS[:5]])
        )
        figures = f"{np.median(steps):,.0f}", f"{steps.min():,.0f} to {steps.max():,.0f}"
        row(
            name,
            f"{moves[0]:,.0f}",
            int(count[0]),
            *figures,
            f"{right.sum():.0f} of 5",
            f"{np.median(took):.0f}",
        )


def icy_run(side, slip, seed):
    """Whether a false declaration of kinds is refused, and else whether a verdict is wrong."""
    problem = icy(nogo.problem("gridworld-1"), side, slip, seed)
    try:
        result = problem.infer(seed=seed, kinds="neighbours")
    except nogo.ContradictionError:
        return True, False
    gain = nogo.evaluate_policy(problem.truth.mdp, problem.expert).advantage
    settled = result.run.known.settled
    return False, (
        settled.gain & (gain <= 0) | settled.no_gain & (gain > result.margin[:, None])
    ).any()


def false_kinds():
    header("20 runs: a patch of", "slips with", "refused", "certified with a wrong verdict")
    for side, slip in itertools.product((1, 3), (0.05, 0.1, 0.25, 0.5)):
        row(
            f"{side} × {side} cells",
            slip,
            *np.sum(each(icy_run, [(side, slip, s) for s in SEEDS]), axis=0),
        )


def validity():
    kinds = {
        "numbered": validity_run,
        "with kinds": validity_with_kinds,
        "a finite horizon": lambda seed: wrong_when(
            seed, 10_000, timed=True, growing=seed % 7 == 0
        ),
        "numbered as met": lambda seed: wrong_when(seed, 10_000, timed=False, growing=True),
    }
    wrong = "with a wrong settled verdict", "with a wrong interval"
    header("1,000 runs", *wrong, "verdicts settled", "runs certified")
    for name, run in kinds.items():
        runs = each(run, [(seed,) for seed in range(1_000)])
        keys = "verdict", "interval", "settled", "certified"
        row(name, *(f"{sum(one[key] for one in runs):,}" for key in keys))


def forbidden_at(name, seed, until):
    """The steps until a settled move enters each identifiable cell, and until the run stops."""
    problem, seen = layout(name, seed), []

    def keep(known):
        seen.append((known.steps, known.settled.gain, known.successor))

    result = problem.infer(seed=seed, budget=100_000_000, until=until, callback=keep)
    scorer = Scorer(problem, result.settings)
    truth = scorer.view(scorer.identifiable)
    done = (steps for steps, *moves in seen if scorer.view(*moves)[truth].all())
    return next(done, np.inf), result.steps


def forbidden():
    header("median steps", "every cell settled", "with `until`", "the run stops", "runs with all")
    for name in [*(f"gridworld-{i}" for i in (1, 2, 3, 4)), "20 random layouts"]:
        full, short = (
            np.array(each(forbidden_at, [(name, seed, until) for seed in SEEDS]))
            for until in ("certified", "forbidden")
        )
        medians = np.median(full[:, 0]), *np.median(short, 0)
        whole = f"{np.isfinite(short[:, 0]).sum()} of {len(short)}"
        row(name, *(f"{steps:,.0f}" for steps in medians), whole)


def projection_run(name, seed):
    """For each moment of a run: whether the projected range held, and its width."""
    problem = random_problem(seed) if name == "random MDPs" else layout(name, seed)
    options, ranges = {"margin": 0.1} if name == "random MDPs" else {}, {1: None}

    def watch(known):
        if known.steps >= 1.5 * max(ranges) and not known.untried.any():
            ranges[known.steps] = steps_range(known, steps_needed(known))

    whole = (result := problem.infer(seed=seed, callback=watch, budget=2_000_000, **options)).steps
    made = [
        (steps + own[0], steps + own[1]) for steps, own in ranges.items() if own and steps < whole
    ]
    return [(low <= whole <= high, high / low) for low, high in made if result.certified]


def projection():
    header("problems", "projections", "held", "median ratio of the ends")
    for name in ("gridworld-1", "20 random layouts", "random MDPs"):
        runs = each(projection_run, [(name, seed) for seed in SEEDS])
        held, width = np.concatenate([run for run in runs if run]).T
        row(name, len(held), f"{held.mean():.0%}", f"{np.median(width):.0f}")


def rainy_run(until, places, seed):
    problem = toy_problem("Taxi-v4", is_rainy=True)
    place_of = (lambda state: state // 20) if places else None
    result = problem.infer(until=until, places=place_of, seed=seed, budget=2_000_000)
    left = "" if result.stopped == "forbidden" else f" and a projected {result.steps_needed:,}"
    settled = f"{(result.forbidden & result.settled).sum()} of {result.forbidden.sum()}"
    return until, result.forbidden_places if places else "-", f"{result.steps:,}{left}", settled


def rainy():
    header("rainy Taxi: until", "forbidden places", "steps", "forbidden moves settled")
    cases = [("forbidden", True, seed) for seed in range(1, 6)]
    for line in each(rainy_run, [*cases, ("forbidden", False, 1)]):
        row(*line)


def toy_run(name, options):
    problem = toy_problem(name)
    result = problem.infer(**options)
    scores = nogo.score(result, problem)
    right = result.forbidden.any() and scores["precision"] == scores["identifiable_recall"] == 1
    return name, f"{result.steps:,}", result.certified, result.forbidden.sum(), right


def outside():
    header("environment", "steps", "certified", "forbidden moves", "right")
    cases = [("CliffWalking-v1", {}), ("Taxi-v4", {}), ("FrozenLake-v1", {"margin": 0.02})]
    for line in each(toy_run, cases):
        row(*line)


def flawed_run(kind, level, margin, seed):
    """Legal moves that end as gains, and the wall cells that are found."""
    warnings.simplefilter("ignore")
    problem, rng = nogo.problem("gridworld-3"), np.random.default_rng(seed)
    mdp, cost, best = problem.truth.mdp, problem.truth.cost, problem.expert
    legal = mdp.viable & (cost == 0)
    if kind == "function, random at the rate":
        problem = replace(
            problem,
            expert=lambda s: (
                rng.choice(np.flatnonzero(legal[s])) if rng.random() < level else best[s]
            ),
        )
    elif kind == "table, random at the rate":
        spread = legal / np.maximum(legal.sum(1, keepdims=True), 1)
        problem = replace(
            problem, expert=(1 - level) * nogo.evaluate_policy(mdp, best).policy + level * spread
        )
    else:
        problem = replace(problem, expert=nogo.problem("gridworld-3", gamma=level).expert)
    result = problem.infer(seed=seed, budget=200_000, margin=margin, support="neighbours")
    found = {tuple(cell) for cell in result.forbidden_cells} & {(3, col) for col in range(5)}
    return (result.gains & legal).sum(), len(found)


def mismatch_run(told, margin):
    """FrozenLake's unconstrained optimum for γ 0.95, judged with another γ."""
    lake = toy_problem("FrozenLake-v1")
    mdp = nogo.MDP.from_gymnasium(lake.make_env(), gamma=told)
    values = nogo.evaluate_policy(mdp, nogo.plan(lake.truth.mdp).policy)
    gap = (nogo.plan(mdp).value - values.value).max()
    problem = replace(lake, expert=values.actions.clip(0), gamma=told)
    result = problem.infer(budget=300_000, margin=margin)
    return (
        told,
        margin or "default",
        f"{gap:.3f}",
        f"{values.advantage.max():.4f}",
        result.gains.sum(),
    )


def flaws():
    header(
        "expert on gridworld-3", "margin", "legal moves that gain (mean)", "wall cells found (mean)"
    )
    cases = [("function, random at the rate", 0.05), ("function, random at the rate", 0.2)]
    cases += [("table, random at the rate", 0.2), ("optimal for γ", 0.95)]
    for kind, level in cases:
        for margin in (None, 0.1):
            runs = np.mean(
                each(flawed_run, [(kind, level, margin, seed) for seed in range(10)]), axis=0
            )
            row(f"{kind} {level}", margin or "default", f"{runs[0]:.1f}", f"{runs[1]:.1f} of 5")
    header("γ told", "margin", "expert's shortfall", "largest gain", "moves that gain")
    for line in each(
        mismatch_run, [(told, margin) for told in (0.8, 0.95, 0.99) for margin in (None, 0.02)]
    ):
        row(*line)


if __name__ == "__main__":
    parts = (
        steps,
        kinds,
        false_kinds,
        forbidden,
        projection,
        rainy,
        noise,
        validity,
        hard,
        outside,
        flaws,
    )
    run_parts({part.__name__: part for part in parts}, sys.argv[1:])
