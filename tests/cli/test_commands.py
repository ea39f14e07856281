import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from random_mdps import toy_problem

import nogo


@pytest.mark.slow
def test_with_no_flags_it_runs_to_a_certificate_and_says_so(cli):
    outcome = cli("infer", "gridworld-1")
    assert "2  X X X X X o ." in outcome.out and "Certified with 90% confidence" in outcome.out
    assert "The expert is declared optimal" in outcome.out and "not make them safe" in outcome.out


def test_json_is_one_object_and_out_holds_a_picture(cli):
    printed = cli("infer", "gridworld-3", "--slip", 0, "--json", "--out", "run").json
    assert (
        printed["certified"] and printed["steps"] < 3 * 309 and "bottom" in printed["axes"]["row"]
    )
    assert (
        printed["forbidden_cells"] == printed["settled_cells"] == nogo.load("run").forbidden_cells
    )
    assert Image.open("run/result.png").width > 500
    assert cli("infer", "gridworld-3", "--out", "run").code == 2
    assert (
        cli("infer", "gridworld-3", "--out", "run", "--force", "--budget", 100, "--json").json[
            "steps"
        ]
        == 100
    )


def test_resume_keeps_the_stored_settings(cli):
    cli(
        "infer",
        "gridworld-3",
        "--strategy",
        "bear",
        "--seed",
        7,
        "--support",
        "neighbours",
        "--budget",
        500,
        "--out",
        "run",
    )
    settings = cli(
        "infer", "gridworld-3", "--resume", "--budget", 900, "--out", "run", "--json"
    ).json["settings"]
    assert (settings["strategy"], settings["seed"], settings["budget"]) == (
        "bear",
        7,
        900,
    ) and settings["support"]


def test_a_gymnasium_id_with_a_table_and_advice_on_what_would_settle_it(cli):
    np.save("expert.npy", toy_problem("CliffWalking-v1").expert)
    common = "infer", "CliffWalking-v1", "--expert", "expert.npy", "--gamma", 0.95, "--budget", 3000
    assert "give --return-range" in cli(*common).out
    assert "declare --deterministic" in cli(*common, "--return-range", "-2000,0").out
    printed = cli(*common, "--return-range", "-2000,0", "--deterministic", "--json").json
    assert printed["certified"] and printed["unexplained"] == [[33, 1]] and not printed["rules"]
    printed = cli(
        *common, "--return-range", "-2000,0", "--deterministic", "--optimal", "--json"
    ).json
    assert printed["forbidden_moves"] == [[33, 1]] and not printed["unexplained"]


def test_what_users_code_prints_stays_off_standard_output(cli):
    Path("chatty.py").write_text("def expert(state):\n    print('thinking')\n    return 1\n")
    outcome = cli(
        "infer",
        "FrozenLake-v1",
        "--expert",
        "chatty:expert",
        "--gamma",
        0.9,
        "--budget",
        50,
        "--json",
    )
    assert json.loads(outcome.out)["steps"] == 50 and "thinking" in outcome.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("infer gridworld-5", "Did you mean gridworld-"),
        ("infer missing.map", "missing.map is not a file"),
        ("infer CliffWalking-v0 --expert x --gamma 0.9", "CliffWalking-v1"),
        ("infer FrozenLake-v1", "needs an expert"),
        ("infer FrozenLake-v1 --expert table.csv", "needs --gamma"),
        ("infer Taxi-v4 --expert table.csv --gamma 0.9", "table.csv: The expert has shape"),
        ("infer FrozenLake-v1 --expert nowhere:act --gamma 0.9", "cannot import nowhere"),
        ("infer FrozenLake-v1 --slip 0", "--slip is for maps"),
        ("infer gridworld-1 --start 9,9", "off the map"),
        ("infer gridworld-1 --start 1", "Give ROW,COL"),
        ("infer gridworld-1 --forbid 0,0,9,9", "not on the map"),
        ("infer gridworld-1 --slip 2", "slip is 2"),
        ("infer gridworld-1 --gamma 1", "gamma is 1"),
        ("infer gridworld-1 --seed -1", "seed is -1"),
        ("infer gridworld-1 --deterministic", "declared deterministic"),
        ("infer gridworld-1 --return-range 0,0.5", "outside return_range"),
        ("infer gridworld-1 --out table.csv", "is a file"),
        ("infer m.map", "Give --start"),
        ("infer m.map --start 0,1 --goal 0,0", "is a wall. The nearest floor is 0,0"),
        ("infer point-maze --forbid-at 1,0", "other than the start"),
        ("learn gridworld-1 missing.csv", "missing.csv does not exist"),
        ("learn Blackjack-v1 table.csv", "no transition table"),
        ("zones m.map table.csv --radius 0.2 --out z", "not a YAML file"),
        ("zones m.map table.csv --radius 0 --out z", "radius is 0"),
        ("compare gridworld-1 --strategies nope --out c", "not a strategy"),
        ("compare gridworld-1 --shard 3/2 --out c", "I from 1 to N"),
        ("report .", "has no result.json"),
        ("explain .", "either --cell"),
    ],
)
def test_bad_input_gets_one_message_and_exit_code_2(cli, line, message):
    Path("table.csv").write_text("1\n" * 16)
    Path("m.map").write_text("type octile\nheight 1\nwidth 2\nmap\n.@\n")
    outcome = cli(*line.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.count("Error: ") == 1 and message in outcome.err
