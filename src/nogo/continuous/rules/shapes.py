"""The regions that a rule can have, on at most three coordinates in units of their spread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nogo.mdp.arrays import Array, Floats, kernel

_OPEN = np.array([-np.inf, np.inf])
# An expert skirts the ground beside a region too, but flees only from the region itself.
_HASTE, _LINGERING = 0.5, 0.04  # of a step must lead outwards, or it weighs so much of a crossing


@dataclass(frozen=True, eq=False)
class Shape:
    """Where ``limits`` hold of y = ``frame`` · (point - ``origin``).

    The first ``rounded`` entries of y count as one, their length, with the first pair of limits.
    A leading dimension on every array makes it many shapes.

    Attributes:
        frame: (3, 3).
        origin: (3,).
        limits: (3, 2).
    """

    frame: Floats
    origin: Floats
    limits: Floats
    rounded: int = 0

    @classmethod
    def everywhere(cls, count: int, rounded: int = 0) -> Self:
        """So many shapes with no limits, to be filled in."""
        frames, limits = np.tile(np.eye(3), (count, 1, 1)), np.tile(_OPEN, (count, 3, 1))
        return cls(frames, np.zeros((count, 3)), limits, rounded)

    def __getitem__(self, which: int | None) -> "Shape":
        return Shape(self.frame[which], self.origin[which], self.limits[which], self.rounded)

    @property
    def units(self) -> Floats:
        """How much y changes, at most, for a step of 1."""
        units = np.linalg.norm(self.frame, axis=-1)
        if self.rounded:
            units[..., 0] = np.linalg.norm(self.frame[..., : self.rounded, :], 2, axis=(-2, -1))
        return units

    def distance(self, points: Array) -> Floats:
        """About how far each of (3, N) points is outside; negative within."""
        y = self.frame @ (points - self.origin[:, None])
        if self.rounded:
            y[0] = np.linalg.norm(y[: self.rounded], axis=0)
        beyond = np.maximum(self.limits[:, :1] - y, y - self.limits[:, 1:])
        return (beyond / self.units[:, None]).max(0)

    def shrunk(self, by: float) -> "Shape":
        """With every `distance` greater by so much."""
        return replace(self, limits=self.limits + by * self.units[:, None] * [1, -1])


@kernel
def worths(
    frames: Array, origins: Array, limits: Array, units: Array, rounded: int,
    points: Array, run: Array, touch: Array, filling: Array, worth: Array,
) -> Floats:  # fmt: skip
    """What each of many shapes is worth. The other arguments are `Evidence`'s."""
    totals, away = np.zeros(len(frames)), np.ones(run.size + 1, np.float32)
    p, q, r = points[0], points[1], points[2]
    second, third = np.float32(rounded > 1), np.float32(rounded > 2)
    for s in range(len(frames)):
        (a0, a1, a2), (b0, b1, b2), (c0, c1, c2) = frames[s, 0], frames[s, 1], frames[s, 2]
        (low0, high0), (low1, high1), (low2, high2) = limits[s, 0], limits[s, 1], limits[s, 2]
        (o0, o1, o2), (k0, k1, k2) = origins[s], np.float32(1) / units[s]
        for i in range(run.size):
            u, v, w = p[i] - o0, q[i] - o1, r[i] - o2
            x, y, z = a0 * u + a1 * v + a2 * w, b0 * u + b1 * v + b2 * w, c0 * u + c1 * v + c2 * w
            x = np.sqrt(x * x + second * y * y + third * z * z) if rounded else x
            first, rest = k0 * max(low0 - x, x - high0), k1 * max(low1 - y, y - high1)
            away[i + 1] = max(first, rest, k2 * max(low2 - z, z - high2)) if x == x else np.inf
        last, total = -1, 0.0
        for i in range(run.size):
            if away[i + 1] <= 0:
                total += filling[i]
                if touch[i] > (away[i] <= 0):
                    last, total = run[i], total + worth[run[i]] * (run[i] != last)
                elif touch[i]:
                    step = (p[i] - p[i - 1]) ** 2 + (q[i] - q[i - 1]) ** 2 + (r[i] - r[i - 1]) ** 2
                    total += (
                        _LINGERING * worth[run[i]] * (away[i + 1] - away[i] < _HASTE * step**0.5)
                    )
        totals[s] = total
    return totals


@dataclass(frozen=True, eq=False)
class Family:
    """Shapes with the same few parameters.

    Attributes:
        shapes: from (P, n) parameters and the spreads of the three coordinates.
        guesses: (P, n) parameters near a (2, k) box, from a generator and P.
        parameters: how many numbers a reader must take in; None to count a box's sides.
    """

    shapes: Callable[[Floats, Floats], Shape]
    guesses: Callable[[Floats, np.random.Generator, int], Floats]
    parameters: int | None


