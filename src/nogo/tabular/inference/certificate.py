"""Confidence sequences for the expert's value V and for every advantage A.

Each move's mean of r + γV(s') gets a time-uniform KL bound (`kl`). Interval value iteration along
the expert's moves bounds V, and A follows. Where the two routes that A compares join, their errors
cancel (`cancellation`), and those that are left share one budget (`routes`). Moves of one kind have
one error (`shaping`). docs/guarantee.md has the claim, and docs/proof.md its proof.
"""

from typing import Any

import numpy as np

from nogo.errors import ContradictionError
from nogo.mdp.arrays import Bools, Floats
from nogo.mdp.chain import Chain
from nogo.mdp.model import MDP
from nogo.mdp.planning import action_values
from nogo.tabular.inference import budgets, kl, routes
from nogo.tabular.inference.bounds import GAIN_SLACK, Bounds, settle
from nogo.tabular.inference.cancellation import cancel_shared_errors, policy_average
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.estimate import best_expert_policy
from nogo.tabular.inference.pooling import Pooled
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.shaping import shaped_bounds
from nogo.tabular.inference.support import Support, check_returns

_SWEPT_OUTCOMES = 200_000  # work allowed to one tightening of V; the next one goes on from it


def _deterministic_bounds(
    old: Bounds, counts: Counts, model: MDP, low: float, high: float
) -> Bounds:
    """One sample gives a move's mean exactly, so only the untried moves are in doubt."""
    tried = counts.move_counts > 0

    def value(untried: float) -> Floats:
        followed = best_expert_policy(counts, model, untried, low) * tried
        unknown = np.where(counts.no_legal_move, low, (1 - followed.sum(1)) * untried)
        paid = (followed * model.rewards).sum(1) + unknown
        return Chain.of(model, followed).values(paid)

    lower, upper = np.maximum(value(low), old.value_lower), np.minimum(value(high), old.value_upper)
    least = np.where(tried, action_values(model, model.rewards, lower), low)
    most = np.where(tried, action_values(model, model.rewards, upper), high)
    exact = np.where(tried, 0.0, np.inf)
    least = np.maximum(least - upper[:, None], old.lower)
    most = np.minimum(most - lower[:, None], old.upper)
    return Bounds(lower, upper, least, most, exact, exact)


def unsettleable_moves(counts: Counts, settings: RunSettings) -> Bools:
    """(S, A): the moves that untried ones would leave undecided even with exact frequencies."""
    low, high = settings.return_range or (0.0, 0.0)
    widest = Bounds.widest(counts.viable.shape, settings)
    at_best = _deterministic_bounds(widest, counts, counts.model(settings), low, high)
    return settle(at_best, counts, settings).undecided


def _samples(counts: Counts, settings: RunSettings, pooled: Pooled | None) -> kl.MoveSamples:
    """A kind's ball holds for every bet at once, so its moves pay no regret for choosing one."""
    seen, tries = counts.outcomes, counts.move_counts.ravel()
    budget, regret = budgets.move_budgets(counts, settings).ravel(), kl.portfolio_regret(tries)
    if pooled is not None:
        has_kind = pooled.of_move >= 0
        budget[has_kind], regret[has_kind] = pooled.budget[pooled.of_move[has_kind]], 0
    discount = np.where(seen.terminated, 0.0, settings.gamma)
    outcomes = seen.indptr, seen.successor, seen.reward, discount, counts.frequency
    limit = settings.return_range or (0.0, 0.0)
    return kl.MoveSamples(*outcomes, tries.astype(float), budget, regret, settings.gamma, *limit)


def _stochastic_bounds(
    old: Bounds, counts: Counts, settings: RunSettings, support: Support, pooled: Pooled | None
) -> Bounds:
    data, model, shape = _samples(counts, settings, pooled), counts.model(settings), old.lower.shape
    low, scratch = data.low, np.empty(np.diff(data.indptr).max())
    lower, upper = old.value_lower.copy(), np.where(counts.no_legal_move, low, old.value_upper)
    route = Chain.of(model, counts.expert)
    # In a state that only a log has met, the mask may yet take an expert move away.
    fixed: Any = counts.expert.any(1) & ~((counts.expert > 0) & ~counts.viable).any(1)
    order = route.layers.order[fixed[route.layers.order]]
    sweeps = max(4, _SWEPT_OUTCOMES // max(route.rows.weight.size, 100))
    kl.tighten_values(data, support, counts.expert, order, lower, upper, sweeps, scratch)
    wanted, joint = counts.viable.ravel(), np.zeros(0)
    if pooled is None and not settings.growing:
        joint = settle(old, counts, settings).undecided.ravel() * data.budget
        joint[counts.expert.ravel() > 0] = routes.USUAL_NATS
    most, above, up = kl.move_bounds(data, support, wanted, joint, upper, lower, 1.0, scratch)
    least, below, down = kl.move_bounds(data, support, wanted, joint, lower, upper, -1.0, scratch)
    least, most = -least.reshape(shape), most.reshape(shape)
    gains = least - upper[:, None], most - lower[:, None]
    gains = np.maximum(old.lower, gains[0]), np.minimum(old.upper, gains[1])
    bounds = Bounds(lower, upper, *gains, below.reshape(shape), above.reshape(shape))
    policy = best_expert_policy(counts, model, low, low)
    if pooled is not None:
        undecided, values = settle(bounds, counts, settings).undecided, np.array([upper, lower])
        v, a = shaped_bounds(pooled, model, policy, order, values, bounds.errors, undecided)
        bounds.narrow_values(slice(None), v[1], v[0])
        bounds.narrow(slice(None), a[1], a[0])
    rivals = np.where((counts.expert > 0) & (policy == 0), most, -np.inf).max(1)
    regret = rivals - np.maximum(policy_average(policy, least), low)
    cancel_shared_errors(bounds, counts, model, settings, policy, regret, np.array([up, down]))
    return bounds


def tighten(
    old: Bounds,
    counts: Counts,
    settings: RunSettings,
    support: Support,
    pooled: Pooled | None = None,
) -> Bounds:
    """Return bounds from all the counts so far, which are never wider than ``old``.

    Raises:
        ContradictionError: the bounds cross, or put a return outside the declared range.
    """
    if settings.return_range is None:
        return old
    low, high = settings.return_range
    if settings.deterministic:
        bounds = _deterministic_bounds(old, counts, counts.model(settings), low, high)
    else:
        bounds = _stochastic_bounds(
            old, pooled.counts if pooled else counts, settings, support, pooled
        )
    check_returns(counts, settings, bounds.value_lower, bounds.value_upper)
    slack = GAIN_SLACK * max(high - low, abs(low), abs(high))
    crossed = bounds.value_lower > bounds.value_upper + slack
    crossed |= (bounds.lower > bounds.upper + slack).any(1)
    if crossed.any():
        raise ContradictionError(
            f"The bounds for state {counts.name(int(crossed.argmax()))} have crossed. Either the "
            "observations hide part of the state, the environment changes over time, return_range "
            f"is too narrow, or this run had bad luck (a chance below delta = {settings.delta:g}). "
            "Check those, then start again with another seed."
        )
    return bounds
