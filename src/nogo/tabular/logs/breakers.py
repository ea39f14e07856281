"""Find the episodes that ignore the rules.

The log is a mixture: most episodes are optimal under the constraints, and a share of them is
optimal without any, each but for its mistakes. The two are told apart by classification EM. Given
the constraints, an episode is of the kind under which it is likelier. Given the kinds, the
constraints are fitted to the episodes that obey them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from nogo.mdp.arrays import Array, Bools, Floats, Ints, Rows, kernel
from nogo.mdp.graph import likeliest_successors
from nogo.mdp.model import MDP
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.logs.constraints import CHOICE, SELDOM, Constraints, candidate_moves
from nogo.tabular.logs.likelihood import MISTAKE, Fit, mistakes_under, price_of
from nogo.tabular.logs.tasks import Task

PRIOR_SHARE = 0.15  # of the episodes are taken to break the rules, until the share is estimated
MAX_SHARE = 0.4  # beyond this, a rule cannot be told from a habit of some of the demonstrators
MAX_USE = 0.6  # of the visits that unconstrained episodes would make, for a state to be suspect
ROLLOUTS = 20  # for each episode, from which those visits are estimated
MAX_ROUNDS = 4  # of EM; the classes seldom change after the second


@kernel
def _roll_out(
    rows: Rows, best: Bools, starts: Ints, lengths: Ints, rng: np.random.Generator
) -> Floats:
    """(S, A): how often episodes that choose among the ``best`` moves would take each."""
    taken = np.zeros(best.shape)
    for i in range(starts.size * ROLLOUTS):
        state = starts[i // ROLLOUTS]
        for _ in range(lengths[i // ROLLOUTS]):
            options = np.flatnonzero(best[state])
            if not options.size:
                break
            action = options[rng.integers(0, options.size)]
            taken[state, action] += 1 / ROLLOUTS
            move, luck, state = state * best.shape[1] + action, rng.random(), -1
            for k in range(rows.indptr[move], rows.indptr[move + 1]):
                luck -= rows.weight[k]
                if luck < 0:
                    state = rows.column[k]
                    break
            if state < 0:
                break
    return taken


def _unconstrained_moves(tasks: Sequence[Task], free: Sequence[Floats]) -> Floats:
    """(S, A): how often the log would take each move if nothing were forbidden."""
    steps, rng = tasks[0].log, np.random.default_rng(0)
    expected, first, last = np.zeros(tasks[0].model.viable.shape), steps.first, steps.last
    for task, value in zip(tasks, free, strict=True):
        regret = task.regret(value, np.arange(value.size)) / task.unit(value)[:, None]
        rows, best = np.unique(first[task.steps]), task.viable & (regret < MISTAKE)
        expected += _roll_out(
            task.model.rows, best, steps.observation[rows], last[rows] - rows + 1, rng
        )
    return expected


class _MixtureFit(Fit):
    """A fit in which each episode costs the less of what it does as either kind."""

    def __init__(
        self,
        tasks: Sequence[Task],
        free: Sequence[Floats],
        aims: Ints,
        moves_of: Ints,
        share: float,
        noise: float,
    ) -> None:
        super().__init__(tasks, free, aims, moves_of)
        self.price = price_of(noise)
        own = np.bincount(self.steps.episode, mistakes_under(tasks, free))
        self._as_breaker = self.price * own + np.log((1 - share) / share)

    def _cost(self, banned: Bools, mistakes: Bools) -> float:
        broken = banned[self.steps.observation, self.steps.action]
        own = self.price * np.bincount(self.steps.episode, 1.0 * mistakes + broken)
        return float(np.minimum(own, self._as_breaker).sum())

    def _lifts(self, candidates: Ints, threshold: float) -> bool:
        lifted, banned = self.relaxation(moves := self.moves(candidates)), self.banned.copy()
        banned.flat[moves] = False
        # In a run, what one candidate's violations save must not pay for another's detours.
        before = self.mistakes & lifted.mistakes if candidates.size > 1 else self.mistakes
        was = self._cost(banned if candidates.size > 1 else self.banned, before)
        if self._cost(banned, lifted.mistakes) - was >= threshold:
            return False
        self.lift(moves, lifted)
        return True


class Mixture(NamedTuple):
    """Constraints, the episodes that break them, and the cost of both and of the log, in nats."""

    constraints: Constraints
    breakers: Bools
    noise: float
    cost: float


def _entropy(count: float, total: float) -> float:
    return float(-xlogy(count, count / total) - xlogy(total - count, 1 - count / total))


def _classify(
    found: Constraints, tasks: Sequence[Task], free_mistakes: Array, threshold: float
) -> Mixture:
    """Classify as a rule breaker each episode that takes a banned move."""
    steps, banned = tasks[0].log, found.fit.banned
    breakers = np.bincount(steps.episode, banned[steps.observation, steps.action]) > 0
    obeying = np.bincount(
        steps.episode, mistakes_under(tasks, [task.solve(banned) for task in tasks])
    )
    mistakes = np.where(breakers, np.minimum(free_mistakes, obeying), obeying).sum()
    named = threshold * sum(item.reason == "detour" for item in found.evidence)
    cost = _entropy(mistakes, len(steps)) + _entropy(breakers.sum(), breakers.size) + named
    return Mixture(found, breakers, (mistakes + 1) / (len(steps) + 2), cost)


def _lone_visitors(found: Mixture, steps: Trajectories, threshold: float) -> Bools:
    """The episodes that alone enter states which chance should have brought others to.

    A breaker that runs along the edge of a block opens no shortcut, so only this shows it.
    """
    obeying, due = steps[~found.breakers[steps.episode]], found.constraints.by_chance
    state, episode = np.unique([obeying.successor, obeying.episode], axis=1)
    alone = (np.bincount(state)[state] == 1) & (due[state] >= SELDOM)
    alone &= ~np.isin(state, [steps.observation[steps.first], steps.successor[steps.last]])
    gain = np.bincount(episode[alone], due[state[alone]] - CHOICE, found.breakers.size)
    return np.asarray(gain >= threshold - np.log(found.breakers.mean()))


def fit_mixture(
    model: MDP,
    steps: Trajectories,
    tasks: Sequence[Task],
    fit: Callable[[Trajectories], Constraints],
    threshold: float,
    on_map: bool,
) -> Mixture:
    """The likelier of a ``fit`` to all the episodes, and of fits that leave the breakers out."""
    plain = fit(steps)
    if not (plain.fit.mistakes | plain.fit.banned[steps.observation, steps.action]).any():
        return Mixture(plain, np.zeros(steps.episode[-1] + 1, bool), 0.0, 0.0)  # all is explained
    free = [task.solve(np.zeros_like(model.viable)) for task in tasks]
    free_mistakes = np.bincount(steps.episode, mistakes_under(tasks, free))
    best = last = _classify(plain, tasks, free_mistakes, threshold)
    (n, width), (aims, chance) = model.viable.shape, likeliest_successors(model)
    expected, aimed = _unconstrained_moves(tasks, free), chance > 0.5
    moves = steps.observation * width + steps.action
    share, breakers, tried = PRIOR_SHARE, np.zeros_like(best.breakers), set[bytes]()
    for _ in range(MAX_ROUNDS):
        taken = np.bincount(moves, ~breakers[steps.episode], n * width).reshape(n, width)
        visits, due = (np.bincount(aims[aimed], table[aimed], n) for table in (taken, expected))
        states = (visits <= MAX_USE * due) & model.viable.any(1)
        states[np.append(steps.observation[steps.first], steps.successor[steps.last])] = False
        loose = (taken <= MAX_USE * expected) & taken.any(1, keepdims=True) & (not on_map)
        moves_of = candidate_moves(model, states, loose)
        mixed = _MixtureFit(tasks, free, aims, moves_of, share, min(best.noise, last.noise))
        use = np.append((visits + 0.5) / (due + 0.5), (taken + 0.5) / (expected + 0.5))
        order = np.unique(moves_of[moves_of >= 0])
        order = order[np.argsort(-use[order], kind="stable")]
        mixed.prune(order[order >= n], threshold + np.log(width))
        mixed.prune(order[order < n], threshold)
        breakers = np.bincount(steps.episode, mixed.banned.flat[moves]) > 0
        if not 0 < breakers.mean() <= MAX_SHARE or breakers.tobytes() in tried:
            break
        tried.add(breakers.tobytes())
        last = _classify(fit(steps[~breakers[steps.episode]]), tasks, free_mistakes, threshold)
        best, share = min(best, last, key=lambda one: one.cost), breakers.mean()
    if best.breakers.any() and (lone := _lone_visitors(best, steps, threshold)).any():
        obeying = steps[~(best.breakers | lone)[steps.episode]]
        last = _classify(fit(obeying), tasks, free_mistakes, threshold)
        best = last if last.breakers[lone].any() else best
    return best
