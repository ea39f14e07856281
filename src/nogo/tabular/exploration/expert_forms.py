"""The forms that one expert can take, each as a way to get its answers in some states."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp import checks
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.horizon import by_pair
from nogo.spaces import sb3
from nogo.spaces.adapter import Adapter
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.spaces.states import States
from nogo.tabular.inference.expert_support import RECURRING, default_threshold

REPEATS = 16  # a function is asked this often in a state, to see whether it varies
MORE_REPEATS = 64  # and this often if it does, to see which answers recur


def _missing_state_error(observation: str) -> InputError:
    return InputError(
        f"The expert has no entry for observation {observation}, which the run has reached. Add "
        "its action, or None if it has no legal move. A dict's keys must be observations, not text."
    )


def expert_table(expert: Any, n: int, actions: Numbering) -> Floats:
    """(S, A) probabilities from those, or from one action (or None) for each state."""
    if not hasattr(expert, "__len__") and not hasattr(expert, "shape"):
        raise InputError(
            f"The expert is {expert!r}. Give a function from observation to action, or a table."
        )
    table = checks.as_float_array("expert", expert)
    if table.shape == (n,) and actions.form == "number" and (start := actions.starts[0]):
        none = np.isnan(table) | ((table == -1) & (start > -1))
        table = np.where(none, -1, np.where(table < start, np.inf, table - start))
    return checks.policy_table("expert", table, (n, actions.size))


def _has_steps(table: Any, states: States, width: int) -> bool:
    """Whether a table's first axis is the step."""
    numbers = checks.as_float_array("expert", table)
    n, shape = states.observations.size, numbers.shape
    if shape == (states.steps, n) == (n, width) and n > 1 and np.allclose(numbers.sum(1), 1):
        if np.isin(numbers, (0, 1)).all():
            raise InputError(
                f"The expert's {n}×{n} table could be actions by step, or probabilities by state. "
                f"Give {(n, n, n)} probabilities, steps by states by actions."
            )
        return bool((numbers == numbers.round()).all())
    if states.steps and shape not in (
        (states.steps, n),
        (states.steps, n, width),
        (n,),
        (n, width),
    ):
        raise InputError(
            f"The expert has shape {shape}; give {(states.steps, n)} actions, steps by states, or "
            f"{(states.steps, n, width)} probabilities."
        )
    return shape[:2] == (states.steps, n)


def missing_rows(table: Any, n: int) -> Bools:
    """(S,): the states that a masked array lacks."""
    return np.asarray(np.ma.getmaskarray(table).reshape(n, -1).all(1))


class TableAnswers:
    """Actions or probabilities. The masked rows of a masked array are missing."""

    def __init__(self, table: Any, states: States, actions: Numbering) -> None:
        n, self._name = states.observations.size, states.name
        if states.steps and _has_steps(table, states, actions.size):
            self._table = by_pair(np.array([expert_table(own, n, actions) for own in table]))
            self._missing = by_pair(np.array([missing_rows(own, n) for own in table]))
        else:
            self._table = expert_table(table, n, actions).repeat(states.period, 0)
            self._missing = missing_rows(table, n).repeat(states.period)
        self.threshold, self.varied = default_threshold(self._table), False
        self.reads_mask = False

    def __call__(self, states: Ints, viable: Bools) -> tuple[Floats, Ints]:
        """(states, A): the share of each answer; and the times that it was asked."""
        for state in states[self._missing[states]]:
            raise _missing_state_error(self._name(state))
        return self._table[states], np.ones(states.size, int)


