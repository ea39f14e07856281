"""What each release stored opens whole, and its runs resume.

The folders under samples/ were written by the release that they are named after, and are never
regenerated.
"""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from cruise import Car, drives
from make_floor import FOLDER
from speed_limit import Train, driver

import nogo
from nogo.report.page import page

SAMPLES = Path(__file__).parent / "samples"
FOLDERS = sorted(index.parent for index in SAMPLES.glob("*/*/result.json"))


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(SAMPLES / name, tmp_path / "copy")


def leaves(data):
    """The numbers and texts in some JSON, whatever keys they stand under."""
    if isinstance(data, dict | list):
        return {
            x for item in (data.values() if isinstance(data, dict) else data) for x in leaves(item)
        }
    return {data}


@pytest.mark.slow
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda f: f"{f.parent.name}/{f.name}")
def test_nothing_is_lost_by_opening_a_sample_and_saving_it_again(folder, tmp_path):
    (result := nogo.load(folder)).save(tmp_path)
    old, new = (json.loads((home / "result.json").read_text()) for home in (folder, tmp_path))
    assert leaves(old["data"]) - {None} <= leaves(new["data"])
    with np.load(folder / old["arrays"]) as before, np.load(tmp_path / new["arrays"]) as after:
        # Which routes cross a zone follows from the two, and changes with a review.
        kept = {array.tobytes() for name, array in before.items() if name != "breakers"}
        assert kept <= {array.tobytes() for array in after.values()}
    assert repr(nogo.load(tmp_path)) == repr(result) and "<h1>" in page(result)


def test_the_first_releases_results_answer_as_they_did():
    run, learned, zones, compared, boxes = (
        nogo.load(SAMPLES / "e6f4b63" / kind)
        for kind in ("run", "learned", "zones", "comparison", "continuous")
    )
    assert (run.steps, run.counts.sum(), run.settings.gamma, run.expert_queries) == (
        5000,
        5000,
        0.7,
        48,
    )
    assert run.forbidden_cells == [[3, col] for col in range(5)] and run.cost_of(14, 2) == 1
    assert learned.episodes == 12 and learned.evidence[0].reason == "detour"
    assert len(zones.zones) == 2 and zones.mask.shape == (200, 320) and zones.trips == 150
    assert compared.table.shape[0] == 16 and len(compared.ranking) == 2
    assert (boxes.cost_of([6, 0.5], 1), boxes.cost_of([6, 0.15], 1)) == (1, 0)


def test_the_second_releases_results_answer_as_they_did():
    met, horizon, combined, zones = (
        nogo.load(SAMPLES / "2a03574" / kind) for kind in ("met", "horizon", "combined", "zones")
    )
    assert met.with_states(lambda s: divmod(s, 12)).verdict_of(34, 1) == nogo.Verdict.FORBIDDEN
    assert horizon.verdict.shape == (5, 16, 4) and horizon.settings.share_steps
    assert combined.certified and len(combined.forbidden_places) == 5
    assert [len(zones.zones), len(zones.rejected)] == [2, 1] and zones.rejected[0].detours
    assert sorted(zone.accepted for zone in zones.zones) == [False, True]


@pytest.mark.parametrize("name", ["e6f4b63/run", "2a03574/run", "2a03574/met"])
def test_a_run_that_was_stored_without_rules_keeps_its_verdicts_and_has_them_in_words(name):
    result = nogo.load(folder := SAMPLES / name)
    with np.load(next(folder.glob("*.npz"))) as stored:
        assert (stored["verdict"] == 1).sum() == result.forbidden.sum() > 0
    assert not result.unexplained.any()
    assert sum(rule.gains for rule in result.rules) == result.forbidden.sum()


def careful(state):
    row, col = divmod(int(state), 12)
    return 2 if col == 11 else 0 if row > 1 else 1


RUNS = {
    "e6f4b63/run": lambda **o: nogo.problem("gridworld-3").infer(**o),
    "2a03574/run": lambda **o: nogo.problem("gridworld-3").infer(support="neighbours", **o),
    "2a03574/met": lambda **o: nogo.infer(
        gym.make("CliffWalking-v1"), careful, gamma=0.95, states=lambda s: divmod(s, 12), **o
    ),
    "2a03574/horizon": lambda **o: nogo.infer(
        gym.make("FrozenLake-v1"), [1] * 16, gamma=1, finite_horizon=5, **o
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_resumes(name, copy):
    old = nogo.load(SAMPLES / name)
    new = RUNS[name](out=copy(name), resume=True, budget=old.steps + 500)
    assert new.steps == old.steps + 500 and (new.counts >= old.counts).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "run"),
    [
        (
            "on-call",
            lambda **o: nogo.infer_continuous(Train(), driver, gamma=0.98, strategy="random", **o),
        ),
        ("demonstrations", lambda **o: nogo.learn_continuous(Car(), drives(), workers=1, **o)),
    ],
)
def test_a_stored_continuous_run_resumes(name, run, copy):
    old = nogo.load(folder := copy(f"2a03574/{name}"))
    new = run(out=folder, resume=True)
    assert not old.finished and new.finished and old.steps < new.steps <= old.settings["budget"]


@pytest.mark.parametrize("release", ["e6f4b63", "2a03574"])
def test_a_stored_comparison_resumes_without_running_anything_again(release, copy):
    old, made = nogo.load(folder := copy(f"{release}/comparison")), []
    asked = {key: old.settings[key] for key in ("strategies", "seeds", "budget", "points")}
    asked |= old.settings["options"] | {"progress": lambda *_: made.append(1)}
    new = nogo.compare(old.settings["problems"], out=folder, resume=True, workers=1, **asked)
    assert new.runs == old.runs and not made


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The mask covers or parts")
def test_stored_zones_are_found_again_under_their_review(copy):
    old = nogo.load(folder := copy("2a03574/zones"))
    log = pl.read_csv(FOLDER / "simulated_routes.csv").filter(pl.col("trip") < 70)
    new = nogo.zones(FOLDER / "floor.yaml", log, radius=0.25, out=folder, resume=True)
    assert (
        len(new.rejected) == 1 and (new.mask & old.mask).sum() > 0.8 * (new.mask | old.mask).sum()
    )
    assert "# only a pallet" in (folder / "review.yaml").read_text()


@pytest.mark.slow
def test_zones_that_were_stored_without_their_logs_need_them_once(copy):
    week = pl.read_csv(FOLDER / "simulated_routes.csv").filter(pl.col("trip") >= 70)
    with pytest.raises(nogo.InputError, match="Give the earlier logs with the new ones"):
        nogo.zones(FOLDER / "floor.yaml", week, radius=0.25, out=copy("2a03574/zones"), resume=True)
