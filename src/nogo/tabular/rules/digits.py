"""The digits ``state // a % b`` of a state that is a bare number.

Environments mostly pack their factors into one number in mixed radix. Where two factors meet, no
move carries from the lower into the higher: the change of the whole number fixes that of each.
"""

import itertools

import numpy as np

from nogo.mdp.arrays import Ints
from nogo.tabular.rules.factors import STATE, Column, Factors

MAX_CUTS = 6  # places between digits: enough for the factors, and for false ones within constants


def _carries(cut: int, state: Ints, successor: Ints, kind: Ints) -> int:
    """Count the moves that carry across ``cut``, or do not, unlike most others of their kind."""
    carried = successor // cut - state // cut != (successor - state) // cut
    some = np.bincount(kind, carried)
    return int(np.minimum(some, np.bincount(kind) - some).sum())


def with_digits(factors: Factors, state: Ints, action: Ints, successor: Ints) -> Factors:
    """Add the number, and its digits between the divisors of S that these moves carry across least.

    A range of the whole number means something only if it is not clearly made of digits.
    """
    n = len(factors.codes)
    kind = np.unique(action * 2 * n + successor - state, return_inverse=True)[1]
    divisors = [int(cut) for cut in np.flatnonzero(n % np.arange(2, n) == 0) + 2]
    carries = {cut: _carries(cut, state, successor, kind) for cut in divisors}
    cuts = sorted(divisors, key=lambda cut: (carries[cut], -cut))
    clear = [cut for cut in cuts if not carries[cut]]
    factors = factors.with_column(Column(STATE, range(n), not clear), np.arange(n))
    cuts = sorted([1, *(clear or cuts)[:MAX_CUTS], n])
    spans = [(low, high) for low, high in itertools.combinations(cuts, 2) if high % low == 0]
    # A part that no move changes, such as a destination, could be cut anywhere. It stays whole.
    fixed = [(a, b) for a, b in spans if (state % b // a == successor % b // a).all()]
    within = {cut for cut in cuts for a, b in fixed if a < cut < b and cut % a == 0}
    for low, high in spans:
        is_mixed = (low, high) not in fixed and any(low <= a and b <= high for a, b in fixed)
        if (base := high // low) < n and not within & {low, high} and not is_mixed:
            name = STATE + f" // {low}" * (low > 1) + f" % {base}" * (high < n)
            is_single = not any(low < cut < high for cut in set(cuts) - within)
            digit = np.arange(n) // low % base
            factors = factors.with_column(Column(name, range(base), is_single), digit)
    return factors
