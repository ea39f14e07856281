"""``focus``: try every move, then allocate samples as in best-arm identification.

One share of each batch lowers the chance of a wrong estimate, by water-filling on Cantelli's bound.
The rest goes to the moves that the confidence intervals still need (`allocation`).
"""

from collections.abc import Callable

import numpy as np

from nogo.mdp.arrays import Floats
from nogo.tabular.inference import targets
from nogo.tabular.inference.allocation import samples_needed
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.tours import cheapest_tour
from nogo.tabular.inference.verdict import verdict_gaps
from nogo.tabular.strategies.base import Quota

GROWTH = 0.1  # each iteration adds this share of the steps so far
_STRIDE, _LONGEST = 0.3, 3  # far from the end: this share of the rest, up to 3 usual sizes
_FAR = 10  # a tour is planned only when at most this many times the steps so far remain
_LAST_PART = (
    0.02  # of an iteration: the least that is asked for, so that the last moves do not drag
)
_ESTIMATE_FIRST = 6  # after this many samples a move, the certificate gets most of each iteration
_SHARES = 0.02, 0.8  # for the estimate: less is not worth solving for, more delays the rest
_MIN_ESTIMATE_SHARE = 0.1  # with until="forbidden", since nothing else would find a missed gain
_MAX_BUDGETS, _USUAL_BUDGET = 10, 20_000_000  # a certificate that needs more budgets comes second
_RESETS_A_STEP = 0.5  # above this, the resets decide which states are visited
_STRETCH = 5  # a quota may then be this many times the visits that resets would bring
_TAIL_POWER = 1  # a further power of Cantelli's bound, for errors that are near normal
_EARLY = 3  # until each move has this many samples, iterations are this many times smaller
_FIRST_STEPS, _LEAST = 50, 8  # the fewest steps in an iteration, whose update would cost more
_LEAST_PART, _SPARE = 0.05, 0.1  # shares of an iteration, when little or nothing seems to be needed
_TRAVEL = 4  # steps are allowed for each sample that is wanted, before planning again
_HALVINGS = 24  # of the water level's logarithm, after which it is far finer than one sample


def _has_random_starts(known: Knowledge) -> bool:
    """Whether it is mostly the luck of a reset that leads to a state, as with cards."""
    return (
        known.resets >= _RESETS_A_STEP * known.steps
        and int(np.count_nonzero(known.counts.starts)) > 1
    )


def _quota_limiter(known: Knowledge, size: float) -> Callable[[Floats], Floats]:
    """Cuts quotas to what ``size`` steps can fill, where resets decide the states.

    A rare start would otherwise take all of an iteration's resets, and leave the rest idle.
    """
    counts = known.counts
    if not _has_random_starts(known):
        return lambda need: need
    seen = counts.outcomes
    arrivals = np.bincount(seen.successor, seen.hits * ~seen.terminated, counts.starts.size)
    most = (1 + _STRETCH * size * (counts.starts + arrivals) / known.steps)[:, None]
    return lambda need: need * most / np.maximum(need.sum(1, keepdims=True), most)


def _estimate_quota(known: Knowledge, size: float, reach: Callable[[Floats], Floats]) -> Floats:
    """The samples that most reduce the chance of a wrong verdict in the best estimate.

    That chance is taken from Cantelli's inequality, error²/(gap² + error²), since one slip makes
    the error far from normal.
    """
    best = known.best
    _, gap = verdict_gaps(best.advantage, best.advantage, best.margin[:, None])
    doubt = gap**2 + best.error**2
    live = targets.uncertain_moves(known)
    if known.settings.constraint == "soft":  # the cost must say which of a mixture is the dearer
        live = live | (known.counts.expert_moves & (best.policy == 0))
    live = live & (known.tries > 0) & (doubt > 1e-300)
    weight = live / np.where(live, doubt, 1)
    if _has_random_starts(known):  # errors are near normal there, so their tails are far thinner
        weight = weight * (best.error**2 / np.where(live, doubt, 1)) ** _TAIL_POWER
    n = np.maximum(known.tries, 1)
    reachable = known.counts.visited[:, None] & (known.tries > 0)
    worth = known.collapse_steps(
        np.sqrt(best.influence(weight) * best.variance / (n + 1)) * reachable
    )
    if not worth.any():
        return worth
    # Water-filling: a move's worth falls as 1/n, and all are brought down to one level.
    low, high = worth.max() * 1e-12, worth.max()
    for _ in range(_HALVINGS):
        level = np.sqrt(low * high)
        if np.ceil(reach(n * np.maximum(worth / level - 1, 0))).sum() > size:
            low = level
        else:
            high = level
    return np.asarray(np.minimum(np.ceil(reach(n * np.maximum(worth / low - 1, 0))), size))


