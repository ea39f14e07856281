"""Find the region that is worth most, less a price for what a reader must take in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import differential_evolution

from nogo.continuous.rules import shapes
from nogo.continuous.rules.evidence import Evidence
from nogo.continuous.rules.screening import Lead
from nogo.continuous.rules.shapes import Family, Shape
from nogo.mdp.arrays import Array, Floats

_AXIS_PRICE = 0.04  # of the gain: more than a useless coordinate catches by luck
_NUMBER_PRICE = 0.006  # for each parameter: it only decides between shapes that fit alike
_LEADS = (3, 2, 1)  # that are searched, on one, two and three coordinates
_BEHIND = 0.3  # a lead that is so far behind the best is not searched
_POPULATION, _GENERATIONS = 36, 60  # of the search: enough for its seven parameters at most
_ALIKE = 10.0  # spreads within this factor may be of one unit, as a disc needs
_FAR = 50.0  # spreads: the bound on any parameter


@dataclass(frozen=True, eq=False)
class Region:
    """A shape on ``axes``, and its worth after the price of its size in words."""

    axes: tuple[int, ...]
    shape: Shape
    worth: float

    def distance(self, evidence: Evidence) -> Floats:
        """How far each step is outside; infinite where that is unknown."""
        return np.nan_to_num(self.shape.distance(_padded(evidence, self.axes)), nan=np.inf)


def _price(evidence: Evidence, axes: tuple[int, ...], sides: int = 1) -> float:
    return evidence.caution * _AXIS_PRICE * len(axes) + evidence.echoes.price(axes, sides)


def _padded(evidence: Evidence, axes: tuple[int, ...]) -> Array:
    return np.pad(evidence.points(axes), ((0, 3 - len(axes)), (0, 0)))


@dataclass(frozen=True, eq=False)
class _Search:
    evidence: Evidence
    axes: tuple[int, ...]
    family: Family

    @cached_property
    def _steps(self) -> tuple[Array, ...]:
        evidence, axes = self.evidence, self.axes
        touch = evidence.touches(axes)
        return _padded(evidence, axes), evidence.run, touch, evidence.filling, evidence.worth

    def _shapes(self, numbers: Floats) -> Shape:
        return self.family.shapes(numbers, self.evidence.spread[list(self.axes)])

    def _worths(self, many: Shape) -> Floats:
        parts = many.frame, many.origin, many.limits, many.units
        frames, origins, limits, units = (part.astype("f4") for part in parts)
        return shapes.worths(frames, origins, limits, units, many.rounded, *self._steps)

    def _priced(self, shape: Shape) -> Region:
        sides, own = np.isfinite(shape.limits).sum(1), self.family.parameters
        numbers = sides.sum() if own is None else own + sides[2]
        price = _price(self.evidence, self.axes, sides[0])
        price += self.evidence.caution * _NUMBER_PRICE * numbers
        return Region(self.axes, shape, float(self._worths(shape[None])[0] - price))

    def _opened(self, region: Region) -> Region:
        """Without the sides of a box, or of a third coordinate's range, that do not pay."""
        for row in range(0 if self.family.parameters is None else 2, len(self.axes)):
            for side, far in enumerate((-np.inf, np.inf)):
                limits = region.shape.limits.copy()
                limits[row, side] = far
                if np.isfinite(limits[row]).any():  # fewer coordinates are another lead's business
                    wider = self._priced(replace(region.shape, limits=limits))
                    region = max(wider, region, key=lambda option: option.worth)
        return region

    def best(self, guesses: Floats, rng: np.random.Generator) -> tuple[Region, Floats]:
        """And its parameters."""
        first = np.clip(guesses, -_FAR, _FAR)
        found = differential_evolution(
            lambda numbers: -self._worths(self._shapes(numbers.T)),
            [(-_FAR, _FAR)] * first.shape[1],
            strategy="randtobest1bin",
            maxiter=_GENERATIONS,
            init=first,
            tol=0,
            atol=_NUMBER_PRICE / 10,
            recombination=0.9,
            polish=False,
            updating="deferred",
            vectorized=True,
            rng=rng,
        )
        return self._opened(self._priced(self._shapes(found.x[None])[0])), found.x


def _families(evidence: Evidence, lead: Lead, finite: bool) -> Iterator[tuple[Family, list[int]]]:
    """Each that suits the lead, with the order in which it takes the lead's coordinates."""
    axes = np.array(lead.axes)
    ordered = (axes < evidence.size) | (not finite)

    def alike(which: list[int]) -> bool:
        return bool(np.ptp(np.log(evidence.spread[axes[which]])) < np.log(_ALIKE))

    yield shapes.BOX, list(range(axes.size))
    if axes.size == 2 and ordered.all():
        flat = [shapes.HALF_PLANE, shapes.ELLIPSE, shapes.WALL, shapes.BEYOND_ELLIPSE]
        for family in flat + [shapes.DISC, shapes.BEYOND_DISC] * alike([0, 1]):
            yield family, [0, 1]
    elif axes.size == 3:
        if ordered.all():
            yield shapes.BALL if alike([0, 1, 2]) else shapes.ELLIPSOID, [0, 1, 2]
        for order in ([0, 1, 2], [0, 2, 1], [1, 2, 0])[: 1 if evidence.on_action(lead.axes) else 3]:
            yield shapes.gated(shapes.DISC if alike(order[:2]) else shapes.ELLIPSE), order
            yield shapes.gated(shapes.HALF_PLANE), order


def best_region(
    evidence: Evidence, leads: tuple[list[Lead], ...], finite: bool, rng: np.random.Generator
) -> Region | None:
    """The best of all shapes on the best ``leads``. The actions may be ``finite``."""

    def promise(lead: Lead) -> float:
        return lead.worth - _price(evidence, lead.axes)

    ranked = (sorted(some, key=promise, reverse=True) for some in leads)
    tried = [lead for some, most in zip(ranked, _LEADS, strict=False) for lead in some[:most]]
    found, oblongs = [], []
    for lead in tried:
        fewer = [promise(other) for other in tried if len(other.axes) < len(lead.axes)]
        needless = len(lead.axes) == 3 and promise(lead) <= max(fewer, default=-np.inf)
        if not needless and promise(lead) >= max(map(promise, tried)) - _BEHIND:
            for family, order in _families(evidence, lead, finite):
                axes = tuple(lead.axes[i] for i in order)
                guesses = family.guesses(lead.box[:, order], rng, _POPULATION)
                region, numbers = _Search(evidence, axes, family).best(guesses, rng)
                found.append(region)
                oblongs += [(region, numbers)] * (family in shapes.OBLONGS)
    # A thin, slanting shape is easily missed, so each kind goes on from the best of either.
    for region, numbers in sorted(oblongs, key=lambda pair: -pair[0].worth)[:1]:
        if region.worth >= max(other.worth for other in found) - _BEHIND:
            for family in shapes.OBLONGS:
                guesses = shapes.near_oblong(numbers, rng, _POPULATION)
                found.append(_Search(evidence, region.axes, family).best(guesses, rng)[0])
    return max(found, key=lambda region: region.worth, default=None)
