"""A floor of cells, and the moves on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Ints

Cell = tuple[int, int]
STEPS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))


@dataclass(frozen=True, eq=False)
class Grid:
    """A floor with nothing hidden on it. Cell (row, col) is state ``row * columns + col``."""

    free: Bools
    start: Cell
    goal: Cell
    top_first: bool  # whether row 0 is the top line
    steps: tuple[Cell, ...] = STEPS  # each action's change of row and column; (0, 0) for no move

    def state(self, cell: Cell, name: str = "The cell") -> int:
        """The state of a floor cell."""
        rows, columns = self.free.shape
        row, col = cell
        if not (0 <= row < rows and 0 <= col < columns):
            raise InputError(
                f"{name} {row},{col} is off the map: rows are 0 to {rows - 1} and columns "
                f"0 to {columns - 1}. Give ROW,COL."
            )
        if not self.free[row, col]:
            floor = np.argwhere(self.free)
            near = floor[((floor - cell) ** 2).sum(1).argmin()] if floor.size else ("?", "?")
            raise InputError(
                f"{name} {row},{col} is a wall. The nearest floor is {near[0]},{near[1]}."
            )
        return int(row * columns + col)

    def cells(self, marked: Bools) -> list[list[int]]:
        """The [row, col] of each marked state."""
        return list(np.argwhere(marked.reshape(self.free.shape)).tolist())

    @property
    def axes(self) -> dict[str, str]:
        """What the two numbers of a cell mean."""
        return {
            "cell": "[row, col]",
            "row": f"0 is the {'top' if self.top_first else 'bottom'} line",
            "col": "0 is the left edge",
        }

    @cached_property
    def targets(self) -> Ints:
        """(S, A): the state that each move is aimed at; -1 off the floor or across a corner."""
        rows, columns = self.free.shape
        padded = np.pad(self.free, 1)

        def floor(up: int, right: int) -> Bools:
            return padded[1 + up : 1 + up + rows, 1 + right : 1 + right + columns]

        states = np.arange(self.free.size, dtype=np.int32).reshape(rows, columns)
        aimed = [
            np.where(
                self.free & floor(r, c) & floor(r, 0) & floor(0, c), states + r * columns + c, -1
            )
            if r or c
            else np.full_like(states, -1)
            for r, c in self.steps
        ]
        return np.stack(aimed, axis=-1).reshape(self.free.size, -1).astype(np.int32)

    @property
    def neighbours(self) -> Ints:
        """(S, 8): `targets` for all eight steps, which is where a slip can lead."""
        return (self if self.steps == STEPS else replace(self, steps=STEPS)).targets

    def with_ends(self, start: Cell | None = None, goal: Cell | None = None) -> Self:
        """This floor with another start or goal. Both are checked."""
        grid = replace(self, start=start or self.start, goal=goal or self.goal)
        if grid.state(grid.start, "The start") == grid.state(grid.goal, "The goal"):
            raise InputError("The start and the goal are the same cell. Move one of them.")
        return grid

    def route(self, actions: Ints) -> list[int]:
        """The states that (S,) ``actions`` pass from the start without slips, up to any loop."""
        state, states = self.state(self.start), dict[int, None]()
        while state >= 0 and state not in states:
            states[state] = None
            state = int(self.targets[state, actions[state]]) if actions[state] >= 0 else -1
        return list(states)

    def to_json(self) -> dict[str, Any]:
        """Plain data, row 0 first."""
        lines = ["".join(row) for row in np.where(self.free, ".", "#").tolist()]
        ends = {"start": list(self.start), "goal": list(self.goal)}
        return {"rows": lines, **ends, "top_first": self.top_first}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """The reverse of `to_json`."""
        (r0, c0), (r1, c1) = data["start"], data["goal"]
        return cls(letters_of(data["rows"]) == ".", (r0, c0), (r1, c1), data["top_first"])


def letters_of(lines: list[str]) -> NDArray[np.str_]:
    """Lines of one length as an array of their characters."""
    return np.array(lines).view("U1").reshape(len(lines), -1)
