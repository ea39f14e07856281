"""Policy evaluation by linear solves, and planning by policy iteration, on sparse MDPs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nogo.errors import InputError, number_in
from nogo.mdp import checks, horizon
from nogo.mdp.arrays import Bools, Floats, Ints, kernel
from nogo.mdp.chain import DEEP, ROUNDING, Chain
from nogo.mdp.mixing import LARGE, solve_mixing
from nogo.mdp.model import MDP, unroll
from nogo.mdp.sweeps import Layers, layers, sweep, wavefront

TIE = 1e-12  # relative difference below which two action values count as equal
_MOST_ROUNDS = 10_000
_ADDING = 30  # times the tolerance of a window: its errors add up along a route
_ROUGH, _EARLY = 0.01, 50  # of the error left, for the evaluations of the first rounds
_REORDER = 0.03  # the share of changed actions at which the order of the sweeps is renewed


@dataclass(frozen=True, eq=False)
class Values:
    """What a policy is worth. With a finite horizon each table has a first axis, the step.

    Attributes:
        policy: (S, A) probabilities.
        value: V, (S,).
        q: Q, (S, A); 0 on moves that are not viable.
        advantage: A = Q - V, (S, A); 0 on moves that are not viable.
        start_value: the expected discounted return from the start distribution.
    """

    policy: Floats
    value: Floats
    q: Floats
    advantage: Floats
    start_value: float

    @property
    def actions(self) -> Ints:
        """(S,): the likeliest action of each state, -1 where there is none."""
        return np.where(self.policy.any(-1), self.policy.argmax(-1), -1)


def _values(mdp: MDP, policy: Floats, value: Floats, q: Floats) -> Values:
    advantage = q - value[:, None]
    advantage *= mdp.viable
    return Values(policy, value, q, advantage, float((mdp.start * value).sum()))


def values_by_step(values: Values, steps: int) -> Values:
    """The values of an unrolled model, by step."""
    tables = values.policy, values.value, values.q, values.advantage
    policy, value, q, advantage = (horizon.by_step(table, steps) for table in tables)
    return Values(policy, value, q, advantage, values.start_value)


def _for_pairs(mdp: MDP, name: str, table: Any, steps: int) -> Any:
    """An (H, S, A) table, or an (S, A) one for every step, as rows of the unrolled model."""
    if table is None:
        return None
    given = checks.as_float_array(name, table)
    if given.shape not in ((shape := (steps, *mdp.viable.shape)), mdp.viable.shape):
        raise InputError(f"The {name} has shape {given.shape}; give {shape} or {shape[1:]}.")
    return horizon.by_pair(np.broadcast_to(given, shape))


def action_values(mdp: MDP, reward: Floats, value: Floats) -> Floats:
    """Q = r + γPV."""
    q = mdp.expect(value)
    q *= mdp.gamma
    q += reward
    return q


def _reward(mdp: MDP, reward: Any) -> Floats:
    if reward is None:
        return mdp.rewards
    return checks.move_table("reward", reward, mdp.viable, mdp.outcomes)


def check_policy(mdp: MDP, policy: Any, name: str = "policy") -> Floats:
    """(S, A) probabilities on viable moves. What is given for terminal states is ignored."""
    table = checks.policy_table(name, policy, mdp.viable.shape) * mdp.viable.any(1, keepdims=True)
    checks.refuse_moves((table > 0) & ~mdp.viable, f"the {name} takes a move that is not viable.")
    return np.asarray(table)


def evaluate_policy(mdp: MDP, policy: ArrayLike, *, reward: Any = None) -> Values:
    """Compute the values of a policy, exact to rounding.

    Args:
        mdp: the model. With a finite horizon, the tables may have a first axis for the step.
        policy: (S,) actions or (S, A) probabilities.
        reward: (S, A), to replace the model's own, for example by a cost.

    Returns:
        The same fields as `plan` returns.

    Raises:
        InputError: the policy has the wrong shape, or takes a move that is not viable.

    >>> evaluate_policy(MDP(np.ones((1, 2, 1)), [[1.0, 2.0]], gamma=0.5), [[0.5, 0.5]]).value
    array([3.])
    """
    if steps := mdp.finite_horizon:
        timed = checks.timed_policy("policy", policy, steps, mdp.viable.shape)
        reward = _for_pairs(mdp, "reward", reward, steps)
        return values_by_step(evaluate_policy(unroll(mdp, steps), timed, reward=reward), steps)
    table, paid = check_policy(mdp, policy), _reward(mdp, reward)
    value = Chain.of(mdp, table).values((table * paid).sum(1))
    return _values(mdp, table, value, action_values(mdp, paid, value))


def occupancy(mdp: MDP, policy: Floats, tolerance: float = 0.0) -> Floats:
    """(S, A) expected discounted visits from the start: the paper's ρ over 1 - γ."""
    visits = Chain.of(mdp, policy).visits(mdp.start, tolerance)
    return np.maximum(visits, 0)[:, None] * policy


def best_moves(q: Floats, allowed: Bools, tie: float = TIE) -> Bools:
    """The allowed moves whose value is the state's highest, to within ``tie`` of it."""
    masked = np.where(allowed, q, -np.inf)
    top = masked.max(1, keepdims=True)
    return np.asarray(allowed & (masked >= top - tie * np.abs(top)))


