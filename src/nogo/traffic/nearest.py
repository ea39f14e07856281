"""For each cell, the distances to the few routes that pass nearest.

It is a vector distance transform (Danielsson, 1980): each cell keeps a list of the nearest points,
one for each route, and hands it on to its neighbours. An entry is (distance², route, row, col).
"""

from collections.abc import Sequence

import numpy as np

from nogo.mdp.arrays import Floats, Ints, inline, kernel
from nogo.traffic.paths import Lines, join


@inline
def _offer(table: Floats, row: int, col: int, route: float, y: float, x: float) -> None:
    square, k = (y - row) ** 2 + (x - col) ** 2, table.shape[2] - 1
    if square >= table[row, col, k, 0]:
        return
    for other in range(k):
        if table[row, col, other, 1] == route:
            k = other
            break
    if square >= table[row, col, k, 0]:
        return
    while k and square < table[row, col, k - 1, 0]:
        for field in range(4):
            table[row, col, k, field] = table[row, col, k - 1, field]
        k -= 1
    table[row, col, k, 0], table[row, col, k, 1] = square, route
    table[row, col, k, 2], table[row, col, k, 3] = y, x


@kernel
def _propagate(table: Floats, lines: Lines, routes: Ints) -> None:
    rows, columns, count, _ = table.shape
    for i in range(routes.size):
        for k in range(lines.starts[i], lines.starts[i + 1]):
            y, x = lines.points[k, 0], lines.points[k, 1]
            for row in range(max(int(np.floor(y)), 0), min(int(np.floor(y)) + 2, rows)):
                for col in range(max(int(np.floor(x)), 0), min(int(np.floor(x)) + 2, columns)):
                    _offer(table, row, col, routes[i], y, x)
    for sweep in range(4):
        down, right = 1 - sweep // 2 * 2, 1 - sweep % 2 * 2
        for i in range(rows):
            row = i if down > 0 else rows - 1 - i
            for j in range(columns):
                col = j if right > 0 else columns - 1 - j
                for before in range(1, 4):
                    a, b = row - down * (before // 2), col - right * (before % 2)
                    if 0 <= a < rows and 0 <= b < columns:
                        for k in range(count):
                            _offer(
                                table,
                                row,
                                col,
                                table[a, b, k, 1],
                                table[a, b, k, 2],
                                table[a, b, k, 3],
                            )


def nearest_routes(
    shape: tuple[int, int], lines: Sequence[Floats], routes: Ints, count: int
) -> Floats:
    """(rows, columns, ``count``) of distances, rising. ``routes`` says which lines count as one."""
    table = np.full((*shape, count, 4), np.inf)
    _propagate(table, join(lines), routes)
    return np.sqrt(np.minimum(table[..., 0], np.hypot(*shape) ** 2))
