"""Decide which moves are banned, and derive masks, costs and plans from that."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from nogo.errors import InfeasibleError, InputError, warn
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.constrained import plan_constrained
from nogo.mdp.model import CMDP, MDP, unroll
from nogo.mdp.planning import Values, evaluate_policy, plan, prefer_moves, values_by_step
from nogo.spaces.actions import Spaces
from nogo.spaces.grid import Cell, Grid
from nogo.spaces.grid_model import GridMDP
from nogo.spaces.numbering import Numbering
from nogo.spaces.states import States, common_answer
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.rules.places import Places
from nogo.tabular.rules.rule import Rule, RuleSet


class ForbiddenPlaces(NamedTuple):
    """The numbers of the forbidden places among ``places``, and of those with weak evidence."""

    places: Places
    forbidden: Ints
    weak: Ints

    def values_of(self, numbers: Ints) -> list[Hashable]:
        """The places' values, in order if they have one."""
        values: list[Any] = [self.places.values[number] for number in numbers]
        try:
            return sorted(values)
        except TypeError:
            return values

    @property
    def states(self) -> Bools:
        """(S,): those in a forbidden place."""
        return np.isin(self.places.of_state, self.forbidden)


def cells_as_places(grid: Grid, cells: Bools) -> ForbiddenPlaces:
    """The cell view of a map, where no places were given."""
    states = np.flatnonzero(cells)
    of_state = np.where(cells, np.cumsum(cells) - 1, -1)
    values: list[Hashable] = [divmod(state, grid.free.shape[1]) for state in states.tolist()]
    return ForbiddenPlaces(Places(values, of_state), np.arange(states.size), states[:0])


class Constraint(NamedTuple):
    """A constraint, ready to be applied.

    Attributes:
        moves: bool (S, A), those that gain with no excuse, or break a rule.
        cost: (S, A). If hard, it is positive on exactly those moves.
        limit: of a soft cost; None for a hard one.
        floor: for a map its grid, with the actions as they were seen, its slip and γ.
    """

    moves: Bools
    cost: Floats
    limit: float | None
    rule_set: RuleSet
    places: ForbiddenPlaces | None
    spaces: tuple[States, Numbering]
    floor: tuple[Grid, float, float] | None
    visited: Bools | None = None

    def rows(self, observation: Any, step: int | None) -> list[int]:
        """Return the rows of an observation at ``step``, or at every step where it was visited."""
        states = self.spaces[0]
        state = states.observations.find(observation)
        rows = [row for row in states.rows(state, step) if row < len(self.cost)]
        return (
            rows if self.visited is None or not rows[1:] else [r for r in rows if self.visited[r]]
        )


def plan_under(model: MDP, banned: Bools, cost: Floats, limit: float | None) -> Values:
    """The optimum within a soft limit, or with a banned move only where a state has no other."""
    if model.viable.shape != banned.shape:
        raise InputError(
            f"The model has {model.viable.shape} states and actions, the result {banned.shape}. "
            "Give a model of the same environment."
        )
    if limit is None:
        return plan(model, allowed=prefer_moves(model.viable & ~banned, model.viable))
    try:
        return evaluate_policy(model, plan_constrained(CMDP(model, cost, limit)).policy)
    except InfeasibleError as error:
        warn(f"No policy keeps the cost within {limit:.3g}, so the plan has the least that can be.")
        least = CMDP(model, cost, error.least_cost * (1 + 1e-6))
        return evaluate_policy(model, plan_constrained(least).policy)


class ConstraintMethods(ABC):
    """The ways to use a constraint, which all ban the same moves."""

    @property
    @abstractmethod
    def _bans(self) -> Constraint: ...

    @property
    @abstractmethod
    def _verdicts(self) -> Ints: ...

    @property
    def _spaces(self) -> Spaces:
        return self._bans.spaces[0].observations, self._bans.spaces[1]

    @property
    def rules(self) -> list[Rule]:
        """The rules that explain the forbidden moves, the surest first. They are an estimate."""
        return list(self._bans.rule_set.rules)

    def rule_of(self, observation: Any, action: Any, step: int | None = None) -> Rule | None:
        """The rule that a move breaks, if any."""
        bans, action = self._bans, self._bans.spaces[1].index(action)
        return common_answer(
            (bans.rule_set.at(row, action) for row in bans.rows(observation, step)), None
        )

    @property
    def forbidden_places(self) -> list[Hashable]:
        """Values of ``places`` that may not be entered. On a map they are by default (row, col)."""
        places = self._bans.places
        return [] if places is None else places.values_of(places.forbidden)

    @property
    def weak_places(self) -> list[Hashable]:
        """Places that the expert avoids at a loss, though its mistakes could explain that."""
        places = self._bans.places
        return [] if places is None else places.values_of(places.weak)

    def cost_of(self, observation: Any, action: Any, step: int | None = None) -> float:
        """The cost of a move, given as the environment gives and takes it.

        With a finite horizon, ``step`` counts from 0. It may be left out where it changes nothing.
        """
        bans, action = self._bans, self._bans.spaces[1].index(action)
        costs = (float(bans.cost[row, action]) for row in bans.rows(observation, step))
        return common_answer(costs, 0.0)

    def action_mask(self, observation: Any, step: int | None = None) -> Bools:
        """Bool (A,): False for the banned moves."""
        moves = self._bans.moves
        banned = (moves[row].tolist() for row in self._bans.rows(observation, step))
        return ~np.array(common_answer(banned, [False] * moves.shape[1]))

    def verdict_of(self, observation: Any, action: Any, step: int | None = None) -> Verdict:
        """The verdict on a move; UNDECIDED in a state that was never met."""
        rows, action = self._bans.rows(observation, step), self._bans.spaces[1].index(action)
        verdicts = (self._verdicts[row, action] for row in rows)
        return Verdict(common_answer(verdicts, Verdict.UNDECIDED))

    def plan(
        self,
        model: MDP | None = None,
        *,
        start: Cell | None = None,
        goal: Cell | None = None,
        slip: float | None = None,
    ) -> Values:
        """Plan under the constraint, in ``model`` or on the result's map with changes."""
        moves, cost, limit, _, places, (states, _), floor, _ = self._bans
        if model is not None and (start, goal, slip) == (None, None, None):
            if states.steps:
                if model.finite_horizon not in (None, states.steps):
                    raise InputError(
                        f"Give a model with the result's finite_horizon, {states.steps}."
                    )
                timed = plan_under(unroll(model, states.steps), moves, cost, limit)
                return values_by_step(timed, states.steps)
            return plan_under(model, moves, cost, limit)
        if model is not None or floor is None:
            raise InputError(
                "Give a model or, for a run on a map, a start, goal or slip; not both."
            )
        grid = floor[0].with_ends(start, goal)
        if limit is None and places is not None and places.states[grid.state(grid.goal)]:
            raise InputError("The goal is a forbidden cell. Choose another.")
        model = GridMDP(grid, floor[1] if slip is None else slip, floor[2])
        best = plan_under(model, moves, cost, limit)
        if grid.route(best.actions)[-1] != grid.state(grid.goal):
            warn("No route from the start to the goal avoids the learned constraints.")
        return best
