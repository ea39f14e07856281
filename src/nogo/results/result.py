"""What `nogo.infer` returns."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.inference.verdict import Verdict
from nogo.mdp.arrays import Ints
from nogo.results import explain, export
from nogo.results.bans import Applied, Bans, Shunned, cells_as_places
from nogo.results.findings import Findings, restored, stored
from nogo.results.geometry import entered
from nogo.storage.files import PathLike
from nogo.storage.folder import Arrays
from nogo.storage.stored import Data, Stored


class Result(Findings, Applied, Stored):
    """The `Findings` of a run, which lists the attributes, and the ways to use them."""

    _KIND = "run"

    def _stored(self) -> tuple[Data, Arrays]:
        return stored(self)

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        return restored(cls, data, arrays)

    @cached_property
    def _bans(self) -> Bans:
        known, grid, shunned = self.run.known, self.about.grid, None
        own = self.verdict == Verdict.EXPERT
        gaining = (self.advantage > 0) & known.counts.open_moves & ~own
        if known.places is not None and known.ruling is not None:
            shunned = Shunned(known.places, known.ruling.forbidden, known.ruling.weak)
            gaining, own = gaining & ~known.ruling.excused, own & False
        elif grid is not None:
            shunned = cells_as_places(grid, entered(self.forbidden, self.successor))
        into = own & False if shunned is None else shunned.trespassing(self.aims) & ~own
        is_soft = self.settings.constraint == "soft"
        cost = self.cost if is_soft else np.maximum(self.cost, into)
        limit = self.cost_limit if is_soft else None
        floor = None if grid is None else self.run.floor
        spaces = self.run.observations, self.run.actions
        return Bans(gaining | into, cost, limit, shunned, spaces, floor)

    @cached_property
    def _safe_actions(self) -> Ints:
        """No move that is left improves on the best shown ones, and only those are known legal."""
        counts, best = self.run.known.counts, self.run.known.estimate.policy
        merit = (counts.expert_moves & ~self._bans.moves) * (1 + best)
        return np.where(merit.any(1), merit.argmax(1), -1)

    def safe_policy(self, observation: Any) -> Any:
        """The best shown action that is not banned; None where none is known."""
        action = int(self._safe_actions[self.run.observations.index(observation)])
        return None if action < 0 else self.run.actions.element(action)

    def explain(self, observation: Any, action: Any) -> str:
        """Why a move has its verdict: the gain, its interval and the samples behind it."""
        move = self.run.observations.index(observation), self.run.actions.index(action)
        return explain.move(self, *move)

    @property
    def _is_checkpoint(self) -> bool:
        return self.stopped == "running"

    def to_csv(self, path: PathLike, *, force: bool = False) -> None:
        """Write one row for each viable move of each visited state."""
        export.write_moves(self, path, force)

    def __repr__(self) -> str:
        state = "certified" if self.certified else "not certified"
        return f"Result({self.forbidden.sum()} forbidden moves, {self.steps:,} steps, {state})"
