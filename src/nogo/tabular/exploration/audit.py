"""Before a run is resumed, test that the environment still does what its samples say.

The audit's steps enter no count, so that a resumed run ends as it would have without them.
"""

from dataclasses import replace

import numpy as np

from nogo.mdp.arrays import Floats, row_of_entries
from nogo.spaces.adapter import Adapter
from nogo.tabular.exploration import sampling
from nogo.tabular.exploration.markov_tests import (
    BY_CHANCE,
    dependence_log_odds,
    number_combinations,
)
from nogo.tabular.exploration.walker import new_walker
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.base import Quota

REPEATS = 20  # draws of a random move: so many of an outcome never seen are beyond chance
MAX_STORED = 200  # of a move's stored samples are compared, since more add little
MAX_STEPS = 200_000  # a few seconds in a quick environment


def _change_log_odds(old: Outcomes, new: Outcomes, *, deterministic: bool) -> Floats:
    """For each move, the log odds that its outcomes in the two tables follow different laws."""
    move = np.concatenate([row_of_entries(table.indptr) for table in (old, new)])
    successor, reward, ended, hits = map(np.concatenate, zip(old[1:], new[1:], strict=True))
    outcome = number_combinations(move, successor, reward.astype(np.float32), ended)
    is_new, odds = np.arange(move.size) >= old.hits.size, np.zeros(move.max() + 1)
    if deterministic:
        changed = is_new & np.isin(move, move[~is_new]) & ~np.isin(outcome, outcome[~is_new])
        odds[move[changed]] = np.inf
        return odds
    tries = np.bincount(2 * move + is_new, hits)[2 * move + is_new]
    copies = np.ceil(hits * np.minimum(MAX_STORED / tries, 1)).astype(int)
    rows = np.arange(move.size).repeat(copies)
    groups = number_combinations(move[rows])
    odds[np.unique(move)] = dependence_log_odds(groups, outcome[rows], is_new[rows])
    return odds


def find_change(env: Adapter, known: Knowledge, segment: int) -> str | None:
    """Try each stored move again, and say how the environment has changed, if it has."""
    counts, settings = known.counts, known.settings
    if env.compiled is not None or not known.steps:
        return None  # a built-in world is known by its map
    rng = np.random.default_rng([settings.seed, segment, known.steps, 2])
    env.seed(int(rng.integers(2**63)))
    need = np.minimum(counts.move_counts, 1 if settings.deterministic else REPEATS)
    moves, fresh = np.arange(need.size).reshape(need.shape), Counts.empty(*need.shape)
    fresh = replace(fresh, pool=counts.pool and fresh.outcomes, name=counts.name)
    for _ in range(2):  # the moves that look changed are tried many more times
        most = 2 * known.steps + settings.horizon
        fresh, _ = sampling.walk(
            env, new_walker(known, Quota(need, MAX_STEPS), 1, most, rng), fresh
        )
        if (state := env.mask_changed) is not None:
            return f"state {env.states.name(state)} had another action mask"
        old, new = counts.pool or counts.outcomes, fresh.pool or fresh.outcomes
        odds = _change_log_odds(old, new, deterministic=settings.deterministic)
        if odds.max() > np.log(odds.size / BY_CHANCE):
            state, action = divmod(int(odds.argmax()), env.actions.size)
            return f"action {action} in state {env.states.name(state)} had other outcomes"
        if not (need := MAX_STORED * np.isin(moves, np.flatnonzero(odds > 0))).any():
            break
    usual = counts.starts > 0
    if (
        counts.starts[usual].min(initial=REPEATS) >= REPEATS
        and not fresh.starts[: usual.size][usual].any()
    ):
        return "episodes began in other states"
    return None
