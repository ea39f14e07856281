"""The declaration that moves are of one kind: their i-th listed outcomes have the same chance."""

import hashlib
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, Ints, offsets, row_of_entries
from nogo.mdp.horizon import gather_rows, timed_successors
from nogo.spaces.grid import STEPS, Grid
from nogo.spaces.grid_model import viable_moves
from nogo.tabular.inference.support import Support

# For each of the square's eight symmetries, the step that each step becomes.
_IMAGES = np.array(
    [
        [STEPS.index((up * step[turn], right * step[1 - turn])) for step in STEPS]
        for turn in (0, 1)
        for up in (1, -1)
        for right in (1, -1)
    ]
)


class Kinds(NamedTuple):
    """The distinct outcomes of the moves that have a kind, as CSR.

    Attributes:
        of_move: (S·A,), each move's kind, or -1.
        starts: kind k has the chances that are numbered from ``starts[k]`` to the next start.
        chance: the number of each outcome's chance.
    """

    of_move: Ints
    starts: Ints
    indptr: Ints
    successor: Ints
    reward: Floats
    terminated: Bools
    chance: Ints

    @classmethod
    def _of(cls, labels: Ints, rank: Ints, support: Support, entries: Ints) -> "Kinds":
        """Keep these ``entries`` of the support, which have this ``rank`` in their kinds."""
        move = row_of_entries(support.indptr)[entries]
        sizes, of_move = np.bincount(move, minlength=labels.size), np.full(labels.size, -1)
        _, first, of_move[sizes > 0] = np.unique(labels[sizes > 0], True, True)
        starts = offsets(sizes[sizes > 0][first])
        # The support also allows each reward in single precision. The other is the declared one.
        low, high = support.lowest[entries], support.highest[entries]
        reward = np.where(low == low.astype(np.float32), high, low)
        outcomes = support.successor[entries], reward, support.terminated[entries]
        return cls(of_move, starts, offsets(sizes), *outcomes, starts[of_move[move]] + rank)

    @classmethod
    def from_function(
        cls, kind_of: Callable[[int, int], Hashable], support: Support, width: int
    ) -> "Kinds":
        """Ask ``kind_of(state, action)`` for every move.

        Where two listed outcomes are the same, a sample cannot tell them apart. They are then one
        outcome, and the moves in which the same ones coincide are a kind of their own.
        """
        labels, entries, rank = np.full(support.indptr.size - 1, -1), list[int](), list[int]()
        examples, numbers = dict[Hashable, tuple[str, int]](), dict[Hashable, int]()
        paid = support.lowest.astype(np.float32)  # samples are told apart in single precision
        parts = support.successor, paid, support.terminated
        listed = list(zip(*(part.tolist() for part in parts), strict=True))
        is_single = paid == support.highest.astype(np.float32)
        for move in range(labels.size):
            name = "state {}, action {}".format(*(pair := divmod(move, width)))
            if (kind := kind_of(*pair)) is None:
                continue
            own = listed[(first := support.indptr[move]) : support.indptr[move + 1]]
            try:
                other, size = examples.setdefault(kind, (name, len(own)))
            except TypeError:
                raise InputError(
                    f"The kind of {name} is {kind!r}. Give a number, a text or a tuple, or None."
                ) from None
            if not (own and is_single[first : first + len(own)].all()):
                cause = "a range of rewards. List each reward" if own else "no outcome. List each"
                raise InputError(
                    f"The support of {name}, of kind {kind!r}, has {cause} as an outcome of its "
                    "own, or give that move the kind None."
                )
            if size != len(own):
                raise InputError(
                    f"The support lists {size} outcomes for {other} and {len(own)} for {name}, "
                    f"though both are of kind {kind!r}. List the same outcomes in the same order, "
                    "even if some coincide, or give them different kinds."
                )
            pattern = tuple(map(own.index, own))
            labels[move] = numbers.setdefault((kind, pattern), len(numbers))
            entries += [first + at for at in dict.fromkeys(pattern)]
            rank += range(len(set(pattern)))
        if not numbers:
            raise InputError(
                "kinds gives None for every move. Give a kind for each (state, action), both by "
                "number, or leave it out."
            )
        return cls._of(labels, np.array(rank), support, np.array(entries))

    @classmethod
    def neighbours(cls, grid: Grid) -> "Kinds":
        """The moves that have the same free cells round them, up to rotation and reflection."""
        is_open, size = grid.neighbours >= 0, len(STEPS)
        around = is_open @ (1 << _IMAGES.T)  # (S, symmetries): a bit for each open step
        images = (_IMAGES.T << size) + around[:, None, :]
        state, action, step = np.nonzero(viable_moves(grid)[:, :, None] & is_open[:, None, :])
        symmetry = images.argmin(2)[state, action]
        before = around[state, symmetry] & ((1 << _IMAGES[symmetry, step]) - 1)
        rank = np.unpackbits(before.astype(np.uint8)[:, None], axis=1).sum(1, dtype=int)
        support = Support.neighbours(grid, size)
        return cls._of(images.min(2).ravel(), rank, support, np.arange(rank.size))

    def unroll(self, width: int, steps: int, *, is_shared: bool) -> "Kinds":
        """Repeat it at each step of a finite horizon but the last, where every outcome ends."""
        moves = np.arange(self.of_move.size).reshape(-1, width).repeat(steps, 0)
        step = np.arange(len(moves))[:, None] % steps
        moves = np.where((step < steps - 1) & (self.of_move[moves] >= 0), moves, -1)
        indptr, entry = gather_rows(self.indptr, moves.ravel())
        apart = np.broadcast_to(step * (not is_shared), moves.shape).ravel()
        sizes, moves = np.diff(self.starts), moves.ravel()
        return Kinds(
            np.where(moves >= 0, self.of_move[moves] + apart * sizes.size, -1),
            offsets(np.tile(sizes, 1 if is_shared else max(steps - 1, 1))),
            indptr,
            timed_successors(indptr, self.successor[entry], width, steps)[0],
            self.reward[entry],
            self.terminated[entry],
            self.chance[entry] + apart[row_of_entries(indptr)] * self.starts[-1],
        )

    def digest(self) -> str:
        """Tells one declaration from another."""
        return hashlib.sha256(b"".join(part.tobytes() for part in self)).hexdigest()[:16]
