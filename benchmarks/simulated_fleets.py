"""Simulated fleets with speeds, on sites with slow zones and one-way lanes.

Vehicles have their own top speeds. They speed up and brake, slow down in turns and narrow places,
and stop on the way. None of nogo's planning is used.
"""

import json
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import shapely
from floor_plans import drawn, rooms
from scipy import ndimage
from simulated_routes import Drivers

from nogo.readers.nav2 import read_nav2

STEP = 0.05  # metres between the points of a speed profile


@dataclass(frozen=True)
class Site:
    """``slow`` holds (polygon, m/s), ``one_way`` (polygon, radians) and ``keep_out`` polygons."""

    path: object
    slow: list = field(default_factory=list)
    one_way: list = field(default_factory=list)
    keep_out: list = field(default_factory=list)

    def pixels(self, shapes):
        floor = read_nav2(self.path)
        x, y = floor.frame.metres(np.argwhere(np.ones_like(floor.free))).T
        inside = shapely.contains_xy(shapely.union_all(shapes), x, y)
        return inside.reshape(floor.free.shape) & floor.free


def with_slow_zones(site, rng, count=2):
    """Rectangles of 3 to 7 m that lie mostly on the floor, apart from each other."""
    floor, slow = read_nav2(site.path), []
    places = floor.frame.metres(np.argwhere(floor.free))
    middle = places[(np.abs(places - places.mean(0)) < 1.3 * places.std(0)).all(1)]
    while len(slow) < count:
        centre, half = rng.choice(middle), rng.uniform(1.5, 3.5, 2)
        box = shapely.box(*(centre - half), *(centre + half))
        is_apart = not shapely.dwithin(box, [*site.keep_out, *(s for s, _ in slow)], 2).any()
        if is_apart and site.pixels([box]).sum() * floor.frame.resolution**2 > 0.6 * box.area:
            slow.append((box, float(rng.choice([0.3, 0.4, 0.5, 0.6]))))
    return replace(site, slow=slow)


def aisles(folder, rng):
    """Five aisles between racks, of which two are one-way."""
    width, length = rng.uniform(1.6, 2.8), rng.uniform(10, 16)
    bottoms = 3 + (width + 1.2) * np.arange(6)
    racks = [shapely.box(5, y, 5 + length, y + 1.2) for y in bottoms]
    path = drawn(folder / "aisles.yaml", (length + 10, bottoms[-1] + 4.2), 0.05, racks)[0]
    lanes = [
        (shapely.box(5, y + 1.2, 5 + length, y + 1.2 + width), rng.choice([0, np.pi]))
        for y in rng.choice(bottoms[:-1], 2, replace=False)
    ]
    return Site(path, one_way=lanes)


def open_hall(folder, rng):
    """A hall of 24 × 16 m with a lane that is only painted, at any angle, and a keep-out zone."""
    path = drawn(folder / "open.yaml", (24, 16), 0.05, [shapely.box(20, 12, 24, 16)])[0]
    angle, middle = rng.uniform(-np.pi, np.pi), rng.uniform((8, 7), (11, 9))
    along = rng.uniform(3.5, 5) * np.array([np.cos(angle), np.sin(angle)])
    lane = shapely.LineString([middle - along, middle + along]).buffer(1.5, cap_style="flat")
    return Site(path, one_way=[(lane, angle)], keep_out=[shapely.box(17, 5, 19.5, 8)])


def side_store(folder, rng):
    """Aisles that run along y at the side of a hall, with a wide two-way road beside them."""
    width, length = rng.uniform(1.8, 3.2), rng.uniform(8, 12)
    lefts = 0.2 + (width + 2) * np.arange(5)
    racks = [shapely.box(x, 4, x + 2, 4 + length) for x in lefts]
    path = drawn(folder / "side.yaml", (lefts[-1] + 9, length + 7), 0.05, racks)[0]
    aisles = [shapely.box(x + 2, 4, x + 2 + width, 4 + length) for x in lefts[:-1]]
    first = rng.integers(2)
    return Site(path, one_way=[(aisles[first], np.pi / 2), (aisles[first + 2], -np.pi / 2)])


