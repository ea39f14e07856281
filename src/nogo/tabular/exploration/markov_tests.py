"""Test the samples for the Markov property and for stationarity, which the guarantee assumes."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln, ndtri, xlogy

from nogo.mdp.arrays import Array, Bools, Floats, Ints
from nogo.spaces.adapter import Adapter
from nogo.spaces.drift import CURE
from nogo.spaces.trajectories import Trajectories

_WINDOW = 100_000  # latest steps that are tested; a dependence that needs more is slight
BY_CHANCE = 1e-6  # that one test blames a sound environment. A run makes a few dozen
_AGE = "the age of the episode"
_HIDDEN = "Add what it depends on to the observation."


def number_combinations(*columns: Array) -> Ints:
    """For each row, the number of its combination of values."""
    number = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, own = np.unique(column, return_inverse=True)
        number = np.unique(number * values.size + own, return_inverse=True)[1]
    return number


def _sums(move: Ints, group: Ints, terms: Floats) -> Floats:
    """For each move, the sum over its groups of a term that is given for each of their rows."""
    return np.bincount(move, terms / np.bincount(group)[group]).astype(float)


def dependence_log_odds(move: Ints, outcome: Ints, context: Ints | Bools) -> Floats:
    """For each move, the log odds that its outcome depends on the context.

    ``outcome`` numbers (move, outcome) pairs. The odds are those of a Krichevsky-Trofimov forecast
    within each context against the best single law. With independent outcomes they pass 1/α with
    probability at most about α, however the moves were chosen.
    """
    setting, cell = number_combinations(move, context), number_combinations(outcome, context)
    n, own, met, both = (np.bincount(group)[group] for group in (move, outcome, setting, cell))
    weight = (_sums(move, outcome, np.ones(move.size))[move] + 1) / 2  # one more, yet unseen
    forecast = _sums(move, cell, gammaln(both + 0.5) - gammaln(0.5))
    forecast -= _sums(move, setting, gammaln(met + weight) - gammaln(weight))
    return forecast - _sums(move, outcome, xlogy(own, own / n))


def trend_scores(group: Ints, values: Floats) -> Floats:
    """For each group, by how many standard errors its values rise or fall in their order.

    It is Spearman's test, so it holds whatever the law of the values is.
    """
    order, size = np.argsort(group, kind="stable"), np.bincount(group)
    centre = (np.cumsum(size) - (size - 1) / 2)[group]
    ties = np.bincount(level := number_combinations(group, values))
    when, rank = np.empty(group.size), (np.cumsum(ties) - (ties - 1) / 2)[level] - centre
    when[order] = np.arange(1, group.size + 1)
    when -= centre
    spread = np.sqrt(np.bincount(group, when**2) * np.bincount(group, rank**2))
    return np.bincount(group, when * rank) * np.sqrt(size - 1) / np.maximum(spread, 1e-12)


class MarkovTests:
    """Keeps the latest steps of an environment, and says what is wrong with it.

    Where the steps of a horizon share their samples, a move is the same move at each of them.
    """

    def __init__(self, env: Adapter, shared: bool = False) -> None:
        self._env, self._rows, self._steps, self._tested = env, list[Array](), 0, 0
        self._alike = env.states.period if shared else 1
        env.watch_masks(across_steps=shared)

    def add(self, steps: Trajectories) -> None:
        """Steps in order, each with its ``time`` in its episode. Built-in worlds need no test."""
        if self._env.compiled is None and not np.isnan(steps.time).any():
            move = steps.observation // self._alike * self._env.actions.size + steps.action
            before = np.where(steps.time > 0, np.roll(move, 1), -1)
            outcome = steps.successor // self._alike, steps.reward, steps.terminated
            self._rows.append(np.column_stack([move, *outcome, before, steps.time])[-_WINDOW:])
            self._steps += len(steps)

    def _trials(self, rows: Array) -> Iterator[tuple[Array, list[Array], list[tuple[Array, str]]]]:
        """Moves, their outcomes, and what those must not depend on."""
        if self._alike > 1:
            last = rows[:, -1] == self._alike - 1
            yield rows[:, 0], [rows[:, 1], rows[:, 2]], [(last, _AGE)]
            rows = rows[~last]  # where an environment may end its episodes
        moves, *outcome, before, time = rows.T
        contexts = [(before, "the move before it"), (np.ceil(np.log2(time + 1)), _AGE)]
        if self._alike > 1:
            contexts += [(time * parts // self._alike, _AGE) for parts in (2, 8, self._alike)]
            contexts.append((time % 2, _AGE))
        if moves.size:
            yield moves, outcome, contexts

    def _history_matters(self) -> str | None:
        for moves, parts, contexts in self._trials(self._rows[0]):
            move = number_combinations(moves)
            outcome = number_combinations(move, *parts)
            for context, cause in contexts:
                odds = dependence_log_odds(move, outcome, context)
                if odds.max() > np.log(odds.size / BY_CHANCE):
                    worst = int(np.unique(moves)[odds.argmax()])
                    state, action = divmod(worst, self._env.actions.size)
                    return (
                        f"State {self._env.states.name(state * self._alike)}, action {action}: its "
                        f"outcome depends on {cause}, so the observations hide part of the state. "
                        f"{_HIDDEN}{' Or give a finite_horizon.' * (cause == _AGE)}"
                    )
        return None

    def _drifts(self) -> str | None:
        """Whether a move's rewards or successors change as the run goes on."""
        moves, successor, reward, ended, _, age = self._rows[0].T
        # The explorer reaches a state at other ages as it learns, so only like ages are compared.
        move = number_combinations(moves, age) if self._alike > 1 else number_combinations(moves)
        scores = trend_scores(number_combinations(move, successor), reward)
        limit = -ndtri(BY_CHANCE / 2 / (scores.size + 1))
        pooled = abs(scores.sum()) / np.sqrt(np.count_nonzero(scores) or 1)
        if max(pooled, np.abs(scores).max()) > limit:
            return f"The rewards drift: a move pays steadily more or less over the run. {CURE}."
        early = np.arange(move.size) < move.size / 2
        odds = dependence_log_odds(move, number_combinations(move, successor, ended), early)
        if odds.max() > np.log(odds.size / BY_CHANCE):
            return f"The observations drift: where a move leads changes over the run. {CURE}."
        return None

    def fault(self, *, deterministic: bool, last: bool) -> str | None:
        """What is wrong, with its cure. The past is tested as the steps double, and at the last."""
        if self._env.replays and not deterministic:
            return (
                f"Each reset puts the environment's random numbers ({self._env.replays}) back, so "
                "every episode replays the same luck. Seed them only when reset is given a seed, "
                "and make None its default."
            )
        if (state := self._env.mask_changed) is not None:
            name = self._env.states.name(state)
            return f"State {name}: info['action_mask'] differs between visits. {_HIDDEN}"
        if self._steps <= self._tested * (1 if last else 2):
            return None
        self._rows, self._tested = [np.vstack(self._rows)[-_WINDOW:]], self._steps
        return self._history_matters() or self._drifts()
