"""The scan against an enumeration of all boxes, and the digits of bare numbers."""

import itertools

import numpy as np
import pytest
from trained import Task

from nogo.tabular.rules import scan
from nogo.tabular.rules.digits import with_digits
from nogo.tabular.rules.factors import Factors

SIZES = np.array([4, 5, 3])


def problem(seed):
    rng = np.random.default_rng(seed)
    at, reference = rng.integers(SIZES, size=(2, 80, 3)).astype(np.int32)
    reference[rng.random(80) < 0.3] = -1
    is_gain = rng.random(80) < 0.6
    points = scan.Points.of(at, reference, SIZES, np.ones(3, bool), np.arange(3), np.ones(3))
    return points, scan.Weights(is_gain * rng.random(80), 1.0 - is_gain, 2.0, 1.0)


def counted(points, box):
    def inside(codes):
        return (((codes >= box[0]) & (codes <= box[1])) | (box[0] < 0)).all(1)

    return np.flatnonzero(inside(points.at) & ~inside(points.reference))


def score(points, weights, box):
    own, lengths = counted(points, box), (box[1] - box[0] + 1)[box[0] >= 0]
    net = (weights.gain - weights.lapse)[own].sum()
    cost = (1 + np.log(lengths * (lengths + 1))).sum()
    return 2 * net - cost if weights.gain[own].any() else -np.inf


@pytest.mark.parametrize("seed", range(12))
def test_ascent_ends_where_no_single_change_is_better(seed):
    points, weights = problem(seed)
    start = np.tile(points.at[weights.gain.argmax()], (2, 1)).astype(np.int64)
    box, own = scan.improve(points, weights, start)
    assert sorted(own) == counted(points, box).tolist()
    assert (best := score(points, weights, box)) >= score(points, weights, start)
    for column, size in enumerate(SIZES):
        low, high = box[:, column] if box[0, column] >= 0 else (0, size - 1)
        ranges = itertools.combinations_with_replacement(range(size), 2)
        for ends in [(-1, -1), *((a, b) for a, b in ranges if b in (a, high) or a == low)]:
            (other := box.copy())[:, column] = ends
            assert other.max() < 0 or score(points, weights, other) <= best + 1e-6


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("Courier", {"state % 6", "state // 6 % 7", "state // 42", "state // 6"}),
        ("Taxi", {"state % 4", "state // 4 % 5", "state // 20 % 5", "state // 100", "state // 20"}),
    ],
)
def test_the_digits_are_those_that_the_state_was_packed_from(name, wanted):
    after = Task(name).tables[0]
    state, action = np.indices(after.shape).reshape(2, -1)
    none = Factors.of(len(after), state, {})
    names = set(with_digits(none, state, action, after.ravel()).names) - {"state"}
    assert wanted <= names <= wanted | {"state // 4", "state // 4 % 25"}
