import io
import pickle

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces

import nogo
from nogo.readers.demonstrations.read import read_demonstrations
from nogo.spaces.actions import actions_of

SEEN, PUSH = spaces.Box(-10, 10, (2,)), spaces.Box(-1, 1, (1,))
NAMES = {"state": ["x", "speed"], "action": ["push"]}
# Two episodes, each with its last observation.
OBSERVATIONS = [
    np.array([[0, 0], [0.5, 1], [1.25, 2], [3, 2.5]]),
    np.array([[1, 0], [2, -1], [4, 0.5]]),
]
ACTIONS = [np.array([[1], [0.5], [-0.25]]), np.array([[-1], [0.75]])]
REWARDS = [np.array([1, 2, 3.5]), np.array([-1, 0.5])]
FLAT = {
    "observations": np.concatenate([seen[:-1] for seen in OBSERVATIONS]),
    "actions": np.concatenate(ACTIONS),
    "rewards": np.concatenate(REWARDS),
}
NEXT = np.concatenate([seen[1:] for seen in OBSERVATIONS])
TABLE = """episode,step,obs_0,obs_1,action,reward
a,0,0,0,1,1
a,1,0.5,1,0.5,2
a,2,1.25,2,-0.25,3.5
a,3,3,2.5,,
b,0,1,0,-1,-1
b,1,2,-1,0.75,0.5
b,2,4,0.5,,
"""


def known(episode):
    rows = np.vstack([episode.observation, episode.successor[-1:]])
    return rows[~np.isnan(rows).any(1)]


def read(source, actions=PUSH, **options):
    return read_demonstrations(source, SEEN, actions_of(actions), NAMES, **options)[0]


def check(episodes, last=True, rewards=True):
    for episode, *own in zip(episodes, OBSERVATIONS, ACTIONS, REWARDS, strict=True):
        assert known(episode).tolist() == own[0][: None if last else -1].tolist()
        assert episode.action.tolist() == own[1].tolist()
        assert np.array_equal(episode.reward, own[2] * (rewards or np.nan), equal_nan=True)


@pytest.mark.parametrize(
    ("marks", "last"),
    [
        ({"episode_lengths": [3, 2]}, False),
        ({"Episode Starts": [1, 0, 0, 1, 0]}, False),
        ({"terminals": [0, 0, 1, 0, 0], "timeouts": [0, 0, 0, 0, 1]}, False),
        ({"episode": [7, 7, 7, 9, 9]}, False),
        ({"next_observations": NEXT}, True),
        ({"episode_lengths": [3, 2], "observations": np.concatenate(OBSERVATIONS)}, True),
    ],
)
def test_arrays_end_to_end_in_memory_and_in_a_file(marks, last, tmp_path):
    np.savez(tmp_path / "demos.NPZ.npz", **FLAT | marks)
    for source in (FLAT | marks, tmp_path / "demos.NPZ.npz"):
        check(read(source), last)


def test_lists_of_episodes_and_padded_rows():
    check(read(list(zip(OBSERVATIONS, ACTIONS, REWARDS, strict=True))))
    pairs = zip(OBSERVATIONS, ACTIONS, strict=True)
    check(read([{"obs": seen, "acts": taken} for seen, taken in pairs]), rewards=False)
    padded = {
        name: np.array([parts[0], np.concatenate([parts[1], parts[1][:1] * 0])])
        for name, parts in (("obs", OBSERVATIONS), ("actions", ACTIONS), ("rewards", REWARDS))
    }
    check(read(padded | {"lengths": [3, 2]}))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE + "Total,9,9,5,1,6\n",
        TABLE.replace(",", ";").replace(".", ","),
        "Recorded on the rig\n\n" + TABLE.upper().replace("\nB,0", "\n\nB,0"),
        TABLE.replace("obs_0,obs_1,action", "X,Speed,Push"),
        TABLE.replace("obs_0,obs_1", "observation[0],observation[1]").replace(",", "\t"),
        "\n".join([TABLE.split()[0], *TABLE.split()[:0:-1]])
        .replace("a,", "z,")
        .replace("b,", "zz,"),
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    (tmp_path / "demos.csv").write_text(text)
    check(sorted(read(tmp_path / "demos.csv"), key=len, reverse=True))


