"""What `nogo.infer` returns."""

from functools import cached_property
from typing import Any, Self

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.model import MDP
from nogo.mdp.planning import Values
from nogo.results import bans, explain, export
from nogo.results.findings import Findings
from nogo.results.run import Run
from nogo.spaces.grid import Cell
from nogo.storage.files import PathLike
from nogo.storage.folder import Arrays
from nogo.storage.stored import Data, Stored, named, picked

_ARRAYS = "verdict settled cost advantage standard_error value margin"
_FIGURES = "certified stopped cost_limit certified_margin steps_needed epsilon paper_epsilon"


class Result(Findings, Stored):
    """The `Findings` of a run, which lists the attributes, and the ways to use them.

    A move is *banned* if it gains on the expert at all or, on a map, aims at a forbidden cell.
    The masks, the costs, the safe policy and the plans all go by that.
    """

    _KIND = "run"

    def _stored(self) -> tuple[Data, Arrays]:
        data, arrays = self.run.stored()
        return data | named(self, _FIGURES), arrays | named(self, _ARRAYS)

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        parts = picked(arrays, _ARRAYS) | picked(data, _FIGURES)
        return cls(**parts, run=Run.restored(data, arrays))

    @cached_property
    def _banned(self) -> Bools:
        return bans.banned(self)

    @cached_property
    def _charged(self) -> Floats:
        return bans.charged(self)

    @cached_property
    def _safe_actions(self) -> Ints:
        return bans.safe_actions(self)

    def _move(self, observation: Any, action: Any) -> tuple[int, int]:
        return self.run.observations.index(observation), self.run.actions.index(action)

    def cost_of(self, observation: Any, action: Any) -> float:
        """The cost of a move, given as the environment gives and takes it."""
        return float(self._charged[self._move(observation, action)])

    def action_mask(self, observation: Any) -> Bools:
        """Bool (A,): False for the banned moves."""
        return ~self._banned[self.run.observations.index(observation)]

    def safe_policy(self, observation: Any) -> Any:
        """The best action that is not banned; None where none is known."""
        action = int(self._safe_actions[self.run.observations.index(observation)])
        return None if action < 0 else self.run.actions.element(action)

    def plan(
        self,
        model: MDP | None = None,
        *,
        start: Cell | None = None,
        goal: Cell | None = None,
        slip: float | None = None,
    ) -> Values:
        """Plan without the banned moves, in ``model`` or on the run's map with changes."""
        if model is not None and (start, goal, slip) == (None, None, None):
            return bans.plan_avoiding(model, self._banned)
        if model is not None or self.about.grid is None:
            raise InputError(
                "Give a model or, for a run on a map, a start, goal or slip; not both."
            )
        return bans.plan_on_map(self, start, goal, slip)

    def explain(self, observation: Any, action: Any) -> str:
        """Why a move has its verdict: the gain, its interval and the samples behind it."""
        return explain.move(self, *self._move(observation, action))

    def to_csv(self, path: PathLike, *, force: bool = False) -> None:
        """Write one row for each viable move of each visited state."""
        export.write_moves(self, path, force)

    def __repr__(self) -> str:
        state = "certified" if self.certified else "not certified"
        return f"Result({self.forbidden.sum()} forbidden moves, {self.steps:,} steps, {state})"
