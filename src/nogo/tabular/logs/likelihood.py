"""The likelihood of a log under a set of constraints, and the search for the set.

The demonstrator takes a best allowed move, except with probability ε, when it makes a mistake.
How it breaks ties is left open, so a route that was merely as good is no detour. A constraint is
kept if lifting it lowers the log-likelihood by more than a threshold.

Adding constraints one at a time stalls on a grid, since one cell of a wall changes no route's
length. So every candidate starts out banned, and they are lifted while that costs little.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats, Ints, kernel, offsets
from nogo.tabular.logs.tasks import Task

_EXCHANGE_PLANS = 3_000  # a few seconds on a small map
_VISITS = 200  # of each state, on average: this only ends a cycle that gains for ever
MISTAKE = 0.5  # the regret, in steps of delay, from which a move is a mistake


def mistakes_under(tasks: Sequence[Task], values: Sequence[Floats]) -> Bools:
    """The logged steps that are mistakes, given each task's values."""
    mistakes = np.zeros(len(tasks[0].log), bool)
    for task, value in zip(tasks, values, strict=True):
        mistakes[task.steps] = task.delays(value) > MISTAKE
    return mistakes


def price_of(noise: float) -> float:
    """What a mistake costs, in nats, if this share of the steps are mistakes."""
    return max(float(np.log((1 - noise) / noise)), float(np.log(2)))


@kernel
def _slack(start: Floats, regret: Floats, aims: Ints, viable: Bools, gamma: float) -> Floats:
    """The most of ``start`` that is left on reaching each state, after the regrets on the way."""
    left = start.copy()
    stack = [s for s in range(left.size) if left[s] > 0]
    work = _VISITS * left.size
    while stack and work > 0:
        ahead = stack[:0]
        for s in stack:
            work -= 1
            for a in range(aims.shape[1]):
                rest = (left[s] - regret[s, a]) / gamma
                if viable[s, a] and rest > max(left[aims[s, a]], 0.0) * (1 + 1e-6):
                    left[aims[s, a]] = rest
                    ahead.append(aims[s, a])
        stack = ahead
    return left


@kernel
def _affected_tasks(shortcuts: Array, moves: Ints) -> Bools:
    """The columns of bits that have one of these set."""
    cares = np.zeros(shortcuts.shape[1], np.uint8)
    for move in moves:
        row, bit = shortcuts[move >> 3], np.uint8(128 >> (move & 7))
        for task in range(cares.size):
            cares[task] |= row[task] & bit
    return cares > 0


class Relaxation(NamedTuple):
    """The effect of lifting some constraints."""

    loss: float  # in nats
    detours: int  # episodes with a new mistake
    mistakes: Bools
    changes: dict[int, tuple[Any, Floats]]  # for each task, where its values change and to what


