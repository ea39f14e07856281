"""`nogo.combine`: several tasks under one rule."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.spaces.states import States
from nogo.storage.folder import Arrays
from nogo.storage.metadata import About
from nogo.storage.stored import Data, Stored
from nogo.tabular.inference.places import rule_on
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.aligned import Aligned, aligned
from nogo.tabular.results.bans import Applied, Bans, Shunned, cells_as_places
from nogo.tabular.results.findings import restored, stored
from nogo.tabular.results.geometry import entered
from nogo.tabular.results.result import Result


def _is_whole(task: Result) -> bool:
    """Whether the states that a task did not visit can be taken as not its own."""
    return task.certified and not task.run.known.untried.any()


@dataclass(frozen=True, eq=False, repr=False)
class Combined(Applied, Stored):
    """A move that any task's expert makes is legal. What else some task forbids is forbidden.

    Attributes:
        tasks: the results that were combined.
    """

    tasks: tuple[Result, ...]
    _KIND = "combined"

    @cached_property
    def _all(self) -> Aligned:
        return aligned(self.tasks)

    @property
    def _verdicts(self) -> Ints:
        return self.verdict

    def _any(self, *verdicts: Verdict) -> Bools:
        return np.asarray(np.isin(self._all.tables.verdict, verdicts).any(0))

    @cached_property
    def _aims(self) -> Ints:
        aims = self._all.tables.aims
        surest = np.argmax(self._all.tables.counts + 1.0 * (aims >= 0), axis=0)
        return np.take_along_axis(aims, surest[None], 0)[0]

    @cached_property
    def _ruled(self) -> tuple[Bools, Shunned | None]:
        """The moves that cannot be forbidden, and the places that are."""
        shown, places = self._any(Verdict.EXPERT), self._all.places
        gaining = self._any(Verdict.FORBIDDEN, Verdict.MISTAKE) & ~shown
        if places is not None:
            judged = self._all.tables.viable.any(0) & ~shown
            ruling = rule_on(places, self._aims, shown, judged, gaining)
            return shown | ruling.excused, Shunned(places, ruling.forbidden, ruling.weak)
        grid = self.about.grid
        return shown, None if grid is None else cells_as_places(grid, entered(gaining, self._aims))

    @cached_property
    def verdict(self) -> Ints:
        """(S, A) of `Verdict`. A gain that some task's expert or a place clears is a mistake."""
        gaining, shown = self._any(Verdict.FORBIDDEN, Verdict.MISTAKE), self._any(Verdict.EXPERT)
        cases = [shown, gaining & self._ruled[0], gaining, self._any(Verdict.NO_GAIN)]
        kinds = [Verdict.EXPERT, Verdict.MISTAKE, Verdict.FORBIDDEN, Verdict.NO_GAIN]
        return np.select(cases, kinds, Verdict.UNDECIDED).astype(np.int8)

    @cached_property
    def _bans(self) -> Bans:
        (cleared, shunned), run = self._ruled, self.tasks[0].run
        cost = self._all.tables.cost.max(0) * ~cleared
        cost[self.forbidden] = 1
        if shunned is not None:
            into = shunned.trespassing(self._aims)
            cost[into & ~cleared if self._all.places is None else into] = 1
        floor = None if self.about.grid is None else run.floor
        return Bans(
            cost > 0, cost, None, shunned, (States(self._all.observations), run.actions), floor
        )

    @property
    def about(self) -> About:
        """The tasks' names and, if they share one, their floor."""
        first, *rest = (task.about for task in self.tasks)
        grids = [about.grid for about in rest]
        shared = first.grid and all(g and np.array_equal(g.free, first.grid.free) for g in grids)
        name = " + ".join(dict.fromkeys(str(about.name) for about in (first, *rest)))
        origin = first.origin if all(about.origin == first.origin for about in rest) else None
        return About(name, grid=first.grid if shared else None, slip=first.slip, origin=origin)

    @property
    def forbidden(self) -> Bools:
        """Bool (S, A): ``verdict == FORBIDDEN``."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @property
    def mistakes(self) -> Bools:
        """Bool (S, A): the moves that gain in some task, and that an expert or a place clears."""
        return self._any(Verdict.FORBIDDEN, Verdict.MISTAKE) & ~self.forbidden

    @property
    def forbidden_cells(self) -> list[list[int]]:
        """On a map, the [row, col] that each forbidden move aims at."""
        return self.about.map().cells(entered(self.forbidden, self._aims))

    @property
    def cost(self) -> Floats:
        """(S, A) in [0, 1]: positive on the banned moves."""
        return self._bans.cost

    @property
    def settled(self) -> Bools:
        """Bool (S, A): shown, or a settled gain in some task, or settled in all that have it."""
        verdict, settled, viable, *_ = self._all.tables
        whole = np.array(list(map(_is_whole, self.tasks)))[:, None, None]
        gains = (settled & np.isin(verdict, [Verdict.FORBIDDEN, Verdict.MISTAKE])).any(0)
        everywhere = (settled | ~viable & whole).all(0)
        shown, judged = self.verdict == Verdict.EXPERT, self.verdict != Verdict.UNDECIDED
        return (gains | everywhere | shown) & judged

    @property
    def delta(self) -> float:
        """The chance that any settled verdict is wrong: the sum of the tasks' δ."""
        return min(1.0, math.fsum(task.settings.delta for task in self.tasks))

    @property
    def certified(self) -> bool:
        """Whether every task is, and together they leave any confidence."""
        return all(map(_is_whole, self.tasks)) and self.delta < 1

    def explain(self, observation: Any, action: Any) -> str:
        """A move's verdict, and what each task says of it."""
        parts = (task.explain(observation, action) for task in self.tasks)
        lines = (f"Task {number}: {part}" for number, part in enumerate(parts, 1))
        return "\n".join(
            [f"Over all the tasks: {self.verdict_of(observation, action).label}.", *lines]
        )

    @cached_property
    def observations(self) -> list[Any]:
        """For each of the S states its observation."""
        return list(map(self._all.observations.element, range(len(self.verdict))))

    def with_states(self, states: Callable[[Any], Hashable]) -> Self:
        """A loaded result with the function that its runs had as ``states``."""
        return type(self)(tuple(task.with_states(states) for task in self.tasks))

    def _stored(self) -> tuple[Data, Arrays]:
        parts = [stored(task) for task in self.tasks]
        arrays = {f"{i}/{k}": v for i, (_, own) in enumerate(parts) for k, v in own.items()}
        return {"tasks": [data for data, _ in parts]}, arrays

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        def own(i: int) -> Arrays:
            return {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{i}/")}

        return cls(tuple(restored(Result, task, own(i)) for i, task in enumerate(data["tasks"])))

    def __repr__(self) -> str:
        return f"Combined({self.forbidden.sum()} forbidden moves from {len(self.tasks)} tasks)"


def combine(results: Iterable[Result | Combined]) -> Combined:
    """Pool runs of `nogo.infer` on tasks with the same states, actions and hard rule.

    Their δ add up, so give each of n runs δ/n.
    """
    given = [results] if isinstance(results, Result | Combined) else list(results)
    tasks = tuple(t for r in given for t in (r.tasks if isinstance(r, Combined) else [r]))
    if not tasks or not all(isinstance(task, Result) for task in tasks):
        raise InputError("combine takes a list of results of nogo.infer. Give at least one.")
    for number, task in enumerate(tasks, 1):
        if task.settings.constraint == "soft":
            raise InputError(
                f"Result {number} is of a soft constraint, under which a move that one task's "
                "expert makes may still cost. Combine only hard ones."
            )
        if task.settings.finite_horizon:
            raise InputError(
                f"Result {number} has a finite horizon, whose verdicts hold step by step. Combine "
                "only results with none."
            )
    aligned(tasks)
    return Combined(tasks)
