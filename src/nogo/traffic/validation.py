"""Cross-validation: find the zones without some routes, and see what they do to those routes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import shapely

from nogo.mdp.arrays import Bools, Ints
from nogo.traffic.fitting import Outline, outlines
from nogo.traffic.search import Search
from nogo.traffic.traffic import Traffic


class HeldOut(TypedDict):
    """The trips that were held out, and the shares with an end covered or with their way closed."""

    trips: int
    blocked: float
    diverted: float


class Validation(NamedTuple):
    """For each zone and each route that was held out, what the zone as found without it did.

    Attributes:
        is_found: (zones, routes), whether any of the zone was found.
        blocks: whether it covers an end of the route.
        touches: the same for the vehicle's radius alone, for which the zones are found.
        diverts: whether the route could not be driven as it was.
        crosses: whether the route's centre runs through it.
        routes: the first leg of each.
    """

    is_found: Bools
    blocks: Bools
    touches: Bools
    diverts: Bools
    crosses: Bools
    routes: Ints

    def summary(self, traffic: Traffic, is_masked: Sequence[bool]) -> HeldOut:
        """For the zones that are masked."""
        trip, masked = np.array([leg.trip for leg in traffic.legs]), np.array(is_masked, bool)
        total, blocked, diverted = (
            np.unique(trip[np.isin(traffic.route, self.routes[which])]).size
            for which in (slice(None), self.blocks[masked].any(0), self.diverts[masked].any(0))
        )
        blocked_share, diverted_share = (round(n / max(total, 1), 4) for n in (blocked, diverted))
        return {"trips": total, "blocked": blocked_share, "diverted": diverted_share}


def cross_validate(
    search: Search, zones: Sequence[Outline], reach: float, tick: Callable[[], object]
) -> Validation:
    """Hold out whole routes, in folds. ``reach`` is the cells by which the mask will be grown."""
    traffic, settings = search.traffic, search.traffic.settings
    routes, rank = np.unique(traffic.route, return_inverse=True)
    polygons, columns, tested = [zone.polygon for zone in zones], [], []
    for fold in range(min(settings.folds, routes.size)):
        training = np.flatnonzero(rank % settings.folds != fold)
        share = 1 - 1 / settings.folds  # of the routes, and so of the evidence
        found = outlines(Search(traffic, training, share * settings.threshold)) if zones else []
        others = np.array([outline.polygon for outline in found], object)
        unions = [shapely.union_all(others[shapely.intersects(others, p)]) for p in polygons]
        twins = np.array(unions, object)[:, None]
        shapely.prepare(twins)
        held = np.arange(fold, routes.size, settings.folds)
        held = held[np.isin(routes[held], search.legs)]  # a rule breaker is meant to be stopped
        lines = [shapely.LineString(traffic.lines[i]) for i in routes[held]]
        ends = [shapely.MultiPoint(traffic.lines[i][[0, -1]]) for i in routes[held]]
        columns.append([
            np.repeat(~shapely.is_empty(twins), held.size, axis=1),
            shapely.dwithin(twins, ends, reach),
            shapely.dwithin(twins, ends, traffic.radius),
            shapely.dwithin(twins, lines, reach),
            shapely.intersects(twins, lines),
        ])  # fmt: skip
        tested += routes[held].tolist()
        tick()
        if len(tested) >= settings.held_out:
            break
    is_found, blocks, touches, diverts, crosses = np.concatenate(columns, axis=2)
    return Validation(is_found, blocks, touches, diverts, crosses, np.array(tested, int))
