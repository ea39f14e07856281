"""The verdicts of a run, with their evidence. S counts states and A actions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from nogo.mdp.arrays import Array, Bools, Floats, Ints
from nogo.mdp.horizon import by_pair, by_step
from nogo.storage.metadata import Metadata
from nogo.storage.records import Arrays, Data, attributes, deserialise, merge, serialise
from nogo.tabular.inference import projection
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.verdict import GAINS, Verdict, classify_gains
from nogo.tabular.results.run import Run
from nogo.tabular.rules.factors import Factors
from nogo.tabular.rules.rule import RuleSet

_ARRAYS = "verdict settled cost advantage standard_error value margin"


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What a run found. With a finite horizon, every table has a first axis for the step.

    Attributes:
        verdict: (S, A) of `Verdict`, the best estimate.
        settled: bool (S, A), the verdicts that carry the guarantee.
        certified: whether every viable move of every visited state is settled.
        stopped: why the run ended: certified, forbidden, budget, epsilon, exhausted or
            contradiction; running for a checkpoint.
        cost: (S, A) in [0, 1], a member of the estimated feasible set, with its ``cost_limit``.
        advantage: (S, A), the estimated gain over the expert, with its ``standard_error``.
        value: (S,), the estimated value of the expert.
        margin: (S,), the gain below which a move is not reported.
        certified_margin: the most that an unsettled move can gain; None without a return range.
        steps_needed: a rough projection of the further steps that would settle every move.
        epsilon: the paper's ε that the intervals imply; None without a return range.
        paper_epsilon: the paper's own ε_k, from equation 8.
        run: its whole state, for nogo's own modules, as are ``rule_set`` and ``factors``.
    """

    verdict: Ints
    settled: Bools
    cost: Floats
    advantage: Floats
    standard_error: Floats
    value: Floats
    margin: Floats
    certified: bool
    stopped: str
    cost_limit: float
    certified_margin: float | None
    steps_needed: int | None
    epsilon: float | None
    paper_epsilon: float
    run: Run
    rule_set: RuleSet
    factors: Factors

    def _reshape(self, table: Array) -> Array:
        return table if self.verdict.ndim == 2 else by_step(table, self.run.states.period)

    @classmethod
    def of(cls, run: Run, stopped: str) -> Self:
        """What ``run`` has found so far."""
        known = run.known
        counts, bounds = known.counts, known.bounds
        margin = needed = epsilon = None
        settled = known.settled.gain | known.settled.no_gain
        if known.settings.return_range is not None:
            settled |= counts.expert_moves & counts.viable & counts.visited[:, None]
            margin = float(bounds.upper[known.settled.undecided].max(initial=0))
            needed = projection.steps_needed(known)
            least, most = (
                np.maximum(b[counts.non_expert_moves], 0) for b in (bounds.lower, bounds.upper)
            )
            spread = (most - least).max(initial=0) / (most.max(initial=0) or 1.0)
            epsilon = float(spread / (1 - known.settings.effective_gamma))
        found = cls(
            known.verdict,
            settled,
            known.cost,
            known.advantage,
            known.best.error,
            known.estimate.value,
            known.estimate.margin,
            known.certified,
            stopped,
            known.constraint.cost_limit,
            margin,
            needed,
            epsilon,
            known.epsilon,
            run,
            known.rule_set,
            known.factors,
        )
        return _by_step(found)

    @cached_property
    def observations(self) -> list[Any]:
        """For each of the S states its observation: the first that was met, if it has several."""
        return list(map(self.run.observations.element, range(self.verdict.shape[-2])))

    @property
    def gains(self) -> Bools:
        """Bool (S, A): the moves that beat the expert. That is what the certificate proves."""
        return np.isin(self.verdict, GAINS)

    @property
    def forbidden(self) -> Bools:
        """Bool (S, A): the gains that a rule explains. The other moves are not thereby "safe"."""
        return np.asarray(self.verdict == Verdict.FORBIDDEN)

    @property
    def unexplained(self) -> Bools:
        """Bool (S, A): the gains that no rule explains, each a rule of its own or a mistake."""
        return np.asarray(self.verdict == Verdict.UNEXPLAINED)

    @property
    def mistakes(self) -> Bools:
        """Bool (S, A): the gains that ``places`` explains as the expert's own errors."""
        return np.asarray(self.verdict == Verdict.MISTAKE)

    @property
    def steps_range(self) -> tuple[int, int] | None:
        """The fewest and the most further steps to expect, with the default strategy."""
        needed = self.steps_needed
        return None if needed is None else projection.steps_range(self.run.known, needed)

    @property
    def dismissed_gain(self) -> float:
        """The largest estimated gain that the margin dismissed as no gain."""
        return float(self.advantage[self.verdict == Verdict.NO_GAIN].max(initial=0))

    @property
    def resets(self) -> int:
        """How often the environment was reset."""
        return self.run.known.resets

    @property
    def intervals(self) -> Floats:
        """(S, A, 2): bounds on every advantage, all true together with probability 1 - δ."""
        bounds = self.run.known.bounds
        return self._reshape(np.stack([bounds.lower, bounds.upper], axis=-1))

    @property
    def counts(self) -> Ints:
        """(S, A): how often each move was sampled."""
        return self._reshape(self.run.known.tries)

    @property
    def viable(self) -> Bools:
        """Bool (S, A): the viable moves of the visited states."""
        counts = self.run.known.counts
        return self._reshape(counts.viable & counts.visited[:, None])

    @property
    def successor(self) -> Ints:
        """(S, A): each move's most frequent successor; -1 if it is untried."""
        steps = 1 if self.verdict.ndim == 2 else self.run.states.period
        return self._reshape(self.run.known.successor) // steps

    @property
    def steps(self) -> int:
        """The environment steps taken."""
        return self.run.known.steps

    @property
    def expert_queries(self) -> int:
        """How often the expert was asked. A table is looked up once in each state."""
        return int(self.run.known.counts.asked.sum())

    @property
    def settings(self) -> RunSettings:
        """The run's settings, with the defaults filled in."""
        return self.run.known.settings

    @cached_property
    def history(self) -> list[dict[str, float]]:
        """Rows of steps and of the numbers of gains, forbidden, settled and unsettled moves."""
        rows = zip(self.run.history.rows, earlier_verdicts(self), strict=True)
        return [
            row
            | {
                "gains": int(np.isin(then, GAINS).sum()),
                "forbidden": int((then == Verdict.FORBIDDEN).sum()),
            }
            for row, (then, *_) in rows
        ]

    @property
    def forbidden_cells(self) -> list[list[int]]:
        """On a map, the [row, col] of the likeliest successor of each forbidden move."""
        return self.about.map().cells(entered_states(self.forbidden, self.successor))

    @property
    def about(self) -> Metadata:
        """The problem's name and, for a map, its floor."""
        return self.run.about

    @property
    def aims(self) -> Ints:
        """(S, A): where each move leads; on a map also the untried ones. Otherwise -1."""
        return self.successor if self.about.grid is None else self.run.geometry.aims


