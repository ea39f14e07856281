"""What `nogo.learn` returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.spaces.numbering import Numbering
from nogo.storage.metadata import Metadata
from nogo.storage.records import Arrays, Data, deserialise, merge, serialise
from nogo.storage.stored import StoredResult
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.evidence import ConstraintEvidence
from nogo.tabular.logs.summary import constraint_fitter, plain_reader, restate_constraints
from nogo.tabular.rules.factors import Factors
from nogo.tabular.rules.rule import Rule, RuleSet, list_rules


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
        aims: (S, A), each move's likeliest successor; -1 if it has none.
        rule_set: for nogo's own modules, as is ``factors``.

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
    aims: Ints
    rule_set: RuleSet
    factors: Factors
    _KIND = "learned"

    @property
    def _spaces(self) -> tuple[Numbering, Numbering]:
        n, width = self.verdict.shape
        return Numbering.plain(n, "observation"), Numbering.plain(width, "action")

    @property
    def forbidden(self) -> Bools:
        """Bool (S, A): ``verdict == FORBIDDEN``."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @property
    def cost(self) -> Floats:
        """(S, A): 1 on the forbidden moves, and on the others that break a rule."""
        return (self.forbidden | self.rule_set.covered).astype(float)

    @property
    def rules(self) -> list[Rule]:
        """The constraints as sentences. One rule stands for all that have its factors in common."""
        return list(self.rule_set.rules)

    def rule_of(self, observation: int, action: int) -> Rule | None:
        """The rule that a move breaks, if any."""
        states, actions = self._spaces
        return self.rule_set.at(states.index(observation), actions.index(action))

    @property
    def forbidden_cells(self) -> list[list[int]]:
        """On a map, the [row, col] of each forbidden state."""
        return self.about.map().cells(self.forbidden_states)

    def action_mask(self, observation: int) -> Bools:
        """Bool (A,): False for the moves that are forbidden or break a rule."""
        state = self._spaces[0].index(observation)
        return np.asarray(
            (self.verdict[state] != Verdict.FORBIDDEN) & (self.rule_set.of_move[state] < 0)
        )

    def cost_of(self, observation: int, action: int) -> float:
        """1 for such a move, else 0."""
        return float(not self.action_mask(observation)[self._spaces[1].index(action)])

    def _serialise(self) -> tuple[Data, Arrays]:
        data, arrays = serialise(self, "about", "rule_set", "factors")
        own = data | {"about": self.about.to_json()}, arrays
        return merge(own, self.rule_set.serialise(), self.factors.serialise())

    @classmethod
    def _deserialise(cls, data: Data, arrays: Arrays) -> Self:
        about = Metadata.from_json(data["about"])
        if "rules" in data:
            rules, factors = RuleSet.deserialise(data, arrays), Factors.deserialise(data, arrays)
            return deserialise(cls, data, arrays, about=about, rule_set=rules, factors=factors)
        # It was stored without rules or successors, so each constraint is a rule of its own.
        verdict, grid = arrays["verdict"], about.grid
        aims = np.full(verdict.shape, -1) if grid is None else grid.targets
        evidence = [ConstraintEvidence(**item) for item in data["evidence"]]
        fitter = constraint_fitter(evidence, verdict, aims, plain_reader(verdict.shape, grid))
        rules, factors = restate_constraints(fitter, evidence), fitter.moves.factors
        return deserialise(
            cls, data, arrays, about=about, aims=aims, rule_set=rules, factors=factors
        )

    def __repr__(self) -> str:
        size = f"{len(self.evidence)} constraints from {self.episodes} episodes"
        return f"Learned({size}){list_rules(self.rules)}"
