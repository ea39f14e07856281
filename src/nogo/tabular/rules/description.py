"""The length of a description of the gains: a few rules, and the others as mistakes.

The expert could have made N mistakes, and made M if no rule is given credit. To list those takes
M·ln N - ln M! nats, so each costs about ln(N/M): the rarer they are, the more. A rule takes the
nats that name it. It removes the gains that it covers from the list, and adds the expert's own
moves that break it, its *lapses*. Rules are added while the total falls.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import gammaln

from nogo.mdp.arrays import Array, Bools, Floats, Ints, offsets
from nogo.tabular.rules.families import Family
from nogo.tabular.rules.moves import Behaviour, Moves
from nogo.tabular.rules.places import GAINS_FOR_A_LAPSE

_NO_LAPSES = 1e6  # so many gains for each lapse, for an expert that is declared optimal
STATES_FOR_A_FACTOR = 2  # with gains, for each that a rule names; an action takes one more
_EXACT_FROM = 3  # states with gains, since two mistakes are often neighbours
WRONG_ACTIONS = 3  # the most that are plausible mistakes in one state, however many there are


class Candidate(NamedTuple):
    """A family's box, the gains that it explains, its lapses by weight, and the nats to name it."""

    family: Family
    box: Ints
    gains: Ints
    lapses: float
    form_cost: float
    value_cost: float

    @property
    def form(self) -> str:
        """The family and the factors. Rules of one form share the cost of naming it."""
        return f"{self.family.is_entering} {np.flatnonzero(self.box[0] >= 0).tolist()}"


def _list_cost(count: Array | float, choices: float) -> Array:
    """Return the nats that give the number M, under the prior 1/((M + 1)(M + 2)), and M choices."""
    return np.asarray(
        np.log((count + 1) * (count + 2)) + count * np.log(choices) - gammaln(count + 1)
    )


def _further_cost(form_cost: ArrayLike, value_cost: ArrayLike, earlier: ArrayLike) -> Floats:
    """Return the nats for a rule after ``earlier`` of its form, whose number has that prior too."""
    again = np.log1p(2 / np.maximum(earlier, 1))
    return np.asarray(value_cost + np.where(earlier, again, form_cost))


def _votes(moves: Moves, stuck: Bools) -> Floats:
    """(S,): the states' votes, of which all the gains on the way into one dead loop share one."""
    state, action = np.nonzero(moves.shown & stuck[:, None] & (moves.arrivals[0] >= 0))
    links = np.ones(state.size), (state, moves.arrivals[0, state, action])
    graph = sparse.coo_array(links, (stuck.size,) * 2)
    _, loop = csgraph.connected_components(graph, directed=False)
    shared = np.bincount(loop, moves.votes * moves.gains.any(1))
    return np.asarray(moves.votes / np.maximum(shared, 1)[loop])


def _weights(moves: Moves, votes: Floats) -> Floats:
    """Return how many mistakes each gain is, if no rule explains it.

    A state's gains are one mistake. So may be the gains into one state, if the expert only
    underrates it: n of them count as √n, between that and n separate ones.
    """
    weight = (moves.gains * (votes / np.maximum(moves.gains.sum(1), 1))[:, None]).ravel()
    target = moves.arrivals[0].ravel() + 1
    return np.asarray(weight / np.sqrt(np.maximum(np.bincount(target, weight), 1))[target])