def _boxes(sides: Floats, _: Floats) -> Shape:
    shapes = Shape.everywhere(len(sides))
    shapes.limits[:, : sides.shape[1] // 2] = np.sort(sides.reshape(len(sides), -1, 2))
    return shapes


def _near_box(box: Floats, rng: np.random.Generator, count: int) -> Floats:
    stray = rng.normal(size=(count, box.size)) * rng.random((count, 1)) ** 2
    return box.T.ravel() + stray * np.repeat(np.clip(np.ptp(box, axis=0), 0.2, 1), 2)


def _turned(shapes: Shape, angle: Floats) -> Shape:
    cos, sin = np.cos(angle), np.sin(angle)
    shapes.frame[:, :2, :2] = np.moveaxis(np.array([[cos, sin], [-sin, cos]]), 2, 0)
    return shapes


def _half_planes(numbers: Floats, _: Floats) -> Shape:
    shapes = _turned(Shape.everywhere(len(numbers)), numbers[:, 0])
    shapes.limits[:, 0, 0] = numbers[:, 1]
    return shapes


def _through_box(box: Floats, rng: np.random.Generator, count: int) -> Floats:
    angle, point = rng.uniform(-np.pi, np.pi, count), rng.uniform(box[0], box[1], (count, 2))
    return np.column_stack([angle, np.cos(angle) * point[:, 0] + np.sin(angle) * point[:, 1]])


def _oblongs(rounded: int, side: int = 1) -> Callable[[Floats, Floats], Shape]:
    """From a centre, the logarithms of two half-axes and an angle."""

    def shapes(numbers: Floats, _: Floats) -> Shape:
        found = _turned(Shape.everywhere(len(numbers), rounded), numbers[:, 4])
        found.frame[:, :2] *= np.exp(-numbers[:, 2:4, None])
        found.origin[:, :2] = numbers[:, :2]
        if rounded:
            found.limits[:, 0, side] = 1
        else:
            found.limits[:, :2] = -1, 1
        return found

    return shapes


def _balls(size: int, side: int = 1, radii: int = 1) -> Callable[[Floats, Floats], Shape]:
    """From a centre and the logarithm of each radius. One radius is round in the user's units."""

    def shapes(numbers: Floats, spread: Floats) -> Shape:
        found, along = Shape.everywhere(len(numbers), size), np.arange(size)
        stretch = spread[:size] / spread[:size].max() if radii == 1 else 1
        found.frame[:, along, along] = stretch * np.exp(-numbers[:, size : size + radii])
        found.origin[:, :size], found.limits[:, 0, side] = numbers[:, :size], 1
        return found

    return shapes


def _about_box(radii: int, angles: int = 0) -> Callable[[Floats, np.random.Generator, int], Floats]:
    def guesses(box: Floats, rng: np.random.Generator, count: int) -> Floats:
        half = np.clip(np.ptp(box, axis=0) / 2, 0.1, 2)
        centre = box.mean(0) + half * rng.normal(size=(count, half.size)) / 2
        sizes = np.log(half if radii > 1 else half.min()) + rng.normal(0, 0.5, (count, radii))
        return np.hstack([centre, sizes, rng.uniform(-np.pi, np.pi, (count, angles)) / 4])

    return guesses


def _slanting(box: Floats, rng: np.random.Generator, count: int) -> Floats:
    """Half are much like the box, and half are long and thin at any angle."""
    guesses, thin = _about_box(2, 1)(box, rng, count), count // 2
    guesses[:thin, 2:4] = guesses[:thin, 2:4].mean(1)[:, None] + rng.random((thin, 1)) * [1.2, -1.2]
    guesses[:thin, 4] = rng.uniform(-np.pi / 2, np.pi / 2, thin)
    return guesses


def near_oblong(numbers: Floats, rng: np.random.Generator, count: int) -> Floats:
    """The parameters of one of `OBLONGS`, and others that are shifted, stretched and turned."""
    stray = rng.normal(size=(count, 5)) * np.linspace(0, 0.4, count)[:, None]
    cos, sin = np.cos(numbers[4]), np.sin(numbers[4])
    stray[:, :2] = stray[:, :2] * np.exp(numbers[2:4]) @ [[cos, sin], [-sin, cos]]
    stray[:, 4] *= np.exp(-abs(numbers[2] - numbers[3]))
    return numbers + stray


def _about_all(radii: int) -> Callable[[Floats, np.random.Generator, int], Floats]:
    def guesses(box: Floats, rng: np.random.Generator, count: int) -> Floats:
        return rng.normal(0, 0.5, (count, box.shape[1] + radii))

    return guesses


def gated(family: Family) -> Family:
    """A family on two coordinates, within a range of a third."""

    def shapes(numbers: Floats, spread: Floats) -> Shape:
        found = family.shapes(numbers[:, :-2], spread)
        found.limits[:, 2] = np.sort(numbers[:, -2:])
        return found

    def guesses(box: Floats, rng: np.random.Generator, count: int) -> Floats:
        return np.hstack(
            [family.guesses(box[:, :2], rng, count), _near_box(box[:, 2:], rng, count)]
        )

    return Family(shapes, guesses, family.parameters)


BOX = Family(_boxes, _near_box, None)
HALF_PLANE = Family(_half_planes, _through_box, 2)
DISC = Family(_balls(2), _about_box(1), 3)
BEYOND_DISC = Family(_balls(2, side=0), _about_all(1), 3)
BEYOND_ELLIPSE = Family(_balls(2, side=0, radii=2), _about_all(2), 4)
ELLIPSE = Family(_oblongs(2), _slanting, 5)
WALL = Family(_oblongs(0), _slanting, 5)
OBLONGS = ELLIPSE, WALL  # which have the same parameters
BALL = Family(_balls(3), _about_box(1), 4)
ELLIPSOID = Family(_balls(3, radii=3), _about_box(3), 6)
