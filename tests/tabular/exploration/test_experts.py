"""Panels, noisy tables, random functions and trained models."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from random_mdps import TableEnv, flawed, random_problem
from trained import Task, q_learner

import nogo
from nogo.report.sentences import run_summary

TAXI = Task("Taxi", ((1, 3), (1, 0)))
BETS = [[[(1, 0, paid, True)] for paid in (0.2, 0.5, 0.8)]]
SURE = {"gamma": 0.9, "return_range": (0, 1), "deterministic": True}
VARIES = pytest.mark.filterwarnings("ignore:The expert's answers differ")


@VARIES
@pytest.mark.parametrize("kind", ["panel", "table", "function"])
@pytest.mark.parametrize("seed", range(4))
def test_the_value_is_the_optimum_within_the_shown_moves(kind, seed):
    problem, shown = flawed(random_problem(seed), kind, seed)
    result, best = problem.infer(budget=20_000), nogo.plan(problem.truth.mdp, allowed=shown)
    seen = result.viable
    assert ((result.verdict == nogo.Verdict.EXPERT) == shown)[seen].all()
    lower, upper = result.intervals[seen].T
    assert (lower <= best.advantage[seen] + 1e-9).all() and (
        best.advantage[seen] <= upper + 1e-9
    ).all()
    assert np.median(np.abs(result.value - best.value)[seen.any(1)]) < 0.2


def test_a_panel_clears_what_any_member_does():
    assert nogo.infer(TableEnv(BETS), [0], **SURE).gains.tolist() == [[False, True, True]]
    result = nogo.infer(TableEnv(BETS), nogo.Panel([0], nogo.Panel({0: 1})), **SURE)
    assert result.certified and result.gains.tolist() == [[False, False, True]]
    assert (result.value[0], result.safe_policy(0), result.expert_queries) == (0.5, 1, 2)


def test_a_panel_whose_members_disagree_is_certified_under_slips(wall):
    other = nogo.problem("gridworld-3", forbid=[(1, 2, 1, 3)]).expert
    result = nogo.infer(
        wall.make_env(),
        nogo.Panel(other, wall.expert),
        gamma=0.7,
        return_range=(0, 1),
        support="neighbours",
        budget=600_000,
    )
    assert result.certified and result.forbidden_cells == [[3, col] for col in range(5)]


@pytest.mark.slow
def test_three_q_learners_clear_the_mistakes_that_one_makes():
    experts, bad = [q_learner(TAXI, seed, 10_000) for seed in range(3)], TAXI.tables[-1]
    one, three = TAXI.infer(experts[0]).gains, TAXI.infer(nogo.Panel(*experts)).gains
    assert (three & ~bad).sum() <= 1 < (one & ~bad).sum()
    assert three[TAXI.identifiable].mean() >= 0.95


@pytest.mark.parametrize("noise", [1e-8, 0.1, "softmax"])
def test_a_noisy_table_gives_the_moves_of_its_likeliest_action(noise):
    best = TAXI.optimal
    odds = np.exp(best.q - ~TAXI.tables[3] + 1e-9 * best.policy)
    table = (
        odds / odds.sum(1, keepdims=True)
        if noise == "softmax"
        else (1 - noise) * best.policy + noise / 6
    )
    result = TAXI.infer(table)
    assert result.certified and (result.gains == TAXI.identifiable).all()
    assert f"{result.settings.shown_threshold} times as likely" in " ".join(
        run_summary(result).lines
    )
    assert not TAXI.infer(
        table * TAXI.tables[3] / (table * TAXI.tables[3]).sum(1, keepdims=True), shown_threshold=0
    ).gains.any()


def test_a_function_shows_the_answers_that_recur():
    answers = itertools.cycle([2, *[0, 1] * 10])  # its first answer is noise
    with pytest.warns(nogo.NogoWarning, match="answers differ"):
        result = nogo.infer(TableEnv(BETS), lambda s: next(answers), **SURE)
    assert result.gains.tolist() == [[False, False, True]] and result.expert_queries == 64


@VARIES
def test_resuming_takes_a_new_threshold_and_refuses_a_new_member(tmp_path):
    answers, options = itertools.cycle([2, *[0] * 7]), SURE | {"out": tmp_path, "resume": True}
    assert nogo.infer(TableEnv(BETS), lambda s: next(answers), **options).gains[0, 2]
    with pytest.raises(nogo.InputError, match="expert differs"):
        nogo.infer(TableEnv(BETS), nogo.Panel(lambda s: next(answers), [1]), **options)
    result = nogo.infer(TableEnv(BETS), lambda s: next(answers), shown_threshold=0.01, **options)
    assert result.certified and not result.gains.any()


def test_an_expert_that_was_mended_in_one_state_is_not_resumed(tmp_path):
    mended = TAXI.optimal.actions.copy()
    state = np.flatnonzero(TAXI.infer(mended.__getitem__, out=tmp_path).gains.any(1))[-1]
    mended[state] = TAXI.identifiable[state].argmax()
    with pytest.raises(nogo.InputError, match=f"differs from the stored run's in state {state}"):
        TAXI.infer(mended.__getitem__, out=tmp_path, resume=True)


def test_a_masked_answer_is_a_warning_in_a_few_states_and_an_error_in_most():
    expert, clean = TAXI.optimal.actions.copy(), TAXI.identifiable
    expert[states := [246, 248]] = 5  # a drop-off with no passenger
    with pytest.warns(nogo.NogoWarning, match="action mask rules out"):
        result = TAXI.infer(expert)
    assert result.certified and (result.verdict[states] == nogo.Verdict.UNDECIDED).all()
    assert not (result.gains & ~clean).any() and "no verdict" in result.explain(246, 0)
    with pytest.raises(nogo.InputError, match="in most states"):
        TAXI.infer(lambda s: 5)


def test_a_state_met_only_in_a_log_is_not_bounded_by_a_move_that_the_mask_will_drop():
    table = [[[(1, 1, 0.0, False)], [(1, 0, 0.5, True)]], [[(1, 2, 0.0, False)]] * 2]
    table += [[[(1, 2, 1.0, True)], [(1, 2, 0.0, False)]]]

    class Masked(gym.Wrapper):
        def step(self, action):
            state, *rest, _ = self.env.step(action)
            return state, *rest, {"action_mask": [1, state != 2]}

    log = {"state": [0, 1, 2, 2], "action": [0, 0, 0, None], "reward": [0, 0, 1, 0]}
    result = nogo.infer(
        Masked(TableEnv(table)),
        [0, 0, 1],
        gamma=0.9,
        return_range=(0, 1),
        budget=1,
        support=lambda s, a: [(x, r, r, end) for _, x, r, end in table[s][a]],
        demos=log | {"terminated": [0, 0, 1, 0]},
        same_dynamics=True,
    )
    assert result.intervals[0, 1, 0] <= 0.5 - 0.81


@pytest.mark.filterwarnings("ignore:.*action mask rules out")
def test_a_stable_baselines_model_its_predict_and_its_policy_are_its_likeliest_actions(wall):
    contrib, sb3 = pytest.importorskip("sb3_contrib"), pytest.importorskip("stable_baselines3")
    for kind in (sb3.PPO, sb3.DQN):
        model = kind("MlpPolicy", gym.make("FrozenLake-v1"), seed=0)
        actions = model.predict(np.arange(16), deterministic=True)[0]
        for expert in (
            model,
            model.predict,
            model.policy,
            lambda s, m=model: m.predict(s, deterministic=True),
        ):
            result = nogo.infer(gym.make("FrozenLake-v1"), expert, gamma=0.9, budget=300)
            states, shown = np.nonzero(result.verdict == nogo.Verdict.EXPERT)
            assert states.size > 3 and (shown == actions[states]).all()
    masked = contrib.MaskablePPO("MlpPolicy", wall.make_env(), seed=0)
    result = nogo.infer(wall.make_env(), masked, gamma=0.7, budget=600)
    assert (result.verdict == nogo.Verdict.EXPERT).sum() == 48


def test_the_command_takes_a_panel_places_and_no_archive(cli, tmp_path):
    for seed in range(2):
        np.save(f"{seed}.npy", q_learner(TAXI, seed, 10_000))
    (tmp_path / "taxi_places.py").write_text("def cell(s):\n    return divmod(s // 20, 5)\n")
    (tmp_path / "gap.csv").write_text("state,action\n1,0\n")
    command = "infer", "Taxi-v4", "--gamma", 0.95, "--return-range", "-200,20", "--deterministic"
    options = "--expert", "0.npy", "--expert", "1.npy", "--places", "taxi_places.py:cell"
    printed = cli(*command, *options, "--json", "--out", "run").json
    assert printed["forbidden_places"] == [[1, 0], [1, 3]] and printed["resets"] >= 300
    assert cli("report", "run").code == 0
    assert "PPO.load('ppo.zip')" in cli(*command, "--expert", "ppo.zip").err
    assert "no entry for observation" in cli(*command, "--expert", "gap.csv").err
