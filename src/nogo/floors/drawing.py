"""What is kept of a floor and its routes, for pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nogo.floors.legs import Track
from nogo.mdp.arrays import Array, Bools, Ints
from nogo.readers.nav2 import Frame, Map

_LEGS, _EVERY = 1_000, 5  # the legs that are kept, and which of their points


@dataclass(frozen=True, eq=False)
class Drawing:
    """``breakers`` marks the routes through a zone, and ``painted`` is an existing mask.

    ``unknown`` is where the vehicle's own map may be unknown.
    """

    frame: Frame
    free: Bools
    painted: Bools | None
    routes: Array
    route_sizes: Ints
    breakers: Bools
    unknown: Bools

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
        lines = np.split(self.routes, np.cumsum(self.route_sizes)[:-1])
        return list(zip(lines, self.breakers.tolist(), strict=True))

    def image(self, no_evidence: Bools) -> Array:
        """RGB: walls dark, floor white, and floor with no evidence dotted."""
        free = self.free
        image = np.where(free[..., None], 255, np.array([74, 79, 87])).astype(np.uint8)
        image[no_evidence] = (240, 236, 214)
        size = max(1, round(max(free.shape) / 500))
        row, col = np.ogrid[: len(free), : free.shape[1]]
        image[no_evidence & (row // size % 5 == 0) & (col // size % 5 == 0)] = (130, 120, 70)
        return image
