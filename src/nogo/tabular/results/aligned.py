"""The tables of several results, on one numbering of their states."""

from typing import NamedTuple

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools, Floats, Ints, pick
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.tabular.inference.places import Places
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.result import Result


class Tables(NamedTuple):
    """As the attributes of a `Result`, with a first axis for the task."""

    verdict: Ints
    settled: Bools
    viable: Bools
    counts: Ints
    cost: Floats
    aims: Ints


class AlignedTasks(NamedTuple):
    """The states of all the tasks, with their tables and any places."""

    observations: Numbering | DiscoveredStates
    tables: Tables
    places: Places | None


def _space(task: Result) -> object:
    own = task.run.observations
    return (own.form, own.is_coarse) if isinstance(
        own, DiscoveredStates
    ) else own.sizes, task.run.actions.sizes


def _joint_numbering(tasks: tuple[Result, ...]) -> tuple[Numbering | DiscoveredStates, list[Ints]]:
    """The numbering of all, and in it the numbers of each task's states."""
    joint, numbers = tasks[0].run.observations, list[Ints]()
    for number, task in enumerate(tasks, 1):
        if _space(task) != _space(tasks[0]):
            raise InputError(
                f"Result {number} has observations and actions of sizes {_space(task)}, the first "
                f"{_space(tasks[0])}. Combine tasks of one environment."
            )
        own = np.arange(len(task.verdict))
        if isinstance(joint, DiscoveredStates) and isinstance(
            task.run.observations, DiscoveredStates
        ):
            joint, every = joint.merge(task.run.observations)
            own = every[own]
        numbers.append(own)
    return joint, numbers


def _places(
    tasks: tuple[Result, ...], joint: Numbering | DiscoveredStates, numbers: list[Ints]
) -> Places | None:
    pooled = None
    for task, states in zip(tasks, numbers, strict=True):
        if task.run.known.places is None:
            continue
        values, of_state = task.run.known.places
        own = {int(states[s]): values[of_state[s]] for s in np.flatnonzero(of_state >= 0)}
        pooled = pooled or Places([], np.full(joint.size, -1))
        pooled = pooled.add_states(np.array(list(own), int), own.__getitem__)
        for state, value in own.items():
            if (other := pooled.values[pooled.of_state[state]]) != value:
                raise InputError(
                    f"State {joint.name(state)} is in place {other!r} in one result and {value!r} "
                    "in another. Run every task with the same places."
                )
    return pooled


def align_tasks(tasks: tuple[Result, ...]) -> AlignedTasks:
    """Refuses tasks with other spaces or places."""
    joint, numbers = _joint_numbering(tasks)

    def stack(name: str, elsewhere: int) -> Array:
        first = getattr(tasks[0], name)
        table = np.full((len(tasks), joint.size, first.shape[1]), elsewhere, first.dtype)
        for own, task, states in zip(table, tasks, numbers, strict=True):
            own[states] = pick(states, task.aims, -1) if name == "aims" else getattr(task, name)
        return table

    unmet = {"verdict": Verdict.UNDECIDED, "aims": -1}
    tables = Tables(*(stack(name, unmet.get(name, 0)) for name in Tables._fields))
    return AlignedTasks(joint, tables, _places(tasks, joint, numbers))
