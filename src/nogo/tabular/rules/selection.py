"""Search for the rules of minimum description length, as `description` defines that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nogo.mdp.arrays import Ints
from nogo.tabular.rules import scan
from nogo.tabular.rules.description import Candidate, Description
from nogo.tabular.rules.families import Family
from nogo.tabular.rules.moves import Behaviour, Moves

_RESOLUTION = 1e-6  # nats, below which a saving is only rounding
_LEAST_PRICE = 1.0  # nats of a mistake while searching, even where most states have one
_SEARCHED_POINTS, _LEAST_STARTS = 2e7, 50  # over the starts of one round: about a second


def _candidates(
    description: Description, family: Family, rules: Sequence[Candidate]
) -> Iterator[Candidate]:
    """Yield the single values that could be rules, and the boxes that ascent reaches."""
    left = description.left(rules)
    price = max(math.log(description.choices / left.sum()), _LEAST_PRICE)
    gain, lapse = left[family.move], description.lapse[family.move]
    weights = scan.Weights(gain, lapse, price, description.tolerance)
    reached, seen = np.zeros(gain.size, bool), set[bytes]()
    most = max(int(_SEARCHED_POINTS / max(family.points.at.size, 1)), _LEAST_STARTS)
    for start, own, is_best in _starts(family, weights)[:most]:
        boxes = [(start, own)]
        if is_best or not reached[own[gain[own] > 0]].all():
            boxes.append(scan.improve(family.points, weights, start))
        for box, points in boxes:
            is_rule = np.count_nonzero(gain[points]) > description.tolerance * lapse[points].sum()
            if is_rule and box.tobytes() not in seen:
                seen.add(box.tobytes())
                reached[points] |= box is not start
                yield description.candidate(family, box, points)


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
    description = Description(moves, expert)
    families = Family(moves, is_entering=True), Family(moves, is_entering=False)
    rules, pool, saved = list[Candidate](), list[Candidate](), 0.0
    while True:
        # What the rules leave is searched afresh, and what the last one explains: a rule for either
        # may replace several.
        for kept in (rules, rules[:-1]) if rules[1:] else (rules,):
            for family in families if description.left(kept).any() else ():
                pool += _candidates(description, family, kept)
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
