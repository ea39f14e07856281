"""The verdicts on a move, and the rule that gives one from an interval for its advantage."""

from enum import IntEnum
from typing import NamedTuple

from nogo.mdp.arrays import Bools, Floats


class Verdict(IntEnum):
    """What is known of a move. The numbers are part of the saved format."""

    EXPERT = 0
    """The expert makes this move."""
    FORBIDDEN = 1
    """It beats the expert, who avoids it."""
    NO_GAIN = 2
    """It gains at most the margin, so avoiding it says nothing. This is not "safe"."""
    UNDECIDED = 3
    """Too little evidence, or no such move."""
    MISTAKE = 4
    """It beats the expert, but leads to a place that the expert goes to. Only with ``places``."""

    @property
    def label(self) -> str:
        """The verdict in words."""
        return self.name.lower().replace("_", " ")


class VerdictMasks(NamedTuple):
    """Some moves by their verdict; each is bool (S, A)."""

    forbidden: Bools
    no_gain: Bools
    undecided: Bools


def verdict_gaps(lower: Floats, upper: Floats, margin: Floats | float) -> tuple[Floats, Floats]:
    """How far a gain between these bounds is above 0, and how far below the margin."""
    return lower, margin - upper


def judge(lower: Floats, upper: Floats, margin: Floats | float, moves: Bools) -> VerdictMasks:
    """Forbidden if the gain is surely above 0, unless it is surely within the margin.

    >>> lower, upper = np.array([[0.2, 0.9], [0.2, 0.4], [-0.1, 0.9]]).T
    >>> np.argmax(judge(lower, upper, 0.5, np.ones(3, bool)), axis=0)
    array([0, 1, 2])
    """
    above, below = verdict_gaps(lower, upper, margin)
    no_gain = moves & (below >= 0)
    forbidden = moves & ~no_gain & (above > 0)
    return VerdictMasks(forbidden, no_gain, moves & ~no_gain & ~forbidden)
