"""What is kept of a floor and its routes, for pictures and for the review."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import shapely

from nogo.mdp.arrays import Array, Bools, Ints
from nogo.readers.nav2 import Frame, Map
from nogo.traffic import paths

_DRAWN = 1_000  # legs in a picture: more hide one another
_DETOURS, _OF_A_ZONE = 3_000, 300  # that are kept, in all and for one zone: those that lost most
_STRAIGHTENED = 0.02  # metres


def _split(points: Array, sizes: Ints) -> list[Array]:
    return np.split(points, np.cumsum(sizes)[:-1]) if sizes.size else []


def straightened(lines: Sequence[Array]) -> tuple[Array, Ints]:
    """Return the corners of some lines, end to end, and how many each has."""
    simple = shapely.simplify(
        paths.tree_of(lines).geometries, _STRAIGHTENED, preserve_topology=False
    )
    return shapely.get_coordinates(simple), shapely.get_num_coordinates(simple)


class Ways(NamedTuple):
    """Lines in metres, each with its ``zone``: a detour as driven, its direct way, and so on."""

    points: Array = np.zeros((0, 2))
    sizes: Ints = np.zeros(0, int)
    zone: Ints = np.zeros(0, int)

    @classmethod
    def of(cls, ways: dict[int, list[Array]]) -> Self:
        """From each zone's, in the order of its detours."""
        most = 2 * max(1, min(_OF_A_ZONE, _DETOURS // max(len(ways), 1)))
        kept = [(zone, line) for zone, lines in ways.items() for line in lines[:most]]
        return cls(*straightened([line for _, line in kept]), np.array([z for z, _ in kept], int))

    @property
    def lines(self) -> list[Array]:
        """Each on its own."""
        return _split(self.points, self.sizes)


@dataclass(frozen=True, eq=False)
class Drawing:
    """``routes`` are the corners of the legs, each of which has a size and is part of a trip.

    Attributes:
        unknown: where the vehicle's own map may be unknown.
        unswept: the floor with no evidence, before any review.
        compared: an existing mask that was compared.
        merged: one that was merged.
        inherited: the part of that which nogo had learned, so that a review can open it.
    """

    frame: Frame
    free: Bools
    routes: Array
    route_sizes: Ints
    route_trips: Ints
    unknown: Bools
    unswept: Bools
    compared: Bools | None = None
    merged: Bools | None = None
    inherited: Bools | None = None
    ways: Ways = Ways()  # noqa: RUF009

    @property
    def plan(self) -> Map:
        """The map."""
        return Map(self.frame, self.free, ~self.free & ~self.unknown, graded=False)

    @property
    def painted(self) -> Bools | None:
        """The part of the merged mask that no review opens."""
        if self.merged is None or self.inherited is None:
            return self.merged
        return self.merged & ~self.inherited

    @property
    def lines(self) -> list[Array]:
        """Each leg in metres."""
        return _split(self.routes.astype(float), self.route_sizes)

    def some_lines(self, zones: Sequence[shapely.Geometry]) -> list[tuple[Array, bool]]:
        """Return as many as a picture can show, each with whether it crosses one of ``zones``."""
        lines = self.lines
        lines = [lines[i] for i in np.unique(np.linspace(0, len(lines) - 1, _DRAWN).astype(int))]
        crossing = paths.tree_of(lines).query(shapely.union_all(zones), "intersects")
        return [(line, i in crossing) for i, line in enumerate(lines)]

    def image(self, no_evidence: Bools) -> Array:
        """RGB: walls dark, floor white, and floor with no evidence dotted."""
        free = self.free
        image = np.where(free[..., None], 255, np.array([74, 79, 87])).astype(np.uint8)
        image[no_evidence] = (240, 236, 214)
        size = max(1, round(max(free.shape) / 500))
        row, col = np.ogrid[: len(free), : free.shape[1]]
        image[no_evidence & (row // size % 5 == 0) & (col // size % 5 == 0)] = (130, 120, 70)
        return image
