"""Scenes of real routes whose obstacles were erased from the map, and the score of a mask there.

A scene's folder holds map.yaml, routes.csv (trip, t, x, y), radius.txt and truth.pgm, in which 0
is off limits and 128 is not labelled.
"""

import numpy as np
import polars as pl
import shapely
from PIL import Image
from scipy.ndimage import distance_transform_edt

from nogo.readers.nav2 import read_nav2
from nogo.traffic import paths
from nogo.traffic.floor import trace, under

NEAR = 0.5  # metres from what is off limits within which a masked pixel is right
LOST = 2.0  # seconds without a position that end a track
WINDING, SHORTEST = 1.6, 3.0  # a test leg's length over its span at the most; its least span


class Scene:
    def __init__(self, folder):
        self.name, self.map, self.log = folder.name, folder / "map.yaml", folder / "routes.csv"
        self.radius = float((folder / "radius.txt").read_text())
        plan, truth = read_nav2(self.map), np.asarray(Image.open(folder / "truth.pgm"))
        self.floor, self.pixel = plan.free, plan.frame.resolution
        self.off_limits, self.allowed = truth == 0, truth > 200
        rows = pl.read_csv(self.log).with_columns(part=(pl.col("t").diff() > LOST).cum_sum())
        self.tracks = [
            plan.frame.pixels(track.select("x", "y").to_numpy())
            for track in rows.partition_by("trip", "part")
            if len(track) > 1
        ]

    def beyond(self, marked, metres):
        return distance_transform_edt(~marked) * self.pixel > metres

    def unswept(self):
        return self.floor & self.beyond(trace(self.floor.shape, self.tracks), self.radius)

    def legs(self):
        """Parts of the tracks that lead somewhere and keep the rules."""
        waiting = list(self.tracks)
        while waiting:
            track = waiting.pop()
            span = np.linalg.norm(track[-1] - track[0])
            turn = np.linalg.norm(track[:, None] - track[[0, -1]], axis=2).sum(1).argmax()
            if shapely.LineString(track).length < WINDING * span:
                if span * self.pixel > SHORTEST and not self.trespass(track):
                    yield track
            elif 0 < turn < len(track) - 1:
                waiting += [track[: turn + 1], track[turn:]]

    def trespass(self, line):
        return under(self.off_limits, paths.resample(line, 1.0)).sum()

    def scores(self, mask):
        """Precision, the share of a planner's trespassing prevented, and their harmonic mean."""
        right = ~self.beyond(self.off_limits, NEAR)
        precision = (mask & right).sum() / max((mask & (right | self.allowed)).sum(), 1)
        legs = list(self.legs())
        before, after = (
            paths.between_ends(
                self.beyond(np.pad(closed, 1, constant_values=True), self.radius)[1:-1, 1:-1], legs
            )
            for closed in (~self.floor, ~self.floor | mask)
        )
        # A leg that the mask leaves no way counts as driving as it would without the mask.
        metres = [
            (self.trespass(old), self.trespass(old if new is None else new))
            for old, new in zip(before, after, strict=True)
            if old is not None
        ]
        without, masked = np.sum(metres, axis=0)
        prevented = max(0.0, 1 - masked / without)
        return precision, prevented, 2 * precision * prevented / max(precision + prevented, 1e-9)
