"""Episodes as replay buffers and people leave them."""

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from layouts import habitual_routes

import nogo
from nogo.tabular.logs import tasks

CLIFF = nogo.MDP.from_gymnasium(gym.make("CliffWalking-v1"), gamma=0.95)
STATES, ACTIONS = [36, 24, *range(12, 24), 35, 47], [0, 0, *[1] * 11, 2, 2, 2][:15]
ENDS = [False] * 14 + [True]
CLEAN = nogo.learn(CLIFF, [(STATES, ACTIONS)] * 10)
STEPS = {"state": STATES[:-1], "action": ACTIONS}
FLAGS = ("terminated", "truncated", "done", "terminals", "timeouts")


@pytest.mark.parametrize(
    "episode",
    [
        *(STEPS | {flag: ENDS} for flag in FLAGS),
        STEPS | {"step": range(15)},
        STEPS | {"next_state": STATES[1:]},
        {"state": STATES, "action": [*ACTIONS, None], "done": [*ENDS, None]},
        {"state": STATES, "action": [*ACTIONS, None], "terminated": [False, *ENDS]},
        {"state": STATES, "done": [False, *ENDS]},
    ],
)
def test_episodes_with_no_column_of_their_own(episode):
    learned = nogo.learn(CLIFF, pl.concat([pl.DataFrame(episode)] * 10))
    assert (learned.forbidden == CLEAN.forbidden).all() and CLEAN.forbidden.any()
    assert learned.episodes == learned.about.read["trips"] == 10


def test_a_run_starts_from_all_the_episodes_and_says_so(cli):
    log = pl.concat([pl.DataFrame(STEPS | {"reward": [-1] * 15, "terminated": ENDS})] * 10)
    options = {"gamma": 0.95, "return_range": (-2000, 0), "budget": 50, "demos": log}
    about = nogo.infer(gym.make("CliffWalking-v1"), np.zeros(48, int), **options).about
    assert about.logged_steps == 140 and about.read["set_aside"] == {"with no next state": 10}
    log.write_csv("log.csv")
    assert "Read log.csv: 150 rows, 10 episodes" in cli("learn", "CliffWalking-v1", "log.csv").out


@pytest.mark.parametrize("log", [{"state": STATES * 10}, {k: v * 10 for k, v in STEPS.items()}])
def test_episodes_that_only_the_models_ends_part(log):
    learned = nogo.learn(CLIFF, log)
    assert (learned.forbidden == CLEAN.forbidden).all() and learned.episodes == 10


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("more", ["", "reward", "next_state", "episode", "reward next_state"])
@pytest.mark.parametrize("name", ["CliffWalking-v1", "Taxi-v4"])
def test_a_log_of_a_vector_environment_gives_the_steps_that_were_taken(name, mode, more):
    model = nogo.MDP.from_gymnasium(gym.make(name), gamma=0.95)
    policy, rows = nogo.plan(model).actions, []
    envs = gym.vector.SyncVectorEnv([lambda: gym.make(name)] * 2, autoreset_mode=mode)
    state, episode = envs.reset(seed=0)[0], np.zeros(2, int)
    while episode.min() < 12:
        action = np.maximum(policy[state], 0)
        after, reward, ended, _, _ = envs.step(action)
        step = {"env": [0, 1], "state": state, "action": action, "terminated": ended}
        rows.append(
            pl.DataFrame(step | {"reward": reward, "next_state": after, "episode": episode})
        )
        state, episode = after, episode + ended
    log = pl.concat(rows).filter(pl.col("episode") < 12)
    learned = nogo.learn(model, log.select("env", "state", "action", "terminated", *more.split()))
    assert (learned.episodes, learned.noise, learned.evidence) == (24, 0, [])
    assert learned.about.goals == "model" and "waiting" not in learned.about.read["set_aside"]


def test_an_export_that_is_pasted_twice_counts_once():
    log = pl.DataFrame(
        {"episode": np.arange(10).repeat(16), "step": [*range(16)] * 10, "state": STATES * 10}
    )
    assert nogo.learn(CLIFF, pl.concat([log, log[80:]])).episodes == 10


@pytest.mark.parametrize("with_actions", [True, False])
def test_an_episode_that_lacks_its_last_state_went_to_the_goal(with_actions):
    lake = nogo.MDP.from_gymnasium(gym.make("FrozenLake-v1", is_slippery=False), gamma=0.9)
    log = {"episode": np.arange(30).repeat(6), "state": [0, 4, 8, 9, 13, 14] * 30}
    learned = nogo.learn(lake, log | ({"action": [1, 1, 2, 1, 2, 2] * 30} if with_actions else {}))
    assert learned.about.goals == "model" and learned.demonstrated_states[15]
    assert not learned.forbidden.any()


def test_waiting_on_the_way_changes_nothing():
    wall = nogo.problem("gridworld-3", slip=0).truth.mdp
    for model, states in (
        (wall, [0, 1, 2, 3, 11, 19, 27, 33, 39, 45, 44, 43, 42]),
        (CLIFF, STATES),
    ):
        logs = (
            np.repeat(states, [1 + wait * (i % 3 == 0) for i in range(len(states))])
            for wait in (0, 9)
        )
        hasty, idle = (
            nogo.learn(
                model, {"episode": np.arange(10).repeat(len(log)), "state": np.tile(log, 10)}
            )
            for log in logs
        )
        assert (idle.forbidden == hasty.forbidden).all() and idle.noise == hasty.noise
        assert idle.about.read["set_aside"]["waiting"] >= 300


def test_a_habit_in_ties_is_no_evidence():
    model, log, wall = habitual_routes(30, 450, seed=3)
    assert (nogo.learn(model, log, goals="ends").forbidden_states == wall).all()


def test_following_a_change_gives_what_planning_anew_does(monkeypatch):
    model, log, _ = habitual_routes(20, 80, seed=4)
    followed = nogo.learn(model, log, goals="ends")
    monkeypatch.setattr(tasks, "_graph_of", lambda _: None)
    assert followed.evidence and nogo.learn(model, log, goals="ends").evidence == followed.evidence
