"""Before a run is resumed, test that the environment still does what its samples say.

The audit's steps enter no count, so that a resumed run ends as it would have without them.
"""

from dataclasses import replace

import numpy as np

from nogo.mdp.arrays import row_of_entries
from nogo.spaces.adapter import Adapter
from nogo.tabular.exploration import sampling
from nogo.tabular.exploration.markov_tests import BY_CHANCE, dependence, numbered
from nogo.tabular.exploration.walker import new_walker
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.base import Quota

REPEATS = 20  # draws of a random move: so many of an outcome never seen are beyond chance
MAX_STORED = 200  # of a move's stored samples are compared, since more add little
MAX_STEPS = 200_000  # a few seconds in a quick environment


def _changed_move(old: Outcomes, new: Outcomes, *, deterministic: bool) -> int | None:
    """The move whose outcomes differ most clearly between two tables, if any does."""
    move = np.concatenate([row_of_entries(table.indptr) for table in (old, new)])
    successor, reward, ended, hits = map(np.concatenate, zip(old[1:], new[1:], strict=True))
    outcome = numbered(move, successor, reward.astype(np.float32), ended)
    is_new = np.arange(move.size) >= old.hits.size
    if deterministic:
        changed = is_new & np.isin(move, move[~is_new]) & ~np.isin(outcome, outcome[~is_new])
        return int(move[changed][0]) if changed.any() else None
    tries = np.bincount(2 * move + is_new, hits)[2 * move + is_new]
    rows = np.arange(move.size).repeat(
        np.ceil(hits * np.minimum(MAX_STORED / tries, 1)).astype(int)
    )
    odds = dependence(numbered(move[rows]), outcome[rows], is_new[rows])
    return (
        int(np.unique(move)[odds.argmax()]) if odds.max() > np.log(odds.size / BY_CHANCE) else None
    )


def find_change(env: Adapter, known: Knowledge, segment: int) -> str | None:
    """Try each stored move again, and say how the environment has changed, if it has."""
    counts, settings = known.counts, known.settings
    if env.compiled is not None or not counts.outcomes.hits.size:
        return None  # a built-in world is known by its map
    rng = np.random.default_rng([settings.seed, segment, known.steps, 2])
    env.seed(int(rng.integers(2**63)))
    need = np.minimum(counts.moves, 1 if settings.deterministic else REPEATS)
    walker = new_walker(known, Quota(need, MAX_STEPS), 1, 2 * known.steps + settings.horizon, rng)
    none = Counts.empty(*counts.viable.shape)
    none = replace(none, pool=counts.pool and none.outcomes, name=counts.name)
    fresh, _ = sampling.walk(env, walker, none)
    if (state := env.mask_changed) is not None:
        return f"state {env.states.name(state)} had another action mask"
    began = fresh.starts[: counts.starts.size][counts.starts > 0].sum()
    if (
        counts.starts[counts.starts > 0].min(initial=REPEATS) >= REPEATS
        and not began
        and known.steps
    ):
        return "episodes began in other states"
    old, new = counts.pool or counts.outcomes, fresh.pool or fresh.outcomes
    if (move := _changed_move(old, new, deterministic=settings.deterministic)) is None:
        return None
    state, action = divmod(move, env.actions.size)
    return f"action {action} in state {env.states.name(state)} had other outcomes"
