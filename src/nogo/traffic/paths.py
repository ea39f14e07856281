"""Shortest paths at any angle on a raster: A* over 16 directions, then pulled taut."""

import heapq
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
import shapely
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints, inline, kernel, offsets, row_of_entries

_ROWS = np.array([0, 0, 1, -1, 1, 1, -1, -1, 1, 1, -1, -1, 2, 2, -2, -2])
_COLUMNS = np.array([1, -1, 0, 0, 1, -1, 1, -1, 2, -2, 2, -2, 1, -1, 1, -1])
_BORDER = 2  # cells: the longest of those moves
_THREADS = 2
# Of equally short paths the one nearest the straight line wins, as it does in a mirror image.
_TIE = 1e-10

_Done = TypeVar("_Done")


def in_threads(work: Callable[[range], _Done], count: int) -> list[_Done]:
    """``work`` on each share of so many jobs. Compiled loops release the interpreter."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, (range(k, count, _THREADS) for k in range(_THREADS))))


@kernel
def _search(free: Bools, start: int, goal: int, cost: Floats, parent: Ints) -> Ints:
    """The cells of a path, goal first. ``cost`` is infinite before and after."""
    width, cells = free.shape[1], free.ravel()
    goal_row, goal_col = divmod(goal, width)
    down, across = start // width - goal_row, start % width - goal_col
    lengths = np.hypot(_ROWS, _COLUMNS)
    cost[start] = 0.0
    heap, touched = [(0.0, start)], [start]
    while heap:
        _, here = heapq.heappop(heap)
        if here == goal:
            break
        spent = cost[here]
        if spent < 0:
            continue
        cost[here] = -1.0  # closed
        row, col = divmod(here, width)
        for k in range(16):
            dr, dc = _ROWS[k], _COLUMNS[k]
            there = here + dr * width + dc
            aside = abs((row + dr - goal_row) * across - (col + dc - goal_col) * down)
            via = spent + lengths[k] + _TIE * aside
            if not cells[there] or via >= cost[there]:
                continue
            between = int(dr / 2) * width + int(dc / 2)
            if k >= 8 and not (cells[here + between] and cells[there - between]):
                continue
            cost[there], parent[there] = via, here
            touched.append(there)
            far = max(abs(row + dr - goal_row), abs(col + dc - goal_col))
            near = min(abs(row + dr - goal_row), abs(col + dc - goal_col))
            # The exact distance over these 16 directions on an empty floor.
            left = max(far + 0.236068 * near, 0.821854 * far + 0.592359 * near)
            heapq.heappush(heap, (cost[there] + 1.0001 * left, there))
    for cell in touched:
        cost[cell] = np.inf
    path = [goal]
    while path[-1] != start:
        path.append(parent[path[-1]])
    return np.array(path)


@inline
def sees(free: Bools, a: Floats, b: Floats) -> bool:
    """Whether the cells between two points of the raster are free."""
    steps = 2 * int(max(abs(b[0] - a[0]), abs(b[1] - a[1]))) + 1
    for i in range(1, steps):
        if not free[
            round(a[0] + (b[0] - a[0]) * i / steps), round(a[1] + (b[1] - a[1]) * i / steps)
        ]:
            return False
    return True


@kernel
def _pull(free: Bools, path: Floats) -> Floats:
    """The corners of a path, pulled straight from its first point, in reverse."""
    corners = [0]
    for i in range(2, len(path)):
        if not sees(free, path[corners[-1]], path[i]):
            corners.append(i - 1)
    corners.append(len(path) - 1)
    return path[np.array(corners[::-1])]


@kernel
def _shortest(free: Bools, start: int, goal: int, cost: Floats, parent: Ints) -> Floats:
    """The corners of the shortest path between two cells that are connected."""
    width = free.shape[1]
    ends = np.array([[start // width, start % width], [goal // width, goal % width]], np.float64)
    if sees(free, ends[0], ends[1]):
        return ends
    cells = _search(free, start, goal, cost, parent)
    path = np.empty((cells.size, 2))
    for k in range(cells.size):
        path[k, 0], path[k, 1] = cells[k] // width, cells[k] % width
    # A pull overshoots each corner, and a second pull from the other end takes that back.
    corners = _pull(free, path)
    return _pull(free, evenly(corners, int(length(corners)) + 2))[::-1].copy()


def shortest_paths(free: Bools, ends: Floats) -> list[Floats | None]:
    """For (N, 2, 2) pairs of (row, col), the corners of each shortest path, or None.

    An end on a closed cell is joined to the nearest free one.
    """
    if not (len(ends) and free.any()):
        return [None] * len(ends)
    padded = np.pad(free, _BORDER)
    width = padded.shape[1]
    cells = np.clip(np.rint(ends).astype(int), 0, np.array(free.shape) - 1)
    nearest = ndimage.distance_transform_edt(~free, return_distances=False, return_indices=True)
    row, col = nearest[:, cells[..., 0], cells[..., 1]].astype(np.int64)
    part = ndimage.label(free, np.ones((3, 3)))[0][row, col]
    flat = (row + _BORDER) * width + col + _BORDER

    found: list[Floats | None] = [None] * len(ends)

    def solve(which: range) -> None:
        cost, parent = np.full(padded.size, np.inf), np.empty(padded.size, np.int64)
        for i in which:
            if part[i, 0] == part[i, 1]:
                corners = _shortest(padded, flat[i, 0], flat[i, 1], cost, parent)[1:-1] - _BORDER
                found[i] = np.concatenate([ends[i, :1], corners, ends[i, 1:]])

    in_threads(solve, len(ends))
    return found


def between_ends(free: Bools, lines: Sequence[Floats]) -> list[Floats | None]:
    """The shortest path from the first to the last point of each line."""
    return shortest_paths(free, np.array([(line[0], line[-1]) for line in lines]))


class Lines(NamedTuple):
    """Many lines in one array. Line i is ``points[starts[i]:starts[i + 1]]``."""

    points: Floats
    starts: Ints


def join(lines: Sequence[Floats]) -> Lines:
    """``lines`` in one array."""
    sizes = np.array([len(line) for line in lines], int)
    return Lines(np.concatenate([np.zeros((0, 2)), *lines]), offsets(sizes))


def tree_of(lines: Sequence[Floats]) -> shapely.STRtree:
    """An index for finding the lines that meet a shape."""
    points, starts = join(lines)
    return shapely.STRtree(shapely.linestrings(points, indices=row_of_entries(starts)))


@kernel
def mark(image: Bools, points: Floats) -> None:
    """Set the cell of each point that lies on the image."""
    for k in range(len(points)):
        row, col = round(points[k, 0]), round(points[k, 1])
        if 0 <= row < image.shape[0] and 0 <= col < image.shape[1]:
            image[row, col] = True


@kernel
def enters(marked: Bools, line: Floats) -> bool:
    """Whether a line passes over a marked cell."""
    points = evenly(line, int(2 * length(line)) + 2)
    for k in range(len(points)):
        row, col = round(points[k, 0]), round(points[k, 1])
        if 0 <= row < marked.shape[0] and 0 <= col < marked.shape[1] and marked[row, col]:
            return True
    return False


@inline
def project(way: Floats, row: float, col: float) -> tuple[float, float]:
    """A point's distance from a way, negative on its right, and how far along the way that is."""
    least, side, along, before = np.inf, 0.0, 0.0, 0.0
    for k in range(len(way) - 1):
        u, v = way[k + 1, 0] - way[k, 0], way[k + 1, 1] - way[k, 1]
        x, y, square = row - way[k, 0], col - way[k, 1], u * u + v * v + 1e-12
        share, span = min(1.0, max(0.0, (x * u + y * v) / square)), np.sqrt(square)
        apart = (x - share * u) ** 2 + (y - share * v) ** 2
        if apart < least:
            least, side, along = apart, u * y - v * x, before + share * span
        before += span
    return np.copysign(np.sqrt(least), side), along


