"""Expected against observed traffic, in discs of one size all over the floor.

A leg's simulated routes give the chance p that it would have entered a disc. If the disc is kept
out of, only a share β of those legs enter it. So the log-likelihood ratio of "kept out of" is

    log((1 − βp) / (1 − p)) + p·surprise    for a leg that stayed out,
    log β                                   for a leg that went in,

summed over the legs. Many legs that just miss a pillar count through the first term, and a few
long detours through the surprise of their length.

Each leg has one real route and 31 simulated ones. Taking the k-th of every leg gives a simulated
log in which nothing is avoided, and its sums are kept beside the real ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nogo.mdp.arrays import Floats, Ints, kernel
from nogo.traffic.settings import Settings

LOGS = 32  # one bit of a word for each; bit 0 is the real log
RUN_LOGS = 8  # of them are also searched for a period, whose threshold may be rougher
_FINE, _COARSE = 3, 2  # centres along a disc's radius
_MOST_FINE = 30_000  # centres; past this the coarse lattice, a third of the work, has to do
_ONES = np.bitwise_count(np.arange(1 << 16))
_BITS = (1 << np.arange(LOGS)).astype(np.uint32)
_RIM = 1.15  # radii: a lattice has few points on a circle, so those just outside count
_STRIDE = 0.5  # radii between the marks along a route, whose discs then still overlap widely


class Discs(NamedTuple):
    """Sums over the legs, for discs whose centres form a lattice of this ``shape``, flattened.

    Attributes:
        fineness: the centres along a radius, which is also the lattice's margin.
        stamp: the offsets of the centres within a radius of one.
        expected: the legs that would have entered each.
        seen: the legs that did.
        evidence: the log-likelihood ratio.
        by_log: (discs, LOGS), the same for each log as it first stood.
        runs: (discs, 2, RUN_LOGS), likewise over the best run of legs that ends with the latest,
            and over the best run so far.
        marks: scratch words, zero between calls.
    """

    radius: float
    fineness: int
    shape: tuple[int, int]
    stamp: Ints
    expected: Floats
    seen: Ints
    evidence: Floats
    by_log: NDArray[np.float32]
    runs: NDArray[np.float32]
    marks: NDArray[np.uint32]

    def centres(self) -> Floats:
        """(discs, 2), in planning cells."""
        lattice: Floats = np.argwhere(np.ones(self.shape)).astype(float) - self.fineness
        return lattice * (self.radius / self.fineness)


class Terms(NamedTuple):
    """For each number of a leg's routes that enter a disc: p, and the gain if the leg stays out."""

    chance: Floats
    gain: Floats
    loss: float


def terms_of(settings: Settings) -> Terms:
    """The terms of the sum. The real route counts as one that stayed out, so p < 1."""
    share = np.arange(LOGS) / LOGS
    chance = (1 + settings.doubt) * share**2 / (share + settings.doubt)
    gain = np.log((1 - settings.breaking * chance) / (1 - chance))
    return Terms(np.append(chance, 1), np.append(gain, 0), float(np.log(settings.breaking)))


def discs_on(cells: tuple[int, int], radius: float) -> Discs:
    """Empty sums for a floor of this many cells."""
    fine = _FINE if np.prod(cells) * (_FINE / radius) ** 2 <= _MOST_FINE else _COARSE
    rows, columns = (int(n * fine / radius) + 2 * fine + 2 for n in cells)
    square = np.argwhere(np.ones((2 * fine + 1,) * 2)) - fine
    stamp = square[np.hypot(*square.T) <= _RIM * fine] @ [columns, 1]
    n = rows * columns
    by_log, runs = np.zeros((n, LOGS), np.float32), np.zeros((n, 2, RUN_LOGS), np.float32)
    sums = np.zeros(n), np.zeros(n, np.int64), np.zeros(n)
    marks = np.zeros((2, n), np.uint32)
    return Discs(radius, fine, (rows, columns), stamp, *sums, by_log, runs, marks)


@kernel
def _mark(discs: Discs, route: Floats, bit: int, marked: Ints, count: int) -> int:
    """Set a route's bit along it, and list the centres that had none."""
    fine, (rows, columns), lines = discs.fineness, discs.shape, discs.marks[0]
    scale = fine / discs.radius
    for k in range(len(route) - 1):
        row, col = route[k, 0] * scale, route[k, 1] * scale
        down, right = route[k + 1, 0] * scale - row, route[k + 1, 1] * scale - col
        steps = int(max(abs(down), abs(right)) / (_STRIDE * fine)) + 1
        for s in range(steps):
            i = int(row + down * s / steps + 0.5) + fine
            j = int(col + right * s / steps + 0.5) + fine
            if fine <= i < rows - fine and fine <= j < columns - fine:
                marked[count] = i * columns + j
                count += lines[i * columns + j] == 0
                lines[i * columns + j] |= np.uint32(1 << bit)
    return count


@kernel
def _entered(discs: Discs, real: Floats, routes: Floats) -> Ints:
    """The discs that some route enters. ``marks[1]`` then says which routes."""
    lines, words = discs.marks[0], discs.marks[1]
    marked, entered = np.empty(lines.size, np.int64), np.empty(lines.size + 1, np.int64)
    count = _mark(discs, real, 0, marked, 0)
    for r in range(1, LOGS):
        count = _mark(discs, routes[r - 1], r, marked, count)
    reached, stamp = 0, discs.stamp
    for centre in marked[:count]:
        bits, lines[centre] = lines[centre], 0
        for shift in stamp:
            entered[reached] = centre + shift
            reached += words[centre + shift] == 0
            words[centre + shift] |= bits
    return entered[:reached]


@kernel
def add_leg(
    discs: Discs,
    real: Floats,
    routes: Floats,
    surprise: Floats,
    terms: Terms,
    sign: int,
    first: bool,
) -> None:
    """Add a leg to the real sums, or take it out; the ``first`` time, to every log's."""
    expected, seen, evidence, by_log, runs, marks = discs[4:]
    chances, gains, loss = terms
    extra, term = surprise.astype(np.float32), np.empty(LOGS, np.float32)
    for at in _entered(discs, real, routes):
        bits, marks[1, at] = np.int64(marks[1, at]), 0
        hits = _ONES[bits & 0xFFFF] + _ONES[bits >> 16]
        gain, chance = gains[hits], chances[hits]
        seen[at] += sign * (bits & 1)
        expected[at] += sign * (hits - (bits & 1)) / (LOGS - 1)
        evidence[at] += sign * (loss if bits & 1 else gain + chance * surprise[0])
        if first:
            word, out, part = np.uint32(bits), np.float32(gain), np.float32(chance)
            for r in range(LOGS):
                term[r] = np.float32(loss) if word & _BITS[r] else out + part * extra[r]
                by_log[at, r] += term[r]
            for r in range(RUN_LOGS):
                runs[at, 0, r] = max(runs[at, 0, r] + term[r], np.float32(0))
                runs[at, 1, r] = max(runs[at, 1, r], runs[at, 0, r])


def term_at(centre: Floats, radius: float, real: Floats, routes: Floats, terms: Terms) -> float:
    """One leg's term for any disc, without its surprise."""
    if (np.hypot(*(real - centre).T) < radius).any():
        return terms.loss
    return float(terms.gain[(((routes - centre) ** 2).sum(2) < radius**2).any(1).sum()])
