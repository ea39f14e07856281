"""Planning under limits on discounted costs.

The occupancy linear program is solved by column generation (Dantzig-Wolfe). Its vertices are
deterministic policies, so the optimum under K limits mixes at most K + 1 of them. A small master
problem finds the best mix of the policies met so far; its multipliers λ price the costs, and one
warm-started plan on r - λ·c either finds a better policy or proves that there is none.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nogo.errors import InfeasibleError
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.chain import Chain
from nogo.mdp.checks import normalise_rows, one_hot
from nogo.mdp.horizon import by_step
from nogo.mdp.model import CMDP, MDP, unroll
from nogo.mdp.planning import Planner, best_moves, plan, prefer_moves

_MOST_COLUMNS = 1_000
_ROUGH = 0.01  # the first tolerance of the plans, relative to the rewards


@dataclass(frozen=True, eq=False)
class ConstrainedPlan:
    """An optimal ``policy``, (S, A) or (H, S, A), with its return and cost from the start."""

    policy: Floats
    start_value: float
    start_cost: float


class Mixture(NamedTuple):
    """The optimal (S, A) ``visits``, and the deterministic policies that they mix."""

    visits: Floats
    parts: list[Ints]


def _master(gains: Floats, matrix: Floats, bounds: Floats, basis: Ints) -> tuple[Floats, Floats]:
    """Maximise gains·x with matrix·x = bounds and x ≥ 0, from a feasible basis (updated in place).

    The simplex method with Bland's rule. With three rows a general solver's call costs more than
    the plan that follows it. Returns the basic solution and the multipliers.
    """
    for _ in range(100 * gains.size):
        inverse = np.linalg.inv(matrix[:, basis])
        x, prices = np.maximum(inverse @ bounds, 0), gains[basis] @ inverse
        better = gains - prices @ matrix > 1e-12 * (1 + np.abs(prices).sum())
        better[basis] = False
        if not better.any():
            return x, prices
        entering = better.argmax()
        direction = inverse @ matrix[:, entering]
        moving = direction > 1e-11 * np.abs(direction).max()
        ratio = np.where(moving, x / np.where(moving, direction, 1), np.inf)
        basis[np.lexsort((basis, ratio))[0]] = entering
    raise ArithmeticError("The master problem of constrained planning did not converge.")


def best_mixture(
    mdp: MDP,
    reward: Floats,
    costs: Sequence[Floats],
    limits: Sequence[float],
    feasible: Ints,
    tolerance: float = 1e-9,
) -> Mixture:
    """Maximise the return of ``reward`` with the return of each cost within its limit.

    ``feasible`` is a policy that meets the limits, and ``tolerance`` the relative gap to stop at.
    """
    planner = Planner(mdp, mdp.viable)
    tables = np.stack([reward, *costs])
    states, k = np.arange(mdp.n_states), len(costs)
    columns: list[tuple[Ints, Floats]] = []

    def totals(actions: Ints) -> Floats:
        visits = np.maximum(Chain.of(mdp, actions).visits(mdp.start), 0) * (actions >= 0)
        columns.append((actions, visits))
        return np.asarray((tables[:, states, actions] * visits).sum(1))

    value, greedy = planner.solve(reward, _ROUGH * np.abs(reward).max())
    found = np.stack([totals(feasible), totals(greedy)], axis=1)
    scale = np.abs(found).max(1)
    scale[scale == 0] = 1
    bounds = np.append(np.maximum(limits, found[1:, 0]) / scale[1:], 1)
    basis: Ints = np.arange(k + 1)  # the slacks, then the feasible policy
    rough = _ROUGH  # any policy that improves the mix will do, so only the last plan is exact
    for _ in range(_MOST_COLUMNS):
        scaled = found / scale[:, None]
        matrix = np.hstack([np.eye(k + 1, k), np.vstack([scaled[1:], np.ones(len(columns))])])
        weights, prices = _master(np.append(np.zeros(k), scaled[0]), matrix, bounds, basis)
        factors = np.append(1, -np.maximum(prices[:k], 0)) / scale
        priced = np.einsum("i,ijk->jk", factors * scale[0], tables)
        value, greedy = planner.solve(priced, rough * scale[0], value)
        column = totals(greedy)
        gain = factors @ column - prices[k]
        if gain <= tolerance * (1 + abs(prices[k])):
            if rough <= tolerance:
                break
            gain = 0.0
        found, rough = np.column_stack([found, column]), max(min(rough, gain), tolerance)
    else:
        raise ArithmeticError("Constrained planning did not converge.")
    mixed, parts = np.zeros(reward.shape), []
    for index, weight in zip(basis, weights, strict=True):
        if index >= k and weight > 0:
            actions, visits = columns[index - k]
            mixed[states, actions] += weight * visits
            parts.append(actions)
    return Mixture(mixed, parts)


def free_moves(mdp: MDP, cost: Floats) -> Bools:
    """The moves after which every cost can be avoided for certain."""
    free = mdp.viable & (cost == 0)
    acting = mdp.viable.any(1)
    while True:
        risky = free & (mdp.expect(acting & ~free.any(1)) > 0)
        if not risky.any():
            return np.asarray(free)
        free &= ~risky


def _infeasible(cmdp: CMDP, least: float) -> InfeasibleError:
    error = InfeasibleError(
        f"No policy keeps the cost within {cmdp.cost_limit:g}: the least possible is {least:.6g}. "
        "Raise cost_limit to that or more."
    )
    error.least_cost = least
    return error


def soft_mixture(cmdp: CMDP) -> Mixture:
    """The optimum of a CMDP as a mix of deterministic policies."""
    safest = plan(cmdp.mdp, reward=-cmdp.cost)
    if -safest.start_value > cmdp.cost_limit * (1 + 1e-9) + 1e-14 * cmdp.cost.max():
        raise _infeasible(cmdp, -safest.start_value)
    return best_mixture(cmdp.mdp, cmdp.mdp.rewards, [cmdp.cost], [cmdp.cost_limit], safest.actions)


def plan_constrained(cmdp: CMDP) -> ConstrainedPlan:
    """Find the best policy whose discounted cost from the start is within the limit.

    Args:
        cmdp: the model, the cost and its limit.

    Returns:
        The ``policy``, with its ``start_value`` and ``start_cost``.

    Raises:
        InfeasibleError: there is none; the error gives the least possible cost.

    >>> mdp = MDP(np.ones((1, 2, 1)), [[1.0, 2.0]], gamma=0.5)
    >>> plan_constrained(CMDP(mdp, [[0.0, 1.0]], cost_limit=0.5)).policy.round(6)
    array([[0.75, 0.25]])
    """
    mdp = cmdp.mdp
    if steps := mdp.finite_horizon:
        timed = CMDP(unroll(mdp, steps), cmdp.cost.repeat(steps, 0), cmdp.cost_limit)
        return replace(found := plan_constrained(timed), policy=by_step(found.policy, steps))
    if cmdp.cost_limit == 0:
        free = free_moves(mdp, cmdp.cost) if mdp.gamma > 0 else mdp.viable & (cmdp.cost == 0)
        doomed = mdp.viable.any(1) & ~free.any(1)
        if doomed.any():
            safest = plan(mdp, reward=-cmdp.cost)
            if mdp.start[doomed].any():
                raise _infeasible(cmdp, -safest.start_value)
            free = prefer_moves(free, best_moves(safest.q, mdp.viable))
        best = plan(mdp, allowed=free)
        return ConstrainedPlan(best.policy, best.start_value, 0.0)
    visits, parts = soft_mixture(cmdp)
    reached = visits.any(1, keepdims=True)
    policy = np.where(reached, normalise_rows(visits), one_hot(parts[0], mdp.n_actions))
    return ConstrainedPlan(
        policy, float((visits * mdp.rewards).sum()), float((visits * cmdp.cost).sum())
    )