def test_a_table_with_lists_in_its_cells(tmp_path):
    frame = pl.read_csv(io.StringIO(TABLE)).with_columns(obs=pl.concat_list("obs_0", "obs_1"))
    frame = frame.drop("obs_0", "obs_1")
    frame.write_parquet(tmp_path / "demos.parquet")
    frame.write_ndjson(tmp_path / "demos.jsonl")
    texts = pl.Series([str(cell) for cell in frame["obs"].to_list()])
    frame.with_columns(obs=texts).write_csv(tmp_path / "demos.csv")
    for source in (frame, *tmp_path.iterdir()):
        check(read(source))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_dataset(tmp_path, monkeypatch):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    buffers = [
        EpisodeBuffer(
            observations=seen,
            actions=taken,
            rewards=paid,
            terminations=paid > 3,
            truncations=paid == 0.5,
        )
        for seen, taken, paid in zip(OBSERVATIONS, ACTIONS, REWARDS, strict=True)
    ]
    made = minari.create_dataset_from_buffers(
        "rig-v0", buffers, observation_space=SEEN, action_space=PUSH
    )
    for source in (made, tmp_path / "rig-v0"):
        check(episodes := read(source))
        assert [(e.terminated[-1], e.cut) for e in episodes] == [(True, False), (False, True)]


def test_finite_actions_are_numbered_from_their_start():
    (episode,) = read((OBSERVATIONS[0], np.array([-1, 1, 0])), spaces.Discrete(3, start=-1))
    assert episode.action.tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": np.zeros((5, 3))}, "episode 0, step 0: an observation has 3 numbers.* 2"),
        ({"actions": np.zeros((5, 2))}, "an action has 2 numbers, and the environment's has 1"),
        ({"actions": [0, 0, 0, 0, 3]}, "episode 1, step 1: number 0 of the action is 3.*-1 to 1"),
        ({"observations": NEXT * [1, np.nan]}, "number 1 of the observation is missing"),
        ({"observations": NEXT[:4]}, "5 actions in 2 episodes, and 4 observations"),
        ({"episode_lengths": [3, 3]}, "add up to 6, and there are 5 actions"),
        ({"rewards": [1, 1, np.nan, 1, 1]}, "step 2: the episode has 3 actions and 2 rewards"),
        ({"actions": list("abcde")}, "the actions are not numbers"),
    ],
)
def test_what_does_not_fit_the_environment_is_named(change, message):
    with pytest.raises(nogo.InputError, match=message):
        read(FLAT | {"episode_lengths": [3, 2]} | change)


def test_files_that_cannot_be_read_say_why(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(FLAT))
    np.savez(tmp_path / "b.npz", observations=np.array(OBSERVATIONS, object), actions=[1, 2])
    np.savez(tmp_path / "c.npz", states=NEXT)
    (tmp_path / "d.npz").write_bytes((tmp_path / "c.npz").read_bytes()[:100])
    (tmp_path / "e.csv").write_text(TABLE.replace("1.25", "far"))
    (tmp_path / "f.csv").write_text(TABLE.replace("action", "force"))
    for name, message in {
        "a.pkl": "opens no pickles",
        "b.npz": "holds Python objects",
        "c.npz": "there are no actions. Give episodes as",
        "d.npz": "is damaged",
        "e.csv": "line 4.*far",
        "f.csv": "there are no actions",
    }.items():
        with pytest.raises(nogo.InputError, match=message):
            read(tmp_path / name)
    check(read(tmp_path / "f.csv", columns={"action": "force"}))


