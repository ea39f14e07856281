"""The candidates. Each is a number f of a step, and its rule forbids f < some limit.

A *form* is a family of such numbers on given coordinates. Its parameters are in standard units.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from nogo.continuous.rule import Distance, Ellipse, Limits, Rule, Slab
from nogo.continuous.rules.evidence import Evidence
from nogo.mdp.arrays import Array, Bools, Floats, Ints

_ONE_UNIT = 10  # coordinates whose spreads differ by a larger factor make no sum or distance
_QUICKER = 10  # times, to score a form with no parameters than a first population
_RELATED = 32  # coordinates at most in relations, as pairs of pairs grow with the fourth power
_BINS = 8  # along each coordinate, to see which pairs set the bags apart


class Measure(Enum):
    """What f is. A distance is in the user's units, and is negated to forbid what is far."""

    SUM = auto()  # of coordinates with signs
    LINEAR = auto()
    NORM = auto()  # the distance from the origin, or from the coordinates ``others``
    POINT = auto()  # the distance from a point
    ELLIPSE = auto()  # the Mahalanobis distance from a point
    WALL = auto()  # the same with the larger of the two parts, so that the region is a rectangle


_OBLONG = (Measure.ELLIPSE, Measure.WALL)


def _plain(values: Array) -> Limits:
    return [float(value) if np.isfinite(value) else None for value in values]


def _slab(axes: list[int], weights: Floats, ends: Floats, spread: Floats) -> Slab:
    """Return it with a weight of 1 first, for the coordinate that matters most."""
    order = np.argsort(-np.abs(weights * spread), kind="stable")
    low, high = _plain(np.sort(ends / weights[order[0]]))
    scaled = (weights[order] / weights[order[0]]).tolist()
    return Slab(axes=[axes[i] for i in order], weights=scaled, low=low, high=high)


