"""One-way lanes: floor that many routes cross in one direction, and that those in the other avoid.

It is the scan of `nogo.traffic.scan`, in which a disc is entered only against the flow there. So
floor that nobody needed the other way round is no evidence. Where the log shows routes only in
passing, as a camera over a road does, their ends say nothing of what they needed. The evidence is
then that the two directions run side by side and do not mix. Lengths count planning cells.
"""

from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints, row_of_entries
from nogo.traffic import paths, regions
from nogo.traffic.floor import cells_in, distance_to
from nogo.traffic.flows import AGAINST, Flows, Headed, passes, separation
from nogo.traffic.legs import swept_floor
from nogo.traffic.outlines import solid_parts
from nogo.traffic.scan import Discs, Model
from nogo.traffic.settings import ZoneSettings
from nogo.traffic.speeds import speeds_of
from nogo.traffic.traffic import Traffic

_STRAIGHT = np.cos(np.radians(30))  # the flow turns no more within one zone
_PASSING = 0.8  # of its usual speed: a leg that is so fast at an end did not begin or end there
_JUNCTION = 20  # cells of a lane that one of a junction outweighs, so that no lane spans one


class Lane(NamedTuple):
    """A polygon in metres, and its direction in radians, which are whole degrees."""

    polygon: shapely.Polygon
    evidence: float
    direction: float


def _directed_routes(traffic: Traffic) -> Ints:
    """Return one leg of each route, and another if it was also driven backwards."""
    ends = np.array([line[-1] - line[0] for line in traffic.lines])
    backwards = (ends * ends[traffic.route]).sum(1) < 0
    firsts = np.sort(np.unique(2 * traffic.route + backwards, return_index=True)[1])
    return traffic.sample(firsts, traffic.settings.max_routes)


def prevails(counts: Ints, settings: ZoneSettings) -> Bools:
    """Whether the first of two ``counts`` of routes outweighs the second, by a sign test."""
    odds = np.log([2 * settings.obedience, 2 - 2 * settings.obedience])
    return np.asarray(np.tensordot(odds, counts, 1) >= settings.near_miss * settings.threshold)


def _joined_to(seed: Bools, marked: Bools) -> Bools:
    parts = ndimage.label(marked)[0]
    return np.isin(parts, parts[seed]) & marked


