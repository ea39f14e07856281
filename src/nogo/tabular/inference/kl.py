"""Confidence sequences for a move's mean of y = r + γV(s'), by inverting KL-inf.

Each function gives the upper bound. With ``sign`` -1 it works on -y, and so gives the lower one.
docs/proof.md has the proof.
"""

from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, inner_without_arrays, kernel
from nogo.tabular.inference.support import Support

_STEPS, _CLOSE = 16, 0.02  # of Newton's method, in the logarithm; any iterate is a valid bound
_STALLED = 3e-3  # of (1 - γ) times an interval: a sweep that gains less is the last
# The mixture's mass on the largest bet, which an unseen outcome calls for, and on a ladder of
# smaller ones. What is left is on the universal portfolio, which covers every bet at a higher cost.
_LARGEST, _LADDER = 0.6, 0.33
# Its rungs, in powers of this ratio times the return range. A bet half way between two loses 11%.
_RATIO, _LOWEST, _HIGHEST = 2.5, -4, 4


class MoveSamples(NamedTuple):
    """The sampled outcomes of every move, as CSR, with what bounds them."""

    indptr: Ints
    successor: Ints
    reward: Floats
    discount: Floats  # γ, or 0 on termination
    frequency: Floats
    tries: Floats
    budget: Floats  # ln(1/δ) of each move's own bound
    regret: Floats  # the further nats that it costs to choose the bet freely
    gamma: float
    low: float
    high: float


def portfolio_regret(n: Ints) -> Floats:
    """The most nats by which the best constant bet beats the universal portfolio."""
    return np.asarray(0.5 * np.log1p(n) + np.log(2))


@inner_without_arrays
def upper_mean(y: Floats, p: Floats, top: float, beta: float) -> tuple[float, float]:
    """The least ν - exp(-β)·Π(ν - y)^p over ν ≥ top, and that ν.

    Every ν ≥ top gives a valid bound, so an inexact search costs width, never validity.
    """
    peak, mean, variance = -np.inf, 0.0, 0.0
    for i in range(p.size):
        peak = max(peak, y[i])
        mean += p[i] * y[i]
    for i in range(p.size):
        variance += p[i] * (y[i] - mean) ** 2
    top = max(top, peak)
    if p.size == 1 or variance <= (1e-14 * peak) ** 2:
        return top - np.exp(-beta) * (top - peak), top
    least = max(top - peak, 1e-9 * np.sqrt(variance))
    gap = max(least, np.sqrt(variance / (2 * beta)))
    bound, at = top, top
    for _ in range(_STEPS):
        logs, first, second = 0.0, 0.0, 0.0
        for i in range(p.size):
            distance = gap + (peak - y[i])
            logs += p[i] * np.log(distance)
            first += p[i] / distance
            second += p[i] / distance**2
        if peak + gap - np.exp(logs - beta) < bound:
            bound, at = peak + gap - np.exp(logs - beta), peak + gap
        # The optimum has divergence β: Newton's method on its logarithm against log(gap).
        divergence = logs + np.log(first)
        slope = gap * (first - second / first)
        step = -3.0
        if divergence > 1e-15 and slope < 0:
            step = min(3.0, max(-3.0, np.log(beta / divergence) * divergence / slope))
        if abs(step) < _CLOSE or (gap == least and step < 0):
            break
        gap = max(least, gap * np.exp(step))
    return bound, at


@inner_without_arrays
def _fill(
    data: MoveSamples, support: Support, m: int, value: Floats, sign: float, y: Floats
) -> float:
    """Put move m's values of sign·y into ``y`` for V = ``value``, and return their upper end."""
    top = data.high if sign > 0 else -data.low
    bottom = data.low if sign > 0 else -data.high
    if support.indptr[m] < support.indptr[m + 1]:
        declared = bottom
        for k in range(support.indptr[m], support.indptr[m + 1]):
            paid = support.highest[k] if sign > 0 else support.lowest[k]
            onward = 0.0 if support.terminated[k] else data.gamma * value[support.successor[k]]
            declared = max(declared, sign * (paid + onward))
        top = min(top, declared)
    first = data.indptr[m]
    for k in range(first, data.indptr[m + 1]):
        raw = sign * (data.reward[k] + data.discount[k] * value[data.successor[k]])
        y[k - first] = min(top, max(bottom, raw))
    return top


@inner_without_arrays
def _mean_log(y: Floats, p: Floats, nu: float) -> float:
    logs = 0.0
    for i in range(p.size):
        logs += p[i] * np.log(max(nu - y[i], 0.0))
    return logs