@pytest.mark.parametrize(
    ("name", "count", "mean"),
    [("pendulum", 1, 54), ("swimmer", 1, 830), ("halfcheetah", 70, 3_995), ("ant", 70, 17_286)],
)
def test_the_published_demonstrations_have_their_published_returns(data, name, count, mean):
    import gymnasium as gym

    from nogo.worlds.control import TASKS

    env, file = gym.make(TASKS[name].id), data / "control" / f"{name}.npz"
    shown, _ = read_demonstrations(file, env.observation_space, actions_of(env.action_space))
    assert (len(shown), round(np.mean([e.reward.sum() for e in shown]))) == (count, mean)
    assert not any(TASKS[name].forbids(known(episode)).any() for episode in shown)


ROWS = {"observations": np.ones((3, 4, 2)), "actions": np.ones((3, 4, 1))}
ENDED_EARLY = np.tile([0, 1, 0, 0], (3, 1))


@pytest.mark.parametrize(
    ("source", "lengths"),
    [
        (FLAT | {"terminals": None, "date": "Monday", "time": 12.5}, [5]),
        ({"obs": NEXT[:1], "acts": [0.5], "next_obs": NEXT[1:2]}, [1]),
        (ROWS | {"rewards": 7.0}, [4, 4, 4]),
        (ROWS | {"lengths": [4.0, 2.0, 3.0]}, [4, 2, 3]),
        (ROWS | {"lengths": [2, 2, 2], "terminals": ENDED_EARLY}, [2, 2, 2]),
        ([FLAT | {"rewards": None, "terminals": None}], [5]),
        ([FLAT | {"lengths": 3}], [3]),
    ],
)
def test_spare_entries_and_padding_are_no_steps(source, lengths):
    assert list(map(len, read(source))) == lengths


def test_episodes_may_come_one_at_a_time():
    check(read(zip(OBSERVATIONS, ACTIONS, REWARDS, strict=True)))


def test_a_single_flag_says_how_an_episode_ended():
    flags = {"terminated": [True, False, False], "truncated": [False, True, True]}
    listed = [FLAT | {name: each[i] for name, each in flags.items()} for i in range(3)]
    for source in (ROWS | flags, listed):
        ends = [(episode.terminated[-1], episode.cut) for episode in read(source)]
        assert ends == [(True, False), (False, True), (False, True)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FLAT | {"lengths": [3, np.nan]}, "length is nan"),
        (FLAT | {"lengths": [3.5, 2.5]}, "length is 3.5"),
        (FLAT | {"lengths": ["a", "b"]}, "the episode lengths are not numbers"),
        (FLAT | {"terminals": ["False"] * 5}, "the terminals are not numbers"),
        (FLAT | {"terminals": [0, 1]}, "5 actions and 2 terminals"),
        (FLAT | {"next_observations": NEXT[:3]}, r"next observations have the shape \(3, 2\)"),
        (FLAT | {"next_observations": np.ones((5, 3))}, r"shape \(5, 3\)"),
        (FLAT | {"observations": [[1, 2], [1]]}, "the observations are not numbers in rows"),
        ([FLAT | {"observations": 3}], "episode 0: the observations are a single value"),
        ({"obs": NEXT[:0], "acts": [], "next_obs": NEXT[:0]}, "no episode has a step"),
        (ROWS | {"lengths": [4]}, "3 episodes.*episode lengths number 1"),
        (ROWS | {"lengths": [4, 5, 4]}, "episode 1 has 4 actions, and its length is given as 5"),
        (ROWS | {"lengths": [4, -2, 4]}, "episode 1: an episode's length is -2"),
        (ROWS | {"actions": np.ones((2, 4, 1))}, "3 episodes.*actions number 2"),
        (ROWS | {"actions": np.ones((4, 4, 1))}, "3 episodes.*actions number 4"),
        (ROWS | {"rewards": np.ones(12)}, "3 episodes.*rewards number 12"),
        (ROWS | {"terminals": ENDED_EARLY}, "episode 0 has 4 actions.*end it at step 1"),
        ([FLAT | {"dones": [0, 0, 1, 0, 1]}], "its dones end it at step 2"),
    ],
)
def test_arrays_that_disagree_are_named_and_no_episode_is_lost(source, message):
    with pytest.raises(nogo.InputError, match=message):
        read(source)


