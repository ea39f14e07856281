"""Shortest paths at any angle on a raster: A* over 16 directions, then pulled taut."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import ndimage

from nogo.mdp.arrays import Bools, Floats, Ints, kernel, offsets

_ROWS = np.array([0, 0, 1, -1, 1, 1, -1, -1, 1, 1, -1, -1, 2, 2, -2, -2])
_COLUMNS = np.array([1, -1, 0, 0, 1, -1, 1, -1, 2, -2, 2, -2, 1, -1, 1, -1])
_BORDER = 2  # cells: the longest of those moves
_THREADS = 2

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")


def in_threads(work: Callable[[_Job], _Done], jobs: Iterable[_Job]) -> list[_Done]:
    """``work`` on each job, in order. Compiled loops release the interpreter, so they overlap."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, jobs))


@kernel
def _search(free: Bools, start: int, goal: int, cost: Floats, parent: Ints) -> Ints:
    """The cells of a path, goal first. ``cost`` is infinite before and after."""
    width, cells = free.shape[1], free.ravel()
    goal_row, goal_col = divmod(goal, width)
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
            if not cells[there] or spent + lengths[k] >= cost[there] - 1e-9:
                continue
            between = int(dr / 2) * width + int(dc / 2)
            if k >= 8 and not (cells[here + between] and cells[there - between]):
                continue
            cost[there], parent[there] = spent + lengths[k], here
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


@kernel
def _line(width: int, a: int, b: int) -> Ints:
    """The cells from ``a`` up to, and without, ``b``."""
    row, col = divmod(a, width)
    dr, dc = b // width - row, b % width - col
    n = max(abs(dr), abs(dc))
    cells = np.empty(n, np.int64)
    for i in range(n):
        cells[i] = int(row + dr * i / n + 0.5) * width + int(col + dc * i / n + 0.5)
    return cells


@kernel
def _sees(free: Bools, a: int, b: int) -> bool:
    row, col = divmod(a, free.shape[1])
    dr, dc = b // free.shape[1] - row, b % free.shape[1] - col
    n = max(abs(dr), abs(dc))
    for i in range(1, n):  # noqa: SIM110  (Numba compiles no generator)
        if not free[int(row + dr * i / n + 0.5), int(col + dc * i / n + 0.5)]:
            return False
    return True


@kernel
def _corners(free: Bools, path: Ints) -> Ints:
    """The corners of a path of neighbouring cells, pulled straight from its first cell."""
    corners = [path[0]]
    for i in range(2, path.size):
        if not _sees(free, corners[-1], path[i]):
            corners.append(path[i - 1])
    corners.append(path[-1])
    return np.array(corners)


@kernel
def _shortest(free: Bools, start: int, goal: int, cost: Floats, parent: Ints) -> Ints:
    """The corners of the shortest path between two cells that are connected."""
    if _sees(free, start, goal):
        return np.array([start, goal])
    # A pull overshoots each corner, and a second pull from the other end takes that back.
    corners = _corners(free, _search(free, start, goal, cost, parent))
    back = [corners[0]][:0]
    for k in range(corners.size - 1, 0, -1):
        back.extend(_line(free.shape[1], corners[k], corners[k - 1]))
    back.append(goal)
    return _corners(free, np.array(back))


@kernel
def _nearest_free(free: Bools, cells: Ints) -> Ints:
    """For each (row, col) the nearest free cell, sought in ever larger squares."""
    found = cells.copy()
    for k in range(len(cells)):
        row, col, best, reach = cells[k, 0], cells[k, 1], np.inf, 0
        while best > (reach // 2) ** 2:
            for i in range(max(row - reach, 0), min(row + reach + 1, free.shape[0])):
                for j in range(max(col - reach, 0), min(col + reach + 1, free.shape[1])):
                    if free[i, j] and (i - row) ** 2 + (j - col) ** 2 < best:
                        best, found[k, 0], found[k, 1] = (i - row) ** 2 + (j - col) ** 2, i, j
            reach = 2 * reach + 1
    return found


def shortest_paths(free: Bools, ends: Floats) -> list[Floats | None]:
    """For (N, 2, 2) pairs of (row, col), the corners of each shortest path, or None.

    An end on a closed cell is joined to the nearest free one.
    """
    if not (len(ends) and free.any()):
        return [None] * len(ends)
    padded = np.pad(free, _BORDER)
    width = padded.shape[1]
    cells = np.clip(np.rint(ends).astype(int), 0, np.array(free.shape) - 1)
    row, col = np.moveaxis(_nearest_free(free, cells.reshape(-1, 2)).reshape(-1, 2, 2), -1, 0)
    part = ndimage.label(free, np.ones((3, 3)))[0][row, col]
    flat = (row + _BORDER) * width + col + _BORDER

    def solve(which: Ints) -> list[Floats | None]:
        cost, parent = np.full(padded.size, np.inf), np.empty(padded.size, np.int64)
        found: list[Floats | None] = []
        for i in which:
            if part[i, 0] != part[i, 1]:
                found.append(None)
                continue
            cells = _shortest(padded, flat[i, 0], flat[i, 1], cost, parent)[1:-1]
            corners = np.column_stack(np.divmod(cells, width)) - _BORDER
            found.append(np.vstack([ends[i, 0], corners, ends[i, 1]]))
        return found

    batches = np.array_split(np.arange(len(ends)), 2 * _THREADS)
    return [path for batch in in_threads(solve, batches) for path in batch]


def between_ends(free: Bools, lines: Sequence[Floats]) -> list[Floats | None]:
    """The shortest path from the first to the last point of each line."""
    return shortest_paths(free, np.array([(line[0], line[-1]) for line in lines]))


class Lines(NamedTuple):
    """Many lines in one array. Line i is ``points[starts[i]:starts[i + 1]]``."""

    points: Floats
    starts: Ints

    def owners(self, marked: Bools) -> Ints:
        """The lines that have a marked point."""
        return np.unique(np.searchsorted(self.starts, np.flatnonzero(marked), "right") - 1)


def joined(lines: Sequence[Floats]) -> Lines:
    """``lines`` in one array."""
    sizes = np.array([len(line) for line in lines], int)
    return Lines(np.concatenate([np.zeros((0, 2)), *lines]), offsets(sizes))


@kernel
def length(line: Floats) -> float:
    """Of a line of points."""
    total = 0.0
    for i in range(1, len(line)):
        total += np.sqrt((line[i, 0] - line[i - 1, 0]) ** 2 + (line[i, 1] - line[i - 1, 1]) ** 2)
    return total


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


def spaced(line: Floats, spacing: float) -> Floats:
    """A line's points, at most ``spacing`` apart."""
    line = np.ascontiguousarray(line, float)
    return evenly(line, int(length(line) / spacing) + 2)
