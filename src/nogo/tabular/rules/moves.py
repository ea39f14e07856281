"""What rules are fitted to: the gains, the expert's moves, and the factors of their states."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.spaces.numbering import Numbering
from nogo.spaces.states import States
from nogo.tabular.rules.digits import with_digits
from nogo.tabular.rules.factors import STATE, Column, Factors


def row_numbers(codes: Ints) -> Ints:
    """Number the distinct rows of a table of codes."""
    keys = np.zeros(len(codes), np.int64)
    for column in codes.T:
        if (keys := keys * (int(column.max(initial=0)) + 2) + column + 1).max(initial=0) > 2**20:
            keys = np.unique(keys, return_inverse=True)[1]  # which keeps the numbers small
    return keys


class Behaviour(NamedTuple):
    """What is known of an expert who may make mistakes.

    Attributes:
        traffic: (S,), how often its routes pass each state, as a multiple of the mean.
        stuck: bool (S,), the states from which it goes nowhere, though it does from others.
        telling_gains: gives the moves whose gain remains evidence, from the moves that are taken as
            mistakes and those that are banned.
    """

    traffic: Floats
    stuck: Bools
    telling_gains: Callable[[Bools, Bools], Bools]

    @classmethod
    def unknown(cls, n: int) -> Self:
        """Return the behaviour of an expert whose routes are not known."""
        return cls(np.ones(n), np.zeros(n, bool), lambda mistakes, _: np.ones_like(mistakes))


@dataclass(frozen=True, eq=False)
class Moves:
    """What rules are fitted to. With a finite horizon, a row of S is a state at a step.

    Attributes:
        gains: bool (S, A), the moves to explain.
        shown: bool (S, A), the expert's.
        arrivals: (K, S, A), the states that each move is likely to lead to, the likeliest first;
            -1 where there are fewer.
    """

    gains: Bools
    shown: Bools
    arrivals: Ints
    factors: Factors
    states: States
    actions: Numbering

    @cached_property
    def whole_factor(self) -> str:
        """The name of a factor that tells all the states apart, such as the cell of a map."""
        factors = self.factors
        met = factors.codes[(factors.codes >= 0).all(1)]
        for name in factors.names:
            own = met[:, [column.name == name for column in factors.columns]]
            if np.bincount(row_numbers(own), minlength=1).max() == 1:
                return name
        return STATE

    @cached_property
    def state_factors(self) -> Factors:
        """The factors with the whole state and, for a bare number, its digits."""
        factors, period, n = self.factors, self.states.period, len(self.factors.codes)
        if self.whole_factor in factors.names:
            return factors
        if factors.columns or not self.states.observations.is_plain:
            return factors.with_column(Column(STATE, range(n), is_ordered=False), np.arange(n))
        row, action = np.nonzero(self.arrivals[0] >= 0)
        return with_digits(factors, row // period, action, self.arrivals[0, row, action] // period)

    @cached_property
    def votes(self) -> Floats:
        """(S,): 1 for each state in which the expert has a choice to get right.

        An expert that ignores the step repeats a mistake at every step of a finite horizon. So the
        steps of a state in which it does share one vote, as do their gains.
        """
        shape = -1, self.states.period
        acts, gains = np.asarray((self.shown | self.gains).any(1)), np.asarray(self.gains.any(1))
        shown = self.shown.reshape(*shape, self.actions.size)
        is_steady = ((shown == shown.any(1, keepdims=True)).all(2) | ~shown.any(2)).all(1)
        gaining = gains.reshape(shape)
        voting = np.where(gaining.any(1, keepdims=True), gaining, acts.reshape(shape))
        shared = voting / np.maximum(voting.sum(1, keepdims=True), 1)
        return np.where(is_steady[:, None], shared, acts.reshape(shape)).ravel()
