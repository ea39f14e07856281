"""Logged episodes as steps in a model, grouped by what the demonstrator was after."""

from dataclasses import dataclass, replace

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, Ints, Rows, kernel
from nogo.mdp.model import MDP, OwnMDP
from nogo.mdp.planning import Planner, action_values, or_any
from nogo.readers.logs import Recording
from nogo.spaces.trajectories import Trajectories

_FEWEST_STEPS, _ODD = 20, 0.4  # so many, this likely beside the likeliest, have misnumbered actions
_SHORTEST = 5  # steps that a goal is taken to be away at least, so that γ is 0.9 or more


@kernel
def _chances(
    outcomes: Rows, rows: Rows, state: Ints, successor: Ints, width: int
) -> tuple[Floats, Floats]:
    """(N, A): each action's probability of each step, and of it without termination."""
    chance, going = np.zeros((state.size, width)), np.zeros((state.size, width))
    for i in range(state.size):
        for a in range(width):
            for k in range(
                rows.indptr[state[i] * width + a], rows.indptr[state[i] * width + a + 1]
            ):
                if rows.column[k] == successor[i]:
                    chance[i, a] += outcomes.weight[k]
                    going[i, a] += rows.weight[k]
    return chance, going


def steps_in(model: MDP, episodes: Recording, likeliest: Floats) -> Trajectories:
    """The log's steps, without the waiting. ``likeliest`` is each move's top probability."""
    state, after = episodes.observation, episodes.successor
    index, continues = np.arange(state.size), episodes.continues
    chance, going = _chances(model.outcomes, model.rows, state, after, model.n_actions)
    action = np.where(episodes.action >= 0, episodes.action, chance.argmax(1))
    real = chance[index, action]
    ends = continues & (real > 0) & (going[index, action] == 0)
    moves_left = np.cumsum((continues & (state != after))[::-1])[::-1]
    waiting = (state == after) & ((real == 0) | (moves_left == moves_left[episodes.last]))
    kept = continues & ~episodes.after(ends) & ~waiting
    if (impossible := kept & (real == 0)).any():
        i = int(impossible.argmax())
        how = f"action {action[i]}" if episodes.action[i] >= 0 else "any action"
        raise episodes.error(
            i,
            f"the model cannot get from this row to the next by {how} (state {state[i]} to "
            f"{after[i]}). Check that rows, columns and actions are numbered as in the model, and "
            "that no row is missing.",
        )
    if not kept.any():
        raise InputError(f"{episodes.log.table.name} has no episode that moves. Give longer ones.")
    usual = likeliest[state, action][kept].mean()
    if kept.sum() >= _FEWEST_STEPS and real[kept].mean() < _ODD * usual:
        raise InputError(
            f"{episodes.log.table.name}: most steps are very unlikely for their action. Number the "
            "actions as the model does, or leave that column out."
        )
    return replace(episodes, action=action, terminated=ends)[kept]


@dataclass(frozen=True, eq=False)
class Solved:
    """A task's optimal values under some constraints; ``unit`` is what one step's delay costs."""

    value: Floats
    regret: Floats  # (S, A), against the best move that is allowed
    unit: Floats


@dataclass(frozen=True, eq=False)
class Task:
    """A reward in a model, and the logged steps (by index) that were taken for it."""

    model: MDP
    reward: Floats
    acting: Bools
    idle: float  # the value of going nowhere
    steps: Ints

    def solve(self, banned: Bools) -> Solved:
        """Plan without the ``banned`` moves, except where a state has no other."""
        viable = self.model.viable & self.acting[:, None]
        allowed = or_any(viable & ~banned, viable)
        scale = np.abs(self.reward).max()
        value, _ = Planner(self.model, allowed).solve(self.reward, 1e-10 * scale)
        regret = value[:, None] - action_values(self.model, self.reward, value)
        delay = (1 / self.model.gamma - 1) * np.abs(value - self.idle)
        return Solved(value, regret, np.maximum(delay, 1e-8 * scale))


def own_task(model: MDP, steps: Trajectories) -> list[Task]:
    """Every episode was after the model's reward."""
    idle = float(np.median(model.rewards[model.viable])) / (1 - model.gamma)
    return [
        Task(model, model.rewards, np.asarray(model.viable.any(1)), idle, np.arange(len(steps)))
    ]


def goal_tasks(model: MDP, steps: Trajectories) -> list[Task]:
    """Every episode was after its own last state, as quickly as possible."""
    gamma = 1 - 1 / (2 * max(np.bincount(steps.episode).max(), _SHORTEST))
    ends = model.rows.weight == 0
    roaming = OwnMDP(model.outcomes, ends, model.rewards, model.viable, model.start, float(gamma))
    arriving = OwnMDP(model.outcomes, ends & False, model.rewards, model.viable, model.start, 0.0)
    tasks, goals = [], steps.successor[steps.last]
    for goal in np.unique(goals):
        there = np.arange(model.n_states) == goal
        mine = np.flatnonzero((goals == goal) & (steps.observation != goal))
        tasks.append(Task(roaming, arriving.expect(there.astype(float)), ~there, 0.0, mine))
    return tasks
