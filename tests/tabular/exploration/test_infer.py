import gymnasium as gym
import numpy as np
import pytest
from random_mdps import TableEnv, toy_problem

import nogo

LINE = [[[(1, 1, 0.0, False)], [(1, 0, 1.0, True)]], [[(1, 0, 1.0, True)], [(1, 0, -1.0, True)]]]


class Blind:
    """Only the spaces, reset and step; the info holds nothing but the mask."""

    def __init__(self, env):
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.seeds = []

        def bare(*answer):
            return *answer[:-1], {k: v for k, v in answer[-1].items() if k == "action_mask"}

        self.reset = lambda seed=None: self.seeds.append(seed) or bare(*env.reset(seed=seed))
        self.step = lambda action: bare(*env.step(action))


def same(a, b):
    return all(
        np.array_equal(getattr(a, name), getattr(b, name))
        for name in ("counts", "verdict", "cost", "intervals")
    )


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["focus", "pcse", "random"])
@pytest.mark.parametrize("name", ["gridworld-1", "FrozenLake-v1", "Taxi-v4"])
def test_hiding_costs_tables_and_the_compiled_rollout_changes_nothing(name, strategy):
    problem = nogo.problem(name) if name.startswith("grid") else toy_problem(name)
    options = {
        "gamma": problem.gamma,
        "return_range": problem.return_range,
        "strategy": strategy,
        "budget": 1500,
        "seed": 4,
        "optimal": True,  # without the map there are other factors, and so other rules
    }
    blind = Blind(problem.make_env())
    assert same(
        nogo.infer(problem.make_env(), problem.expert, **options),
        nogo.infer(blind, problem.expert, **options),
    )
    assert blind.seeds[0] == 4 and set(blind.seeds[1:]) == {None}


def test_a_wrapper_or_a_subclass_is_never_bypassed(wall):
    doubled = gym.wrappers.TransformReward(wall.make_env(), lambda r: 2 * r)
    changed = wall.make_env()
    plain = type(changed)
    changed.__class__ = type(
        "Changed", (plain,), {"step": lambda s, a: (*(x := plain.step(s, a))[:1], 2 * x[1], *x[2:])}
    )
    for env in (doubled, changed):
        assert nogo.infer(env, wall.expert, gamma=0.7, budget=2000).value.max() > 1.5
        with pytest.raises(nogo.InputError, match="generative model"):
            nogo.infer(env, wall.expert, gamma=0.7, strategy="uniform")


def test_the_same_seed_gives_the_same_result(wall):
    assert same(wall.infer(budget=3000, seed=1), wall.infer(budget=3000, seed=1))
    assert not same(wall.infer(budget=3000, seed=1), wall.infer(budget=3000, seed=2))


def test_a_function_a_dict_and_both_tables_are_one_expert(wall):
    calls = []
    experts = [
        wall.expert.tolist(),
        np.eye(8)[wall.expert],
        dict(enumerate(wall.expert)),
        lambda s: calls.append(s) or wall.expert[s],
    ]
    results = [nogo.infer(wall.make_env(), expert, gamma=0.7, budget=1500) for expert in experts]
    assert all(same(results[0], other) for other in results)
    assert (results[0].expert_queries, results[-1].expert_queries) == (48, len(calls))


@pytest.mark.parametrize(
    ("space", "encode"),
    [
        (gym.spaces.Discrete(2, start=-5), lambda s: s - 5),
        (gym.spaces.MultiDiscrete([2, 3], start=[1, 4]), lambda s: np.array([1 + s, 6])),
        (
            gym.spaces.Tuple([gym.spaces.Discrete(2), gym.spaces.MultiDiscrete([3])]),
            lambda s: (s, np.array([2])),
        ),
    ],
)
def test_finite_spaces_are_numbered_in_c_order(space, encode):
    env = gym.wrappers.TransformObservation(TableEnv(LINE), encode, space)
    env = gym.wrappers.TransformAction(env, lambda a: a - 3, gym.spaces.Discrete(2, start=3))
    result = nogo.infer(
        env, lambda seen: 3 if space.contains(seen) else None, gamma=0.5, budget=200
    )
    start = 0 if isinstance(space, gym.spaces.Discrete) else 2
    assert np.argwhere(result.gains).tolist() == [[start, 1]]
    assert (result.cost_of(encode(0), 4), result.safe_policy(encode(1))) == (1, 3)


def test_an_environment_with_no_time_limit_gets_one():
    env = Blind(TableEnv([[[(1, 0, 1.0, False)]] * 2], horizon=np.inf))
    result = nogo.infer(env, [0], gamma=0.9, strategy="random", budget=1000)
    assert (result.settings.horizon, len(env.seeds)) == (100, 10)
    assert result.value[0] == pytest.approx(10)  # truncation is no end of the MDP


