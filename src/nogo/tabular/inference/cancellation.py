"""Narrow the intervals by the `expansion` of each advantage, in which shared errors cancel."""

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats
from nogo.mdp.chain import Chain
from nogo.mdp.model import MDP
from nogo.tabular.inference import routes
from nogo.tabular.inference.bounds import Bounds, settle
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.expansion import expand
from nogo.tabular.inference.settings import RunSettings


def policy_chain(counts: Counts, model: MDP, policy: Floats) -> tuple[Chain, Bools]:
    """A policy's chain on the estimated model, and the states in which its moves are tried."""
    known = policy.any(1) & ~((policy > 0) & (counts.move_counts == 0)).any(1)
    return Chain.of(model, policy), known


def policy_average(policy: Floats, table: Floats) -> Floats:
    """(S,): a policy's average of an (S, A) table that may be infinite off its moves."""
    return np.asarray((policy * np.where(policy > 0, table, 0)).sum(1))


def cancel_shared_errors(
    bounds: Bounds,
    counts: Counts,
    model: MDP,
    settings: RunSettings,
    policy: Floats,
    regret: Floats,
    bets: Floats,
) -> None:
    """Narrow the undecided moves' intervals in place, and those on V that set their margins.

    ``regret`` is (S,): the most by which another expert move may beat the ``policy``'s. ``bets``
    are those of `kl.move_bounds` for each side; with none, each error has its own budget.
    """
    # The expansion cannot help a move whose own error is most of its interval.
    own = bounds.error_below + bounds.error_above
    which = settle(bounds, counts, settings).undecided & (own < bounds.upper - bounds.lower)
    if not (judged := np.flatnonzero(which)).size:
        return
    chain, known = policy_chain(counts, model, policy)
    known &= regret < np.inf
    regret, states = np.where(known, np.maximum(regret, 0), 0), np.flatnonzero(known & which.any(1))
    lead = np.arange(len(policy)) * policy.shape[1] + policy.argmax(1)
    moves = np.append(judged, lead[states])
    terms = expand(model.rows, chain.rows, known, model.gamma, moves, np.isin(moves, judged))
    row, state, weight, rest = terms
    paid, below, above = (
        np.where(known, policy_average(policy, table), 0)[state]
        for table in (model.rewards, bounds.error_below, bounds.error_above)
    )
    errors = weight * (paid - below), weight * (paid + above + regret[state])
    values = rest * bounds.value_lower[state], rest * bounds.value_upper[state]
    least: Array = np.bincount(row, np.minimum(*errors) + np.minimum(*values))
    most: Array = np.bincount(row, np.maximum(*errors) + np.maximum(*values))
    least += (model.rewards - bounds.error_below).flat[moves]
    most += (model.rewards + bounds.error_above).flat[moves]
    if bets.size:
        up, down = routes.savings(counts, settings, moves, terms, lead, bounds.errors, bets)
        least, most = least + down, most - up
    bounds.narrow(judged, least[: judged.size], most[: judged.size])
    bounds.narrow_values(states, least[judged.size :], most[judged.size :] + regret[states])
