"""The legs on a floor, and the ways that they would take with some of it closed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage, spatial

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.traffic import paths
from nogo.traffic.berth import Berth
from nogo.traffic.floor import Floor, cells_in, distance_to, under

_RIDGE = -0.3  # the clearance's second difference, below which a cell lies midway between walls
_HALF_CELL = 0.7  # the most by which a point and its cell's centre differ
_ROUGH = 0.02  # the relative error allowed in the distance to the nearest route
_NO_WAY = 1.1  # a plan that much longer than the leg itself has missed a gap that the leg found


class Room(NamedTuple):
    """The floor with some of it closed.

    Attributes:
        clearance: each cell's distance from the walls and the closed floor.
        possible: the cells that a route may pass.
        preferred: those that keep the usual berth, or lie midway where there is no room for it.
    """

    clearance: Floats
    possible: Bools
    preferred: Bools


class Traffic:
    """Legs as lines of (row, col) in planning cells, a cell apart.

    Attributes:
        open: the room with nothing closed.
        direct: each leg's way in it.
    """

    def __init__(self, floor: Floor, lines: Sequence[Floats], berth: Berth) -> None:
        self.floor, self.lines, self.berth = floor, lines, berth
        self._lanes = floor.lanes(lines)
        self._near_lanes = ndimage.binary_dilation(self._lanes)
        self.open = self.room([])
        self.direct = self.plan(self.open.preferred, np.arange(len(lines)))

    def gaps(self, closed: Sequence[shapely.Geometry]) -> Floats:
        """Each cell's distance from the nearest of some polygons."""
        inside = np.zeros(self.floor.cells.shape, bool)
        for polygon in closed:
            inside[cells_in(polygon.buffer(_HALF_CELL), inside.shape)] = True
        return np.where(inside, 0, distance_to(inside) + _HALF_CELL / 2)

    def room(self, closed: Sequence[shapely.Geometry]) -> Room:
        """The floor without some polygons."""
        berth, walls, gaps = self.berth, self.floor.clearance, self.gaps(closed)
        clearance = np.minimum(walls, gaps)
        passable = (clearance >= berth.tight) | self._near_lanes & (clearance > 0)
        return Room(
            clearance,
            ((walls >= berth.tight) | self._lanes) & (gaps >= berth.tight - _HALF_CELL),
            (clearance >= berth.usual) | (ndimage.laplace(clearance) < _RIDGE) & passable,
        )

    def plan(self, free: Bools, legs: Ints) -> list[Floats]:
        """The shortest way of each of ``legs``; the leg itself where there is none."""
        lines = [self.lines[i] for i in legs]
        return [
            line
            if way is None or paths.length(way) > _NO_WAY * paths.length(line)
            else paths.spaced(way, 1.0)
            for line, way in zip(lines, paths.between_ends(free, lines), strict=True)
        ]

    def replanned(self, ways: dict[int, Floats], before: Room, room: Room) -> dict[int, Floats]:
        """New ways for those that were planned in ``before`` over floor that ``room`` has lost."""
        lost = before.preferred & ~room.preferred
        cut = sorted(i for i, way in ways.items() if under(lost, way).any())
        return dict(zip(cut, self.plan(room.preferred, np.array(cut, int)), strict=True))


class Driven:
    """Where some of the legs really went.

    Attributes:
        legs: their numbers.
        lines: their points.
        depth: each cell's distance from the nearest of them.
    """

    def __init__(self, traffic: Traffic, legs: Ints) -> None:
        self.legs, self.lines = legs, paths.joined([traffic.lines[i] for i in legs])
        shape = traffic.floor.cells.shape
        tree = spatial.KDTree(self.lines.points, balanced_tree=False)
        cells = np.argwhere(np.ones(shape, bool))
        self.depth: Floats = tree.query(cells, eps=_ROUGH, workers=-1)[0].reshape(shape)

    def owners(self, marked: Bools) -> Ints:
        """The legs of the marked points."""
        return self.legs[self.lines.owners(marked)]
