"""Read the factors of states from a user's function, a map, a layout or the observation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Ints
from nogo.mdp.layouts import FactorsOf, Layout
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.grid import Grid
from nogo.spaces.numbering import Numbering
from nogo.spaces.states import States
from nogo.tabular.rules.factors import STATE, STEP, Factors, parts_of
from nogo.tabular.rules.place_values import as_hashable
from nogo.tabular.rules.rule import is_action

_CURE = "Make it return a dict from names to numbers, text or tuples, such as {'speed': 2}."


@dataclass(eq=False)
class FactorReader:
    """Gives the factors of a problem's states, and calls a function once for each state."""

    states: States
    actions: Numbering
    grid: Grid | None = None
    layout: Layout = field(default_factory=Layout)
    given: FactorsOf | None = None  # the user's function, which goes before all else
    _read: dict[int, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.given is not None and not callable(self.given):
            raise InputError(
                f"factors is {self.given!r}. Give a function of the observation. {_CURE}"
            )

    def _is_taken(self, name: str) -> bool:
        return is_action(name) or name in (STATE, STEP)

    def _call(self, function: FactorsOf, state: int) -> dict[str, Any]:
        answer: Any = function(observation := self.states.observations.element(state))
        said = f"For observation {observation!r}, factors returned {answer!r}."
        if not isinstance(answer, Mapping):
            raise InputError(f"{said} {_CURE}")
        own = {
            str(name): as_hashable(value, observation, "factors") for name, value in answer.items()
        }
        if own.keys() != (first := next(iter(self._read.values()), own)).keys():
            raise InputError(f"{said} Give every state the same factors: {', '.join(first)}.")
        if taken := [name for name in own if self._is_taken(name)]:
            raise InputError(f"{said} nogo adds the factor {taken[0]!r} itself. Rename yours.")
        return own

    def meet(self, rows: Ints) -> None:
        """Call the user's function on these states now, so that a fault in it shows early."""
        if self.given is not None:
            self._values(self.given, np.unique(rows // self.states.period))

    def _values(self, function: FactorsOf, states: Ints) -> list[dict[str, Any]]:
        for state in states.tolist():
            if state not in self._read:
                self._read[state] = self._call(function, state)
        return [self._read[state] for state in states.tolist()]

    def table(self, n: int, rows: Ints) -> Factors:
        """Return a table for ``n`` rows of a run, in which the states of ``rows`` are filled in."""
        space, period = self.states.observations, self.states.period
        states, function = np.unique(rows // period), self.given or self.layout.factors
        if self.grid is not None and self.given is None:
            return Factors.of_cells(*self.grid.free.shape)
        if not states.size or (function is None and space.is_plain):
            values: Mapping[str, Any] = {}
        elif function is not None:
            read = self._values(function, states)
            values = {name: [own[name] for own in read] for name in read[0]}
        elif isinstance(space, DiscoveredStates) and space.is_coarse:
            values = parts_of("part", list(map(space.value, states.tolist())))
        else:
            values = parts_of("observation", list(map(space.element, states.tolist())))
        if self.given is None:  # an observation may have parts under the names that nogo adds
            values = {
                f"its {name}" if self._is_taken(name) else name: own for name, own in values.items()
            }
        return replace(Factors.of(n // period, states, values), actions=list(self.layout.actions))
