"""Routes as these drivers would drive them: a way, with the sideways wander of another leg."""

from collections.abc import Sequence

import numpy as np

from nogo.mdp.arrays import Bools, Floats, inline, kernel
from nogo.traffic import paths
from nogo.traffic.berth import Berth
from nogo.traffic.floor import nearest, value_at
from nogo.traffic.settings import Settings
from nogo.traffic.traffic import Room

_KNOTS = 33  # points along a leg at which its wander is kept
_SLIDES = np.radians(np.array([0.0, 30, -30, 60, -60, 85, -85]))
_COS, _SIN = np.cos(_SLIDES), np.sin(_SLIDES)
_STRIDE, _STRIDES = 1.5, 3  # spacings in one step of the walk, and steps for each point
_TRIES = 3  # each with half the wander of the one before
_SPACING = 0.8  # berths between a route's points, so that no step jumps a wall
_LEAST_RATE = 0.02  # cells^½: the excess of length that the planner's own rounding makes
_RARELY = 0.9
_STRENGTH = 0.5, 1.5  # borrowed wander is scaled within this range, so that no two routes are alike


@kernel
def _normals(points: Floats) -> Floats:
    """Unit vectors to the left, which turn gently round a corner."""
    n, reach = len(points), max(1, len(points) // 10)
    normals = np.empty((n, 2))
    for i in range(n):
        ahead, behind = min(i + reach, n - 1), max(i - reach, 0)
        down, right = points[ahead, 0] - points[behind, 0], points[ahead, 1] - points[behind, 1]
        size = max(np.sqrt(down * down + right * right), 1e-9)
        normals[i, 0], normals[i, 1] = -right / size, down / size
    return normals


@inline
def _is_open(room: Bools, row: float, col: float) -> bool:
    i, j = int(row + 0.5), int(col + 0.5)
    return bool(0 <= i < room.shape[0] and 0 <= j < room.shape[1] and room[i, j])


@kernel
def _follow(room: Bools, route: Floats, spacing: float) -> bool:
    """Walk after the points of ``route``, sliding along what is closed, and put the walk there.

    False if it ends in a trap.
    """
    row, col, stride, lag = route[0, 0], route[0, 1], _STRIDE * spacing, 0.0
    for k in range(len(route)):
        for _ in range(_STRIDES):
            down, right = route[k, 0] - row, route[k, 1] - col
            lag = down * down + right * right
            if lag <= stride**2 and _is_open(room, route[k, 0], route[k, 1]):
                row, col = route[k, 0], route[k, 1]
                break
            share = min(1.0, stride / np.sqrt(lag))
            down, right, inside = share * down, share * right, _is_open(room, row, col)
            for turn in range(_COS.size):
                dr = (down * _COS[turn] - right * _SIN[turn]) * _COS[turn]
                dc = (down * _SIN[turn] + right * _COS[turn]) * _COS[turn]
                if not inside or _is_open(room, row + dr, col + dc):
                    row, col = row + dr, col + dc
                    break
        route[k, 0], route[k, 1] = row, col
    return bool(lag < (2 * stride) ** 2)


@kernel
def _shy_away(clearance: Floats, route: Floats, berth: float, spacing: float) -> None:
    """Move each point from the walls until it is ``berth`` clear, or midway between two."""
    for k in range(len(route)):
        row, col = route[k, 0], route[k, 1]
        if nearest(clearance, row, col) > berth + 1:
            continue
        here = value_at(clearance, row, col)
        # A route must still reach an end that is close to a wall.
        wanted = min(berth, 0.5 * spacing * min(k, len(route) - 1 - k))
        while here < wanted - 0.1:
            down = value_at(clearance, row + 0.5, col) - value_at(clearance, row - 0.5, col)
            right = value_at(clearance, row, col + 0.5) - value_at(clearance, row, col - 0.5)
            step = min(wanted - here, spacing)
            there = value_at(clearance, row + step * down, col + step * right)
            if there < here + 0.5 * step:
                break
            row, col, here = row + step * down, col + step * right, there
        route[k, 0], route[k, 1] = row, col


@kernel
def _driven(room: Room, way: Floats, offsets: Floats, berths: Floats, spacing: float) -> Floats:
    """(routes, points, 2): the evenly spaced ``way``, once with each row of ``offsets``."""
    n, normals = len(way), _normals(way)
    routes, at = np.empty((len(offsets), n, 2)), np.linspace(0, _KNOTS - 1.0001, n)
    for r in range(len(offsets)):
        for attempt in range(_TRIES + 1):
            size = 0.5**attempt if attempt < _TRIES else 0.0
            for k in range(n):
                i = int(at[k])
                aside = size * (offsets[r, i] + (at[k] - i) * (offsets[r, i + 1] - offsets[r, i]))
                routes[r, k, 0] = way[k, 0] + aside * normals[k, 0]
                routes[r, k, 1] = way[k, 1] + aside * normals[k, 1]
            if attempt == _TRIES or _follow(room.possible, routes[r], spacing):
                break
        _shy_away(room.clearance, routes[r], berths[r], spacing)
    return routes


class Wander:
    """How each leg strayed from its way, to lend to other ways.

    Attributes:
        spacing: the distance between the points of a simulated route.
        amount: how far legs stray on average, as a share of their length.
        reach: the share that a simulated route rarely passes.
    """

    def __init__(
        self, lines: Sequence[Floats], ways: Sequence[Floats], berth: Berth, settings: Settings
    ) -> None:
        self.spacing = max(1.0, _SPACING * berth.tight)
        self._berth, self._settings = berth, settings
        pairs = sorted(zip(lines, ways, strict=True), key=lambda pair: paths.length(pair[1]))
        self._lengths = np.maximum([paths.length(way) for _, way in pairs], self.spacing)
        self._profiles = np.empty((len(pairs), _KNOTS))
        for i, (line, way) in enumerate(pairs):
            knots = paths.evenly(way, _KNOTS)
            self._profiles[i] = ((paths.evenly(line, _KNOTS) - knots) * _normals(knots)).sum(1)
        widest = np.abs(self._profiles).max(1) / settings.widest_wander
        self._profiles /= np.maximum(self._lengths, widest)[:, None]
        self.amount = float(np.abs(self._profiles).mean())
        self.reach = _STRENGTH[1] * float(np.quantile(np.abs(self._profiles).max(1), _RARELY))
        self._rates = np.array([self._rate(line, way) for line, way in pairs])
        self._ranked = np.sort(self._rates)
        self._usual_rate = max(float(np.median(self._rates)), _LEAST_RATE)

    def _rate(self, line: Floats, way: Floats) -> float:
        """A leg's excess of length. Chance makes it grow as the root of the way's length."""
        size = paths.length(way)
        return float((paths.length(line) - size) / np.sqrt(max(size, self.spacing)))

    def saving(self, line: Floats, way: Floats) -> float:
        """What ``way`` would have saved the leg, in multiples of the usual excess."""
        return max(self._rate(line, way), 0) / self._usual_rate

    def _draw(
        self, room: Room, way: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        size, legs = paths.length(way), len(self._lengths)
        choice = min(max(self._settings.donors, legs // 5), legs)
        first = min(max(int(self._lengths.searchsorted(size)) - choice // 2, 0), legs - choice)
        donor, side, order, strength, shyness = rng.random((5, count))
        donors = first + (donor * choice).astype(int)
        scale = size * np.sign(side - 0.5) * np.interp(strength, (0, 1), _STRENGTH)
        offsets = self._profiles[donors] * scale[:, None]
        offsets = np.where(order[:, None] < 0.5, offsets, offsets[:, ::-1])
        berth = self._berth
        berths = np.interp(shyness, (0, 2 / 3, 1), (berth.tight, berth.usual, berth.wide))
        routes = _driven(room, paths.spaced(way, self.spacing), offsets, berths, self.spacing)
        return routes, self._rates[donors]

    def routes(self, room: Room, way: Floats, count: int, rng: np.random.Generator) -> Floats:
        """(count, points, 2): simulated routes along ``way``. None passes through closed floor."""
        return self._draw(room, way, count, rng)[0]

    def twins(
        self, room: Room, line: Floats, way: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The same, with the surprise of the length of ``line`` and then of each route.

        The surprise is minus the log of the share of legs that lose as much, less the usual.
        """
        routes, rates = self._draw(room, way, count, rng)
        as_long = len(self._ranked) - self._ranked.searchsorted([self._rate(line, way), *rates])
        surprise = np.log(len(self._ranked) / np.maximum(as_long, 1))
        return routes, np.maximum(surprise - self._settings.usual_surprise, 0)
