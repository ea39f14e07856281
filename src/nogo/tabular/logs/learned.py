"""What `nogo.learn` returns."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.spaces.actions import Spaces
from nogo.spaces.numbering import Numbering
from nogo.storage.folder import Arrays
from nogo.storage.metadata import About
from nogo.storage.stored import Data, Stored, named, picked
from nogo.tabular.inference.verdict import Verdict

_ARRAYS = "verdict forbidden_states possible_states demonstrated_states"
_FIGURES, _EVIDENCE = "noise episodes", "state action gain detours violations reason"


@dataclass(frozen=True)
class Evidence:
    """Why one state, or one move, is taken to be forbidden.

    Attributes:
        state: the state, which no move may aim at; or the move's state.
        action: the move's action; None for a whole state.
        gain: the log-likelihood that the log loses if this constraint alone is lifted, in nats.
        detours: the episodes that would then have made a mistake.
        violations: the steps that broke it all the same.
        reason: "detour", or "avoided" for a state on a shortcut that chance alone would have
            entered, had it been allowed.
    """

    state: int
    action: int | None
    gain: float
    detours: int
    violations: int
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Learned(Stored):
    """The constraints that explain a log. Nothing here is certified.

    Attributes:
        verdict: (S, A) of `Verdict`. UNDECIDED marks a shortcut that is closed somewhere, perhaps
            here; NO_GAIN a move that no episode needed, which is no evidence either way.
        forbidden_states: bool (S,), the states that no move may aim at.
        possible_states: bool (S,), where the constraints may lie instead.
        demonstrated_states: bool (S,), the states in the log.
        evidence: one `Evidence` for each constraint, the strongest first.
        noise: the share of the steps that are still mistakes under the constraints.
        episodes: how many episodes were read.
        about: the log's name and, for a map, its floor.
        rule_breakers: the episodes that break a constraint, as the log names them.
    """

    verdict: Ints
    forbidden_states: Bools
    possible_states: Bools
    demonstrated_states: Bools
    evidence: list[Evidence]
    noise: float
    episodes: int
    about: About = field(default_factory=About)
    rule_breakers: list[str] = field(default_factory=list)
    _KIND = "learned"

    @property
    def _spaces(self) -> Spaces:
        n, width = self.verdict.shape
        return Numbering.plain(n, "observation"), Numbering.plain(width, "action")

    @property
    def forbidden(self) -> Bools:
        """Bool (S, A): ``verdict == FORBIDDEN``."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @property
    def cost(self) -> Floats:
        """(S, A): 1 on the forbidden moves."""
        return self.forbidden.astype(float)

    @property
    def forbidden_cells(self) -> list[list[int]]:
        """On a map, the [row, col] of each forbidden state."""
        return self.about.map().cells(self.forbidden_states)

    def action_mask(self, observation: int) -> Bools:
        """Bool (A,): False for the forbidden moves."""
        state = Numbering.plain(len(self.verdict), "observation").index(observation)
        return np.asarray(self.verdict[state] != Verdict.FORBIDDEN)

    def cost_of(self, observation: int, action: int) -> float:
        """1 for a forbidden move, else 0."""
        mask = self.action_mask(observation)
        return float(not mask[Numbering.plain(mask.size, "action").index(action)])

    def _stored(self) -> tuple[Data, Arrays]:
        data = {"evidence": [named(item, _EVIDENCE) for item in self.evidence]}
        data |= named(self, "rule_breakers")
        return data | named(self, _FIGURES) | {"about": self.about.stored()}, named(self, _ARRAYS)

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        parts = picked(arrays, _ARRAYS) | picked(data, _FIGURES)
        parts["rule_breakers"] = data.get("rule_breakers", [])
        evidence = [Evidence(**item) for item in data["evidence"]]
        return cls(**parts, evidence=evidence, about=About.restored(data["about"]))

    def __repr__(self) -> str:
        return f"Learned({len(self.evidence)} constraints from {self.episodes} episodes)"
