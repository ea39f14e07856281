import json
import warnings
from datetime import datetime

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

import nogo
from nogo import limits
from nogo.readers.episodes import read_episodes
from nogo.readers.experts import read_expert
from nogo.readers.logs import read_log
from nogo.spaces.numbering import Numbering

CLEAN = "trip,t,x,y\n2,0.5,1.25,-2.5\n2,1.5,2.5,3\n10,0.5,4,5.75\n10,1.5,6,7\n"
LINES = CLEAN.splitlines()
EXPECTED = [[0, 0.5, 1.25, -2.5], [0, 1.5, 2.5, 3], [1, 0.5, 4, 5.75], [1, 1.5, 6, 7]]
SPACES = Numbering.plain(16, "observation"), Numbering.plain(4, "action")


def routes(source, **options):
    log = read_log(source, [["x", "y"]], **options)
    return np.column_stack([log.trip, *(log.values[role] for role in "txy")]).tolist()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("y\n", "y\n,s,m,m\n").replace("10", "１０"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("trip,t,x,y", " Trip ID , TIME (s) ,X [m], y "),
        "Shift report, night\n,,,\n" + CLEAN,
        CLEAN.replace("\n", "\n\n,,,\n"),
        "\n".join(f"note é,{line},more" for line in LINES).encode("cp1252"),
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
        "\n".join(
            ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(",")) for line in LINES
        ),
        "\n".join([LINES[0], *LINES[:0:-1]]),
        "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
        *(
            CLEAN.replace("trip,t", f"{a},{b}")
            for a, b in [("episode", "step"), ("run", "timestamp"), ("id", "time")]
        ),
        "\n".join(
            json.dumps(dict(zip(["trip", "t", "x", "y"], json.loads(f"[{line}]"), strict=True)))
            for line in LINES[1:]
        ),
    ],
)
def test_an_ordinary_file_reads_as_a_clean_one(saved, content):
    assert routes(saved(content)) == EXPECTED


def test_parquet_frames_and_mapped_columns(saved, tmp_path):
    frame = pl.read_csv(CLEAN.encode())
    frame.write_parquet(tmp_path / "log.parquet")
    assert routes(tmp_path / "log.parquet") == routes(frame) == routes(frame.to_dict()) == EXPECTED
    odd = saved(CLEAN.replace("trip,t,x,y", "job,t,east,north"))
    assert routes(odd, columns={"trip": "job", "x": "East", "y": "north"}) == EXPECTED


@pytest.mark.parametrize(
    "times",
    [
        ("1772352000", "1772352000.25"),
        ("1772352000000000000", "1772352000250000000"),
        ("1772352000000", "1772352000250"),
        ("2026-03-01T08:00:00Z", "2026-03-01T09:00:00.25+01:00"),
        ("2026-03-01 08:00:00", "2026-03-01 08:00:00.250"),
    ],
)
def test_times_become_seconds(saved, times):
    rows = routes(saved("t,x,y\n" + "".join(f"{t},0,0\n" for t in times)))
    assert [row[1] - 1772352000 for row in rows] == pytest.approx([0, 0.25], abs=1e-5)


def test_simulated_nanoseconds_and_date_columns():
    assert routes({"t": [0, 250_000_000], "x": [0, 1], "y": [0, 1]})[1][1] == 0.25
    assert routes({"t": [datetime(2026, 3, 1, 8)], "x": [0], "y": [0]})[0][1] == 1772352000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("trip,t,x,y\n", "no rows"),
        ("a,b\n1,2\n", "needs columns for x and y.*--column"),
        ("Title\n\n" + CLEAN.replace("5.75", "five"), "line 6, column 'y': 'five' is not a number"),
        ("trip,t,x,y\n1,0,1,5,2,5\n", "line 2: more values.*decimal commas"),
        ('x,y\n"1,234",1\n"2,345",2\n', "decimal comma or a thousands"),
        ("t,x,y\n01/02/2026 08:00,1,1\n", "line 2.*without guessing"),
        ("x,X,y\n1,2,3\n", "2 columns for x"),
        ('{"x": 1, "y": 2}\n{"x": \n', "line 2: not a JSON object"),
        (b"PAR1 broken", "damaged Parquet"),
        (b"PK\x03\x04", "Export it as CSV"),
        (bytes(range(256)), "not a text file"),
    ],
)
def test_an_ambiguous_file_names_the_cause(saved, content, message):
    with pytest.raises(nogo.InputError, match=message):
        routes(saved(content))


