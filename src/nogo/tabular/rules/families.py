"""The two families of rules, "never enter" and "never take", as boxes of factor values."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nogo.mdp.arrays import Bools, Ints
from nogo.tabular.rules import scan
from nogo.tabular.rules.factors import ACTION, STATE, STEP, Column, Factors
from nogo.tabular.rules.moves import Moves, row_numbers
from nogo.tabular.rules.places import GAINS_FOR_A_LAPSE

# The prior on rules, in nats. A trained policy's mistakes come in clusters, which a box with
# several factors or with ranges can be drawn round. So those need more gains than one value does.
RULE_COST = 1.4  # any rule of a new form
ACTION_COST = 2.0  # further, for one on an action: a policy's habits are about actions
FACTOR_COST = 5.0  # each factor of the state after the first
RANGE_COST = 4.0  # ranges in place of single values, besides their lengths
_PAIRED = 8  # the most factors whose pairs are all tried as starts of the search


@dataclass(frozen=True, eq=False)
class Family:
    """Rules on where moves lead, or on the states and actions that they are made with."""

    moves: Moves
    is_entering: bool

    def _table(self, states: Ints, steps: Ints, actions: Ints | None = None) -> Factors:
        """Return the codes of these rows, as states at these steps. A row of -1 has none."""
        factors, (_, horizon) = self.moves.state_factors, self.moves.states
        table = Factors(factors.columns, factors.codes[states // (horizon or 1)])
        if horizon:
            table = table.with_column(Column(STEP, range(horizon + 1), True), steps)
        numbering = self.moves.actions
        for part, digits in enumerate(
            () if actions is None else np.unravel_index(actions, numbering.sizes)
        ):
            name, start = ACTION + f"[{part}]" * (len(numbering.sizes) > 1), numbering.starts[part]
            size = numbering.sizes[part]
            table = table.with_column(
                Column(name, range(start, start + size), not factors.actions), digits
            )
        table.codes[states < 0] = -1
        return table

    def _origin(self, move: Ints) -> Factors:
        state, action = np.divmod(move, self.moves.actions.size)
        step = state % self.moves.states.period
        return self._table(state, step, None if self.is_entering else action)

    def _locate(self, move: Ints, outcome: Ints | int = 0) -> Factors:
        """Return what rules of this family see of these moves, or of one likely outcome each."""
        if not self.is_entering:
            return self._origin(move)
        arrivals = self.moves.arrivals.reshape(len(self.moves.arrivals), -1)
        step = move // self.moves.actions.size % self.moves.states.period
        return self._table(arrivals[outcome, move], step + 1)

    def _outcomes(self, chosen: Bools) -> tuple[Ints, Ints]:
        """Return these moves, once for each likely outcome if that matters, and the outcomes."""
        likely = self.moves.arrivals >= 0 if self.is_entering else np.ones((1, 1, 1), bool)
        outcome, move = np.divmod(np.flatnonzero(likely & chosen), chosen.size)
        return move, outcome

    def _instead(self, move: Ints) -> Ints:
        """Return the codes of what the expert did in place of these moves, or else stayed in."""
        state = move // self.moves.actions.size
        shown = self.moves.shown[state]
        codes = self._locate(state * self.moves.actions.size + shown.argmax(1)).codes
        unknown = self._origin(move).codes if self.is_entering else -1
        return np.where(shown.any(1, keepdims=True), codes, unknown)

    @cached_property
    def _listed(self) -> tuple[Ints, Ints]:
        return self._outcomes(self.moves.gains | self.moves.shown)

    @property
    def move(self) -> Ints:
        """(P,): the move of each point."""
        return self._listed[0]

    @cached_property
    def table(self) -> Factors:
        """The points' factors."""
        return self._locate(*self._listed)

    @cached_property
    def points(self) -> scan.Points:
        """The gains and the expert's moves, for the scan."""
        columns, names, at = self.table.columns, self.table.names, self.table.codes
        reference = self._origin(self.move).codes if self.is_entering else np.full_like(at, -1)
        is_gain = self.moves.gains.flat[self.move]
        reference[is_gain] = self._instead(self.move[is_gain])
        factor = np.array([names.index(column.name) for column in columns])
        sizes = np.array([len(column.values) for column in columns])
        is_ordered = np.array([column.is_ordered for column in columns])
        cost = np.bincount(factor, np.log(sizes)).astype(float) + FACTOR_COST
        return scan.Points.of(at, reference, sizes, is_ordered, factor, cost)

    @cached_property
    def _is_action(self) -> Bools:
        """(F,): the columns of the action, which come last."""
        parts = 0 if self.is_entering else len(self.moves.actions.sizes)
        return np.arange(len(self.table.columns))[::-1] < parts

    def n_factors(self, named: Bools | bool = True) -> int:
        """Return how many factors of the state some columns belong to."""
        return np.unique(self.points.factor[named & ~self._is_action]).size

    def costs(self, box: Ints) -> tuple[float, float]:
        """Return the nats that name a box's form (its family and factors), and its values."""
        named, points = box[0] >= 0, self.points
        factors = self.n_factors(named)
        form = RULE_COST + ACTION_COST * (not self.is_entering) + FACTOR_COST * max(factors - 1, 0)
        values, lengths = float(np.log(points.sizes[named]).sum()), (box[1] - box[0] + 1)[named]
        if lengths.max() > 1:
            values += RANGE_COST + sum(map(scan.length_cost, lengths.tolist()))
        return form + math.log(math.comb(self.n_factors(), factors)), values

    @cached_property
    def groupings(self) -> list[tuple[Bools, Ints, Bools]]:
        """Some sets of columns, each point's group by their values, and whether it counts there."""
        names, points = self.table.names, self.points
        factors = np.unique(points.factor[~self._is_action]).tolist()
        parts = [f for f in factors if not names[f].startswith(f"{STATE} ") and names[f] != STATE]
        subsets = [(), *itertools.combinations(factors, 1), tuple(parts)]
        subsets += itertools.combinations(parts, 2) if len(parts) <= _PAIRED else []
        groupings = []
        for subset in dict.fromkeys(subsets):
            if (named := np.isin(points.factor, subset) | self._is_action).any():
                at = points.at[:, named]
                counts = (at != points.reference[:, named]).any(1) & (at >= 0).all(1)
                groupings.append((named, row_numbers(at), counts))
        return groupings

    def _depth(self, box: Ints, codes: Ints) -> Ints:
        """Return how far codes are from the nearest way out of a box; below 0 outside it."""
        named = np.flatnonzero(box[0, : codes.shape[1]] >= 0)
        own, (low, high), sizes = codes[:, named], box[:, named], self.points.sizes[named]
        below = np.where((low > 0) | (own < 0), own - low, sizes)
        above = np.where(high < sizes - 1, high - own, sizes)
        return np.asarray(np.minimum(below, above).min(1, initial=np.iinfo(np.int32).max))

    def deeper_gains(self, box: Ints) -> Ints:
        """Return the points that gain by staying deeper in a region than the expert does.

        There are none if the expert often goes deeper itself.
        """
        if not self.is_entering or (box[0] == box[1]).all():
            return self.move[:0]
        near = scan.in_range(self.points, box, int(np.argmax(box[0] >= 0)))
        depth, before = (
            self._depth(box, codes[near]) for codes in (self.points.at, self.points.reference)
        )
        deeper = near[(before >= 0) & (depth > before)]
        is_own = self.moves.shown.flat[self.move[deeper]]
        return deeper[~is_own & ((~is_own).sum() > GAINS_FOR_A_LAPSE * is_own.sum())]

    def covered(self, box: Ints) -> Ints:
        """Return the numbers of all the moves that a box forbids.

        From inside a region, those are the moves to another of its places that the expert does not
        make, and the gains that end deeper in it than the expert's move.
        """
        moves, width = self.moves, len(self.moves.state_factors.columns)
        # Only the moves from or to the states that fit are looked at, which are mostly few.
        fits = (self._depth(box, moves.state_factors.codes) >= 0).repeat(moves.states.period)
        near = np.append(fits, False)[moves.arrivals].any(0) if self.is_entering else fits[:, None]
        move, outcome = self._outcomes(np.broadcast_to(near, moves.gains.shape))
        at = self._locate(move, outcome).codes
        depth = self._depth(box, at)
        move, at, depth = (own[depth >= 0] for own in (move, at, depth))
        if not self.is_entering:
            return move
        origin = self._origin(move).codes
        goes_on = ((origin != at) & (box[0] >= 0))[:, :width].any(1) & ~moves.shown.flat[move]
        lingers = moves.gains.flat[move] & (depth > self._depth(box, self._instead(move)))
        return np.unique(move[(self._depth(box, origin) < 0) | goes_on | lingers])
