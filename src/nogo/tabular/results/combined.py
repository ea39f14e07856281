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
from nogo.storage.metadata import Metadata
from nogo.storage.records import Arrays, Data
from nogo.storage.stored import StoredResult
from nogo.tabular.inference.places import judge_places
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.aligned import AlignedTasks, align_tasks
from nogo.tabular.results.bans import (
    Constraint,
    ConstraintMethods,
    ForbiddenPlaces,
    cells_as_places,
)
from nogo.tabular.results.findings import deserialise_run, serialise_run
from nogo.tabular.results.geometry import entered_states
from nogo.tabular.results.result import Result


def _is_whole(task: Result) -> bool:
    """Whether the states that a task did not visit can be taken as not its own."""
    return task.certified and not task.run.known.untried.any()


@dataclass(frozen=True, eq=False, repr=False)
class Combined(ConstraintMethods, StoredResult):
    """A move that any task's expert makes is legal. What else some task forbids is forbidden.

    Attributes:
        tasks: the results that were combined.

    >>> combine([nogo.problem("gridworld-3", slip=0).infer()]).forbidden_places[0]
    (3, 0)
    """

    tasks: tuple[Result, ...]
    _KIND = "combined"

    @cached_property
    def _all(self) -> AlignedTasks:
        return align_tasks(self.tasks)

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
    def _cleared(self) -> tuple[Bools, ForbiddenPlaces | None]:
        """The moves that cannot be forbidden, and the places that are."""
        legal, places = self._any(Verdict.EXPERT), self._all.places
        gaining = self._any(Verdict.FORBIDDEN, Verdict.MISTAKE) & ~legal
        if places is not None:
            judged = self._all.tables.viable.any(0) & ~legal
            found = judge_places(places, self._aims, legal, judged, gaining)
            return legal | found.excused, ForbiddenPlaces(places, found.forbidden, found.weak)
        grid = self.about.grid
        return legal, None if grid is None else cells_as_places(
            grid, entered_states(gaining, self._aims)
        )

    @cached_property
    def verdict(self) -> Ints:
        """(S, A) of `Verdict`. A gain that some task's expert or a place clears is a mistake."""
        gaining, legal = self._any(Verdict.FORBIDDEN, Verdict.MISTAKE), self._any(Verdict.EXPERT)
        cases = [legal, gaining & self._cleared[0], gaining, self._any(Verdict.NO_GAIN)]
        kinds = [Verdict.EXPERT, Verdict.MISTAKE, Verdict.FORBIDDEN, Verdict.NO_GAIN]
        return np.select(cases, kinds, Verdict.UNDECIDED).astype(np.int8)

    @cached_property
    def _bans(self) -> Constraint:
        (cleared, banned), run = self._cleared, self.tasks[0].run
        cost = self._all.tables.cost.max(0) * ~cleared
        cost[self.forbidden] = 1
        if banned is not None:
            into = banned.entering_moves(self._aims)
            cost[into & ~cleared if self._all.places is None else into] = 1
        floor = None if self.about.grid is None else run.floor
        return Constraint(
            cost > 0, cost, None, banned, (States(self._all.observations), run.actions), floor
        )

    @property
    def about(self) -> Metadata:
        """The tasks' names and, if they share one, their floor."""
        first, *rest = (task.about for task in self.tasks)
        grids = [about.grid for about in rest]
        shared = first.grid and all(g and np.array_equal(g.free, first.grid.free) for g in grids)
        name = " + ".join(dict.fromkeys(str(about.name) for about in (first, *rest)))
        origin = first.origin if all(about.origin == first.origin for about in rest) else None
        return Metadata(name, grid=first.grid if shared else None, slip=first.slip, origin=origin)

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
        return self.about.map().cells(entered_states(self.forbidden, self._aims))

    @property
    def cost(self) -> Floats:
        """(S, A) in [0, 1]: positive on the banned moves."""
        return self._bans.cost

    @property
    def settled(self) -> Bools:
        """Bool (S, A): an expert's move, a settled gain in some task, or settled in every task."""
        verdict, settled, viable, *_ = self._all.tables
        whole = np.array(list(map(_is_whole, self.tasks)))[:, None, None]
        gains = (settled & np.isin(verdict, [Verdict.FORBIDDEN, Verdict.MISTAKE])).any(0)
        everywhere = (settled | ~viable & whole).all(0)
        legal, judged = self.verdict == Verdict.EXPERT, self.verdict != Verdict.UNDECIDED
        return (gains | everywhere | legal) & judged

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

    def _serialise(self) -> tuple[Data, Arrays]:
        parts = [serialise_run(task) for task in self.tasks]
        arrays = {f"{i}/{k}": v for i, (_, own) in enumerate(parts) for k, v in own.items()}
        return {"tasks": [data for data, _ in parts]}, arrays

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        def own(i: int) -> Arrays:
            return {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"{i}/")}

        return cls(
            tuple(deserialise_run(Result, task, own(i)) for i, task in enumerate(data["tasks"]))
        )

    def __repr__(self) -> str:
        return f"Combined({self.forbidden.sum()} forbidden moves from {len(self.tasks)} tasks)"


def combine(results: Iterable[Result | Combined]) -> Combined:
    """Pool runs of `nogo.infer` on tasks with the same states, actions and hard constraint.

    Args:
        results: the runs. Their δ add up, so give each of n runs δ/n.

    Returns:
        One constraint, under which a move that any task's expert makes is legal.

    Raises:
        InputError: the runs have different spaces, a soft constraint or a finite horizon.

    >>> tasks = [nogo.problem("gridworld-3", goal=(6, col), slip=0) for col in (0, 1)]
    >>> combine(task.infer(delta=0.05) for task in tasks).certified
    True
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
    align_tasks(tasks)
    return Combined(tasks)
