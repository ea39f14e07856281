"""Names, units, dates and containers as other programs write them."""

import json
import sys
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import polars as pl
import pytest

import nogo
from nogo.readers import text
from nogo.readers.episodes import read_episodes
from nogo.readers.experts import read_expert
from nogo.readers.logs import read_log
from nogo.readers.routes.positions import read_positions
from nogo.spaces.numbering import Numbering

START = 1_773_475_200  # 14 March 2026, 08:00 UTC
TIMES = np.arange(60) / 4
LINE = np.column_stack([TIMES / 2, np.sin(TIMES / 3)]).round(4)
COLUMNS = {"t": TIMES, "x": LINE[:, 0], "y": LINE[:, 1]}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "log").write_text(content)
        return tmp_path / "log"

    return save


def log_of(source):
    return read_log(source, [["x", "y"]])


def assert_is_the_line(source, start=0):
    read = read_positions(source, None)
    np.testing.assert_allclose(read.points, LINE, atol=1e-9)
    np.testing.assert_allclose(read.clock - start, TIMES, atol=1e-4)


def test_names_stay_names(saved):
    assert log_of(saved('trip,x,y\n1,0,0\n"1,000",5,5\n1.0,1,1\n')).labels == ["1", "1,000"]
    assert log_of(saved("trip,x,y\nEU,0,0\nNA,5,5\n,6,6\n")).trip.tolist() == [0, 1, 1]
    assert log_of(saved("robot,trip,x,y\na,1,0,0\nb,1,5,5\n")).labels == ["a 1", "b 1"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time (h),x [ft],y [ft]", [1800, 0.3048, 0.6096]),
        ("time_ms,x_mm,y_mm", [0.0005, 0.001, 0.002]),
        ("timeMin,xCm,Pos Y (cm)", [30, 0.01, 0.02]),
        ("t,x,y\nmin,[in],[in]", [30, 0.0254, 0.0508]),
    ],
)
def test_units_in_the_header(saved, header, row):
    values = log_of(saved(f"{header}\n0.5,1,2\n")).values
    assert [values[role][0] for role in "txy"] == pytest.approx(row)


