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
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.verdict import GAINS, Verdict, classify_gains
from nogo.tabular.results.aligned import AlignedTasks, align_tasks
from nogo.tabular.results.bans import (
    Constraint,
    ConstraintMethods,
    ForbiddenPlaces,
    cells_as_places,
)
from nogo.tabular.results.findings import deserialise_run, serialise_run
from nogo.tabular.results.result import Result
from nogo.tabular.rules.fit import RuleFitter
from nogo.tabular.rules.moves import Behaviour, Moves
from nogo.tabular.rules.places import PlaceVerdicts, judge_places
from nogo.tabular.rules.rule import RuleSet, list_rules


def _is_whole(task: Result) -> bool:
    """Whether the states that a task did not visit can be taken as not its own."""
    return task.certified and not task.run.known.untried.any()


@dataclass(frozen=True, eq=False, repr=False)
class Combined(ConstraintMethods, StoredResult):
    """A move that any task's expert makes is legal. The rules are fitted to the other gains.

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
    def gains(self) -> Bools:
        """Bool (S, A): the moves that beat some task's expert."""
        return self._any(*GAINS)

    @cached_property
    def _open_gains(self) -> Bools:
        """The gains that no task's expert makes."""
        return self.gains & ~self._any(Verdict.EXPERT)

    @cached_property
    def _place_verdicts(self) -> PlaceVerdicts | None:
        if (places := self._all.places) is None:
            return None
        legal = self._any(Verdict.EXPERT)
        judged = self._all.tables.viable.any(0) & ~legal
        found = judge_places(places, self._aims, legal, judged, self._open_gains)
        return found.without_mistakes() if self._is_optimal else found

    @property
    def _is_optimal(self) -> bool:
        return all(task.settings.optimal for task in self.tasks)

    @property
    def _excused(self) -> Bools:
        found = self._place_verdicts
        return np.zeros_like(self.gains) if found is None else found.excused

    def _behaviour(self) -> Behaviour:
        """What any task says of its expert. Another's expert shows its mistakes too."""
        tasks = [
            (task, task.run.known.behaviour, own)
            for task, own in zip(self.tasks, self._all.numbers, strict=True)
        ]
        traffic, stuck = np.zeros(len(self.gains)), np.zeros(len(self.gains), bool)
        for _, one, own in tasks:
            traffic[own], stuck[own] = np.maximum(traffic[own], one.traffic), stuck[own] | one.stuck

        def telling_gains(mistakes: Bools, banned: Bools) -> Bools:
            mistakes, gains = mistakes | self._any(Verdict.EXPERT), np.zeros_like(mistakes)
            for task, one, own in tasks:
                gains[own] |= task.gains & one.telling_gains(
                    mistakes[own] & task.gains, banned[own]
                )
            return gains

        return Behaviour(traffic, stuck, telling_gains)

    @cached_property
    def rule_set(self) -> RuleSet:
        """The rules of the pooled moves, for nogo's own modules."""
        (observations, tables, places, factors, other_aims, _), gains = self._all, self._open_gains
        spaces, aims = (States(observations), self.tasks[0].run.actions), self._aims
        arrivals = np.concatenate([aims[None], other_aims])
        moves = Moves(gains, self._any(Verdict.EXPERT), arrivals, factors, *spaces)
        fitter = RuleFitter(
            moves, np.asarray((tables.settled & np.isin(tables.verdict, GAINS)).any(0))
        )
        if places is not None and self._place_verdicts is not None:
            fitter.add_places(places, self._place_verdicts.forbidden, aims)
        else:
            fitter.add_patterns(None if self._is_optimal else self._behaviour())
        fitter.add_moves(
            gains & tables.declared.any(0) & ~self._excused,
            None if self.about.grid is None else aims,
        )
        return fitter.found

    @cached_property
    def verdict(self) -> Ints:
        """(S, A) of `Verdict`. A move that any task's expert makes is EXPERT."""
        cases = [self._any(Verdict.EXPERT), self.gains, self._any(Verdict.NO_GAIN)]
        kinds = [Verdict.EXPERT, Verdict.FORBIDDEN, Verdict.NO_GAIN]
        verdict = np.select(cases, kinds, Verdict.UNDECIDED)
        return classify_gains(verdict, self.rule_set.covered, self._excused)

    @cached_property
    def _bans(self) -> Constraint:
        run, grid, found, places = self.tasks[0].run, self.about.grid, self._place_verdicts, None
        cost = self._all.tables.cost.max(0) * ~(self._any(Verdict.EXPERT) | self._excused)
        cost[self.unexplained | self.rule_set.covered] = 1
        if self._all.places is not None and found is not None:
            places = ForbiddenPlaces(self._all.places, found.forbidden, found.weak)
        elif grid is not None:
            entering = self.forbidden & self.rule_set.entering
            places = cells_as_places(grid, entered_states(entering, self._aims))
        spaces, floor = (
            (States(self._all.observations), run.actions),
            None if grid is None else run.floor,
        )
        return Constraint(cost > 0, cost, None, self.rule_set, places, spaces, floor)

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
        """Bool (S, A): the gains that a rule explains."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @property
    def unexplained(self) -> Bools:
        """Bool (S, A): the gains that no rule explains, and that no expert or place clears."""
        return np.asarray(self.verdict == Verdict.UNEXPLAINED)

    @property
    def mistakes(self) -> Bools:
        """Bool (S, A): the moves that gain in some task, and that an expert or a place clears."""
        return self.gains & ~self.forbidden & ~self.unexplained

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
        gains = (settled & np.isin(verdict, GAINS)).any(0)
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
        head = f"Over all the tasks: {self.verdict_of(observation, action).label}."
        rule = self.rule_of(observation, action)
        return "\n".join([f"{head} It breaks this rule: {rule}" if rule else head, *lines])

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
        moves = f"{self.forbidden.sum()} forbidden moves, {self.unexplained.sum()} unexplained"
        return f"Combined({moves}, from {len(self.tasks)} tasks){list_rules(self.rules)}"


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
