"""What the estimated model says of the expert's routes, for telling its mistakes from rules."""

from functools import partial

import numpy as np

from nogo.mdp.arrays import Bools, Floats
from nogo.mdp.chain import Chain
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.estimate import Estimate, advantages
from nogo.tabular.inference.expert_support import best_policy_within
from nogo.tabular.rules.moves import Behaviour

_ROUNDING = 1e-9  # of the values: a smaller lead over going nowhere is none
_ROUGH = 0.01  # visits, which only weigh the expert's lapses


def _value_within(estimate: Estimate, legal: Bools) -> Floats:
    """(S,): the optimal value with these moves. A state that has none keeps the expert's."""
    policy = best_policy_within(estimate.model, legal, estimate.model.rewards, estimate.value)
    paid = np.where(legal.any(1), (policy * estimate.model.rewards).sum(1), estimate.value)
    return Chain.of(estimate.model, policy).values(paid)


def _is_stuck(value: Floats, idle: Floats, acts: Bools) -> Bools:
    """(S,): the states that are worth no more than going nowhere, unless all of them are."""
    lead, rounding = (value - idle) * acts, _ROUNDING * np.abs(value).max()
    return np.asarray(acts & (np.abs(lead) <= rounding) & (lead.max() > rounding))


def _telling_gains(
    estimate: Estimate, counts: Counts, idle: Floats, mistakes: Bools, banned: Bools
) -> Bools:
    """(S, A): the moves whose gain is evidence for rules with these ``mistakes`` and ``banned``.

    One mistake lowers the expert's value in all the states that lead to it, and so makes every way
    round it gain. Such gains go once the mistakes are put right. Nor do those count from whose
    state the rules leave no way to do the task: an expert has more likely failed to learn it.
    """
    tried, own = counts.move_counts > 0, counts.expert > 0
    telling, acts = np.ones_like(tried), np.asarray(tried.any(1))
    if (own & banned).any() or (banned & _is_stuck(estimate.value, idle, acts)[:, None]).any():
        telling[_is_stuck(_value_within(estimate, tried & ~banned), idle, acts)] = False
    if mistakes.any():
        value = _value_within(estimate, (own | mistakes) & tried)
        telling &= advantages(estimate.model, value, tried) > estimate.margin[:, None]
    return telling


def behaviour_of(estimate: Estimate, counts: Counts, idle: Floats) -> Behaviour:
    """Return the expert's behaviour, where going nowhere is worth ``idle``."""
    followed = estimate.policy * (counts.move_counts > 0)
    acts = np.asarray(followed.any(1))
    visits = Chain.of(estimate.model, followed).visits(acts.astype(float), _ROUGH)
    traffic = visits / visits[acts].mean() if acts.any() else visits
    telling = partial(_telling_gains, estimate, counts, idle)
    return Behaviour(traffic, _is_stuck(estimate.value, idle, acts), telling)