@dataclass(frozen=True)
class Form:
    """A measure that counts only while the coordinate ``gate``, if any, is in an interval.

    The parameters are the weights, or the point and an oblong's angle and stretch, and then that
    interval. ``nats`` name the form. If an earlier rule has it, that one's limit is ``known``.
    """

    measure: Measure
    axes: tuple[int, ...]
    signs: tuple[int, ...] = (1,)
    others: tuple[int, ...] = ()
    gate: int | None = None
    nats: float = 0.0
    known: float | None = None

    @property
    def coordinates(self) -> tuple[int, ...]:
        """All that it depends on."""
        return *self.axes, *self.others, *([] if self.gate is None else [self.gate])

    @property
    def shape(self) -> object:
        """What it shares with the same form on the other side."""
        return self.measure, self.axes, self.others, self.gate, self.is_linear or self.signs

    @property
    def is_limit(self) -> bool:
        """Whether it is a plain limit on one coordinate."""
        return self.measure is Measure.SUM and len(self.coordinates) == 1

    @property
    def is_linear(self) -> bool:
        """Whether f is, and is no distance."""
        return self.measure in (Measure.SUM, Measure.LINEAR)

    @property
    def is_oblong(self) -> bool:
        """Whether its region is the inside of an ellipse or a rectangle."""
        return self.measure in _OBLONG and self.signs[0] > 0

    @property
    def freedom(self) -> int:
        """How many numbers are fitted, besides the limit."""
        size = len(self.axes)
        own = {Measure.LINEAR: size - 1, Measure.POINT: size} | dict.fromkeys(_OBLONG, size + 2)
        return own.get(self.measure, 0) + 2 * (self.gate is not None)

    def guesses(self, points: Array, rng: np.random.Generator) -> Floats:
        """Return random parameters, with which the region lies about each of some steps."""
        count, parts = len(points), [points[:, :0]]
        if self.measure in _OBLONG:  # it lies along the line to another of the steps
            one, other = points[:, self.axes], points[::-1, self.axes]
            across = np.arctan2(*(one - other).T[::-1]) + np.pi / 2
            return np.column_stack([(one + other) / 2, across, rng.random(count)])
        if self.measure is Measure.LINEAR:
            parts.append(rng.normal(size=(count, len(self.axes))))
        if self.measure is Measure.POINT:
            parts.append(points[:, self.axes])
        if self.gate is not None:
            parts.append(points[:, [self.gate]] + rng.exponential(size=(count, 2)) * [-1, 1])
        return np.hstack(parts)

    def enclosed(self, evidence: Evidence) -> Bools | bool:
        """Return which steps of the bags the expert could pass on either side, were they in it."""
        is_round = not self.is_linear and self.signs[0] > 0 and len(self.axes) > 1
        if not is_round or self.others or self.gate is not None:
            return is_round or (self.gate is not None and bool(evidence.led))
        return evidence.in_hull(self.axes[:2])

    def frames(self, evidence: Evidence, parameters: Array) -> tuple[Array, Array]:
        """Return A and c, with which f is A·(z - c), or its length, for standard units z."""
        count, size, axes = len(parameters), len(self.axes), list(self.axes)
        spread, centres = evidence.spread[axes], np.zeros((count, size))
        if self.measure is Measure.SUM:
            return np.tile(self.signs * spread, (count, 1, 1)), centres
        if self.measure is Measure.LINEAR:
            weights = parameters[:, None, :size]
            return weights / np.linalg.norm(weights, axis=2, keepdims=True), centres
        if self.measure in _OBLONG:
            cos, sin, stretch = (
                f(parameters[:, k]) for f, k in ((np.cos, 2), (np.sin, 2), (np.exp, 3))
            )
            frames = np.stack([cos * stretch, sin * stretch, -sin / stretch, cos / stretch], 1)
            return frames.reshape(count, 2, 2), parameters[:, :2]
        if self.measure is Measure.NORM:
            return np.tile(np.diag(spread), (count, 1, 1)), centres - evidence.centre[axes] / spread
        return np.tile(np.diag(spread), (count, 1, 1)), parameters[:, :size]

    def values(self, evidence: Evidence, parameters: Array) -> Array:
        """Return f as (candidates, steps), whether or not it counts there."""
        axes, count = list(self.axes), len(parameters)
        if self.others:
            apart = evidence.columns[axes] - evidence.columns[list(self.others)]
            return (self.signs[0] * np.linalg.norm(apart, axis=0)).astype("f4")[None]
        frames, centres = self.frames(evidence, parameters)
        affine = np.concatenate([frames, -frames @ centres[..., None]], 2).astype("f4")
        points = np.vstack([evidence.standard[axes], np.ones_like(evidence.standard[0])])
        along = affine.swapaxes(0, 1).reshape(-1, len(points)) @ points
        if self.is_linear:
            return along
        along = along.reshape(-1, count, points.shape[1])
        if self.measure is Measure.WALL:
            return np.abs(along).max(0)
        return self.signs[0] * np.sqrt(np.einsum("kcn,kcn->cn", along, along))

    def mask(self, evidence: Evidence, parameters: Array, values: Array) -> None:
        """Make the ``values`` infinite at the steps where they do not count."""
        if self.gate is not None:
            gate, ends = evidence.standard[self.gate], parameters[:, -2:].astype("f4")
            np.copyto(values, np.inf, where=(gate < ends[:, :1]) | (gate > ends[:, 1:]))
        if max(self.coordinates) >= evidence.size:
            values[:, evidence.without_action] = np.inf

    def rule(self, evidence: Evidence, parameters: Array, limit: float, actions: int) -> Rule:
        """Return f < ``limit`` in the user's units. There are so many finite ``actions``, or 0."""
        axes, (frames, centres) = list(self.axes), self.frames(evidence, parameters[None])
        spread, outside = evidence.spread[axes], self.signs[0] < 0
        frame, centre = frames[0] / spread, evidence.centre[axes] + centres[0] * spread
        box, rule = np.tile([[-np.inf], [np.inf]], len(evidence.centre)), Rule([], [])
        if self.is_linear or self.measure is Measure.WALL:
            ends = np.array([-np.inf if self.is_linear else -limit, limit])
            slabs = [_slab(axes, weights, ends + weights @ centre, spread) for weights in frame]
            if self.is_linear and len(axes) == 1:
                box[:, axes[0]] = slabs[0]["low"], slabs.pop()["high"]
            rule = replace(rule, slabs=slabs)
        elif self.others:
            apart = Distance(axes=axes, others=[*self.others], radius=abs(limit), outside=outside)
            rule = replace(rule, distance=apart)
        else:
            _, inverse, directions = np.linalg.svd(frame)
            arms = (directions * (abs(limit) / inverse[:, None]))[::-1]
            centre = 0 * spread if self.measure is Measure.NORM else centre
            if not outside:
                box[:, axes] = centre + np.linalg.norm(arms, axis=0) * [[-1], [1]]
            if len(axes) > 1 or outside:
                oval = Ellipse(
                    axes=axes, centre=centre.tolist(), arms=arms.tolist(), outside=outside
                )
                rule = replace(rule, ellipse=oval)
        if self.gate is not None:
            box[:, self.gate] = (
                parameters[-2:] * evidence.spread[self.gate] + evidence.centre[self.gate]
            )
        (low, high), size = map(_plain, box), evidence.size
        rule = replace(rule, low=low[:size], high=high[:size])
        if max(self.coordinates) < size:
            return rule
        if not actions:
            return replace(rule, action_low=low[size:], action_high=high[size:])
        return replace(
            rule, actions=[a for a in range(actions) if not (a < box[0, -1] or a > box[1, -1])]
        )


