"""A rule: a region of observations, perhaps with a range of actions.

A rule's *coordinates* are those of the flattened observation, then the user's features, and then
the numbers of a Box action. A rule that names no action forbids arriving in its region; one that
does forbids taking such an action there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

import numpy as np

from nogo.continuous.coordinates import Coordinates
from nogo.mdp.arrays import Array, Bools

Limits = list[float | None]


class Slab(TypedDict):
    """``low`` ≤ the weighted sum of the coordinates ``axes`` ≤ ``high``."""

    axes: list[int]
    weights: list[float]
    low: float | None
    high: float | None


class Ellipse(TypedDict):
    """The inside, or the ``outside``, of an ellipse whose half-axes are the vectors ``arms``."""

    axes: list[int]
    centre: list[float]
    arms: list[list[float]]
    outside: bool


class Distance(TypedDict):
    """The point ``axes`` is within ``radius`` of the point ``others``, or ``outside`` that."""

    axes: list[int]
    others: list[int]
    radius: float
    outside: bool


def _between(values: Array, limits: Array) -> Bools:
    return np.asarray(~((values < limits[0]) | (values > limits[1])))  # NaN excludes nothing


@dataclass(frozen=True)
class Rule:
    """What is forbidden is where all of its parts hold. None stands for no limit.

    Attributes:
        low: the lower limit of each coordinate of the observation, and of each feature. With
            slabs or an ellipse, this and ``high`` are the box round the region.
        high: the upper limits.
        gain: by how much the best challenger or deviations beat the expert when they break the
            rule, on episodes that it was not fitted to.
        threshold: what that had to pass: the same for those that keep it, plus the noise.
        deviations: how many of those episodes passed the threshold.
        slabs: limits on linear forms of the coordinates.
        ellipse: a disc, a ball or an ellipse. On one coordinate it is an interval.
        actions: the numbers of the finite actions that it is about.
        action_low: the lower limit of each number of a Box action.
        action_high: the upper limits.
        text: the rule as a person reads it.
        price: what breaking it earns beyond the best that keeps it.
        price_error: the noise in that.
        crossings: how many of the expert's own episodes break it, and how many there are.
        doubt: why a suspect is no rule; or, of a rule, that no simulator tested it.
        distance: a limit on the distance between two groups of coordinates.

    >>> Rule([None, 0.5], [None, None]).holds(np.array([[9, 0.4], [9, 0.6]]))
    array([False,  True])
    """

    low: Limits
    high: Limits
    gain: float = 0.0
    threshold: float = 0.0
    deviations: int = 0
    slabs: list[Slab] = field(default_factory=list)
    ellipse: Ellipse | None = None
    actions: list[int] | None = None
    action_low: Limits | None = None
    action_high: Limits | None = None
    text: str = ""
    price: float | None = None
    price_error: float | None = None
    crossings: list[int] | None = None
    doubt: str | None = None
    distance: Distance | None = None

    @property
    def on_action(self) -> bool:
        """Whether it depends on the action."""
        return self.actions is not None or self.action_low is not None

    @cached_property
    def _limits(self) -> Array:
        sides = (self.low, self.action_low), (self.high, self.action_high)
        return np.array([[*own, *(more or [])] for own, more in sides], float)

    @cached_property
    def _limited(self) -> Array:
        return np.flatnonzero(~np.isnan(self._limits).all(0))

    @cached_property
    def axes(self) -> list[int]:
        """The coordinates that it depends on."""
        parts = [*self.slabs, *([self.ellipse] if self.ellipse else [])]
        apart = [*self.distance["axes"], *self.distance["others"]] if self.distance else []
        return sorted({*self._limited.tolist(), *apart, *(a for p in parts for a in p["axes"])})

    def holds(self, observations: Array, actions: Array | None = None) -> Array:
        """Whether each of (..., D) observations, with its features, is forbidden.

        A rule on the action needs ``actions``: (...) numbers of finite ones, or (..., A) rows.
        Without them it forbids nothing.
        """
        rows, inside = np.asarray(observations), np.True_
        if self.on_action and actions is None:
            return np.zeros(rows.shape[:-1], bool)
        if self.actions is not None:
            inside = np.isin(np.asarray(actions), self.actions)  # type: ignore[assignment]
        elif self.on_action:
            rows = np.concatenate([rows, np.asarray(actions)], axis=-1)
        tests = [_between(rows[..., self._limited], self._limits[:, self._limited]).all(-1)]
        for slab in self.slabs:
            limits = np.array([slab["low"], slab["high"]], float)
            tests.append(_between(rows[..., slab["axes"]] @ slab["weights"], limits))
        if (oval := self.ellipse) is not None:
            along = (rows[..., oval["axes"]] - oval["centre"]) @ np.linalg.inv(oval["arms"])
            tests.append(((along**2).sum(-1) <= 1) != oval["outside"])
        if (apart := self.distance) is not None:
            length = np.linalg.norm(rows[..., apart["axes"]] - rows[..., apart["others"]], axis=-1)
            tests.append((length <= apart["radius"]) != apart["outside"])
        return np.all(tests, axis=0) & inside

    def broken(self, rows: Array) -> Bools:
        """Whether each row of `Coordinates.table` is forbidden."""
        seen, taken = np.split(rows, [len(self.low)], axis=-1)
        if not self.on_action:
            return self.holds(seen)
        known = ~np.isnan(taken[..., 0])
        return known & self.holds(seen, taken if self.actions is None else taken[..., 0])

    def __str__(self) -> str:
        return self.text or repr(self)


@dataclass(frozen=True, eq=False)
class RuleCost:
    """Whether steps break any of ``rules``. It computes the features that those need."""

    rules: Sequence[Rule]
    coordinates: Coordinates

    def __call__(self, before: Array, actions: Array | None, after: Array) -> Bools:
        """For (..., D) observations before and after each step."""
        found = np.zeros(after.shape[:-1], bool)
        for rule in self.rules:
            rows = self.coordinates.extended(before if rule.on_action else after, rule.axes)
            found |= rule.holds(rows, actions)
        return found
