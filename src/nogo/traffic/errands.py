"""Cut legs at errands that no stop or turn-around gave away.

A leg much longer than a way that others drove says nothing about keep-out zones: the driver had
somewhere to call, or the aisle is one-way.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from nogo.readers.routes.legs import SHORTEST, Track
from nogo.traffic import paths
from nogo.traffic.floor import Floor, traced
from nogo.traffic.settings import Settings

_CORNERS = 64  # points of a leg at which it may be cut


def purposeful(floor: Floor, legs: Sequence[Track], settings: Settings) -> list[Track]:
    """The legs, cut until each is nearly the shortest way over floor that somebody drove.

    A leg is cut where it is farthest from that way, at the likely errand.
    """
    lanes = traced(floor.cells.shape, (floor.cells.pixels(leg.points) for leg in legs))
    driven = lanes | ndimage.binary_dilation(lanes) & (floor.clearance > 0)
    waiting, done = list(legs), []
    while waiting:
        lines = [paths.evenly(floor.cells.pixels(leg.points), _CORNERS) for leg in waiting]
        longest = [
            (paths.length(line) - SHORTEST / floor.cell) / (1 + settings.errand) for line in lines
        ]
        # No way is shorter than the straight line, so most legs need no plan.
        bent = [i for i, line in enumerate(lines) if np.hypot(*(line[0] - line[-1])) < longest[i]]
        ways = dict(zip(bent, paths.between_ends(driven, [lines[i] for i in bent]), strict=True))
        pieces = []
        for i, leg in enumerate(waiting):
            way = ways.get(i)
            if way is None or paths.length(way) >= longest[i]:
                done.append(leg)
                continue
            apart = np.linalg.norm(lines[i][:, None] - paths.evenly(way, _CORNERS), axis=2).min(1)
            share = np.clip(apart.argmax() / (_CORNERS - 1), 1 / 8, 7 / 8)
            cut = round(share * (len(leg.points) - 1))
            pieces += [leg.part(slice(cut + 1)), leg.part(slice(cut, None))]
        waiting = [piece for piece in pieces if piece.length >= SHORTEST]
    return done
