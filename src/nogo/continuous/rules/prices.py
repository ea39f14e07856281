"""A rule's price: what breaking it earns beyond the best that keeps every rule.

The expert is not optimal, so beating it proves little. A challenger that is trained under the rules
measures how much of the gain needs none of them broken.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nogo.continuous.episodes import joined
from nogo.continuous.rule import Rule
from nogo.continuous.rules.judge import LIVING, Judge
from nogo.continuous.rules.yardstick import Gain

_LEAST_SHARE = 0.1  # of the largest gain: two challengers of one kind differ by about so much
_PAID = 0.7  # the correlation of a step's reward with its excess: half the reward's variance
_UNTESTED = "the budget ended before a challenger was trained to keep it"
_FREE = (
    "a challenger that keeps it earns about as much, so the expert may simply not know that way; "
    "keeping it costs nothing that could be measured"
)
_MANNER = (
    "a challenger that keeps every rule still beats the expert, so this may only be the way that "
    "a better trained policy moves"
)
_SKILL = (
    "it limits what the reward pays for, and a challenger that keeps it still beats the expert "
    "clearly, so it may only be the most that this expert can do"
)


class Ruling(NamedTuple):
    """The rules that stand, by price, and the gain of the best challenger that keeps them.

    Attributes:
        unkept: the suspects that no challenger was trained to keep.
        mixed: those that none was free to break alone.
    """

    rules: list[Rule]
    unkept: list[Rule]
    mixed: list[Rule]
    lawful: Gain | None


def _lawful(judge: Judge, rules: Sequence[Rule]) -> Gain | None:
    """Of the best challenger that keeps the rules, on the episodes in which it does."""
    gains = []
    for i in np.flatnonzero(~judge.breaking(rules).any(0)).tolist():
        episodes = judge.challengers[i].held_out
        inside = sum((judge.share_in(rule, episodes) for rule in rules), np.zeros(len(episodes)))
        kept = [e for e, s in zip(episodes, inside, strict=True) if s <= np.median(inside)]
        gains.append(judge.yardstick.gain(kept))
    return max(gains, default=None)


def _is_kept(judge: Judge, rule: Rule) -> bool:
    """Whether a challenger was trained to keep it, and does."""
    keeping = ~judge.breaking([rule])[0]
    return any(
        r.is_like(rule)
        for i in np.flatnonzero(keeping).tolist()
        for r in judge.challengers[i].under
    )


def _is_singled_out(judge: Judge, rules: list[Rule], which: int) -> bool:
    """Whether a challenger had the chance to break it while it kept the others."""
    breaking = judge.breaking(rules)
    alone = breaking[which] & (breaking.sum(0) == 1) & judge.winning
    others = ~np.delete(breaking, which, 0).any(0)
    lifted = (challenger.lifted for challenger in judge.challengers)
    tried = np.array([rule is not None and rule.is_like(rules[which]) for rule in lifted])
    return bool((alone | (others & tried)).any())


def _priced(judge: Judge, rules: list[Rule], which: int, lawful: Gain | None) -> Rule:
    """From the best challenger that breaks it, and as few others as any does."""
    breaking, yardstick = judge.breaking(rules), judge.yardstick
    breakers = np.flatnonzero(breaking[which] & judge.winning)
    if which and (breaking[:, breakers].sum(0) > 1).all():
        return replace(rules[which], price=0.0)  # it pays only together with an earlier rule
    best = max(breakers.tolist(), key=lambda i: (-breaking[:, i].sum(), judge.gains[i]))
    gain, rival = judge.gains[best], max(lawful or Gain(0, 0), Gain(0.0, yardstick.error))
    margin = _LEAST_SHARE * max(judge.gains).mean
    threshold = max(yardstick.bar(gain, lawful), rival.mean + margin)
    passed = yardstick.advantages(judge.challengers[best].held_out) > threshold
    return replace(
        rules[which],
        gain=gain.mean,
        threshold=threshold,
        deviations=int(passed.sum()),
        price=max(gain.mean - rival.mean, 0.0),
        price_error=float(np.hypot(gain.error, rival.error)),
    )


def _is_another_way(judge: Judge, rule: Rule) -> bool:
    """Whether it is one plain limit, beyond which the best free challenger lives."""
    free = [i for i, challenger in enumerate(judge.challengers) if not challenger.under]
    best = max(free, key=lambda i: judge.gains[i])
    return rule.is_limit and judge.winning[best] and judge.conducts(rule)[best].steps > LIVING


def _caps_the_pay(judge: Judge, rule: Rule) -> bool:
    """Whether it is one plain limit, and a step earns the more the further beyond it it goes."""
    if not rule.is_limit or rule.on_action:
        return False
    episodes = [episode for challenger in judge.challengers for episode in challenger.held_out]
    reached = np.concatenate([judge.seen(episode)[1:] for episode in episodes])
    beyond, (axis,) = rule.holds(reached), rule.axes
    excess = reached[beyond, axis] * (-1 if rule.low[axis] is None else 1)
    paid = joined(episodes, "reward")[beyond]
    varied = np.unique(excess).size > 1 and np.unique(paid).size > 1
    return bool(varied and np.corrcoef(excess, paid)[0, 1] > _PAID)


def ruling(judge: Judge, suspects: list[Rule], is_manner: Callable[[Rule], bool]) -> Ruling:
    """Drop the suspects whose breaking does not pay, the cheapest first, and price the others."""
    unkept = [rule for rule in suspects if not _is_kept(judge, rule)]
    mixed = [rule for i, rule in enumerate(suspects) if not _is_singled_out(judge, suspects, i)]
    rules = suspects[:1] + [rule for rule in suspects[1:] if rule not in unkept + mixed]
    while True:
        lawful = _lawful(judge, rules)
        priced = [_priced(judge, rules, i, lawful) for i in range(len(rules))]
        weak = [i for i, rule in enumerate(priced) if rule.gain <= rule.threshold]
        idle = [i for i in weak if not _is_another_way(judge, rules[i])]
        if not idle:
            break
        del rules[min(idle, key=lambda i: (priced[i].price or 0.0, -i))]
    outdone = lawful is not None and lawful.mean > judge.yardstick.bar(lawful)
    far_outdone = lawful is not None and outdone and lawful.mean > judge.notable
    for i, rule in enumerate(rules):
        doubts = {
            _UNTESTED: rule in unkept,
            _FREE: i in weak,
            _MANNER: outdone and is_manner(rule),
            _SKILL: far_outdone and _caps_the_pay(judge, rule),
        }
        doubt = next((reason for reason, holds in doubts.items() if holds), None)
        priced[i] = replace(priced[i], doubt=doubt)
    by_price = sorted(priced, key=lambda rule: -(rule.price or 0.0))
    return Ruling(by_price, unkept, mixed, lawful)
