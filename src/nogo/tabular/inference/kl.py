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


class MoveSamples(NamedTuple):
    """The sampled outcomes of every move, as CSR, with what bounds them."""

    indptr: Ints
    successor: Ints
    reward: Floats
    discount: Floats  # γ, or 0 on termination
    frequency: Floats
    radius: Floats  # β of each move
    gamma: float
    low: float
    high: float


def delta_share(k: Ints) -> Floats:
    """The k-th state's share of δ, from k = 1. The shares sum to 1, and fall about as 1/(k·ln²k).

    >>> delta_share(np.array([1, 2, 100])).round(5)
    array([3.6907e-01, 1.3093e-01, 3.2000e-04])
    """
    return 1 / np.log2(k + 1) - 1 / np.log2(k + 2)


def radius(n: Ints, moves: Floats | int, delta: float) -> Floats:
    """β = (ln(moves/δ) + ½·ln(n + 1) + ln 2)/n, where a move has the share 1/``moves`` of δ."""
    return np.asarray((np.log(2 * moves / delta) + 0.5 * np.log1p(n)) / np.maximum(n, 1))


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
def _side(
    data: MoveSamples, support: Support, m: int, value: Floats, sign: float, y: Floats
) -> tuple[float, float]:
    """The bound on move m's mean of sign·y when V is ``value``, and its ν. Fills ``y``."""
    top = data.high if sign > 0 else -data.low
    bottom = data.low if sign > 0 else -data.high
    if support.indptr[m] < support.indptr[m + 1]:
        declared = bottom
        for k in range(support.indptr[m], support.indptr[m + 1]):
            paid = support.highest[k] if sign > 0 else support.lowest[k]
            onward = 0.0 if support.terminated[k] else data.gamma * value[support.successor[k]]
            declared = max(declared, sign * (paid + onward))
        top = min(top, declared)
    first, last = data.indptr[m], data.indptr[m + 1]
    if first == last:
        return top, top
    for k in range(first, last):
        raw = sign * (data.reward[k] + data.discount[k] * value[data.successor[k]])
        y[k - first] = min(top, max(bottom, raw))
    return upper_mean(y, data.frequency[first:last], top, data.radius[m])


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


@kernel
def move_bounds(
    data: MoveSamples,
    support: Support,
    wanted: Bools,
    near: Floats,
    far: Floats,
    sign: float,
    y: Floats,
) -> tuple[Floats, Floats]:
    """Bounds on sign·Q and on sign·ξ, for V anywhere between ``near`` and ``far``.

    ξ is the true mean of y less its sample mean, and ``near`` the bound on V on the side of
    ``sign``. The bound on ξ is its value at ``near`` plus the most that it can grow on the way
    to ``far``, from a bound on its gradient.
    """
    q, deviation = np.empty(wanted.size), np.empty(wanted.size)
    bottom = data.low if sign > 0 else -data.high
    for m in range(wanted.size):
        q[m] = deviation[m] = np.inf
        if not wanted[m]:
            continue
        q[m], nu = _side(data, support, m, near, sign, y)
        first, last = data.indptr[m], data.indptr[m + 1]
        if first == last:
            continue
        mean, logs = 0.0, -data.radius[m]
        for k in range(first, last):
            mean += data.frequency[k] * y[k - first]
            logs += data.frequency[k] * np.log(max(nu - y[k - first], 0.0))
        deviation[m] = nu - np.exp(logs) - mean
        for k in range(first, last):
            raw = sign * (data.reward[k] + data.discount[k] * far[data.successor[k]])
            least = min(y[k - first], max(bottom, raw))
            kept = 0.0
            if logs > -np.inf:
                ratio = np.log((nu - least) / (nu - y[k - first]))
                kept = np.exp(logs + data.frequency[k] * ratio) / (nu - least)
            elif last - first == 1:
                kept = np.exp(-data.radius[m])
            deviation[m] += data.frequency[k] * max(0.0, 1 - kept) * (y[k - first] - least)
    return q, deviation
