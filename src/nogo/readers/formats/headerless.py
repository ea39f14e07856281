"""Names for the columns of the trajectory formats that have no header."""

import csv
import re
from statistics import mode

import numpy as np

_ROUNDING = 0.02  # by which a written rotation may be off
_ROWS = 2_000  # that are looked at, spread over the text


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell))


def _of_ros(cells: list[str]) -> dict[int, str] | None:
    """A stamped message: seconds, nanoseconds, the frame, perhaps a child frame, x, y and z."""
    is_stamp = all(re.fullmatch(r"\d+(\.0+)?", cell) for cell in cells[:2])
    if len(cells) < 6 or not is_stamp or _is_number(cells[2]):
        return None
    x = 3 if _is_number(cells[3]) else 4
    return {0: "sec", 1: "nanosec", 2: "frame_id", x: "x", x + 1: "y"}


def _of_slam(rows: list[list[str]]) -> tuple[str, dict[int, str]] | None:
    """A row is known by the rotation in it."""
    values = np.array([row for row in rows if all(map(_is_number, row))], float)
    if values.shape[1:] == (8,):
        kind, names, sizes = "TUM", {0: "t", 1: "x", 2: "y", 3: "z"}, (values[:, 4:] ** 2).sum(1)
    elif values.shape[1:] == (12,):
        rotations = values.reshape(-1, 3, 4)[..., :3]
        kind, names, sizes = "KITTI", {3: "x", 7: "y", 11: "z"}, np.linalg.det(rotations)
    else:
        return None
    sizes = sizes[sizes != 0]  # a tracker that is lost writes zeros
    is_rotation = sizes.size and np.allclose(sizes, 1, atol=_ROUNDING)
    return (f"{kind} poses", names) if is_rotation else None


def detect_format(text: str) -> tuple[str, str, list[str]] | None:
    """The format, its separator and its columns, if most rows of ``text`` are of a known one."""
    lines = re.findall(r'(?m)^[ \t"]*[-+.]*\d.*', text)
    lines = lines[:: len(lines) // _ROWS + 1]
    if not lines:
        return None
    separator = next((m for m in ";," if sum(m in line for line in lines) > len(lines) / 2), " ")
    split = map(str.split, lines) if separator == " " else csv.reader(lines, delimiter=separator)
    rows = [[cell.strip('" ').replace(",", ".") for cell in row] for row in split]
    width = mode(map(len, rows))
    rows = [row for row in rows if len(row) == width]
    ros = _of_ros(rows[len(rows) // 2])
    if (found := ("ros2 topic echo", ros) if ros else _of_slam(rows)) is None:
        return None
    return found[0], separator, [found[1].get(i, f"column {i + 1}") for i in range(width)]
