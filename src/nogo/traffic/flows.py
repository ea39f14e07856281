"""Routes with their headings, and how many pass a place with its flow and against it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage
from scipy.special import betaln

from nogo.mdp.arrays import Array, Bools, Floats, Ints, kernel
from nogo.traffic import paths
from nogo.traffic.paths import Lines, sees
from nogo.traffic.scan import Discs
from nogo.traffic.traffic import Traffic

AGAINST = -0.5  # the cosine from which a heading is against a lane. To cross one is allowed


def headings(line: Floats, reach: int) -> Floats:
    """Return a unit vector at each point, from ``reach`` points before it to as many after."""
    at = np.arange(len(line))
    ahead = line[np.minimum(at + reach, at[-1])] - line[np.maximum(at - reach, 0)]
    return ahead / (np.hypot(*ahead.T)[:, None] + 1e-12)


class Flows(NamedTuple):
    """Discs, each with the direction of its flow and the routes that pass it against that.

    ``apart`` is the evidence of `separation`.
    """

    centres: Floats
    radii: Floats
    flow: Floats
    against: Ints
    apart: Floats


class Headed(NamedTuple):
    """Lines with the heading at each point, on a floor of this ``shape``."""

    lines: Lines
    ahead: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, lines: Sequence[Floats], traffic: Traffic) -> Self:
        """With headings that are taken over a berth to either side."""
        ahead = np.vstack([headings(line, int(traffic.berth) + 1) for line in lines])
        return cls(paths.join(lines), ahead, traffic.floor.cells.shape)

    def density(self, weights: Array, sigma: float) -> Floats:
        """Return the points' weights as an image, smoothed."""
        at = np.ravel_multi_index(
            tuple(np.rint(self.lines.points).astype(int).T), self.shape, "clip"
        )
        sums = np.bincount(at, weights, np.prod(self.shape)).reshape(self.shape)
        return ndimage.gaussian_filter(sums, sigma)


@kernel
def passes(lines: Lines, ahead: Floats, flow: Floats, reach: float) -> Ints:
    """(2, rows, columns): the lines within ``reach`` of a cell with its flow, and against it."""
    rows, columns, _ = flow.shape
    count, last = np.zeros((2, rows, columns), np.int64), np.full((2, rows, columns), -1)
    for i in range(len(lines.starts) - 1):
        for k in range(lines.starts[i], lines.starts[i + 1], int(reach / 3) + 1):
            y, x = lines.points[k, 0], lines.points[k, 1]
            for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, rows)):
                for col in range(max(int(x - reach), 0), min(int(x + reach) + 1, columns)):
                    cosine = ahead[k, 0] * flow[row, col, 0] + ahead[k, 1] * flow[row, col, 1]
                    side = int(cosine < 0)
                    is_new = abs(cosine) > -AGAINST and last[side, row, col] != i
                    if is_new and (row - y) ** 2 + (col - x) ** 2 < reach**2:
                        last[side, row, col] = i
                        count[side, row, col] += 1
    return count


@kernel
def _in_sight(
    lines: Lines, ahead: Floats, free: Bools, discs: Discs, flow: Floats, far: float
) -> Ints:
    """(2, 2, N): the lines in each disc, and within ``far`` of it, with its flow and against it."""
    count, last = np.zeros((2, 2, len(flow)), np.int64), np.array(free.shape) - 1
    for n in range(len(flow)):
        radius = discs.radii[n]
        for i in range(len(lines.starts) - 1):
            least, nearest = (radius + far) ** 2, -1
            for k in range(lines.starts[i], lines.starts[i + 1], int(radius / 2) + 1):
                y, x = (
                    lines.points[k, 0] - discs.centres[n, 0],
                    lines.points[k, 1] - discs.centres[n, 1],
                )
                if y * y + x * x < least:
                    least, nearest = y * y + x * x, k
            cosine = ahead[nearest, 0] * flow[n, 0] + ahead[nearest, 1] * flow[n, 1]
            if nearest >= 0 and abs(cosine) > -AGAINST:
                point = np.minimum(np.maximum(lines.points[nearest], 0), last)
                if sees(free, point, discs.centres[n]):
                    count[int(least < radius**2) ^ 1 :, int(cosine < 0), n] += 1
    return count


def separation(routes: Headed, free: Bools, discs: Discs, flow: Floats, far: float) -> Floats:
    """Return -ln of the chance that the two directions would be as far apart at each disc.

    If they shared the floor, the routes in a disc would be a random few of those that run beside
    it, and so hypergeometric.
    """
    inside, beside = _in_sight(routes.lines, routes.ahead, free, discs, flow, far)

    def ways(n: Ints, k: Ints) -> Floats:
        return np.asarray(-betaln(n - k + 1, k + 1) - np.log(n + 1))

    is_short = inside[1] * beside[0] < inside[0] * beside[1]
    return (ways(beside.sum(0), inside.sum(0)) - ways(beside, inside).sum(0)) * is_short
