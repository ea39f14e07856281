"""What is kept of a floor and its routes, for pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import shapely

from nogo.mdp.arrays import Array, Bools, Ints
from nogo.readers.nav2 import Frame, Map
from nogo.readers.routes.legs import Track
from nogo.traffic.outlines import Polygon

_LEGS, _EVERY = 1_000, 5  # the legs that are kept, and which of their points
_DETOURS, _OF_A_ZONE = 3_000, 300  # that are kept, in all and for one zone: those that lost most
_STRAIGHTENED = 0.02  # metres


def _split(points: Array, sizes: Ints) -> list[Array]:
    return np.split(points, np.cumsum(sizes)[:-1]) if sizes.size else []


class Ways(NamedTuple):
    """Lines in metres, each with its ``zone``: a detour as driven, its direct way, and so on."""

    points: Array = np.zeros((0, 2), np.float32)
    sizes: Ints = np.zeros(0, int)
    zone: Ints = np.zeros(0, int)

    @classmethod
    def of(cls, ways: dict[int, list[Array]]) -> Self:
        """From each zone's, in the order of its detours."""
        most = 2 * max(1, min(_OF_A_ZONE, _DETOURS // max(len(ways), 1)))
        kept = [(zone, line) for zone, lines in ways.items() for line in lines[:most]]
        lines = [
            shapely.LineString(line).simplify(_STRAIGHTENED, preserve_topology=False)
            for _, line in kept
        ]
        points, sizes = shapely.get_coordinates(lines), shapely.get_num_coordinates(lines)
        return cls(points.astype(np.float32), sizes, np.array([zone for zone, _ in kept], int))

    @property
    def lines(self) -> list[Array]:
        """Each on its own."""
        return _split(self.points, self.sizes)


@dataclass(frozen=True, eq=False)
class Drawing:
    """``breakers`` marks the routes through a zone.

    Attributes:
        painted: an existing mask: the one that was compared, or else the one that was merged.
        merged: the latter, where there are both.
        unknown: where the vehicle's own map may be unknown.
        arguments: of the command that applies a review, but for ``--out``.
        redrawn: the outlines of the zones that the review replaced.
    """

    frame: Frame
    free: Bools
    painted: Bools | None
    routes: Array
    route_sizes: Ints
    breakers: Bools
    unknown: Bools
    merged: Bools | None = None
    ways: Ways = Ways()  # noqa: RUF009
    arguments: list[str] | None = None
    redrawn: Sequence[Polygon] = ()

    @classmethod
    def of(
        cls, plan: Map, unknown: Bools, painted: Bools | None, legs: Sequence[Track], mask: Bools
    ) -> Self:
        """With the legs thinned."""
        shown = [legs[i] for i in np.unique(np.linspace(0, len(legs) - 1, _LEGS).astype(int))]
        lines = [np.vstack([leg.points[::_EVERY], leg.points[-1:]]) for leg in shown]
        broke = np.array([mask[plan.frame.locate(leg.points)[0]].any() for leg in shown])
        sizes = np.array([len(line) for line in lines])
        routes = np.vstack(lines).astype(np.float32)
        return cls(plan.frame, plan.free, painted, routes, sizes, broke, unknown)

    @property
    def lines(self) -> list[tuple[Array, bool]]:
        """Each route in metres, and whether it broke a rule."""
        return list(zip(_split(self.routes, self.route_sizes), self.breakers.tolist(), strict=True))

    def image(self, no_evidence: Bools) -> Array:
        """RGB: walls dark, floor white, and floor with no evidence dotted."""
        free = self.free
        image = np.where(free[..., None], 255, np.array([74, 79, 87])).astype(np.uint8)
        image[no_evidence] = (240, 236, 214)
        size = max(1, round(max(free.shape) / 500))
        row, col = np.ogrid[: len(free), : free.shape[1]]
        image[no_evidence & (row // size % 5 == 0) & (col // size % 5 == 0)] = (130, 120, 70)
        return image
