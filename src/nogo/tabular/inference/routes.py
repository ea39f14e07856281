"""One budget for the errors along a move's routes, since they are not all unlucky at once.

A route is a move and the expert's moves after it, or the expert's moves from the same state, each
followed to its majority successor. The product of their martingales is a martingale. The routes
are fixed by the true model, so only their lengths add to the budget. See docs/proof.md, step 5.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from nogo.mdp.arrays import Floats, Ints, inner_without_arrays, kernel, offsets, pick
from nogo.tabular.inference import budgets, kl
from nogo.tabular.inference.counts import Counts
from nogo.tabular.inference.expansion import Expansion
from nogo.tabular.inference.settings import RunSettings

_LONGEST = 48  # moves of a route. A longer one would gain little more for each
USUAL_NATS = 3.0  # of the joint budget that fall to one of the expert's moves; its bet is for those
_UPWARDS = 0.75  # of the mass, on upper bounds, since most moves show no gain
# Of a move's mixture, so that one with a small error costs the route little. That is rare for the
# move that is judged.
_NO_BET, _OWN_NO_BET = 0.4, 0.05
_TYPICAL = 3  # k moves have the prior 3/((k + 3)(k + 4)), whose median is 3
_PRICES, _HALVINGS = 4, 3  # of a nat that are tried, a factor 2 apart; and steps between those


def majority_successors(counts: Counts, settings: RunSettings) -> Ints:
    """(S·A,): the state in which each move is proved to go on more often than not; else -1."""
    seen, tries = counts.outcomes, counts.move_counts.ravel()
    usual = pick(seen.successor, counts.likeliest, -1)
    goes_on = (seen.successor == usual[counts.move_of_outcome]) & ~seen.terminated
    share = counts.by_move(counts.frequency * goes_on).ravel().clip(1 / 2, 1)
    evidence = tries * (rel_entr(share, 1 / 2) + rel_entr(1 - share, 1 / 2))
    budget = np.log(tries.size * len(counts.viable) / (budgets.MAJORITY * settings.delta))
    is_proved = evidence > budget + kl.portfolio_regret(tries)
    return np.where(is_proved & counts.visited[usual], usual, -1)


@kernel
def _follow(terms: Expansion, moves: Ints, lead: Ints, after: Ints, steps: int) -> Ints:
    """For each term, route·L + its place in one of the move's two routes; else -1.

    The first route follows the move and has positive weights, and the second has negative ones.
    ``lead`` is each state's move and ``after`` each move's successor. Each block of ``steps`` rows
    may share its samples, so a route takes only one of them.
    """
    width, places = after.size // lead.size, np.full(terms.row.size, -1, np.int32)
    where, taken, end = np.full(lead.size, -1), np.full(lead.size, -1), 0
    for i, m in enumerate(moves):
        first = end
        while end < terms.row.size and terms.row[end] == i:
            where[terms.state[end]] = end
            end += 1
        for route in range(2):
            x = m // width if route else after[m]
            for k in range(_LONGEST):
                if x < 0 or where[x] < first or terms.weight[where[x]] * (1 - 2 * route) <= 0:
                    break
                is_own = x // steps == m // width // steps and lead[x] % width == m % width
                if is_own or taken[x // steps] == i:
                    break
                places[where[x]], taken[x // steps] = route * _LONGEST + k, i
                x = after[lead[x]]
    return places


class _Terms(NamedTuple):
    """Terms weight·ξ of a bound, each with a weight that is positive, in the order of the routes.

    The first N are the moves' own. ``error`` and ``bet`` are those of `kl.move_bounds`, and
    ``naming`` the nats that the route costs more for having this term. Route r of move i has the
    terms from ``starts[2·i + r]`` to the next start.
    """

    weight: Floats
    error: Floats
    bet: Floats
    naming: Floats
    starts: Ints


def _length_nats(k: Ints | int) -> Floats:
    """What it costs to name a route of ``k`` moves."""
    return np.asarray(np.log((k + _TYPICAL) * (k + _TYPICAL + 1) / _TYPICAL))


@inner_without_arrays
def _saving(weight: float, error: float, bet: Floats, price: float, no_bet: float) -> float:
    """Return what one move takes off the sum of the errors, where a nat has this ``price``.

    Some of its weight is bounded by its bet, which is then a share q of its mixture. That costs
    the divergence of q from the prior, here bounded by way of entropy ≥ 4·ln 2·q(1 - q).
    """
    idle = -np.log(no_bet)
    if not 0 < bet[2] < np.inf:
        return float(-price * idle)
    joined, nats = min(weight, price / bet[2]), -np.inf
    for q in (joined * bet[1] / price, joined * bet[2] / price):
        nats = max(nats, q * (bet[3] - np.log1p(-no_bet)) + (1 - q) * (idle - 4 * np.log(2) * q))
    return float(max(joined * (error - bet[0]) - price * nats, -price * idle))


@inner_without_arrays
def _saved_at(terms: _Terms, i: int, price: float) -> float:
    """Return what move i's routes save at a ``price``, each as a mixture over its lengths."""
    saved = _saving(1.0, terms.error[i], terms.bet[i], price, _OWN_NO_BET)
    for route in range(2 * i, 2 * i + 2):
        nats, mixed = 0.0, 0.0
        for k in range(terms.starts[route], terms.starts[route + 1]):
            nats += _saving(terms.weight[k], terms.error[k], terms.bet[k], price, _NO_BET) / price
            nats -= terms.naming[k]
            mixed = np.logaddexp(mixed, nats)
        saved += price * mixed
    return saved


