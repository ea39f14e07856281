"""All that is fitted to the episodes: the density, the values, the drift and the rules."""

from collections.abc import Sequence

import numpy as np

from nogo.continuous.episodes import Deviation
from nogo.continuous.fitting.blame import find_rules
from nogo.continuous.fitting.density import Density
from nogo.continuous.fitting.values import Critic
from nogo.continuous.rules import Rule, action_costs
from nogo.continuous.settings import Settings
from nogo.inference.paper import visited_accuracy
from nogo.mdp.arrays import Array

_UPDATES = 600  # of the values in a round; twice as many in the last, whose rules are reported
_SETTLING = 0.4  # of a usual episode: how long the expert may need to recover from a deviation
_FOR_DRIFT, _FOR_ACCURACY = 3_000, 200  # latest episodes: enough for a linear fit, and for a mean


def joined(episodes: Sequence[Deviation], column: str, stride: int = 1) -> Array:
    """One column of all the episodes."""
    return np.concatenate([getattr(episode, column)[::stride] for episode in episodes])


class Fitter:
    """It is also the explorers' `Beliefs`. ``first`` sets the scale of the observations.

    Attributes:
        drift: (A, D + 1, D), each action's linear model of one step's change.
    """

    def __init__(
        self, first: Sequence[Deviation], width: int, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._settings, self._rng, self._counted = settings, rng, 0
        self._density = density = Density(joined(first, "observation"), width, rng)
        self._critic = Critic(density, width, settings["gamma"], settings["hold"], settings["seed"])
        self.rules: list[Rule] = []
        self.drift, self.standard = np.zeros((width, 0, 0)), density.standard

    def fit(self, episodes: Sequence[Deviation], usual: int, *, last: bool) -> None:
        """Learn from all the episodes so far. The expert's usually have ``usual`` decisions."""
        hold, new, self._counted = self._settings["hold"], episodes[self._counted :], len(episodes)
        if new:
            self._density.update(joined(new, "observation", hold), joined(new, "action", hold))
        # A truncated episode's return leans on V, so V is fitted more than once.
        for _ in range(1 if all(episode.terminated[-1] for episode in episodes) else 2):
            self._critic.fit(episodes, _UPDATES * (1 + last))
        settle = hold * max(1, round(_SETTLING * usual))
        advantages = self._critic.advantages(episodes)
        self.rules = find_rules(episodes, advantages, settle, hold, self._rng)
        columns = "observation", "action", "successor"
        seen, actions, after = (joined(episodes[-_FOR_DRIFT:], column) for column in columns)
        inputs, change = np.column_stack([seen, np.ones(len(seen))]), after - seen
        taken = (actions == a for a in range(len(self.drift)))
        self.drift = np.array([np.linalg.lstsq(inputs[rows], change[rows])[0] for rows in taken])

    def uncertainty(self, seen: Array) -> Array:
        """(..., A): the width before it is clipped."""
        return self._density.uncertainty(seen, self._settings["delta"])

    def outlook(self, seen: Array) -> tuple[Array, Array, Array]:
        """(A,) three times: each action's estimated return, its cost and its width."""
        width = self._density.width(seen, self._settings["delta"])
        return self._critic(seen)[1:], action_costs(self.rules, self.drift, seen), width

    def accuracy(self, episodes: Sequence[Deviation]) -> float:
        """ε_k, with the visits of the latest episodes."""
        latest = episodes[-_FOR_ACCURACY:]
        visits = np.concatenate([self._settings["gamma"] ** np.arange(len(e)) for e in latest])
        widths = self._density.width(joined(latest, "observation"), self._settings["delta"])
        taken = widths[np.arange(visits.size), joined(latest, "action")]
        return visited_accuracy(visits / len(latest), taken)