def four_rooms(folder, rng):
    """Rooms with narrow doors, and no one-way lane."""
    return Site(rooms(folder))


class Fleet(Drivers):
    """Drivers who keep the lanes of ``site``, and drive at speeds that keep its limits."""

    is_directed = True

    def __init__(self, site, seed, style="curved", noise=0.02):
        floor = read_nav2(site.path)
        super().__init__(floor, site.pixels(site.keep_out), seed=seed, style=style, cell=0.2)
        ends = np.append(self.here, self.there), np.append(self.there, self.here)
        start, end = map(self.metres, ends)
        allowed = np.ones(len(start), bool)
        for lane, angle in site.one_way:
            against = (end - start) @ [np.cos(angle), np.sin(angle)] < -0.01
            allowed &= ~(against & shapely.contains_xy(lane.buffer(0.1), (start + end) / 2))
        self.here, self.there = (nodes[allowed] for nodes in ends)
        self.lengths, self.site, self.noise = np.tile(self.lengths, 2)[allowed], site, noise
        clearance = ndimage.distance_transform_edt(floor.free) * floor.frame.resolution
        self.is_narrow = ndimage.maximum_filter(clearance, 9) < 0.75
        self.tops, self.push = self.rng.uniform(0.9, 1.6, 4), self.rng.uniform(0.4, 1)
        self.rate = self.rng.choice([4, 5, 10])

    def loosened(self, points, at, spacing):
        """Only so far that the trip still keeps the lanes."""
        change = super().loosened(points, at, spacing) - points
        for share in (1, 1 / 2, 1 / 4, 0):
            steps, wrong = np.diff(path := points + share * change, axis=0), 0.0
            for lane, angle in self.site.one_way:
                back = -steps @ [np.cos(angle), np.sin(angle)]
                inside = shapely.contains_xy(lane.buffer(-0.1), path[1:])
                wrong += back[inside & (back > np.hypot(*steps.T) / 2)].sum()
            if wrong < 0.5:
                break
        return path

    def timed(self, path, top):
        """Positions at the fleet's rate, along ``path``."""
        rng, path = self.rng, ndimage.gaussian_filter1d(path, 1, axis=0, mode="nearest")
        along = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
        at = np.arange(0, along[-1], STEP)
        points = np.column_stack([np.interp(at, along, axis) for axis in path.T])
        ahead = ndimage.gaussian_filter1d(points, 5, axis=0, order=1, mode="nearest")
        bend = np.abs(np.gradient(np.unwrap(np.arctan2(*ahead.T)))) / STEP
        most = np.minimum(top * rng.uniform(0.9, 1), np.sqrt(0.4 / (bend + 1e-9)).clip(0.25))
        most[self.is_narrow[self.frame.locate(points)[0]]] *= 0.5
        for zone, limit in self.site.slow:
            inside = shapely.contains_xy(zone, points)
            most[inside] = np.minimum(most[inside], limit * rng.uniform(0.88, 1))
        stops, waits = [0, at.size - 1, *rng.integers(at.size, size=rng.poisson(0.4))], 0 * at
        most[stops], waits[stops] = 0.05, rng.choice([0.5, 1, 5], len(stops))
        squares, ramp = most**2, 2 * self.push * at
        squares = np.minimum(squares, np.minimum.accumulate(squares - ramp) + ramp)
        squares = np.minimum(squares, np.minimum.accumulate((squares + ramp)[::-1])[::-1] - ramp)
        clock = np.cumsum(STEP / np.sqrt(squares) + waits)
        knots = np.column_stack([clock - waits, clock]).ravel()
        ticks = np.arange(0, clock[-1], 1 / self.rate)
        seen = np.column_stack([np.interp(ticks, knots, axis.repeat(2)) for axis in points.T])
        return seen + rng.normal(0, self.noise, seen.shape)

    def log(self, count, breaking=0.0):
        """A table of trips. In a share of them, whose ``lawless`` is true, no rule is heeded."""
        lawless = Fleet(Site(self.site.path), self.rng.integers(2**31), noise=self.noise)
        lawless.rate, parts, began = self.rate, [], 0.0
        for trip in range(count):
            fleet = lawless if self.rng.random() < breaking else self
            path = fleet.drive(*self.ends())
            x, y = fleet.timed(path, self.tops[trip % 4]).T
            t = began + np.arange(x.size) / self.rate
            about = {"vehicle": f"AGV {trip % 4 + 1}", "trip": trip, "lawless": fleet is lawless}
            parts.append(pl.DataFrame({**about, "t": t, "x": x, "y": y}))
            began = t[-1] + 20
        return pl.concat(parts)