def test_too_many_rows_are_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "LOG_ROWS", 3)
    with pytest.raises(nogo.InputError, match="rows: 4 is past the limit"):
        routes(saved(CLEAN))


def test_episodes_may_lack_their_last_state_or_action(saved):
    episodes = read_episodes([([0, 1, 2], [2, 2]), ([4, 5], [2, 99])], *SPACES)
    assert (episodes.observation.tolist(), episodes.action.tolist()) == (
        [0, 1, 2, 4, 5],
        [2, 2, -1, 2, -1],
    )
    for log, message in (
        ([([0], [1, 1])], "1 states and 2 actions"),
        (saved("state,action\n0,9\n1,0\n"), "line 2, column 'action': 9 is not"),
        (saved("state\n0\n16\n", "b.csv"), "line 3, column 'state': 16 is not a state"),
    ):
        with pytest.raises(nogo.InputError, match=message):
            read_episodes(log, *SPACES)


def test_minari_with_and_without_the_last_observation(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    common = {
        "actions": [2, 1],
        "rewards": [0.0, 1.0],
        "terminations": [False, True],
        "truncations": [False] * 2,
    }
    buffers = [
        EpisodeBuffer(id=i, observations=seen, **common)
        for i, seen in enumerate(([0, 1, 5], [8, 9]))
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        dataset = minari.create_dataset_from_buffers(
            "lake-v0", buffers, env=gym.make("FrozenLake-v1")
        )
    for source in (dataset, tmp_path / "lake-v0"):
        episodes = read_episodes(source, *SPACES)
        assert (episodes.observation.tolist(), episodes.action.tolist()) == (
            [0, 1, 5, 8, 9],
            [2, 1, -1, 2, 1],
        )


@pytest.mark.parametrize(
    "content",
    [
        "1\nnone\n0\n",
        "[1, null, 0]",
        '{"2": 0, "0": 1}',
        "State;Action\r\n2;0\r\n0;1\r\n",
        "action\n1\nnan\n0",
    ],
)
def test_expert_tables(saved, content):
    np.testing.assert_array_equal(read_expert(saved(content), 3), [1, np.nan, 0])


def test_an_expert_table_with_a_column_for_the_step(saved):
    table = "Step;State;Action\n1;0;3\n0;0;1\n0;1;2\n1;1;0\n"
    assert read_expert(saved(table), 2, 2).tolist() == [[1, 2], [3, 0]]
    with pytest.raises(nogo.InputError, match="column Step, give --finite-horizon"):
        read_expert(saved(table), 2)
    with pytest.raises(nogo.InputError, match="no column action"):
        read_expert(saved("step,state\n0,0\n"), 2, 2)


def test_expert_probabilities_and_no_pickle(saved, tmp_path):
    for content in (
        "0.25,0.75\n1,0\n",
        "state,left,right\n1,1,0\n0,0.25,0.75\n",
        "0,25;0,75\n1;0\n",
    ):
        assert read_expert(saved(content), 2).tolist() == [[0.25, 0.75], [1, 0]]
    for content in ("state\n0\n1\n", "state,action\n0,\n", ""):
        with pytest.raises(nogo.InputError, match=r"log\.csv"):
            read_expert(saved(content), 2)
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(nogo.InputError, match="not a table of numbers"):
        read_expert(tmp_path / "objects.npy", 2)