_Kind = TypeVar("_Kind", bound=Findings)


def flatten_steps(found: _Kind) -> _Kind:
    """Merge the axis of the step into that of the state, as the run's own tables have it."""
    if found.verdict.ndim == 2:
        return found
    tables: Data = {name: by_pair(table) for name, table in attributes(found, _ARRAYS).items()}
    return replace(found, **tables)


def earlier_verdicts(found: Findings) -> Iterator[tuple[Ints, Bools, Ints]]:
    """Yield the verdicts, which were settled, and the successors of gains, at each row of history.

    The gains of that moment are judged by the final rules.
    """
    explained, excused = found.settings.optimal or found.rule_set.covered, found.run.known.excused
    for verdict, settled, successor in found.run.history.replay(excused.shape):
        yield classify_gains(verdict, explained, excused), settled, successor


def _by_step(found: _Kind) -> _Kind:
    if (steps := found.settings.finite_horizon) is None:
        return found
    tables: Data = {
        name: by_step(table, steps) for name, table in attributes(found, _ARRAYS).items()
    }
    return replace(found, **tables)


def serialise_run(found: Findings) -> tuple[Data, Arrays]:
    """JSON data and arrays."""
    own = serialise(flatten_steps(found), "run", "rule_set", "factors")
    return merge(found.run.serialise(), own, found.rule_set.serialise(), found.factors.serialise())


def deserialise_run(kind: type[_Kind], data: Data, arrays: Arrays) -> _Kind:
    """The reverse of `serialise_run`. A result that was stored without rules keeps its verdicts."""
    run = Run.deserialise(data, arrays)
    if "rules" in data:
        rules, factors = RuleSet.deserialise(data, arrays), Factors.deserialise(data, arrays)
    else:
        fitter = run.known.rule_fitter(forbidden := arrays["verdict"] == Verdict.FORBIDDEN)
        fitter.add_moves(forbidden, run.known.landings)
        rules, factors = fitter.found, run.known.factors
    return _by_step(deserialise(kind, data, arrays, run=run, rule_set=rules, factors=factors))