def _certificate_quota(known: Knowledge, projected: Floats, size: float) -> Floats:
    """A part of what is still needed. Moves that may never settle cannot take it all."""
    needed = np.minimum(projected, 2 * known.steps) * known.counts.visited[:, None]
    if projected.sum() < _FAR * known.steps:
        needed = cheapest_tour(known, needed)
    total = needed.sum()
    if not total:
        return needed
    # Near the end, stop short of the projection, which is only rough.
    return np.asarray(needed * min(size, max(0.5 * total, _LAST_PART * size)) / total)


class Focus:
    """The default strategy. It sets quotas, and the walker replans within the episode."""

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Quota | Floats:
        """The next iteration's quota for each move."""
        tried, need = known.n_tried, known.collapse_steps(known.untried).astype(float)
        if not known.steps or (need.any() and known.steps < 2 * tried):
            return Quota(need.astype(np.int32), max(_FIRST_STEPS, known.steps // _EARLY))
        # While most moves have a sample or two, each new one changes what to try next.
        size = max(GROWTH * known.steps / (1 if known.steps > _EARLY * tried else _EARLY), _LEAST)
        if known.settings.deterministic:
            # After the untried moves only the test of the declaration is left.
            need = (
                need if need.any() else known.collapse_steps(targets.moves_to_repeat(known)) * 1.0
            )
            if known.settings.share_steps and not need.any():
                return known.viable.astype(float)  # episodes that run their course
            need = need if need.any() else known.counts.expert_moves & (known.tries > 0)
        else:
            share, reach = 1.0, _quota_limiter(known, size)
            if known.settings.return_range is not None and known.steps > _EARLY * tried:
                share = min(_SHARES[1], (_ESTIMATE_FIRST * tried / known.steps) ** 2)
                projected = samples_needed(known, moves := targets.moves_to_settle(known))
                if known.settings.until == "forbidden":
                    share = max(share, _MIN_ESTIMATE_SHARE) if moves.any() else 1.0
                most = _MAX_BUDGETS * max(known.settings.budget, _USUAL_BUDGET)
                if _has_random_starts(known) and projected.sum() > most:
                    share = 1 - _LEAST_PART
                if share < _SHARES[0]:
                    size = float(np.clip(_STRIDE * projected.sum(), size, _LONGEST * size))
                need = need + _certificate_quota(known, projected, (1 - share) * size)
            if share > _SHARES[0]:
                need = need + _estimate_quota(known, share * size, reach)
            need = reach(need)
        need = np.floor(need * known.counts.visited[:, None] + rng.random(need.shape))
        if not need.any():  # rounding left nothing: a little of whatever is open, and of the expert
            need = known.collapse_steps(
                (known.unsettled | known.counts.expert_moves) & known.viable
            )
            need = need * np.ceil(_SPARE * size / max(need.sum(), 1))
        # Where resets decide the states, waiting for the rarest one would waste the others.
        limit = (1 / _STRETCH if _has_random_starts(known) else _TRAVEL) * need.sum() + len(need)
        limit = min(limit, known.steps + len(need))
        return Quota(need.astype(np.int32), int(limit), _has_random_starts(known))
