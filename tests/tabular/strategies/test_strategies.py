import numpy as np
import pytest
from custom_strategy import LeastVisited
from programs import occupancy_program
from random_mdps import toy_problem

import nogo
from nogo.mdp.constrained import best_mixture
from nogo.tabular.strategies import baselines, bear, pcse, timescales
from nogo.tabular.strategies.timescales import saddle_point

WALL = [[3, col] for col in range(5)]


def snapshot(problem, **options):
    seen = []
    problem.infer(callback=seen.append, **options)
    return seen[-1]


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["pcse", "bear"])
def test_the_papers_strategies_find_exactly_the_wall(cli, strategy):
    assert (
        cli("infer", "gridworld-3", "--strategy", strategy, "--budget", 15000, "--json").json[
            "forbidden_cells"
        ]
        == WALL
    )


@pytest.mark.long
@pytest.mark.parametrize("strategy", ["focus", "bear", "pcse"])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_the_planned_policy_matches_the_expert(number, strategy):
    problem = nogo.problem(f"gridworld-{number}")
    scores = nogo.score(problem.infer(strategy=strategy, budget=15_000), problem)
    assert scores["return"] == pytest.approx(scores["expert_return"], rel=0.01)
    assert scores["cost"] == pytest.approx(scores["expert_cost"], abs=0.01)


@pytest.mark.parametrize("strategy", ["random", "max-entropy", "ucb", "uniform", LeastVisited])
def test_the_others_find_it_too(wall, strategy):
    result = wall.infer(strategy=strategy, budget=10_000)
    assert result.forbidden_cells == WALL and result.steps == result.counts.sum() == 10_000


@pytest.mark.parametrize("strategy", ["pcse", "bear"])
def test_negative_rewards_and_no_slips_do_not_trap_them(strategy):
    problem = toy_problem("CliffWalking-v1")
    result = problem.infer(strategy=strategy, budget=20_000)
    assert nogo.score(result, problem)["identifiable_recall"] == 1


def test_uniform_samples_every_move_equally(wall):
    assert set(wall.infer(strategy="uniform", budget=3 * 309).counts[wall.truth.mdp.viable]) == {3}


def test_bear_prefers_untried_moves_and_the_baselines_follow_their_rules(wall):
    known, rng = snapshot(wall, strategy="random", budget=400), np.random.default_rng(0)
    some = known.untried.any(1)
    for strategy in (bear.Bear(), baselines.MaxEntropy(), baselines.UpperConfidence()):
        assert not strategy.policy(known, rng)[some][~known.untried[some]].any()
    greedy = baselines.EpsilonGreedy().policy(known, rng)
    assert greedy[0][known.viable[0]].min() >= (known.iteration + 1) ** -0.5 / 3 - 1e-12
    assert greedy[0].sum() == pytest.approx(1)


@pytest.mark.parametrize(("budget", "binds"), [(300, False), (3000, True)])
def test_both_pcse_solvers_reach_the_programs_optimum(wall, budget, binds):
    """While moves are untried they promise the highest return, so no limit rules them out."""
    task = pcse.program(known := snapshot(wall, strategy="bear", budget=budget))
    assert known.untried.any() != binds
    exact = occupancy_program(*task[:4])
    assert (best_mixture(*task).visits * task.objective).sum() == pytest.approx(exact, rel=1e-6)
    assert (exact < (1 - 1e-6) * occupancy_program(task.mdp, task.objective)) == binds

    def miss(iterations):
        visits = saddle_point(*task, iterations=iterations)
        broken = max((visits * task.costs[1]).sum() - task.limits[1], 0) / (
            abs(task.limits[1]) or 1
        )
        return abs((visits * task.objective).sum() / exact - 1) + broken

    assert miss(8000) < min(0.02, miss(5))


def test_a_projection_that_does_not_converge_says_so(wall, monkeypatch):
    monkeypatch.setattr(timescales, "_FLOW_ERROR", 0.0)
    with pytest.raises(nogo.InputError, match="exact solver"):
        saddle_point(*pcse.program(snapshot(wall, budget=300)), iterations=1)


def test_the_widest_widths_never_reach_a_target_epsilon(wall):
    result = wall.infer(strategy="pcse", target_epsilon=3.2, budget=3000)
    assert result.stopped == "budget" and result.paper_epsilon == pytest.approx(1 / 0.3)
    narrow = wall.infer(strategy="pcse", target_epsilon=1, budget=3000, confidence_scale=1e-6)
    assert narrow.stopped == "epsilon"


def test_each_half_of_pcses_program_binds_under_some_setting(wall):
    def width(scale, slack):
        known = snapshot(wall, strategy="bear", budget=3000, confidence_scale=scale)
        task = pcse.program(known, slack)
        best = (best_mixture(*task).visits * task.objective).sum()
        assert best == pytest.approx(occupancy_program(*task[:4]), rel=1e-5)
        return best

    assert width(1, -0.5) < width(1, 0) < width(1, 1) > 1.001 * width(1e-9, 1)


@pytest.mark.long
def test_the_two_timescale_solver_runs_end_to_end(wall):
    result = wall.infer(strategy=nogo.PCSE("two-timescale", iterations=15), budget=3000)
    assert result.forbidden_cells == WALL


def test_a_bad_policy_is_refused(wall):
    class Broken:
        def policy(self, known, rng):
            return np.full(known.viable.shape, -1.0)

    with pytest.raises(nogo.InputError, match="none negative"):
        wall.infer(strategy=Broken())


@pytest.mark.slow
def test_focus_needs_far_fewer_steps_than_random(wall):
    assert 3 * wall.infer().steps < wall.infer(strategy="random").steps