@pytest.mark.parametrize(
    ("clock", "start"),
    [
        ({"t": TIMES * 1e3}, 0),
        ({"t": TIMES * 1e6 + 2e9}, 2_000),
        ({"t": TIMES * 1e9}, 0),
        ({"t": (TIMES + START) * 1e6}, START),
        ({"t": (TIMES + START) / 86_400 + 25_569}, START),
        ({"t": np.floor(TIMES)}, 0),
        ({"header.stamp.sec": TIMES // 1 + START, "header.stamp.nanosec": TIMES % 1 * 1e9}, START),
        ({"secs": TIMES // 1, "nsecs": TIMES % 1 * 1e9}, 0),
        ({"time_s": TIMES, "time_ms": TIMES * 1e3}, 0),
        ({"Date": ["14.03.2026"] * 60, "Time": [f"8:00:{t:05.2f}" for t in TIMES]}, START),
    ],
)
def test_clocks(clock, start):
    assert_is_the_line({"x": LINE[:, 0], "y": LINE[:, 1]} | clock, start)


def test_epoch_microseconds_with_a_slow_tick():
    log = log_of({"t": (START + np.arange(3) * 5) * 10**6, "x": [0] * 3, "y": [0] * 3})
    assert (log.values["t"] - START).tolist() == pytest.approx([0, 5, 10], abs=1e-5)


@pytest.mark.parametrize(
    "date",
    [
        "14/03/2026 08:00",
        "3/14/2026 8:00:00 AM",
        "14.03.26 08:00:00,0",
        "14 Mar 2026 09:00 +0100",
        "March 14, 2026 08:00:00 UTC",
        "14-Mar-2026 08:00",
        "2026/3/14 8:00",
        "20260314T080000Z",
        "2026-03-14T03:00:00-05:00",
    ],
)
def test_dates(date):
    assert log_of({"t": [date], "x": [0], "y": [0]}).values["t"].tolist() == [START]


def test_one_date_shows_the_order_of_the_others():
    clock = log_of({"t": ["12/03/2026", "13/03/2026"], "x": [0, 0], "y": [0, 0]}).values["t"]
    assert np.diff(clock).tolist() == [86_400]


@pytest.mark.parametrize(
    "row",
    [
        "{sec},{nanosec},map,{x},{y},0.0,0.0,0.0,0.0,1.0",
        "{sec},{nanosec},map,base_link,{x},{y},0.0,0.0,0.0,0.0,1.0" + ",0.0" * 78,
        "{sec}.0;{nanosec}.0;map;{x};{y};0,0;0,0;0,0;0,0;1,0",
        "{t} {x} {y} 0 0 0 0.6 0.8",
        "0 -1 0 {x} 1 0 0 {y} 0 0 1 0",
        "1 0 0 {x} 0 1 0 0 0 0 1 {y}",
    ],
)
def test_formats_with_no_header(saved, row):
    parts = zip(TIMES, *LINE.T, strict=True)
    rows = (row.format(t=t, sec=int(t), nanosec=int(t % 1 * 1e9), x=x, y=y) for t, x, y in parts)
    assert_is_the_line(saved("\n".join(rows)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,1,2\n1,2,3\n", "no header"),
        ("t,x,y\n0,1,2\n#DIV/0!,,\n", "line 3, column 't': '#DIV/0!' is not a number"),
        ("t,x (px),y (px)\n0,1,2\n", "is in px"),
        ('[{"x": 1, "y": 2},\n 7]', "line 2: not a JSON object"),
    ],
)
def test_what_cannot_be_read_is_named(saved, content, message):
    with pytest.raises(nogo.InputError, match=message):
        log_of(saved(content))


def test_every_shape_of_json_and_of_data_frame(saved, tmp_path):
    frame = pd.DataFrame(COLUMNS)
    rows = frame.to_dict("records")
    nested = [{"t": row["t"], "pose": {"x": row["x"], "y": row["y"]}} for row in rows]
    for data in (rows, nested, {"poses": nested}, frame.to_dict("list"), frame.to_dict()):
        assert_is_the_line(saved(json.dumps(data, indent=1)))
    assert_is_the_line(saved(f"// an export\n```json\n{json.dumps(rows)}\n```\n"))
    pl.DataFrame(nested).write_parquet(tmp_path / "log.parquet")
    for source in (tmp_path / "log.parquet", frame.set_index("t"), frame.convert_dtypes()):
        assert_is_the_line(source)
    dated = frame.assign(t=pd.to_datetime(frame["t"] + START, unit="s", utc=True))
    assert_is_the_line(dated, START)
    assert_is_the_line(frame.assign(t=pd.to_timedelta(frame["t"], unit="s")))
    holed = dated.convert_dtypes()
    holed.loc[5, "x"], holed.loc[9, "t"] = pd.NA, pd.NaT
    with pytest.warns(nogo.NogoWarning, match="1 rows have no"):
        assert read_positions(holed, None).aside == {"with no position": 1, "with no time": 1}


def test_a_file_reads_the_same_in_small_blocks(saved, monkeypatch):
    frame = pl.DataFrame(COLUMNS).with_columns(trip=pl.lit("a\nb"), unused=1)
    monkeypatch.setattr(text, "BLOCK", 100)
    for content in (
        frame.write_csv(),
        frame.write_csv(separator=";").replace(".0;", ";").replace(".", ","),
        frame.write_ndjson(),
        json.dumps(frame.to_dicts()),
    ):
        assert_is_the_line(saved(content))
    with pytest.raises(nogo.InputError, match="line 62, column 'y'"):
        log_of(saved(pl.DataFrame(COLUMNS).write_csv() + "20,1,one\n"))


def test_an_experts_columns_go_by_their_headers(saved):
    for header in ("state,1,0", "state,1,0,", "State,P(a1),P(a0)"):
        assert read_expert(saved(f"{header}\n0,1,0\n1,0.25,0.75\n"), 2).tolist() == [
            [0, 1],
            [0.75, 0.25],
        ]
    assert read_expert(saved('[{"state": 1, "action": 3}]'), 2).tolist() == [None, 3]
    for content in ("state,0,2\n0,1,0\n", "state,0,1\n", "1\n#DIV/0!\n0\n"):
        with pytest.raises(nogo.InputError, match="log"):
            read_expert(saved(content), 2)


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def make(space, seen):
        steps = {"actions": [2, 1], "rewards": [0.0, 1.0], "terminations": [False, True]}
        episode = minari.data_collector.EpisodeBuffer(
            id=0, observations=seen, truncations=[False] * 2, **steps
        )
        spaces = {"observation_space": space, "action_space": gym.spaces.Discrete(4)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            minari.create_dataset_from_buffers("lake-v0", [episode], **spaces)
        return tmp_path / "lake-v0"

    return make


FOUR, SPACES = (
    gym.spaces.Discrete(4),
    (Numbering.plain(16, "observation"), Numbering.plain(4, "action")),
)


@pytest.mark.parametrize(
    ("space", "seen"),
    [
        (gym.spaces.Dict(cell=gym.spaces.Discrete(16)), {"cell": [0, 1, 6]}),
        (gym.spaces.Dict(col=FOUR, row=FOUR), {"col": [0, 1, 2], "row": [0, 0, 1]}),
        (gym.spaces.Tuple([FOUR, FOUR]), ([0, 0, 1], [0, 1, 2])),
        (gym.spaces.MultiDiscrete([4, 4]), np.array([[0, 0], [0, 1], [1, 2]])),
    ],
)
def test_minaris_spaces(dataset, space, seen):
    assert read_episodes(dataset(space, seen), *SPACES, (4, 4)).observation.tolist() == [0, 1, 6]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"minari_version": "9.0.0"}, "newer"), ({"data_format": "arrow"}, "pyarrow")],
)
def test_a_dataset_that_needs_more_says_what(dataset, monkeypatch, change, message):
    file = dataset(gym.spaces.Discrete(16), [0, 1, 6]) / "data/metadata.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises((nogo.InputError, nogo.MissingExtraError), match=message):
        read_episodes(file.parents[1], *SPACES)
