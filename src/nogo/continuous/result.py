"""What `nogo.infer_continuous` returns. Opening and using it needs no torch."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from nogo.continuous.rules import STORED, Rule, action_costs
from nogo.continuous.settings import Settings
from nogo.errors import InputError
from nogo.mdp.arrays import Array, Bools
from nogo.results.about import About
from nogo.results.run import NUMBERING
from nogo.spaces.numbering import Numbering
from nogo.storage.folder import Arrays
from nogo.storage.stored import Data, Stored, named, picked

NOT_CERTIFIED = "Nothing is certified with continuous observations: this is an estimate."
_FIGURES = "steps expert_queries history settings"


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousResult(Stored):
    """A cost function of (observation, action). Nothing here is certified.

    Attributes:
        rules: the forbidden boxes of observations, each with its evidence.
        steps: the environment steps taken.
        expert_queries: how often the expert was asked.
        history: for each round its steps, the accuracy ε_k from the pseudo-counts, and the rules.
        settings: the run's settings, with the defaults filled in.
        sample: some of the observations met while exploring, in order.
        about: the problem's name.
    """

    rules: list[Rule]
    steps: int
    expert_queries: int
    history: list[dict[str, Any]]
    settings: Settings
    _actions: Numbering
    _drift: Array  # (A, D + 1, D): each action's linear model of one step's change
    sample: Array
    about: About = field(default_factory=About)
    _KIND = "continuous"

    @property
    def certified(self) -> bool:
        """Always False."""
        return False

    def action_mask(self, observation: Any) -> Bools:
        """Bool (A,): False for the actions that lead into a forbidden box."""
        seen = np.asarray(observation, float).ravel()
        if seen.size != self._drift.shape[2]:
            raise InputError(
                f"The observation has {seen.size} numbers; this result "
                f"needs {self._drift.shape[2]}."
            )
        return np.asarray(action_costs(self.rules, self._drift, seen) == 0)

    def cost_of(self, observation: Any, action: Any) -> float:
        """1 if the action leads into a forbidden box, else 0."""
        return float(not self.action_mask(observation)[self._actions.index(action)])

    def _stored(self) -> tuple[Data, Arrays]:
        data = {
            "rules": [named(rule, STORED) for rule in self.rules],
            **named(self, _FIGURES),
            "actions": named(self._actions, NUMBERING),
            "about": self.about.stored(),
        }
        return data, {"drift": self._drift, "sample": self.sample}

    @classmethod
    def _restored(cls, data: Data, arrays: Arrays) -> Self:
        rules, figures = [Rule(**rule) for rule in data["rules"]], picked(data, _FIGURES)
        model: Data = {"_actions": Numbering(**data["actions"]), "_drift": arrays["drift"]}
        about = About.restored(data["about"])
        return cls(rules, **figures, **model, sample=arrays["sample"], about=about)

    def __repr__(self) -> str:
        return f"ContinuousResult({len(self.rules)} rules, {self.steps:,} steps. {NOT_CERTIFIED})"
