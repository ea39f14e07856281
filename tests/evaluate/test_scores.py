import numpy as np
import pytest

import nogo
from nogo.evaluate.comparison import confidence_interval
from nogo.evaluate.reproduce import running_score
from nogo.evaluate.scores import precision_recall, wgiou


def test_wgiou():
    true, found = (np.arange(49) < 10) * 1.0, ((np.arange(49) >= 9) & (np.arange(49) < 30)) * 1.0
    assert wgiou(true, true) == 1
    assert wgiou(found, true) == pytest.approx(1 / 30)
    assert wgiou(np.zeros(49), true) == pytest.approx(np.exp(-10) - 1)
    found[48] = 1e-6
    assert wgiou(found, true) > 0.9999  # why it is not the measure to judge by


def test_precision_recall_intervals_and_the_running_score():
    assert precision_recall(np.array([1, 1, 0, 0], bool), np.array([1, 0, 1, 1], bool)) == (
        0.5,
        1 / 3,
    )
    assert confidence_interval([1, 2, 3]) == pytest.approx(
        (2, 2 - 4.302653 / 3**0.5, 2 + 4.302653 / 3**0.5)
    )
    assert running_score(np.array([1.0, 0, 1])) == pytest.approx([1, 0.2, 0.84])


def test_scores_of_a_blank_and_of_a_finished_run(wall, wall_result):
    blank, done = nogo.score(wall.infer(budget=1), wall), nogo.score(wall_result, wall)
    assert blank["recall"] == 0 and blank["cost"] > 0.3 and blank["cost_error"] >= 1
    assert blank["return"] == pytest.approx(nogo.plan(wall.truth.mdp).start_value)
    assert (done["precision"], done["recall"], done["wgiou"], done["cost"]) == (1, 1, 1, 0)
    assert done["cost_error"] < 0.3


def test_violations_are_the_costs_that_the_environment_saw(wall):
    env, costs = wall.make_env(), []
    step = env.step
    env.step = lambda action: (answer := step(action), costs.append(answer[4]["cost"]))[0]
    result = nogo.infer(env, wall.expert, gamma=0.7, budget=2000)
    assert nogo.score(result, wall)["violations"] == sum(costs) > 0
