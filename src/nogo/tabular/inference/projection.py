"""Project the further steps that a certificate will take. No guarantee rests on this."""

import math

from nogo.tabular.inference.allocation import samples_needed
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.tours import cheapest_tour

# A whole run takes from 1/2 to 3 + 30/n times its projection, at n samples a move so far. The upper
# end is wide at first, since rare outcomes and near ties show only with more samples.
_FEWER, _MORE, _MORE_AT_FIRST = 0.5, 3.0, 30.0


def steps_needed(known: Knowledge) -> int:
    """Return the samples that would settle every move, with their travel if that can be planned."""
    needed = samples_needed(known, known.unsettled)
    tour = cheapest_tour(known, needed * known.counts.visited[:, None])
    return math.ceil(max(needed.sum(), tour.sum()))


def steps_range(known: Knowledge, needed: int) -> tuple[int, int]:
    """Return the fewest and the most further steps that ``focus`` takes, by that projection."""
    if not needed:
        return 0, 0
    whole, samples = known.steps + needed, max(known.steps / max(known.n_laws, 1), 1)
    low, high = (
        share * whole - known.steps for share in (_FEWER, _MORE + _MORE_AT_FIRST / samples)
    )
    return max(int(low), 0), math.ceil(high)
