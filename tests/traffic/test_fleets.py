import numpy as np
import polars as pl
import pytest
from traffic.small_hall import overlap

import nogo

pytestmark = pytest.mark.slow

TRIP = pl.col("trip")

# Routes that end beside a block would make it a candidate, which is not what these tests are about.
LENIENT = nogo.ZoneSettings(max_blocked=0.1)


def fleet(log, lag=0.08):
    """Three vehicles at once, each with a third of the trips."""
    return log.with_columns(
        t=pl.int_range(pl.len()).over(TRIP % 3) * 0.25 + lag * (TRIP % 3),
        unit_no=TRIP % 3,
        trip=TRIP // 3,
    ).sort("t", "unit_no")


@pytest.mark.parametrize(
    ("change", "source"),
    [
        (lambda log: fleet(log).rename({"unit_no": "Robot ID"}), None),
        (lambda log: fleet(log, 0).rename({"unit_no": "AGV"}), None),
        (fleet, "parted by the column 'unit_no'"),
        (lambda log: fleet(log).sort("unit_no", "t").drop("unit_no"), None),
        (lambda log: log.with_columns(TRIP % 30), None),
        (lambda log: log.with_columns(t=pl.int_range(pl.len()).over(TRIP) / 4, trip=0), "clock"),
    ],
)
def test_a_fleet_gives_the_mask_of_its_trips(site, change, source):
    path, log, clean = site
    result = nogo.zones(path, change(log), radius=0.25)
    assert result.trips == clean.trips == 90 and overlap(result.mask, clean.mask) > 0.95
    assert (source or "") in (result.read[0]["source"] or "")


@pytest.mark.parametrize("lag", [0, 0.08])
def test_vehicles_with_no_column_are_told_apart_by_their_motion(site, lag):
    path, log, clean = site
    with pytest.warns(nogo.NogoWarning, match="told apart by their motion"):
        result = nogo.zones(path, fleet(log, lag)["t", "x", "y"], radius=0.25, settings=LENIENT)
    assert overlap(result.mask, clean.mask) > 0.8


def test_shuffled_rows_with_no_times_are_refused(site):
    path, log, _ = site
    with pytest.raises(nogo.InputError, match="out of order"):
        nogo.zones(path, log["x", "y"].sample(fraction=1, shuffle=True, seed=0), radius=0.25)


def test_fine_steps_with_no_times_are_not_taken_for_standing(site):
    path, log, clean = site
    rows = []
    for (trip,), part in log.group_by("trip", maintain_order=True):
        at, known = np.arange(0, len(part) - 1, 0.1), np.arange(len(part))
        x, y = (np.interp(at, known, part[axis]) for axis in "xy")
        rows.append(pl.DataFrame({"episode": trip, "x": x, "y": y}))
    assert overlap(nogo.zones(path, pl.concat(rows), radius=0.25).mask, clean.mask) > 0.85


def test_the_command_says_what_it_read(site, cli):
    path, log, _ = site
    rows = fleet(log).rename({"unit_no": "robot"}).with_columns(pl.col("t") * 1000)
    rows.with_columns(x=pl.when(pl.int_range(pl.len()) != 7).then("x")).write_csv("fleet.csv")
    said = cli("zones", path, "fleet.csv", "--radius", 0.25, "--out", "out").out
    assert f"Read fleet.csv: {len(log) - 1:,} rows, 90 trips of 3 vehicles, from 0.0 s to " in said
    assert "in metres and milliseconds. Set aside: 1 row, with no position." in said


def test_a_short_trip_inside_a_zone_is_named(site):
    path, log, _ = site
    dock = {"trip": 99, "t": np.arange(8) / 4, "x": np.linspace(3.1, 3.9, 8), "y": 4.0}
    both = pl.concat([log, pl.DataFrame(dock)], how="diagonal_relaxed")
    with pytest.warns(nogo.NogoWarning, match="is left open.*trip 99"):
        assert len(nogo.zones(path, both, radius=0.25, settings=LENIENT).zones) == 2
