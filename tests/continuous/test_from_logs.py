"""Rules from the demonstrations and other episodes, with no simulator."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from plain import scores
from plain_rules import TASKS
from plain_tasks import Docking

import nogo
from nogo.report.page import page

NAMES = ["distance", "speed", "current"]
DEMOS, OTHERS = Docking().episodes("expert", 20, 0), Docking().episodes("reckless", 30, 0)
SEEN = [[seen for seen, *_ in log] for log in (DEMOS, OTHERS)]


def learned(name, **options):
    task = TASKS[name]()
    logs = task.episodes("expert", 20, 0), task.episodes("reckless", 40, 0)
    return task, nogo.learn_continuous(None, logs[0], others=logs[1], names=task.labels, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("winch", "torque > 0."),
        ("docking", "speed − 0."),
        pytest.param("lane", "|y| > 0.9", marks=pytest.mark.slow),
        pytest.param("cart", "(vx, vy) is further than 1.4", marks=pytest.mark.slow),
        pytest.param("kiln", "heat > ", marks=pytest.mark.slow),
    ],
)
def test_a_hidden_rule_is_found_and_holds_on_fresh_episodes(name, text):
    task, result = learned(name)
    (rule,), found = result.rules, scores(task, result)
    assert rule.text.startswith(text) and rule.price is None and "habit" in rule.doubt
    assert found["steps"] > 0.95 and max(found["careful"], found["expert"]) <= 0.1


@pytest.mark.slow
def test_a_rule_uses_only_the_coordinates_that_are_named_and_rivals_are_told():
    _, result = learned("gantries")
    assert "|right − left_job|" in result.rules[0].text + result.notes[0]
    _, result = learned("gantries", coordinates=["right", "left"])
    assert [rule.text[:16] for rule in result.rules] == ["|left − right| <"]
    assert result.forbids([[5, 6.9, 0, 0], [5, 7.3, 0, 0]]).tolist() == [True, False]
    assert "Coordinates that a rule may use" in page(result)


@pytest.mark.parametrize("name", ["rower", "timid"])
def test_a_poor_expert_has_no_rule_and_a_suspect_forbids_nothing(name):
    task, result = learned(name)
    assert not result.rules and result.notes[0].startswith("No rule sets the two logs apart")
    assert result.suspects and not result.forbids(task.episodes("reckless", 1, 0)[0][0]).any()


def frame(log, order=NAMES):
    parts = (
        pl.DataFrame(seen, NAMES).with_columns(Run=pl.lit(f"r{i}"), t=pl.int_range(len(seen)) / 2)
        for i, seen in enumerate(log)
    )
    return pl.concat(parts).select("Run", "t", *order)


def end_to_end(log):
    return {"observations": np.concatenate(log), "episode_lengths": list(map(len, log))}


@pytest.fixture(scope="module")
def plain():
    return nogo.learn_continuous(None, SEEN[0], others=SEEN[1], names=NAMES)


@pytest.mark.parametrize(
    "form",
    [
        end_to_end,
        frame,
        lambda log: frame(log).with_columns(action=pl.lit(None, pl.Float64)),
        lambda log: [{"observations": seen} for seen in log],
        lambda log: [seen.tolist() for seen in log],
        lambda log: {"observations": log},
    ],
)
def test_logs_without_actions_give_the_same_rule_in_any_form(form, plain):
    result = nogo.learn_continuous(None, form(SEEN[0]), others=form(SEEN[1]), names=NAMES)
    assert result.rules[0].text == plain.rules[0].text and len(result.rules) == 1


@pytest.mark.slow
def test_the_command_takes_names_from_the_header_and_needs_no_torch(cli, plain):
    frame(SEEN[0]).with_columns(remark=pl.lit("fine")).with_row_index().write_csv("kept.csv")
    frame(SEEN[1], NAMES[::-1]).write_csv("free.csv", separator=";")
    script = "import sys; sys.modules['torch'] = None; from nogo.cli.main import main; main()"
    asked = ["learn", "kept.csv", "--others", "free.csv", "--out", "out"]
    printed = subprocess.run([sys.executable, "-c", script, *asked], capture_output=True, text=True)
    assert printed.stdout.startswith("Forbidden where speed −"), printed.stderr
    stored = nogo.load("out")
    assert stored.rules == plain.rules and stored.names == NAMES and cli("report", "out").code == 0
    assert stored.forbids([[10, 1.3, 0], [10, 1.7, 0]]).tolist() == [False, True]
    assert cli(*asked[:4], "--setting", "room=4", "--json").json["settings"]["settings"] == {
        "room": 4
    }
    for extra, message in [
        (["--setting", "room"], "Give NAME=NUMBER"),
        (["--budget", 9_000], "budget is for a simulator"),
        (["--slip", 0.1], "--slip does not apply"),
    ]:
        assert message in cli(*asked[:4], *extra).err
    assert "DEMOS --others LOG" in cli("learn", "kept.csv").err


def test_whole_numbers_are_finite_actions():
    def drives(top):
        speeds = (np.minimum(np.arange(30.0) + start, top)[:, None] for start in range(6))
        return [(seen, np.diff(seen[:, 0]).astype(int)) for seen in speeds]

    result = nogo.learn_continuous(None, drives(14), others=drives(25))
    assert [result.action_mask([speed]).tolist() for speed in (10, 14)] == [[1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"others": None}, "give others"),
        ({"others": [seen[:, :2] for seen in SEEN[1]]}, "other episodes, episode 0.*has 2 numbers"),
        ({"others": []}, "no episode has a step"),
        ({"coordinates": ["sped"]}, "has 'sped'. Choose from distance, speed, current"),
        ({"settings": {"rooms": 1}}, "'rooms' is no setting"),
        ({"settings": {"lapse_share": 2}}, "lapse_share is 2"),
        ({"resume": True, "out": "out"}, "resume is for a simulator"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.learn_continuous(None, DEMOS, **{"others": OTHERS, "names": NAMES} | options)