def _novelty(evidence: Evidence, axes: Sequence[int]) -> Callable[[tuple[int, ...]], float]:
    """Return for one or two coordinates how far the bags' histogram is from the expert's."""
    cells: dict[int, Ints] = {}
    for axis in axes:
        column = evidence.standard[axis]
        cells[axis] = np.searchsorted(np.quantile(column, np.arange(1, _BINS) / _BINS), column)

    def divergence(some: tuple[int, ...]) -> float:
        cell = cells[some[0]] * _BINS + cells[some[-1]]
        parts = cell[: evidence.begins[evidence.n_legal]], cell[evidence.bag_begins[0] :]
        legal, bags = (
            (np.bincount(p, minlength=_BINS**2) + 1) / (p.size + _BINS**2) for p in parts
        )
        return float(bags @ np.log(bags / legal))

    return cache(divergence)


def _relations(evidence: Evidence, axes: Sequence[int], finite: bool) -> Iterator[list[Form]]:
    """Yield each family, the likeliest first. A ``finite`` action has an order but no size."""
    size, sizes = evidence.size, np.log(evidence.spread + np.finfo(float).tiny)
    sides, seen = ((1,), (-1,)), [axis for axis in axes if axis < size]
    numbers, action = (seen, [a for a in axes if a >= size]) if finite else (axes, [])
    ones, pairs = list(combinations(numbers, 1)), list(combinations(numbers, 2))
    # A vector's numbers are all of the observation or of the action, and three are neighbours.
    threes = [(a, a + 1, a + 2) for a in numbers if {a + 1, a + 2} <= set(numbers)]
    even = [
        v
        for v in (*ones, *pairs, *threes)
        if np.ptp(sizes[list(v)]) < np.log(_ONE_UNIT)
        and not any(evidence.unlike[pair] for pair in combinations(v, 2))
    ]
    vectors = [v for v in even if (v[0] < size) == (v[-1] < size)]
    planes = [vector for vector in vectors if len(vector) == 2]
    signed = [v for v in vectors if v[1:] or np.nanmin(evidence.columns[v[0]]) < 0]
    groups = [
        (one, other)
        for one, other in combinations([v for v in vectors if v[-1] < size], 2)
        if len(one) == len(other) and not set(one) & set(other) and one[-1] < other[-1]
    ]
    gated = [(axis, gate) for axis, gate in permutations(axes, 2) if axis in numbers]
    alike = [three for three in combinations(numbers, 3) if (three[0] < size) == (three[2] < size)]
    yield [Form(Measure.NORM, vector, side) for vector in signed for side in sides]
    yield [Form(Measure.NORM, one, side, other) for one, other in groups for side in sides]
    yield [Form(Measure.LINEAR, pair) for pair in pairs]
    yield [Form(Measure.POINT, v, side) for v in vectors if v[1:] == (v[0] + 1,) for side in sides]
    yield [
        Form(Measure.SUM, pair, signs)
        for pair in pairs
        if pair in even
        for signs in product((1, -1), repeat=2)
    ]
    yield [Form(Measure.SUM, (axis,), side, gate=gate) for axis, gate in gated for side in sides]
    yield [Form(Measure.POINT, (axis,), gate=gate) for axis, gate in gated]
    yield [Form(Measure.WALL, pair) for pair in planes]
    yield [Form(Measure.NORM, v, (-1,), gate=g) for v, g in product(signed, seen) if g not in v]
    yield [Form(Measure.POINT, pair, gate=gate) for pair in planes for gate in action]
    yield [Form(Measure.POINT, v, side) for v in vectors if v[-1] > v[0] + 1 for side in sides]
    yield [Form(Measure.LINEAR, three) for three in alike]  # a feedback law is often one of these
    yield [Form(Measure.ELLIPSE, pair, side) for pair in planes for side in sides]


def forms_for(evidence: Evidence, axes: Sequence[int], finite: bool) -> list[Form]:
    """Return the forms to search. The prior of the k-th family is 1/(k(k + 1)).

    Of a large family, those are kept whose coordinates best set the bags apart. A form with no
    parameters is quick to score, so more of those are.
    """
    novelty, settings, found = _novelty(evidence, axes), evidence.settings, []

    def promise(form: Form) -> float:
        parts = [*combinations(sorted(form.coordinates), min(len(form.coordinates), 2))]
        return sum(map(novelty, parts)) / len(parts)

    limits = [Form(Measure.SUM, (axis,), (side,)) for axis in axes for side in (1, -1)]
    related = sorted(sorted(axes, key=lambda axis: -novelty((axis,)))[:_RELATED])
    families = filter(None, [limits, *_relations(evidence, related, finite)])
    for number, family in enumerate(families, 1):
        nats = float(np.log(number * (number + 1) * len(family)))
        most = settings.most_forms * (1 if family[0].freedom else _QUICKER)
        found += [replace(f, nats=nats) for f in sorted(family, key=promise, reverse=True)[:most]]
    return found
