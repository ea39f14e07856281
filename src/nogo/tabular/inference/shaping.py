"""Bounds in which the errors of moves of one kind are one error, which often cancels.

With ε the error of the kinds' chances, V is about Φ = V̂ + Z·ε. Shaping the rewards by the potential
Φ changes no advantage, and leaves a residual R = Â + z·ε + O(ε²) for each move. The linear part is
bounded over each kind's ball as a whole, and V - Φ by interval value iteration on R. Any V̂ and Z
give valid bounds. docs/proof.md has the proof.
"""

from typing import NamedTuple

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints, inner_without_arrays, kernel, row_of_entries
from nogo.mdp.chain import Chain
from nogo.mdp.horizon import gather_rows
from nogo.mdp.model import MDP
from nogo.tabular.inference import kl
from nogo.tabular.inference.pooling import Pooled

_MOST_CHANCES, _MOST_ENTRIES = 500, 20_000_000  # in Z. Further kinds are bounded move by move
_TOLERANCE = 1e-6  # of the solves for Z, as a share of its rewards. What is left widens R
_MINOR = 0.02  # of a move's error: a kind with less is bounded by an ellipsoid round its ball
_SWEEPS, _STALLED = 300, 1e-3  # a sweep that narrows no interval by this share is the last


class _Balls(NamedTuple):
    """The kinds in Z, each with its chances from ``starts[k]`` on, and its radius β.

    Every law in a ball has Σ ε²/``spread`` ≤ 1.
    """

    starts: Ints
    frequency: Floats
    spread: Floats
    radius: Floats


class _Laws(NamedTuple):
    """All moves' outcomes, as CSR. ``column`` is that of the outcome's chance in Z, or -1."""

    indptr: Ints
    successor: Ints
    discount: Floats
    frequency: Floats
    column: Ints
    spread: Floats


@inner_without_arrays
def _norm(z: Floats, balls: _Balls, kind: int) -> float:
    """The most that |z·ε| can be over one kind's ellipsoid."""
    total = 0.0
    for c in range(balls.starts[kind], balls.starts[kind + 1]):
        total += balls.spread[c] * z[c] ** 2
    return float(np.sqrt(total))


@inner_without_arrays
def _norms(z: Floats, balls: _Balls) -> float:
    total = 0.0
    for kind in range(balls.radius.size):
        total += _norm(z, balls, kind)
    return total


@inner_without_arrays
def _support_function(z: Floats, sign: float, balls: _Balls, kind: int, scratch: Floats) -> float:
    """The most that sign·z·ε can be over one kind's ball."""
    size, top, mean = 0, -np.inf, 0.0
    for c in range(balls.starts[kind], balls.starts[kind + 1]):
        top, mean = max(top, sign * z[c]), mean + balls.frequency[c] * sign * z[c]
        if balls.frequency[c] > 0:
            scratch[0, size], scratch[1, size] = sign * z[c], balls.frequency[c]
            size += 1
    return kl.upper_mean(scratch[0], scratch[1, :size], top, balls.radius[kind])[0] - mean