class Fit:
    """A log's mistakes under the moves that are ``banned`` at the moment.

    ``moves_of`` is (S, A): the candidate that each move belongs to, or -1. All start out banned.

    Attributes:
        demand: (S, A), how many steps would be saved by the routes through each move that beat the
            banned optimum, over the tasks.
    """

    def __init__(
        self, tasks: Sequence[Task], free: Sequence[Floats], aims: Ints, moves_of: Ints
    ) -> None:
        self.tasks, self.steps, self.banned = tasks, tasks[0].log, moves_of >= 0
        self._by_candidate = np.argsort(moves_of.ravel(), kind="stable")
        self._candidates = moves_of.ravel()[self._by_candidate]
        taken = self.steps.observation * moves_of.shape[1] + self.steps.action
        self._taken = np.bincount(taken, minlength=moves_of.size)
        self._plan()
        self.noise = float((self.mistakes.sum() + 1) / (self.mistakes.size + 2))
        self.price = price_of(self.noise)
        self.demand, self._suspects = np.zeros(moves_of.shape), np.zeros(len(tasks))
        self._shortcuts = np.array(
            [self._shortcut(*each, aims) for each in zip(tasks, free, self._values, strict=True)]
        )
        self._by_move = self._shortcuts.T.copy()

    def _plan(self) -> None:
        self._values = [task.solve(self.banned) for task in self.tasks]
        self.mistakes = mistakes_under(self.tasks, self._values)

    def _shortcut(self, task: Task, best: Floats, now: Floats, aims: Ints) -> Array:
        """A bit for each move on a route that beats the banned optimum. It adds to the demand."""
        seen, start = self.steps.observation[task.steps], np.zeros(best.size)
        # Half of a mistake is enough here, as this only selects what to look at.
        start[seen] = best[seen] - now[seen] - MISTAKE / 2 * task.unit(now[seen])
        viable = task.viable
        if start.max() <= 0:
            return np.packbits(np.zeros_like(viable))
        regret = task.regret(best, np.arange(best.size))
        left = _slack(start, regret, aims, viable, task.model.gamma)
        near, on = np.flatnonzero(left > 0), np.zeros_like(viable)
        saved = (left[near, None] - regret[near]) / task.unit(best[near])[:, None]
        on[near] = viable[near] & (saved > 1e-9)
        self.demand[near] += on[near] * saved
        return np.packbits(on)

    def moves(self, candidates: Any) -> Ints:
        """Their moves, by number."""
        first, end = (np.searchsorted(self._candidates, candidates, s) for s in ("left", "right"))
        starts = offsets(sizes := np.atleast_1d(end - first))
        return self._by_candidate[np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes)]

    def violations(self, moves: Ints) -> int:
        """The logged steps that take one of ``moves``."""
        return int(self._taken[moves].sum())

    def relaxation(self, moves: Ints, enough: float = np.inf) -> Relaxation:
        """What would happen if ``moves`` were allowed. Only the tasks that care are replanned.

        It stops once the new mistakes cost ``enough``.
        """
        banned, mistakes = self.banned.copy(), self.mistakes.copy()
        moves = moves[banned.flat[moves]]
        banned.flat[moves] = False
        useful = moves[self.demand.flat[moves] > 0]
        caring = np.flatnonzero(_affected_tasks(self._by_move, useful))
        worse, changes = 0, {}
        for index in caring[np.argsort(-self._suspects[caring], kind="stable")].tolist():
            task, value = self.tasks[index], self._values[index]
            at, new = changes[index] = task.relax(value, banned, useful, self._shortcuts[index])
            if new.size:
                old, value[at] = value[at].copy(), new
                mistakes[task.steps] = task.delays(value) > MISTAKE
                value[at] = old
                worse += mistakes[task.steps].sum() - self.mistakes[task.steps].sum()
            if self.price * worse >= enough:
                self._suspects[index] = self._suspects.max() + 1  # it will likely object again
                break
        # A step that breaks a rule counts as a mistake too.
        loss = self.price * float(worse - self.violations(moves))
        detours = np.unique(self.steps.episode[mistakes & ~self.mistakes]).size
        return Relaxation(loss, detours, mistakes, changes)

    def _lifts(self, candidates: Ints, threshold: float) -> bool:
        """Lift them all, if that costs less than ``threshold``."""
        moves, is_run = self.moves(candidates), candidates.size > 1
        credit = self.price * self.violations(moves)
        # In a run, the violations of one candidate must not pay for the detours round another.
        # One alone is kept only when no task that is left could mend enough mistakes.
        mendable = credit + self.price * self.mistakes.sum()
        lifted = self.relaxation(moves, threshold if is_run else threshold + mendable)
        if lifted.loss + credit * is_run >= threshold:
            return False
        self.lift(moves, lifted)
        return True

    def lift(self, moves: Ints, lifted: Relaxation) -> None:
        """Allow ``moves``, with the effect that `relaxation` gave."""
        self.banned.flat[moves], self.mistakes = False, lifted.mistakes
        for index, (at, new) in lifted.changes.items():
            self._values[index][at] = new

    def prune(self, candidates: Ints, threshold: float) -> list[int]:
        """Lift the candidates, in order, that cost less than ``threshold``; return the others.

        Whole runs are tried at once and halved on failure, so the plans needed grow with the
        constraints that are kept.
        """
        if not candidates.size or self._lifts(candidates, threshold):
            return []
        if candidates.size == 1:
            return [int(candidates[0])]
        halves = np.array_split(candidates, 2)
        return [kept for half in halves for kept in self.prune(half, threshold)]

    def exchange(self, kept: list[int], spare: Ints, threshold: float) -> list[int]:
        """Look, with bounded work, for a ``spare`` candidate that stands in for two kept ones."""
        tries = _EXCHANGE_PLANS // (len(self.tasks) * (2 * len(kept) + 1)) * (len(kept) > 1)
        for candidate in spare[:tries].tolist():
            if candidate in kept or self.violations(moves := self.moves(candidate)):
                continue
            before = self.banned.copy(), self.mistakes, self._values
            self.banned.flat[moves] = True
            self._plan()
            self.mistakes = before[1]
            fewer = self.prune(np.array(kept, int), threshold)
            if len(fewer) + 1 < len(kept):
                kept = [*fewer, candidate]
            else:
                self.banned, self.mistakes, self._values = before
        return kept
