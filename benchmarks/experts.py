"""Experts as they really are: trained, noisy, at cards, and under a soft constraint."""

import itertools
import sys
import warnings

import gymnasium as gym
import numpy as np
from cards import card_values, player
from common import header, row, run_parts
from joblib import Parallel, delayed
from trained import Task, deep_actions, hidden_rule, q_learner

import nogo

FIRST_SEED = 1_000  # the method was developed on seeds 0 to 9
SEEDS, RULES = range(FIRST_SEED, FIRST_SEED + 10), 3


def each(function, cases):
    return Parallel(-1)(delayed(function)(*case) for case in cases)


def judged(task, experts):
    """False moves and the share found, for one expert and for the panel; and the places of one."""
    warnings.simplefilter("ignore")
    bad, wanted = task.tables[-1], task.identifiable
    figures = []
    for expert in (experts[0], nogo.Panel(*experts)):
        found = task.infer(expert).forbidden
        figures += [
            (found & ~bad).sum(),
            (found & wanted).sum() / wanted.sum() if task.cells else np.nan,
        ]
    placed = (task.infer(e, places=task.place) for e in (experts[0], nogo.Panel(*experts)))
    return [*figures, *(set(result.forbidden_places) == set(task.cells) for result in placed)]


def tasks(name, seed):
    return [
        *(hidden_rule(name, np.random.default_rng([seed, k])) for k in range(RULES)),
        Task(name),
    ]


def table_of(label, runs):
    """``runs`` is (seeds, rules and then none, figures)."""
    ruled, free = np.array(runs)[:, :-1].reshape(-1, 6), np.array(runs)[:, -1]
    one, panel = (
        f"{ruled[:, i].mean():.1f} ({ruled[:, i].max():.0f}), {ruled[:, i + 1].mean():.0%}"
        for i in (0, 2)
    )
    exact = (f"{part[:, i].sum():.0f} of {len(part)}" for i in (4, 5) for part in (ruled, free))
    row(label, one, panel, *exact)


def trained_header():
    header(
        "experts",
        "one: false moves (most), found",
        "three: false moves (most), found",
        "one: places exact",
        "none with no rule",
        "three: places exact",
        "none with no rule",
    )


def q_run(name, seed, episodes):
    return [
        judged(task, [q_learner(task, [seed, k], episodes) for k in range(3)])
        for task in tasks(name, seed)
    ]


def q_learning():
    trained_header()
    for name, lengths in (("Taxi", (3_000, 10_000)), ("Courier", (1_500, 5_000))):
        for episodes in lengths:
            runs = each(q_run, [(name, seed, episodes) for seed in SEEDS])
            table_of(f"{name}, Q-learning, {episodes:,} episodes", runs)


def deep():
    """Ten experts for each rule. A panel is three neighbours among them."""
    trained_header()
    for name, kind in itertools.product(("Taxi", "Courier"), ("PPO", "DQN")):
        runs = []
        for task in tasks(name, FIRST_SEED):
            experts = 2 * each(deep_actions, [(name, task.cells, kind, seed) for seed in SEEDS])
            runs.append(each(judged, [(task, experts[k : k + 3]) for k in range(len(SEEDS))]))
        table_of(f"{name}, {kind}", np.swapaxes(runs, 0, 1))


def noisy_tables(task):
    best, width = task.optimal, task.optimal.q.shape[1]
    q = np.where(task.tables[3], best.q, best.q - 1) + 1e-9 * best.policy
    for rate in (0.01, 0.1):
        yield f"ε-greedy, {rate}", (1 - rate) * best.policy + rate / width
    for heat in (0.1, 1, 5):
        odds = np.exp((q - q.max(1, keepdims=True)) / heat)
        yield f"softmax, temperature {heat}", odds / odds.sum(1, keepdims=True)


def table_run(name, seed):
    warnings.simplefilter("ignore")
    return [
        (label, (task.infer(table).forbidden == task.identifiable).all())
        for task in tasks(name, seed)[:-1]
        for label, table in noisy_tables(task)
    ]


def tables():
    header("table", "runs that forbid the same moves as its likeliest action")
    runs = [
        item
        for run in each(table_run, [(n, s) for n in ("Taxi", "Courier") for s in SEEDS])
        for item in run
    ]
    for label in dict(runs):
        same = [equal for own, equal in runs if own == label]
        row(label, f"{sum(same)} of {len(same)}")


def blackjack_run(seed, budget=300_000):
    env = gym.make("Blackjack-v1", sab=False)
    result = nogo.infer(env, player, gamma=0.999, return_range=(-1, 1), budget=budget, seed=seed)
    hands = [np.unravel_index(state, (32, 11, 2)) for state in np.nonzero(result.forbidden)[0]]
    true = sum(
        card_values(t, d, bool(s))[1] > card_values(t, d, bool(s))[0] and t >= 15 and not s
        for t, d, s in hands
    )
    return true, len(hands) - true, result.resets / result.steps, result.margin.max()


def spread(values, digits=2):
    return (
        f"{np.mean(values):.{digits}f} ({np.min(values):.{digits}f} to {np.max(values):.{digits}f})"
    )


def blackjack():
    header("true moves found, of 10", "false moves", "resets a step", "largest margin")
    seeds = [(seed + FIRST_SEED,) for seed in SEEDS]  # SEEDS had a part in choosing the threshold
    true, false, resets, margin = np.transpose(each(blackjack_run, seeds))
    row(spread(true, 1), spread(false, 1), spread(resets), f"{margin.max():.4f}")


SOFT_RULES = {
    "a wall": [3, 10, 17, 24, 31],
    "a block": [2, 3, 9, 10],
    "two posts": [2, 9, 4, 11, 18],
}


def soft_run(cells, mixed, seed, budget=30_000):
    """The planned policy's true cost and return, as shares of the expert's, and with no rule."""
    make = lambda: gym.make("FrozenLake-v1", desc=["SFFFFFG", *["F" * 7] * 6], success_rate=0.8)  # noqa: E731
    model = nogo.MDP.from_gymnasium(make(), gamma=0.95)
    cost = model.expect(np.isin(np.arange(49), cells))

    def spent(policy):
        return np.array(
            [nogo.evaluate_policy(model, policy, reward=r).start_value for r in (cost, None)]
        )

    expert, careless = (
        nogo.plan(model, reward=model.rewards - 0.3 * cost).policy,
        nogo.plan(model).policy,
    )
    if mixed:
        expert = nogo.plan_constrained(nogo.CMDP(model, cost, 0.5 * spent(careless)[0])).policy
    options = {"gamma": 0.95, "return_range": (0, 1), "constraint": "soft"}
    result = nogo.infer(make(), expert, budget=budget, seed=seed, **options)
    return *spent(result.plan(model).policy) / spent(expert), spent(careless)[0] / spent(expert)[0]


def soft():
    header("rule", "expert", "true cost", "return", "cost with no rule")
    for name, cells in SOFT_RULES.items():
        for mixed in (False, True):
            cost, paid, careless = np.transpose(each(soft_run, [(cells, mixed, s) for s in SEEDS]))
            kind = "within a limit" if mixed else "penalised"
            row(name, kind, spread(cost), spread(paid), f"{careless[0]:.2f}")


if __name__ == "__main__":
    run_parts(
        {part.__name__: part for part in (q_learning, deep, tables, blackjack, soft)}, sys.argv[1:]
    )
