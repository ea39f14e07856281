"""Ask an expert, given as a function or as a table, and count its answers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nogo.errors import InputError, warn
from nogo.inference.counts import Counts
from nogo.inference.feasible import NEEDS_DETERMINISM
from nogo.mdp import checks
from nogo.mdp.arrays import Floats, Ints
from nogo.spaces.numbering import Numbering

_RECHECKED = 200  # states, at most, in which a function is asked again on resuming
_VARYING = 0.25  # of those: the most in which a random function is taken to differ by itself
REPEATS = 16  # a function is asked on this many visits of a state, to see whether it varies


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


class Expert:
    """V is the value of a table, or of a function's first answer in each state."""

    def __init__(
        self, expert: Any, observations: Numbering, actions: Numbering, soft: bool
    ) -> None:
        self._observations, self._actions, self._soft = observations, actions, soft
        self._function = expert.get if isinstance(expert, Mapping) else expert
        self._table = None
        self._warned = False
        if not callable(self._function):
            self._table = expert_table(expert, observations.size, actions)

    def ask(self, counts: Counts, visits: Ints) -> Counts:
        """``counts`` with the answers for (S,) further ``visits`` and for newly visited states."""
        times = np.maximum(visits, counts.visited & (counts.asked == 0))
        times = np.minimum(times, (REPEATS if self._table is None else 1) - counts.asked)
        states = np.flatnonzero(times > 0)
        if states.size:
            answers, policy = counts.answers.copy(), counts.expert.copy()
            if self._table is not None:
                answers[states] = policy[states] = self._table[states]
                self._check_table(policy)
            else:
                for state in states.tolist():
                    self._call(state, times[state], counts.asked[state] == 0, answers, policy)
            asked = counts.asked + np.maximum(times, 0)
            counts = replace(counts, asked=asked, answers=answers, expert=policy)
        if np.count_nonzero(counts.asked) > 2 and not counts.answers.any():
            raise InputError(
                "The expert has answered None everywhere so far, which means that it has no legal "
                "move. Check what it is given: a dict's keys must be observations, not text."
            )
        checks.refuse_moves(
            (counts.answers > 0) & ~counts.viable & counts.visited[:, None],
            "the expert takes this move, which the action mask rules out. Make it answer a viable "
            "action, or None.",
        )
        return counts

    def check_unchanged(self, counts: Counts) -> None:
        """Refuse to go on with an expert other than the one that a stored run was made with.

        A function is asked again in some states. It may vary by itself, but not in most of them.
        """
        states = np.flatnonzero(counts.asked)
        if self._table is not None:
            differs = ~np.isclose(self._table[states], counts.expert[states]).all(1)
        else:
            states = states[:: 1 + states.size // _RECHECKED]
            states = states[(counts.answers[states] > 0).sum(1) <= 1]
            first = np.where(counts.stuck, -1, counts.expert.argmax(1))[states]
            differs = np.array([self._answer(state) for state in states.tolist()], int) != first
            differs &= differs.sum() > _VARYING * states.size
        if differs.any():
            raise InputError(
                f"The expert differs from the stored run's in state {states[differs][0]}. "
                "Resume with the same expert, or start a new run."
            )

    def _check_table(self, policy: Floats) -> None:
        if self._soft and (mixed := (policy > 0).sum(1) > 1).any():
            raise InputError(NEEDS_DETERMINISM.format(mixed.argmax()))

    def _answer(self, state: int) -> int:
        """The function's action by number; -1 for None."""
        observation = self._observations.element(state)
        answer = self._function(observation)
        try:
            return -1 if answer is None else self._actions.index(answer)
        except InputError as error:
            raise InputError(
                f"For observation {observation!r} the expert's answer {error} "
                "Make it answer an action, or None."
            ) from None

    def _call(self, state: int, times: int, first: bool, answers: Floats, policy: Floats) -> None:
        for again in range(times):
            action = self._answer(state)
            if action >= 0:
                answers[state, action] += 1
                if first and not again:
                    policy[state, action] = 1
            same = not policy[state].any() if action < 0 else policy[state, action] > 0
            if not same and not self._warned:
                self._warned = True
                soft = " A soft constraint needs a deterministic expert." if self._soft else ""
                warn(
                    f"The expert's answers differ in state {state}. The verdicts are for its first "
                    "answer in each state, mistakes included. Give its most likely action or its "
                    f"table of probabilities instead.{soft}"
                )
