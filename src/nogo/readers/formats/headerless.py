"""Names for the columns of the trajectory formats that have no header."""

import re

import numpy as np

_ROUNDING = 0.02  # by which a written rotation may be off
_ROWS = 2_000  # that are looked at


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell))


def _of_ros(cells: list[str]) -> dict[int, str] | None:
    """A stamped message: seconds, nanoseconds, the frame, perhaps a child frame, x, y and z."""
    if len(cells) < 6 or not (cells[0] + cells[1]).isdigit() or _is_number(cells[2]):
        return None
    x = 3 if _is_number(cells[3]) else 4
    return {0: "sec", 1: "nanosec", 2: "frame_id", x: "x", x + 1: "y"}


def _of_slam(rows: list[list[str]]) -> tuple[str, dict[int, str]] | None:
    """A row is known by the rotation in it."""
    whole = [row for row in rows if len(row) == len(rows[0]) and all(map(_is_number, row))]
    values = np.array(whole, float).reshape(-1, len(rows[0]))
    if values.shape[1] == 8 and np.allclose((values[:, 4:] ** 2).sum(1), 1, atol=_ROUNDING):
        kind, names, (y, z) = "TUM", {0: "t", 1: "x"}, (2, 3)
    elif values.shape[1] == 12 and np.allclose(
        np.linalg.det(values.reshape(-1, 3, 4)[..., :3]), 1, atol=_ROUNDING
    ):
        kind, names, (y, z) = "KITTI", {3: "x"}, (7, 11)
    else:
        return None
    # A camera's y points down, so its floor is the plane of x and z.
    if len(values) and np.ptp(values[:, z]) > max(2 * np.ptp(values[:, y]), 1.0):
        return f"{kind} poses, in the plane of x and z", names | {z: "y"}
    return (f"{kind} poses", names | {y: "y"}) if len(values) else None


def recognised(text: str) -> tuple[str, str, list[str]] | None:
    """The format, its separator and its columns, if ``text`` is of a known one."""
    lines = [line.strip() for line in text.split("\n", _ROWS)[:_ROWS]]
    lines = [line for line in lines if line.strip(",;") and line[0] not in "#%"]
    if not lines:
        return None
    separator = next((mark for mark in ",;" if mark in lines[0]), " ")
    rows = [[cell.strip('" ') for cell in line.split(separator.strip() or None)] for line in lines]
    ros = _of_ros(rows[0])
    if (found := ("ros2 topic echo", ros) if ros else _of_slam(rows)) is None:
        return None
    width = max(map(len, rows))
    return found[0], separator, [found[1].get(i, f"column {i + 1}") for i in range(width)]
