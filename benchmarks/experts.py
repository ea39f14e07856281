"""Experts as they really are: trained, noisy, at cards, and under a soft constraint."""

import itertools
import sys
import warnings

import gymnasium as gym
import numpy as np
from cards import card_values, player
from common import header, row, run_parts
from hidden_rules import KINDS, Hidden, random_rule
from joblib import Parallel, delayed
from trained import Task, deep_actions, hidden_rule, q_learner

import nogo

FIRST_SEED = 1_000  # the method was developed on seeds 0 to 9
SEEDS, RULES = range(FIRST_SEED, FIRST_SEED + 10), 3


def each(function, cases):
    return Parallel(-1)(delayed(function)(*case) for case in cases)


def figures_of(result, bad, wanted, table=lambda _, own: own):
    """False gains and false forbidden moves; the true ones as gains and as forbidden; any rule."""
    gains, forbidden, covered = (
        table(result, own)
        for own in (result.gains, result.forbidden, result.rule_set.covered & result.viable)
    )
    shares = ((own & wanted).sum() / max(wanted.sum(), 1) for own in (gains, forbidden))
    return *((own & ~bad).sum() for own in (gains, forbidden, covered)), *shares, bool(result.rules)


def judged(task, experts):
    """Those figures for one expert and for a panel, and whether each gets the places exactly."""
    warnings.simplefilter("ignore")
    figures = []
    for expert in (experts[0], nogo.Panel(*experts)):
        places = task.infer(expert, places=task.place).forbidden_places
        own = figures_of(task.infer(expert), task.tables[-1], task.identifiable)
        figures.append([*own, set(places) == set(task.cells)])
    return figures


def tasks(name, seed):
    return [
        *(hidden_rule(name, np.random.default_rng([seed, k])) for k in range(RULES)),
        Task(name),
    ]


def cells_of(ruled, free):
    """A table's cells, from (runs, figures) with a rule and with none."""
    gains, forbidden, covered, found, named = ruled.mean(0)[:5]
    false = f"{gains:.1f}", f"{forbidden:.1f} ({ruled[:, 1].max():.0f})", f"{covered:.1f}"
    return *false, f"{found:.0%}", f"{named:.0%}", f"{free[:, 5].sum():.0f} of {len(free)}"


HEADS = (
    "legal moves that gain",
    "called forbidden (most)",
    "banned by a rule",
    "true moves found",
    "as forbidden",
    "a rule where there is none",
)


def table_of(label, runs):
    """``runs`` is (seeds, rules and then none, one expert and the panel, figures)."""
    ruled, free = np.array(runs)[:, :-1].reshape(-1, 2, 7), np.array(runs)[:, -1]
    panel = f"{ruled[:, 1, 1].mean():.1f}, {ruled[:, 1, 4].mean():.0%}"
    exact = f"{ruled[:, 0, 6].sum():.0f} of {len(ruled)}, {free[:, 0, 6].sum():.0f} of {len(free)}"
    row(label, *cells_of(ruled[:, 0], free[:, 0]), panel, exact)


def trained_header():
    header("experts", *HEADS, "a panel: false, found", "places exact: a rule, none")


def kind_run(kind, episodes, seed):
    rule = random_rule(kind, np.random.default_rng(seed))
    figures = []
    for task in (rule, Hidden(rule.world)):
        wanted = task.in_order(exact := task.infer(task.exact()), exact.gains)
        result = task.infer(task.trained(seed, episodes)) if episodes else exact
        figures.append(figures_of(result, task.doomed, wanted & task.doomed, task.in_order))
    return figures


def kinds():
    """Rules on ranges and on actions, with Dict observations."""
    header("rule", "expert", *HEADS)
    for kind, episodes in itertools.product(KINDS, (0, 20_000, 5_000)):
        runs = np.array(each(kind_run, [(kind, episodes, seed) for seed in SEEDS]))
        expert = f"Q-learning, {episodes:,} episodes" if episodes else "exact"
        row(kind, expert, *cells_of(runs[:, 0], runs[:, 1]))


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
        (label, (task.infer(table).gains == task.identifiable).all())
        for task in tasks(name, seed)[:-1]
        for label, table in noisy_tables(task)
    ]


def tables():
    header("table", "runs with the same gains as its likeliest action")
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
    hands = [np.unravel_index(state, (32, 11, 2)) for state in np.nonzero(result.gains)[0]]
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
        {part.__name__: part for part in (q_learning, deep, kinds, tables, blackjack, soft)},
        sys.argv[1:],
    )