@inner_without_arrays
def _best_bet(
    data: MoveSamples, support: Support, m: int, y: Floats, top: float, budget: float, sides: int
) -> tuple[float, float, float]:
    """Return the least bound for a ``budget``, its ν, and the nats that this choice of bet costs.

    With no declared support the range is known in advance. Most of the mixture then lies on
    single bets, whose mass is split among the ``sides``.
    """
    p, n = data.frequency[data.indptr[m] : data.indptr[m + 1]], data.tries[m]
    if not p.size:
        return top, top, np.inf
    has_ladder = support.indptr[m] == support.indptr[m + 1] and data.high > data.low
    cost = data.regret[m] - np.log1p(-_LARGEST - _LADDER) * has_ladder
    bound, nu = upper_mean(y, p, top, (budget + cost) / n)
    if not has_ladder:
        return bound, nu, cost
    span = data.high - data.low
    below = np.floor(np.log(max((nu - top) / span, 1e-300)) / np.log(_RATIO))
    for option in range(3):
        k = min(max(below + option - 1, _LOWEST), _HIGHEST)
        at = top + span * _RATIO**k if option else top
        own = np.log(sides * ((_HIGHEST - _LOWEST + 1) / _LADDER if option else 1 / _LARGEST))
        less = at - np.exp(_mean_log(y, p, at) - (budget + own) / n)
        if less < bound:
            bound, nu, cost = less, at, own
    return bound, nu, cost


@inner_without_arrays
def _side(
    data: MoveSamples, support: Support, m: int, value: Floats, sign: float, y: Floats
) -> tuple[float, float, float]:
    """`_best_bet` for move m's own bound on its mean of sign·y, when V is ``value``."""
    return _best_bet(
        data, support, m, y, _fill(data, support, m, value, sign, y), data.budget[m], 2
    )


@kernel
def tighten_values(
    data: MoveSamples,
    support: Support,
    expert: Floats,
    order: Ints,
    lower: Floats,
    upper: Floats,
    sweeps: int,
    y: Floats,
) -> None:
    """Sweep the bounds on V inwards along the expert's moves. They are valid after every step."""
    width = expert.shape[1]
    for _ in range(sweeps):
        moving = False
        for s in order:
            below, above = -np.inf, -np.inf
            for a in range(width):
                if expert[s, a] > 0:
                    below = max(below, -_side(data, support, s * width + a, lower, -1.0, y)[0])
                    above = max(above, _side(data, support, s * width + a, upper, 1.0, y)[0])
            before = upper[s] - lower[s]
            lower[s], upper[s] = max(lower[s], below), min(upper[s], above)
            moving |= before - (upper[s] - lower[s]) > _STALLED * (1 - data.gamma) * abs(before)
        if not moving:
            return


@inner_without_arrays
def _deviation(
    data: MoveSamples, m: int, y: Floats, far: Floats, sign: float, nu: float, beta: float
) -> tuple[float, float, float]:
    """For any values between ``y`` and those at V = ``far``, bound ν - exp(-β)·Π(ν - y)^p - ȳ.

    That is its value at ``y`` plus the most that it can grow on the way, from a bound on its
    gradient. Also return the least and the most of Π(ν - y)^p.
    """
    bottom, first = data.low if sign > 0 else -data.high, data.indptr[m]
    p = data.frequency[first : data.indptr[m + 1]]
    logs, far_logs = _mean_log(y, p, nu), 0.0
    most = nu - np.exp(logs - beta)
    for i in range(p.size):
        k = first + i
        raw = sign * (data.reward[k] + data.discount[k] * far[data.successor[k]])
        least, kept = min(y[i], max(bottom, raw)), 0.0
        far_logs += p[i] * np.log(max(nu - least, 0.0))
        if logs > -np.inf:
            kept = np.exp(logs - beta + p[i] * np.log((nu - least) / (nu - y[i]))) / (nu - least)
        elif p.size == 1:
            kept = np.exp(-beta)
        most += p[i] * (max(0.0, 1 - kept) * (y[i] - least) - y[i])
    return most, np.exp(logs), np.exp(far_logs)


@kernel
def move_bounds(
    data: MoveSamples,
    support: Support,
    wanted: Bools,
    joint: Floats,
    near: Floats,
    far: Floats,
    sign: float,
    y: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Bounds on sign·Q and on sign·ξ, for V anywhere between ``near`` and ``far``, and bets.

    ξ is the true mean of y less its sample mean, and ``near`` the bound on V on the side of
    ``sign``. Where the budget ``joint`` is positive, the best bet for it is (u, v⁻, v⁺, cost): if
    its log wealth is ℓ, then sign·ξ ≤ u + v·ℓ for some v between those two.
    """
    q, deviation = np.full(wanted.size, np.inf), np.full(wanted.size, np.inf)
    bets = np.full((wanted.size * (joint.size > 0), 4), np.inf)
    for m in range(wanted.size):
        if not wanted[m]:
            continue
        top, n = _fill(data, support, m, near, sign, y), data.tries[m]
        q[m], nu, cost = _best_bet(data, support, m, y, top, data.budget[m], 2)
        if data.indptr[m] == data.indptr[m + 1]:
            continue
        deviation[m] = _deviation(data, m, y, far, sign, nu, (data.budget[m] + cost) / n)[0]
        if joint.size and joint[m] > 0:
            _, nu, bets[m, 3] = _best_bet(data, support, m, y, top, joint[m], 1)
            bets[m, 0], least, most = _deviation(data, m, y, far, sign, nu, 0.0)
            bets[m, 1], bets[m, 2] = least / n, most / n
    return q, deviation, bets
