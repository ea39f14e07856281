"""Finite MDPs and constrained MDPs, stored sparsely.

S is the number of states and A of actions; a *move* is a pair (s, a). Rewards are paid on
arrival, as in Gymnasium, and after termination the value is 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nogo.errors import InputError, number_in
from nogo.identity import Origin, origin_of
from nogo.mdp import checks, horizon, toy_text
from nogo.mdp.arrays import Bools, Floats, Ints, Rows, multiply, offsets
from nogo.mdp.layouts import Layout, layout_of
from nogo.mdp.sweeps import Layers


class MDP:
    """A finite MDP with checked input.

    Args:
        transitions: (S, A, S) or (S·A, S), dense or sparse, or a list of A (S, S) matrices.
        rewards: (S, A) expected rewards, dense or sparse, or (S, A, S) by successor.
        gamma: the discount, in [0, 1); with a finite horizon it may be 1.
        start: a state or a distribution; by default uniform on the states that are not terminal.
        viable: bool (S, A), the moves that exist; by default those with transitions.
        terminal: bool (S,), or a list of states. Arriving there ends the episode.
        finite_horizon: H, the most steps of an episode. Plans then depend on the step.

    Raises:
        InputError: a shape is wrong, or a move's probabilities do not sum to 1.

    >>> MDP(np.ones((1, 2, 1)), [[1.0, 2.0]], gamma=0.5).n_actions
    2
    """

    rewards: Floats
    viable: Bools
    start: Floats
    gamma: float
    rows: Rows  # every outcome's probability, but 0 for those that end the episode
    _ending: tuple[Ints, Floats]  # those entries, and their probabilities
    endless = False  # whether it is known that no episode ever ends
    finite_horizon: int | None = None
    origin: Origin | None = None  # the environment whose table it is
    layout = Layout()  # and that environment's names for its states' factors and its actions
    stages: Layers | None = None  # an order in which one sweep is exact, for an unrolled model

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        *,
        gamma: float,
        start: ArrayLike | None = None,
        viable: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        finite_horizon: int | None = None,
    ) -> None:
        outcomes, shape = checks.transition_rows(transitions)
        stops = checks.state_mask("terminal", terminal, shape[0])
        self.gamma, self.finite_horizon = horizon.check_discount(gamma, finite_horizon)
        self.rows, self.viable = checks.distributions(outcomes, shape, viable, stops)
        self.rewards = checks.move_table("reward", rewards, self.viable, self.rows)
        self.start = checks.start_distribution(start, stops)
        self.endless = not stops.any()
        ends = np.zeros(0, np.int64) if self.endless else checks.arrivals(self.rows, stops)
        self._ending = ends, self.rows.weight[ends]
        self.rows.weight[ends] = 0

    @cached_property
    def outcomes(self) -> Rows:
        """Every outcome with its probability, whether or not it ends the episode."""
        weight = self.rows.weight.copy()
        weight[self._ending[0]] = self._ending[1]
        return self.rows._replace(weight=weight)

    def _assemble(
        self, outcomes: Rows, ends: Bools, rewards: Floats, viable: Bools, start: Floats
    ) -> None:
        self.rewards, self.viable, self.start = rewards, viable, start
        self._ending = np.flatnonzero(ends), outcomes.weight[ends]
        self.rows = outcomes._replace(weight=np.where(ends, 0.0, outcomes.weight))

    @classmethod
    def from_pairs(
        cls, states: ArrayLike, actions: ArrayLike, transitions: Any, rewards: Any, **options: Any
    ) -> Self:
        """A model from L moves: (L,) states, actions and rewards, and (L, S) transitions."""
        return cls(*checks.spread_pairs(states, actions, transitions, rewards), **options)

    @classmethod
    def from_gymnasium(cls, env: Any, *, gamma: float, finite_horizon: int | None = None) -> Self:
        """The model in a toy-text environment's table ``P``, honouring ``terminated``.

        Reward wrappers are applied. A copy of the environment is stepped, and a table that it is
        seen not to follow is refused.
        """
        inner = env.unwrapped
        if getattr(inner, "P", None) is None:
            raise InputError(
                f"{inner} has no transition table P. Describe it as a nogo.MDP instead."
            )
        shape = int(inner.observation_space.n), int(inner.action_space.n)
        flat = np.array(list(toy_text.entries(env, shape)), np.float64).reshape(-1, 5)
        move, successor, ends = flat[:, 0].astype(int), flat[:, 2].astype(np.int32), flat[:, 4] > 0
        size = shape[0] * shape[1]
        listed = Rows(offsets(np.bincount(move, minlength=size)), successor, flat[:, 1].copy())
        start = getattr(inner, "initial_state_distrib", None)
        stops = np.diff(listed.indptr).reshape(shape).sum(1) == 0
        stops &= np.bincount(successor[~ends], minlength=shape[0])[: shape[0]] == 0
        outcomes, viable = checks.distributions(listed, shape, None, stops)
        paid = np.bincount(move, outcomes.weight * flat[:, 3], size).reshape(shape)
        self = cls.__new__(cls)
        self.gamma, self.finite_horizon = horizon.check_discount(gamma, finite_horizon)
        rewards = checks.move_table("reward", paid, viable, outcomes)
        self._assemble(outcomes, ends, rewards, viable, checks.start_distribution(start, stops))
        toy_text.check_against_step(env, flat, shape[1])
        self.origin, (factors, actions) = origin_of(env), layout_of(inner)
        self.layout = Layout(factors and list(map(factors, range(shape[0]))).__getitem__, actions)
        return self

    @property
    def n_states(self) -> int:
        """S."""
        return int(self.viable.shape[0])

    @property
    def n_actions(self) -> int:
        """A."""
        return int(self.viable.shape[1])

    def expect(self, value: Floats) -> Floats:
        """(S, A): the expected ``value`` of the successor, 0 after termination. The paper's PV."""
        return multiply(self.rows, np.asarray(value, np.float64)).reshape(self.viable.shape)

    def __repr__(self) -> str:
        timed = f", finite_horizon={self.finite_horizon}" if self.finite_horizon else ""
        return f"MDP({self.n_states} states, {self.n_actions} actions, gamma={self.gamma}{timed})"