@kernel
def _residuals(
    laws: _Laws, centred: Floats, slopes: Floats, balls: _Balls, wanted: Bools, exact: Bools
) -> Floats:
    """(2, S·A): how far R can lie above Â, and below it. ``centred`` is each outcome's y - ȳ."""
    width, size = wanted.size // len(slopes), slopes.shape[1]
    far, z, step = np.full((2, wanted.size), np.inf), np.empty(size), np.empty(size)
    scratch = np.empty((2, size))
    for m in np.flatnonzero(wanted):
        z[:], second = 0.0, 0.0
        for k in range(laws.indptr[m], laws.indptr[m + 1]):
            for c in range(size):
                z[c] += laws.frequency[k] * laws.discount[k] * slopes[laws.successor[k], c]
        for k in range(laws.indptr[m], laws.indptr[m + 1]):
            for c in range(size * (laws.column[k] >= 0)):
                step[c] = laws.discount[k] * slopes[laws.successor[k], c] - z[c]
            second += laws.spread[k] * _norms(step, balls) ** 2 if laws.column[k] >= 0 else 0.0
        for c in range(size):
            z[c] -= slopes[m // width, c]
        for k in range(laws.indptr[m], laws.indptr[m + 1]):
            if laws.column[k] >= 0:
                z[laws.column[k]] += centred[k]
        far[:, m], least = np.sqrt(second), _MINOR * _norms(z, balls) if exact[m] else np.inf
        for kind in range(balls.radius.size):
            norm = _norm(z, balls, kind)
            for side in range(2):
                own = norm
                if norm > least:
                    own = min(norm, _support_function(z, 1.0 - 2 * side, balls, kind, scratch))
                far[side, m] += own
    return far


@inner_without_arrays
def _onward(laws: _Laws, m: int, value: Floats) -> float:
    """The most that move m's mean of γ·``value`` can be."""
    mean, square = 0.0, 0.0
    for k in range(laws.indptr[m], laws.indptr[m + 1]):
        mean += laws.frequency[k] * laws.discount[k] * value[laws.successor[k]]
    for k in range(laws.indptr[m], laws.indptr[m + 1]):
        square += laws.spread[k] * (laws.discount[k] * value[laws.successor[k]] - mean) ** 2
    return float(mean + np.sqrt(square))


@kernel
def _sweep(laws: _Laws, paid: Floats, expert: Floats, order: Ints, rest: Floats) -> Floats:
    """Narrow the bounds ``rest`` on V - Φ in place, and return those on Q - Φ.

    These and ``paid``, the bounds on R, have the upper bound and then minus the lower one.
    """
    width = expert.shape[1]
    for _ in range(_SWEEPS):
        moving = False
        for s in order:
            above, below, before = -np.inf, np.inf, rest[0, s] + rest[1, s]
            for m in range(s * width, (s + 1) * width):
                if expert[s, m - s * width] > 0:
                    above = max(above, paid[0, m] + _onward(laws, m, rest[0]))
                    below = min(below, paid[1, m] + _onward(laws, m, rest[1]))
            rest[0, s], rest[1, s] = min(rest[0, s], above), min(rest[1, s], below)
            moving |= before - rest[0, s] - rest[1, s] > _STALLED * abs(before)
        if not moving:
            break
    q = paid.copy()
    for side, m in np.ndindex(q.shape):
        q[side, m] += _onward(laws, m, rest[side])
    return q


def _balls(pooled: Pooled, lead: Ints, states: int) -> tuple[_Balls, Ints]:
    """Return the kinds that most of the moves ``lead`` have, and each chance's column or -1."""
    sizes = np.diff(pooled.kinds.starts)
    used = np.bincount(pooled.of_move[lead] + 1, minlength=sizes.size + 1)[1:]
    kinds = np.argsort(-used, kind="stable")
    kinds = kinds[((sizes > 1) & (pooled.tries > 0))[kinds]]
    kinds = kinds[np.cumsum(sizes[kinds]) <= min(_MOST_CHANCES, _MOST_ENTRIES // states)]
    starts, chances = gather_rows(pooled.kinds.starts, kinds)
    column = np.full(pooled.hits.size + 1, -1)
    column[chances] = np.arange(chances.size)
    radius, own = pooled.budget[kinds] / pooled.tries[kinds], row_of_entries(starts)
    share, beta = pooled.hits[chances] / pooled.tries[kinds][own], radius[own]
    # The divergence is at least Σ ε²/(2·max(p, p̂)), and each of its terms bounds one p.
    most = np.minimum(share + beta + np.sqrt(beta**2 + 2 * beta * share), 1)
    return _Balls(starts, share, 2 * beta * most, radius), column


def shaped_bounds(
    pooled: Pooled,
    model: MDP,
    policy: Floats,
    order: Ints,
    values: Floats,
    errors: Floats,
    exact: Bools,
) -> tuple[Floats, Floats]:
    """Return bounds on V and on A. Each array has the upper bound and then the lower one.

    ``values`` are bounds on V, and ``errors`` how far each move's sample mean may be off. Φ follows
    ``policy``, the states of ``order`` are swept, and the moves ``exact`` get the closest bounds.
    """
    counts, (table, chance), width = pooled.counts, pooled.listed, policy.shape[1]
    followed, move = policy * (counts.move_counts > 0), row_of_entries(table.indptr)
    chain, lead = Chain.of(model, followed), np.flatnonzero(followed)
    value = chain.values((followed * model.rewards).sum(1) + ~followed.any(1) * values.mean(0))
    balls, column = _balls(pooled, lead, len(policy))
    share = table.hits / np.maximum(counts.move_counts.ravel()[move], 1)
    discount, column = np.where(table.terminated, 0.0, model.gamma), column[chance]
    spread = np.append(balls.spread, 0.0)[column]
    laws = _Laws(table.indptr, table.successor, discount, share, column, spread)

    y = table.reward + discount * value[table.successor]
    q = np.bincount(move, share * y, policy.size)
    slopes, own = (
        np.zeros((len(policy), balls.spread.size)),
        (followed.flat[move] > 0) & (column >= 0),
    )
    slopes[move[own] // width, column[own]] = (y - q[move])[own]
    for c in np.flatnonzero(slopes.any(0)):
        slopes[:, c] = chain.values(slopes[:, c].copy(), _TOLERANCE * np.abs(slopes[:, c]).max())

    wanted = (exact | (counts.expert > 0)).ravel()
    far = _residuals(laws, y - q[move], slopes, balls, wanted, (wanted & (followed == 0).ravel()))
    far += np.where(np.bincount(move, column >= 0, policy.size) > 0, 0.0, errors)
    signs, kind = np.array([[1.0], [-1.0]]), row_of_entries(balls.starts)
    reach = np.sqrt(slopes**2 * balls.spread @ (kind[:, None] == range(balls.radius.size))).sum(1)
    rest = signs * (values - value) + reach
    paid = far + signs * (q - value.repeat(width))
    gains = _sweep(laws, paid, counts.expert, order, rest) + rest[::-1].repeat(width, 1)
    return value + signs * (rest + reach), signs * gains
