"""Problems whose gains lie just below 0 and just above the margin, so that an error shows.

A first move leads to one of many choices. At each, the expert takes a sure prize, and the other
move enters a corridor of its own, in which every step pays 1 or 0 by the toss of a coin.
"""

import numpy as np
from random_mdps import TableEnv

import nogo

GAMMA, MARGIN, NEAR, DELTA = 0.95, 0.2, 1e-4, 0.5
GAINS = -NEAR, NEAR, MARGIN - NEAR, MARGIN + NEAR, -NEAR, MARGIN + NEAR
SHARES = 1, 1 / 2, 1 / 4  # of each interval's width
INSTANCES = {
    "one toss": {"length": 1},
    "one toss, with the support": {"length": 1, "declared": ["support"]},
    "a rare prize": {"length": 1, "chance": 0.05},
    "a route of three tosses": {"length": 3},
    "one toss, with kinds": {"length": 1, "declared": ["support", "kinds"]},
    "a route of three tosses, with kinds": {"length": 3, "declared": ["support", "kinds"]},
}


def table_of(length, chance, gains):
    """State 1 + k·length is the k-th choice, and the next ones are the rest of its corridor."""
    worth, quit_ = chance * sum(GAMMA**step for step in range(length)), [(1.0, 0, -1.0, True)]
    table = [[[(1 / len(gains), 1 + k * length, 0.0, False) for k in range(len(gains))], quit_]]
    for gain in gains:
        for step in range(length):
            onward, ends = len(table) + 1, step == length - 1
            toss = [
                (p, onward * (not ends), r, ends) for p, r in ((chance, 1.0), (1 - chance, 0.0))
            ]
            table.append([toss, quit_] if step else [[(1.0, 0, worth - gain, True)], toss])
    return table


def hard_run(seed, length, chance=0.5, declared=(), choices=24, budget=30_000):
    """For each of `SHARES`, whether intervals that are cut to it ever settle a verdict wrongly."""
    gains = np.resize(GAINS, choices)
    table, wrong = table_of(length, chance, gains), np.zeros(len(SHARES), bool)
    options = {
        "support": lambda s, a: [(x, r, r, ends) for _, x, r, ends in table[s][a]],
        "kinds": lambda s, a: (s - 1) // length if len(table[s][a]) == 2 else None,
    }

    def judge(known):
        lower, upper = known.bounds.lower[1::length, 1], known.bounds.upper[1::length, 1]
        middle, half = (lower + upper) / 2, np.outer(SHARES, upper - lower) / 2
        errs = (middle - half > 0) & (gains <= 0) | (middle + half <= MARGIN) & (gains > MARGIN)
        wrong[:] |= errs.any(1)

    try:
        nogo.infer(
            TableEnv(table), np.zeros(len(table), int), gamma=GAMMA, return_range=(-1, length),
            margin=MARGIN, delta=DELTA, seed=seed, budget=budget * length, callback=judge,
            optimal=True, **{name: options[name] for name in declared},
        )  # fmt: skip
    except nogo.ContradictionError:
        wrong[:] = True
    return wrong