class UncheckedMDP(MDP):
    """A model from arrays that nogo made itself, which are not checked. Rows may be empty.

    With ``steps``, its states are the pairs of `nogo.mdp.horizon`.
    """

    def __init__(
        self,
        outcomes: Rows,
        ends: Bools,
        rewards: Floats,
        viable: Bools,
        start: Floats,
        gamma: float,
        steps: int | None = None,
    ) -> None:
        self.gamma = gamma
        self.stages = None if steps is None else horizon.backward_order(len(viable), steps)
        self._assemble(outcomes, ends, rewards, viable, start)


def unroll(mdp: MDP, steps: int) -> MDP:
    """The first ``steps`` steps of ``mdp``, on pairs (state, step)."""
    horizon.check_size(mdp.viable.size, steps)
    indptr, column, weight = mdp.outcomes
    moves = np.arange(mdp.viable.size).reshape(mdp.viable.shape).repeat(steps, 0)
    indptr, entry = horizon.gather_rows(indptr, moves.ravel())
    successor, over = horizon.timed_successors(indptr, column[entry], mdp.n_actions, steps)
    paid, viable = mdp.rewards.repeat(steps, 0), mdp.viable.repeat(steps, 0)
    start = np.outer(mdp.start, np.arange(steps) == 0).ravel()
    rows, ends = Rows(indptr, successor, weight[entry]), over | (mdp.rows.weight[entry] == 0)
    return UncheckedMDP(rows, ends, paid, viable, start, mdp.gamma, steps)


def refuse_horizon(mdp: MDP, user: str) -> None:
    """Refuse a finite horizon, for a function that knows only stationary policies."""
    if mdp.finite_horizon is not None:
        raise InputError(f"{user} takes a model with no finite_horizon. Give it a gamma below 1.")


@dataclass(frozen=True, init=False, eq=False)
class CMDP:
    """An MDP with an (S, A) ``cost`` whose discounted sum may not pass ``cost_limit`` (ϵ).

    A limit of 0 is a hard constraint.

    >>> CMDP(MDP(np.ones((1, 2, 1)), [[1.0, 2.0]], gamma=0.5), [[0, 1]], cost_limit=0.5).cost
    array([[0., 1.]])
    """

    mdp: MDP
    cost: Floats
    cost_limit: float

    def __init__(self, mdp: MDP, cost: Any, cost_limit: float = 0.0) -> None:
        table = checks.move_table("cost", cost, mdp.viable, mdp.outcomes)
        checks.refuse_moves(table < 0, "the cost is negative. Costs are 0 or more.")
        object.__setattr__(self, "mdp", mdp)
        object.__setattr__(self, "cost", table)
        object.__setattr__(self, "cost_limit", number_in("cost_limit", cost_limit, 0, np.inf))
