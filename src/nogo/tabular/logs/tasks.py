"""The reward that each episode was after, and its optimal values under a set of constraints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats, Ints, Rows, kernel, offsets
from nogo.mdp.model import MDP, UncheckedMDP
from nogo.mdp.planning import Planner, prefer_moves
from nogo.spaces.trajectories import Trajectories

_ABOVE = 1 + 1e-9  # times a value, for another to be higher by more than rounding
_SHORTEST = 5  # steps that a goal is taken to be away at least, so that γ is 0.9 or more


@kernel
def _expected_value(rows: Rows, moves: Ints, value: Floats) -> Floats:
    sums = np.zeros(moves.size)
    for i, move in enumerate(moves):
        for k in range(rows.indptr[move], rows.indptr[move + 1]):
            sums[i] += rows.weight[k] * value[rows.column[k]]
    return sums


@dataclass(frozen=True, eq=False)
class Task:
    """A reward in a model, and the logged steps (by index) that were taken for it.

    A log may have a task for each episode, so a task holds nothing of the model's size.
    """

    model: MDP
    log: Trajectories
    steps: Ints
    idle: float  # the value of going nowhere

    @property
    def reward(self) -> Floats:
        """(S, A)."""
        return self.model.rewards

    @property
    def viable(self) -> Bools:
        """(S, A): the moves that it may use."""
        return self.model.viable

    @cached_property
    def _scale(self) -> float:
        return float(np.abs(self.reward).max())

    def paid(self, moves: Ints) -> Floats:
        """The reward of some moves, by number."""
        return self.reward.ravel()[moves]

    @cached_property
    def _taken(self) -> tuple[Ints, Ints, Floats]:
        """The states, moves and rewards of its steps."""
        state = self.log.observation[self.steps]
        moves = state * self.model.n_actions + self.log.action[self.steps]
        return state, moves, self.paid(moves)

    def solve(self, banned: Bools) -> Floats:
        """V without the ``banned`` moves, except where a state has no other."""
        allowed = prefer_moves(self.viable & ~banned, self.viable)
        return Planner(self.model, allowed).solve(self.reward, 1e-10 * self._scale)[0]

    def relax(
        self, value: Floats, banned: Bools, lifted: Ints, useful: Array
    ) -> tuple[Any, Floats]:
        """Where and to what ``value`` changes, now that the moves ``lifted`` are not ``banned``.

        ``useful`` has a bit for each move that can matter to its steps.
        """
        return slice(None), self.solve(banned)

    def unit(self, value: Floats) -> Floats:
        """What one step's delay costs at these values."""
        delay = (1 / self.model.gamma - 1) * np.abs(value - self.idle)
        return np.maximum(delay, 1e-8 * self._scale)

    def regret(self, value: Floats, states: Ints) -> Floats:
        """(states, A): what each move loses against the best that is allowed."""
        moves = (states[:, None] * self.model.n_actions + np.arange(self.model.n_actions)).ravel()
        q = self.model.gamma * _expected_value(self.model.rows, moves, value) + self.paid(moves)
        return value[states, None] - q.reshape(states.size, self.model.n_actions)

    def delays(self, value: Floats) -> Floats:
        """The regret of each of its steps, in units."""
        state, moves, paid = self._taken
        here = value[state]
        onward = self.model.gamma * _expected_value(self.model.rows, moves, value)
        return (here - paid - onward) / self.unit(here)


class _Graph(NamedTuple):
    """Where each move lands, whether the episode goes on, and the moves into each state."""

    lands: Ints
    goes_on: Bools
    starts: Ints
    sources: Ints
    befores: Ints  # the states of those moves
    room: tuple[Ints, Floats, Ints]  # for a search, which raises a state at most twice


