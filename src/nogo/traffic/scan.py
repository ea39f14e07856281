"""Look for kept-out floor in discs of every size, against a threshold from simulated logs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import stats

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.traffic import paths
from nogo.traffic.discs import LOGS, add_leg, discs_on, term_at, terms_of
from nogo.traffic.floor import share_through, under
from nogo.traffic.settings import Settings
from nogo.traffic.traffic import Room, Traffic
from nogo.traffic.wander import Wander

_LADDER = np.sqrt(2)  # from one radius to the next
_LEAST_RADIUS = 3.0  # cells: the lattice of centres is no finer than the floor's
_STALE = 0.15  # of a leg's routes may cross closed floor before they add evidence beside it
_LARGEST = 1 / 6  # of the floor's shorter side


class Seed(NamedTuple):
    """A disc that is short of traffic."""

    centre: Floats
    radius: float
    evidence: float
    seen: int


def threshold_from(maxima: Floats, settings: Settings) -> float:
    """The evidence that a share ``false_alarms`` of logs pass, from the most in each of a few.

    Maxima follow Gumbel's law. Its scale is at least 1, as for any log-likelihood ratio.
    """
    scale = max(1.0, float(maxima.std()) / stats.gumbel_r.std())
    above = stats.gumbel_r.isf(settings.false_alarms) - stats.gumbel_r.mean()
    return max(float(maxima.mean() + scale * above), settings.least_evidence)


class Scan:
    """The sums for discs of every size, kept up to date as legs get new ways.

    Args:
        traffic: the legs.
        ways: the way of each leg that counts, in order of time.
        room: where those ways were planned.
        rng: for the simulated routes.
        settings: the method's.

    Attributes:
        wander: how the legs strayed from those ways.
        maxima: the most evidence anywhere in each simulated log.
    """

    def __init__(
        self,
        traffic: Traffic,
        ways: dict[int, Floats],
        room: Room,
        rng: np.random.Generator,
        settings: Settings,
    ) -> None:
        self._traffic, self._rng, self._settings = traffic, rng, settings
        self._terms, self._in_time = terms_of(settings), list(ways)
        legs, shape = sorted(ways), traffic.floor.cells.shape
        lines = [traffic.lines[i] for i in legs]
        self.wander = Wander(lines, [ways[i] for i in legs], traffic.berth, settings)
        radii = [max(settings.smallest_disc * traffic.berth.tight, _LEAST_RADIUS)]
        while radii[-1] < _LARGEST * min(shape):
            radii.append(radii[-1] * _LADDER)
        self._discs = [discs_on(shape, radius) for radius in radii]
        self._centres = [discs.centres() for discs in self._discs]
        self._credits = settings.size_credit * np.log(np.divide(radii, radii[0]))
        self._twins: dict[int, tuple[Floats, Floats]] = {}
        self._simulate(ways, room)
        self._count(self._in_time, 1, first=True)
        self.maxima = self._most([discs.by_log for discs in self._discs], room)

    def _simulate(self, ways: dict[int, Floats], room: Room) -> None:
        for i in sorted(ways):
            line = self._traffic.lines[i]
            self._twins[i] = self.wander.twins(room, line, ways[i], LOGS - 1, self._rng)

    def _count(self, legs: Iterable[int], sign: int, first: bool = False) -> None:
        items = [(self._traffic.lines[i], *self._twins[i]) for i in legs]

        def count(size: int) -> None:
            for item in items:
                add_leg(self._discs[size], *item, self._terms, sign, first)

        paths.in_threads(count, range(len(self._discs)))

    def _allowed(self, size: int, room: Room) -> Bools:
        """The discs that hold floor beyond the berth from walls and zones."""
        berth, clearance = self._traffic.berth, under(room.clearance, self._centres[size])
        reach = clearance + self._discs[size].radius
        return (clearance >= berth.tight) & (reach >= self._settings.beyond_walls * berth.wide)

    def _most(self, sums: Sequence[np.ndarray], room: Room) -> Floats:
        most = [
            values[self._allowed(size, room), 1:].max(0, initial=0) + self._credits[size]
            for size, values in enumerate(sums)
        ]
        return np.asarray(np.max(most, axis=0), float)

    def drop(self, legs: Iterable[int]) -> None:
        """Stop counting these legs."""
        self._count(legs := [i for i in legs if i in self._twins], -1)
        for i in legs:
            del self._twins[i]

    def update(self, ways: dict[int, Floats], changed: Iterable[int], room: Room) -> None:
        """Simulate anew the legs whose way has changed, or whose routes ``room`` has closed."""
        closed = self._traffic.open.possible & ~room.possible
        stale = set(changed) | {
            i for i, (routes, _) in self._twins.items() if share_through(closed, routes) > _STALE
        }
        self.drop(sorted(stale))
        self._simulate({i: ways[i] for i in stale}, room)
        self._count(sorted(stale), 1)

    def strongest(
        self, room: Room, least: float, spent: Sequence[Seed], outlined: shapely.Geometry
    ) -> Seed | None:
        """The best disc with this much evidence, away from those tried and the floor outlined."""
        settings, best, seed = self._settings, -np.inf, None
        for size, discs in enumerate(self._discs):
            evidence, centres = discs.evidence + self._credits[size], self._centres[size]
            shunned = (evidence >= least) & (discs.seen <= settings.most_seen * discs.expected)
            at = np.flatnonzero(shunned & self._allowed(size, room))
            at = at[~shapely.dwithin(outlined, shapely.points(centres[at]), discs.radius)]
            for old in spent:
                at = at[np.hypot(*(centres[at] - old.centre).T) > min(old.radius, discs.radius)]
            rank = evidence[at] - settings.crossing_price * discs.seen[at]
            if at.size and rank.max() > best:
                best, k = rank.max(), at[rank.argmax()]
                seed = Seed(centres[k], discs.radius, float(evidence[k]), int(discs.seen[k]))
        return seed

    def lapses(self, room: Room) -> list[Seed]:
        """Discs in use that were kept out of for a while, the strongest first and none touching."""
        maxima = self._most([discs.runs[:, 1] for discs in self._discs], room)
        least = self._settings.lapse_margin * threshold_from(maxima, self._settings)
        found = []
        for size, discs in enumerate(self._discs):
            evidence = discs.runs[:, 1, 0] + self._credits[size]
            used = discs.seen > self._settings.most_seen * discs.expected
            found += [
                Seed(self._centres[size][k], discs.radius, float(evidence[k]), int(discs.seen[k]))
                for k in np.flatnonzero((evidence >= least) & used & self._allowed(size, room))
            ]
        apart: list[Seed] = []
        for seed in sorted(found, key=lambda seed: -seed.evidence):
            if all(np.hypot(*(seed.centre - s.centre)) > seed.radius + s.radius for s in apart):
                apart.append(seed)
        return apart

    def period(self, seed: Seed) -> Ints:
        """The run of legs, in order of time, that kept out of a disc most clearly."""
        legs = np.array([i for i in self._in_time if i in self._twins])
        lines = self._traffic.lines
        terms = [
            term_at(seed.centre, seed.radius, lines[i], self._twins[i][0], self._terms)
            for i in legs
        ]
        total = np.append(0, np.cumsum(terms))
        last = int((total - np.minimum.accumulate(total)).argmax())
        return legs[int(total[: last + 1].argmin()) : last]
