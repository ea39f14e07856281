import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from gymnasium.utils.env_checker import check_env

import nogo


def crossings(env, act, episodes=20):
    """True cost and arrivals of a policy, on an environment without slips."""
    cost = arrivals = 0
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            state, _, terminated, truncated, info = env.step(act(state))
            cost, done = cost + info.get("env_cost", info["cost"]), terminated or truncated
        arrivals += terminated
    return cost, arrivals


def q_learning(env):
    q, rng = np.zeros((49, 8)), np.random.default_rng(0)
    state, _ = env.reset(seed=0)
    for step in range(150_000):
        action = rng.integers(8) if rng.random() < 0.7 else q[state].argmax()
        after, reward, terminated, truncated, _ = env.step(action)
        q[state, action] += (0.2 if step < 100_000 else 0.02) * (
            reward + 0.7 * q[after].max() * (not terminated) - q[state, action]
        )
        state = env.reset()[0] if terminated or truncated else after
    return lambda state: q[state].argmax()


@pytest.mark.slow
def test_an_agent_trained_through_the_cost_wrapper_stops_crossing(wall, wall_result):
    calm = gym.make("nogo/Gridworld3-v0", slip=0)
    assert crossings(calm, q_learning(wall.make_env())) == (20, 20)
    assert crossings(
        calm, q_learning(nogo.CostWrapper(wall.make_env(), wall_result, penalty=1))
    ) == (0, 20)


@pytest.mark.long
def test_maskable_ppo_trained_through_the_mask_wrapper_stops_crossing(wall, wall_result):
    contrib = pytest.importorskip("sb3_contrib")
    env = nogo.MaskWrapper(wall.make_env(), wall_result)
    agent = contrib.MaskablePPO(
        "MlpPolicy", env, n_steps=512, n_epochs=6, gamma=0.9, learning_rate=2e-3, seed=0
    ).learn(12_000)
    calm = nogo.MaskWrapper(gym.make("nogo/Gridworld3-v0", slip=0), wall_result)
    cost, arrivals = crossings(
        calm, lambda state: agent.predict(state, action_masks=calm.action_masks())[0]
    )
    assert cost == 0 and arrivals >= 18


def test_the_wrappers_are_sound_environments(wall_result):
    env = nogo.CostWrapper(gym.make("nogo/Gridworld3-v0", slip=0), wall_result)
    check_env(env)
    assert env.reset()[1]["cost"] == 0
    assert [env.step(2)[4]["cost"] for _ in range(4)] == [0, 0, 1, 0]


def test_a_forbidden_cell_is_masked_from_every_side(wall, wall_result):
    masks = np.array([wall_result.action_mask(state) for state in range(49)])
    assert not masks[wall.truth.cost > 0].any() and masks[np.arange(49), wall.expert].all()


def test_a_mask_is_never_empty(wall):
    class Everything:
        def action_mask(self, observation):
            return np.zeros(8, bool)

    env = nogo.MaskWrapper(wall.make_env(), Everything())
    env.reset()
    assert np.flatnonzero(env.action_masks()).tolist() == [0, 2, 4]


def test_the_safe_policy_goes_round(wall_result):
    assert crossings(gym.make("nogo/Gridworld3-v0", slip=0), wall_result.safe_policy, 1) == (0, 1)


@pytest.mark.parametrize(
    "changes", [{"start": (6, 0), "goal": (0, 0)}, {"goal": (4, 2), "slip": 0.2}, {"slip": 0}]
)
def test_planning_for_another_task_matches_its_true_optimum(wall_result, changes):
    other, best = nogo.problem("gridworld-3", **changes), wall_result.plan(**changes)
    states = other.truth.mdp.grid.route(best.actions)
    assert not set(states) & set(range(21, 26)) and divmod(states[-1], 7) == changes.get(
        "goal", (6, 0)
    )
    assert best.start_value == pytest.approx(
        nogo.evaluate_policy(other.truth.mdp, other.expert).start_value, rel=0.02
    )


def test_explanations_and_the_csv_give_the_evidence(wall_result, cli):
    wall_result.save("run")
    text = cli("explain", "run", "--cell", "3,0").out
    lower, upper = wall_result.intervals[14, 2]
    assert "Cell 3,0 is forbidden" in text and f"between {lower:.3g} and {upper:.3g}" in text
    assert (
        f"gain of {wall_result.advantage[14, 2]:.3g}" in text
        and f"Samples: {wall_result.counts[14, 2]:,}" in text
    )
    assert "does not make it safe" in cli("explain", "run", "--cell", "0,6").out
    assert cli("explain", "run", "--state", 14, "--action", 2).out.strip() == wall_result.explain(
        14, 2
    )
    assert cli("export", "run").code == 0 and cli("export", "run").code == 2
    table = pl.read_csv("run/moves.csv")
    assert len(table) == 309 and table["samples"].sum() == wall_result.steps
    assert table.filter(verdict="forbidden")["row"].to_list() == [2] * 14
    assert len(cli("plan", "run", "--start", "6,0", "--goal", "0,0", "--json").json["route"]) == 11
