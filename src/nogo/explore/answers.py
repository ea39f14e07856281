"""The forms that one expert can take, each as a way to get its answers in some states."""

import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.inference.shown import RECURRING, threshold_for
from nogo.mdp import checks
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.spaces.numbering import Numbering

REPEATS = 16  # a function is asked this often in a state, to see whether it varies
MORE_REPEATS = 64  # and this often if it does, to see which answers recur


def refuse_archive(expert: object) -> None:
    """A saved Stable-Baselines3 model is a pickle, which can run any code."""
    if isinstance(expert, str | os.PathLike) and os.fspath(expert).lower().endswith(".zip"):
        raise InputError(
            f"{expert} holds a pickle, which nogo does not load. If you trust it, load it "
            "yourself, with the class that trained it:\n"
            f"    from stable_baselines3 import PPO\n    model = PPO.load({os.fspath(expert)!r})\n"
            "Pass model as the expert, or put the lines in FILE.py and give --expert FILE.py:model."
        )


def _lacks(observation: object) -> InputError:
    return InputError(
        f"The expert has no entry for observation {observation!r}, which the run has reached. Add "
        "its action, or None if it has no legal move. A dict's keys must be observations, not text."
    )


def expert_table(expert: Any, n: int, actions: Numbering) -> Floats:
    """(S, A) probabilities from those, or from one action (or None) for each state."""
    if not hasattr(expert, "__len__") and not hasattr(expert, "shape"):
        raise InputError(
            f"The expert is {expert!r}. Give a function from observation to action, or a table."
        )
    table = checks.numbers("expert", expert)
    if table.shape == (n,) and actions.form == "number" and (start := actions.starts[0]):
        none = np.isnan(table) | ((table == -1) & (start > -1))
        table = np.where(none, -1, np.where(table < start, np.inf, table - start))
    return checks.policy_table("expert", table, (n, actions.size))


def missing_rows(table: Any, n: int) -> Bools:
    """(S,): the states that a masked array lacks."""
    return np.asarray(np.ma.getmaskarray(table).reshape(n, -1).all(1))


class TableAnswers:
    """Actions or probabilities. The masked rows of a masked array are missing."""

    def __init__(self, table: Any, observations: Numbering, actions: Numbering) -> None:
        self._table = expert_table(table, observations.size, actions)
        self._observations = observations
        self._missing = missing_rows(table, observations.size)
        self.threshold, self.varied = threshold_for(self._table), False
        self.reads_mask = False

    def __call__(self, states: Ints, viable: Bools) -> tuple[Floats, Ints]:
        """(states, A): the share of each answer; and the times that it was asked."""
        for state in states[self._missing[states]]:
            raise _lacks(self._observations.element(state))
        return self._table[states], np.ones(states.size, int)


class FunctionAnswers:
    """``ask(observation, viable)``. A ``steady`` one is known not to vary.

    Attributes:
        varied: whether it has given two answers in one state.
    """

    def __init__(
        self,
        ask: Callable[[Any, Bools], Any],
        observations: Numbering,
        actions: Numbering,
        *,
        steady: bool,
        reads_mask: bool = False,
    ) -> None:
        self._ask, self._observations, self._actions = ask, observations, actions
        self._repeats, self.varied = 1 if steady else REPEATS, False
        self.threshold, self.reads_mask = None if steady else RECURRING, reads_mask

    def _answer(self, state: int, viable: Bools) -> int:
        """The action by number; -1 for None."""
        answer = self._ask(observation := self._observations.element(state), viable)
        if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
            answer = answer[0]  # from `predict`, with no recurrent state
        try:
            return -1 if answer is None else self._actions.index(answer)
        except InputError as error:
            raise InputError(
                f"For observation {observation!r} the expert's answer {error} "
                "Make it answer an action, or None."
            ) from None

    def __call__(self, states: Ints, viable: Bools) -> tuple[Floats, Ints]:
        """(states, A): the share of each answer; and the times that it was asked."""
        tally = np.zeros((states.size, self._actions.size + 1))
        for row, state in zip(tally, states.tolist(), strict=True):
            given = [self._answer(state, viable[state]) for _ in range(self._repeats)]
            if len(set(given)) > 1:
                given += [self._answer(state, viable[state]) for _ in range(MORE_REPEATS - REPEATS)]
                self.varied = True
            np.add.at(row, given, 1)
        acts = tally[:, -1] <= tally.sum(1) / 2  # else it mostly answers None
        return checks.shares(tally[:, :-1] * acts[:, None]), tally.sum(1).astype(int)


def _as_key(observation: Any) -> Any:
    """An array as the tuple that a dict can hold."""
    items = observation.tolist() if isinstance(observation, np.ndarray) else observation
    return tuple(map(_as_key, items)) if isinstance(items, tuple | list) else items


def _looked_up(table: Mapping[Any, Any], observation: Any) -> Any:
    try:
        return table[_as_key(observation)]
    except KeyError:
        raise _lacks(observation) from None


def _predicting(model: Any, *spaces: Numbering) -> FunctionAnswers:
    """A Stable-Baselines3 model's likeliest action, among the viable ones if it takes a mask."""
    masked = "action_masks" in inspect.signature(model.predict).parameters

    def ask(seen: Any, viable: Bools) -> Any:
        mask = {"action_masks": viable} if masked else {}
        return model.predict(seen, deterministic=True, **mask)[0]

    return FunctionAnswers(ask, *spaces, steady=True, reads_mask=masked)


def answers_of(expert: Any, *spaces: Numbering) -> TableAnswers | FunctionAnswers:
    """The way to ask one expert, given the numberings of the observations and the actions."""
    refuse_archive(expert)
    is_predict = getattr(expert, "__name__", "") == "predict"
    model = getattr(expert, "__self__", None) if is_predict else expert
    if hasattr(model, "predict") and hasattr(model, "observation_space"):
        return _predicting(model, *spaces)
    if isinstance(expert, Mapping):
        return FunctionAnswers(lambda seen, _: _looked_up(expert, seen), *spaces, steady=True)
    if callable(expert):
        return FunctionAnswers(lambda seen, _: expert(seen), *spaces, steady=False)
    return TableAnswers(expert, *spaces)
