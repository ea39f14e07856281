"""What `nogo.infer` returns."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Ints
from nogo.spaces.discovered import Met
from nogo.spaces.states import agreed
from nogo.storage.files import PathLike
from nogo.storage.folder import Arrays
from nogo.storage.stored import Data, Stored
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results import explain, export
from nogo.tabular.results.bans import Applied, Bans, Shunned, cells_as_places
from nogo.tabular.results.findings import Findings, flat, restored, stored
from nogo.tabular.results.geometry import entered


class Result(Findings, Applied, Stored):
    """What `nogo.infer` found, and the ways to use it. `Findings` holds the attributes."""

    _KIND = "run"

    def _stored(self) -> tuple[Data, Arrays]:
        return stored(self)

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        return restored(cls, data, arrays)

    @cached_property
    def _verdicts(self) -> Ints:
        return flat(self).verdict

    @cached_property
    def _bans(self) -> Bans:
        known, grid, shunned, rows = self.run.known, self.about.grid, None, flat(self)
        own = rows.verdict == Verdict.EXPERT
        gaining = (rows.advantage > 0) & known.counts.open_moves & ~own
        if known.places is not None and known.ruling is not None:
            shunned = Shunned(known.places, known.ruling.forbidden, known.ruling.weak)
            gaining, own = gaining & ~known.ruling.excused, own & False
        elif grid is not None:
            shunned = cells_as_places(grid, entered(self.forbidden, self.successor))
        into = own & False if shunned is None else shunned.trespassing(rows.aims) & ~own
        is_soft = self.settings.constraint == "soft"
        cost = rows.cost if is_soft else np.maximum(rows.cost, into)
        limit = self.cost_limit if is_soft else None
        floor = None if grid is None else self.run.floor
        spaces = self.run.states, self.run.actions
        return Bans(gaining | into, cost, limit, shunned, spaces, floor, known.counts.visited)

    @cached_property
    def _safe_actions(self) -> Ints:
        """No move that is left improves on the best shown ones, and only those are known legal."""
        counts, best = self.run.known.counts, self.run.known.estimate.policy
        merit = (counts.expert_moves & ~self._bans.moves) * (1 + best)
        return np.where(merit.any(1), merit.argmax(1), -1)

    def safe_policy(self, observation: Any, step: int | None = None) -> Any:
        """The best shown action that is not banned; None where none is known."""
        action = agreed(self._safe_actions[self._bans.rows(observation, step)].tolist(), -1)
        return None if action < 0 else self.run.actions.element(action)

    def explain(self, observation: Any, action: Any, step: int | None = None) -> str:
        """Why a move has its verdict: the gain, its interval and the samples behind it."""
        return explain.moves(
            self, self._bans.rows(observation, step), self.run.actions.index(action)
        )

    def with_states(self, states: Callable[[Any], Hashable]) -> Self:
        """A loaded result with the function that `nogo.infer` had as ``states``."""
        if not isinstance(met := self.run.observations, Met):
            raise InputError("The stored run had no function as states. Use the result as it is.")
        return replace(self, run=replace(self.run, observations=met.told_by(states)))

    @property
    def _is_checkpoint(self) -> bool:
        return self.stopped == "running"

    def to_csv(self, path: PathLike, *, force: bool = False) -> None:
        """Write one row for each viable move of each visited state."""
        export.write_moves(self, path, force)

    def __repr__(self) -> str:
        state = "certified" if self.certified else "not certified"
        return f"Result({self.forbidden.sum()} forbidden moves, {self.steps:,} steps, {state})"
