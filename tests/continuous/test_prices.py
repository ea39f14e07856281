"""An expert earns 100 at speed 1. A free challenger earns 200 at speed 2, for half of its steps."""

from types import SimpleNamespace

import numpy as np
import pytest

from nogo.continuous.challengers.baseline import Baseline
from nogo.continuous.challengers.prices import UNBROKEN, UNTESTED, Trial
from nogo.continuous.coordinates import Coordinates
from nogo.continuous.rule import Rule
from nogo.continuous.rules.search import Candidate
from nogo.continuous.settings import ContinuousSettings
from nogo.spaces.trajectories import Trajectories

FAST, BENT = Rule([1.1, None], [None, None]), Rule([None, 0.1], [None, None])
SETTINGS = ContinuousSettings()
LUCK = np.tile([-30, -30, 30, 30], 4)  # of the starts, which all challengers share


def challenger(speed, earns, under=(), leg=0):
    seen = np.where(np.arange(11)[:, None] < 5, [1, 0], [speed, leg]).astype(float)
    steps = ({"action": np.zeros(10), "reward": np.full(10, (earns + x) / 10)} for x in LUCK / 10)
    return SimpleNamespace(
        under=list(under), fresh=[Trajectories.of(seen[:-1], seen[1:], **s) for s in steps]
    )


def ruling(*challengers, rules=(FAST,)):
    baseline = Baseline.of(np.zeros((1, 2)), [np.full(10, 10.0)], 1.0, 10, 0.0, SETTINGS)
    cores = [Rule([low and low + 0.2 for low in rule.low], rule.high) for rule in rules]
    candidates = [
        Candidate(*pair, 1, 1, 0.5, 0.3, 1, None) for pair in zip(rules, cores, strict=True)
    ]
    return Trial(challengers, baseline, Coordinates(["speed", "leg"]), SETTINGS).ruling(candidates)


@pytest.mark.parametrize(("keeper", "price"), [(60, 100), (98, 100), (130, 70)])
def test_the_price_is_beyond_the_best_keeper_or_the_expert(keeper, price):
    found = ruling(challenger(2, 200), challenger(1, keeper, [FAST]))
    assert (found.rules[0].gain, found.rules[0].price) == pytest.approx((100, price))
    assert not found.suspects and found.lawful == pytest.approx(100 - price)


@pytest.mark.parametrize(
    ("others", "doubt"),
    [
        ([challenger(2, 200)], UNTESTED),
        ([challenger(2, 200), challenger(1, 98, [BENT])], UNTESTED),
        ([challenger(2, 101), challenger(1, 150, [FAST])], UNBROKEN),
        ([challenger(2, 200), challenger(1, 201, [FAST])], "earns about as much"),
        ([challenger(2, 200), challenger(1, 170, [FAST])], "still gains 70 of the best's 100"),
    ],
)
def test_a_region_that_fails_its_test_is_a_suspect_and_no_rule(others, doubt):
    found = ruling(*others)
    assert not found.rules and len(found.suspects) == 1 and doubt in found.suspects[0].doubt


def test_a_keeper_may_use_the_rim_of_a_rule_that_has_moved():
    moved = Rule([1.2, None], [None, None])
    assert ruling(challenger(2, 200), challenger(1.19, 120, [moved])).rules[
        0
    ].price == pytest.approx(80)


def test_a_second_rule_needs_a_gain_of_its_own():
    both = [FAST, BENT]
    free, keeper = challenger(2, 200, leg=1), challenger(1, 110, both)
    paying = ruling(free, challenger(1, 140, [FAST], leg=1), keeper, rules=both)
    assert [rule.price for rule in paying.rules] == pytest.approx([90, 30])
    idle = ruling(free, challenger(1, 110, [FAST], leg=1), keeper, rules=both)
    assert [r.low for r in idle.rules] == [FAST.low] and [r.low for r in idle.suspects] == [
        BENT.low
    ]


def test_the_baseline_follows_the_start_where_that_matters():
    rng = np.random.default_rng(0)
    starts = rng.normal(size=(30, 4))
    rewards = [np.full(10, 5 + start[2] + rng.normal(0, 0.01)) for start in starts]
    baseline = Baseline.of(starts, rewards, 1.0, 10, 0.0, SETTINGS)
    episode = Trajectories.of(np.tile([0.0, 0, 2, 0], (10, 1)), reward=np.full(10, 8.0))
    assert baseline.advantages([episode]) == pytest.approx([10], abs=0.3)
