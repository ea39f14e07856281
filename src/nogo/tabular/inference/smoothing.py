"""An empirical-Bayes model of the transitions, for the best estimate only.

Many environments share one kind of noise: a move has an intended outcome, and with some
probability η the intended outcome of another action of the state happens instead. Each move is
taken to follow that pattern with prior probability ω, and otherwise to have any law at all.
η and ω are fitted to the counts. Where the pattern does not fit, ω falls and the frequencies are
used as they are. Where it fits it is worth `STRENGTH` samples, so the estimate tends to the
frequencies in any MDP. The certificate never uses this model.
"""

import math
from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Floats, Ints, kernel
from nogo.tabular.inference.counts import Counts, Outcomes

STRENGTH = 1000.0  # samples of its own from which a move outweighs the pooled law
_ROUNDS = 8  # two numbers are fitted, and only roughly needed
_SLIPS, _SAMPLES = 0.5, 5  # a weak prior of one slip in ten
_MOST_NOISE = 0.9  # at 1, no outcome would be the intended one


class SmoothedModel(NamedTuple):
    """The smoothed law of every move, over its own outcomes and its state's intended ones.

    The variance of a move's estimated mean of y is ``pool_factor`` times the mean square of
    y - ȳ under ``pool``, plus ``own_factor`` times that under the smoothed law.
    """

    outcomes: Outcomes  # with probabilities in place of counts
    pool: Floats
    pool_factor: Floats
    own_factor: Floats


@kernel
def _pool_outcomes(
    seen: Outcomes, likeliest: Ints, width: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """Rows that add the state's intended outcomes to each tried move's own.

    Returns the row offsets and, for each entry, an index into ``seen``, the move's count of that
    outcome, and the share of the state's moves that intend it.
    """
    size = seen.hits.size
    for first in range(0, likeliest.size, width):
        tried = 0
        for m in range(first, first + width):
            tried += likeliest[m] >= 0
        size += tried * tried
    indptr = np.zeros(likeliest.size + 1, np.int64)
    source, hits, pool = np.empty(size, np.int64), np.zeros(size), np.zeros(size)
    at = 0
    for m in range(likeliest.size):
        for k in range(seen.indptr[m], seen.indptr[m + 1]):
            source[at], hits[at] = k, seen.hits[k]
            at += 1
        tried = 0
        for sibling in range(m - m % width, m - m % width + width):
            k = likeliest[sibling]
            if k < 0 or likeliest[m] < 0:
                continue
            j = indptr[m]
            while j < at and not (
                seen.successor[source[j]] == seen.successor[k]
                and seen.reward[source[j]] == seen.reward[k]
                and seen.terminated[source[j]] == seen.terminated[k]
            ):
                j += 1
            if j == at:
                source[at] = k
                at += 1
            pool[j] += 1
            tried += 1
        for j in range(indptr[m], at):
            pool[j] /= tried
        indptr[m + 1] = at
    return indptr, source[:at], hits[:at], pool[:at]


@kernel
def _posterior(
    indptr: Ints, hits: Floats, pool: Floats, noise: float, prior: float
) -> tuple[Floats, Floats, Floats]:
    """For each move P(pattern) and its expected slips; for each entry P(it is the intended one)."""
    follows, slips = np.zeros(indptr.size - 1), np.zeros(indptr.size - 1)
    intended = np.zeros(hits.size)
    for m in range(follows.size):
        first, last = indptr[m], indptr[m + 1]
        n, log_free, log_slips, top, fits = 0.0, 0.0, 0.0, 0.0, last > first
        for j in range(first, last):
            if hits[j] > 0:
                fits &= pool[j] > 0
                n += hits[j]
                base = 1 / (last - first)
                log_free += math.lgamma(hits[j] + base) - math.lgamma(base)
                log_slips += hits[j] * np.log(noise * pool[j])
                intended[j] = hits[j] * np.log1p((1 - noise) / (noise * pool[j]))
                top = max(top, intended[j])
        total = 0.0
        for j in range(first, last):
            intended[j] = pool[j] * np.exp(intended[j] - top) if fits else 0.0
            total += intended[j]
        if not fits:
            continue
        for j in range(first, last):
            intended[j] /= total
            on_purpose = hits[j] * (1 - noise) / (1 - noise + noise * pool[j])
            slips[m] += intended[j] * (n - on_purpose)
        against = log_free - math.lgamma(n + 1) - log_slips - top - np.log(total)
        follows[m] = prior / (prior + (1 - prior) * np.exp(min(against, 700.0)))
    return follows, slips, intended


def smooth(counts: Counts) -> SmoothedModel:
    """Fit η and ω by expectation-maximisation, and shrink each move's law accordingly."""
    seen, n = counts.outcomes, counts.move_counts.ravel()
    indptr, source, hits, pool = _pool_outcomes(seen, counts.likeliest, counts.viable.shape[1])
    repeated = n > 1  # a single sample fits any law equally well
    noise, prior = _SLIPS / _SAMPLES, 0.5
    for _ in range(_ROUNDS):
        follows, slips, intended = _posterior(indptr, hits, pool, noise, prior)
        weight = follows * repeated
        noise = float(((weight * slips).sum() + _SLIPS) / ((weight * n).sum() + _SAMPLES))
        noise = min(_MOST_NOISE, noise)
        prior = float((weight.sum() + 1) / (repeated.sum() + 2))
    lengths = np.diff(indptr)
    move = np.repeat(np.arange(n.size), lengths)
    trust = follows * STRENGTH / (STRENGTH + n) * (not counts.looks_deterministic)
    pattern = (1 - noise) * intended + noise * pool
    law = trust[move] * pattern + (1 - trust[move]) * hits / n[move]
    doubt = np.maximum(1 - np.bincount(move, intended**2, n.size), 0) * (1 - noise) ** 2 / 2
    return SmoothedModel(
        Outcomes(indptr, seen.successor[source], seen.reward[source], seen.terminated[source], law),
        pool,
        follows * doubt + (1 - follows) / (n + 1) ** 2,
        follows / (STRENGTH + n) + (1 - follows) * n / (n + 1) ** 2,
    )
