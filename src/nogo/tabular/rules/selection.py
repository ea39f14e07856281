"""Choose rules by minimum description length: a few rules, and the other gains as mistakes.

The expert could have made N mistakes, and made M if no rule is given credit. To list those takes
M·ln N - ln M! nats, so each costs about ln(N/M): the rarer they are, the more. A rule takes the
nats that name it. It removes the gains that it covers from the list, and adds the expert's own
moves that break it, its *lapses*. Rules are added while the total falls.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import gammaln

from nogo.mdp.arrays import Array, Bools, Floats, Ints, offsets
from nogo.tabular.rules import scan
from nogo.tabular.rules.families import Behaviour, Family, Moves
from nogo.tabular.rules.places import GAINS_FOR_A_LAPSE

_RESOLUTION = 1e-6  # nats, below which a saving is only rounding
_NO_LAPSES = 1e6  # so many gains for each lapse, for an expert that is declared optimal
_LEAST_PRICE = 1.0  # nats of a mistake while searching, even where most states have one
_SEARCHED_POINTS, _LEAST_STARTS = 2e7, 50  # over the starts of one round: about a second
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
    loop = csgraph.connected_components(sparse.coo_array(links, (stuck.size,) * 2), directed=False)[
        1
    ]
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


class _Description:
    """The lengths of descriptions of one set of moves."""

    def __init__(self, moves: Moves, expert: Behaviour | None) -> None:
        self.moves, self.tolerance = moves, GAINS_FOR_A_LAPSE if expert else _NO_LAPSES
        self.choices = float(moves.votes.sum()) * np.clip(moves.actions.size - 1, 1, WRONG_ACTIONS)
        self.votes = _votes(moves, expert.stuck) if expert and expert.stuck.any() else moves.votes
        self.weight = _weights(moves, self.votes)
        # A lapse on a busy route would have been punished often, so it is likelier a way through.
        traffic = np.maximum(expert.traffic, 1)[:, None] if expert else 1.0
        self.lapse: Floats = (moves.shown * traffic).astype(float).ravel()

    def _candidate(self, family: Family, box: Ints, points: Ints) -> Candidate:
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
        more = _list_cost(mistakes + np.array(own), self.choices) - _list_cost(
            mistakes, self.choices
        )
        costs = [
            _further_cost(rule.form_cost, rule.value_cost, forms[rule.form] - 1) for rule in rules
        ]
        return np.asarray(more - costs)

    def only_rule(self, pool: list[Candidate]) -> list[Candidate]:
        """Return the shortest rule that leaves no mistake at all, if there is one.

        The expert then looks exact, so that the priors against clusters of mistakes do not apply.
        """
        whole = [rule for rule in pool if rule.gains.size == np.count_nonzero(self.weight)]
        whole = [rule for rule in whole if not rule.lapses and self.n_states(rule) >= _EXACT_FROM]
        return sorted(whole, key=lambda rule: rule.form_cost + rule.value_cost)[:1]

    def candidates(self, family: Family, rules: Sequence[Candidate]) -> Iterator[Candidate]:
        """Yield the single values that could be rules, and the boxes that ascent reaches."""
        left = self.left(rules)
        price = max(math.log(self.choices / left.sum()), _LEAST_PRICE)
        gain, lapse = left[family.move], self.lapse[family.move]
        weights = scan.Weights(gain, lapse, price, self.tolerance)
        reached, seen = np.zeros(gain.size, bool), set[bytes]()
        most = max(int(_SEARCHED_POINTS / max(family.points.at.size, 1)), _LEAST_STARTS)
        for start, own, is_best in _starts(family, weights)[:most]:
            boxes = [(start, own)]
            if is_best or not reached[own[gain[own] > 0]].all():
                boxes.append(scan.improve(family.points, weights, start))
            for box, points in boxes:
                is_rule = np.count_nonzero(gain[points]) > self.tolerance * lapse[points].sum()
                if is_rule and box.tobytes() not in seen:
                    seen.add(box.tobytes())
                    reached[points] |= box is not start
                    yield self._candidate(family, box, points)


def _starts(family: Family, weights: scan.Weights) -> list[tuple[Ints, Ints, bool]]:
    """Return boxes of single values with their points, and whether each is the best of its form.

    Those come first, and then the others by their promise.
    """
    starts = []
    for named, group, counts in family.groupings:
        gain, lapse, gains = (
            np.bincount(group, own * counts)
            for own in (weights.gain, weights.lapse, weights.gain > 0)
        )
        net = np.where(gains > 0, gains - weights.tolerance * lapse, -np.inf)
        if not np.isfinite(net).any():
            continue
        # A value with too many lapses may still lie in a good range, so the best one is kept.
        best = int(net.argmax())
        points = np.flatnonzero(counts & ((net > 0)[group] | (group == best)))
        points = points[np.argsort(group[points], kind="stable")]
        cost = sum(family.costs(np.tile(named - 1, (2, 1))))
        for own in np.split(points, np.flatnonzero(np.diff(group[points])) + 1):
            box = np.tile(np.where(named, family.points.at[own[0]], -1), (2, 1)).astype(np.int64)
            number = group[own[0]]
            starts.append(
                (number != best, cost - weights.price * (gain[number] - lapse[number]), box, own)
            )
    starts.sort(key=lambda start: start[:2])
    return [(box, own, not is_other) for is_other, _, box, own in starts]


def _shortest(moves: Moves, expert: Behaviour | None) -> list[tuple[Candidate, float]]:
    description = _Description(moves, expert)
    families = Family(moves, is_entering=True), Family(moves, is_entering=False)
    rules, pool, saved = list[Candidate](), list[Candidate](), 0.0
    while True:
        # What the rules leave is searched afresh, and what the last one explains: a rule for either
        # may replace several.
        for kept in (rules, rules[:-1]) if rules[1:] else (rules,):
            for family in families if description.left(kept).any() else ():
                pool += description.candidates(family, kept)
        repeated = list(filter(description.is_repeated, pool))
        better, saving = description.best_subset(repeated) if repeated else ([], 0.0)
        if saving <= saved + _RESOLUTION:
            break
        rules, saved = better, saving
    while (savings := description.savings(rules)).min(initial=0) < 0:
        del rules[savings.argmin()]
    rules = rules or description.only_rule(pool)
    return sorted(
        zip(rules, description.savings(rules).tolist(), strict=True), key=lambda pair: -pair[1]
    )


def select_rules(moves: Moves, expert: Behaviour | None) -> list[tuple[Candidate, float, Ints]]:
    """Return the rules that describe the gains in the fewest nats, with what each saves and covers.

    With no ``expert``, it is one that never breaks a rule. Otherwise some of the rules' gains may
    prove to be no evidence, and then the rules are chosen again without those.
    """
    whole = {kind: Family(moves, kind) for kind in (True, False)}
    while True:
        chosen = _shortest(moves, expert)
        found = [
            (rule, nats, whole[rule.family.is_entering].covered(rule.box)) for rule, nats in chosen
        ]
        banned = np.zeros_like(moves.gains)
        for *_, covered in found:
            banned.flat[covered] = True
        mistakes = moves.gains & ~banned
        if not found or expert is None:
            return found
        gains = mistakes | (moves.gains & expert.telling_gains(mistakes, banned))
        if (gains == moves.gains).all():
            return found
        moves = replace(moves, gains=gains)
