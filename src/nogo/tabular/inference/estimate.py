"""Estimates of the expert's value V and of each move's advantage A = E[r + γV(s')] - V(s)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nogo.mdp.arrays import Bools, Floats, row_of_entries
from nogo.mdp.chain import Chain
from nogo.mdp.horizon import total_weight
from nogo.mdp.model import MDP
from nogo.mdp.planning import action_values
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.expert_support import best_policy_within
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.smoothing import SmoothedModel, smooth

_PROBES = 24  # random perturbations behind each standard error
_ROUGH, _ROUGHER = 1e-4, 1e-3  # tolerances of their solves, far below the noise of so few probes
_MOST_MARGIN = 0.25  # κ at γ = 2/3. A larger one could hide all that a move can gain
_TIMED_MARGIN = 0.01  # of a typical reward: small, yet enough for ties to settle
_FEW = 3  # samples that an action's usual noise is worth, beside a move's own
_ROUNDING = 1e-10  # a gain below this share of the values is a tie


def idle_value(settings: RunSettings, usual_reward: float, n: int) -> Floats:
    """(S,): the value of going nowhere, r₀/(1 - γ) or r₀ for each step left, within the range."""
    low, high = settings.return_range or (-np.inf, np.inf)
    if steps := settings.finite_horizon:
        value = usual_reward * total_weight(settings.gamma, steps - np.arange(n) % steps)
        return np.clip(value, low, high)
    return np.full(n, min(max(usual_reward / (1 - settings.gamma), low), high))


def delay_margins(
    settings: RunSettings, usual_reward: float, lower: Floats, upper: Floats
) -> Floats:
    """(S,): the least margin over V in [lower, upper], with no finite horizon.

    The default is half of what one step's delay costs: κ·|V - r₀/(1 - γ)|, κ = (1/γ - 1)/2.
    """
    if settings.margin is not None:
        return np.full(lower.shape, settings.margin)
    idle, share = idle_value(settings, usual_reward, lower.size), 0.5 * (1 / settings.gamma - 1)
    return min(share, _MOST_MARGIN) * np.maximum(0, np.maximum(lower - idle, idle - upper))


def margins(settings: RunSettings, counts: Counts, lower: Floats, upper: Floats) -> Floats:
    """(S,): the same for any run. Within a horizon a delay may be free: rewards set the scale."""
    if settings.finite_horizon and settings.margin is None:
        return np.full(lower.shape, _TIMED_MARGIN * counts.typical_reward)
    return delay_margins(settings, counts.usual_reward, lower, upper)


def advantages(mdp: MDP, value: Floats, known: Bools) -> Floats:
    """(S, A): A for this V on the ``known`` moves, with rounding noise set to 0."""
    q = action_values(mdp, mdp.rewards, value)
    gain = q - value[:, None]
    size = np.abs(mdp.rewards) + np.abs(value)[:, None]
    return np.where(known & (np.abs(gain) > _ROUNDING * size), gain, 0.0)


def _unseen_noise(counts: Counts) -> Floats | float:
    """(S, A): the variance that a move's first rewards may hide, if its action's usually vary.

    Two wins at cards would otherwise pass for a sure gain, and never be tried again.
    """
    seen, tries = counts.outcomes, counts.move_counts
    if np.count_nonzero(seen.reward != counts.usual_reward) < np.count_nonzero(tries.any(1)) / 4:
        return 0.0  # rewards are too sparse for that
    n = np.maximum(tries, 1)
    mean = (counts.by_move(seen.hits * seen.reward) / n).flat[counts.move_of_outcome]
    own = (counts.by_move(seen.hits * (seen.reward - mean) ** 2) / n).T
    usual = [np.median(v[k]) if k.any() else 0.0 for v, k in zip(own, n.T > _FEW, strict=True)]
    return np.asarray((tries > 0) * np.array(usual) * _FEW / (n * (n + _FEW)))


@dataclass(frozen=True, eq=False)
class Estimate:
    """V and A on an estimated model.

    Attributes:
        model: the estimated MDP.
        value: (S,). Where the expert's move is untried it is that of going nowhere.
        advantage: (S, A); 0 on untried moves.
        margin: (S,), the gain below which a move is not reported.
        policy: (S, A), the best one within the expert's moves.
    """

    model: MDP
    value: Floats
    advantage: Floats
    margin: Floats
    policy: Floats
    _tried_policy: Floats  # (S, A): that policy, on tried moves
    _unknown_spread: (
        Floats  # (S,): the share of the expert's policy that is unknown, times V's spread
    )
    _chain: Chain
    _smoothed: SmoothedModel | None
    _counts: Counts
    _shared_rows: int  # rows in a run that share their samples, and so their errors

    @cached_property
    def variance(self) -> Floats:
        """(S, A): the variance of each move's estimated mean of r + γV(s'), with V held fixed."""
        shape = self.advantage.shape
        if self._smoothed is None:
            return np.zeros(shape)
        law, pool, pool_factor, own_factor = self._smoothed
        move = row_of_entries(law.indptr)
        y = law.reward + self.model.gamma * ~law.terminated * self.value[law.successor]
        square = (y - np.bincount(move, law.hits * y, pool_factor.size)[move]) ** 2
        weight = pool_factor[move] * pool + own_factor[move] * law.hits
        seen = np.bincount(move, weight * square, pool_factor.size).reshape(shape)
        return np.asarray(seen + _unseen_noise(self._counts))

    @cached_property
    def error(self) -> Floats:
        """(S, A): the standard error of ``advantage``.

        Errors on the expert's moves reach both Q and V, and largely cancel. Passing random
        errors through the expert's chain measures what is left, in any MDP, with no S×S array.
        """
        gamma = self.model.gamma
        if self._smoothed is None:
            reach = self._chain.values(self._unknown_spread)
            return np.abs(gamma * self.model.expect(reach)) + np.abs(reach)[:, None]
        local = np.sqrt((self._tried_policy**2 * self.variance).sum(1) + self._unknown_spread**2)
        total, tolerance = np.zeros(self.advantage.shape), _ROUGH * np.median(local)
        for signs in _signs(_PROBES, local.size // self._shared_rows).repeat(self._shared_rows, 1):
            shift = self._chain.values(signs * local, tolerance)
            total += (gamma * self.model.expect(shift) - shift[:, None]) ** 2
        return np.sqrt(self.variance + total / _PROBES)

    def influence(self, weight: Floats) -> Floats:
        """(S, A): how fast Σ ``weight``·error² falls with each move's ``variance``.

        The expert's moves get theirs from adjoint solves.
        """
        rows, root = self.model.rows, np.sqrt(weight)
        lengths, total = np.diff(rows.indptr), np.zeros(len(weight))
        for signs in _signs(_PROBES // 3, weight.size):
            signed = signs * root.ravel()
            onward = np.bincount(rows.column, np.repeat(signed, lengths) * rows.weight, total.size)
            source = self.model.gamma * onward - signed.reshape(weight.shape).sum(1)
            total += self._chain.visits(source, _ROUGHER * root.mean()) ** 2
        return weight + self._tried_policy**2 * total[:, None] / (_PROBES // 3)


def _signs(count: int, size: int) -> Floats:
    # A fixed seed makes the estimate a function of the counts alone.
    return np.random.default_rng(0).integers(0, 2, (count, size), np.int8) * np.float64(2) - 1


def best_expert_policy(
    counts: Counts, model: MDP, untried: Floats | float, stuck: Floats | float
) -> Floats:
    """(S, A): the best expert moves, if an untried move and a stuck state have these values."""
    paid = np.where(counts.move_counts > 0, model.rewards, np.reshape(untried, (-1, 1)))
    return best_policy_within(
        model, counts.expert > 0, paid, np.where(counts.no_legal_move, stuck, untried)
    )


def _estimate(
    counts: Counts, settings: RunSettings, model: MDP, smoothed: SmoothedModel | None
) -> Estimate:
    tried, stuck = counts.move_counts > 0, counts.no_legal_move
    low, high = settings.return_range or (-np.inf, np.inf)
    idle = idle_value(settings, counts.usual_reward, stuck.size)
    policy = best_expert_policy(counts, model, idle, idle if np.isinf(low) else low)
    followed = policy * tried
    unknown = np.where(stuck, 0.0, 1 - followed.sum(1))
    chain = Chain.of(model, followed)
    paid = (followed * model.rewards).sum(1) + unknown * idle
    value = chain.values(paid + stuck * (idle if np.isinf(low) else low))
    if settings.return_range is None:
        seen = np.append(value, counts.outcomes.reward[counts.outcomes.terminated])
        low, high = seen.min(), seen.max()
        if stuck.any():
            value = chain.values(paid + stuck * low)
    margin = margins(settings, counts, value, value)
    advantage = advantages(model, value, tried)
    blind = unknown * (high - low) / 2
    alike = (settings.share_steps and settings.finite_horizon) or 1
    return Estimate(
        model, value, advantage, margin, policy, followed, blind, chain, smoothed, counts, alike
    )


def plug_in_estimate(counts: Counts, settings: RunSettings, model: MDP) -> Estimate:
    """The paper's estimate: the frequencies of equation 5, taken at face value."""
    return _estimate(counts, settings, model, None)


def best_estimate(counts: Counts, settings: RunSettings) -> Estimate:
    """The estimate on the smoothed model, for the policy that the certificate speaks of."""
    if settings.deterministic and counts.looks_deterministic:
        return _estimate(counts, settings, counts.model(settings), None)
    smoothed = smooth(counts)
    model = counts.model(settings, smoothed.outcomes)
    return _estimate(counts, settings, model, smoothed)