class _Scan:
    """The routes as they were driven, and as they would be if all floor were two-way.

    Attributes:
        unexplained: the routes whose shortest ways run against no lane that is known yet.
    """

    def __init__(self, traffic: Traffic, routes: Ints, clearance: Floats) -> None:
        self.traffic, self.clearance, self.unexplained = traffic, clearance, np.arange(routes.size)
        room = traffic.room & (clearance >= traffic.berth)
        room |= swept_floor(traffic.floor, traffic.lanes)
        self.model = Model.as_driven(traffic, room, routes, traffic.plan(room, routes))
        self.driven = Headed.of([traffic.lines[i] for i in routes], traffic)
        self.planned = Headed.of([paths.resample(way, 1.0) for way in self.model.ways], traffic)
        speeds = (speeds_of(traffic.legs[i]) for i in routes)
        is_passing = [own[[0, -1]].max() > _PASSING * np.median(own) for own in speeds]
        passing = [traffic.lines[i] for i in routes[is_passing]]
        self.passing = Headed.of(passing, traffic) if passing else None

    def busy(self, radius: float) -> Flows:
        """Return the discs in which one direction prevails, which needs no model."""
        traffic, settings, driven = self.traffic, self.traffic.settings, self.driven
        flow = np.stack([driven.density(part, radius / 2) for part in driven.ahead.T], -1)
        flow /= np.linalg.norm(flow, axis=2, keepdims=True) + 1e-12
        counts = passes(driven.lines, driven.ahead, flow, radius)
        tried = prevails(counts, settings)
        tried &= self.clearance > max(radius - traffic.berth, 1 / 2)
        discs, apart = Discs.at(tried, radius), np.zeros(tried.sum())
        if self.passing is not None:
            far = regions.WIDEST * traffic.radius
            apart = separation(self.passing, self.clearance > 0, discs, flow[tried], far)
            # The chance is exact, so Bonferroni's bound for the discs of this size sets its bar.
            tries = max(swept_floor(traffic.floor, traffic.lanes).sum() / radius**2, 1)
            apart += settings.threshold - np.log(tries / settings.mixing)
            apart *= counts[1][tried] <= (1 - settings.obedience) * counts[0][tried]
        return Flows(*discs, flow[tried], counts[1][tried], apart)

    def evidence(self, discs: Flows) -> Floats:
        """Return that of each disc: `Model.scan`, for the ways that pass it against its flow."""
        sums, settings = np.zeros((3, discs.radii.size)), self.traffic.settings
        terms = self.model.terms(Discs(discs.centres, discs.radii), self.unexplained)
        for k, (near, values) in zip(self.unexplained.tolist(), terms, strict=True):
            ahead = self.planned.ahead[slice(*self.planned.lines.starts[k : k + 2])]
            along = paths.offsets_from(self.model.ways[k], discs.centres[near])[1].astype(int)
            cosines = (ahead[along.clip(0, len(ahead) - 1)] * discs.flow[near]).sum(1)
            sums[:, near] += values * (cosines < AGAINST)
        is_kept = discs.against <= settings.breaking * sums[0]
        avoided = (sums[1] + discs.against * np.log(settings.breaking)) * is_kept
        return np.maximum(avoided + Discs(*discs[:2]).log_area(self.traffic.berth), discs.apart)

    def _shortfall(self, seed: Bools, direction: Floats) -> Floats:
        """Return for each cell how much it is part of a lane that routes go round.

        That is a Poisson log-likelihood ratio for the opposing routes, where the seed's is 1.
        """
        traffic, obedience = self.traffic, self.traffic.settings.obedience
        along = self.driven.density(self.driven.ahead @ direction > -AGAINST, 2 * traffic.berth)
        wanted = self.planned.density(self.planned.ahead @ direction < AGAINST, 2 * traffic.berth)
        seen = self.driven.density(self.driven.ahead @ direction < AGAINST, traffic.berth)
        expected, is_floor = np.sqrt(along * wanted), self.clearance > 1 / 2
        ratio = obedience * expected + np.log(1 - obedience) * seen
        scores = (2 * ratio / (expected[seed].mean() + 1e-12)).clip(-2, 1) * is_floor
        # A lane in an aisle fills the aisle, and ends with it.
        aisle, most = is_floor & (seen < along), regions.WIDEST * traffic.radius
        cells = np.argwhere(aisle)
        sides = regions.widths(self.clearance, cells, np.tile(direction, (len(cells), 1)), most)
        aisle[aisle] = (sides < int(most)).all(0)
        if aisle[seed].mean() > 1 / 2:
            scores = np.where(aisle & (wanted > 0), 1.0, -1.0 * is_floor)
        return np.where(_joined_to(seed, scores > 0), scores, scores.clip(None, 0))

    def _stream(self, seed: Bools, direction: Floats) -> Floats:
        """Return the same for a lane beside its opposite: busy floor up to the next junction."""
        traffic, cosines = self.traffic, self.driven.ahead @ direction
        along, across = (
            self.driven.density(own, traffic.berth)
            for own in (cosines > _STRAIGHT, cosines < -AGAINST)
        )
        few = traffic.settings.breaking
        is_own = (along > few * np.quantile(along[seed], 1 - few)) & (across < few * along)
        near = distance_to(seed) < regions.WIDEST * traffic.radius
        is_own = _joined_to(near, is_own & (self.clearance > 0))
        return np.where(is_own, 1.0, np.where(across > few * along[seed].mean(), -_JUNCTION, -1))

    def lane(
        self, seed: Bools, direction: Floats, taken: Bools, is_needed: bool
    ) -> tuple[Any, Floats] | None:
        """Return the rectangle about some cells that is short of opposing routes, and its axis."""
        score = self._shortfall if is_needed else self._stream
        for _ in range(2):  # the flow only hints at the direction, as routes also cross a lane
            if (scores := np.where(taken, -1, score(seed, direction))).max() <= 0:
                return None
            polygon = regions.rectangle(scores)[1]
            edges = np.diff(shapely.get_coordinates(polygon), axis=0)
            edges /= np.hypot(*edges.T)[:, None]
            if is_needed:  # with no opposing routes, the mean heading is along the lane
                mean = self.driven.ahead[shapely.contains_xy(polygon, self.driven.lines.points)]
                direction = mean.sum(0) / (np.hypot(*mean.sum(0)) + 1e-12)
            if (cosines := edges @ direction).max() > _STRAIGHT:
                direction = edges[cosines.argmax()]
        lines, ahead, _ = self.planned
        opposing = shapely.contains_xy(polygon, lines.points) & (ahead @ direction < AGAINST)
        self.unexplained = np.setdiff1d(self.unexplained, row_of_entries(lines.starts)[opposing])
        return polygon, direction


def one_way_lanes(traffic: Traffic, clearance: Floats) -> list[Lane]:
    """Return them, the surest first. ``clearance`` is from the walls and the keep-out zones."""
    floor, settings = traffic.floor, traffic.settings
    if (routes := _directed_routes(traffic)).size < settings.min_sample:
        return []
    on_map = shapely.box(*np.take(floor.frame.extent, [0, 2, 1, 3]))
    search, lanes = _Scan(traffic, routes, clearance), list[Lane]()
    sizes = (search.busy(berths * traffic.berth) for berths in (1, 2, 4))
    discs, taken = Flows(*map(np.concatenate, zip(*sizes, strict=True))), floor.is_free & False
    while (evidence := search.evidence(discs)).max(initial=0) >= settings.threshold:
        top, cells = evidence.argmax(), tuple(discs.centres.astype(int).T)
        is_alike = (evidence >= settings.threshold) & (discs.flow @ discs.flow[top] > _STRAIGHT)
        alike, strongest = np.zeros((2, *taken.shape), bool)
        paths.mark(alike, discs.centres[is_alike])
        paths.mark(strongest, discs.centres[[top]])
        mean = discs.flow[is_alike & (seed := _joined_to(strongest, alike))[cells]].mean(0)
        is_needed = bool(discs.apart[top] < evidence[top])
        if fit := search.lane(seed, mean / np.hypot(*mean), taken, is_needed):
            polygon, (down, right) = fit
            taken[cells_in(polygon, taken.shape)] = True
            polygon = shapely.transform(polygon, floor.cells.metres)
            parts = solid_parts(polygon & on_map, floor)
            direction = float(np.radians(np.degrees(np.arctan2(-down, right)).round()).round(4)) + 0
            lanes += [Lane(part, float(evidence[top]), direction) for part in parts]
        # The same routes pass the discs that reach into it.
        is_beside = (distance_to(seed | taken)[cells] < discs.radii) & (discs.flow @ mean > 0)
        left = (evidence >= settings.threshold) & ~(seed | taken)[cells] & ~is_beside
        discs = Flows(*(part[left] for part in discs))
    return lanes
