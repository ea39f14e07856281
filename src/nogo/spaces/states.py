"""What the rows of a run's tables stand for: states or, with a finite horizon, (state, step)."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from nogo.errors import InputError
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering

_Answer = TypeVar("_Answer")


class States(NamedTuple):
    """Row s·H + t is state s at step t, as in `nogo.mdp.horizon`. With no horizon, H is 1."""

    observations: Numbering | DiscoveredStates
    steps: int | None = None

    @property
    def period(self) -> int:
        """The rows of one state."""
        return self.steps or 1

    @property
    def size(self) -> int:
        """The rows so far."""
        return self.observations.size * self.period

    def element(self, row: int) -> Any:
        """A row's observation."""
        return self.observations.element(row // self.period)

    def name(self, row: int) -> str:
        """A row as its user knows it."""
        state, step = divmod(int(row), self.period)
        return self.observations.name(state) + (f" at step {step}" if self.steps else "")

    def rows(self, state: int | None, step: int | None) -> range:
        """Return the rows of a state at ``step``, or at every step."""
        if self.steps and step is not None:
            if not (isinstance(step, numbers.Integral) and 0 <= step < self.steps):
                raise InputError(
                    f"step is {step!r}, and this result's horizon has the steps 0 to "
                    f"{self.steps - 1}. End episodes there, as with gymnasium.wrappers.TimeLimit."
                )
            return self.rows(state, None)[step : step + 1]
        return range(0) if state is None else range(state * self.period, (state + 1) * self.period)


def common_answer(answers: Iterable[_Answer], otherwise: _Answer) -> _Answer:
    """The one answer that holds at all the steps asked about; ``otherwise`` if there is none."""
    first, *rest = list(answers) or [otherwise]
    if any(answer != first for answer in rest):
        raise InputError("The answer for this observation depends on the step. Give it as step=.")
    return first