class Description:
    """The lengths of descriptions of one set of moves."""

    def __init__(self, moves: Moves, expert: Behaviour | None) -> None:
        self.moves, self.tolerance = moves, GAINS_FOR_A_LAPSE if expert else _NO_LAPSES
        self.choices = float(moves.votes.sum()) * np.clip(moves.actions.size - 1, 1, WRONG_ACTIONS)
        self.votes = _votes(moves, expert.stuck) if expert and expert.stuck.any() else moves.votes
        self.weight = _weights(moves, self.votes)
        # A lapse on a busy route would have been punished often, so it is likelier a way through.
        traffic = np.maximum(expert.traffic, 1)[:, None] if expert else 1.0
        self.lapse: Floats = (moves.shown * traffic).astype(float).ravel()

    def candidate(self, family: Family, box: Ints, points: Ints) -> Candidate:
        """Return a box as a rule, from the points that count for it."""
        move = np.unique(family.move[np.append(points, family.deeper_gains(box))])
        gains, lapses = move[self.moves.gains.flat[move]], float(self.lapse[move].sum())
        return Candidate(family, box, gains, lapses, *family.costs(box))

    def left(self, rules: Sequence[Candidate]) -> Floats:
        """Return the weights of the gains that these rules leave unexplained."""
        weight = self.weight.copy()
        for rule in rules:
            weight[rule.gains] = 0
        return weight

    def n_states(self, rule: Candidate) -> int:
        """Return in how many states a rule has gains."""
        return round(self.votes[np.unique(rule.gains // self.moves.actions.size)].sum())

    def is_repeated(self, rule: Candidate) -> bool:
        """Whether a rule has gains in enough states to be more than a box round a few mistakes."""
        factors = max(rule.family.n_factors(rule.box[0] >= 0), 1)
        return self.n_states(rule) >= STATES_FOR_A_FACTOR * factors + (not rule.family.is_entering)

    def best_subset(self, pool: list[Candidate]) -> tuple[list[Candidate], float]:
        """Add the best of the pool again and again. Return the first that save most, and the nats.

        It looks past a loss, since later rules of the same form, and the last mistakes, save more.
        """
        gains, members = np.unique(
            np.concatenate([rule.gains for rule in pool]), return_inverse=True
        )
        ends = offsets(np.array([rule.gains.size for rule in pool]))
        explains = sparse.csr_array((np.ones(members.size), members, ends), (len(pool), gains.size))
        weight, mistakes = self.weight[gains], self.weight.sum()
        lapses = np.array([rule.lapses for rule in pool])
        form = np.unique([rule.form for rule in pool], return_inverse=True)[1]
        costs, earlier = np.array([(rule.form_cost, rule.value_cost) for rule in pool]).T, 0 * form
        added, totals = list[Candidate](), [0.0]
        while (is_open := explains @ (weight > 0) > self.tolerance * lapses).any():
            after = np.maximum(mistakes - (explains @ weight - lapses) * is_open, 0)
            saving = _list_cost(mistakes, self.choices) - _list_cost(after, self.choices)
            saving -= _further_cost(costs[0], costs[1], earlier)
            best = int(np.where(is_open, saving, -np.inf).argmax())
            added.append(pool[best])
            totals.append(totals[-1] + saving[best])
            weight[members[ends[best] : ends[best + 1]]], mistakes = 0, after[best]
            earlier += form == form[best]
        return added[: int(np.argmax(totals))], max(totals)

    def savings(self, rules: Sequence[Candidate]) -> Floats:
        """Return the nats by which the description would grow without each rule."""
        times, forms = np.zeros(self.weight.size, int), Counter(rule.form for rule in rules)
        for rule in rules:
            times[rule.gains] += 1
        mistakes = self.weight[times == 0].sum() + sum(rule.lapses for rule in rules)
        own = [self.weight[r.gains[times[r.gains] == 1]].sum() - r.lapses for r in rules]
        now, without = (_list_cost(mistakes + more, self.choices) for more in (0, np.array(own)))
        costs = [
            _further_cost(rule.form_cost, rule.value_cost, forms[rule.form] - 1) for rule in rules
        ]
        return np.asarray(without - now - costs)

    def only_rule(self, pool: list[Candidate]) -> list[Candidate]:
        """Return the shortest rule that leaves no mistake at all, if there is one.

        The expert then looks exact, so that the priors against clusters of mistakes do not apply.
        """
        whole = [rule for rule in pool if rule.gains.size == np.count_nonzero(self.weight)]
        whole = [rule for rule in whole if not rule.lapses and self.n_states(rule) >= _EXACT_FROM]
        return sorted(whole, key=lambda rule: rule.form_cost + rule.value_cost)[:1]
