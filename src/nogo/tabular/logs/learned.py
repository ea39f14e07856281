"""What `nogo.learn` returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.spaces.actions import Spaces
from nogo.spaces.numbering import Numbering
from nogo.storage.metadata import Metadata
from nogo.storage.records import Arrays, Data, deserialise, serialise
from nogo.storage.stored import StoredResult
from nogo.tabular.inference.verdict import Verdict


@dataclass(frozen=True)
class ConstraintEvidence:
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
class Learned(StoredResult):
    """The constraints that explain a log. Nothing here is certified.

    Attributes:
        verdict: (S, A) of `Verdict`. UNDECIDED marks a shortcut that is closed somewhere, perhaps
            here; NO_GAIN a move that no episode needed, which is no evidence either way.
        forbidden_states: bool (S,), the states that no move may aim at.
        possible_states: bool (S,), where the constraints may lie instead.
        demonstrated_states: bool (S,), the states in the log.
        evidence: one `ConstraintEvidence` for each constraint, the strongest first.
        noise: the share of the steps that are still mistakes under the constraints.
        episodes: how many episodes were read.
        about: the log's name and, for a map, its floor.
        rule_breakers: the episodes that break a constraint, as the log names them.

    >>> model = nogo.MDP.from_gymnasium(gym.make("CliffWalking-v1"), gamma=0.95)
    >>> nogo.learn(model, [([36, *range(24, 36), 47], [0, *[1] * 11, 2])]).evidence
    []
    """

    verdict: Ints
    forbidden_states: Bools
    possible_states: Bools
    demonstrated_states: Bools
    evidence: list[ConstraintEvidence]
    noise: float
    episodes: int
    about: Metadata
    rule_breakers: list[str]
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

    def _serialise(self) -> tuple[Data, Arrays]:
        data, arrays = serialise(self, "about")
        return data | {"about": self.about.to_json()}, arrays

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        return deserialise(cls, data, arrays, about=Metadata.from_json(data["about"]))

    def __repr__(self) -> str:
        return f"Learned({len(self.evidence)} constraints from {self.episodes} episodes)"
