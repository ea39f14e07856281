"""Slow zones, by a Bernoulli scan statistic (Kulldorff, 1997) for each of a ladder of limits.

A route votes on a limit only where it would otherwise have driven well above it. Under a rule it
keeps the limit with the chance ``obedience``, and elsewhere as often as all routes do on all floor.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.readers.routes.legs import SPACING
from nogo.traffic import regions
from nogo.traffic.outlines import solid_parts
from nogo.traffic.speeds import Profiles, profiles
from nogo.traffic.traffic import Traffic

_LADDER = 0.88 ** np.arange(2, 20)  # of the top speed: each is within the spread of the next
_NOISE = 1.15  # times a limit, to which the speeds of those who keep it are measured


class SlowZone(NamedTuple):
    """A polygon in metres, with its limit and the speed that is usual elsewhere, in m/s."""

    polygon: shapely.Polygon
    evidence: float
    limit: float
    usual: float


def _rounded(speed: float) -> float:
    step = 0.05 if speed < 2 else 0.5
    return round(max(round(speed / step), 1) * step, 2)


class _Scan:
    """One leg of each route, at the cells that are not ``taken`` by a zone."""

    def __init__(self, traffic: Traffic, driven: Profiles, is_free: Bools) -> None:
        self.traffic, self.driven, self.is_free = traffic, driven, is_free
        self.cell = np.ravel_multi_index(
            traffic.floor.cells.locate(driven.points)[0], is_free.shape
        )
        self.taken = np.zeros(self.cell.size, bool)

    def _votes(self, limit: float) -> tuple[Bools, Bools]:
        """Return the points that keep a limit at a cost, and those that break it."""
        keeps, settings = self.driven.speed <= limit, self.traffic.settings
        costs = settings.slower * self.driven.free > limit / _NOISE
        return keeps & costs & ~self.taken, ~keeps | self.taken

    def _density(self, points: Bools) -> Floats:
        counts = np.bincount(self.cell[points], minlength=self.is_free.size)
        return ndimage.gaussian_filter(counts.reshape(self.is_free.shape) * 1.0, self.traffic.berth)

    def sides(self, limit: float) -> tuple[Bools, Bools]:
        """Return the cells where most points nearby keep a limit, and those where most do not."""
        keeps, breaks = self._votes(limit)
        lead = self._density(keeps) - self._density(breaks)
        return (lead > 0) & self.is_free, (lead < 0) & self.is_free

    def evidence(self, limit: float, parts: Ints) -> Floats:
        """Return the log-likelihood ratio of each part of an image, whose labels begin at 1."""
        settings, (keeps, breaks) = self.traffic.settings, self._votes(limit)
        voting, part = (keeps | breaks) & ~self.taken, parts.ravel()[self.cell]
        chance = max(keeps.sum() / max(voting.sum(), 1), 1 - settings.obedience)
        pairs = part * (self.driven.leg[-1] + 1) + self.driven.leg
        _, first, passes = np.unique(pairs[voting], return_index=True, return_inverse=True)
        points, kept = np.bincount(passes), np.bincount(passes, keeps[voting])
        # A speed that is kept for less than a few lengths of the vehicle is no full vote.
        weight = (points * SPACING / (settings.docking * self.traffic.floor.radius)).clip(0, 1)
        ratios = np.log(
            [(1 - settings.obedience) / (1 - chance + 1e-9), settings.obedience / chance]
        )
        votes = weight * ratios[(kept >= (1 - settings.breaking) * points).astype(int)]
        sums = np.bincount(part[voting][first], votes, parts.max() + 1)[1:]
        return sums * (chance < settings.obedience)

    def regions(self) -> Iterator[tuple[float, float, Bools]]:
        """Yield the evidence, the limit and the cells of each region that has enough."""
        for limit in np.quantile(self.driven.free, self.traffic.settings.high_quantile) * _LADDER:
            parts = ndimage.label(self.sides(limit)[0])[0]
            evidence = self.evidence(limit, parts)
            for k in np.flatnonzero(evidence >= self.traffic.settings.threshold):
                yield evidence[k], limit, parts == k + 1

    def limit_in(self, inside: Bools) -> tuple[float, float]:
        """Return a high quantile of the speeds that routes hold at some points, and without it."""
        passes = np.flatnonzero(np.diff(self.driven.leg[inside])) + 1
        held, free = (
            np.array([np.median(own) for own in np.split(speeds[inside], passes)])
            for speeds in (self.driven.speed, self.driven.free)
        )
        return float(np.quantile(held, self.traffic.settings.high_quantile)), float(np.median(free))


def slow_zones(traffic: Traffic, clearance: Floats) -> list[SlowZone]:
    """Return them, the surest first. ``clearance`` is from the walls and the keep-out zones."""
    floor, settings = traffic.floor, traffic.settings
    if not (routes := traffic.sample(np.unique(traffic.route), settings.max_routes)).size:
        return []
    driven = profiles(floor, clearance, [traffic.legs[i] for i in routes], settings)
    scan, found = _Scan(traffic, driven, clearance > 0), list[SlowZone]()
    for evidence, rung, region in sorted(scan.regions(), key=lambda one: -one[0]):
        inside = region.ravel()[scan.cell]
        if scan.taken[inside].mean() > 1 / 2:
            continue
        inside &= (
            ~scan.taken & (driven.speed <= rung) & (settings.slower * driven.free > driven.speed)
        )
        if not inside.any():
            continue
        limit, usual = scan.limit_in(inside)
        slow, fast = scan.sides(_NOISE * limit)
        parts = ndimage.label(slow)[0]
        own = np.bincount(parts[region], minlength=2)[1:].argmax() + 1
        if scan.evidence(_NOISE * limit, parts)[own - 1 : own].sum() < settings.threshold:
            continue
        cells = regions.outline(traffic, parts == own, fast)
        polygon = shapely.transform(cells, floor.cells.metres)
        scan.taken |= (
            shapely.contains_xy(polygon, driven.points) | (parts == own).ravel()[scan.cell]
        )
        figures = float(evidence), _rounded(limit), round(usual, 2)
        found += [SlowZone(part, *figures) for part in solid_parts(polygon, floor)]
    return found
