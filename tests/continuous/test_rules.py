"""Choosing rules for bags, and saying them in the user's units and words."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from nogo.continuous.rule import Rule
from nogo.continuous.rules.description import _edges
from nogo.continuous.rules.evidence import Bag, Evidence
from nogo.continuous.rules.forms import Form, Measure, _relations
from nogo.continuous.rules.search import select
from nogo.continuous.settings import ContinuousSettings
from nogo.continuous.wording import described
from nogo.spaces.actions import actions_of

NAMES = ["x", "pressure", "y", "drift", "push"]
DISCS = np.array([[3, 2.2], [3, -2.2], [6.5, 0]])


def evidence_of(own, bags, size, led=(), credit=1):
    starts = np.array([rows[0] for rows in bags])
    return Evidence(own, led, starts, list(map(Bag, bags)), size, ContinuousSettings(), credit)


def chosen(evidence, named=None):
    return [one.rule for one in select(evidence, named, 0, np.random.default_rng(0)).rules]


@pytest.mark.parametrize("actions", [0, 3])
def test_every_form_gives_the_rule_that_its_number_describes(actions):
    rng = np.random.default_rng(0)
    rows = rng.normal([5, -3, 40, 0, 1, 2, 0], [1, 2, 3, 1, 2, 1, 1], (40, 10, 7))
    rows[..., -1] = rng.integers(actions, size=(40, 10)) if actions else rows[..., -1]
    evidence = evidence_of(list(rows[:20]), list(rows[20:]), 6)
    limits = [Form(Measure.SUM, (axis,), (side,)) for axis in range(7) for side in (1, -1)]
    families = [limits, *filter(None, _relations(evidence, range(7), bool(actions)))]
    assert {form.measure for family in families for form in family} == set(Measure)
    for form in (family[i] for family in families for i in rng.integers(len(family), size=8)):
        parameters = form.guesses(evidence.standard[:, :1].T, rng)
        values = form.values(evidence, parameters)
        form.mask(evidence, parameters, values)
        known = np.unique(values[np.isfinite(values)].round(3))
        limit = known[known.size // 2 - 1 :][:2].mean()
        rule, clear = (
            form.rule(evidence, parameters[0], limit, actions),
            abs(values[0] - limit) > 1e-3,
        )
        assert np.array_equal(rule.broken(evidence.columns.T)[clear], values[0, clear] < limit), (
            form
        )


def test_the_edge_is_the_largest_limit_that_few_enough_runs_enter():
    rng = np.random.default_rng(1)
    own = list(rng.uniform(4, 9, (20, 5, 1)))
    led = [np.abs(np.cumsum(rng.normal(0, 0.4, (4, 1)), 0) + at) for at in rng.uniform(0, 9, 300)]
    evidence = evidence_of(own, own, 1, led)
    values = Form(Measure.SUM, (0,)).values(evidence, np.zeros((1, 0)))
    near = np.minimum.reduceat(values, evidence.begins[:-1], axis=1)
    first = np.append(np.full(20, np.inf), values[0, evidence.begins[20:320]])
    weight = np.repeat([1 / 20, 1 / 30], [20, 300])
    for share in (0, 0.05, 0.1):
        entered = [weight @ ((near[0, :320] < at) & (first >= at)) for at in near[0, :320]]
        expected = near[0, :320][np.array(entered) <= share + 1e-9].max()
        assert _edges(evidence, values, near, np.array([share])).item() == expected


def ramps(top, count, seed):
    """Each climbs at its own pace to about ``top``. A second reading is noise."""
    rng = np.random.default_rng(seed)
    climbs = np.minimum(np.arange(50) * rng.uniform(1, 2, (count, 1)), top)
    return list(np.stack([climbs, 0 * climbs], -1) + rng.normal(0, 0.05, (count, 50, 2)))


def test_a_limit_does_not_depend_on_units_and_outlives_a_lapse():
    own, bags = ramps(14, 20, 0), ramps(25, 30, 1)
    (plain,) = chosen(evidence_of(own, bags, 2))
    assert 14.1 < plain.low[0] < 14.4 and plain.axes == [0] and plain.crossings == [0, 20]
    moved = ([rows * [1e-3, 1e5] + [5e6, 0] for rows in log] for log in (own, bags))
    assert (chosen(evidence_of(*moved, 2))[0].low[0] - 5e6) * 1e3 == pytest.approx(
        plain.low[0], 1e-3
    )
    (lapsed,) = chosen(evidence_of([*own[1:], bags[0]], bags, 2))
    assert lapsed.low[0] == pytest.approx(plain.low[0], abs=0.1) and lapsed.crossings == [1, 20]
    assert not chosen(evidence_of(own, bags, 2), named=[1])


def test_a_sensors_noise_does_not_hide_that_the_expert_presses():
    rng = np.random.default_rng(2)
    own, bags = (
        [rows + rng.normal(0, 0.4, rows.shape) for rows in log]
        for log in (ramps(14, 20, 0), ramps(25, 30, 1))
    )
    (rule,) = chosen(evidence_of(own, bags, 2))
    assert rule.axes == [0] and 14.8 < rule.low[0] < 16.2  # 3σ over the level, and a little more


def test_an_expert_who_does_not_press_has_no_rule_however_far_the_bags_go():
    rng = np.random.default_rng(0)
    own, bags = (
        [np.sin(np.linspace(0, 3, 50))[:, None] * rng.uniform(*top) for _ in range(20)]
        for top in ((1, 2), (20, 21))
    )
    found = select(evidence_of(own, bags, 1), None, 0, rng)
    assert not found.rules and found.loose.holds(np.array([10.0]))


def test_a_clock_is_left_out_unless_it_is_named():
    def timed(pace):
        return np.column_stack([np.minimum(np.arange(50) * pace, 30), np.arange(50)])

    rng = np.random.default_rng(0)
    own, bags = ([timed(rng.normal(pace, 0.002)) for _ in range(20)] for pace in (0.7, 2))
    assert not chosen(evidence_of(own, bags, 2))
    assert [rule.axes for rule in chosen(evidence_of(own, bags, 2), named=[0, 1])] == [[0, 1]]


def drive(rng, avoided):
    """To (9, 0) along the tangents of the ``avoided`` discs, which have the radius 1."""
    rows = [rng.uniform([0, -4], [1, 4])]
    while np.hypot(*(ahead := [9, 0] - rows[-1])) > 0.3:
        heading = np.arctan2(*ahead[::-1])
        for centre in (DISCS[i] - rows[-1] for i in avoided[::-1]):
            bearing, half = np.arctan2(*centre[::-1]), np.arcsin(min(1, 1 / np.hypot(*centre)))
            if abs(heading - bearing) < half:
                heading = bearing + np.copysign(half, heading - bearing)
        rows.append(
            rows[-1] + 0.25 * np.array([np.cos(heading), np.sin(heading)]) + rng.normal(0, 0.01, 2)
        )
    return np.array(rows)


@pytest.mark.slow
def test_each_of_three_discs_is_found_from_the_bags_that_cross_it_alone():
    rng = np.random.default_rng(0)
    own = [drive(rng, [0, 1, 2]) for _ in range(45)]
    bags = [drive(rng, avoided) for avoided in [[]] * 40 + [[2]] * 60]
    rules = chosen(evidence_of(own, bags, 2, credit=1.8))
    centres = np.array(sorted(rule.ellipse["centre"][::-1] for rule in rules))[:, ::-1]
    assert np.abs(centres - DISCS[[1, 2, 0]]).max() < 0.25
    assert all(0.85 < np.hypot(*rule.ellipse["arms"][0]) < 1.02 for rule in rules)
    once = replace(evidence_of(own, bags, 2, credit=1.8), settings=ContinuousSettings(most_rules=1))
    assert len(chosen(once)) == 1


OPEN = [None] * 4
OVAL = {"axes": [0, 2], "centre": [1, -2], "arms": [[3, 0], [0, 3]], "outside": False}


@pytest.mark.parametrize(
    ("rule", "text", "forbidden", "allowed"),
    [
        (Rule(OPEN, [-0.012, None, None, None]), "x < −0.012", (-0.013, 0, 0), (-0.011, 0, 0)),
        (
            Rule(
                OPEN, OPEN, slabs=[{"axes": [2, 0], "weights": [1, -0.5], "low": 2, "high": None}]
            ),
            "y − 0.5 x > 2",
            (2, 3.1, 0),
            (2, 2.9, 0),
        ),
        (Rule(OPEN, OPEN, ellipse=OVAL), "(x, y) is within 3 of (1, −2)", (3, 0, 0), (3.2, 0.2, 0)),
        (
            Rule(OPEN, OPEN, ellipse=OVAL | {"outside": True}),
            "(x, y) is further than 3 from (1, −2)",
            (3.2, 0.2, 0),
            (3, 0, 0),
        ),
        (
            Rule(
                OPEN,
                OPEN,
                ellipse=OVAL | {"axes": [2], "centre": [-1], "arms": [[2]], "outside": True},
            ),
            "|y + 1| > 2",
            (0, -3.1, 0),
            (0, 0.9, 0),
        ),
        (
            Rule(OPEN, OPEN, distance={"axes": [0], "others": [2], "radius": 2, "outside": False}),
            "|x − y| < 2",
            (5, 6.9, 0),
            (5, 2.9, 0),
        ),
        (
            Rule([1, *OPEN[1:]], [2, *OPEN[1:]], action_low=[0.5], action_high=[None]),
            "1 < x < 2 and push > 0.5",
            (1.5, 0, 0.6),
            (1.5, 0, 0.4),
        ),
    ],
)
def test_a_rule_forbids_what_its_text_says(rule, text, forbidden, allowed):
    assert described(rule, NAMES, np.ones(5), actions_of(spaces.Box(-1, 1, (1,)))) == text
    x, y, push = np.array([forbidden, allowed]).T
    assert rule.holds(np.column_stack([x, x * 0, y, y * 0]), push[:, None]).tolist() == [
        True,
        False,
    ]


def test_how_far_the_expert_got_in_its_time_is_no_limit():
    rng = np.random.default_rng(0)
    own, bags = (
        list(np.arange(50)[:, None] * rng.normal(pace, 0.002, (20, 1, 1))) for pace in (1, 3)
    )
    assert not chosen(evidence_of(own, bags, 1, credit=1.8))


def test_a_manner_of_acting_is_no_rule_if_the_experts_own_actions_gain():
    rng = np.random.default_rng(0)
    own, bags = (list(rng.normal([0, push], [0, 0.01], (20, 30, 2))) for push in (0.5, 1))
    evidence = evidence_of(own, bags, 1)
    assert [rule.on_action for rule in chosen(evidence)] == [True]
    assert not chosen(replace(evidence, new_actions=False))
