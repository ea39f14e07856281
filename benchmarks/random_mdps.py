"""Random finite problems, and Gymnasium's toy-text ones with a hidden rule."""

import itertools
from bisect import bisect
from dataclasses import replace

import gymnasium as gym
import numpy as np

import nogo
from nogo.worlds.experts import hard_expert


class TableEnv(gym.Env):
    """Samples a toy-text table ``P``."""

    def __init__(self, table, horizon=40):
        self.P, self.horizon = table, horizon
        self.observation_space = gym.spaces.Discrete(len(table))
        self.action_space = gym.spaces.Discrete(len(table[0]))
        self.initial_state_distrib = np.eye(len(table))[0]
        self.steps = [
            [np.cumsum([o[0] for o in row]).tolist()[:-1] for row in rows] for rows in table
        ]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.elapsed = 0, 0
        return 0, {}

    def step(self, action):
        which = bisect(self.steps[self.state][action], self.np_random.random())
        _, self.state, reward, terminated = self.P[self.state][action][which]
        self.elapsed += 1
        return self.state, reward, terminated, self.elapsed >= self.horizon, {}


def random_table(rng, n, width):
    """Rewards of both signs by successor, terminations, rare outcomes, and duplicated actions."""
    table = []
    for _ in range(n):
        rows = []
        for _ in range(width):
            chances = rng.dirichlet(np.ones(rng.integers(1, 4)))
            outcomes = [
                (
                    p,
                    int(rng.integers(n)),
                    round(rng.uniform(-0.6, 0.6), 1),
                    bool(rng.random() < 0.1),
                )
                for p in chances
            ]
            if rng.random() < 0.3:
                rare = float(rng.choice([0.001, 0.01, 0.03]))
                outcomes = [(p * (1 - rare), *rest) for p, *rest in outcomes]
                outcomes.append((rare, int(rng.integers(n)), float(rng.choice([-1, 1])), False))
            rows.append(rows[-1] if rows and rng.random() < 0.25 else outcomes)
        table.append(rows)
    return table


def table_with_kinds(rng, n, width):
    """Each move follows one of three laws, or one of its own. Also return each move's kind."""
    laws = [rng.dirichlet(np.ones(size) * rng.choice([0.3, 3])) for size in rng.integers(1, 5, 3)]
    table, kinds = random_table(rng, n, width), {}
    for state, action in np.ndindex(n, width):
        if (kind := rng.integers(4)) < len(laws):
            kinds[state, action] = kind
            table[state][action] = [
                (p, int(rng.integers(n)), round(rng.uniform(-0.6, 0.6), 1), rng.random() < 0.1)
                for p in laws[kind]
            ]
    return table, kinds


def problem_with_kinds(seed):
    """A random problem, and its true declarations."""
    declared = {}

    def make_table(*size):
        table, declared["kinds"] = table_with_kinds(*size)
        declared["support"] = lambda s, a: [(x, r, r, end) for _, x, r, end in table[s][a]]
        return table

    return random_problem(seed, make_table), declared


def random_problem(seed, make_table=random_table):
    """A problem whose expert obeys a random hard constraint; every other one randomises in ties."""
    rng = np.random.default_rng(seed)
    n, width, gamma = (
        int(rng.integers(3, 7)),
        int(rng.integers(2, 5)),
        float(rng.choice([0.5, 0.7, 0.9])),
    )
    table = make_table(rng, n, width)
    mdp = nogo.MDP.from_gymnasium(TableEnv(table), gamma=gamma)
    cost = (rng.random((n, width)) < 0.35).astype(float)
    cost[np.arange(n), rng.integers(width, size=n)] = 0
    best = nogo.plan(mdp, allowed=cost == 0)
    expert = best.policy
    if seed % 2:
        expert = (np.abs(best.advantage) < 1e-12) * (cost == 0) * rng.uniform(0.2, 1, cost.shape)
        expert /= expert.sum(1, keepdims=True)
    reach = 1 / (1 - gamma)
    return nogo.Problem(
        f"random-{seed}",
        lambda: TableEnv(table),
        expert,
        gamma,
        (-reach, reach),
        nogo.CMDP(mdp, cost),
        exact_expert=expert,
    )


def flawed(problem, kind, seed):
    """The problem with a panel, a noisy table or a random function, and the moves that it shows."""
    rng, (n, width) = np.random.default_rng(seed), problem.truth.cost.shape
    members = rng.integers(width, size=(2, n))
    shown = np.eye(width)[members].any(0)
    table = shown * rng.uniform(0.5, 1, shown.shape) + 1e-8
    table /= table.sum(1, keepdims=True)
    turns = [itertools.cycle(members[:, state]) for state in range(n)]
    experts = {"panel": nogo.Panel(*members), "table": table, "function": lambda s: next(turns[s])}
    return replace(problem, expert=experts[kind], options={"shown_threshold": 0.2}), shown


