"""A policy's Markov chain, and x = b + γPx solved by Gauss-Seidel sweeps and BiCGSTAB."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from nogo.mdp.arrays import (
    Bools,
    Floats,
    Ints,
    Rows,
    inner,
    inner_without_arrays,
    kernel,
    row_of_entries,
    transpose,
)
from nogo.mdp.model import MDP, refuse_horizon
from nogo.mdp.sweeps import Layers, layers, sweep, wavefront

ROUNDING = 4e-15  # changes below this share of the largest value are rounding noise
_SLOW, _KRYLOV_STEPS = 0.3, 60  # a sweep that leaves more of the change calls for a correction
_REST = 5  # horizons of plain sweeps after a correction that did not help
_SMALL = 100  # states up to which elimination beats sweeps, and saves compiling them
DEEP = 24  # layers from which the moving window beats whole sweeps


@kernel
def _mix(rows: Rows, policy: Floats) -> Rows:
    indptr, column, weight = rows
    n, width = policy.shape
    starts = np.zeros(n + 1, np.int64)
    for s in range(n):
        starts[s + 1] = starts[s]
        for a in range(width):
            if policy[s, a] > 0:
                starts[s + 1] += indptr[s * width + a + 1] - indptr[s * width + a]
    target = np.empty(starts[n], np.int32)
    share = np.empty(starts[n])
    at = 0
    for s in range(n):
        for a in range(width):
            if policy[s, a] > 0:
                for k in range(indptr[s * width + a], indptr[s * width + a + 1]):
                    target[at] = column[k]
                    share[at] = policy[s, a] * weight[k]
                    at += 1
    return Rows(starts, target, share)


@kernel
def action_rows(rows: Rows, actions: Ints) -> Rows:
    """The row of each state's action; an empty one for action -1."""
    indptr, column, weight = rows
    width = (indptr.size - 1) // actions.size
    starts = np.zeros(actions.size + 1, np.int64)
    for s, a in enumerate(actions):
        starts[s + 1] = starts[s] + (
            indptr[s * width + a + 1] - indptr[s * width + a] if a >= 0 else 0
        )
    target, share = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    for s, a in enumerate(actions):
        shift = np.uint64(indptr[s * width + max(a, 0)])
        for k in range(np.uint64(starts[s]), np.uint64(starts[s + 1])):
            target[k], share[k] = column[shift], weight[shift]
            shift += np.uint64(1)
    return Rows(starts, target, share)


@inner_without_arrays
def _inner(x: Floats, y: Floats) -> float:
    total = 0.0
    for i in range(x.size):
        total += x[i] * y[i]
    return total


@inner_without_arrays
def _largest(x: Floats) -> float:
    top = 0.0
    for item in x:
        top = max(top, abs(item))
    return top


@inner
def _apply(rows: Rows, gamma: float, order: Ints, x: Floats) -> Floats:
    """``x`` less one sweep of it with no reward: I - γP, preconditioned by Gauss-Seidel."""
    indptr, column, weight = rows
    out = x.copy()
    for s in order:
        total = 0.0
        for k in range(np.uint64(indptr[s]), np.uint64(indptr[s + 1])):
            total += weight[k] * out[np.uint32(column[k])]
        out[s] = gamma * total
    for i in range(x.size):
        out[i] = x[i] - out[i]
    return out


@inner
def _correction(rows: Rows, gamma: float, order: Ints, residual: Floats, enough: float) -> Floats:
    """The best iterate of a bounded run of BiCGSTAB on the preconditioned system."""
    n = residual.size
    x, kept = np.zeros(n), np.zeros(n)
    r, p = residual.copy(), residual.copy()
    rho, least = _inner(r, r), _largest(r)
    for _ in range(_KRYLOV_STEPS):
        v = _apply(rows, gamma, order, p)
        alpha = rho / _inner(residual, v)
        for i in range(n):
            r[i] -= alpha * v[i]
        t = _apply(rows, gamma, order, r)
        norm = _inner(t, t)
        omega = _inner(t, r) / norm if norm > 0 else 0.0
        if not np.isfinite(alpha + omega):
            break
        for i in range(n):
            x[i] += alpha * p[i] + omega * r[i]
            r[i] -= omega * t[i]
        size = _largest(r)
        if size < least:
            least, kept = size, x.copy()
        if size <= enough or omega == 0:
            break
        rho, last = _inner(residual, r), rho
        beta = rho / last * alpha / omega
        for i in range(n):
            p[i] = r[i] + beta * (p[i] - omega * v[i])
    return kept


