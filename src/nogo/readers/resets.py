"""Logs of finite states from an environment that resets itself, as vector environments do.

If it resets in the step after an episode's end, the log has a row for that step: the last
observation, an action that was never taken, and a reward of 0. If it resets in the same step,
the last row's next state is the start of the next episode.
"""

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints

MAX_UNPAID = 0.05  # of the steps may pay 0, for a reward of 0 on first rows to show a reset


def next_step_rows(state: Ints, follows: Bools, continues: Bools, reward: Floats | None) -> Bools:
    """The rows that only reset: all that ``follows`` marks as first after an episode, or none.

    They are no starts if they pay 0 where other rows pay, or if the log's own start comes second
    in their episodes, or if they are a few states in which no episode ever acts.
    """
    rows, none = np.flatnonzero(follows & continues), np.zeros_like(follows)
    if not rows.size or (reward is not None and np.nan_to_num(reward[follows]).any()):
        return none
    if (
        reward is not None
        and np.nan_to_num(reward[0])
        and (reward[~follows] == 0).mean() < MAX_UNPAID
    ):
        return follows
    firsts, seconds = state[rows], state[rows + 1]
    starts_second = (seconds == state[0]).mean() > 0.5 and state[0] not in firsts
    are_ends = 2 * np.unique(firsts).size <= np.unique(seconds).size
    never_act = are_ends and not np.isin(firsts, state[~follows]).any()
    return follows if starts_second or never_act else none


def resets_in_the_same_step(state: Ints, next_state: Ints, follows: Bools) -> bool:
    """Whether each episode seems to end where the next begins."""
    rows = np.flatnonzero(follows)
    return bool(rows.size and (next_state[rows - 1] == state[rows]).all())
