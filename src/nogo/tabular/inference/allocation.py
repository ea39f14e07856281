"""How many more samples of each move would settle the undecided ones, at the least total.

An undecided move settles once the errors in its expansion sum to less than its gap to a verdict.
Each error is taken to fall as a power of its count: 1/n where an unseen outcome dominates, 1/√n
where the variance does. The Lagrangian of that convex problem is solved by multiplicative updates.
This steers `focus` and projects the steps still needed; no guarantee rests on it.
"""

import numpy as np
from scipy import sparse

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.checks import normalise_rows
from nogo.mdp.planning import prefer_moves
from nogo.tabular.inference.budgets import move_budgets
from nogo.tabular.inference.cancellation import policy_average, policy_chain
from nogo.tabular.inference.estimate import margins
from nogo.tabular.inference.expansion import expand
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.verdict import verdict_gaps

_UPDATES, _LEAP, _PACE = 40, 10, 1.8  # of the prices: a power just under 2 does not overshoot
_SLOWER = 0.42  # off the power where variance dominates: under 1/2, as the radius grows with n
_LEAST_GAP = 1e-6  # of the return range, so that a tie does not ask for endless samples
_NEGLIGIBLE, _OWN_SHARE = 1e-4, 0.05  # errors dropped, of a gap; a move's least, of all its errors
_SURE_MARGIN = 0.85  # of the estimated margin: what its own interval will leave of it
_SHORT = 1.02  # of its gap: the least error that an undecided move is taken to have
_WIDER = 3  # times its terms: the most error that it is taken to have, as the rest is not sampling
_BET_NATS = 3  # what the choice of a bet adds to a budget where the variance dominates
_UNCANCELLED = 0.1  # of the errors of one kind, since its moves also differ in their values


def _powers(known: Knowledge) -> Floats:
    counts, seen, bounds = known.shared, known.shared.outcomes, known.bounds
    y = seen.reward + known.gamma * ~seen.terminated * known.estimate.value[seen.successor]
    centred = y - counts.by_move(counts.frequency * y).ravel()[counts.move_of_outcome]
    beta = (move_budgets(counts, known.settings) + _BET_NATS) / np.maximum(counts.move_counts, 1)
    gaussian = np.sqrt(2 * beta * counts.by_move(counts.frequency * centred**2))
    error = np.maximum(np.maximum(bounds.error_above, bounds.error_below), 1e-300)
    return np.asarray(1 - _SLOWER * np.minimum(1, gaussian / error)).ravel()


def _by_kind(row: Ints, move: Ints, errors: Floats) -> tuple[Ints, Ints, Floats]:
    """Add up the signed errors that one move stands for in each row, so that they cancel."""
    _, first, term = np.unique(row * (move.max(initial=0) + 1) + move, True, True)
    net, whole = np.abs(np.bincount(term, errors)), np.bincount(term, np.abs(errors))
    return row[first], move[first], net + _UNCANCELLED * (whole - net)


def samples_needed(known: Knowledge, wanted: Bools) -> Floats:
    """(S, A): the further samples that settle ``wanted``. It counts one for an untried move."""
    counts, bounds, settings = known.shared, known.bounds, known.settings
    untried = known.collapse_steps(known.untried).astype(float)
    which = wanted & np.isfinite(bounds.error_above)
    if settings.return_range is None or settings.deterministic or not which.any():
        return untried
    moves, width = np.flatnonzero(which), counts.viable.shape[1]
    model = counts.model(settings)
    # Every expert move that may be the best of its state bounds V there.
    contending = (counts.expert > 0) & (bounds.upper >= 0)
    policy = normalise_rows(prefer_moves(contending, counts.expert > 0))
    chain, expandable = policy_chain(counts, model, policy)
    # The bounds may lag behind the counts.
    expandable &= np.isfinite(policy_average(policy, bounds.error_above))
    row, state, weight, rest = expand(model.rows, chain.rows, expandable, known.gamma, moves)

    gain, margin = known.advantage[which], known.estimate.margin[moves // width]
    least = margins(settings, counts, bounds.value_lower, bounds.value_upper)
    gain, room = verdict_gaps(gain, gain, np.maximum(least[moves // width], _SURE_MARGIN * margin))
    side = np.where(room > gain, 1.0, -1.0)  # +1: aim at no gain, so errors upwards count
    span = settings.return_range[1] - settings.return_range[0]
    gap = np.maximum(np.maximum(room, gain), _LEAST_GAP * span)

    below, above = (
        np.where(expandable, policy_average(policy, table), 0)[state]
        for table in (bounds.error_below, bounds.error_above)
    )
    shared = np.abs(weight) * np.where(weight * side[row] > 0, above, below)
    # A state's error is charged to its likeliest expert move, and shared out at the end.
    lead = np.arange(len(counts.expert)) * width + policy.argmax(1)
    rest = np.abs(rest) * (bounds.value_upper - bounds.value_lower)[state] / 2
    stand_in: Ints = np.arange(which.size)
    move, keep = lead[state], expandable[state]
    if known.pooled is None:
        shared += rest
    else:
        stand_in, shared = known.pooled.stand_in, shared + rest * (known.pooled.of_move[move] < 0)
        row, move, shared = _by_kind(
            row[keep], stand_in[move[keep]], np.copysign(shared, weight)[keep]
        )
        keep = np.ones(row.size, bool)
    keep &= shared > _NEGLIGIBLE * gap[row]
    own = np.where(side > 0, bounds.error_above[which], bounds.error_below[which])
    row = np.concatenate([np.arange(moves.size), row[keep]])
    used, column = np.unique(np.concatenate([stand_in[moves], move[keep]]), return_inverse=True)
    error = np.concatenate([np.maximum(own, 1e-9 * gap), shared[keep]]) / gap[row]
    # The joint bounds are narrower than these sums, so only the proportions are taken from them.
    ends = np.where(side > 0, bounds.upper[which], bounds.lower[which])
    total, actual = np.bincount(row, error), side * (ends - known.advantage[which]) / gap
    error *= (np.maximum(np.minimum(actual, _WIDER * total), _SHORT) / total)[row]

    n, power = np.maximum(counts.move_counts.ravel()[used], 1), _powers(known)[used]
    # Each price starts where the move's own samples just begin to pay.
    mine = column[: moves.size]
    price = n[mine] / (
        power[mine] * np.maximum(error[: moves.size], _OWN_SHARE * np.bincount(row, error))
    )
    errors = sparse.coo_array((error, (row, column)), (moves.size, used.size))
    pulls, root, fall = errors.T, 1 / (1 + power), -power
    for _ in range(_UPDATES):
        growth = np.maximum(1, (pulls @ price * power / n) ** root)
        price = price * np.minimum(np.maximum(errors @ growth**fall, 1 / _LEAP), _LEAP) ** _PACE
    factor = np.ones(counts.move_counts.size)
    factor[used] = growth
    factor = factor[stand_in]
    target = (policy > 0) * (factor * counts.move_counts.ravel())[lead][:, None]
    if ((policy > 0).sum(1) > 1).any():  # telling rivals apart takes all that follows them
        target = np.maximum(target, (policy > 0) * np.mean(growth * n))
    target = np.maximum(target, factor.reshape(which.shape) * counts.move_counts)
    need = target - counts.move_counts
    need = need if known.pooled is None else known.pooled.spread(need)
    return known.collapse_steps(np.maximum(need, untried))
