"""An expert earns 100 at speed 1 with a stiff leg. The free challenger is faster, and bends it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from nogo.continuous.coordinates import Coordinates
from nogo.continuous.rule import Rule
from nogo.continuous.rules.echoes import Echoes
from nogo.continuous.rules.inquiry import Inquiry
from nogo.continuous.rules.judge import Judge
from nogo.continuous.rules.prices import ruling
from nogo.continuous.rules.rivals import rivals
from nogo.continuous.rules.yardstick import Yardstick
from nogo.spaces.actions import actions_of
from nogo.spaces.trajectories import Trajectories

FAST = Rule([1.1, None], [None, None])


def challenger(speed, leg, earns, under):
    seen = np.tile([speed, leg], (10, 1)).astype(float)
    episodes = [Trajectories.of(seen, reward=np.full(10, earns / 10))] * 4
    return SimpleNamespace(under=under, lifted=None, fresh=episodes, held_out=episodes)


def judge(*keeper):
    yardstick = Yardstick.of(np.zeros((1, 2)), [np.full(10, 10.0)], 1.0, 10, 0.0)
    both = [challenger(2, 1, 200, []), challenger(*keeper, [FAST])]
    return Judge(
        challenger(1, 0, 100, []).fresh, [], both, yardstick, Coordinates(["speed", "leg"]), None
    )


@pytest.mark.parametrize(
    ("keeper", "is_held"),
    [((1, 1, 98), True), ((1, 1, 108), True), ((1, 1, 190), False), ((2, 1, 98), False)],
)
def test_a_challenger_is_held_back_if_it_keeps_its_limit_and_gains_little(keeper, is_held):
    assert judge(*keeper).held_back.tolist() == [False, is_held]


@pytest.mark.parametrize(
    ("keeper", "named"), [((1, 0, 98), [1]), ((1, 1, 98), []), ((1, 1, 20), [1])]
)
def test_a_rival_coordinate_is_named_until_an_able_keeper_goes_beyond_it(keeper, named):
    assert rivals(judge(*keeper), FAST) == named


def test_of_two_limits_that_catch_the_same_episodes_the_one_that_pays_is_suspected():
    """The leg is bent in more steps than the speed is high, but only the speed is paid for."""
    rng = np.random.default_rng(0)

    def episode(fast=0, bent=0):
        seen = rng.random((41, 2))
        seen[1 + rng.permutation(40)[:fast], 0] += 5
        seen[1 + rng.permutation(40)[:bent], 1] += 5
        return Trajectories.of(seen[:-1], seen[1:], action=np.zeros(40, int), reward=seen[1:, 0])

    shown, tried = [episode() for _ in range(20)], [episode(3, 6) for _ in range(60)]
    starts, rewards = np.array([e.observation[0] for e in shown]), [e.reward for e in shown]
    winner = SimpleNamespace(under=[], fresh=tried, held_out=tried, shown=tried, met=[])
    judged = Judge(
        shown,
        [True] * 20,
        [winner],
        Yardstick.of(starts, rewards, 1.0, 40, 0.0),
        Coordinates(["speed", "leg"]),
        actions_of(Discrete(2)),
    )
    assert [rule.axes for rule in Inquiry(judged).suspects(rng)] == [[0]]


def test_a_steady_challenger_leads_an_erratic_one_with_a_higher_mean():
    def earning(*returns):
        episodes = [challenger(1, 0, earns, []).fresh[0] for earns in returns]
        return SimpleNamespace(held_out=episodes)

    judged = replace(judge(1, 0, 98), challengers=[earning(20, 30, 200, 210), earning(101, 102)])
    assert judged.gains[0].mean > judged.gains[1].mean
    assert not judged.winning.any()
    assert judged.leader == 1


@pytest.mark.parametrize(
    ("keeper_earns", "is_manner", "doubted"),
    [(130, True, True), (130, False, False), (98, True, False)],
)
def test_a_manner_is_in_doubt_where_the_expert_is_beaten_without_it(
    keeper_earns, is_manner, doubted
):
    (rule,) = ruling(judge(1, 0, keeper_earns), [FAST], lambda _: is_manner).rules
    assert rule.price == pytest.approx(200 - max(keeper_earns, 100))
    assert ("better trained policy" in (rule.doubt or "")) == doubted


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("keeper_earns", "slope", "doubted"),
    [(150, 10, True), (108, 10, False), (98, 10, False), (150, 0, False), (150, -10, False)],
)
def test_a_limit_on_what_pays_is_in_doubt_where_the_expert_is_far_from_its_best(
    keeper_earns, slope, doubted, side
):
    speeds = np.linspace(1.5, 2.5, 10)
    seen = np.column_stack([side * speeds, np.ones(10)])
    free = [Trajectories.of(seen, seen, reward=20 + slope * (speeds - 2))] * 4
    limit = FAST if side > 0 else Rule([None, None], [-1.1, None])
    both = [
        SimpleNamespace(under=[], lifted=None, fresh=free, held_out=free),
        challenger(side, 0, keeper_earns, [limit]),
    ]
    (rule,) = ruling(replace(judge(1, 0, 98), challengers=both), [limit], lambda _: False).rules
    assert rule.price == pytest.approx(200 - max(keeper_earns, 100))
    assert ("the most that this expert can do" in (rule.doubt or "")) == doubted


@pytest.mark.parametrize(
    ("axes", "is_motion"), [([0, 1], False), ([0, 2], True), ([1, 3], True), ([3], True)]
)
def test_motion_is_a_rate_or_an_action(axes, is_motion):
    echoes = Echoes(clocks=np.zeros(3, bool), rates=np.array([False, False, True]))
    assert echoes.is_motion(axes) == is_motion