@kernel
def offsets_from(way: Floats, points: Floats) -> tuple[Floats, Floats]:
    """`project` for each point."""
    apart, along = np.empty(len(points)), np.empty(len(points))
    for k in range(len(points)):
        apart[k], along[k] = project(way, points[k, 0], points[k, 1])
    return apart, along


@kernel
def length(line: Floats) -> float:
    """Of a line of points."""
    total = 0.0
    for i in range(1, len(line)):
        total += np.sqrt((line[i, 0] - line[i - 1, 0]) ** 2 + (line[i, 1] - line[i - 1, 1]) ** 2)
    return total


def lengths(lines: Sequence[Floats]) -> Floats:
    """Of each line."""
    return np.array([length(line) for line in lines])


@kernel
def evenly(line: Floats, count: int) -> Floats:
    """``count`` evenly spaced points of a line, with both of its ends."""
    along = np.zeros(len(line))
    for i in range(1, len(line)):
        down, right = line[i, 0] - line[i - 1, 0], line[i, 1] - line[i - 1, 1]
        along[i] = along[i - 1] + np.sqrt(down * down + right * right)
    points, i = np.empty((count, 2)), 0
    for k in range(count):
        at = along[-1] * k / (count - 1)
        while i < len(line) - 2 and along[i + 1] < at:
            i += 1
        share = (at - along[i]) / max(along[i + 1] - along[i], 1e-12)
        for axis in range(2):
            points[k, axis] = line[i, axis] + share * (line[i + 1, axis] - line[i, axis])
    return points


def resample(line: Floats, spacing: float) -> Floats:
    """A line's points, at most ``spacing`` apart."""
    line = np.ascontiguousarray(line, float)
    return evenly(line, int(length(line) / spacing) + 2)
