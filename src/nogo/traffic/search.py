"""Close the empty discs that routes should have entered, plan again, and repeat.

Each unswept cell is the centre of a largest empty disc. When no more of those have evidence, a few
routes that run where many should have are set aside as rule breakers, which frees further discs.
"""

import numpy as np
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.traffic import paths, scan
from nogo.traffic.floor import distance_to
from nogo.traffic.legs import swept_floor
from nogo.traffic.nearest import nearest_routes
from nogo.traffic.scan import Discs, Model
from nogo.traffic.traffic import Traffic


def _is_maximal(radii: Floats) -> Bools:
    """The cells whose disc lies within no neighbour's, to a tenth of a cell: the medial axis."""
    step = np.hypot(*np.mgrid[-1:2, -1:2])
    return np.asarray(
        ndimage.grey_dilation(radii, footprint=step > 0, structure=-step) < radii - 0.1
    )


class Search:
    """The floor that some ``legs`` of the traffic keep out of.

    Attributes:
        legs: those that keep the rules.
        nearest: (rows, columns, k), each cell's distances to the nearest of their routes.
        routes: one leg of each route that is planned.
        ways: their shortest ways round the closed discs.
        known: the lengths of their shortest ways over swept floor.
        lanes: the cells that they drove.
        closed: the cells of the closed discs.
        evidence: that of the disc on each cell when it was closed; 0 where none was.
    """

    def __init__(self, traffic: Traffic, legs: Ints, threshold: float) -> None:
        self.traffic, self.evidence = traffic, np.zeros(traffic.room.shape)
        self._read(legs)
        self.ways = traffic.direct(self.routes)
        for _ in range(traffic.settings.rounds):
            if self.close(threshold):
                continue
            if not (breakers := self._breakers(threshold)).size:
                break
            ways = dict(zip(self.routes.tolist(), self.ways, strict=True))
            self._read(self.legs[~np.isin(traffic.route[self.legs], breakers)])
            direct = zip(self.routes.tolist(), traffic.direct(self.routes), strict=True)
            self.ways = traffic.replan(self.routes, [ways.get(*d) for d in direct], self.closed)

    def _read(self, legs: Ints) -> None:
        traffic, floor, settings = self.traffic, self.traffic.floor, self.traffic.settings
        lines, route = [traffic.lines[i] for i in legs], traffic.route[legs]
        self.legs, self.lanes = legs, floor.lanes(lines)
        self.nearest = nearest_routes(floor.cells.shape, lines, route, settings.edge_routes)
        self.routes = traffic.sample(
            legs[np.unique(route, return_index=True)[1]], settings.max_routes
        )
        self.known = paths.lengths(traffic.plan(swept_floor(floor, self.lanes), self.routes))
        self.closed = self._cover(self.evidence > 0)

    def _cover(self, centres: Bools) -> Bools:
        discs = Discs.at(centres, self.nearest[..., 0])
        return np.asarray((scan.depth_in(discs, self.traffic.floor.cells.shape) >= 0) & ~self.lanes)

    def close(self, threshold: float) -> bool:
        """Close the discs with this evidence, and those beside them that routes still gain by."""
        traffic, depth = self.traffic, self.nearest[..., 0]
        tried = (traffic.floor.clearance > traffic.radius) & (depth > traffic.berth)
        tried &= (self.evidence == 0) & _is_maximal(np.where(tried, depth, 0))
        evidence, detours = np.zeros((2, *depth.shape))
        wander = traffic.wander(self.routes, self.ways)
        model = Model(traffic, traffic.room & ~self.closed, self.ways, self.known, wander)
        _, evidence[tried], detours[tried] = model.scan(Discs.at(tried, depth))
        wanted = detours >= traffic.settings.min_detours
        found = (evidence >= threshold) & wanted & traffic.off_walls
        found |= wanted & (distance_to(self.closed | self._cover(found)) <= depth / 2)
        if not found.any():
            return False
        self.evidence = np.where(found, evidence, self.evidence)
        self.closed = self.closed | self._cover(found)
        self.ways = traffic.replan(self.routes, self.ways, self.closed)
        return True

    def _broken(self, model: Model, radius: float, threshold: float) -> Bools:
        """The centres of the discs of this radius that have the evidence despite a few routes."""
        traffic, settings = self.traffic, self.traffic.settings
        seen, planned = (
            scan.passes(
                paths.join([paths.resample(line, radius / 2) for line in lines]),
                radius,
                traffic.floor.cells.shape,
            )
            for lines in ([traffic.lines[i] for i in self.routes], self.ways)
        )
        tried = self.lanes & (seen <= settings.breaking * planned) & (planned > 0)
        tried &= traffic.floor.clearance >= 2 * traffic.berth
        expected, evidence, detours = model.scan(Discs.at(tried, radius))
        tried[tried] = (
            (evidence + seen[tried] * np.log(settings.breaking) >= threshold)
            & (seen[tried] <= settings.breaking * expected)
            & (detours >= settings.min_detours)
        )
        return np.asarray(tried)

    def _breakers(self, threshold: float) -> Ints:
        """The few routes that run where many should have. Narrow discs are tried first."""
        traffic, berth = self.traffic, self.traffic.berth
        model = Model.as_driven(traffic, traffic.room & ~self.closed, self.routes, self.ways)
        lines = [traffic.lines[i] for i in self.legs]
        for radius in (berth, 2 * berth, 4 * berth):
            if (broken := self._broken(model, radius, threshold)).any():
                # The route that passes a zone most closely is no breaker: it must run in the zone.
                others = [line for line in lines if not paths.enters(broken, line)]
                broken &= distance_to(traffic.floor.lanes(others)) >= 2 * berth
            if broken.any():
                return np.unique(
                    traffic.route[self.legs[[paths.enters(broken, line) for line in lines]]]
                )
        return np.zeros(0, int)
