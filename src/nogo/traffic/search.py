"""Find the floor that is most short of traffic, outline it, close it, and look again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely

from nogo.mdp.arrays import Floats, Ints
from nogo.traffic import anneal, paths
from nogo.traffic.fitting import Scene, fit
from nogo.traffic.floor import cells_in
from nogo.traffic.scan import Scan, Seed, threshold_from
from nogo.traffic.settings import Settings
from nogo.traffic.traffic import Driven, Room, Traffic
from nogo.traffic.wander import Wander

_CORE = 0.9  # of a disc's radius: the lattice rounds its edge, so only legs within this cross it
_BESIDE = 2.0  # cells beyond the berth within which a leg has held an outline back


class Piece(NamedTuple):
    """An outline in (row, col), and the disc that it grew from. A zone is one or more."""

    outline: shapely.Geometry
    seed: Seed


class Search:
    """The pieces that some legs bear out.

    Args:
        traffic: the floor and its legs.
        legs: those to read, in order of time.
        settings: the method's.
        tick: called after each step of the work.

    Attributes:
        pieces: those that passed the threshold.
        threshold: the evidence that one needs.
    """

    def __init__(
        self, traffic: Traffic, legs: Ints, settings: Settings, tick: Callable[[], object]
    ) -> None:
        self._traffic, self._settings, self._tick = traffic, settings, tick
        self._rng = np.random.default_rng(settings.seed)
        self._prior = anneal.Prior(
            traffic.floor.wall_angle(),
            *(getattr(settings, name) for name in anneal.Prior._fields[1:]),
        )
        self._ways: dict[int, Floats] = {i: traffic.direct[i] for i in legs.tolist()}
        self._driven, self._room = Driven(traffic, np.sort(legs)), traffic.open
        self._spent: list[Seed] = []
        self._doubtful: list[Piece] = []
        self.pieces: list[Piece] = []
        maxima = []
        for _ in range(settings.passes):
            self._scan = Scan(traffic, self._ways, self._room, self._rng, settings)
            maxima.append(self._scan.maxima)
            self.threshold = threshold_from(np.concatenate(maxima), settings)
            tick()
            before = self.pieces
            while seed := self._strongest(self.threshold):
                self._grow(seed)
            if self.pieces is before or not self._has_calmed():
                break

    def _has_calmed(self) -> bool:
        """Whether so much of the wander was detours that a new scan may see more."""
        lines = [self._traffic.lines[i] for i in self._ways]
        now = Wander(lines, list(self._ways.values()), self._traffic.berth, self._settings)
        return now.amount < (1 - self._settings.calming) * self._scan.wander.amount

    def _strongest(self, least: float) -> Seed | None:
        doubtful = [piece.outline for piece in self._doubtful]
        return self._scan.strongest(self._room, least, self._spent, shapely.union_all(doubtful))

    def _keep_only(self, driven: Driven) -> None:
        breakers = np.setdiff1d(self._driven.legs, driven.legs).tolist()
        self._scan.drop(breakers)
        self._driven = driven
        for i in breakers:
            del self._ways[i]

    def _adopt(self, room: Room, ways: dict[int, Floats]) -> None:
        ways = {i: ways.get(i, way) for i, way in self._ways.items()}
        self._scan.update(ways, [i for i in ways if ways[i] is not self._ways[i]], room)
        self._room, self._ways = room, ways

    def _overrule(self, seed: Seed) -> None:
        """Set aside the legs through a seed, and undo the pieces that stopped short at them."""
        driven, berth = self._driven, self._traffic.berth.tight
        through = driven.owners(
            np.hypot(*(driven.lines.points - seed.centre).T) < _CORE * seed.radius
        )
        if not through.size:
            return
        self._keep_only(Driven(self._traffic, np.setdiff1d(driven.legs, through)))
        crossing = shapely.multipoints(
            paths.joined([self._traffic.lines[i] for i in through]).points
        )
        standing = [
            piece
            for piece in self.pieces
            if piece.outline.distance(crossing) > berth + _BESIDE
            or piece.outline.distance(shapely.Point(seed.centre)) > 2 * seed.radius
        ]
        if len(standing) < len(self.pieces):
            self.pieces, self._spent = standing, []
            traffic = self._traffic
            room = traffic.room([piece.outline for piece in standing])
            direct = {i: traffic.direct[i] for i in self._ways}
            self._adopt(room, direct | traffic.replanned(direct, traffic.open, room))

    def _explained(self, outline: shapely.Geometry, ways: dict[int, Floats]) -> float:
        """How much of the legs' excess length new ways explain, in multiples of the usual."""
        traffic, saving, settings = self._traffic, self._scan.wander.saving, self._settings
        walls = traffic.floor.clearance[cells_in(outline, traffic.floor.cells.shape)]
        allowance = settings.wall_allowance if (walls < traffic.berth.wide).any() else 0.0
        lines = traffic.lines
        less = [saving(lines[i], self._ways[i]) - saving(lines[i], way) for i, way in ways.items()]
        return float(np.clip(np.array(less) - allowance, 0, settings.most_explained).sum())

    def _outline(self, seed: Seed) -> tuple[shapely.Geometry, Driven]:
        self._spent.append(seed)
        scene = Scene(self._traffic, self._driven, self._ways, self._room, self._scan.wander)
        self._tick()
        return fit(scene, seed, self._prior, self._rng, self._settings)

    def _grow(self, seed: Seed) -> None:
        """Outline a seed, and close the piece if it explains enough or extends one that does."""
        if seed.seen:
            self._overrule(seed)
        outline, driven = self._outline(seed)
        if not outline.area:
            return
        room = self._traffic.room([outline, *(piece.outline for piece in self.pieces)])
        ways = {i: self._ways[i] for i in driven.legs.tolist()}
        ways = self._traffic.replanned(ways, self._room, room)
        extends = any(outline.intersects(piece.outline) for piece in self.pieces)
        needed = self._settings.least_explained * self.threshold / seed.evidence
        if not extends and self._explained(outline, ways) < needed:
            self._doubtful.append(Piece(outline, seed))
            return
        self.pieces = [*self.pieces, Piece(outline, seed)]
        self._keep_only(driven)
        self._adopt(room, ways)

    def periods(self) -> list[tuple[Seed, Ints]]:
        """Discs in use that were kept out of for a while, each with the legs of that while."""
        return [(seed, self._scan.period(seed)) for seed in self._scan.lapses(self._room)]

    def near_misses(self) -> list[Piece]:
        """The pieces that explained too little, and the strongest below the threshold."""
        least = self._settings.candidate_share * self.threshold
        for _ in range(self._settings.most_candidates - len(self._doubtful)):
            if (seed := self._strongest(least)) and (outline := self._outline(seed)[0]).area:
                self._doubtful.append(Piece(outline, seed))
        return self._doubtful
