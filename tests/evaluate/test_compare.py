from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import nogo

SMALL = {"strategies": ["focus", "bear", "uniform"], "seeds": 3, "budget": 1200, "points": 4}
OWN = """
import os, signal, pathlib, gymnasium, nogo

class Dies:
    '''Random, but the first process to get far kills itself.'''
    def policy(self, known, rng):
        mark = pathlib.Path(__file__).with_name("died")
        if known.iteration == 9 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return known.viable

class Fatal:
    def policy(self, known, rng):
        os.kill(os.getpid(), signal.SIGKILL)

class Fails:
    def policy(self, known, rng):
        raise RuntimeError("no policy today")

def lake():
    return gymnasium.make("FrozenLake-v1")

def expert(state):
    return 1
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The name of a module of the user's, in the working folder."""
    name = f"own_{abs(hash(tmp_path))}"
    (tmp_path / f"{name}.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    return name


@pytest.mark.long
def test_one_worker_two_and_a_cluster_agree_though_a_worker_is_killed(own):
    distributed = pytest.importorskip("distributed")
    options = SMALL | {"strategies": ["focus", "bear", f"{own}:Dies"]}
    Path("died").touch()
    alone = nogo.compare(["gridworld-3"], workers=1, **options)
    Path("died").unlink()
    paired = nogo.compare(["gridworld-3"], workers=2, **options)
    Path("died").unlink()  # it is there again only if a worker did die
    with distributed.LocalCluster(
        host="127.0.0.1", processes=True, dashboard_address=None, n_workers=2, threads_per_worker=1
    ) as cluster:
        spread = nogo.compare(["gridworld-3"], scheduler=cluster.scheduler_address, **options)
    assert Path("died").exists() and len(alone.table) == 36
    assert alone.table.equals(paired.table) and alone.table.equals(spread.table)


def test_shards_add_up_and_finished_runs_are_not_redone(tmp_path):
    whole, made = nogo.compare("gridworld-3", workers=1, **SMALL), []
    first = nogo.compare("gridworld-3", workers=1, shard=(1, 2), out=tmp_path, **SMALL)
    assert (len(first.runs), first.missing) == (5, 4)

    def interrupt(done, total):
        made.append(total)
        if len(made) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nogo.compare(
            "gridworld-3", workers=1, shard=(2, 2), out=tmp_path, progress=interrupt, **SMALL
        )
    last = nogo.compare(
        "gridworld-3", workers=1, resume=True, out=tmp_path, progress=interrupt, **SMALL
    )
    assert (
        made == [4, 3, 3, 3]
        and last.table.equals(whole.table)
        and nogo.load(tmp_path).table.equals(whole.table)
    )
    with pytest.raises(nogo.InputError, match="budget 1200, not 99"):
        nogo.compare("gridworld-3", resume=True, out=tmp_path, **SMALL | {"budget": 99})


def test_the_ranking_sets_uniform_apart_and_scores_match_a_single_run(wall):
    result = nogo.compare(wall, workers=1, **SMALL)
    assert [(line["rank"], line["strategy"]) for line in result.ranking][2] == (None, "uniform")
    assert all(line["low"] <= line["score"] <= line["high"] for line in result.ranking)
    row = result.table.filter(strategy="bear", seed=1, steps=1200).row(0, named=True)
    assert nogo.score(wall.infer(strategy="bear", seed=1, budget=1200), wall).items() <= row.items()
    assert (result.table["steps_taken"] <= result.table["steps"]).all()


@pytest.mark.slow
def test_one_failure_sinks_no_other_run(own, cli):
    strategies = f"random,{own}:Fails,{own}:Fatal"
    problem = (f"{own}:lake", "--expert", f"{own}:expert", "--gamma", 0.9, "--return-range", "0,1")
    outcome = cli(
        "compare",
        *problem,
        "--strategies",
        strategies,
        "--seeds",
        1,
        "--budget",
        500,
        "--workers",
        2,
        "--out",
        "out",
    )
    assert outcome.code == 1 and "no policy today" in outcome.out and "worker died" in outcome.out
    assert pl.read_csv("out/results.csv")["strategy"].unique().to_list() == ["random"]
    assert Path("out/curves.png").exists()


def test_names_stay_text_in_the_csv(wall, tmp_path):
    nogo.compare(
        replace(wall, name="=1+1"),
        strategies=["random"],
        seeds=1,
        budget=100,
        workers=1,
        out=tmp_path,
    )
    assert set(pl.read_csv(tmp_path / "results.csv")["problem"]) == {"'=1+1"}


@pytest.mark.long
def test_reproduce_draws_the_gridworld_figures(cli):
    outcome = cli(
        "reproduce",
        "--out",
        "out",
        "--part",
        "gridworlds",
        "--seeds",
        2,
        "--budget",
        300,
        "--workers",
        1,
    )
    assert outcome.code == 0
    assert sorted(int(file.stem[7:]) for file in Path("out").glob("figure-*.png")) == [
        2,
        3,
        5,
        7,
        8,
        9,
        10,
    ]
    table = nogo.load("out").table
    assert (
        set(table["seed"]) == {123456, 123}
        and table["strategy"].n_unique() == 8
        and len(table) == 4 * 8 * 2 * 6
    )
