import math

import numpy as np
import pytest

import nogo
from nogo import paper


def test_the_width_follows_equation_6():
    x = 0.2 * math.sqrt(math.log(36 * 2 * 100**2 / 0.1) / 200)
    assert paper.width([[100, 100]], 0.2, 0.1)[0, 0] == pytest.approx(2 * x / (1 + x))
    assert paper.width([[0, 1]], 50, 0.1).tolist() == [[1, 1]]
    assert paper.sigma(0.5, 0.25) == pytest.approx(0.5 * (3.5 / 0.25 + 0.5) / 0.25)


def test_both_stopping_rules():
    mdp, widths = nogo.MDP(np.ones((1, 2, 1)), [[0, 0]], gamma=0.75), np.array([[0.1, 0.3]])
    assert paper.worst_case_accuracy(widths, 0.75) == pytest.approx(1.2)
    assert paper.policy_accuracy(mdp, [0], widths) == pytest.approx(0.4)


def test_pseudo_counts_are_the_expected_counts():
    mdp = nogo.MDP([[[0.5, 0.5]], [[0, 1]]], [[0], [0]], gamma=0.9, start=0)
    assert paper.pseudo_counts(mdp, [[0, 0]] * 2, 3)[:, 0] == pytest.approx([3.5, 2.5])


def test_the_complexity_bounds_meet_their_inequalities():
    sigma, gamma, epsilon, delta, moves = 1e6, 0.7, 0.1, 0.1, 392
    common = sigma, gamma, epsilon, delta, moves
    for total, factor in (
        (paper.uniform_complexity(*common), 1),
        (paper.bear_complexity(*common), 2),
    ):
        reached = factor * sigma * paper.uncertainty(total / moves, delta, moves) / (1 - gamma)
        assert 0.6 * epsilon < reached <= epsilon
    assert paper.pcse_complexity(*common, previous_epsilon=0.1, cost_gap=1) < paper.bear_complexity(
        *common
    )
    assert paper.pcse_complexity(
        *common, previous_epsilon=0.1, cost_gap=1e-6
    ) == paper.bear_complexity(*common)


def test_the_papers_rule_ends_a_run_only_when_scaled(wall):
    assert wall.infer(
        strategy="bear", budget=2000, target_epsilon=3
    ).paper_epsilon == pytest.approx(1 / 0.3)
    scaled = wall.infer(strategy="bear", budget=50_000, target_epsilon=1, confidence_scale=1e-5)
    assert scaled.stopped == "epsilon" and scaled.paper_epsilon <= 1
