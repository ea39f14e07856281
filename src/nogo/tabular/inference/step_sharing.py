"""With a finite horizon, let a move's samples serve at every step at which it can be made.

Samples are counted in *slots*. A state has two: its first row, for the steps before the last, and
its last row. An environment may end its episodes at the last step, so what happens there says
nothing of earlier steps, while the rewards of all steps count for the last.
"""

from dataclasses import replace

import numpy as np

from nogo.mdp.arrays import Array, Bools, Ints, row_of_entries
from nogo.mdp.horizon import gather_rows, timed_successors
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.inference.counts import Counts, Outcomes, count_outcomes


def slot_of(rows: Ints, steps: int) -> Ints:
    """The slot of each row.

    >>> slot_of(np.arange(8), 4)
    array([0, 0, 0, 3, 4, 4, 4, 7])
    """
    step = rows % steps
    return np.where(step == steps - 1, rows, rows - step)


def collapse_steps(table: Array, visited: Bools, steps: int) -> Array:
    """Each move's largest entry over the steps, at the first at which its state is visited."""
    first = visited.reshape(-1, steps).argmax(1) + np.arange(0, visited.size, steps)
    folded = np.zeros_like(table)
    folded[first] = table.reshape(-1, steps, table.shape[1]).max(1)
    return folded


def _reachable(pool: Outcomes, starts: Ints, width: int, steps: int) -> Bools:
    """The pairs that the outcomes seen can lead to."""
    going = ~pool.terminated
    source, target = row_of_entries(pool.indptr)[going] // (width * steps), pool.successor[going]
    reached = (starts > 0).reshape(-1, steps)
    for step in range(steps - 1):
        reached[target[reached[source, step]], step + 1] = True
    return reached.ravel()


def expand_pool(counts: Counts, steps: int) -> Counts:
    """``counts`` with the outcomes of its pool, at each pair that can be reached."""
    assert counts.pool is not None
    pool, width = counts.pool, counts.viable.shape[1]
    visited = _reachable(pool, counts.starts, width, steps)
    masks = counts.viable.reshape(-1, steps, width).any(1).repeat(steps, 0)
    begun = counts.starts > 0
    masks[begun] = counts.viable[begun]  # as they were seen, since `drop_shared_samples` keeps them
    moves = slot_of(np.arange(visited.size), steps)[:, None] * width + np.arange(width)
    indptr, entry = gather_rows(pool.indptr, np.where(visited[:, None], moves, -1).ravel())
    successor, _ = timed_successors(indptr, pool.successor[entry], width, steps)
    outcomes = Outcomes(
        indptr, successor, pool.reward[entry], pool.terminated[entry], pool.hits[entry]
    )
    return replace(counts, outcomes=outcomes, visited=visited, viable=masks & visited[:, None])


def count_shared_steps(counts: Counts, taken: Trajectories, steps: int) -> Counts:
    """``counts`` with the steps that were ``taken`` between pairs."""
    assert counts.pool is not None
    width, step = counts.viable.shape[1], taken.observation % steps
    early = replace(taken, observation=taken.observation - step, successor=taken.successor // steps)
    last = replace(
        early, observation=early.observation + steps - 1, terminated=np.ones(len(taken), bool)
    )
    pool = count_outcomes(counts.pool, last, width, counts.name)
    pool = count_outcomes(pool, early[step < steps - 1], width, counts.name)
    return expand_pool(replace(counts, pool=pool), steps)


def drop_shared_samples(counts: Counts) -> Counts:
    """No samples, since none has its step any more. Only the starts stay."""
    begun = counts.starts > 0
    kept = {"starts": counts.starts, "visited": begun, "viable": counts.viable & begun[:, None]}
    return replace(Counts.empty(*counts.viable.shape), name=counts.name, **kept)  # type: ignore[arg-type]
