"""Confidence intervals on the expert's value and on the advantages, and what they settle."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nogo.mdp.arrays import Floats, Ints
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.estimate import margins
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.verdict import VerdictMasks, judge

# Shares of the return range. Without the first, rounding certifies ties as gains; without the
# second, ties never settle where the margin is 0.
GAIN_SLACK = 1e-9
TIE_SLACK = 1e-11
_GENEROUS, _ROUNDING = 1e3, 1e-13  # times the largest return; error of a bound, as a share
_SINGLE = 2.0**-22  # of the largest return: what rewards in single precision can move a gain by


@dataclass(frozen=True, eq=False)
class Bounds:
    """Intervals on V (S,) and on A (S, A), and how far each move's sample mean may be off."""

    value_lower: Floats
    value_upper: Floats
    lower: Floats
    upper: Floats
    error_below: Floats
    error_above: Floats

    @classmethod
    def widest(cls, shape: tuple[int, ...], settings: RunSettings) -> Self:
        """What is known before any step."""
        low, high = settings.return_range or (-np.inf, np.inf)
        values = (np.full(shape[0], end) for end in (low, high))
        gaps = (np.full(shape, gap) for gap in (low - high, high - low, np.inf, np.inf))
        return cls(*values, *gaps)

    def grow(self, n: int, settings: RunSettings) -> Self:
        """Add the widest bounds for further states, up to ``n``."""
        if n == len(self.lower):
            return self
        more = self.widest((n - len(self.lower), self.lower.shape[1]), settings)
        return type(self)(
            *map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True))
        )

    def narrow(self, moves: Ints | slice, lower: Floats, upper: Floats) -> None:
        """Intersect the intervals on A of some moves with these, in place."""
        self.lower.flat[moves] = np.maximum(self.lower.flat[moves], lower)
        self.upper.flat[moves] = np.minimum(self.upper.flat[moves], upper)

    def narrow_values(self, states: Ints | slice, lower: Floats, upper: Floats) -> None:
        """The same for V."""
        self.value_lower[states] = np.maximum(self.value_lower[states], lower)
        self.value_upper[states] = np.minimum(self.value_upper[states], upper)

    @property
    def errors(self) -> Floats:
        """(2, S·A): ``error_above`` and ``error_below``."""
        return np.array([self.error_above.ravel(), self.error_below.ravel()])


def settle(bounds: Bounds, counts: Counts, settings: RunSettings) -> VerdictMasks:
    """Judge the moves that the expert does not make by their intervals and the margin."""
    if settings.return_range is None:
        return judge(bounds.lower, bounds.upper, 0.0, counts.non_expert_moves)
    span = settings.return_range[1] - settings.return_range[0]
    margin = margins(settings, counts, bounds.value_lower, bounds.value_upper)
    # What a range has beyond all that the rewards can add up to only brings rounding.
    most = np.abs(counts.outcomes.reward).max(initial=0) / (1 - settings.effective_gamma)
    usable = min(span, _GENEROUS * most or span)
    slack = TIE_SLACK * usable - _ROUNDING * (span - usable)
    # The rewards of a kind are known only in single precision, except a map's 0 and 1.
    single = _SINGLE * most * (settings.kinds not in (None, "neighbours"))
    lower, margin = bounds.lower - GAIN_SLACK * span - single, margin[:, None] + slack + single
    return judge(lower, bounds.upper, margin, counts.non_expert_moves)
