"""Find boxes of factor values that hold many gains and few of the expert's moves.

This is a scan statistic over boxes, maximised by steepest ascent. Each step changes one factor: it
moves one end of a range, fixes a single value, or drops the factor.

A point is a gain or a move of the expert's. It counts for a box if it lies in the box and its
*reference* does not. For a gain that is what the expert did instead, since a rule explains nothing
where the expert breaks it as well. For the expert's move it is the state that the move began in,
since an expert who is put inside a forbidden region has to cross it.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats, Ints, inner, kernel

_INSIDE, _FAR = -1, -2  # a point misses no factor of a box, or several
_RESOLUTION = 1e-9  # nats, below which a step is only rounding


class Points(NamedTuple):
    """P points with F columns, in G factors.

    Attributes:
        at: (P, F) codes.
        reference: (P, F) codes, or -1 for none.
        sizes: (F,), the number of each column's values.
        is_ordered: (F,), whether a column can have a range.
        factor: (F,), the factor that each column is a part of.
        factor_cost: (G,), the nats that it takes to name each factor.
        order: (F, P), the points as each column sorts them, and ``sorted_at`` their codes there.
    """

    at: Ints
    reference: Ints
    sizes: Ints
    is_ordered: Bools
    factor: Ints
    factor_cost: Floats
    order: Ints
    sorted_at: Ints

    @classmethod
    def of(cls, at: Ints, reference: Ints, *columns: Array) -> Self:
        """Return the points with their order. ``columns`` are the next four attributes."""
        at, reference = (np.ascontiguousarray(codes, np.int32) for codes in (at, reference))
        order = np.argsort(across := np.ascontiguousarray(at.T), kind="stable").astype(np.int32)
        return cls._make([at, reference, *columns, order, np.take_along_axis(across, order, 1)])


class Weights(NamedTuple):
    """What the points are worth.

    Attributes:
        gain: (P,), the mistakes that explaining each point saves.
        lapse: (P,), the mistakes that it is for the expert's move to break a rule.
        price: the nats that one mistake costs.
        tolerance: a box needs more than this many gains for each lapse.
    """

    gain: Floats
    lapse: Floats
    price: float
    tolerance: float


@inner
def length_cost(length: int) -> float:
    """Return the nats that name a range's length n, under the prior 1/(n(n + 1))."""
    return math.log(length * (length + 1.0))


@inner
def _missed_factor(codes: Ints, box: Ints, named: Ints, factor: Ints) -> int:
    missed = _INSIDE
    for column in named:
        if codes[column] < box[0, column] or codes[column] > box[1, column]:
            if codes[column] < 0 or (missed != _INSIDE and missed != factor[column]):
                return _FAR
            missed = factor[column]
    return missed


@inner
def in_range(points: Points, box: Ints, column: int) -> Ints:
    """Return the points that fit a box in one column."""
    first = np.searchsorted(points.sorted_at[column], box[0, column])
    return points.order[
        column, first : np.searchsorted(points.sorted_at[column], box[1, column] + 1)
    ]


@inner
def _within_reach(points: Points, box: Ints, named: Ints) -> Ints:
    """Return some points, which include all those that one step can bring into a box.

    Such a point fits one of any two factors, or one of any two columns of a box's only factor.
    """
    if named.size < 2:
        return points.order[0]
    first = second = named[0]
    for column in named:
        if in_range(points, box, column).size < in_range(points, box, first).size:
            first = column
    is_alone, least = (points.factor[named] == points.factor[first]).all(), len(points.at) + 1
    for column in named:
        is_other = column != first and (is_alone or points.factor[column] != points.factor[first])
        if is_other and in_range(points, box, column).size < least:
            second, least = column, in_range(points, box, column).size
    more = in_range(points, box, second)
    codes = points.at[:, first][more]
    is_new = (codes < box[0, first]) | (codes > box[1, first])
    return np.concatenate((in_range(points, box, first), more[is_new]))


@inner
def _fits(codes: Ints, missed: int, box: Ints, factor: Ints, free: int) -> bool:
    """Whether a point lies in the box, if the column ``free`` is ignored."""
    if missed != factor[free]:
        return missed == _INSIDE
    for column in range(factor.size):
        is_sibling = factor[column] == missed and column != free
        if is_sibling and (codes[column] < box[0, column] or codes[column] > box[1, column]):
            return False
    return True


@inner
def _worth(gain: float, lapse: float, weights: Weights) -> float:
    """Return the nats that a box saves. With too many lapses it is negative, and shows the way."""
    is_tolerated = gain > weights.tolerance * lapse + _RESOLUTION
    return weights.price * (gain - (1.0 if is_tolerated else weights.tolerance) * lapse)


