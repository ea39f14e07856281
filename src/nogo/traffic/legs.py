"""Legs that lead somewhere, and the distinct routes among them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints, kernel
from nogo.readers.routes.legs import SHORTEST, Track
from nogo.traffic import paths
from nogo.traffic.floor import Floor, trace
from nogo.traffic.settings import ZoneSettings


def swept_floor(floor: Floor, lanes: Bools) -> Bools:
    """The cells that routes pass, with the floor beside them."""
    return np.asarray(lanes | ndimage.binary_dilation(lanes) & (floor.clearance > 0))


def cut_at_errands(floor: Floor, legs: Sequence[Track], settings: ZoneSettings) -> list[Track]:
    """The legs, cut until each is nearly the shortest way over floor that somebody drove.

    A much longer leg says nothing of zones: the driver had somewhere to call, or the aisle is
    one-way. It is cut where it is farthest from that way.
    """
    swept = swept_floor(
        floor, trace(floor.cells.shape, (floor.cells.pixels(leg.points) for leg in legs))
    )
    waiting, done = list(legs), []
    while waiting:
        ends = floor.cells.pixels(np.vstack([leg.points[[0, -1]] for leg in waiting])).reshape(
            -1, 2, 2
        )
        least = (
            (np.array([leg.length for leg in waiting]) - SHORTEST) / floor.cell / settings.errand
        )
        # No way is shorter than the straight line, so most legs need no plan.
        bent = np.flatnonzero(np.hypot(*(ends[:, 0] - ends[:, 1]).T) < least).tolist()
        ways = dict(zip(bent, paths.shortest_paths(swept, ends[bent]), strict=True))
        pieces = []
        for i, leg in enumerate(waiting):
            if (way := ways.get(i)) is None or paths.length(way) >= least[i]:
                done.append(leg)
                continue
            apart = np.abs(paths.offsets_from(way, floor.cells.pixels(leg.points))[0])
            cut = int(apart[1:-1].argmax()) + 1 if apart.max() > 1 else len(apart) // 2
            pieces += [leg.part(slice(cut + 1)), leg.part(slice(cut, None))]
        waiting = [piece for piece in pieces if piece.length >= SHORTEST]
    return done


@kernel
def _leaders(cells: Ints, starts: Ints, disc: Ints, size: int, overlap: float) -> Ints:
    """Each leader marks the cells near it, and tries only the lines that begin in one of them."""
    leader, tube = np.full(len(starts) - 1, -1), np.full(size, -1)
    head, following = np.full(size, -1), np.full(leader.size, -1)
    for i in range(leader.size):
        following[i], head[cells[starts[i]]] = head[cells[starts[i]]], i
    for i in range(leader.size):
        if leader[i] >= 0:
            continue
        near = [i]
        for k in range(starts[i], starts[i + 1]):
            for step in disc:
                cell = cells[k] + step
                if tube[cell] != i:
                    tube[cell], other = i, head[cell]
                    while other >= 0:
                        near.append(other)
                        other = following[other]
        for other in near:
            if leader[other] < 0:
                inside = tube[cells[starts[other] : starts[other + 1]]] == i
                if inside.mean() >= overlap:
                    leader[other] = i
    return leader


def routes_of(floor: Floor, lines: Sequence[Floats], settings: ZoneSettings) -> Ints:
    """For each line, the first line that it follows closely.

    This is leader clustering (Hartigan, 1975). With the longest lines first, a route that is
    driven again, backwards or only in part is the same route.
    """
    reach = min(settings.same_route, floor.radius) / floor.cell + 0.5
    pad, (points, starts) = int(reach), paths.join(lines)
    rows, columns = np.add(floor.cells.shape, 2 * pad)
    disc = np.argwhere(np.ones((2 * pad + 1,) * 2)) - pad
    disc = disc[np.hypot(*disc.T) <= reach] @ [columns, 1]
    cells = np.rint(points).astype(int).clip(0, np.subtract(floor.cells.shape, 1)) + pad
    return _leaders(cells @ [columns, 1], starts, disc, rows * columns, settings.overlap)
