"""A hall of 12 × 8 m with an unknown corner, and simulated trips round two blocks in it."""

import numpy as np
from simulated_routes import Drivers, as_log

from nogo.readers.nav2 import Frame, read_nav2, write_mask

FRAME = Frame((80, 120), 0.1, (0.0, 0.0, 0.0))
X, Y = np.meshgrid(np.arange(120) * 0.1 + 0.05, 7.95 - np.arange(80) * 0.1)


def box(left, right, bottom, top):
    return (left < X) & (right > X) & (bottom < Y) & (top > Y)


BLOCKS = box(2.5, 4.5, 2.5, 5.5) | box(7.5, 9.5, 3, 5)
UNKNOWN = box(10.5, 12, 6.8, 8)


def hall(folder, trips=90):
    write_mask(folder / "map.yaml", ~box(0.2, 11.8, 0.2, 7.8) & ~UNKNOWN, FRAME, "A hall", UNKNOWN)
    log = as_log(Drivers(read_nav2(folder / "map.yaml"), BLOCKS, seed=1).trips(trips))
    return folder / "map.yaml", log


def overlap(mask, truth=BLOCKS):
    return (mask & truth).sum() / (mask | truth).sum()