def on_pixels(site, true, found, agrees):
    """Precision and recall on the floor. A zone counts only where it ``agrees`` with the truth."""
    right = np.zeros_like(said := site.pixels([shape for shape, _ in found]))
    for shape, value in true:
        same = [other for other, own in found if agrees(own, value)]
        right |= site.pixels([shape]) & site.pixels(same)
    wanted = site.pixels([shape for shape, _ in true])
    return right.sum() / max(said.sum(), 1), right.sum() / max(wanted.sum(), 1)


def as_review(site):
    """The text of a review that has the site's true zones."""

    def entries(pairs, key):
        rings = ((shapely.get_coordinates(shape)[:-1].tolist(), value) for shape, value in pairs)
        return [{"polygon": ring} | ({key: float(value)} if key else {}) for ring, value in rings]

    lanes = [(shape, np.degrees(angle)) for shape, angle in site.one_way]
    sections = {
        "zones": entries([(shape, None) for shape in site.keep_out], None),
        "speed_zones": entries(site.slow, "speed_limit"),
        "one_way_zones": entries(lanes, "direction_deg"),
    }
    return json.dumps(sections)


def planted(site, log):
    """(trip, unit) of the clear violations of lawless trips, from positions a second apart.

    They have the centre 0.2 m inside, or go 1.5 m at 1.4 times the limit, or 2 m the wrong way.
    """
    found = set()
    for trip in log.filter("lawless").partition_by("trip"):
        times, points = trip["t"].to_numpy(), trip.select("x", "y").to_numpy()
        points, name = points[:: round(1 / (times[1] - times[0]))], str(trip["trip"][0])
        steps = np.diff(points, axis=0)
        metres = np.hypot(*steps.T)

        def within(shape, points=points):
            inside = shapely.contains_xy(shape.buffer(-0.3), points)
            return inside[1:] & inside[:-1]

        if any(shapely.contains_xy(shape.buffer(-0.2), points).any() for shape in site.keep_out):
            found.add((name, "m inside"))
        for shape, limit in site.slow:
            if metres[within(shape) & (metres > 1.4 * limit)].sum() > 1.5:
                found.add((name, "m/s over"))
        for shape, angle in site.one_way:
            back = -steps @ [np.cos(angle), np.sin(angle)]
            if back[within(shape) & (back > 0.8 * metres)].sum() > 2:
                found.add((name, "m the wrong way"))
    return found


def zone_scores(site, result):
    """Precision and recall of the slow zones, with limits within 15%, and of the lanes."""
    slow = [(zone.shape, zone.speed_limit) for zone in result.speed_zones]
    lanes = [(zone.shape, zone.direction) for zone in result.one_way_zones]
    return (
        on_pixels(site, site.slow, slow, lambda own, true: abs(own / true - 1) <= 0.15),
        on_pixels(site, site.one_way, lanes, lambda own, true: np.cos(own - true) > 0.9),
    )
