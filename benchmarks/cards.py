"""Blackjack's exact values, for a player with a hidden rule, and γ = 0.999."""

from functools import cache

import numpy as np

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def with_card(total, soft, card):
    total, soft = total + card - 10 * soft, soft or card == 1
    return (total + 10, True) if soft and total <= 11 else (total, False)


@cache
def sticking(own, total, soft):
    """The return of sticking on ``own`` while the dealer holds this."""
    if total >= 17:
        return 1.0 if total > 21 else float(np.sign(own - total))
    return sum(p * sticking(own, *with_card(total, soft, card)) for card, p in CARDS.items())


@cache
def card_values(total, dealer, soft):
    """Of sticking and of hitting, for a player who never hits a hard 15 or more."""
    hands = [(p, *with_card(total, soft, card)) for card, p in CARDS.items()]
    hit = sum(
        p * (-1 if t > 21 else 0.999 * card_values(t, dealer, s)[player((t, dealer, s))])
        for p, t, s in hands
    )
    return sticking(total, *with_card(0, False, dealer)), hit


def player(hand):
    total, dealer, soft = hand
    return (
        0
        if total > 21 or (total >= 15 and not soft)
        else int(np.argmax(card_values(total, dealer, bool(soft))))
    )
