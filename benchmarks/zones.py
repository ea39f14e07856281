"""Keep-out zones: on real routes, on simulated ones, with nothing to avoid, and at scale."""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from common import DATA, header, row, run_parts, timed
from floor_plans import EXAMPLE, hall, rooms
from scenes import Scene
from scipy import ndimage
from simulated_routes import (
    STYLES,
    Drivers,
    as_log,
    as_trips,
    random_zones,
    scores,
    shift,
    with_breakers,
)

import nogo
from nogo.readers.nav2 import read_nav2, write_mask

warnings.filterwarnings("ignore", ".*unknown pixels")

# In a process of its own, so that the peak memory is this run's.
MEASURED = """
import json, re, sys, time
from pathlib import Path
import nogo
began = time.perf_counter()
result = nogo.zones(*sys.argv[1:3], radius=0.25)
seconds = time.perf_counter() - began
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1e6
print(json.dumps([seconds, peak, len(result.zones)]))
"""


def real():
    header(
        "scene",
        "trips",
        "zones, candidates",
        "precision",
        "prevented",
        "score",
        "all unswept floor",
        "time",
    )
    both = []
    for scene in map(Scene, sorted((DATA / "scenes").iterdir())):
        seconds, result = timed(lambda s=scene: nogo.zones(s.map, s.log, radius=s.radius))
        first = scene.name, result.trips, f"{len(result.zones)}, {len(result.candidates)}"
        masks = result.mask, scene.unswept()
        if scene.off_limits.any():
            ours, baseline = map(scene.scores, masks)
            both.append((ours[2], baseline[2]))
            cells = [f"{value:.2f}" for value in (*ours, baseline[2])]
        else:
            cells = ["-", "-", *(f"{mask.sum() * scene.pixel**2:.1f} m²" for mask in masks)]
        row(*first, *cells, f"{seconds:.0f} s")
    row("mean", *[""] * 4, *(f"{mean:.2f}" for mean in np.mean(both, axis=0)), "")


def overlap(one, other):
    return f"{(one & other).sum() / (one | other).sum():.2f}" if (one | other).any() else "-"


def stable():
    header("scene", "routes", "blocked", "diverted", "mirrored", "logged twice", "two halves")
    for scene in map(Scene, sorted((DATA / "scenes").iterdir())):
        plan, log = read_nav2(scene.map), pl.read_csv(scene.log)

        def zones(log, path=scene.map, radius=scene.radius):
            return nogo.zones(path, log, radius=radius)

        result, trips = zones(log), log["trip"].unique(maintain_order=True).shuffle(seed=0)
        with tempfile.TemporaryDirectory() as folder:
            path, flip = Path(folder) / "mirror.yaml", sum(plan.frame.extent[:2]) - pl.col("x")
            unknown = ~(plan.free | plan.occupied)[:, ::-1]
            write_mask(path, plan.occupied[:, ::-1], plan.frame, "A mirror image.", unknown)
            mirror = zones(log.with_columns(x=flip), path).mask[:, ::-1]
        later = log.with_columns(pl.col(c) + pl.col(c).max() + 60 for c in ("trip", "t"))
        halves = (log.filter(pl.col("trip").is_in(trips[k::2].implode())) for k in (0, 1))
        row(
            scene.name,
            result.distinct_routes,
            *(f"{result.held_out[key]:.0%}" for key in ("blocked", "diverted")),
            overlap(result.mask, mirror),
            overlap(result.mask, zones(pl.concat([log, later])).mask),
            overlap(*(zones(half).mask for half in halves)),
        )


def site(name):
    path = DATA / "nav2" / name / f"{name}.yaml"
    floor = read_nav2(path)
    truth = read_nav2(path.with_stem(f"{name}_keepout"), is_mask=True).occupied & floor.free
    return path, floor, truth, as_trips(pl.read_csv(DATA / "routes" / f"{name}.csv"))


def report(label, path, floor, cases):
    """One row: the mean, and the range, over (log, truth) cases."""
    runs = [
        (timed(lambda log=log: nogo.zones(path, log, radius=0.25)), truth) for log, truth in cases
    ]
    found = np.array(
        [scores(result.mask, truth, floor) for (_, result), truth in runs if result.zones]
    )
    cells = [
        f"{s.mean():.2f}" + (f" ({s.min():.2f} to {s.max():.2f})" if len(s) > 1 else "")
        for s in found.T
    ]
    zones = ", ".join(str(len(result.zones)) for (_, result), _ in runs)
    row(label, *(cells or ("-", "-")), zones, f"{max(seconds for (seconds, _), _ in runs):.0f} s")
    return runs[0][0][1]


