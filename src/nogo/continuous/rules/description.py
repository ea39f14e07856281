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

    White noise is nothing that it could hold back, so it adds to
    the range; and a sum ranges no further than its least term allows.
    """
    jumps = np.diff(own, axis=1)
    noise, variance = (jumps * jumps) @ evidence.successive / 2, own.var(1)
    reach = (
        np.ptp(own, axis=1) * variance / np.maximum(variance - noise, np.finfo("f4").tiny ** 0.5)
    )
    if form.is_linear and len(form.axes) > 1:
        ranges = np.ptp(evidence.standard[list(form.axes), : own.shape[1]], axis=1)
        terms = np.abs(form.frames(evidence, parameters)[0][:, 0]) * ranges
        reach = np.minimum(reach, len(form.axes) * terms.min(1))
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


def fits(evidence: Evidence, form: Form, parameters: Array, enough: bool = False) -> Fits:
    """Score each row of ``parameters``.

    A tight fit places a form's parameters. Among forms, ``enough`` is enough: an expert's own
    feedback law is tighter than any rule.
    """
    settings, count, weights = evidence.settings, len(evidence.own), evidence.weights
    values, firsts = form.values(evidence, parameters), evidence.begins[:count]
    own, in_bags = values[:, : evidence.begins[count]], values[:, evidence.bag_begins[0] :]
    reach, rounding = _reach(evidence, form, parameters, own), _ROUNDING * np.ptp(values, axis=1)
    begun = np.median(own[:, firsts], axis=1)
    form.mask(evidence, parameters, values)
    near = np.minimum.reduceat(values, evidence.begins[:-1], axis=1).astype(float)
    starts, bags = near[:, evidence.n_legal], near[:, evidence.n_legal + 1 :]
    most = int(settings.lapse_share * count)
    lapses = np.unique([0, most // 2 * enough, most]) / count
    edges = _edges(evidence, values, near, lapses)
    own[:, evidence.openings] = np.inf
    closest, pressing = np.sort(near[:, :count]), np.sort(np.minimum.reduceat(own, firsts, axis=1))
    steps, numbers = np.sort(own), settings.parameter_nats * (1 + form.freedom)
    sure = min(count / settings.binding_episodes, 1) ** 0.5  # few episodes leave anything wide open
    shares = np.column_stack([evidence.shares, evidence.shares[:, 0] * form.enclosed(evidence)])

    def scored(lapse: float, reached: Floats) -> Floats:
        edge = np.minimum(reached, starts)
        near = (bags < edge[:, None]) @ weights[:, 1]
        # The next episode may pass these by about their spacing, and by more for each parameter.
        spacing = _gap(closest, reached, near, form.freedom) / (count * near / 2 + 1)
        room = settings.room * (1 + form.freedom) * spacing
        room += settings.tolerance * (begun - reached).clip(0)
        limit = np.minimum(reached - room, edge) - rounding
        share, expected = ((breaking := bags < limit[:, None]) @ weights).T
        depth = (limit[:, None] - bags).clip(0) @ weights[:, 0] / share
        stay, inside, earning, enclosed = ((in_bags < limit[:, None].astype("f4")) @ shares).T
        is_hole = enclosed > stay / 2
        free = np.where(is_hole, settings.hole_share, settings.range_share) * reach
        across = _gap(pressing, edge, expected, form.freedom) + rounding
        # Where those bags linger at the edge too, as at a goal or a stop, nothing is pressed.
        nearby = in_bags < (edge + across)[:, None].astype("f4")
        nearby &= np.repeat(breaking, np.diff(evidence.bag_begins), axis=1)
        along = _gap(steps, edge, 2 * (nearby @ evidence.shares[:, 1]) - inside) + rounding
        unit = 1 / (depth + edge - limit) + 1 / free
        slack = np.sqrt(np.prod(np.array([across, along]) * unit + settings.least_slack, 0))
        parted = (stay > share / 2) & (begun - edge < settings.least_slack * (depth + free))
        parted &= form.is_limit & (slack > settings.tight_slack)
        slack = np.where(parted, settings.tight_slack, slack)
        counted = np.clip(count * expected - form.freedom, 0, settings.binding_episodes)
        counted /= 1 + bool(evidence.led)  # the led runs may come nearer than the expert's own
        saving = counted * np.log(settings.binding_slack / slack)
        saving += settings.bag_nats * share * evidence.credit
        is_alike = form.is_known & (form.is_linear | is_hole)  # it needs only its numbers, roughly
        saving -= np.where(is_alike, numbers / 3, numbers + form.nats)
        saving -= settings.lapse_nats * lapse * min(count, _TWENTIETHS)
        # A faster gait leaves the expert's range in many coordinates. The one that pays counts.
        width = np.log((stay + earning) / 2) + evidence.rich * np.log(earning / share + _UNPAID)
        merit = saving + settings.width_nats * width * sure
        merit -= (1 + enough) / 2 * counted * np.log(settings.tight_slack / slack).clip(0)
        merit = np.where(np.isfinite(merit), merit, -np.inf)
        return np.array(
            [merit, saving, limit, share, depth, stay / share, slack, earning / share, parted]
        )

    with np.errstate(all="ignore"):  # a candidate that explains nothing has no depth
        options = np.array(list(map(scored, lapses, edges)))
    return Fits(*options[options[:, 0].argmax(0), :, np.arange(len(parameters))].T)
