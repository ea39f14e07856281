"""Simulated drivers on a Nav2 floor, and zones placed at random.

Each trip is the cheapest path on a grid under its own smooth random cost field, smoothed, sampled
at 4 Hz and jittered by 2 cm. None of nogo's planning is used.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.path import Path
from scipy import ndimage, sparse
from scipy.sparse import csgraph

SHAPES = {
    "rectangle": [(-1, -1), (1, -1), (1, 1), (-1, 1)],
    "tilted": [(-1, -1), (1, -1), (1, 1), (-1, 1)],
    "ellipse": [(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 40)],
    "L": [(-1, -1), (1, -1), (1, 0), (0, 0), (0, 1), (-1, 1)],
    "triangle": [(-1, -1), (1, -1), (0, 1.2)],
    "pillar": [(0.3 * np.cos(a), 0.3 * np.sin(a)) for a in np.linspace(0, 2 * np.pi, 20)],
}


MOVES = [(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)]


@dataclass(frozen=True)
class Style:
    directions: int = 8  # of the grid, or 16
    whim: float = 0.1  # how strongly each trip's own cost field sways it
    shyness: float = 0.0  # metres within which walls repel
    smoothing: float = 0.0  # metres over which turns are spread
    bow: float = 0.0  # a trip's sideways bow, as a share of its length
    weave: float = 0.0  # metres of weaving from side to side
    stations: int = 0  # trips run between this many places; 0 for anywhere


STYLES = {
    "grid": Style(),
    "curved": Style(16, shyness=0.8, smoothing=1.0, bow=0.07),
    "wandering": Style(16, whim=0.4, smoothing=0.4, weave=0.35),
    "shy of walls": Style(16, shyness=1.5, smoothing=0.5),
    "between stations": Style(16, whim=0.2, shyness=0.6, smoothing=0.5, bow=0.03, stations=8),
}


class Drivers:
    """Vehicles of this radius that avoid the walls of ``floor`` and the pixels of ``zones``."""

    is_directed = False  # whether a link is driven only from ``here`` to ``there``

    def __init__(self, floor, zones=None, radius=0.25, seed=0, style="grid", cell=0.1):
        self.frame, self.rng, self.style = floor.frame, np.random.default_rng(seed), STYLES[style]
        free = floor.free if zones is None else floor.free & ~zones
        self.step = max(1, round(cell / self.frame.resolution))
        self.cell = self.step * self.frame.resolution
        clearance = ndimage.distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1]
        room = (clearance * self.frame.resolution >= radius + 0.08)[:: self.step, :: self.step]
        labels, _ = ndimage.label(room)
        self.room = labels == np.bincount(labels[room]).argmax()
        self.cells = np.argwhere(self.room)
        self.index = np.full(np.add(self.room.shape, 4), -1)
        self.index[2:-2, 2:-2][self.room] = np.arange(len(self.cells))
        parts = []
        for move in MOVES[: self.style.directions // 2]:
            there = self.index[tuple((self.cells + 2 + move).T)]
            here = np.flatnonzero(there >= 0)
            parts.append((here, there[here], np.full(here.size, np.hypot(*move))))
        self.here, self.there, self.lengths = map(np.concatenate, zip(*parts, strict=True))
        if self.style.shyness:
            walls = clearance[tuple(self.cells.T * self.step)] * self.frame.resolution
            self.lengths *= 1 + 3 * np.maximum(1 - walls[self.here] / self.style.shyness, 0) ** 2
        self.stations = self.metres(self.rng.integers(len(self.cells), size=self.style.stations))

    def metres(self, nodes):
        return self.frame.metres(self.cells[nodes] * self.step)

    def place(self):
        if self.style.stations:
            return self.rng.choice(self.stations) + self.rng.normal(0, 0.15, 2)
        return self.metres([self.rng.integers(len(self.cells))])[0]

    def ends(self, start=None):
        start = self.place() if start is None else start
        while np.hypot(*((goal := self.place()) - start)) < 4:
            pass
        return start, goal

    def drive(self, start, goal, spacing=0.2):
        """(N, 2) positions from near ``start`` to near ``goal``."""
        everywhere = self.metres(slice(None))
        first, node = (np.hypot(*(everywhere - end).T).argmin() for end in (start, goal))
        coarse = self.rng.normal(size=np.array(self.room.shape) // 15 + 3)
        field = ndimage.map_coordinates(coarse, self.cells.T / 15, order=1)
        cost = self.lengths * np.exp(self.style.whim * (field[self.here] + field[self.there]))
        graph = sparse.csr_array((cost, (self.here, self.there)), (len(self.cells),) * 2)
        _, parent = csgraph.dijkstra(graph, self.is_directed, first, return_predecessors=True)
        nodes = [node]
        while nodes[-1] != first:
            nodes.append(parent[nodes[-1]])
        path = ndimage.uniform_filter1d(self.metres(nodes[::-1]), 3, axis=0, mode="nearest")
        along = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
        at = np.linspace(0, along[-1], int(along[-1] / spacing) + 2)
        points = np.column_stack([np.interp(at, along, axis) for axis in path.T])
        if self.style.smoothing:
            points = self.loosened(points, at, spacing)
        return points + self.rng.normal(0, 0.02, points.shape)

    def loosened(self, points, at, spacing):
        """``points`` smoothed, bowed and weaving, as far as there is room at each."""
        style, line = self.style, np.linspace(points[0], points[-1], len(points))
        bends = np.pad(
            points - line, ((len(points), len(points)), (0, 0)), "reflect", reflect_type="odd"
        )
        bends = ndimage.gaussian_filter1d(bends, style.smoothing / spacing, axis=0)
        smooth = line + bends[len(points) : -len(points)]
        ahead = np.gradient(smooth, axis=0)
        left = ahead[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*ahead.T), 1e-9)[:, None]
        weave = np.sin(2 * np.pi * (at / self.rng.uniform(3, 8) + self.rng.random()))
        aside = style.bow * at[-1] * self.rng.normal() + style.weave * weave
        change = smooth - points + left * (aside * np.sin(np.pi * at / max(at[-1], 1e-9)))[:, None]
        shares = np.linspace(0, 1, 41)[1:]
        pixels = np.array([self.frame.pixels(points + share * change) for share in shares])
        cells = np.clip(np.rint(pixels / self.step).astype(int), 0, np.array(self.room.shape) - 1)
        room = np.minimum.accumulate(self.room[cells[..., 0], cells[..., 1]]).mean(0)
        room = ndimage.uniform_filter1d(ndimage.minimum_filter1d(room, 15), 15)
        return points + room[:, None] * change

    def trips(self, n):
        return [self.drive(*self.ends()) for _ in range(n)]

    def stop(self, point, seconds=8):
        return point + self.rng.normal(0, 0.02, (4 * seconds, 2))


def as_log(trips, pause=30.0):
    """A data frame of trip, t, x, y, with the trips one after another."""
    trip = np.repeat(np.arange(len(trips)), [len(points) for points in trips])
    x, y = np.vstack(trips).T
    return pl.DataFrame(
        {"trip": trip, "t": 0.25 * np.arange(trip.size) + pause * trip, "x": x, "y": y}
    )


def as_trips(log):
    return [part.select("x", "y").to_numpy() for part in log.partition_by("trip")]


def shift(drivers, trips):
    """One log with a stop after each trip, and no trip column."""
    parts = [part for points in trips for part in (points, drivers.stop(points[-1]))]
    return as_log([np.vstack(parts)]).drop("trip")


def with_breakers(floor, zones, trips, share=0.03, seed=0):
    """``trips``, some replaced by the shortest way between their ends, through a zone."""
    careless, trips = Drivers(floor, seed=seed), list(trips)
    left = round(share * len(trips))
    for i in careless.rng.permutation(len(trips)):
        if not left:
            break
        points = careless.drive(trips[i][0], trips[i][-1])
        if zones[floor.frame.locate(points)[0]].sum() >= 5:
            trips[i], left = points, left - 1
    return trips


def random_zones(floor, shapes, seed):
    """One zone of each shape, on open floor. A pillar is about 1 m across, the others 2 to 4.5."""
    rng, frame = np.random.default_rng(seed), floor.frame
    pixels = frame.metres(np.argwhere(np.ones(frame.shape, bool)))
    zones = np.zeros(frame.shape, bool)
    for shape in shapes:
        room = ndimage.distance_transform_edt(floor.free & ~zones) * frame.resolution
        spots = np.flatnonzero(room > 1.6)
        while True:
            turn = 0 if shape in ("rectangle", "L") else rng.uniform(0, np.pi)
            axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
            centre = pixels[rng.choice(spots)]
            outline = np.array(SHAPES[shape]) * rng.uniform(1, 2.25, 2) @ axes + centre
            inside = (np.abs(pixels - centre) < 4).all(1)
            inside[inside] = Path(outline).contains_points(pixels[inside])
            if room.ravel()[inside].min() > 0.9 or rng.random() < 0.02:
                zones |= inside.reshape(frame.shape) & floor.free
                break
    return zones


def scores(mask, truth, floor):
    """Precision and recall on the floor's pixels."""
    found, true = mask & floor.free, truth & floor.free
    return (found & true).sum() / max(found.sum(), 1), (found & true).sum() / max(true.sum(), 1)