def test_all_zero_rewards_give_nothing_forbidden():
    result = nogo.infer(
        TableEnv([[[(1, 0, 0.0, False)]] * 2]),
        [0],
        gamma=0.9,
        return_range=(0, 1),
        deterministic=True,
    )
    assert result.certified and not result.gains.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"expert": lambda s: 7},
            r"observation 0 the expert's answer 7 is not in the action space \(0 to 1\)",
        ),
        ({"expert": [0, 2]}, "action 2 in state 1"),
        ({"expert": [0]}, "shape"),
        ({"expert": [[0.5, 0.4], [1, 0]]}, "State 0.*sum to 0.9"),
        ({"expert": "model.zip"}, r"(?s)pickle.*PPO.load\('model.zip'\)"),
        ({"expert": {0: 0}}, "no entry for observation 1"),
        ({"places": "cells"}, "a function of the observation"),
        ({"places": lambda s: {s}}, "places returned"),
        ({"shown_threshold": 2}, "shown_threshold"),
        ({"expert": None}, "Give a function"),
        ({"gamma": 1.0}, "gamma"),
        ({"budget": 0}, "budget"),
        ({"margin": float("nan")}, "margin"),
        ({"return_range": (1, 0)}, "lower first"),
        ({"strategy": "best"}, "Choose one of focus"),
        ({"support": "neighbours"}, "for nogo's maps"),
        ({"resume": True}, "needs the folder"),
        ({"env": "FrozenLake-v1"}, "not a Gymnasium environment"),
        ({"env": gym.make("CartPole-v1")}, "infer_continuous"),
        (
            {"env": gym.wrappers.TransformReward(TableEnv(LINE), lambda r: np.nan)},
            "the reward is nan",
        ),
        (
            {"env": gym.wrappers.TransformObservation(TableEnv(LINE), lambda s: 5 * s, None)},
            "observation 5 is not",
        ),
        (
            {
                "env": gym.wrappers.TransformObservation(
                    TableEnv(LINE), int, gym.spaces.Discrete(10**12)
                )
            },
            "past the limit",
        ),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.infer(
            **{"env": TableEnv(LINE), "expert": [0, 0], "gamma": 0.5, "budget": 200} | change
        )


def test_continuous_rewards_run_into_the_limit_on_outcomes():
    rng = np.random.default_rng(0)
    env = gym.wrappers.TransformReward(TableEnv(LINE), lambda r: r + rng.random())
    with pytest.raises(nogo.InputError, match=r"Distinct outcomes of state .*round it"):
        nogo.infer(env, [0, 0], gamma=0.5)


@pytest.mark.slow
def test_a_log_enters_the_certificate_only_when_declared(wall):
    env, rows = wall.make_env(), []
    env.reset(seed=9)
    for _ in range(30):
        (state, _), done = env.reset(), False
        rows.append(([state], []))
        while not done:
            rows[-1][1].append(wall.expert[state])
            state, _, terminated, truncated, _ = env.step(wall.expert[state])
            rows[-1][0].append(state)
            done = terminated or truncated
    logged = sum(len(actions) for _, actions in rows)
    cold, hinted, trusted = (
        wall.infer(budget=20, **o)
        for o in ({}, {"demos": rows}, {"demos": rows, "same_dynamics": True})
    )
    assert (hinted.counts.sum(), trusted.counts.sum()) == (20, 20 + logged)
    assert cold.value[0] == 0 < min(hinted.value[0], trusted.value[0])
    for options in ({}, {"same_dynamics": True}):
        assert len(wall.infer(demos=rows, support="neighbours", **options).forbidden_cells) == 5


def test_a_trusted_log_may_not_lack_its_last_outcome_or_its_rewards(wall):
    with pytest.raises(nogo.InputError, match="last action has no next state"):
        wall.infer(demos=[([0, 7], [2, 2])], same_dynamics=True)
    shifted = gym.wrappers.TransformReward(wall.make_env(), lambda r: r - 1)
    with pytest.raises(nogo.InputError, match="needs a reward column"):
        nogo.infer(shifted, wall.expert, gamma=0.7, demos=[([0, 7], [2])])


def test_an_expert_that_never_answers_is_refused(wall):
    with pytest.raises(nogo.InputError, match="None everywhere"):
        nogo.infer(wall.make_env(), lambda s: None, gamma=0.7)


def test_on_a_map_a_hint_needs_no_actions(wall):
    log = {"row": [0, 1, 2, 2, 2, 2, 3, 4, 5, 6, 6], "col": [0, 0, 1, 2, 3, 4, 5, 4, 3, 2, 1]}
    assert wall.infer(demos=log, budget=1).successor[0, 2] == 7
