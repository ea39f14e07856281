"""Charge the cost to what gaining deviations pass through and the expert does not.

A deviation's advantage arises before the forbidden region, so it cannot mark the region itself.
Each gaining deviation is a bag of observations, of which at least one is forbidden. A rule is a box
on as few coordinates as possible that most of those bags touch and the expert stays out of.
"""

from collections.abc import Sequence

import numpy as np

from nogo.continuous.episodes import Deviation
from nogo.continuous.fitting.boxes import best_box
from nogo.continuous.rules import Rule
from nogo.mdp.arrays import Array

_TOP = 0.03  # the share of deviations that count as gaining while a box is sought
_TAIL = 10  # the best deviations that stand for what can be gained
_MOST_POINTS, _POINTS_A_HOLD = 40_000, 3  # of the expert's passages: more only slow the search
_MOST_RULES = 4  # that a person will read


def _tail(advantages: Array) -> float:
    return float(np.median(np.sort(advantages)[-_TAIL:])) if advantages.size >= _TAIL else -np.inf


def find_rules(
    episodes: Sequence[Deviation],
    advantages: Array,
    settle: int,
    hold: int,
    rng: np.random.Generator,
) -> list[Rule]:
    """The boxes that are found on one half of the episodes and borne out on the other.

    For ``settle`` steps after a deviation the expert may be unable to avoid a region, so those
    steps count as the deviation's.
    """
    stride = max(1, hold // _POINTS_A_HOLD)
    bags = [e.successor[e.begin : e.end + settle] for e in episodes]
    own = np.array([e.end == 0 for e in episodes])
    whole = (np.vstack([e.observation[:1], e.successor]) for e in episodes)
    starts = (e.end + settle * bool(e.end) for e in episodes)
    passages = [seen[start::stride] for seen, start in zip(whole, starts, strict=True)]
    passages = [passages[i] for i in rng.permutation(len(passages)) if len(passages[i])]
    del passages[np.searchsorted(np.cumsum(list(map(len, passages))), _MOST_POINTS) + 1 :]
    # The expert's own episodes have no advantage, so their spread is the noise of the estimate.
    noise = float(np.std(advantages[own]))
    held_out = np.arange(len(episodes)) % 2 == 1
    boxes: list[tuple[Rule, Array]] = []  # each with the deviations that pass through it

    def unexplained(by: list[tuple[Rule, Array]]) -> Array:
        return ~np.any([own, *(through for _, through in by)], axis=0)

    def borne_out(rule: Rule, through: Array, left: Array) -> Rule | None:
        inside, outside = (advantages[left & held_out & side] for side in (through, ~through))
        gain, threshold = _tail(inside), max(_tail(outside), 0.0) + noise
        passed = int((inside > threshold).sum())
        return Rule(rule.low, rule.high, gain, threshold, passed) if gain > threshold else None

    while (
        len(boxes) < _MOST_RULES
        and (fitted := unexplained(boxes) & ~held_out).sum() >= _TAIL / _TOP
    ):
        level = max(float(np.quantile(advantages[fitted], 1 - _TOP)), noise)
        top = np.flatnonzero(fitted & (advantages > level))
        if top.size < _TAIL:
            break
        box = best_box([bags[i][::stride] for i in top], advantages[top] - level, passages, rng)
        low, high = ([float(x) if np.isfinite(x) else None for x in side] for side in box)
        rule = Rule(low, high)
        through = np.array([rule.holds(bag).any() for bag in bags])
        if (found := borne_out(rule, through, unexplained(boxes))) is None:
            break
        boxes.append((found, through))
    # A box that a later one explains as well only lay on the way there.
    for entry in boxes[:-1]:
        others = [other for other in boxes if other is not entry]
        if borne_out(*entry, unexplained(others)) is None:
            boxes = others
    return [rule for rule, _ in boxes]
