"""A scan in space and time, for floor that was kept out of only for a while.

If a disc is equally free throughout, its entries fall at random among the legs' chances to enter.
The longest gap between n of them then holds a share g of those with a probability of at most
(n + 1) (1 - g)ⁿ. That needs no trust in the size of the chances.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from nogo.mdp.arrays import Floats, Ints
from nogo.traffic import paths
from nogo.traffic.floor import dilation, under
from nogo.traffic.scan import Discs, Model
from nogo.traffic.traffic import Traffic


class Lapse(NamedTuple):
    """A disc that was empty while ``legs`` were driven, and entered before or after."""

    centre: shapely.Point
    legs: Ints


def _lattice(traffic: Traffic, radius: float) -> Discs:
    """Discs of doubling sizes from this ``radius``, each size a radius apart."""
    groups = list[Discs]()
    while not groups or radius < min(traffic.room.shape) / 2:
        cells, step = np.zeros_like(traffic.room), round(radius)
        cells[step // 2 :: step, step // 2 :: step] = True
        groups.append(Discs.at(cells & traffic.off_walls, radius))
        radius *= 2
    return Discs(*map(np.concatenate, zip(*groups, strict=True)))


def gap_chance(entries: Floats, share: Floats) -> Floats:
    """The bound above."""
    return np.asarray((entries + 1) * (1 - share).clip(0, 1) ** entries)


def lapses(traffic: Traffic, zones: Sequence[shapely.Geometry]) -> Iterator[Lapse]:
    """The strongest first. Within the ``zones`` that were found, chance has far fewer tries."""
    settings = traffic.settings
    began = np.array([leg.times[0] for leg in traffic.legs])
    legs = traffic.sample(np.argsort(began, kind="stable"), settings.max_routes)
    ways, repeats = traffic.direct(legs), np.bincount(traffic.route[legs])
    model = Model.as_driven(traffic, traffic.room, legs, ways)
    # A disc that is much narrower than the wander is seldom entered anyway.
    least = max(2 * traffic.berth, model.wander * float(np.median(traffic.lengths)) / 4)
    discs = _lattice(traffic, least)
    # For the present gap and for the best: the chances, the evidence, the first and last detour.
    gap, best = np.zeros((2, 4, discs.radii.size))
    chances, entries = np.zeros((2, discs.radii.size))
    gap[2] = legs.size
    for k, (near, (chance, evidence, _)) in enumerate(model.terms(discs, range(legs.size))):
        chances[near] += chance
        gap[:2, near] += chance, evidence / repeats[traffic.route[legs[k]]]
        line = paths.resample(traffic.lines[legs[k]], least)
        driven, planned = (
            np.abs(paths.offsets_from(way, discs.centres[near])[0]) / discs.radii[near]
            for way in (line, ways[k])
        )
        entered, avoided = near[driven < 1], near[planned < 1 / 2]
        gap[2, avoided], gap[3, avoided] = np.minimum(gap[2, avoided], k), k
        entries[entered] += 1
        gap[:, entered] = [[0], [0], [legs.size], [0]]
        better = near[gap[1, near] > best[1, near]]
        best[:, better] = gap[:, better]
    chance = gap_chance(entries, best[0] / chances.clip(1e-9))
    near_zones = under(dilation(traffic.within_berth(zones), traffic.berth), discs.centres)
    is_lapse = (entries > settings.min_detours) & (best[2] < best[3])
    is_lapse &= best[1] + discs.log_area(traffic.berth) >= settings.threshold
    tries = np.where(near_zones, (is_lapse & near_zones).sum(), chance.size)
    is_lapse &= chance * tries < settings.lapse
    for i in np.flatnonzero(is_lapse)[np.argsort(chance[is_lapse], kind="stable")]:
        first, last = began[legs[best[2:, i].astype(int)]]
        during = np.flatnonzero((began >= first) & (began <= last))
        yield Lapse(shapely.Point(discs.centres[i]), during)
