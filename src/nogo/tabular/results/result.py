"""What `nogo.infer` returns."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Ints
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.states import common_answer
from nogo.storage.files import PathLike
from nogo.storage.records import Arrays, Data
from nogo.storage.stored import StoredResult
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.results import explain, export
from nogo.tabular.results.bans import (
    Constraint,
    ConstraintMethods,
    ForbiddenPlaces,
    cells_as_places,
)
from nogo.tabular.results.findings import Findings, deserialise_run, flatten_steps, serialise_run
from nogo.tabular.rules.rule import list_rules


class Result(Findings, ConstraintMethods, StoredResult):
    """What `nogo.infer` found, and the ways to use it.

    >>> nogo.problem("gridworld-3", slip=0).infer().forbidden_cells
    [[3, 0], [3, 1], [3, 2], [3, 3], [3, 4]]
    """

    _KIND = "run"

    def _serialise(self) -> tuple[Data, Arrays]:
        return serialise_run(self)

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        return deserialise_run(cls, data, arrays)

    @cached_property
    def _verdicts(self) -> Ints:
        return flatten_steps(self).verdict

    @cached_property
    def _bans(self) -> Constraint:
        known, grid, places, rows = self.run.known, self.about.grid, None, flatten_steps(self)
        gaining = (rows.advantage > 0) & known.counts.non_expert_moves & ~known.excused
        into = self.rule_set.covered
        if known.places is not None and (found := known.place_verdicts) is not None:
            places = ForbiddenPlaces(known.places, found.forbidden, found.weak)
        elif grid is not None:
            entering = self.forbidden & self.rule_set.entering
            places = cells_as_places(grid, entered_states(entering, self.aims))
        is_soft = self.settings.constraint == "soft"
        cost = rows.cost if is_soft else np.maximum(rows.cost, into)
        limit = self.cost_limit if is_soft else None
        floor = None if grid is None else self.run.floor
        spaces = self.run.states, self.run.actions
        rest = self.rule_set, places, spaces, floor, known.counts.visited
        return Constraint(gaining | into, cost, limit, *rest)

    @cached_property
    def _safe_actions(self) -> Ints:
        """The best of the expert's moves or, where those all break a rule, of the other ones."""
        known, allowed = self.run.known, ~self._bans.moves
        own, gain = known.counts.expert_moves, flatten_steps(self).advantage
        merit = np.where(own & allowed, known.estimate.policy, -np.inf)
        lapses = own.any(1) & ~(own & allowed).any(1)
        merit[lapses] = np.where(allowed & known.viable & (known.tries > 0), gain, -np.inf)[lapses]
        return np.where(np.isfinite(merit).any(1), merit.argmax(1), -1)

    def safe_policy(self, observation: Any, step: int | None = None) -> Any:
        """The expert's best action or, if it breaks a rule, the best allowed one; else None."""
        action = common_answer(self._safe_actions[self._bans.rows(observation, step)].tolist(), -1)
        return None if action < 0 else self.run.actions.element(action)

    def explain(self, observation: Any, action: Any, step: int | None = None) -> str:
        """Why a move has its verdict: the gain, its interval and the samples behind it."""
        return explain.explain_steps(
            self, self._bans.rows(observation, step), self.run.actions.index(action)
        )

    def with_states(self, states: Callable[[Any], Hashable]) -> Self:
        """A loaded result with the function that `nogo.infer` had as ``states``."""
        if not isinstance(met := self.run.observations, DiscoveredStates):
            raise InputError("The stored run had no function as states. Use the result as it is.")
        return replace(self, run=replace(self.run, observations=met.with_state_function(states)))

    @property
    def _is_checkpoint(self) -> bool:
        return self.stopped == "running"

    def to_csv(self, path: PathLike, *, force: bool = False) -> None:
        """Write one row for each viable move of each visited state."""
        export.write_moves(self, self._bans.moves, path, force)

    def __repr__(self) -> str:
        state = "certified" if self.certified else "not certified"
        moves = f"{self.forbidden.sum()} forbidden moves, {self.unexplained.sum()} unexplained"
        return f"Result({moves}, {self.steps:,} steps, {state}){list_rules(self.rules)}"
