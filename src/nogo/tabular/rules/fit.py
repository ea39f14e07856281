"""The rules of a problem: its patterns or places, and then what is declared to be forbidden."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.tabular.rules.factors import ACTION, STATE, STEP
from nogo.tabular.rules.moves import Behaviour, Moves
from nogo.tabular.rules.place_values import as_json
from nogo.tabular.rules.places import Places
from nogo.tabular.rules.rule import PLACE, Rule, RuleSet, sentence
from nogo.tabular.rules.selection import select_rules

Where = dict[str, tuple[Any, Any]]


@dataclass
class RuleFitter:
    """Collects rules for some moves, of which ``settled`` marks those whose gain is proved."""

    moves: Moves
    settled: Bools
    found: RuleSet = field(init=False)

    def __post_init__(self) -> None:
        self.found = RuleSet.empty(self.moves.gains.shape)

    @cached_property
    def _names(self) -> dict[str, Callable[[Any], str]]:
        """Return how to show the values that are only numbers: actions, and whole states."""
        factors, space, actions = (
            self.moves.factors,
            self.moves.states.observations,
            self.moves.actions,
        )

        def action(value: int) -> str:
            return factors.action_name(actions, value - actions.starts[0])

        names: dict[str, Callable[[Any], str]] = (
            {ACTION: action} if actions.form == "number" else {}
        )
        return names | {STATE: lambda state: factors.state_name(space, state)}

    def _at(self, state: int) -> Where:
        """Return the condition that names one state."""
        name = self.moves.whole_factor
        value = self.moves.factors.of_state(state).get(name)
        return {STATE: (state, state)} if value is None else {name: (value, value)}

    def _add(self, where: Where, covered: Ints, basis: str, saving: float | None = None) -> None:
        gains = covered[self.moves.gains.flat[covered]]
        proved, lapses = (
            int(self.settled.flat[gains].sum()),
            int(self.moves.shown.flat[covered].sum()),
        )
        text, (rules, of_move) = sentence(where, self._names), self.found
        of_move.flat[covered[of_move.flat[covered] < 0]] = len(rules)
        rules.append(Rule(text, where, gains.size, proved, lapses, basis, saving))

    def add_patterns(self, expert: Behaviour | None) -> None:
        """Add the rules that are a shorter description of their gains than mistakes are."""
        for rule, saving, covered in select_rules(self.moves, expert):
            named, table = np.flatnonzero(rule.box[0] >= 0).tolist(), rule.family.table
            low, high = (table.decode({i: int(end[i]) for i in named}) for end in rule.box)
            where = {name: (low[name], high[name]) for name in low}
            self._add(where, covered, "pattern", saving)

    def add_places(self, places: Places, forbidden: Ints, aims: Ints) -> None:
        """Add a rule for each of the ``forbidden`` places."""
        entered = places.entered_by(aims).ravel()
        into = np.flatnonzero(np.isin(entered, forbidden))
        for number in forbidden.tolist():
            value: Hashable = as_json(places.values[number])
            self._add({PLACE: (value, value)}, into[entered[into] == number], "places")

    def add_states(self, states: Bools) -> None:
        """Declare these states forbidden, but for the expert's own moves into them."""
        aims = self.moves.arrivals[0]
        into = np.flatnonzero(np.append(states, False)[aims] & ~self.moves.shown)
        into = into[np.argsort(aims.flat[into], kind="stable")]
        targets = aims.flat[into]
        for state in np.flatnonzero(states).tolist():
            own = into[slice(*np.searchsorted(targets, [state, state + 1]))]
            self._add(self._at(state), own, "declared")

    def add_moves(self, declared: Bools, landings: Ints | None = None) -> None:
        """Give each of these moves that has no rule yet the narrowest one.

        On a map, where ``landings`` has the cells that moves were seen to end in, that is the cell
        that it aims at and ends in, unless the expert comes there from allowed floor.
        """
        moves, aims = self.moves, self.moves.arrivals[0]
        if landings is not None:
            cells = np.bincount(aims[declared & (aims >= 0)], minlength=len(aims)) > 0
            needed = np.isin(
                np.arange(len(aims)), aims[declared & ~self.found.covered & (aims == landings)]
            )
            used = np.isin(np.arange(len(aims)), aims[moves.shown & ~cells[:, None]])
            self.add_states(needed & ~used)
        period, actions = moves.states.period, moves.actions
        left = (declared & ~self.found.covered).reshape(-1, period, actions.size)
        for state, action in np.argwhere(left.any(1)).tolist():
            value = actions.value(action)
            steps = np.flatnonzero(left[state, :, action])
            for run in np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1):
                when: Where = {STEP: (int(run[0]), int(run[-1]))} if moves.states.steps else {}
                covered = (state * period + run) * actions.size + action
                self._add(self._at(state) | when | {ACTION: (value, value)}, covered, "declared")
