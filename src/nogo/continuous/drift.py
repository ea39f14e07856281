"""A linear model of one step's change, so that an action can be judged before it is taken.

Its array is (A, D + 1, D) for finite actions, one model each, and (1, D + A + 1, D) for a Box.
"""

from collections.abc import Sequence

import numpy as np

from nogo.continuous.episodes import joined
from nogo.continuous.rule import RuleCost
from nogo.mdp.arrays import Array, Bools
from nogo.spaces.actions import Actions, BoxActions
from nogo.spaces.trajectories import Trajectories


def fitted_drift(episodes: Sequence[Trajectories], actions: Actions) -> Array:
    """By least squares."""
    seen, taken, after = (joined(episodes, name) for name in ("observation", "action", "successor"))
    known = ~np.isnan(after[:, 0]) & ~np.isnan(taken.reshape(len(seen), taken[0].size)).any(1)
    ones = np.ones(len(seen))
    if isinstance(actions, BoxActions):
        inputs, groups = np.column_stack([seen, taken, ones]), [known]
    else:
        inputs = np.column_stack([seen, ones])
        groups = [known & (taken == action) for action in range(actions.size)]
    return np.array([np.linalg.lstsq(inputs[rows], (after - seen)[rows])[0] for rows in groups])


def predicted(drift: Array, seen: Array, taken: Array) -> Array:
    """(N, D) after one observation, for (N,) finite actions or (N, A) rows."""
    if taken.ndim == 1:
        return seen + seen @ drift[taken, :-1] + drift[taken, -1]
    return seen + seen @ drift[0, : seen.size] + taken @ drift[0, seen.size : -1] + drift[0, -1]


def foreseen(cost: RuleCost, drift: Array, seen: Array, taken: Array) -> Bools:
    """(N,): whether each action is predicted to break a rule."""
    after = predicted(drift, seen, taken)
    return cost(np.broadcast_to(seen, after.shape), taken, after)