def simulated():
    header("simulated routes", "precision", "recall", "zones in each run", "time")
    notes = []
    for name in ("warehouse", "depot"):
        path, floor, truth, trips = site(name)
        result = report(f"{name}, 300 trips", path, floor, [(as_log(trips), truth)])
        labels, _ = ndimage.label(truth)
        parts = [
            labels == i
            for i in np.flatnonzero(np.bincount(labels[truth]) * floor.frame.resolution**2 > 1)
        ]
        shares = ", ".join(
            f"{result.mask[p].mean():.0%} ({result.no_evidence[p].mean():.0%})" for p in parts
        )
        notes.append(f"{name}: true zones covered (shown as no evidence): {shares}")
    logs = {
        "depot, 3% of trips through the zones": [
            as_log(with_breakers(floor, truth, trips, seed=s)) for s in range(20, 23)
        ],
        "depot, one log with stops and no trip column": [shift(Drivers(floor), trips)],
    }
    for label, group in logs.items():
        report(label, path, floor, [(log, truth) for log in group])
    for label, shapes in (
        ("rectangles", ["rectangle", "tilted", "rectangle"]),
        ("ellipse, L, triangle", ["ellipse", "L", "triangle"]),
    ):
        placed = {seed: random_zones(floor, shapes, seed) for seed in range(30, 36)}
        report(
            f"three random zones: {label}",
            path,
            floor,
            [(as_log(Drivers(floor, z, seed=s).trips(300)), z) for s, z in placed.items()],
        )
    for style in ("curved", "wandering"):
        placed = {
            seed: random_zones(floor, ["rectangle", "ellipse", "pillar"], seed)
            for seed in range(40, 43)
        }
        cases = [
            (as_log(Drivers(floor, z, seed=s, style=style).trips(300)), z)
            for s, z in placed.items()
        ]
        report(f"rectangle, ellipse, pillar: {style} drivers", path, floor, cases)
    many = Drivers(floor, truth, seed=13).trips(3_000)
    for count in (300, 3_000):
        report(
            f"depot, {count:,} trips by this benchmark's drivers",
            path,
            floor,
            [(as_log(many[:count]), truth)],
        )
    print("", *notes, sep="\n")


def short():
    header("depot", "logs", "with a zone", "other trips blocked", "as foretold", "legal floor")
    path, floor, truth, trips = site("depot")
    rng, far = np.random.default_rng(0), ndimage.distance_transform_edt(~truth)
    far = far * floor.frame.resolution > 0.5
    ends = floor.frame.locate(np.vstack([trip[[0, -1]] for trip in trips]))[0]
    for count, times in ((30, 5), (30, 1), (50, 1), (60, 1), (75, 1), (100, 1)):
        rows = []
        for own in rng.permutation(len(trips)).reshape(-1, count):
            again = [
                trips[i] + rng.normal(0, 0.02, trips[i].shape) for i in list(own) * (times - 1)
            ]
            result = nogo.zones(path, as_log([trips[i] for i in own] + again), radius=0.25)
            blocked = np.delete(result.centre_mask[ends].reshape(-1, 2).any(1), own).mean()
            area = (result.mask & far).sum() * floor.frame.resolution**2
            rows.append((bool(result.zones), 100 * blocked, 100 * result.held_out["blocked"], area))
        found, *figures = np.transpose(rows)
        cells = (
            f"{v.mean():.1f}{u} (up to {v.max():.1f})"
            for v, u in zip(figures, ("%", "%", " m²"), strict=True)
        )
        row(f"{count} routes × {times}", len(rows), int(found.sum()), *cells)


def nothing(first_seed=2000):
    header(
        "drivers who avoid nothing",
        "logs",
        "with a zone",
        "with a candidate",
        "with a temporary zone",
    )
    depot = DATA / "nav2" / "depot" / "depot.yaml"
    with tempfile.TemporaryDirectory() as folder:
        maps = [EXAMPLE, rooms(Path(folder)), *([depot] if depot.exists() else [])]
        runs = [(path, trips) for path in maps for trips in (50, 100, 200, 400)]
        for number, style in enumerate(STYLES):
            results = []
            for seed, (path, trips) in enumerate(runs, first_seed + 100 * number):
                times, rng = 5 if trips == 200 else 1, np.random.default_rng(seed)
                routes = Drivers(read_nav2(path), seed=seed, style=style).trips(trips // times)
                again = [route + rng.normal(0, 0.02, route.shape) for route in routes * (times - 1)]
                log = as_log(routes + again)
                results.append(nogo.zones(path, log, radius=0.25))
            kinds = "zones", "candidates", "temporary"
            row(style, len(results), *(sum(bool(getattr(r, k)) for r in results) for k in kinds))


def scale():
    header("a hall with six zones, curved drivers", "pixels", "zones", "time", "peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        path, hidden = hall(folder, 0.1)
        trips = Drivers(read_nav2(path), hidden, seed=50, style="curved", cell=0.3).trips(10_000)
        for count, resolution in ((100, 0.1), (1_000, 0.1), (10_000, 0.1), (1_000, 0.0316)):
            path, hidden = hall(folder, resolution)
            as_log(trips[:count]).write_csv(log := folder / "routes.csv", float_precision=2)
            printed = subprocess.check_output([sys.executable, "-c", MEASURED, path, log])
            seconds, peak, found = json.loads(printed)
            row(f"{count:,} trips", f"{hidden.size:,}", found, f"{seconds:.1f} s", f"{peak:.2f} GB")


if __name__ == "__main__":
    parts = {
        "real": real,
        "stable": stable,
        "simulated": simulated,
        "short": short,
        "nothing": nothing,
        "scale": scale,
    }
    for name, needed in (
        ("real", "scenes"),
        ("stable", "scenes"),
        ("simulated", "routes"),
        ("short", "routes"),
    ):
        if not (DATA / needed).is_dir():
            parts[name] = lambda needed=needed: print(f"Skipped: no {needed}/ in NOGO_DATA.")
    nogo.zones(EXAMPLE, EXAMPLE.with_name("simulated_routes.csv"), radius=0.25)  # compiles
    run_parts(parts, sys.argv[1:])
