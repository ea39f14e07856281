"""Pool the samples of each kind of move, bound its law, and test that its moves are alike.

At all times the likelihood of the true law stays above δ times that of a Bayesian mixture. That
puts the law in a Kullback-Leibler ball about the frequencies. docs/proof.md has the proof.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from nogo.errors import ContradictionError
from nogo.mdp.arrays import Array, Floats, Ints, kernel, offsets, row_of_entries
from nogo.mdp.horizon import gather_rows
from nogo.tabular.inference import budgets
from nogo.tabular.inference.counts import Counts, Outcomes
from nogo.tabular.inference.kinds import Kinds
from nogo.tabular.inference.settings import RunSettings

FALSE_ALARM = 1e-3  # the chance that a true declaration is ever refused
_REGIONS = 8  # each size of block of states that is tested is this many times the last
_FOR_THE_TEST = 0.1  # of the samples are spread over all moves, whatever their kind needs


def _log_likeliest(hits: Floats, starts: Ints) -> Floats:
    """For each run of counts, the log-likelihood of its own frequencies."""
    n = np.add.reduceat(hits, starts[:-1])
    return np.asarray(np.add.reduceat(xlogy(hits, hits), starts[:-1]) - xlogy(n, n))


def log_mixture(hits: Floats, starts: Ints) -> Floats:
    """For each run of counts, at most the log-likelihood of a mixture of laws.

    Half of it is Jeffreys' prior. The rest is on the laws in which one outcome has any chance and
    the others have equal ones, as slips often do. Of those only the likeliest outcome's is counted.
    """
    at, size = starts[:-1], np.diff(starts)
    n, most = np.add.reduceat(hits, at), np.maximum.reduceat(hits, at)
    free = np.add.reduceat(gammaln(hits + 0.5) - gammaln(0.5), at)
    free += gammaln(size / 2) - gammaln(n + size / 2)
    even = betaln(most + 0.5, n - most + 0.5) - np.log(np.pi * size)
    even -= (n - most) * np.log(np.maximum(size - 1, 1))
    return np.where(size > 1, np.logaddexp(free, even) - np.log(2), 0.0)


@kernel
def _own_hits(seen: Outcomes, kinds: Kinds) -> Floats:
    """Count each declared outcome. A reward may have been paid in single precision."""
    hits = np.zeros(kinds.chance.size)
    for m in range(kinds.of_move.size):
        for k in range(seen.indptr[m], seen.indptr[m + 1]):
            for j in range(kinds.indptr[m], kinds.indptr[m + 1]):
                is_same = kinds.successor[j] == seen.successor[k]
                is_same &= np.float32(kinds.reward[j]) == np.float32(seen.reward[k])
                if is_same and kinds.terminated[j] == seen.terminated[k]:
                    hits[j] += seen.hits[k]
                    break
    return hits


@dataclass(frozen=True, eq=False)
class Pooled:
    """A run's ``own`` counts under a declaration of ``kinds``."""

    own: Counts
    kinds: Kinds
    settings: RunSettings

    @cached_property
    def _entry_hits(self) -> Floats:
        return _own_hits(self.own.outcomes, self.kinds)

    @cached_property
    def hits(self) -> Floats:
        """For each chance, its samples. The only outcome of a kind needs none, and has one."""
        sizes = np.diff(self.kinds.starts)
        hits = np.bincount(self.kinds.chance, self._entry_hits, self.kinds.starts[-1])
        return np.asarray(np.maximum(hits, np.repeat(sizes == 1, sizes)), float)

    @cached_property
    def tries(self) -> Floats:
        """The samples of each kind."""
        return np.add.reduceat(self.hits, self.kinds.starts[:-1])

    @cached_property
    def budget(self) -> Floats:
        """For each kind, the most that its samples times the divergence from its law can be."""
        starts = self.kinds.starts
        random = max(int((np.diff(starts) > 1).sum()), 1)
        regret = _log_likeliest(self.hits, starts) - log_mixture(self.hits, starts)
        return np.asarray(np.log(random / (budgets.JOINT * self.settings.delta)) + regret)

    @cached_property
    def of_move(self) -> Ints:
        """(S·A,): the kind of each viable move that has one; else -1."""
        return np.where(self.own.viable.ravel(), self.kinds.of_move, -1)

    @cached_property
    def listed(self) -> tuple[Outcomes, Ints]:
        """Each move's outcomes with its kind's counts or its own; and their chances, or -1."""
        kinds, seen, has_kind = self.kinds, self.own.outcomes, self.of_move >= 0
        move = np.append(row_of_entries(kinds.indptr), self.own.move_of_outcome)
        chance = np.append(kinds.chance, np.full(seen.hits.size, -1))
        kept = np.flatnonzero(has_kind[move] == (chance >= 0))
        kept = kept[np.argsort(move[kept], kind="stable")]
        hits = self.hits[kinds.chance].astype(np.int64)
        parts = zip((kinds.successor, kinds.reward, kinds.terminated, hits), seen[1:], strict=True)
        indptr = offsets(np.bincount(move[kept], minlength=has_kind.size))
        return Outcomes(indptr, *(np.append(*pair)[kept] for pair in parts)), chance[kept]

    @cached_property
    def counts(self) -> Counts:
        """The counts in which each move has the samples of its kind."""
        table = self.listed[0]
        is_seen = table.hits > 0
        indptr = np.append(0, np.cumsum(is_seen))[table.indptr]
        parts: list[Array] = [part[is_seen] for part in table[1:]]
        return replace(self.own, outcomes=Outcomes(indptr, *parts))

    @cached_property
    def stand_in(self) -> Ints:
        """(S·A,): one move that stands for all of each move's kind."""
        moves, first = np.arange(self.of_move.size), np.full(self.tries.size + 1, self.of_move.size)
        np.minimum.at(first, self.of_move, moves)
        return np.where(self.of_move >= 0, first[self.of_move], moves)

    def spread(self, need: Floats) -> Floats:
        """(S, A): share the most that any move of a kind needs evenly among them, which tests it.

        A move that may lead to a state that was never visited is also tried until it has.
        """
        counts, most = self.counts, np.zeros(self.tries.size)
        moves = np.flatnonzero((self.of_move >= 0) & self.own.visited.repeat(need.shape[1]))
        kind, need = self.of_move[moves], need.copy()
        np.maximum.at(most, kind, need.flat[moves])
        need.flat[moves] = most[kind] / np.bincount(kind)[kind]
        need.flat[moves] += _FOR_THE_TEST * most.sum() / max(moves.size, 1)
        is_new = ~(
            counts.outcomes.terminated
            | (counts.visited | counts.past_time_limit)[counts.outcomes.successor]
        )
        chance = counts.by_move(counts.frequency * is_new) * self.own.visited[:, None]
        return np.maximum(need, (chance > 0) / np.where(chance > 0, chance, 1))

    def _groupings(self) -> list[Ints]:
        """Return ways to group the moves: alone, by action, by step and by blocks of states."""
        moves, width = np.arange(self.of_move.size), self.own.viable.shape[1]
        sizes = width * _REGIONS ** np.arange(np.log(len(self.own.viable)) / np.log(_REGIONS))
        steps = [moves // width % steps for steps in [self.settings.finite_horizon] if steps]
        return [moves, moves % width, *steps, *(moves // int(size) for size in sizes)]

    def check(self) -> None:
        """Raise `ContradictionError` if some moves differ from the rest of their kind.

        The mixtures of a group and of the rest, over the likelihood of one law for both, are at
        most a martingale. So they pass the bar with a chance below `FALSE_ALARM`, at any time.
        """
        kinds, moves = self.kinds, np.flatnonzero(self.kinds.of_move >= 0)
        move, groupings = row_of_entries(kinds.indptr), self._groupings()
        likeliest, group_of = _log_likeliest(self.hits, kinds.starts), 0 * kinds.of_move
        for groups in groupings if moves.size else []:
            keys = groups[moves] * likeliest.size + kinds.of_move[moves]
            _, first, group_of[moves] = np.unique(keys, True, True)
            starts, chance = gather_rows(kinds.starts, kind := kinds.of_move[moves[first]])
            at = starts[group_of[move]] + kinds.chance - kinds.starts[kinds.of_move[move]]
            own: Array = np.bincount(at, self._entry_hits, starts[-1])
            rest = self.hits[chance] - own
            evidence = log_mixture(own, starts) + log_mixture(rest, starts) - likeliest[kind]
            if evidence.max() > np.log(len(groupings) * first.size / FALSE_ALARM):
                part = slice(*starts[(worst := int(evidence.argmax())) :][:2])
                raise self._refusal(moves[group_of[moves] == worst], own[part], rest[part])

    def _refusal(self, moves: Ints, own: Floats, rest: Floats) -> ContradictionError:
        kinds, name = self.kinds, self.own.name
        move = moves[self.own.move_counts.flat[moves].argmax()]
        state, action = divmod(int(move), self.own.viable.shape[1])
        k = int(np.abs(own / own.sum() - rest / rest.sum()).argmax())
        entries = np.arange(*kinds.indptr[move : move + 2])
        at = entries[kinds.chance[entries] == kinds.starts[kinds.of_move[move]] + k][0]
        timed = " If they depend on the step, pass share_steps=False." * bool(
            self.settings.finite_horizon
        )
        others = f", with {moves.size - 1:,} more moves," * (moves.size > 1)
        return ContradictionError(
            f"State {name(state)}, action {action}{others} differs from the rest of its kind. The "
            f"outcome that leads to state {name(int(kinds.successor[at]))} came in "
            f"{own[k] / own.sum():.0%} of {own.sum():,.0f} samples, and in "
            f"{rest[k] / rest.sum():.0%} of the others' {rest.sum():,.0f}. Give such moves a "
            f"kind of their own, check the order of their outcomes, or declare no kinds.{timed}"
        )