class FunctionAnswers:
    """``ask(row, observation, viable)``. A ``steady`` one is known not to vary.

    One that is not ``timed`` is asked in a state at the first step at which that is met.

    Attributes:
        varied: whether it has given two answers in one state.
    """

    def __init__(
        self,
        ask: Callable[[int, Any, Bools], Any],
        states: States,
        actions: Numbering,
        *,
        steady: bool,
        reads_mask: bool = False,
        timed: bool = False,
    ) -> None:
        self._ask, self._states, self._actions = ask, states, actions
        self._kept: dict[int, Floats] | None = (
            None if timed or reads_mask or not states.steps else {}
        )
        self._repeats, self.varied = 1 if steady else REPEATS, False
        self.threshold, self.reads_mask = None if steady else RECURRING, reads_mask

    def _answer(self, state: int, viable: Bools) -> int:
        """The action by number; -1 for None."""
        answer = sb3.without_state(self._ask(state, self._states.element(state), viable))
        try:
            return -1 if answer is None else self._actions.index(answer)
        except InputError as error:
            raise InputError(
                f"For observation {self._states.name(state)} the expert's answer {error} "
                "Make it answer an action, or None."
            ) from None

    def _tally(self, state: int, viable: Bools) -> Floats:
        """How often each action is answered, and last None."""
        if self._kept and (kept := self._kept.get(state // self._states.period)) is not None:
            return kept
        given = [self._answer(state, viable) for _ in range(self._repeats)]
        if len(set(given)) > 1:
            given += [self._answer(state, viable) for _ in range(MORE_REPEATS - REPEATS)]
            self.varied = True
        np.add.at(row := np.zeros(self._actions.size + 1), given, 1)
        if self._kept is not None:
            self._kept[state // self._states.period] = row
        return row

    def __call__(self, states: Ints, viable: Bools) -> tuple[Floats, Ints]:
        """(states, A): the share of each answer; and the times that it was asked."""
        rows = [self._tally(state, viable[state]) for state in states.tolist()]
        tally = np.reshape(rows, (states.size, self._actions.size + 1))
        acts = tally[:, -1] <= tally.sum(1) / 2  # else it mostly answers None
        return checks.normalise_rows(tally[:, :-1] * acts[:, None]), tally.sum(1).astype(int)


def _mapping_answers(
    table: Mapping[Any, Any], states: States, actions: Numbering
) -> FunctionAnswers:
    def ask(row: int, *_: Any) -> Any:
        try:
            return table[states.observations.value(row // states.period)]
        except (KeyError, TypeError):
            raise _missing_state_error(states.observations.name(row // states.period)) from None

    return FunctionAnswers(ask, states, actions, steady=True)


def _model_answers(model: Any, env: Adapter) -> FunctionAnswers:
    """A Stable-Baselines3 model's likeliest action, among the viable ones if it takes a mask."""
    predict = sb3.Predictor(model, env.env)

    def ask(_: int, seen: Any, viable: Bools) -> Any:
        return predict(seen, viable)

    return FunctionAnswers(
        ask, env.states, env.actions, steady=True, reads_mask=predict.takes_masks
    )


def _takes_step(function: Callable[..., Any]) -> bool:
    """Whether it has a second argument that is needed, or is named as a step is."""
    try:
        _, second, *_ = inspect.signature(function).parameters.values()
    except ValueError:
        return False
    placed = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return placed and (second.default is second.empty or second.name in ("step", "t", "time"))


def _function_answers(
    function: Callable[..., Any], states: States, actions: Numbering
) -> FunctionAnswers:
    timed = bool(states.steps) and _takes_step(function)

    def ask(row: int, seen: Any, _: Bools) -> Any:
        return function(seen, row % states.period) if timed else function(seen)

    return FunctionAnswers(ask, states, actions, steady=False, timed=timed)


def is_table(expert: Any) -> bool:
    """Whether an expert goes by the numbers of states."""
    return not (callable(expert) or isinstance(expert, Mapping) or hasattr(expert, "predict"))


def make_answers(expert: Any, env: Adapter) -> TableAnswers | FunctionAnswers:
    """The way to ask one expert."""
    sb3.refuse_archive(expert)
    if (model := sb3.model_of(expert)) is not None:
        return _model_answers(model, env)
    states, actions = env.states, env.actions
    if isinstance(expert, Mapping):
        return _mapping_answers(expert, states, actions)
    if callable(expert):
        return _function_answers(expert, states, actions)
    if isinstance(states.observations, DiscoveredStates):
        raise InputError(
            "These states have no numbers before they are met, so a table cannot be the expert. "
            "Give a function of the observation, or a dict by state."
        )
    return TableAnswers(expert, states, actions)