@inner
def _best_range(
    points: Points, weights: Weights, box: Ints, near: Ints, column: int
) -> tuple[float, int, int]:
    """Return the best (score, low, high) of one column: a single value, or one end moved."""
    size, factor = points.sizes[column], points.factor
    low, high = (box[0, column], box[1, column]) if box[0, column] >= 0 else (0, size - 1)
    # The gains and lapses of each single value, and those that each upper or lower end adds.
    sums = np.zeros((3, size, 2))
    for k in range(len(near)):
        i = near[k, 0]
        if not _fits(points.at[i], near[k, 1], box, factor, column):
            continue
        value, other = points.at[i, column], points.reference[i, column]
        if not _fits(points.reference[i], near[k, 2], box, factor, column):
            other = -1
        kind, weight = int(weights.lapse[i] > 0), weights.gain[i] + weights.lapse[i]
        if value < 0 or value == other:
            continue
        sums[0, value, kind] += weight
        if value >= low:
            sums[1, value, kind] += weight
            if other >= low:
                sums[1, max(value, other), kind] -= weight
        if value <= high:
            sums[2, value, kind] += weight
            if 0 <= other <= high:
                sums[2, min(value, other), kind] -= weight
    best = -np.inf, low, high
    for change in range(3 if points.is_ordered[column] else 1):
        gain = lapse = 0.0
        for k in range(size):
            end = size - 1 - k if change == 2 else k
            more, worse = sums[change, end, 0], sums[change, end, 1]
            gain, lapse = (gain + more, lapse + worse) if change else (more, worse)
            if gain > _RESOLUTION and (more != 0 or worse != 0):
                first, last = low if change == 1 else end, high if change == 2 else end
                score = _worth(gain, lapse, weights) - length_cost(last - first + 1)
                if score > best[0]:
                    best = score, first, last
    return best


@kernel
def _ascend(points: Points, weights: Weights, box: Ints, steps: int) -> Ints:
    """Improve ``box`` in place, at most ``steps`` times. Return the points that count for it."""
    factor, near = points.factor, np.empty((len(points.at), 3), np.int32)
    while True:
        # The points that one step can bring in; and the gains and lapses without each factor.
        named, count = np.flatnonzero(box[0] >= 0), 0
        without = np.zeros((points.factor_cost.size + 1, 2))  # the last row is the box as it is
        for i in _within_reach(points, box, named):
            missed = _missed_factor(points.at[i], box, named, factor)
            if missed == _FAR:
                continue
            other = _missed_factor(points.reference[i], box, named, factor)
            near[count, 0], near[count, 1], near[count, 2] = i, missed, other
            count += 1
            for dropped in range(len(without) if other != _INSIDE else 0):
                if dropped != other and missed in (_INSIDE, dropped):
                    without[dropped, 0] += weights.gain[i]
                    without[dropped, 1] += weights.lapse[i]
        now = _worth(without[-1, 0], without[-1, 1], weights)
        best, chosen, low, high = now + _RESOLUTION, -1, -1, -1
        for column in range(factor.size if steps else 0):
            own, is_named = factor[column], box[0, column] >= 0
            lengths = box[1] - box[0] + 1 if is_named else points.sizes
            mine, whole = length_cost(lengths[column]), points.factor_cost[own]
            for part in range(factor.size):
                whole += length_cost(lengths[part]) if factor[part] == own else 0.0
            score, first, last = _best_range(points, weights, box, near[:count], column)
            score += mine if is_named else mine - whole
            if is_named and (factor[named] != own).any():
                dropping = _worth(without[own, 0], without[own, 1], weights) + whole
                if dropping > score and without[own, 0] > 0:
                    score, first, last = dropping, -1, -1
            if score > best:
                best, chosen, low, high = score, column, first, last
        if chosen < 0:
            found = near[:count]
            return found[:, 0][(found[:, 1] == _INSIDE) & (found[:, 2] != _INSIDE)]
        for part in range(factor.size):
            if factor[part] == factor[chosen] and (low < 0 or box[0, part] < 0):
                box[0, part], box[1, part] = (-1, -1) if low < 0 else (0, points.sizes[part] - 1)
        box[0, chosen], box[1, chosen], steps = low, high, steps - 1


def improve(points: Points, weights: Weights, box: Ints) -> tuple[Ints, Ints]:
    """Return the locally best box that steepest ascent reaches from ``box``, and its points.

    A box is (2, F): the lowest and the highest code of each column, or -1 where it names none.
    """
    better = box.copy()
    return better, _ascend(points, weights, better, int(points.sizes.sum()))
