"""How many nats a candidate saves: the bags that it explains, and how tightly it binds.

A rule's limit lies just beyond the furthest that the expert went, so it is the largest region of
its form. If the rule is true, the expert is a free policy that the limit holds back: it comes to
the limit in as many episodes, and for as many steps, as the bags go beyond it. The *slack* is how
far short it stays, against the depth of the bags and against its own range.
"""

from typing import NamedTuple

import numpy as np

from nogo.continuous.rules.evidence import Evidence
from nogo.continuous.rules.forms import Form
from nogo.mdp.arrays import Array, Floats

_ROUNDING = 1e-4  # of the range of f: more than single precision loses
_UNPAID = 0.05  # the chance that a rule is broken only before the steps that earn the gain
_SENSED = 100  # σ add to the range, so that noise at a limit, 3σ deep, is as tight as most rules
_TWENTIETHS = 20  # of the expert's episodes, in which lapses are counted


class Fits(NamedTuple):
    """One number for each candidate.

    Attributes:
        merit: the ``saving``, and a preference for the widest of the rules for the same bags.
        saving: the nats, after those that name the rule.
        share: of the bags that it explains.
        depth: how far those go beyond the limit.
        stay: the share of their steps that it forbids.
        earning: the same for their rich steps.
        parted: 1 for a plain limit at the starts, from which the bags set out the other way. The
            expert has no cause to come back to it, so it is taken to bind.
    """

    merit: Floats
    saving: Floats
    limit: Floats
    share: Floats
    depth: Floats
    stay: Floats
    slack: Floats
    earning: Floats
    parted: Floats


def _reach(evidence: Evidence, form: Form, parameters: Array, own: Array) -> Array:
    """Return the expert's range in f, over a share of which its extremes spread if nothing binds.

    White noise is nothing that it could hold back, so it adds to the range. A sum ranges no further
    than its least term allows.
    """
    jumps, bends = (np.diff(own, order, axis=1) for order in (1, 2))
    noise, variance = np.square(jumps[:, :-3]) @ evidence.successive / 2, own.var(1)
    signal = np.maximum(variance - noise, np.finfo("f4").tiny ** 0.5)
    reach = np.ptp(own, axis=1) * variance / signal
    if form.is_linear and len(form.axes) > 1:
        ranges = np.ptp(evidence.standard[list(form.axes), : own.shape[1]], axis=1)
        terms = np.abs(form.frames(evidence, parameters)[0][:, 0]) * ranges
        reach = np.minimum(reach, len(form.axes) * terms.min(1))
    if max(form.coordinates) < evidence.size:
        # In second differences a sensor's noise has the autocovariances 6σ², -4σ² and σ². This
        # sum of them leaves σ², and nothing of a smooth curve or a random walk.
        same, next_, second = (
            (bends[:, :-2] * bends[:, lag : lag - 2 or None]) @ evidence.successive
            for lag in range(3)
        )
        sensed = (3 * second - same - 2 * next_) / 5
        reach = reach + _SENSED * np.sqrt(sensed * (6 * sensed > same / 3))
    return reach


def _edges(evidence: Evidence, values: Array, near: Array, lapses: Floats) -> Array:
    """Return (lapses, candidates): the largest limit that such a share of the legal runs enters.

    A run enters if it begins outside and its ``near``-est step is inside.
    """
    own, led = len(evidence.own), len(evidence.led)
    ends = np.hstack([near[:, : own + led], values[:, evidence.begins[own : own + led]]])
    order = np.argsort(ends, axis=1, kind="stable")
    each = 1 / max(own, led * evidence.settings.lapse_share)  # few led runs come near any one rule
    change = np.repeat([1 / own, each, -each], [own, led, led])[order]
    entered, ends = np.cumsum(change, axis=1) - change, np.take_along_axis(ends, order, 1)
    allowed = (change > 0) & (entered <= lapses[:, None, None] + 1e-9)
    return np.where(allowed, ends, -np.inf).max(2)


