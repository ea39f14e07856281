"""The moves that a run still tries to settle: all, or only enough to show what is forbidden."""

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.verdict import Verdict

# Steps for each move, before which the estimate is not trusted, and after which ties may stay open.
MIN_STEPS_A_MOVE, MAX_STEPS_A_MOVE = 50, 500
AT_OTHER_STEPS = 3  # tries of each move, before one outcome is taken to hold at every step


def _groups(known: Knowledge) -> Ints:
    """(S, A): the place that each move enters, or else a number of its own."""
    own = len(known.viable) + np.arange(known.viable.size).reshape(known.viable.shape)
    if known.places is not None:
        place = known.places.entered_by(known.successor)
    else:
        place = own if known.reader.grid is None else known.successor
    return np.where(place >= 0, place, own)


def _no_settled_gain(known: Knowledge, groups: Ints) -> Bools:
    """(S, A): the moves into places that no settled gain enters."""
    return ~np.isin(groups, groups[known.settled.gain])


def _unsettled_moves(known: Knowledge, groups: Ints) -> Bools:
    """(S, A): those of them that are unsettled."""
    return known.unsettled & _no_settled_gain(known, groups)


def unsettled_gains(known: Knowledge) -> Bools:
    """(S, A): the estimated gains, but for mistakes, into places that no settled gain enters."""
    return known.gains & ~known.excused & _no_settled_gain(known, _groups(known))


def moves_to_settle(known: Knowledge) -> Bools:
    """(S, A). Of the gains into a place, that with the surest gain settles soonest."""
    if known.settings.until == "certified":
        return known.unsettled
    groups = _groups(known)
    moves = np.flatnonzero(known.gains & ~known.excused & _unsettled_moves(known, groups))
    sure = (known.advantage - known.best.error).ravel()[moves]
    moves = moves[np.argsort(-sure, kind="stable")]
    chosen = np.zeros(groups.shape, bool)
    chosen.flat[moves[np.unique(groups.flat[moves], return_index=True)[1]]] = True
    return chosen


def uncertain_moves(known: Knowledge) -> Bools:
    """(S, A): the moves whose estimate still matters."""
    if known.settings.until == "certified":
        return known.unsettled
    return _unsettled_moves(known, _groups(known))


def moves_to_repeat(known: Knowledge) -> Bools:
    """(S, A): the moves whose one outcome, declared certain, is likeliest to depend on the step.

    Those are all if steps share samples, and else the expert's that end an episode with a prize.
    """
    few = (known.tries > 0) & (known.tries < AT_OTHER_STEPS)
    if known.settings.finite_horizon:
        return few & known.settings.share_steps
    counts, prized = known.counts, np.zeros(few.size, bool)
    unusual = counts.outcomes.terminated & (counts.outcomes.reward != counts.usual_reward)
    prized[counts.move_of_outcome[unusual]] = True
    return few & prized.reshape(few.shape) & counts.expert_moves & counts.visited[:, None]


def forbidden_are_settled(known: Knowledge) -> bool:
    """Whether the estimate can be relied on, and its gains are settled."""
    if known.steps < MIN_STEPS_A_MOVE * known.n_laws:
        return False
    undecided = uncertain_moves(known) & (known.verdict == Verdict.UNDECIDED)
    is_reliable = known.steps >= MAX_STEPS_A_MOVE * known.n_laws or not undecided.any()
    return is_reliable and not moves_to_settle(known).any()
