"""Everything a run has observed, as counts, and the estimates of equation 5."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nogo import limits
from nogo.mdp.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    Rows,
    kernel,
    offsets,
    pad_rows,
    pick,
    row_argmax,
    row_of_entries,
)
from nogo.mdp.checks import normalise_rows
from nogo.mdp.model import MDP, UncheckedMDP
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.inference.settings import RunSettings

_FREQUENT = 0.25  # of a move's samples: one of three equal outcomes is, and a slip is not


class Outcomes(NamedTuple):
    """For each move, its distinct (successor, reward, terminated) with their counts, as CSR."""

    indptr: Ints
    successor: Ints
    reward: Floats
    terminated: Bools
    hits: Ints

    @classmethod
    def empty(cls, moves: int) -> "Outcomes":
        """The table before any step."""
        columns = (np.zeros(0, kind) for kind in (np.int32, np.float64, bool, np.int64))
        return cls(np.zeros(moves + 1, np.int64), *columns)

    def grow(self, moves: int) -> "Outcomes":
        """Add empty rows for further moves."""
        return self._replace(indptr=pad_rows(self.indptr, moves + 1, self.indptr[-1]))


@kernel
def _tally(table: Outcomes, move: Ints, successor: Ints, reward: Floats, ended: Bools) -> Bools:
    """Count the known outcomes in place, and mark the steps that show a new one."""
    fresh = np.ones(move.size, np.bool_)
    for i, m in enumerate(move):
        for k in range(table.indptr[m], table.indptr[m + 1]):
            same = table.successor[k] == successor[i] and table.reward[k] == reward[i]
            if same and table.terminated[k] == ended[i]:
                table.hits[k] += 1
                fresh[i] = False
                break
    return fresh


def count_outcomes(
    table: Outcomes, steps: Trajectories, width: int, name: Callable[[int], str] = str
) -> Outcomes:
    """A new table with ``steps`` counted in."""
    table, move = table._replace(hits=table.hits.copy()), steps.observation * width + steps.action
    new: list[Array] = [move, steps.successor.astype(np.int32), steps.reward, steps.terminated]
    fresh = np.flatnonzero(_tally(table, *new))
    if not fresh.size:
        return table
    fresh = fresh[np.lexsort([part[fresh] for part in new[::-1]])]
    differs = np.any([part[fresh[1:]] != part[fresh[:-1]] for part in new], axis=0)
    first = np.flatnonzero(np.append(True, differs))
    move, *new = (part[fresh[first]] for part in new)
    new.append(np.diff(np.append(first, fresh.size)))
    lengths = np.diff(table.indptr) + np.bincount(move, minlength=table.indptr.size - 1)
    state, action = divmod(int(lengths.argmax()), width)
    limits.check(
        f"Distinct outcomes of state {name(state)}, action {action}",
        int(lengths.max()),
        limits.OUTCOMES_OF_A_MOVE,
        "If its reward is continuous, round it in a wrapper.",
    )
    at = table.indptr[move + 1]
    merged = (np.insert(a, at, b) for a, b in zip(table[1:], new, strict=True))
    return Outcomes(offsets(lengths), *merged)


@dataclass(frozen=True, eq=False)
class Counts:
    """The observations of a run. Never changed in place, so a snapshot costs nothing.

    Attributes:
        outcomes: what each move led to.
        viable: bool (S, A), the moves known to exist.
        visited: bool (S,), the states in which an episode can act.
        starts: (S,), how often an episode began in each state.
        asked: (S,), how often the expert was asked in each state.
        answers: (S, A), how often it gives each answer.
        expert: (S, A), positive on the expert's moves. V is the optimal value within those.
        expert_masked: bool (S,), where the mask rules out all its answers. There ``expert`` has
            every viable move, so that the moves round the state do not look forbidden.
        truncated_at: (S,), the fewest steps at which an episode was truncated here; else 0.
        pool: the samples that ``outcomes`` are copies of, where steps share them.
        name: a state as its user knows it, for messages.
    """

    outcomes: Outcomes
    viable: Bools
    visited: Bools
    starts: Ints
    asked: Ints
    answers: Floats
    expert: Floats
    expert_masked: Bools
    truncated_at: Ints
    pool: Outcomes | None = None
    name: Callable[[int], str] = str

    @classmethod
    def empty(cls, n: int, width: int) -> Self:
        """Return the counts before any step."""
        return cls(
            Outcomes.empty(n * width),
            np.zeros((n, width), bool),
            np.zeros(n, bool),
            np.zeros(n, np.int64),
            np.zeros(n, np.int64),
            np.zeros((n, width)),
            np.zeros((n, width)),
            np.zeros(n, bool),
            np.zeros(n, np.int32),
        )

    def grow(self, n: int) -> Self:
        """Add further states, up to ``n``."""
        if n == len(self.viable):
            return self
        moves, own = n * self.viable.shape[1], vars(self)
        tables: dict[str, Any] = {
            f.name: pad_rows(own[f.name], n)
            for f in fields(self)
            if isinstance(own[f.name], np.ndarray)
        }
        pool = self.pool and self.pool.grow(moves)
        return replace(self, outcomes=self.outcomes.grow(moves), pool=pool, **tables)

    def fill_untried(self, hints: Outcomes) -> Self:
        """Return these counts, with logged outcomes for the moves that have no sample."""
        move, width = row_of_entries(hints.indptr), self.viable.shape[1]
        paid = {"reward": hints.reward, "terminated": hints.terminated}
        logged = Trajectories.of(move // width, hints.successor, action=move % width, **paid)
        extra, viable = logged[self.move_counts.ravel()[move] == 0], self.viable.copy()
        viable[extra.observation, extra.action] = True
        return replace(self, outcomes=count_outcomes(self.outcomes, extra, width), viable=viable)

    @cached_property
    def move_of_outcome(self) -> Ints:
        """For each entry of ``outcomes``, its move."""
        return row_of_entries(self.outcomes.indptr)

    def by_move(self, values: Floats | Ints) -> Floats:
        """(S, A): the sum of a value given for each entry of ``outcomes``."""
        sums = np.bincount(self.move_of_outcome, values, self.viable.size)
        return sums.astype(np.float64, copy=False).reshape(self.viable.shape)

    @cached_property
    def move_counts(self) -> Ints:
        """(S, A): N(s, a)."""
        return self.by_move(self.outcomes.hits).astype(np.int64)

    @cached_property
    def frequency(self) -> Floats:
        """For each entry of ``outcomes``, its frequency."""
        return np.asarray(self.outcomes.hits / self.move_counts.ravel()[self.move_of_outcome])

    @cached_property
    def likeliest(self) -> Ints:
        """(S·A,): each move's most frequent entry of ``outcomes``; -1 if it is untried."""
        return row_argmax(self.outcomes.indptr, self.frequency)

    @cached_property
    def arrivals(self) -> Ints:
        """(K, S, A): each move's likeliest successor, and its other frequent ones; else -1."""
        seen, move = self.outcomes, self.move_of_outcome
        others = (self.frequency >= _FREQUENT) & (seen.hits > 1)
        others &= seen.successor != seen.successor[self.likeliest[move]]
        move, successor = move[others], seen.successor[others]
        rank = 1 + np.arange(move.size) - np.searchsorted(move, move)
        table = np.full((rank.max(initial=0) + 1, self.viable.size), -1, np.int32)
        table[0], table[rank, move] = pick(seen.successor, self.likeliest, -1), successor
        return table.reshape(-1, *self.viable.shape)

    @cached_property
    def met(self) -> Ints:
        """The states that were acted in or reached."""
        is_met = np.asarray(self.viable.any(1))
        is_met[self.outcomes.successor] = True
        return np.flatnonzero(is_met)

    @cached_property
    def usual_reward(self) -> float:
        """r₀: the lower median, over the moves that mostly go on, of their usual reward."""
        usual = self.likeliest[self.likeliest >= 0]
        rewards = self.outcomes.reward[usual[~self.outcomes.terminated[usual]]]
        middle = (rewards.size - 1) // 2
        return float(np.partition(rewards, middle)[middle]) if rewards.size else 0.0

    @cached_property
    def looks_deterministic(self) -> bool:
        """Whether no move has shown two outcomes."""
        return bool(self.outcomes.hits.size == np.count_nonzero(self.move_counts))

    @cached_property
    def expert_moves(self) -> Bools:
        """(S, A): the moves that the expert really showed."""
        return (self.expert > 0) & ~self.expert_masked[:, None]

    @cached_property
    def non_expert_moves(self) -> Bools:
        """(S, A): the moves that need a verdict from evidence."""
        return np.asarray(self.viable & self.visited[:, None] & (self.expert == 0))

    @cached_property
    def past_time_limit(self) -> Bools:
        """(S,): the states that are reached only as the time runs out."""
        return (self.truncated_at > 0) & ~self.visited

    @cached_property
    def typical_reward(self) -> float:
        """The median size of the rewards that are not 0, over the distinct outcomes."""
        sizes = np.abs((self.pool or self.outcomes).reward)
        return float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0

    @cached_property
    def no_legal_move(self) -> Bools:
        """(S,): the states where the expert has no legal move."""
        return np.asarray((self.asked > 0) & ~self.expert.any(1))

    @property
    def answer_shares(self) -> Floats:
        """(S, A): the estimated expert policy of equation 5, on the expert's moves."""
        return normalise_rows(
            np.where(self.expert_masked[:, None], 1, self.answers) * (self.expert > 0)
        )

    def model(self, settings: RunSettings, outcomes: Outcomes | None = None) -> MDP:
        """The estimated MDP of equation 5, in which an untried move has an empty row.

        ``outcomes`` replaces the counts by another table, whose ``hits`` are probabilities.
        """
        table = self.outcomes if outcomes is None else outcomes
        share = self.frequency if outcomes is None else np.asarray(outcomes.hits, np.float64)
        move = self.move_of_outcome if outcomes is None else row_of_entries(table.indptr)
        rewards = np.bincount(move, share * table.reward, self.viable.size).astype(np.float64)
        return UncheckedMDP(
            Rows(table.indptr, table.successor, share),
            table.terminated,
            rewards.reshape(self.viable.shape),
            self.viable,
            self.starts / max(self.starts.sum(), 1),
            settings.gamma,
            settings.finite_horizon,
        )