@kernel
def _savings(terms: _Terms, budget: Floats, highest: Floats) -> Floats:
    """Every price and every two lengths give a valid bound, so the search costs only width."""
    best = np.zeros(budget.size)
    for i in range(budget.size):
        if not highest[i]:
            continue
        found = terms.bet[i, 2]  # where the move's own bet just covers its weight
        most = _saved_at(terms, i, found) - found * budget[i] if 0 < found < np.inf else -np.inf
        for trial in range(_PRICES + 2 * _HALVINGS):
            finer = trial - _PRICES
            price = highest[i] / 2.0**trial
            if finer >= 0:
                price = found * 2.0 ** ((1 - finer % 2 * 2) / 2.0 ** (finer // 2 + 1))
            saved = _saved_at(terms, i, price) - price * budget[i]
            if saved > most:
                most, found = saved, price
        best[i] = max(most, 0.0)
    return best


def savings(
    counts: Counts,
    settings: RunSettings,
    moves: Ints,
    expansion: Expansion,
    lead: Ints,
    errors: Floats,
    bets: Floats,
) -> list[Floats]:
    """Return by how much the joint bounds of ``moves`` beat the sums of their errors.

    The result, ``errors`` and ``bets`` each have the upper side and then the lower one. ``lead`` is
    the move of each state that the ``expansion`` follows.
    """
    steps = settings.finite_horizon if settings.share_steps else None
    places = _follow(expansion, moves, lead, majority_successors(counts, settings), steps or 1)
    on = np.flatnonzero(places >= 0)
    on = on[np.lexsort([places[on], expansion.row[on]])]
    row, state, (route, place) = (
        expansion.row[on],
        expansion.state[on],
        divmod(places[on], _LONGEST),
    )
    naming = (
        np.log((counts.expert > 0).sum(1)[state]) + _length_nats(place + 1) - _length_nats(place)
    )
    starts = moves.size + offsets(np.bincount(2 * row + route, minlength=2 * moves.size))
    budget = budgets.route_budgets(counts, settings)[moves // counts.viable.shape[1]]
    budget += 2 * _length_nats(0)
    own, found = np.zeros(moves.size, int), []
    row, route = np.append(np.arange(moves.size), row), np.append(own, route)
    move, naming = np.append(moves, lead[state]), np.append(own, naming)
    weight = np.append(np.ones(moves.size), np.abs(expansion.weight[on]))
    for side, share in enumerate([_UPWARDS, 1 - _UPWARDS]):
        terms = _Terms(weight, errors[side ^ route, move], bets[side ^ route, move], naming, starts)
        highest = np.nan_to_num(np.bincount(row, weight * terms.error) / budget, posinf=0).clip(0)
        found.append(_savings(terms, budget - np.log(share), highest))
    return found
