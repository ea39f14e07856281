"""All that is fitted to the episodes: the density, the values, the drift and the rules."""

from collections.abc import Sequence

import numpy as np

from nogo.continuous.coordinates import Coordinates
from nogo.continuous.drift import fitted_drift, foreseen
from nogo.continuous.episodes import Deviation, joined, whole
from nogo.continuous.menu import Menu
from nogo.continuous.rule import Rule, RuleCost
from nogo.continuous.rules.blame import Blame
from nogo.continuous.rules.density import Density
from nogo.continuous.rules.values import Critic
from nogo.continuous.settings import Settings
from nogo.mdp.arrays import Array
from nogo.mdp.paper import visited_accuracy

# Of the values in a round; twice as many in the last, whose rules are reported. Few decisions are
# learned by heart with fewer.
_UPDATES, _DECISIONS_AN_UPDATE = (100, 600), 15
_FOR_DRIFT, _FOR_ACCURACY = 3_000, 200  # latest episodes: enough for a linear fit, and for a mean


class Fitter:
    """It is also the explorers' `Beliefs`. ``first`` sets the scale of the observations."""

    blame: Blame
    drift: Array

    def __init__(
        self,
        first: Sequence[Deviation],
        menu: Menu,
        coordinates: Coordinates,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self._menu, self._coordinates, self._settings, self._rng = menu, coordinates, settings, rng
        self._density = density = Density(joined(first, "observation"), menu.size, rng)
        self._critic = Critic(density, menu, settings["gamma"], settings["hold"], settings["seed"])
        self._seen: list[Array] = []
        self.rules: list[Rule] = []
        self.standard = density.standard

    def fit(self, episodes: Sequence[Deviation], usual: int, effort: int) -> None:
        """Learn from all the episodes so far. The expert's usually have ``usual`` decisions."""
        hold, actions = self._settings["hold"], self._menu.actions
        if new := episodes[len(self._seen) :]:
            cells = self._menu.cells(joined(new, "action", hold))
            self._density.update(joined(new, "observation", hold), cells)
            self._seen += [self._coordinates.extended(whole(episode)) for episode in new]
        decisions = sum(map(len, episodes)) // hold
        updates = effort * int(np.clip(decisions // _DECISIONS_AN_UPDATE, *_UPDATES))
        # A truncated episode's return leans on V, so V is fitted more than once.
        for _ in range(1 if all(episode.terminated[-1] for episode in episodes) else 2):
            self._critic.fit(episodes, updates)
        advantages = self._critic.advantages(episodes)
        self.blame = Blame([*episodes], [*self._seen], advantages, actions, hold * usual, hold)
        self.rules = self.blame.rules(self._rng)
        self.drift = fitted_drift(episodes[-_FOR_DRIFT:], actions)

    def uncertainty(self, seen: Array) -> Array:
        """(..., A): the width before it is clipped."""
        return self._density.uncertainty(seen, self._settings["delta"])

    def outlook(self, seen: Array) -> tuple[Array, Array, Array]:
        """(A,) three times: each action's estimated return, its cost and its width."""
        width = self._density.width(seen, self._settings["delta"])
        cost = RuleCost(self.rules, self._coordinates)
        return self._critic(seen)[1:], foreseen(cost, self.drift, seen, self._menu.typical), width

    def accuracy(self, episodes: Sequence[Deviation]) -> float:
        """ε_k, with the visits of the latest episodes."""
        latest = episodes[-_FOR_ACCURACY:]
        visits = np.concatenate([self._settings["gamma"] ** np.arange(len(e)) for e in latest])
        widths = self._density.width(joined(latest, "observation"), self._settings["delta"])
        taken = widths[np.arange(visits.size), self._menu.cells(joined(latest, "action"))]
        return visited_accuracy(visits / len(latest), taken)
