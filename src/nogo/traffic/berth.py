"""The berth that drivers keep, read off the mapped walls that their ways wrap round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nogo.mdp.arrays import Floats
from nogo.traffic import paths
from nogo.traffic.floor import Floor, under
from nogo.traffic.settings import Settings

_MOST_LEGS = 300  # more move the quantiles by less than a pixel
_FEWEST_PASSES = 10
_FARTHEST = 8.0  # radii: a route farther than this from a corner went another way round
_DOCKING = 4.0  # radii: this near to its end, a route goes where it must
_STRETCH = 2.0  # radii of route, each way from a corner, in which its nearest pass is sought


@dataclass(frozen=True)
class Berth:
    """How far from a wall the vehicle's centre stays, in planning cells.

    Attributes:
        tight: what nearly every driver keeps. A zone's edge lies this far from the routes.
        usual: what a typical one keeps.
        wide: what a shy one keeps.
        source: "measured", "given" or "assumed".
    """

    tight: float
    usual: float
    wide: float
    source: str


def _passes(floor: Floor, lines: Sequence[Floats]) -> list[float]:
    """How near, in cells, routes came to the walls where their shortest ways touch one."""
    lines = lines[:: -(-len(lines) // _MOST_LEGS)]
    radius = floor.radius / floor.cell
    room = (floor.clearance >= radius) | floor.lanes(lines)
    found = []
    for line, way in zip(lines, paths.between_ends(room, lines), strict=True):
        fine = paths.spaced(line, 1 / floor.step)
        walls = under(floor.walls, fine * floor.step) / floor.cell
        for corner in [] if way is None else way[1:-1]:
            apart = np.hypot(*(fine - corner).T)
            if apart.min() < _FARTHEST * radius and min(apart[[0, -1]]) > _DOCKING * radius:
                beside = np.hypot(*(fine - fine[apart.argmin()]).T) <= _STRETCH * radius
                found.append(float(walls[beside].min()))
    return found


def berth_of(
    floor: Floor, lines: Sequence[Floats], given: float | None, settings: Settings
) -> Berth:
    """The berth that ``lines`` keep, never less than the radius. ``given`` is in metres."""
    radius, passes = floor.radius / floor.cell, _passes(floor, lines)
    if len(passes) >= _FEWEST_PASSES:
        source = "measured"
        levels = (settings.tight_berth, settings.usual_berth, settings.wide_berth)
        tight, usual, wide = np.quantile(passes, levels).tolist()
    else:
        source = "assumed"
        tight, usual, wide = np.linspace(radius, settings.assumed_spread * radius, 3).tolist()
    if given is not None:
        source, tight = "given", given / floor.cell
    tight = max(tight, radius)
    return Berth(tight, max(tight, usual), max(tight, wide), source)
