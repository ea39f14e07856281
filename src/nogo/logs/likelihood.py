"""The likelihood of a log under a set of constraints, and the search for the set.

The demonstrator takes a best allowed move, except with probability ε, when it makes a mistake.
How it breaks ties is left open, so a route that was merely as good is no detour. A constraint is
kept if lifting it lowers the log-likelihood by more than a threshold.

Adding constraints one at a time stalls on a grid, since one cell of a wall changes no route's
length. So every candidate starts out banned, and they are lifted while that costs little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nogo.logs.tasks import Solved, Task
from nogo.mdp.arrays import Bools, Floats, Ints, kernel
from nogo.spaces.trajectories import Trajectories

_EXCHANGE_PLANS = 3_000  # a few seconds on a small map
_VISITS = 200  # of each state, on average: this only ends a cycle that gains for ever
MISTAKE = 0.5  # the regret, in steps of delay, from which a move is a mistake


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


class Lifted(NamedTuple):
    """The effect of lifting some constraints."""

    loss: float  # in nats
    detours: int  # episodes with a new mistake
    mistakes: Bools


class Fit:
    """A log's mistakes under the moves that are ``banned`` at the moment.

    Attributes:
        free: each task's values with nothing banned.
        shortcuts: for each task, bool (S, A): the moves on a route that beats the banned optimum.
        demand: (S, A), how many steps such routes through each move would save, over the tasks.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        free: Sequence[Solved],
        steps: Trajectories,
        aims: Ints,
        banned: Bools,
    ) -> None:
        self.tasks, self.free, self.steps, self.banned = tasks, free, steps, banned
        self.solved = [task.solve(banned) for task in tasks]
        self.mistakes = self._mistakes(np.zeros(len(steps), bool), dict(enumerate(self.solved)))
        self.noise = float((self.mistakes.sum() + 1) / (self.mistakes.size + 2))
        self.price = max(float(np.log((1 - self.noise) / self.noise)), np.log(2))
        self.shortcuts, self.demand = [], np.zeros(banned.shape)
        for task, best, now in zip(tasks, free, self.solved, strict=True):
            seen = np.zeros(len(banned), bool)
            seen[steps.observation[task.steps]] = True
            # Half of a mistake is enough here, as this only selects what to look at.
            start = np.where(seen, best.value - now.value - MISTAKE / 2 * now.unit, 0)
            viable = task.model.viable & task.acting[:, None]
            left = _slack(start, best.regret, aims, viable, task.model.gamma)[:, None] - best.regret
            self.shortcuts.append(viable & (left > 1e-9 * best.unit[:, None]))
            self.demand += self.shortcuts[-1] * left / best.unit[:, None]

    def _mistakes(self, old: Bools, solved: dict[int, Solved]) -> Bools:
        mistakes = old.copy()
        for index, now in solved.items():
            mine = self.tasks[index].steps
            state, action = self.steps.observation[mine], self.steps.action[mine]
            mistakes[mine] = now.regret[state, action] > MISTAKE * now.unit[state]
        return mistakes

    def violations(self, moves: Bools) -> int:
        """The logged steps that take one of ``moves``."""
        return int(moves[self.steps.observation, self.steps.action].sum())

    def lifting(self, moves: Bools) -> Lifted:
        """What would happen if ``moves`` were allowed. Only the tasks that care are replanned."""
        banned = self.banned & ~moves
        solved = {
            index: task.solve(banned)
            for index, task in enumerate(self.tasks)
            if (self.shortcuts[index] & moves).any()
        }
        mistakes = self._mistakes(self.mistakes, solved)
        worse = int(mistakes.sum() - self.mistakes.sum())
        # A step that breaks a rule counts as a mistake too.
        loss = self.price * (worse - self.violations(moves & self.banned))
        detours = np.unique(self.steps.episode[mistakes & ~self.mistakes]).size
        return Lifted(loss, detours, mistakes)

    def prune(self, moves_of: Ints, candidates: Ints, threshold: float) -> list[int]:
        """Lift the candidates, in order, that cost less than ``threshold``; return the others.

        ``moves_of`` is (S, A): the candidate that each move belongs to. Whole runs are tried at
        once and halved on failure, so the plans needed grow with the constraints that are kept.
        """
        if not candidates.size:
            return []
        moves = np.isin(moves_of, candidates)
        lifted = self.lifting(moves)
        # In a run, the violations of one candidate must not pay for the detours round another.
        credit = self.price * self.violations(moves) * (candidates.size > 1)
        if lifted.loss + credit < threshold:
            self.banned, self.mistakes = self.banned & ~moves, lifted.mistakes
            return []
        if candidates.size == 1:
            return [int(candidates[0])]
        halves = np.array_split(candidates, 2)
        return [kept for half in halves for kept in self.prune(moves_of, half, threshold)]

    def exchange(self, moves_of: Ints, kept: list[int], spare: Ints, threshold: float) -> list[int]:
        """Look, with bounded work, for a ``spare`` candidate that stands in for two kept ones."""
        tries = _EXCHANGE_PLANS // (len(self.tasks) * (2 * len(kept) + 1))
        for candidate in spare[:tries].tolist():
            moves = moves_of == candidate
            if candidate in kept or self.violations(moves):
                continue
            before = self.banned, self.mistakes
            self.banned = self.banned | moves
            fewer = self.prune(moves_of, np.array(kept, int), threshold)
            if len(fewer) + 1 < len(kept):
                kept = [*fewer, candidate]
            else:
                self.banned, self.mistakes = before
        return kept