@kernel
def _solve(
    rows: Rows,
    b: Floats,
    every: Bools,
    gamma: float,
    x: Floats,
    by: Layers,
    enough: float,
    warm: bool,
) -> None:
    """Sweeps, which always converge, with Krylov corrections for as long as those pay."""
    best = np.empty(x.size, np.int64)
    if by.cuts.size > DEEP and not warm:
        wavefront(rows, b, every, gamma, x, best, by, max(enough, ROUNDING))
    last, at_correction, plain = np.inf, np.inf, 0
    while True:
        before = x.copy()
        change = sweep(rows, b, every, gamma, x, best, by.order)
        target = max(enough, ROUNDING * _largest(x))
        if not change > target:
            return
        plain -= 1
        if change > _SLOW * last and plain <= 0:
            if change > 0.5 * at_correction:
                plain, at_correction = int(_REST / (1 - gamma)), np.inf
                continue
            at_correction = change
            for i in range(x.size):
                x[i] -= before[i]
            step = _correction(rows, gamma, by.order, x, 0.5 * target)
            if _largest(step) == 0:
                step = x
            for i in range(x.size):
                x[i] = before[i] + step[i]
            change = 0.0
        last = change


class Chain:
    """P_π for (S,) actions or an (S, A) policy. It stops at action -1 and at a row of zeros.

    ``order`` saves working out the order of the sweeps, where that of a like policy is at hand.
    """

    def __init__(
        self, rows: Rows, policy: Floats | Ints, gamma: float, order: Layers | None = None
    ) -> None:
        self._is_small, width = len(policy) <= _SMALL, (rows.indptr.size - 1) // len(policy)
        if policy.ndim == 1 and not self._is_small:
            self.rows = action_rows(rows, policy.astype(np.int64))
        else:
            table = policy if policy.ndim > 1 else policy[:, None] == np.arange(width)
            self.rows = _mix(rows, table.astype(np.float64, copy=False))
        self.gamma = gamma
        self._every = np.ones((len(policy), 1), np.bool_)
        self._order, self._is_staged = order, False

    @cached_property
    def layers(self) -> Layers:
        """The order of the sweeps."""
        return self._order or layers(self.rows, self._every)

    @cached_property
    def _factors(self) -> tuple[Floats, Ints]:
        """The LU factors of (I - γP)ᵀ. It needs no pivoting, so zeros stay exact."""
        (indptr, column, weight), n = self.rows, len(self._every)
        onward = np.bincount(row_of_entries(indptr) * n + column, weight, n * n).reshape(n, n)
        return lapack.dgetrf((np.eye(n) - self.gamma * onward).T)[:2]

    @classmethod
    def of(cls, mdp: MDP, policy: Floats | Ints) -> Self:
        """The chain of ``policy`` in ``mdp``."""
        refuse_horizon(mdp, "This")
        chain = cls(mdp.rows, policy, mdp.gamma, mdp.stages)
        chain._is_staged = mdp.stages is not None
        return chain

    def values(self, reward: Floats, tolerance: float = 0.0, guess: Floats | None = None) -> Floats:
        """(I - γP)⁻¹ ``reward``, to ``tolerance`` or to rounding."""
        if self._is_small:
            return lapack.dgetrs(*self._factors, reward, trans=1)[0]
        x = np.zeros(reward.size) if guess is None else guess.copy()
        return self._run(self.rows, self.layers, reward, x, tolerance)

    def visits(self, source: Floats, tolerance: float = 0.0) -> Floats:
        """(I - γPᵀ)⁻¹ ``source``: the discounted visits of each state."""
        if self._is_small:
            return lapack.dgetrs(*self._factors, source)[0]
        return self._run(*self._backwards, source, np.zeros(source.size), tolerance)

    @cached_property
    def _backwards(self) -> tuple[Rows, Layers]:
        order, cuts = self.layers
        return transpose(self.rows, order.size), Layers(order[::-1].copy(), cuts[-1] - cuts[::-1])

    def _run(self, rows: Rows, by: Layers, b: Floats, x: Floats, tolerance: float) -> Floats:
        column = np.ascontiguousarray(b, np.float64).reshape(-1, 1)
        if self._is_staged:
            sweep(rows, column, self._every, self.gamma, x, np.empty(x.size, np.int64), by.order)
        else:
            enough = tolerance * (1 - self.gamma)
            _solve(rows, column, self._every, self.gamma, x, by, enough, bool(x.any()))
        return x
