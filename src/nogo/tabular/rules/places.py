"""Constraints on places, which tell a rule from an expert's mistake by a binomial test.

A place that the expert enters is allowed, so a gain that leads there is a mistake. The rate of
those mistakes says how many gains chance would send to any other place.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtrc

from nogo.mdp.arrays import Bools, Ints, pad_rows

_BY_CHANCE = 0.1  # the most chance that mistakes alone would make so many gains lead to a place
GAINS_FOR_A_LAPSE = 4  # a trained expert breaks its rule now and then, but far less than it obeys


class Places(NamedTuple):
    """The places met so far, and (S,): the number of each state's; -1 where it is not known."""

    values: list[Hashable]
    of_state: Ints

    def add_states(self, states: Ints, place_of: Callable[[int], Hashable]) -> Self:
        """Look up the places of those ``states`` that have none yet."""
        if not (new := np.unique(states[self.of_state[states] < 0]).tolist()):
            return self
        numbers, of_state = {value: n for n, value in enumerate(self.values)}, self.of_state.copy()
        of_state[new] = [numbers.setdefault(place_of(state), len(numbers)) for state in new]
        return type(self)(list(numbers), of_state)

    def grow(self, n: int) -> Self:
        """Add further states, up to ``n``, whose places are not known."""
        return self._replace(of_state=pad_rows(self.of_state, n, -1))

    def entered_by(self, aims: Ints) -> Ints:
        """(S, A): the place that each move enters from outside; -1 for none."""
        there = np.where(aims >= 0, self.of_state[aims], -1)
        return np.where(there != self.of_state[:, None], there, -1)


class PlaceVerdicts(NamedTuple):
    """What places make of the gains.

    Attributes:
        forbidden: the numbers of the places that may not be entered.
        weak: those that the expert avoids at a loss, though its mistakes could explain that.
        excused: bool (S, A), the moves that enter neither kind nor any other uncleared place.
    """

    forbidden: Ints
    weak: Ints
    excused: Bools

    def without_mistakes(self) -> Self:
        """Return the verdicts for an expert who is declared optimal."""
        return type(self)(
            np.union1d(self.forbidden, self.weak), self.weak[:0], self.excused & False
        )


def judge_places(
    places: Places, aims: Ints, legal: Bools, judged: Bools, gaining: Bools
) -> PlaceVerdicts:
    """Judge each place by the expert's moves, the other moves and the gains that enter it."""
    there = places.entered_by(aims)
    visits, tries, gains = (
        np.bincount(there[moves & (there >= 0)], minlength=len(places.values))
        for moves in (legal, judged, gaining)
    )
    cleared = (visits > 0) & (gains <= GAINS_FOR_A_LAPSE * visits)
    excused = np.append(cleared, True)[there] & (aims >= 0)
    rate = (gaining & excused).sum() / max((judged & excused).sum(), 1)
    shunned = ~cleared & (gains > 0)
    clear = bdtrc(gains - 1, tries, rate) <= _BY_CHANCE
    return PlaceVerdicts(np.flatnonzero(shunned & clear), np.flatnonzero(shunned & ~clear), excused)