@kernel
def _propagate_values(
    graph: _Graph,
    goal: int,
    gamma: float,
    value: Floats,
    banned: Bools,
    lifted: Ints,
    useful: Array,
) -> tuple[Ints, Floats]:
    """Search breadth first, from the lifted moves back over the states that they improve."""
    lands, goes_on, starts, sources, befores, room = graph
    width, offers, count = banned.size // value.size, np.empty(lifted.size), 0
    own = np.empty(lifted.size, np.int32)
    for move in lifted:
        if useful[move >> 3] & (128 >> (move & 7)):
            offer = 1.0 if lands[move] == goal else gamma * value[lands[move]] * goes_on[move]
            if offer > value[move // width] * _ABOVE:
                offers[count], own[count], count = offer, move // width, count + 1
    order, head, count = np.argsort(-offers[:count]), 0, 0
    at, old, waiting = room
    taken = tail = 0
    while taken < order.size or head < tail:
        if head < tail and (taken == order.size or value[waiting[head]] >= offers[order[taken]]):
            state, head = waiting[head], head + 1
        else:
            state, offer, taken = own[order[taken]], offers[order[taken]], taken + 1
            if offer <= value[state] * _ABOVE:
                continue
            at[count], old[count], value[state] = state, value[state], offer
            count += 1
        offer = gamma * value[state]
        for k in range(starts[state], starts[state + 1]):
            before = befores[k]
            if offer > value[before] * _ABOVE:
                move = sources[k]
                if useful[move >> 3] & (128 >> (move & 7)) and not banned[move]:
                    at[count], old[count], value[before] = before, value[before], offer
                    waiting[tail], tail, count = before, tail + 1, count + 1
    changed = at[:count].copy()
    new = value[changed]
    for i in range(count - 1, -1, -1):
        value[at[i]] = old[i]
    return changed, new


@dataclass(frozen=True, eq=False)
class GoalTask(Task):
    """Reach ``goal`` as quickly as possible. ``arriving`` is the model with no ends."""

    goal: int
    arriving: MDP

    @property
    def reward(self) -> Floats:
        """(S, A): the chance of arriving."""
        return self.arriving.expect(np.arange(self.model.n_states) == self.goal)

    @cached_property
    def _scale(self) -> float:
        return 1.0

    def paid(self, moves: Ints) -> Floats:
        """That chance for some moves, by number."""
        there = np.zeros(self.model.n_states)
        there[self.goal] = 1
        return _expected_value(self.arriving.rows, moves, there)

    @property
    def viable(self) -> Bools:
        """(S, A): the moves that it may use. The goal has none."""
        viable = self.model.viable.copy()
        viable[self.goal] = False
        return viable


@dataclass(frozen=True, eq=False)
class SureGoalTask(GoalTask):
    """A goal task with one outcome for each move, whose values can be updated incrementally."""

    graph: _Graph

    def paid(self, moves: Ints) -> Floats:
        """Whether each of these moves arrives."""
        return (self.graph.lands[moves] == self.goal).astype(float)

    def solve(self, banned: Bools) -> Floats:
        """V without the ``banned`` moves; 0 where they leave no way."""
        value, allowed = np.zeros(self.model.n_states), (self.viable & ~banned).ravel()
        last = np.flatnonzero(allowed & (self.graph.lands == self.goal))
        at, new = self.relax(value, banned, last, np.packbits(allowed))
        value[at] = new
        return value

    def relax(
        self, value: Floats, banned: Bools, lifted: Ints, useful: Array
    ) -> tuple[Any, Floats]:
        """As `Task.relax`."""
        return _propagate_values(
            self.graph, self.goal, self.model.gamma, value, banned.ravel(), lifted, useful
        )


def _graph_of(model: MDP) -> _Graph | None:
    indptr, column, weight = model.rows
    if not np.array_equal(np.diff(indptr), viable := model.viable.ravel()):
        return None
    lands, goes_on = np.full(viable.size, -1, np.int32), np.zeros(viable.size, bool)
    lands[viable], goes_on[viable] = column, weight > 0
    moves = np.flatnonzero(goes_on).astype(np.int32)
    starts = offsets(np.bincount(lands[moves], minlength=model.n_states))
    sources = moves[np.argsort(lands[moves], kind="stable")]
    size = 2 * model.n_states
    room = np.empty(size, np.int32), np.empty(size), np.empty(size, np.int32)
    return _Graph(lands, goes_on, starts, sources, sources // model.n_actions, room)


def own_task(model: MDP, steps: Trajectories) -> list[Task]:
    """Every episode was after the model's reward."""
    idle = float(np.median(model.rewards[model.viable])) / (1 - model.gamma)
    return [Task(model, steps, np.arange(len(steps)), idle)]


def goal_tasks(model: MDP, steps: Trajectories) -> list[Task]:
    """Every episode was after its own last state, as quickly as possible."""
    gamma = 1 - 1 / (2 * max(np.bincount(steps.episode).max(), _SHORTEST))
    ends = model.rows.weight == 0
    roaming = UncheckedMDP(
        model.outcomes, ends, model.rewards, model.viable, model.start, float(gamma)
    )
    arriving = UncheckedMDP(
        model.outcomes, ends & False, model.rewards, model.viable, model.start, 0.0
    )
    graph, goals = _graph_of(roaming), steps.successor[steps.last]
    tasks: list[Task] = []
    for goal in np.unique(goals).tolist():
        mine = np.flatnonzero((goals == goal) & (steps.observation != goal))
        shared = roaming, steps, mine, 0.0, goal, arriving
        tasks.append(GoalTask(*shared) if graph is None else SureGoalTask(*shared, graph))
    return tasks
