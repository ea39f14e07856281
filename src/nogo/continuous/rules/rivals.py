"""Other coordinates on which a limit would explain the same gain."""

from collections.abc import Sequence

import numpy as np

from nogo.continuous.rule import Rule
from nogo.continuous.rules.judge import Judge
from nogo.mdp.arrays import Array
from nogo.spaces.trajectories import Trajectories


def _reach(judge: Judge, episodes: Sequence[Trajectories]) -> Array:
    """(episodes, 2, coordinates): how far each goes, downwards and upwards."""
    return np.array([[-rows.min(0), rows.max(0)] for rows in map(judge.seen, episodes)])


def rivals(judge: Judge, rule: Rule) -> list[int]:
    """Those in which every winning breaker goes beyond the expert, and no able keeper does."""
    edge = _reach(judge, judge.demonstrations).max(0)
    beyond = np.array([(_reach(judge, c.fresh) > edge).mean(0) > 0.5 for c in judge.challengers])
    breaks = judge.breaking([rule])[0]
    alike = beyond[breaks & judge.winning].all(0) & ~beyond[~breaks & judge.able].any(0)
    return [axis for axis in np.flatnonzero(alike.any(0)).tolist() if axis not in rule.axes]
