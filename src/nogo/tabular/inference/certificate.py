"""Confidence sequences for the expert's value V and for every advantage A.

Each move's mean of r + γV(s') gets a time-uniform KL bound (`kl`). Interval value iteration along
the expert's moves bounds V, and A follows. Where the two routes that A compares join, their errors
cancel (`expansion`). docs/guarantee.md has the claim, and docs/proof.md its proof.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nogo import limits
from nogo.errors import ContradictionError
from nogo.mdp.arrays import Bools, Floats
from nogo.mdp.chain import Chain
from nogo.mdp.model import MDP
from nogo.mdp.planning import action_values
from nogo.tabular.inference import kl
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.estimate import best_expert_policy, margins
from nogo.tabular.inference.expansion import expand
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.support import Support, check_returns
from nogo.tabular.inference.verdict import VerdictMasks, judge

# Shares of the return range. Without the first, rounding certifies ties as gains; without the
# second, ties never settle where the margin is 0.
GAIN_SLACK = 1e-9
TIE_SLACK = 1e-11
_GENEROUS, _ROUNDING = 1e3, 1e-13  # times the largest return; error of a bound, as a share
_SWEPT_OUTCOMES = 200_000  # work allowed to one tightening of V; the next one goes on from it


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


def confidence_radii(counts: Counts, settings: RunSettings) -> Floats:
    """(S, A): β of each move. The moves share δ evenly, or by the order in which states are met."""
    if not settings.growing:
        return kl.radius(counts.move_counts, counts.move_counts.size, settings.delta)
    (n, width), steps = counts.move_counts.shape, settings.finite_horizon or 1
    shares = kl.delta_share(1 + np.arange(n) // steps)[:, None]
    return kl.radius(counts.move_counts, width * steps / shares, settings.delta)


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
    lower, margin = bounds.lower - GAIN_SLACK * span, margin[:, None] + slack
    return judge(lower, bounds.upper, margin, counts.non_expert_moves)


def policy_chain(counts: Counts, model: MDP, policy: Floats) -> tuple[Chain, Bools]:
    """A policy's chain on the estimated model, and the states in which its moves are tried."""
    known = policy.any(1) & ~((policy > 0) & (counts.move_counts == 0)).any(1)
    return Chain.of(model, policy), known


def policy_average(policy: Floats, table: Floats) -> Floats:
    """(S,): a policy's average of an (S, A) table that may be infinite off its moves."""
    return np.asarray((policy * np.where(policy > 0, table, 0)).sum(1))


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


def _stochastic_bounds(
    old: Bounds, counts: Counts, model: MDP, settings: RunSettings, support: Support
) -> Bounds:
    seen, shape = counts.outcomes, counts.viable.shape
    low, high = settings.return_range or (0.0, 0.0)
    data = kl.MoveSamples(
        seen.indptr,
        seen.successor,
        seen.reward,
        np.where(seen.terminated, 0.0, model.gamma),
        counts.frequency,
        confidence_radii(counts, settings).ravel(),
        model.gamma,
        low,
        high,
    )
    scratch = np.empty(limits.OUTCOMES_OF_A_MOVE)
    lower, upper = old.value_lower.copy(), np.where(counts.no_legal_move, low, old.value_upper)
    route = Chain.of(model, counts.expert)
    # In a state that only a log has met, the mask may yet take an expert move away.
    fixed: Any = counts.expert.any(1) & ~((counts.expert > 0) & ~counts.viable).any(1)
    order = route.layers.order[fixed[route.layers.order]]
    sweeps = max(4, _SWEPT_OUTCOMES // max(route.rows.weight.size, 100))
    kl.tighten_values(data, support, counts.expert, order, lower, upper, sweeps, scratch)
    wanted = counts.viable.ravel()
    most, above = kl.move_bounds(data, support, wanted, upper, lower, 1.0, scratch)
    least, below = kl.move_bounds(data, support, wanted, lower, upper, -1.0, scratch)
    least, most = -least.reshape(shape), most.reshape(shape)
    gains = least - upper[:, None], most - lower[:, None]
    gains = np.maximum(old.lower, gains[0]), np.minimum(old.upper, gains[1])
    bounds = Bounds(lower, upper, *gains, below.reshape(shape), above.reshape(shape))
    # The expansion cannot help a move whose own error is most of its interval.
    own = bounds.error_below + bounds.error_above
    which = settle(bounds, counts, settings).undecided & (own < bounds.upper - bounds.lower)
    policy = best_expert_policy(counts, model, low, low)
    rivals = np.where((counts.expert > 0) & (policy == 0), most, -np.inf).max(1)
    regret = rivals - np.maximum(policy_average(policy, least), low)
    _cancel_shared_error(bounds, counts, model, policy, regret, which)
    return bounds


def _cancel_shared_error(
    bounds: Bounds, counts: Counts, model: MDP, policy: Floats, regret: Floats, which: Bools
) -> None:
    """Narrow the intervals of ``which`` in place, by the expansion along an expert policy.

    ``regret`` is (S,): the most by which another expert move may beat the policy's.
    """
    moves, (chain, known) = np.flatnonzero(which), policy_chain(counts, model, policy)
    known &= regret < np.inf
    row, state, weight, rest = expand(model.rows, chain.rows, known, model.gamma, moves)
    paid, below, above = (
        np.where(known, policy_average(policy, table), 0)[state]
        for table in (model.rewards, bounds.error_below, bounds.error_above)
    )
    above = above + np.where(known, np.maximum(regret, 0), 0)[state]
    errors = weight * (paid - below), weight * (paid + above)
    values = rest * bounds.value_lower[state], rest * bounds.value_upper[state]
    least = np.bincount(row, np.minimum(*errors) + np.minimum(*values), moves.size)
    most = np.bincount(row, np.maximum(*errors) + np.maximum(*values), moves.size)
    own = model.rewards[which]
    bounds.lower[which] = np.maximum(bounds.lower[which], own - bounds.error_below[which] + least)
    bounds.upper[which] = np.minimum(bounds.upper[which], own + bounds.error_above[which] + most)


def tighten(old: Bounds, counts: Counts, settings: RunSettings, support: Support) -> Bounds:
    """Return bounds from all the counts so far, which are never wider than ``old``.

    Raises:
        ContradictionError: the bounds cross, or put a return outside the declared range.
    """
    if settings.return_range is None:
        return old
    low, high = settings.return_range
    model = counts.model(settings)
    if settings.deterministic:
        bounds = _deterministic_bounds(old, counts, model, low, high)
    else:
        bounds = _stochastic_bounds(old, counts, model, settings, support)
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
