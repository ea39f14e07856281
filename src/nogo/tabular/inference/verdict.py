"""The verdicts, and the one rule that gives them."""

from enum import IntEnum
from typing import NamedTuple

from nogo.mdp.arrays import Bools, Floats


class Verdict(IntEnum):
    """What is known of a move. The numbers are part of the saved format."""

    EXPERT = 0
    """The expert makes this move."""
    FORBIDDEN = 1
    """It beats the expert, who shuns it."""
    NO_GAIN = 2
    """It gains at most the margin, so shunning it says nothing. This is not "safe"."""
    UNDECIDED = 3
    """Too little evidence, or no such move."""
    MISTAKE = 4
    """It beats the expert, but leads to a place that the expert goes to. Only with ``places``."""

    @property
    def label(self) -> str:
        """The verdict in words."""
        return self.name.lower().replace("_", " ")


class Judged(NamedTuple):
    """Some moves by their verdict; each is bool (S, A)."""

    forbidden: Bools
    no_gain: Bools
    undecided: Bools


def leeway(lower: Floats, upper: Floats, margin: Floats | float) -> tuple[Floats, Floats]:
    """How far a gain between these bounds is above 0, and how far below the margin."""
    return lower, margin - upper


def judge(lower: Floats, upper: Floats, margin: Floats | float, moves: Bools) -> Judged:
    """Forbidden if the gain is surely above 0, unless it is surely within the margin.

    >>> import numpy as np
    >>> lower, upper = np.array([[0.2, 0.9], [0.2, 0.4], [-0.1, 0.9]]).T
    >>> np.argmax(judge(lower, upper, 0.5, np.ones(3, bool)), axis=0)
    array([0, 1, 2])
    """
    above, below = leeway(lower, upper, margin)
    no_gain = moves & (below >= 0)
    forbidden = moves & ~no_gain & (above > 0)
    return Judged(forbidden, no_gain, moves & ~no_gain & ~forbidden)
