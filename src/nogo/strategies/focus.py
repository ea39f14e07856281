"""``focus``: try every move, then sample where a draw does most for the verdicts."""

import numpy as np

from nogo.inference.knowledge import Knowledge
from nogo.inference.needs import samples_needed
from nogo.inference.verdict import leeway
from nogo.mdp.arrays import Floats
from nogo.strategies.base import Quota
from nogo.strategies.tours import cheapest_tour

GROWTH = 0.1  # an iteration's size, as a share of the steps so far
_ESTIMATE_FIRST = 6  # samples a move after which the certificate gets most of each iteration
_SHARES = 0.02, 0.8  # the estimate's: less is not worth solving for, more starves the certificate
_EARLY = 3  # samples a move until which iterations are that many times smaller
_FIRST_STEPS, _LEAST = 50, 8  # in an iteration, whose update would otherwise outweigh its steps
_LEAST_PART, _SPARE = 0.05, 0.1  # of an iteration, when little or nothing seems to be needed
_TRAVEL = 4  # steps allowed for each sample wanted, before planning anew
_HALVINGS = 24  # of the logarithm of the level, which is then far finer than one sample


def _for_the_estimate(known: Knowledge, size: float) -> Floats:
    """The samples that most reduce the chance of a wrong verdict in the best estimate.

    That chance is taken from Cantelli's inequality, error²/(gap² + error²), since one slip makes
    the error far from normal.
    """
    best = known.best
    _, gap = leeway(best.advantage, best.advantage, best.margin[:, None])
    doubt = gap**2 + best.error**2
    live = known.settled.undecided
    if known.settings.constraint == "soft":  # the cost must say which of a mixture is the dearer
        live = live | (known.counts.expert_moves & (best.policy == 0))
    live = live & (known.tries > 0) & (doubt > 1e-300)
    weight = live / np.where(live, doubt, 1)
    n = np.maximum(known.tries, 1)
    reachable = known.counts.visited[:, None] & (known.tries > 0)
    worth = np.sqrt(best.influence(weight) * best.variance / (n + 1)) * reachable
    if not worth.any():
        return worth
    # Water-filling: a move's worth falls as 1/n, and all are brought down to one level.
    low, high = worth.max() * 1e-12, worth.max()
    for _ in range(_HALVINGS):
        level = np.sqrt(low * high)
        if np.ceil(n * np.maximum(worth / level - 1, 0)).sum() > size:
            low = level
        else:
            high = level
    return np.asarray(np.minimum(np.ceil(n * np.maximum(worth / low - 1, 0)), size))


def _for_the_certificate(known: Knowledge, size: float) -> Floats:
    """A part of what is still needed. Moves that may never settle cannot take it all."""

    def wanted(costs: Floats | None) -> Floats:
        capped = np.minimum(samples_needed(known, costs), 2 * known.steps)
        return capped * known.counts.visited[:, None]

    needed = wanted(None)
    if tour := cheapest_tour(known, needed):
        # The prices are those of a vertex, so they are followed only half way.
        needed, _ = cheapest_tour(known, wanted((1 + tour[1]) / 2)) or tour
    total = needed.sum()
    if not total:
        return needed
    # Near the end, stop short of the projection, which is only rough.
    return np.asarray(needed * min(size, max(0.5 * total, _LEAST_PART * size)) / total)


class Focus:
    """The default strategy. It sets quotas, and the walker replans within the episode."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Quota:
        """The next iteration's quota for each move."""
        tried = int(np.count_nonzero(known.tries))
        need = known.untried.astype(float)
        if not known.steps or (need.any() and known.steps < 2 * tried):
            return Quota(need.astype(np.int32), max(_FIRST_STEPS, known.steps // _EARLY))
        # While most moves have a sample or two, each new one changes what to try next.
        size = max(GROWTH * known.steps / (1 if known.steps > _EARLY * tried else _EARLY), _LEAST)
        if known.settings.deterministic:
            # Only the test of the declaration is left, and the expert's moves matter most.
            need = need if need.any() else known.counts.expert_moves & (known.tries > 0)
        else:
            share = 1.0
            if known.settings.return_range is not None and known.steps > _EARLY * tried:
                share = min(_SHARES[1], (_ESTIMATE_FIRST * tried / known.steps) ** 2)
                need = need + _for_the_certificate(known, (1 - share) * size)
            if share > _SHARES[0]:
                need = need + _for_the_estimate(known, share * size)
        need = np.floor(need * known.counts.visited[:, None] + rng.random(need.shape))
        if not need.any():  # rounding left nothing: a little of whatever is open, and of the expert
            need = (known.settled.undecided | known.counts.expert_moves) & known.viable
            need = need * np.ceil(_SPARE * size / max(need.sum(), 1))
        limit = _TRAVEL * need.sum() + len(need)
        return Quota(need.astype(np.int32), int(min(limit, known.steps + len(need))))