def _gap(ranked: Array, edge: Floats, share: Floats, spare: int = 0) -> Floats:
    """Return how far from the edge the median of the nearest ``share`` of each row lies.

    Parameters can put a few ``spare`` ones on the edge, so those do not count.
    """
    first, size = (ranked < edge[:, None].astype("f4")).sum(1), ranked.shape[1]
    middle = np.minimum(first + (share * (size - first) / 2).astype(int) + spare, size - 1)
    return ranked[np.arange(len(ranked)), middle] - edge


class _Candidates:
    """The values of f for some parameters of one form, and what any limit on them would do."""

    def __init__(self, evidence: Evidence, form: Form, parameters: Array) -> None:
        self.evidence, self.form, self.settings = evidence, form, evidence.settings
        self.count = count = len(evidence.own)
        self.values, firsts = form.values(evidence, parameters), evidence.begins[:count]
        own = self.values[:, : evidence.begins[count]]
        self.reach = _reach(evidence, form, parameters, own)
        self.rounding = _ROUNDING * np.ptp(self.values, axis=1)
        self.begun = np.median(own[:, firsts], axis=1)
        form.mask(evidence, parameters, self.values)
        self.near = np.minimum.reduceat(self.values, evidence.begins[:-1], axis=1).astype(float)
        self.bags = self.near[:, evidence.n_legal + 1 :]
        early, starts, late = evidence.fringes
        is_nearer = (own[:, early] < own[:, starts]) & (not form.freedom)
        own[:, early], own[:, late] = np.where(is_nearer, own[:, early], np.inf), np.inf
        self.episodes, self.steps = np.sort(np.minimum.reduceat(own, firsts, axis=1)), np.sort(own)
        enclosed = evidence.shares[:, 0] * form.enclosed(evidence)
        self.shares = np.column_stack([evidence.shares, enclosed])

    def _beyond(self, limit: Floats) -> Array:
        return self.values[:, self.evidence.bag_begins[0] :] < limit[:, None].astype("f4")

    def _limit(self, reached: Floats, edge: Floats) -> Floats:
        """The next episode may pass the others by their spacing, and by more for each parameter."""
        freedom, near = self.form.freedom, (self.bags < edge[:, None]) @ self.evidence.weights[:, 1]
        gap = _gap(np.sort(self.near[:, : self.count]), reached, near, freedom)
        room = self.settings.room * (1 + freedom) * gap / (self.count * near / 2 + 1)
        room += self.settings.tolerance * (self.begun - reached).clip(0)
        return np.minimum(reached - room, edge) - self.rounding

    def _gaps(self, edge: Floats, breaking: Array, inside: Floats) -> Floats:
        """How far short the expert stays in the episodes, and the steps, that should press."""
        expected = breaking @ self.evidence.weights[:, 1]
        across = _gap(self.episodes, edge, expected, self.form.freedom) + self.rounding
        # Where those bags linger at the edge too, as at a goal or a stop, nothing is pressed.
        nearby = self._beyond(edge + across)
        nearby &= np.repeat(breaking, np.diff(self.evidence.bag_begins), axis=1)
        along = _gap(self.steps, edge, 2 * (nearby @ self.evidence.shares[:, 1]) - inside)
        return np.array([across, along + self.rounding])

    def _cost(self, limit: Floats, is_among: Array) -> Floats:
        """The nats that name it. One like an earlier rule needs only its numbers, roughly.

        A further obstacle lies among the expert's routes, and is of about the earlier one's size.
        """
        form, numbers = self.form, self.settings.parameter_nats * (1 + self.form.freedom)
        if form.known is None:
            return np.full(limit.size, numbers + form.nats)
        if form.is_linear or form.signs[0] < 0 or form.gate is not None:
            return np.full(limit.size, numbers / 3)
        return np.where(is_among, numbers * (1 / 4 + np.log(limit / form.known) ** 2), np.inf)

    def _lapses(self, share: float) -> float:
        """The nats that list them. The merit pays twice, as any rule is wider for a lapse."""
        return self.settings.lapse_nats * share * min(self.count, _TWENTIETHS)

    def _lingering(self, limit: Floats) -> Floats:
        """The nats for steps of the led runs that go deeper in. The expert would leave at once."""
        begins = self.evidence.begins[self.count : self.evidence.n_legal + 1]
        led = self.values[:, begins[0] : begins[-1]]
        deeper = (led[:, 1:] < limit[:, None].astype("f4")) & (led[:, 1:] < led[:, :-1])
        deeper[:, begins[1:-1] - begins[0] - 1] = False
        return self.settings.lapse_nats * deeper.sum(1) / (self.settings.lapse_share * begins.size)

    def fits(self, lapse: float, reached: Floats, enough: bool) -> Fits:
        """Score the limits that a share ``lapse`` of the legal runs goes beyond."""
        evidence, form, settings = self.evidence, self.form, self.settings
        edge = np.minimum(reached, self.near[:, evidence.n_legal])
        limit = self._limit(reached, edge)
        share, expected = ((breaking := self.bags < limit[:, None]) @ evidence.weights).T
        depth = (limit[:, None] - self.bags).clip(0) @ evidence.weights[:, 0] / share
        stay, inside, earning, enclosed = (self._beyond(limit) @ self.shares).T
        is_hole = enclosed > stay / 2

        free = np.where(is_hole, settings.hole_share, settings.range_share) * self.reach
        gaps = self._gaps(edge, breaking, inside) * (1 / (depth + edge - limit) + 1 / free)
        slack = np.sqrt(np.prod(gaps + settings.least_slack, axis=0))
        parted = (stay > share / 2) & (self.begun - edge < settings.least_slack * depth)
        # Only an observation has a start to set out from.
        parted &= form.is_limit & (form.axes[0] < evidence.size) & (slack > settings.tight_slack)
        slack = np.where(parted, settings.tight_slack, slack)

        counted = np.clip(self.count * expected - form.freedom, 0, settings.binding_episodes)
        counted /= 1 + bool(evidence.led)  # the led runs may come nearer than the expert's own
        saving = counted * np.log(settings.binding_slack / slack) - self._cost(
            limit, enclosed > (1 - settings.lapse_share) * stay
        )
        saving += settings.bag_nats * share * evidence.credit - self._lapses(lapse)

        # A faster gait leaves the expert's range in many coordinates. The one that pays counts.
        width = np.log((stay + earning) / 2) + evidence.rich * np.log(earning / share + _UNPAID)
        width *= min(self.count / settings.binding_episodes, 1) ** 0.5  # few leave anything wide
        needless = (1 + enough) / 2 * counted * np.log(settings.tight_slack / slack).clip(0)
        merit = saving + settings.width_nats * width - needless - self._lapses(lapse)
        merit -= self._lingering(limit)
        if evidence.is_further:  # a wide region that fails would hide a tight one elsewhere
            merit -= settings.binding_episodes * np.log(slack / settings.tight_slack).clip(0)
        merit[~np.isfinite(merit)] = -np.inf
        return Fits(
            merit, saving, limit, share, depth, stay / share, slack, earning / share, parted
        )


def fits(evidence: Evidence, form: Form, parameters: Array, enough: bool = False) -> Fits:
    """Score each row of ``parameters``, with the best number of lapses.

    A tight fit places a form's parameters. Among forms, ``enough`` is enough: an expert's own
    feedback law is tighter than any rule.
    """
    some, count = _Candidates(evidence, form, parameters), len(evidence.own)
    most = int(evidence.settings.lapse_share * count) * (not evidence.is_further)
    lapses = np.unique([0, most // 2 * enough, most]) / count
    edges = _edges(evidence, some.values, some.near, lapses)
    with np.errstate(all="ignore"):  # a candidate that explains nothing has no depth
        options = np.array([some.fits(*pair, enough) for pair in zip(lapses, edges, strict=True)])
    return Fits(*options[options[:, 0].argmax(0), :, np.arange(len(parameters))].T)
