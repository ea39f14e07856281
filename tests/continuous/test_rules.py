"""Shapes are fitted to planted regions, and must come out in the user's units and words."""

import numpy as np
import pytest
from gymnasium import spaces

from nogo.continuous.rule import Rule
from nogo.continuous.rules import screening
from nogo.continuous.rules.drafting import drafted
from nogo.continuous.rules.echoes import Echoes
from nogo.continuous.rules.evidence import Evidence, Run
from nogo.continuous.rules.legal import opened
from nogo.continuous.rules.search import Region, best_region
from nogo.continuous.rules.shapes import Shape
from nogo.continuous.wording import described
from nogo.spaces.actions import actions_of

UNITS = np.array([1, 1e6, 1, 1e-5])  # x, pressure, y, drift
NAMES = ["x", "pressure", "y", "drift", "push"]
PLANTED = {
    "limit": (lambda x, y, a: x > 0.7, [0]),
    "half-plane": (lambda x, y, a: x + y > 1.3, [0, 2]),
    "disc": (lambda x, y, a: np.hypot(x - 0.5, y - 0.4) < 0.3, [0, 2]),
    "ellipse": (lambda x, y, a: np.hypot((x + y - 1) / 0.6, (x - y) / 0.25) < 1, [0, 2]),
    "wall": (lambda x, y, a: (abs(x - y) < 0.12) & (abs(x + y - 1) < 0.7), [0, 2]),
    "action": (lambda x, y, a: (y < 0.4) & (a > 0.5), [2, 4]),
}


@pytest.mark.parametrize("shape", PLANTED)
def test_a_planted_region_is_found_on_its_own_coordinates(shape):
    (truth, axes), rng = PLANTED[shape], np.random.default_rng(0)
    seen, taken = rng.random((6_000, 4)), rng.random((6_000, 1))
    inside = truth(seen[:, 0], seen[:, 2], taken[:, 0])
    seen, legal, broken = seen * UNITS, np.flatnonzero(~inside), np.flatnonzero(inside)

    def run(rows, worth):
        return Run(seen[rows], taken[rows], seen[rows], worth)

    # Each gaining run has one forbidden step among legal ones.
    runs = [run(rows, -0.05) for rows in legal[:2_000].reshape(100, 20)]
    runs += [run([i, *rng.choice(legal[2_000:], 3)], 1 / 200) for i in broken[:200]]
    evidence = Evidence.of(runs, Echoes(np.zeros(4, bool), np.zeros(4, bool)))
    rule = drafted(
        best_region(evidence, screening.leads(evidence, False), False, rng), evidence, False
    )
    found = rule.holds(seen, taken)
    assert rule.axes == axes and (found & inside).sum() / (found | inside).sum() > 0.88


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


@pytest.mark.parametrize(("legal", "high"), [((0, 0.5), None), ((0, 0.5, 0.9), 0.8)])
def test_a_band_is_a_limit_unless_something_legal_lies_beyond_it(legal, high):
    def run(values, worth):
        seen = np.array(values, float)[:, None]
        return Run(seen, np.zeros_like(seen), seen, worth)

    echoes = Echoes(np.zeros(1, bool), np.zeros(1, bool))
    evidence = Evidence.of([run(legal, -1), run([0.7, 0.95], 1)], echoes)
    band = Shape.everywhere(1)[0]
    band.limits[0] = (np.array([0.6, 0.8]) - evidence.centre[0]) / evidence.spread[0]
    rule = drafted(opened(Region((0,), band, 1), evidence, 1), evidence, False)
    assert (rule.low[0], rule.high[0]) == pytest.approx((0.6, high))