def rollout(mode, steps=50):
    """A buffer of three pendulums with episodes of 20 steps, and the true steps of each episode."""
    make = [lambda: gym.make("Pendulum-v1", max_episode_steps=20)] * 3
    envs, rng = gym.vector.SyncVectorEnv(make, autoreset_mode=mode), np.random.default_rng(0)
    seen, done, rows = envs.reset(seed=0)[0], np.zeros(3, bool), []
    for action in rng.uniform(-1, 1, (steps, 3, 1)):
        after, reward, _, cut, _ = envs.step(action)
        rows.append((seen, action, reward, after, cut, done))
        seen, done = after, cut
    names = "observations", "actions", "rewards", "next_observations", "dones", "began"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize(
    ("mode", "keys"),
    [
        ("NextStep", "dones"),
        ("NextStep", "dones rewards next_observations"),
        ("SameStep", "dones"),
        ("SameStep", "dones next_observations"),
        ("SameStep", "began"),
    ],
)
def test_a_rollout_buffer_gives_only_steps_that_the_pendulum_can_take(mode, keys):
    buffer = rollout(mode)
    given = {
        k.replace("began", "dones"): buffer[k] for k in ("observations", "actions", *keys.split())
    }
    episodes = read_demonstrations(given, spaces.Box(-10, 10, (3,)), actions_of(PUSH))[0]
    assert list(map(len, episodes)) == [20, 20, 8 if mode == "NextStep" else 10] * 3
    for episode in episodes:
        (_, sine, speed), known = episode.observation.T, ~np.isnan(episode.successor[:, 0])
        expected = np.clip(speed + (15 * sine + 3 * episode.action[:, 0]) * 0.05, -8, 8)
        assert episode.successor[known, 2] == pytest.approx(expected[known], abs=1e-4)


def test_stacked_episodes_stay_episodes_and_axes_with_two_readings_are_refused():
    buffer, space = rollout("SameStep", 20), spaces.Box(-10, 10, (3,))
    stacked = {key: buffer[key].swapaxes(0, 1) for key in ("observations", "actions")}
    assert len(read_demonstrations(stacked, space, actions_of(PUSH))[0]) == 3
    smooth = np.add.outer(np.linspace(0, 5, 30), np.linspace(0, 1, 8))[..., None] * [1, 0.5]
    either = {"observations": smooth, "actions": np.zeros((30, 8, 1))}
    with pytest.raises(nogo.InputError, match="30 episodes of 8 steps, or 30 steps of 8 parallel"):
        read(either)
    assert len(read(either | {"episode_lengths": [8] * 30})) == 30


def test_an_accountants_negative_is_not_taken_for_a_list(tmp_path):
    (tmp_path / "log.csv").write_text(TABLE.replace("-0.25", "(0.25)"))
    with pytest.raises(nogo.InputError, match=r"line 4.*'\(0.25\)' is not a number"):
        read(tmp_path / "log.csv")


def test_a_buffer_that_is_flattened_or_has_no_dones_is_refused():
    buffer = {name: rollout("SameStep", 200)[name] for name in ("observations", "actions", "dones")}
    flat = {name: rows.reshape(600, -1) for name, rows in buffer.items()}
    for given, cause in ((flat, "take turns among 3"), (buffer | {"dones": None}, "Add its dones")):
        with pytest.raises(nogo.InputError, match=cause):
            read_demonstrations(given, spaces.Box(-10, 10, (3,)), actions_of(PUSH))
