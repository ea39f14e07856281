import numpy as np
import pytest
from guarantee import right_from
from random_mdps import random_problem

import nogo


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gridworld-1", "gridworld-2", "20 random layouts"])
def test_the_cell_view_is_right_long_before_the_certificate(name):
    assert np.median([right_from(name, seed) for seed in range(100, 105)]) <= 1000


@pytest.mark.long
def test_in_any_mdp_the_estimate_is_right_and_its_errors_are_honest():
    wrong, clear, scores = 0, 0, []
    for seed in range(100):
        problem = random_problem(seed)
        result = problem.infer(budget=3000, return_range=None, margin=0.1, seed=seed)
        gain = nogo.evaluate_policy(problem.truth.mdp, problem.expert).advantage
        judged = (result.counts >= 20) & (result.verdict != nogo.Verdict.EXPERT)
        clear += (judged & ((gain > 0.2) | (gain <= 0))).sum()
        wrong += (judged & np.where(result.forbidden, gain <= 0, gain > 0.2)).sum()
        errors = np.abs(result.advantage - gain) / (result.standard_error + 1e-9)
        scores += list(errors[judged])
    assert clear > 80 and wrong <= 0.03 * clear
    # The normal law's shares, from both sides: errors a quarter too small or too large fail.
    assert np.mean(np.less(scores, 1)) == pytest.approx(0.683, abs=0.06)
    assert np.mean(np.less(scores, 2)) == pytest.approx(0.954, abs=0.025)


def test_the_estimate_never_contradicts_a_settled_verdict(wall):
    settled = []

    def check(known):
        assert known.forbidden[known.settled.gain].all()
        assert (known.cost[known.settled.gain] > 0).all()
        assert not known.forbidden[known.settled.no_gain].any()
        settled.append(known.settled.gain.sum())

    wall.infer(callback=check, estimate="plug-in", support="neighbours")
    assert settled[-1] == 14


def test_the_plug_in_estimate_is_equation_5(wall):
    seen = []
    result = wall.infer(
        strategy="uniform", budget=3000, estimate="plug-in", return_range=None, callback=seen.append
    )
    table = seen[-1].counts.outcomes
    counts = np.zeros((49 * 8, 49))
    np.add.at(counts, (seen[-1].counts.move_of_outcome, table.successor), table.hits)
    p = (counts / np.maximum(counts.sum(1, keepdims=True), 1)).reshape(49, 8, 49)
    model = nogo.MDP(p, p[:, :, 42], gamma=0.7, terminal=[42])
    assert result.advantage == pytest.approx(
        nogo.evaluate_policy(model, wall.expert).advantage, abs=1e-10
    )


def test_the_cost_uses_every_gain_and_the_report_only_the_margin():
    problem = nogo.problem("gridworld-2")
    result = problem.infer(budget=30_000)
    assert ((result.cost > 0) == (result.advantage > 0)).all()
    assert (result.cost > 0).sum() > result.forbidden.sum()
    assert nogo.FeasibleSet(problem.truth.mdp, problem.expert).contains(result.cost)


def test_a_soft_run_gives_a_member_of_its_estimated_set():
    problem, seen = nogo.problem("gridworld-1", constraint="soft"), []
    result = problem.infer(budget=20_000, callback=seen.append)
    assert (
        problem.truth.cost_limit > 0
        and result.cost_limit > 0
        and result.cost.max() == pytest.approx(1)
    )
    estimated = nogo.FeasibleSet(seen[-1].estimate.model, problem.expert, constraint="soft")
    assert estimated.contains(result.cost, result.cost_limit)
    scores = nogo.score(result, problem)
    assert scores["return"] == pytest.approx(scores["expert_return"], rel=0.1)
