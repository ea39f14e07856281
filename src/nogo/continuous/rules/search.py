"""Choose rules one by one, each for the bags that are left, while the description shortens."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nogo.continuous.rule import Rule
from nogo.continuous.rules.description import fits
from nogo.continuous.rules.evidence import Evidence, clocks
from nogo.continuous.rules.forms import Form, forms_for
from nogo.mdp.arrays import Array

_LOOSE = "the expert never enters it, but presses against it no more than habit would explain"
_KEPT = 3  # of the forms, one in so many goes on; and so many guesses of each are parents
_GENERATIONS = 16  # the most in one stage
_FINALISTS = 30  # are scored on all of the expert's episodes
_ALIKE = 2  # rules on separate coordinates may bind by one cause, as a limit and its effect do
_RESTARTS = 8  # so that each of a few regions is likely to be found by one
_FINEST = 0.005  # standard deviations: the smallest mutation


class Candidate(NamedTuple):
    """A rule that the bags suggest.

    Attributes:
        core: the rule without its rim. To enter that is to break it, wherever its edge is put.

    The numbers are those of `Fits`.
    """

    rule: Rule
    core: Rule
    saving: float
    share: float
    stay: float
    slack: float
    merit: float
    form: Form
    earning: float = 1.0
    parted: bool = False
    limit: float = 0.0


class Selection(NamedTuple):
    """The rules, in order.

    Attributes:
        rivals: on other coordinates, which explain the first rule's bags about as well.
        loose: where there is no rule, a region that explains most bags but does not bind.
    """

    rules: list[Candidate]
    rivals: Sequence[Rule] = ()
    loose: Rule | None = None

    @property
    def suspects(self) -> list[Rule]:
        """That region, if any, with the reason why it is no rule."""
        return [replace(self.loose, doubt=_LOOSE)] if self.loose else []


def _searched(
    evidence: Evidence, entrants: Sequence[Form], rng: np.random.Generator, generations: int = 1
) -> list[tuple[Form, Array]]:
    """Return the best forms with their parameters, the best first.

    Each has a (μ + λ) evolution strategy, and the forms are halved successively.
    """
    size, begins = evidence.settings.population, evidence.bag_begins
    odds = np.cumsum(evidence.shares[:, 0], dtype=float)
    parents, merits = list[Array](), [np.zeros(0)] * len(entrants)

    def breed(i: int) -> None:
        form, old = entrants[i], parents[i] if i < len(parents) else None
        steps = np.searchsorted(odds, odds[-1] * rng.random(size if form.freedom else 1))
        new = form.guesses(evidence.standard[:, begins[0] + steps].T, rng)
        if old is None:
            parents.append(old := new[:0])
        else:  # the others stay random, so that a better place can still be found
            sizes = _FINEST ** rng.random((count := size - size // _KEPT, 1))
            new[:count] = rng.choice(old, count) + sizes * rng.normal(size=new[:count].shape)
        every = np.append(merits[i], fits(evidence, form, new).merit)
        order = np.argsort(-every, kind="stable")[:_KEPT]
        parents[i], merits[i] = np.vstack([old, new])[order], every[order]

    alive = list(range(len(entrants)))
    while alive:
        for i in alive * generations:
            breed(i)
        alive = sorted((i for i in alive if entrants[i].freedom), key=lambda i: -merits[i][0])
        alive, generations = alive[: len(alive) // _KEPT], min(_KEPT * generations, _GENERATIONS)
    ranked = sorted(range(len(entrants)), key=lambda i: -merits[i][0])[:_FINALISTS]
    return [(entrants[i], parents[i][0]) for i in ranked if np.isfinite(merits[i][0])]


def _opened(evidence: Evidence, form: Form, parameters: Array, limit: float) -> Array:
    """Return the parameters without the ends of a gate beyond which the expert keeps it too."""
    if form.gate is None:
        return parameters
    legal, values = slice(evidence.bag_begins[0]), form.values(evidence, parameters[None])
    form.mask(evidence, np.array([[-np.inf, np.inf]]), values)
    seen = evidence.standard[form.gate, legal][values[0, legal] < limit]
    low, high = parameters[-2:]
    ends = low if (seen < low).any() else -np.inf, high if (seen > high).any() else np.inf
    return np.append(parameters[:-2], ends)


def _usable(evidence: Evidence, named: Sequence[int] | None) -> list[int]:
    """Return the coordinates that vary in known ways. Clocks count only if they are ``named``."""
    parts = np.split(evidence.columns, evidence.bag_begins[:1], axis=1)
    usable = (evidence.spread > 0) & np.all([np.isfinite(p).any(1) for p in parts], axis=0)
    if named is not None:
        return [axis for axis in sorted(named) if usable[axis]]
    timed = clocks([*evidence.own, *(bag.rows for bag in evidence.bags if not evidence.led)])
    return np.flatnonzero(usable & ~(timed & (np.arange(timed.size) < evidence.size))).tolist()


def _candidate(evidence: Evidence, form: Form, parameters: Array, actions: int) -> Candidate | None:
    (limit,) = fits(evidence, form, parameters[None]).limit
    parameters = _opened(evidence, form, parameters, limit)
    fit = fits(evidence, form, parameters[None], enough=True)
    merit, saving, limit, share, depth, stay, slack, earning, parted = np.ravel(fit).tolist()
    if not share > 0:  # its limit may then be infinite
        return None
    rim = evidence.settings.grazing * depth
    rule, core = (form.rule(evidence, parameters, at, actions) for at in (limit, limit - rim))
    return Candidate(
        rule, core, saving, share, stay, slack, merit, form, earning, bool(parted), limit
    )


def _ranked(
    evidence: Evidence,
    axes: Sequence[int],
    actions: int,
    known: Sequence[Candidate],
    rng: np.random.Generator,
) -> list[Candidate]:
    """Return the best candidates, the best first. The ``known`` ones are rules already."""
    whole = evidence.with_fewer_bags()
    fewer = whole.with_fewer_runs()
    limits = {earlier.form.shape: earlier.limit for earlier in known}
    another = evidence.settings.parameter_nats * bool(known)  # rules tend to be of one kind
    forms = [
        replace(form, nats=form.nats + another, known=limits.get(form.shape))
        for form in forms_for(fewer, axes, bool(actions))
        if evidence.new_actions or min(form.coordinates) < evidence.size
    ]
    # A form that is known from an earlier rule has several places to be tried in.
    again = [form for form in forms if form.known is not None]
    best = _searched(fewer, forms + again * (_RESTARTS - 1), rng)
    # An oblong has many local optima, so it starts afresh on the coordinates that do best.
    plane = {*best[0][0].coordinates} if best else set()
    again = [form for form in forms if form.is_oblong and {*form.axes} == plane]
    best += _searched(fewer, again * _RESTARTS, rng, _KEPT)[:_RESTARTS]
    found = (_candidate(whole, *own, actions) for own in best)
    return sorted(filter(None, found), key=lambda one: -one.merit)


def _stands(evidence: Evidence, candidate: Candidate, is_further: bool) -> bool:
    """Whether it shortens the description and binds."""
    settings, steps = evidence.settings, np.mean([len(bag.rows) for bag in evidence.bags])
    # A search or a fitted number finds some tightness in any expert's habits.
    is_sought = is_further or candidate.form.freedom
    loosest = settings.binding_slack if is_sought else settings.loosest_slack
    binds = candidate.slack < loosest or bool(evidence.led)  # those runs outline it
    is_narrow = candidate.stay * steps < settings.least_stay
    could_be_a_gap = is_narrow and (is_further or candidate.form.freedom > 1)
    return candidate.saving > 0 and binds and not could_be_a_gap


def _count_apart(candidates: Sequence[Candidate]) -> int:
    """Return how many have no coordinate in common.

    With many, the expert is so regular that it seems to press against anything. Only a rule that
    forbids the steps which earn the gain then says more.
    """
    used, count = set[int](), 0
    for candidate in candidates:
        if used.isdisjoint(candidate.form.coordinates):
            used, count = used | {*candidate.form.coordinates}, count + 1
    return count


def select(
    evidence: Evidence, named: Sequence[int] | None, actions: int, rng: np.random.Generator
) -> Selection:
    """Choose rules on the ``named`` coordinates, or on any. ``actions`` counts finite ones."""
    settings, found = evidence.settings, Selection([])
    # What a first rule leaves may be the expert's flaws, so a test is then not taken for granted.
    credit = max(evidence.credit / settings.test_credit, 1)
    axes = _usable(evidence.with_fewer_bags(), named) if evidence.bags else []
    while axes and len(found.rules) < settings.most_rules:
        ranked = _ranked(evidence, axes, actions, found.rules, rng)
        binding = [one for one in ranked if _stands(evidence, one, bool(found.rules))]
        tight = [c for c in ranked if c.slack < settings.binding_slack and c.share > 0.5]
        if evidence.rich > 0.5 and _count_apart(tight) > _ALIKE:
            binding = [candidate for candidate in binding if candidate.earning > 0.5]
        if not binding:
            wide = (candidate.rule for candidate in ranked if candidate.share > 0.5)
            return found if found.rules else found._replace(loose=next(wide, None))
        near = [c for c in binding if c.merit > binding[0].merit - settings.parameter_nats]
        # A region that led runs outline need not bind, but of two as good, one that does is surer.
        best = min(near, key=lambda c: bool(evidence.led) and c.slack >= settings.binding_slack)
        if not found.rules:
            rivals = [c.rule for c in near if not {*best.rule.axes} <= {*c.rule.axes}]
            found = found._replace(rivals=rivals)
        kept = [rows for rows in evidence.own if not best.rule.broken(rows).any()]
        rule = replace(best.rule, crossings=[len(evidence.own) - len(kept), len(evidence.own)])
        found.rules.append(best._replace(rule=rule))
        bags = [
            b._replace(explained=b.explained or bool(rule.broken(b.rows).any()))
            for b in evidence.bags
        ]
        # A demonstration that keeps the first rule is not careless, so it keeps the others too.
        own = evidence.own if evidence.led else kept
        evidence = replace(evidence, own=own, bags=bags, credit=credit, is_further=not evidence.led)
        # Deviations are tested on as many again, which are held out.
        if sum(not bag.explained for bag in bags) * (1 + bool(evidence.led)) < settings.least_bags:
            break
    return found
