"""Floors for simulated drivers, written as Nav2 maps."""

from pathlib import Path

import numpy as np
import shapely

from nogo.readers.nav2 import Frame, write_mask

EXAMPLE = Path(__file__).parents[1] / "examples" / "floor" / "floor.yaml"


def drawn(path, size, resolution, walls=(), hidden=()):
    """A walled floor of (width, height) metres: its map, and the pixels of ``hidden``."""
    shape = round(size[1] / resolution), round(size[0] / resolution)
    frame = Frame(shape, resolution, (0.0, 0.0, 0.0))
    x, y = frame.metres(np.argwhere(np.ones(shape))).T.reshape(2, *shape)
    floor = shapely.box(0.2, 0.2, size[0] - 0.2, size[1] - 0.2) - shapely.union_all(walls)
    write_mask(path, ~shapely.contains_xy(floor, x, y), frame, "A floor for simulated drivers.")
    return path, shapely.contains_xy(shapely.union_all(hidden), x, y)


def rooms(folder):
    """Four rooms of 12 × 10 m with doors of 1.3 m, a column and a machine."""
    partitions = shapely.box(0, 9.9, 25, 10.1) | shapely.box(12.4, 0, 12.6, 20)
    doors = shapely.multipoints([(3.6, 10), (18, 10), (12.5, 4.4), (12.5, 14.8)])
    walls = [partitions - doors.buffer(0.65, cap_style="square")]
    walls += [shapely.box(5, 15, 6, 16), shapely.box(16.5, 3.5, 21, 6)]
    return drawn(folder / "rooms.yaml", (25, 20), 0.05, walls)[0]


def hall(folder, resolution):
    """70 × 55 m, with three blocks and nine columns on the map, and six zones that are not."""
    walls = [shapely.box(0, 0, 14, 12), shapely.box(56, 42, 70, 55), shapely.box(30, 0, 31, 14)]
    walls += [shapely.box(x, y, x + 0.6, y + 0.6) for x in (18, 36, 54) for y in (16, 28, 40)]
    hidden = [
        shapely.Point(27, 34).buffer(4),
        shapely.Point(45, 22).buffer(1),
        shapely.box(6, 22, 12, 34),
        shapely.box(40, 44, 50, 47),
        shapely.box(58, 20, 70, 30),
        shapely.Polygon([(38, 5), (50, 6), (46, 13)]),
    ]
    return drawn(folder / "hall.yaml", (70, 55), resolution, walls, hidden)
