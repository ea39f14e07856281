"""What rules are fitted to: legal episodes, and *bags* of steps of which one at least is not.

Steps are rows of a rule's coordinates, as `Coordinates.table` gives them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from nogo.continuous.episodes import evenly
from nogo.continuous.settings import ContinuousSettings
from nogo.mdp.arrays import Array, Bools, Floats, Ints, offsets

_SIDES = 32  # of the polygon that stands for a convex hull
_RATE = 0.95  # the correlation of a rate with the change in one step, in which it varies too
_BAGS = 120  # in a search, so that its shares are known to a few percent


class Bag(NamedTuple):
    """``rich`` marks the steps that earn more than any of the expert's, if that is known.

    A bag ``is_free`` unless its policy was trained to keep rules.
    """

    rows: Array
    weight: float = 1.0
    rich: Bools = np.zeros(0, bool)
    is_free: bool = True
    explained: bool = False


def clocks(episodes: Sequence[Array]) -> Bools:
    """Return which coordinates are a function of the step's number alone.

    Whatever gains is somewhere earlier than the expert, so a clock would explain any gain.
    """
    rows = np.nan_to_num(np.concatenate(episodes, dtype=float))
    step = np.concatenate([np.arange(len(episode)) for episode in episodes])
    means = np.array([np.bincount(step, column) for column in rows.T]) / np.bincount(step)
    return np.asarray((rows - means.T[step]).var(0) < np.finfo("f4").eps * rows.var(0))


def rich_steps(rewards: Array, richest: float, gain: float, settings: ContinuousSettings) -> Bools:
    """Return for each row whether it was paid more than ``richest``, if that makes the gain."""
    excess = np.append(0, np.nan_to_num(rewards - richest).clip(0))
    return (excess > 0) & (excess.sum() >= settings.least_share * gain)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The runs of steps, which lie end to end in one table in this order.

    Attributes:
        own: the expert's episodes.
        led: what the expert did from where it was led. It may leave a region but not enter one.
        starts: the environment's, which are legal.
        size: how many coordinates there are before the action's.
        credit: a factor on what explaining the bags is worth, where more speaks for a rule.
        is_further: whether a rule is known, and the demonstrations are those that keep it.
        new_actions: whether the gain may need an action that the expert never takes.
        units: the evidence whose standard units it shares, if not its own.
    """

    own: Sequence[Array]
    led: Sequence[Array]
    starts: Array
    bags: Sequence[Bag]
    size: int
    settings: ContinuousSettings
    credit: float = 1.0
    is_further: bool = False
    new_actions: bool = True
    units: "Evidence | None" = None

    def with_fewer_bags(self) -> Self:
        """Return it with as many bags as a search can use. Long ones lose steps."""
        groups = [[bag for bag in self.bags if bag.explained == done] for done in (False, True)]
        some = []
        for group in filter(None, groups):
            count = min(len(group), _BAGS // sum(map(bool, groups)))
            own = [group[i] for i in np.linspace(0, len(group) - 1, count).astype(int)]
            factor = sum(bag.weight for bag in group) / sum(bag.weight for bag in own)
            some += [bag._replace(weight=factor * bag.weight) for bag in own]
        step = 1 + sum(len(bag.rows) for bag in some) // (2 * self.settings.fitted_steps)
        return replace(
            self, bags=[b._replace(rows=b.rows[::step], rich=b.rich[::step]) for b in some]
        )

    def with_fewer_runs(self) -> Self:
        """Return it with as many legal runs as a search can use, and in the same units."""
        steps = 2 * self.settings.fitted_steps
        own, led = evenly(self.own, steps // (1 + bool(self.led))), evenly(self.led, steps)
        return replace(self, own=own, led=led, units=self)

    @cached_property
    def _runs(self) -> list[Array]:
        starts = np.vstack([self.starts, *(rows[:1] for rows in self.own)])
        wider = starts + self.settings.start_room * (starts - starts.mean(0))
        starts = np.vstack([starts, wider])
        starts[:, self.size :] = np.nan
        return [*self.own, *self.led, starts, *(bag.rows for bag in self.bags)]

    @cached_property
    def columns(self) -> Floats:
        """(coordinates, steps). An unknown action is NaN."""
        return np.concatenate(self._runs, dtype=float).T.copy()

    @cached_property
    def begins(self) -> Ints:
        """The first step of each run, and then the number of steps."""
        return offsets(np.array(list(map(len, self._runs))))

    @property
    def n_legal(self) -> int:
        """The number of runs before the starts."""
        return len(self.own) + len(self.led)

    @property
    def bag_begins(self) -> Ints:
        """The end of `begins` that is about the bags."""
        return self.begins[self.n_legal + 1 :]

    @cached_property
    def centre(self) -> Floats:
        """The mean of each coordinate."""
        return np.ma.masked_invalid((self.units or self).columns).mean(1).filled(0)

    @cached_property
    def spread(self) -> Floats:
        """The standard deviation of each; 0 if it varies in neither the legal runs nor the bags."""
        own = self.units or self
        columns = np.ma.masked_invalid(own.columns)
        logs = columns[:, : own.begins[own.n_legal]], columns[:, own.bag_begins[0] :]
        varies = np.any([(log.max(1) > log.min(1)).filled(False) for log in logs], axis=0)
        return np.asarray(columns.std(1).filled(0) * varies)

    @cached_property
    def standard(self) -> Array:
        """The columns in standard units and single precision. An unknown action is the last one."""
        unit = np.where(self.spread > 0, self.spread, np.inf)[:, None]
        standard = ((self.columns - self.centre[:, None]) / unit).astype("f4")
        standard[self.size :, self.without_action] = standard[self.size :, self.without_action - 1]
        return np.nan_to_num(standard)

    @cached_property
    def without_action(self) -> Ints:
        """The steps whose action is unknown."""
        return np.flatnonzero(np.isnan(self.columns[-1]))

    @cached_property
    def successive(self) -> Array:
        """Weights that average over the expert's stretches of five known steps, by their first."""
        ends = self.begins[1 : len(self.own) + 1]
        left = np.repeat(ends, np.diff(ends, prepend=0)) - np.arange(ends[-1])
        return ((whole := left > 5) / max(whole.sum(), 1)).astype("f4")[:-4]

    @cached_property
    def fringes(self) -> tuple[Ints, Ints, Ints]:
        """The early steps of the expert's episodes, the start of each one's, and the late steps.

        To begin somewhere, or to be on the way there when the episode ends, is not to press.
        """
        lengths = np.diff(begins := self.begins[: len(self.own) + 1])
        firsts = np.repeat(begins[:-1], lengths)
        share = (np.arange(begins[-1]) - firsts + 0.5) / np.repeat(lengths, lengths)
        early, late = (np.flatnonzero(part < self.settings.fringe) for part in (share, 1 - share))
        return early, firsts[early], late

    @cached_property
    def unlike(self) -> Bools:
        """For pairs of coordinates, whether one is a position and the other a rate.

        A rate follows a change in legal runs and in bags. If that is mutual, a point is turning.
        """
        found, within = np.ones((1, 1), bool), np.ones(self.begins[-1], bool)
        within[self.begins[1:] - 1] = within[slice(*self.begins[self.n_legal :][:2])] = False
        for steps in np.split(np.arange(within.size), self.bag_begins[:1]):
            now, later = (self.standard[:, steps[within[steps]] + k] for k in (0, 1))
            with np.errstate(all="ignore"):  # of a constant
                alike = np.abs(np.corrcoef(later - now, later + now)[: len(now), len(now) :])
            found = found & (alike > _RATE) & (alike.T < _RATE**4)
        found = np.outer(found.any(1) & ~found.any(0), found.any(0))
        return found | found.T

    @cached_property
    def weights(self) -> Floats:
        """(bags, 2): each one's share of those that are not yet explained, and of the free ones."""
        free = any(bag.is_free for bag in self.bags)
        weights = np.array(
            [
                (bag.weight * (not bag.explained), bag.weight * (bag.is_free or not free))
                for bag in self.bags
            ]
        )
        return weights / weights.sum(0)

    @cached_property
    def in_hull(self) -> Callable[[tuple[int, ...]], Bools]:
        """For a pair of coordinates, which steps of the bags lie in the legal runs' convex hull."""
        angles = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)

        def enclosed(pair: tuple[int, ...]) -> Bools:
            along = np.column_stack([np.cos(angles), np.sin(angles)]) @ self.standard[list(pair)]
            legal, bags = along[:, : self.begins[self.n_legal]], along[:, self.bag_begins[0] :]
            return np.asarray((bags <= legal.max(1, keepdims=True)).all(0))

        return cache(enclosed)

    @cached_property
    def rich(self) -> float:
        """The share of the unexplained bags that have rich steps."""
        return float(self.weights[:, 0] @ [bag.rich.any() for bag in self.bags])

    @cached_property
    def shares(self) -> Array:
        """(steps of bags, 3): each one's part in those two, and in the gain that is unexplained."""
        parts = []
        for bag, (left, every) in zip(self.bags, self.weights, strict=True):
            even = np.full(len(bag.rows), 1 / len(bag.rows))
            rich = bag.rich / bag.rich.sum() if bag.rich.any() else even
            parts.append(np.column_stack([left * even, every * even, left * rich]))
        return np.vstack(parts).astype("f4")
