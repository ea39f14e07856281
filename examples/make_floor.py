"""Draw the example floor and simulate its routes.

Run it as: PYTHONPATH=benchmarks python examples/make_floor.py
The drivers keep out of a loading bay and a round work cell, neither of which is on the map.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from simulated_routes import Drivers, as_log

from nogo.readers.nav2 import read_nav2

FOLDER = Path(__file__).parent / "floor"
YAML = """\
image: floor.png
mode: trinary
resolution: 0.05
origin: [-2.0, -1.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""
X, Y = np.meshgrid(np.arange(320) * 0.05 - 1.975, 8.975 - np.arange(200) * 0.05)


def box(left, right, bottom, top):
    return (left < X) & (right > X) & (bottom < Y) & (top > Y)


WALLS = ~box(-1.8, 13.8, -0.8, 8.8) | box(0, 4, 6.3, 7) | box(11, 11.5, -1, 1.5)
HIDDEN = box(2, 4.5, 1, 4.5) | (np.hypot(X - 8.5, Y - 5) < 1.5)

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    Image.fromarray(np.where(WALLS, 0, 254).astype(np.uint8)).save(FOLDER / "floor.png")
    (FOLDER / "floor.yaml").write_text(YAML)
    trips = Drivers(read_nav2(FOLDER / "floor.yaml"), HIDDEN).trips(150)
    as_log(trips).write_csv(FOLDER / "simulated_routes.csv", float_precision=2)
