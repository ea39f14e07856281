"""The verdicts on a move, and the rule that gives one from an interval for its advantage."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints


class Verdict(IntEnum):
    """What is known of a move. The numbers are part of the saved format."""

    EXPERT = 0
    """The expert makes this move."""
    FORBIDDEN = 1
    """It beats the expert, and a rule explains why the expert avoids it."""
    NO_GAIN = 2
    """It gains at most the margin, so avoiding it says nothing. This is not "safe"."""
    UNDECIDED = 3
    """Too little evidence, or no such move."""
    MISTAKE = 4
    """It beats the expert, but leads to a place that the expert goes to. Only with ``places``."""
    UNEXPLAINED = 5
    """It beats the expert, and no rule explains that: a rule on this one move, or a mistake."""

    @property
    def label(self) -> str:
        """The verdict in words."""
        return self.name.lower().replace("_", " ")


GAINS = Verdict.FORBIDDEN, Verdict.UNEXPLAINED, Verdict.MISTAKE


def classify_gains(verdict: Ints, explained: Bools | bool, excused: Bools | bool) -> Ints:
    """Return ``verdict`` with its gains as forbidden if explained, or else as mistakes or open."""
    kind = np.where(excused, Verdict.MISTAKE, Verdict.UNEXPLAINED)
    kind = np.where(explained, Verdict.FORBIDDEN, kind)
    return np.where(np.isin(verdict, GAINS), kind, verdict).astype(np.int8)


class VerdictMasks(NamedTuple):
    """Some moves by what their intervals say; each is bool (S, A)."""

    gain: Bools
    no_gain: Bools
    undecided: Bools


def verdict_gaps(lower: Floats, upper: Floats, margin: Floats | float) -> tuple[Floats, Floats]:
    """How far a gain between these bounds is above 0, and how far below the margin."""
    return lower, margin - upper


def judge(lower: Floats, upper: Floats, margin: Floats | float, moves: Bools) -> VerdictMasks:
    """A move gains if its advantage is surely above 0, unless it is surely within the margin.

    >>> lower, upper = np.array([[0.2, 0.9], [0.2, 0.4], [-0.1, 0.9]]).T
    >>> np.argmax(judge(lower, upper, 0.5, np.ones(3, bool)), axis=0)
    array([0, 1, 2])
    """
    above, below = verdict_gaps(lower, upper, margin)
    no_gain = moves & (below >= 0)
    gain = moves & ~no_gain & (above > 0)
    return VerdictMasks(gain, no_gain, moves & ~no_gain & ~gain)
