"""Rules appear wherever verdicts do."""

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from trained import Task, q_learner

import nogo
from nogo.report.page import page

TAXI, RULE = Task("Taxi", ((2, 3),)), "Never enter cell (2, 3)."
COMMAND = "infer", "Taxi-v4", "--gamma", 0.95, "--return-range", "-200,20", "--deterministic"


@pytest.fixture(scope="module")
def experts():
    return [q_learner(TAXI, seed, 3_000) for seed in range(2)]


def test_the_command_prints_explains_exports_and_resumes_them(cli, experts):
    np.save("expert.npy", experts[0])
    command = *COMMAND, "--expert", "expert.npy", "--out", "run"
    assert cli(*command).out.startswith(f"Rule: {RULE} 23 moves against it")
    result = nogo.load("run")
    assert RULE in repr(result) and result.rules[0].where == {"cell": ((2, 3), (2, 3))}
    assert RULE in cli("explain", "run", "--state", 172, "--action", 0).out
    assert cli("export", "run").code == cli("export", "run", "--force").code == 0
    table = pl.read_csv("run/moves.csv", infer_schema_length=None)
    bad = TAXI.tables[-1][table["state"], table["action"]]
    assert ((table["rule"] == RULE).fill_null(value=False) == bad).all()
    assert (table["banned"] == (bad | (table["verdict"] == "unexplained").to_numpy())).all()
    printed = cli(*command, "--resume", "--optimal", "--json").json
    assert printed["rules"][0]["text"] == RULE and not printed["unexplained"]
    assert not cli(*command, "--resume", "--json").json["unexplained"]
    assert cli(*command, "--resume", "--no-optimal", "--json").json["unexplained"]


def test_the_command_takes_factors(cli, experts, tmp_path):
    np.save("expert.npy", experts[0])
    (tmp_path / "parts.py").write_text("def of(s):\n    return {'spot': s // 20}\n")
    printed = cli(*COMMAND, "--expert", "expert.npy", "--factors", "parts.py:of").out
    assert "Never enter a state where spot is 13." in printed


def test_the_cost_wrapper_names_the_rule_that_a_step_breaks(experts):
    env = nogo.CostWrapper(gym.make("Taxi-v4"), TAXI.infer(experts[0]))
    state, rng, seen = env.reset(seed=0)[0], np.random.default_rng(0), set()
    for action in rng.integers(4, size=3_000):
        breaks, (state, *_, cut, info) = TAXI.tables[-1][state, action], env.step(action)
        seen.add((breaks, info.get("rule")))
        state = env.reset()[0] if cut else state
    assert seen == {(True, RULE), (False, None)}


def test_combined_tasks_keep_the_rule_and_clear_mistakes(experts, tmp_path):
    tasks = [TAXI.infer(expert, delta=0.05) for expert in experts]
    nogo.combine(tasks).save(tmp_path)
    both = nogo.load(tmp_path)
    assert (
        list(map(str, both.rules)) == [RULE] and RULE in both.explain(172, 0) and RULE in page(both)
    )
    assert (both.forbidden == both.gains & TAXI.tables[-1]).all() and both.mistakes.any()
    assert not any(
        both.action_mask(state)[action] for state, action in np.argwhere(both.unexplained)
    )


def test_learn_sums_up_its_constraints_by_the_models_factors(tmp_path):
    after, _, ends, _, bad = TAXI.tables
    episodes = []
    for state in np.flatnonzero(TAXI.model.start):
        states, actions = [int(state)], []
        while state // 20 != 13 and not (actions and ends[states[-2], actions[-1]]):
            actions.append(int(TAXI.optimal.actions[states[-1]]))
            states.append(int(after[states[-1], actions[-1]]))
        episodes += [(states, actions)] * 3 * bool(actions)
    nogo.learn(TAXI.model, episodes).save(tmp_path)
    learned = nogo.load(tmp_path)
    assert list(map(str, learned.rules)) == [RULE] and learned.cost[bad].all()
    assert (after[learned.cost > 0] // 20 == 13).all()
    assert not learned.action_mask(172)[0] and learned.rule_of(172, 0) == learned.rules[0]
    named = nogo.learn(TAXI.model, episodes, factors=lambda state: {"spot": state // 20})
    assert str(named.rules[0]) == "Never enter a state where spot is 13."


def test_a_task_that_hardly_ran_takes_no_factor_from_a_combination(experts):
    both = nogo.combine([TAXI.infer(experts[0], budget=1), TAXI.infer(experts[0])])
    assert list(map(str, both.rules)) == [RULE]


def test_a_place_that_json_has_no_number_for_is_stored(experts, tmp_path):
    TAXI.infer(experts[0], places=lambda s: np.inf if s // 20 == 13 else s // 20, out=tmp_path)
    assert str(nogo.load(tmp_path).rules[0]) == "Never enter place inf."
