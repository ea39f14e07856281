"""Adding a log to a folder gives what all the logs together would."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from traffic.small_hall import FRAME, box

import nogo
from nogo.readers.nav2 import write_mask

pytestmark = pytest.mark.slow


def without_ids(result):
    return [replace(zone, id=0) for zone in result.zones + result.candidates]


@pytest.mark.parametrize("change", ["as it is", "no map", "no times", "overlapping"])
def test_a_week_is_added_with_only_its_log_and_the_folder(site, cli, change):
    path, log, _ = site
    log = log.drop("t") if change == "no times" else log
    shutil.copytree(path.parent, "site")
    log.filter(pl.col("trip") < 50).write_csv("site/month.csv")
    log.filter(pl.col("trip") >= (40 if change == "overlapping" else 50)).write_csv("week.csv")
    write_mask(Path("site/old.yaml"), box(3, 4, 3, 4), FRAME, "Painted")
    first = ["site/map.yaml"] * (change != "no map") + ["site/month.csv"]
    options = "--radius", 0.25, "--berth", 0.3, "--merge", "site/old.yaml"
    assert cli("zones", *first, "week.csv", *options, "--out", "all").code == 0
    assert cli("zones", *first, *options, "--out", "out").code == 0
    shutil.rmtree("site")
    together = nogo.load("all")
    for logs in (["week.csv"], ["week.csv"], [])[: 3 if change == "as it is" else 1]:
        assert cli("zones", *logs, "--out", "out", "--resume").code == 0
        added = nogo.load("out")
        assert np.array_equal(added.mask, together.mask) and added.trips == 90
        assert without_ids(added) == without_ids(together) != []
        assert (added.read, added.about) == (together.read, together.about)


def test_a_log_that_grew_replaces_its_stored_rows_and_a_new_one_of_its_name_does_not(
    site, tmp_path
):
    log, options = (
        tmp_path / "latest.csv",
        {"radius": 0.25, "out": tmp_path / "out", "resume": True},
    )
    for first, last, trips, logs in ((0, 5, 6, 1), (0, 9, 10, 1), (10, 16, 17, 2)):
        site[1].filter(pl.col("trip").is_between(first, last)).write_csv(log)
        result = nogo.zones(site[0], log, **options)
        assert (result.trips, len(result.read)) == (trips, logs)
    assert str(tmp_path) not in (tmp_path / "out" / "result.json").read_text()


def test_a_week_in_another_frame_is_refused_and_nothing_is_lost(site, tmp_path):
    month, week = (site[1].head(300).with_columns(frame_id=pl.lit(f"floor{k}/map")) for k in (1, 2))
    first = nogo.zones(site[0], month, radius=0.25, out=tmp_path)
    with pytest.raises(nogo.InputError, match="2 frames"):
        nogo.zones(None, week.with_columns(pl.col("t") + 1e4), out=tmp_path, resume=True)
    assert nogo.load(tmp_path).read == first.read


def test_a_zone_keeps_its_id_and_an_id_is_not_used_again(site, tmp_path):
    path, log, _ = site
    spans = log.group_by("trip").agg(low=pl.col("x").min(), high=pl.col("x").max())

    def ids(trips):
        result = nogo.zones(path, trips, radius=0.25, out=tmp_path, force=True)
        return {"west" if zone.centre[0] < 6 else "east": zone.id for zone in result.zones}

    east = log.filter(
        pl.col("trip").is_in(spans.filter(pl.col("high") > 9)["trip"].implode()), pl.col("x") > 5
    )
    first = ids(east)
    both = ids(log)
    assert first == {"east": 1} and both["east"] == 1 and both["west"] > 1
    assert ids(east) == first and ids(log)["west"] > both["west"]


def test_a_stored_period_hides_rows_and_deletes_none(site, tmp_path):
    path, log, _ = site
    month, week = log.filter(pl.col("trip") < 9), log.filter(pl.col("trip").is_between(9, 11))
    end = log.filter(trip=4)["t"].max() + 1
    assert nogo.zones(path, month, radius=0.25, until=end, out=tmp_path).trips == 5
    with pytest.warns(nogo.NogoWarning, match="is not used.*--until"):
        assert nogo.zones(None, week, out=tmp_path, resume=True).trips == 5
    assert nogo.zones(None, [], until=1e6, out=tmp_path, resume=True).trips == 12
