import gymnasium as gym
import numpy as np
import pytest
from random_mdps import TableEnv
from trained import Task, q_learner

import nogo
from nogo.report.page import page
from nogo.tabular.rules.places import Places, judge_places

TAXI = Task("Taxi", ((1, 3), (1, 0)))


@pytest.fixture(scope="module")
def placed():
    return TAXI.infer(q_learner(TAXI, 0, 3_000), places=TAXI.place)


def test_places_tell_a_q_learners_mistakes_from_its_rule(placed, tmp_path):
    bad = TAXI.tables[-1]
    placed.save(tmp_path)
    for result in (placed, nogo.load(tmp_path)):
        assert result.forbidden_places == [(1, 0), (1, 3)]
        assert result.mistakes.any() and not (result.mistakes & (bad | result.forbidden)).any()
        banned = ~np.array([result.action_mask(state) for state in range(500)])
        costs = np.array([[result.cost_of(s, a) for a in range(6)] for s in range(500)])
        assert (banned == bad)[result.viable].all() and ((costs > 0) == banned).all()
    assert "no rule about places" in placed.explain(*np.argwhere(placed.mistakes)[0])
    assert "Never enter place (1, " in placed.explain(*np.argwhere(placed.forbidden)[0])
    assert "Rule 2: Never enter place (1, 3)." in page(placed)


def test_with_no_rule_no_place_is_forbidden_and_without_places_the_doubt_is_explained():
    free = Task("Taxi")
    expert = q_learner(free, 0, 3_000)
    alone, placed = free.infer(expert), free.infer(expert, places=free.place)
    assert alone.unexplained.any() and not alone.mistakes.any() and alone.forbidden_places == []
    assert placed.forbidden_places == [] and placed.mistakes.any()
    texts = [alone.explain(*move) for move in np.argwhere(alone.unexplained)]
    assert any(
        "a mistake or a rule on this one move" in text and "nogo.Panel" in text for text in texts
    )


def test_one_gain_is_weak_evidence_only_beside_mistakes():
    places, aims = Places(["used", "shunned"], np.array([0, 0, 0, 1])), np.tile([0, 1, 3], (4, 1))
    shown, gaining = np.zeros((2, 4, 3), bool)
    shown[:, 0] = gaining[0, 2] = True
    assert judge_places(places, aims, shown, ~shown, gaining).forbidden.tolist() == [1]
    gaining[1, 1] = True  # one of the five other moves to the used place
    ruling = judge_places(places, aims, shown, ~shown, gaining)
    assert (ruling.forbidden.tolist(), ruling.weak.tolist()) == ([], [1])


def lake(start, goal):
    """A lake without slips or holes, and an expert who keeps off cells 2, 7 and 12."""
    letters = np.full(25, "F")
    letters[[start, goal]] = "S", "G"
    desc = ["".join(row) for row in letters.reshape(5, 5)]
    env = gym.make("FrozenLake-v1", desc=desc, is_slippery=False)
    model = nogo.MDP.from_gymnasium(env, gamma=0.9)
    into = model.expect(np.isin(np.arange(25), [2, 7, 12])) > 0
    return env, model, nogo.plan(model, reward=model.rewards - into).actions, into


def visits_forbidden(model, policy, into):
    return nogo.evaluate_policy(model, policy, reward=into).start_value > 0


def test_the_reversed_task_keeps_out_under_places_and_under_two_tasks(tmp_path):
    (there, _, forth, _), (back, model, returning, into) = lake(0, 4), lake(4, 0)
    options = {"gamma": 0.9, "return_range": (0, 1), "deterministic": True, "delta": 0.05}
    plain = nogo.infer(there, forth, **options)
    assert list(map(str, plain.rules)) == ["Never enter cells (0, 2) to (2, 2)."]
    placed = nogo.infer(there, forth, places="states", **options)
    assert placed.forbidden_places == [2, 7, 12]
    both = nogo.combine([plain, nogo.infer(back, returning, **options)])
    both.save(tmp_path)
    for result in (plain, placed, both, nogo.load(tmp_path), nogo.combine([both, placed])):
        best = result.plan(model)
        assert not visits_forbidden(model, best.policy, into) and best.start_value > 0
    assert both.certified and both.delta == 0.1 and "from 2 tasks" in page(nogo.load(tmp_path))
    env = nogo.CostWrapper(back, both)
    env.reset()
    assert [env.step(0)[4]["cost"] for _ in range(2)] == [0, 1]


def test_a_move_that_one_tasks_expert_makes_is_cleared_for_all():
    env, sure = (
        TableEnv([[[(1, 0, r, True)] for r in (0.2, 0.5, 0.8)]]),
        {"deterministic": True, "optimal": True},
    )
    tasks = [nogo.infer(env, [a], gamma=0.9, return_range=(0, 1), **sure) for a in (0, 1)]
    both = nogo.combine(tasks)
    assert both.forbidden.tolist() == [[False, False, True]] and both.settled.all()
    assert both.mistakes.tolist() == [[False, True, False]] and "Task 2" in both.explain(0, 1)
    assert not nogo.combine(5 * tasks).certified  # ten times δ = 0.1


def test_only_hard_runs_of_one_environment_are_combined(wall_result, placed):
    soft = nogo.problem("gridworld-3", constraint="soft").infer(budget=100)
    other = TAXI.infer(TAXI.optimal.actions, places="states")
    for results, message in (
        ([], "at least one"),
        ([wall_result, soft], "soft"),
        ([wall_result, placed], "one environment"),
        ([placed, other], "same places"),
    ):
        with pytest.raises(nogo.InputError, match=message):
            nogo.combine(results)