@kernel
def _lowest_best(q: Floats, allowed: Bools) -> Ints:
    actions = np.empty(len(q), np.int64)
    for s in range(len(q)):
        top, actions[s] = -np.inf, -1
        for a in range(q.shape[1]):
            top = max(top, q[s, a]) if allowed[s, a] else top
        for a in range(q.shape[1] - 1, -1, -1):
            if allowed[s, a] and q[s, a] >= top - TIE * abs(top):
                actions[s] = a
    return actions


def prefer_moves(preferred: Bools, otherwise: Bools) -> Bools:
    """``preferred`` in the states where it leaves a move, ``otherwise`` elsewhere."""
    return np.where(preferred.any(1, keepdims=True), preferred, otherwise)


class Planner:
    """Solves one model, with one set of allowed moves, for any number of rewards."""

    def __init__(self, mdp: MDP, allowed: Bools) -> None:
        self.mdp, self.allowed = mdp, allowed

    @cached_property
    def _layers(self) -> Layers:
        return layers(self.mdp.rows, self.allowed)

    def solve(
        self, reward: Floats, tolerance: float, guess: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """V within ``tolerance`` of the optimum (or to rounding), and greedy actions."""
        rows, gamma = self.mdp.rows, self.mdp.gamma
        best = np.full(self.mdp.n_states, -1)
        if (stages := self.mdp.stages) is not None:
            value, order = np.zeros(best.size), stages.order[self.allowed[stages.order].any(1)]
            sweep(rows, reward, self.allowed, gamma, value, best, order)
            return value, best
        order = self._layers.order
        enough = tolerance * (1 - gamma)
        if guess is None:
            value = np.zeros(best.size)
            value[order] = min(reward.min(), 0) / (1 - gamma)
            if self._layers.cuts.size > DEEP:
                window = max(enough / _ADDING, ROUNDING)
                wavefront(rows, reward, self.allowed, gamma, value, best, self._layers, window)
        else:
            value = guess.copy()
        ordered, by = best.copy(), None
        for done in range(_MOST_ROUNDS):
            change = sweep(rows, reward, self.allowed, gamma, value, best, order)
            if change <= max(enough, 4 * ROUNDING * np.abs(value).max()):
                return value, best
            if np.count_nonzero(best != ordered) > _REORDER * best.size:
                ordered, by = best.copy(), None
            chain = Chain(rows, best, gamma, by)
            if by is None:
                by = chain.layers
                order = by.order[best[by.order] >= 0]
            # Rough evaluations are enough while the policy still changes; exact ones ensure an end.
            rough = max(_ROUGH * change / (1 - gamma), tolerance / 4) if done < _EARLY else 0.0
            value = chain.values(reward[np.arange(best.size), best] * (best >= 0), rough, value)
        raise ArithmeticError(f"Planning did not converge: the values still change by {change:g}.")


def plan(
    mdp: MDP, *, allowed: ArrayLike | None = None, reward: Any = None, tolerance: float = 0.0
) -> Values:
    """An optimal policy and its values. Ties go to the lowest action.

    Args:
        mdp: the model. One with a finite horizon is solved by backward induction, and the tables
            may then be (H, S, A).
        allowed: bool (S, A), the moves that the policy may use; by default every viable one.
        reward: (S, A), to replace the model's own.
        tolerance: the error allowed in V; 0 solves to rounding.

    Returns:
        The ``policy``, ``actions``, ``value``, ``q``, ``advantage`` and ``start_value``.

    Raises:
        InputError: a table has the wrong shape, or leaves a state with no allowed move.

    >>> mdp = MDP(np.ones((1, 2, 1)), [[1.0, 2.0]], gamma=0.5)  # one state; V = r/(1 - γ)
    >>> plan(mdp).value, plan(mdp, allowed=[[True, False]]).value
    (array([4.]), array([2.]))
    """
    if steps := mdp.finite_horizon:
        tables = {"allowed": allowed, "reward": reward}
        timed = {name: _for_pairs(mdp, name, table, steps) for name, table in tables.items()}
        return values_by_step(plan(unroll(mdp, steps), **timed), steps)
    moves, paid = mdp.viable, _reward(mdp, reward)
    if allowed is not None:
        moves = checks.move_mask("allowed", allowed, moves.shape) & mdp.viable
        stuck = mdp.viable.any(1) & ~moves.any(1)
        if stuck.any():
            state = stuck.argmax() // (1 if mdp.stages is None else mdp.stages.cuts.size - 1)
            raise InputError(f"State {state} has no allowed move. Allow at least one.")
    tolerance, value = number_in("tolerance", tolerance, 0, np.inf), None
    if mdp.n_states >= LARGE and mdp.endless:
        value = solve_mixing(mdp.rows, paid, moves, mdp.gamma, tolerance)
    if value is None:
        value, _ = Planner(mdp, moves).solve(paid, tolerance)
    q = action_values(mdp, paid, value)
    return _values(mdp, checks.one_hot(_lowest_best(q, moves), mdp.n_actions), value, q)
