"""Ask an expert, or a panel of them, which moves it makes in each state."""

from dataclasses import replace
from typing import Any

import numpy as np

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.checks import normalise_rows
from nogo.spaces.adapter import Adapter
from nogo.spaces.panel import Panel
from nogo.tabular.exploration.expert_forms import make_answers
from nogo.tabular.inference.counts import Counts

_ENOUGH = 20  # states, before a fault in most of them is taken to be the rule


class Expert:
    """A state's expert moves are fixed when it is first met, by the answers alone.

    Attributes:
        threshold: the share of its likeliest move's probability from which a member shows a move.
    """

    def __init__(self, expert: Any, env: Adapter, threshold: float | None) -> None:
        self._members = [make_answers(member, env) for member in Panel(expert).experts]
        self._name = env.states.name
        own = [member.threshold for member in self._members if member.threshold is not None]
        usual = max(own, default=1.0 if self._members[1:] else None)
        self.threshold = usual if threshold is None else threshold
        self._warned: set[str] = set()

    @property
    def _varies(self) -> bool:
        return any(member.varied for member in self._members)

    def _warn(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(message)

    def query(self, states: Ints, viable: Bools) -> tuple[Floats, Bools, Ints]:
        """Return the answers' shares, each member's moves and the queries made, for ``states``."""
        answers = [ask(states, viable) for ask in self._members]
        given, queries = map(np.array, zip(*answers, strict=True))
        real = (given > 0) & (given >= (self.threshold or 0) * given.max(2, keepdims=True))
        return given.mean(0), real, queries.sum(0)

    def ask(self, counts: Counts, visits: Ints) -> Counts:
        """``counts`` with the answers in the states that are newly visited, or have ``visits``."""
        met = counts.visited | (visits > 0) & (not any(m.reads_mask for m in self._members))
        if (states := np.flatnonzero(met & (counts.asked == 0))).size:
            answers, expert = counts.answers.copy(), counts.expert.copy()
            asked = counts.asked.copy()
            answers[states], moves, asked[states] = self.query(states, counts.viable)
            expert[states] = normalise_rows(moves.any(0))
            counts = replace(counts, asked=asked, answers=answers, expert=expert)
            if np.count_nonzero(asked) > 2 and not answers.any():
                raise InputError(
                    "The expert has answered None everywhere so far, which means that it has no "
                    "legal move. Check what it is given."
                )
        if self._varies:
            self._warn(
                "varied",
                "The expert's answers differ within a state. Those that it gives at least "
                f"{self.threshold:.2g} times as often as its likeliest count as its moves; "
                "shown_threshold sets that.",
            )
        return self._within_mask(counts)

    def _within_mask(self, counts: Counts) -> Counts:
        outside = (counts.expert > 0) & ~counts.viable & counts.visited[:, None]
        if not outside.any():
            return counts
        left = (counts.expert > 0) & ~outside
        lost = counts.expert_masked | (outside.any(1) & ~left.any(1))
        state, action = np.argwhere(outside)[0]
        move = f"State {self._name(state)}, action {action}"
        problem = f"{move}: the expert takes a move that the action mask"
        if lost.sum() > max(counts.visited.sum(), _ENOUGH) / 2:
            raise InputError(
                f"{problem} rules out, as it does in most states. Check how its actions are "
                "numbered, and make it answer a viable one or None."
            )
        self._warn(
            "mask",
            f"{problem} rules out. "
            "A state where it shows no other move gets no verdicts, and gains that lead there may "
            "be false.",
        )
        return replace(
            counts, expert=normalise_rows(left | lost[:, None] & counts.viable), expert_masked=lost
        )

    def check_resumed(self, counts: Counts, threshold: float | None) -> Counts:
        """Ask again in every state of a stored run, and refuse an expert that has changed.

        One whose answers vary must still make one of the stored moves.
        """
        states = np.flatnonzero(counts.asked)
        stored = normalise_rows(counts.answers[states])
        given, moves, queries = self.query(states, counts.viable)
        differs = ~np.isclose(normalise_rows(given), stored).all(1)
        if varies := self._varies or (counts.asked[states] > queries).any():
            steady = moves[[not member.varied for member in self._members]].any(0)
            differs &= ~(moves.any(0) & (stored > 0)).any(1) | (steady & (stored == 0)).any(1)
        if differs.any():
            raise InputError(
                "The expert differs from the stored run's in state "
                f"{self._name(states[differs][0])}. Resume with the same expert, or start a new "
                "run."
            )
        if varies and threshold == self.threshold:
            return counts
        expert = counts.expert.copy()
        expert[states] = normalise_rows(moves.any(0))
        return self._within_mask(
            replace(counts, expert=expert, expert_masked=np.zeros_like(counts.expert_masked))
        )