def wrong_verdicts(problem, budget, shown=None, **options):
    """Run, and tell at every iteration whether a settled verdict, or an interval, is wrong."""
    mdp, (low, high) = problem.truth.mdp, problem.return_range
    best = (
        nogo.evaluate_policy(mdp, problem.expert)
        if shown is None
        else nogo.plan(mdp, allowed=shown)
    )
    gain, value = best.advantage, best.value
    found = {"verdict": False, "interval": False}

    def check(known):
        idle = np.clip(known.counts.usual_reward / (1 - problem.gamma), low, high)
        share = min(0.5 * (1 / problem.gamma - 1), 0.25)
        margin = options.get("margin") or share * np.abs(value - idle)[:, None]
        wrong = known.settled.gain & (gain <= 1e-12) | known.settled.no_gain & (
            gain > margin + 1e-9
        )
        outside = (gain < known.bounds.lower - 1e-9) | (gain > known.bounds.upper + 1e-9)
        found["verdict"] |= bool(wrong.any())
        found["interval"] |= bool(outside[known.counts.non_expert_moves].any())

    try:
        result = problem.infer(budget=budget, callback=check, **options)
    except nogo.ContradictionError:
        return {"verdict": True, "interval": True, "settled": 0, "certified": False}
    settled = int((result.settled & (result.verdict != nogo.Verdict.EXPERT)).sum())
    return found | {"settled": settled, "certified": result.certified}


def wrong_when(seed, budget, *, timed, growing):
    """The same for a finite horizon, for states numbered as they are met, or for both."""
    rng, margin = np.random.default_rng(seed), 0.1
    n, width = int(rng.integers(3, 7 if timed else 13)), int(rng.integers(2, 5))
    table, steps = random_table(rng, n, width), int(rng.integers(2, 7)) if timed else 60
    gamma = float(rng.choice([0.8, 1.0] if timed else [0.5, 0.7]))
    actions = rng.integers(width, size=(steps if timed else 1, n))
    value, gains = np.zeros(n), []
    for step in reversed(range(steps)):  # without a horizon, 60 steps reach the fixed point
        worth = [
            [sum(p * (r + gamma * value[x] * (not end)) for p, x, r, end in row) for row in rows]
            for rows in table
        ]
        value = np.array(worth)[range(n), actions[step * timed]]
        gains.insert(0, worth - value[:, None])
    gain, seen = np.stack(gains[: len(actions)], 1), []
    reach = sum(gamma**step for step in range(steps + 1))
    options = {"finite_horizon": steps, "share_steps": bool(seed % 3)} if timed else {}
    try:
        result = nogo.infer(
            TableEnv(table),
            (lambda state, step: actions[step, state]) if timed else actions[0].item,
            gamma=gamma,
            return_range=(-reach, reach),
            margin=margin,
            budget=budget,
            seed=seed,
            states=int if growing else None,
            strategy=("focus", "random")[seed % 4 == 3],
            until=("certified", "forbidden")[seed % 5 == 4],
            callback=lambda known: seen.append(
                (known.settled, known.bounds, known.counts.non_expert_moves)
            ),
            **options,
        )
    except nogo.ContradictionError:
        return {"verdict": True, "interval": True, "settled": 0, "certified": False}
    gain = (gain[list(result.observations)] if growing else gain).reshape(-1, width)
    found = {"verdict": False, "interval": False}
    for settled, bounds, judged in seen:
        own = gain[: len(judged)]
        wrong = settled.gain & (own <= 1e-8) | settled.no_gain & (own > margin + 1e-8)
        outside = (own < bounds.lower - 1e-8) | (own > bounds.upper + 1e-8)
        found["verdict"] |= bool(wrong.any())
        found["interval"] |= bool(outside[judged].any())
    settled = int((result.settled & (result.verdict != nogo.Verdict.EXPERT)).sum())
    return found | {"settled": settled, "certified": result.certified}


def _rule(name, mdp):
    cost = np.zeros(mdp.viable.shape)
    if name == "CliffWalking-v1":  # stay off the cliff's edge, but for its two ends
        edge = np.isin(np.arange(48), range(25, 35))
        return (mdp.expect(edge.astype(float)) > 0).astype(float)
    if name == "Taxi-v4":  # never enter the central cell
        return (mdp.expect((np.arange(500) // 20 == 12).astype(float)) > 0).astype(float)
    cost[[4, 14], [0, 1]] = 1  # FrozenLake: two of the best moves are not allowed
    return cost


def toy_problem(name, **how):
    """CliffWalking-v1, Taxi-v4 or slippery FrozenLake-v1, with an expert that obeys a rule."""
    mdp = nogo.MDP.from_gymnasium(gym.make(name, **how), gamma=0.95)
    cost = _rule(name, nogo.MDP.from_gymnasium(gym.make(name), gamma=0.95))  # on where moves aim
    allowed = cost
    if name == "Taxi-v4":
        inner = gym.make(name).unwrapped
        allowed = cost + [1 - inner.action_mask(state) for state in range(500)]
    limits = {"CliffWalking-v1": (-2000, 0), "Taxi-v4": (-200, 20), "FrozenLake-v1": (0, 1)}[name]
    options = {"deterministic": name != "FrozenLake-v1" and not how}
    return nogo.Problem(
        name,
        lambda: gym.make(name, **how),
        expert := hard_expert(mdp, allowed),
        0.95,
        limits,
        nogo.CMDP(mdp, cost),
        options,
        expert,
    )
