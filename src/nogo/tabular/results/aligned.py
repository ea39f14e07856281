"""The tables of several results, on one numbering of their states."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools, Floats, Ints, pick
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.result import Result
from nogo.tabular.rules.factors import Factors
from nogo.tabular.rules.places import Places


class Tables(NamedTuple):
    """As the attributes of a `Result`, with a first axis for the task.

    ``declared`` marks the gains that are forbidden whether or not a pattern explains them.
    """

    verdict: Ints
    settled: Bools
    viable: Bools
    counts: Ints
    cost: Floats
    aims: Ints
    declared: Bools


class AlignedTasks(NamedTuple):
    """The states of all the tasks, with their tables, any places and their factors.

    ``other_aims`` is (K, S, A): the frequent successors besides the likeliest, or -1.
    """

    observations: Numbering | DiscoveredStates
    tables: Tables
    places: Places | None
    factors: Factors
    other_aims: Ints
    numbers: list[Ints]  # of each task's states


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


def _factors(tasks: tuple[Result, ...], size: int, numbers: list[Ints]) -> Factors:
    """The factors of the task that met the most states, from each task that has them all."""
    first = max(tasks, key=lambda task: task.viable.sum()).factors
    if all(task.about.grid and task.factors.names == ["cell"] for task in tasks):
        return first
    pairs = zip(numbers, tasks, strict=True)
    known = [
        (joint, *task.factors.values())
        for joint, task in pairs
        if {*first.names} <= {*task.factors.names}
    ]
    states = np.concatenate([joint[own] for joint, own, _ in known])
    pooled = {
        name: [value for *_, values in known for value in values[name]] for name in first.names
    }
    return replace(Factors.of(size, states, pooled), actions=first.actions)


def _other_aims(tasks: tuple[Result, ...], shape: tuple[int, ...], numbers: list[Ints]) -> Ints:
    others = [task.run.known.counts_with_log.arrivals[1:] for task in tasks if not task.about.grid]
    table = np.full((max(map(len, others), default=0), *shape), -1, np.int32)
    for own, states in zip(others, numbers, strict=False):
        table[: len(own), states] = pick(states, own, -1)
    return table


def _own_table(task: Result, name: str, states: Ints) -> Array:
    if name == "declared":
        restated = task.rule_set.covered_by(lambda rule: rule.basis == "declared")
        return np.asarray(task.forbidden & (restated | task.settings.optimal))
    return pick(states, task.aims, -1) if name == "aims" else np.asarray(getattr(task, name))


def align_tasks(tasks: tuple[Result, ...]) -> AlignedTasks:
    """Refuses tasks with other spaces or places."""
    joint, numbers = _joint_numbering(tasks)

    def stack(name: str, elsewhere: int) -> Array:
        first = _own_table(tasks[0], name, numbers[0])
        table = np.full((len(tasks), joint.size, first.shape[1]), elsewhere, first.dtype)
        for own, task, states in zip(table, tasks, numbers, strict=True):
            own[states] = _own_table(task, name, states)
        return table

    unmet = {"verdict": Verdict.UNDECIDED, "aims": -1}
    tables = Tables(*(stack(name, unmet.get(name, 0)) for name in Tables._fields))
    places, factors = _places(tasks, joint, numbers), _factors(tasks, joint.size, numbers)
    other_aims = _other_aims(tasks, tables.aims.shape[1:], numbers)
    return AlignedTasks(joint, tables, places, factors, other_aims, numbers)
