"""Declared knowledge of an environment, and the checks that observations agree with it."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from nogo.errors import ContradictionError, InputError
from nogo.mdp.arrays import Bools, Floats, Ints, kernel, offsets
from nogo.mdp.horizon import gather_rows, timed_successors
from nogo.spaces.grid import Grid
from nogo.spaces.grid_model import landings, viable_moves
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.settings import RunSettings

_FORM = "(successor, lowest reward, highest reward, terminated)"


class Support(NamedTuple):
    """The outcomes that each move can have, as CSR. An empty row declares nothing."""

    indptr: Ints
    successor: Ints
    lowest: Floats
    highest: Floats
    terminated: Bools

    @classmethod
    def empty(cls, moves: int) -> "Support":
        """No declaration."""
        none = Outcomes.empty(moves)
        return cls(none.indptr, none.successor, none.reward, none.reward, none.terminated)

    @classmethod
    def from_function(
        cls, outcomes: Callable[[int, int], Iterable[Any] | None], n: int, width: int
    ) -> "Support":
        """Ask ``outcomes(state, action)`` for every move."""
        lengths = np.zeros(n * width, np.int64)
        entries: list[tuple[float, ...]] = []
        for move in range(n * width):
            state, action = divmod(move, width)
            listed = outcomes(state, action)
            try:
                row = [tuple(map(float, entry)) for entry in ([] if listed is None else listed)]
                sound = all(s in range(n) and low <= high for s, low, high, _ in map(_whole, row))
            except (TypeError, ValueError, OverflowError):
                sound = False
            if not sound:
                raise InputError(
                    f"The support of state {state}, action {action} must list {_FORM}, with "
                    f"successors from 0 to {n - 1}. Successors alone do not bound a return."
                )
            lengths[move] = len(row)
            entries += row
        successor, low, high, ends = np.array(entries).reshape(-1, 4).T.copy()
        # A reward declared as 0.1 may be paid in single precision.
        low = np.minimum(low, low.astype(np.float32))
        high = np.maximum(high, high.astype(np.float32))
        return cls(offsets(lengths), successor.astype(np.int32), low, high, ends != 0)

    @classmethod
    def neighbours(cls, grid: Grid, width: int) -> "Support":
        """Declare that each action ends in a neighbouring cell, and that only the goal pays."""
        moves = viable_moves(grid)
        if width != moves.shape[1]:  # a wrapper offers other actions than the map's
            moves = moves.any(1, keepdims=True).repeat(width, 1)
        indptr, successor = landings(grid, moves, slips=True)
        arrives = successor == grid.state(grid.goal)
        return cls(indptr, successor, arrives.astype(float), arrives.astype(float), arrives)

    def unroll(self, width: int, steps: int) -> "Support":
        """Repeat the declaration at each step of a finite horizon."""
        moves = np.arange(self.indptr.size - 1).reshape(-1, width).repeat(steps, 0)
        indptr, entry = gather_rows(self.indptr, moves.ravel())
        successor, over = timed_successors(indptr, self.successor[entry], width, steps)
        paid = self.lowest[entry], self.highest[entry]
        return Support(indptr, successor, *paid, self.terminated[entry] | over)

    def digest(self) -> str | None:
        """Tells one declaration from another; None for no declaration."""
        if not self.successor.size:
            return None
        return hashlib.sha256(b"".join(part.tobytes() for part in self)).hexdigest()[:16]


def _whole(entry: tuple[float, ...]) -> tuple[float, ...]:
    return (int(entry[0]) if entry[0].is_integer() else -1, *entry[1:])


@kernel
def _first_undeclared(seen: Outcomes, support: Support) -> int:
    for m in range(seen.indptr.size - 1):
        for k in range(seen.indptr[m], seen.indptr[m + 1]):
            found = support.indptr[m] == support.indptr[m + 1]
            for j in range(support.indptr[m], support.indptr[m + 1]):
                found |= (
                    support.successor[j] == seen.successor[k]
                    and support.terminated[j] == seen.terminated[k]
                    and support.lowest[j] <= seen.reward[k] <= support.highest[j]
                )
            if not found:
                return k
    return -1


def _outcome(counts: Counts, k: int) -> str:
    seen = counts.outcomes
    end = ", terminated" if seen.terminated[k] else ""
    return f"state {counts.name(seen.successor[k])} (reward {seen.reward[k]:g}{end})"


def _contradiction(counts: Counts, k: int, text: str) -> ContradictionError:
    state, action = divmod(int(counts.move_of_outcome[k]), counts.viable.shape[1])
    return ContradictionError(
        f"State {counts.name(state)}, action {action} led to {_outcome(counts, k)}{text}"
    )


def check_returns(counts: Counts, settings: RunSettings, lower: Floats, upper: Floats) -> None:
    """Refuse an outcome whose return lies outside the range for every V in [lower, upper]."""
    if settings.return_range is None:
        return
    seen, (low, high) = counts.outcomes, settings.return_range
    going = settings.gamma * ~seen.terminated
    least = seen.reward + going * lower[seen.successor]
    most = seen.reward + going * upper[seen.successor]
    slack = 1e-9 * max(abs(low), abs(high))
    for outside, size, returns in (
        (least > high + slack, "at least", least),
        (most < low - slack, "at most", most),
    ):
        if outside.any():
            k = int(outside.argmax())
            hint = ""
            if counts.no_legal_move[seen.successor[k]] and not seen.terminated[k]:
                floor = seen.reward[k] / (1 - settings.effective_gamma)
                hint = f" The expert has no move there, which counts as low: take low ≤ {floor:g}."
            raise _contradiction(
                counts,
                k,
                f", a return of {size} {returns[k]:g}, outside return_range "
                f"({low:g}, {high:g}). Widen the range.{hint}",
            )


def check_declarations(counts: Counts, settings: RunSettings, support: Support) -> None:
    """Raise `ContradictionError` for an observation that was declared impossible."""
    if settings.deterministic and not counts.looks_deterministic:
        k = int(counts.outcomes.indptr[np.argmax(np.diff(counts.outcomes.indptr) > 1)])
        timed = counts.outcomes.successor[k] == counts.outcomes.successor[k + 1]
        cure = (
            "If a reward depends on the time taken, make it constant or give a finite_horizon. "
            "If a wrapper makes it drift, remove that. If it is random, drop that declaration."
            if timed
            else "If the move is random, drop that declaration. If the environment resets itself, "
            "remove the automatic reset."
        )
        raise _contradiction(
            counts,
            k,
            f" and also to {_outcome(counts, k + 1)}, but the environment was declared "
            f"deterministic. {cure}",
        )
    if support.successor.size and (k := _first_undeclared(counts.outcomes, support)) >= 0:
        raise _contradiction(
            counts, k, ", which is outside its declared support. Add it, or declare no support."
        )
    if settings.return_range is not None:
        low, high = (np.full(counts.visited.size, end) for end in settings.return_range)
        check_returns(counts, settings, low, high)
