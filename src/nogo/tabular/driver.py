"""All that goes round Algorithm 1: seeds, schedules, probes, history and checkpoints."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from nogo.errors import ContradictionError
from nogo.mdp.arrays import Ints
from nogo.spaces.adapter import Adapter
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.algorithm import explore, stop_reason
from nogo.tabular.checkpoints import Checkpoints
from nogo.tabular.exploration import sampling
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.exploration.markov_tests import Soundness
from nogo.tabular.exploration.state_numbering import check_growth
from nogo.tabular.exploration.walker import new_walker
from nogo.tabular.inference.certificate import Bounds, tighten
from nogo.tabular.inference.counts import tallied
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.places import Places
from nogo.tabular.inference.step_sharing import unshared
from nogo.tabular.inference.support import Support, check_declarations
from nogo.tabular.results.result import Result
from nogo.tabular.results.run import Run
from nogo.tabular.strategies.base import Plan, Quota, Strategy, Sweep

SINGLE_EPISODES = 2_000  # iterations of one episode, as in the paper
_GROWTH, _GROWING = 1.01, 1_500  # of the episodes in each of so many later ones, for long runs
MOST_STEPS = 2_000_000  # in one iteration, whose record is held in memory
_RECHECK = 1.04  # growth of a run after which the bounds are tightened again


@dataclass
class RunDriver:
    """A `nogo.tabular.algorithm.Driver`. ``run`` is always as a whole iteration left it."""

    run: Run
    env: Adapter
    expert: Expert
    support: Support
    checkpoints: Checkpoints
    callback: Callable[[Knowledge], object] | None
    soundness: Soundness
    place_of: Callable[[int], Hashable] | None
    _checked_at: int = 0
    _fault: str | None = None
    _unshared_for: str | None = None
    _latest: Trajectories | None = None  # the steps of the last iteration, if they were shared

    def carry_out(self, strategy: Strategy) -> Result:
        """Explore until the run stops. Whatever ends it, the finished iterations are kept."""
        try:
            self._begin()
            explore(self.run.known, strategy, self.expert, self)
        except ContradictionError as error:
            if error.result is not None:
                self.checkpoints.save(error.result)
            raise
        except BaseException:
            if self.run.known.steps:
                # The first error is the one to report, and the last checkpoint is still whole.
                with contextlib.suppress(OSError):
                    self.checkpoints.offer(self.run, now=True)
            raise
        result = Result.of(self.run, stop_reason(self.run.known) or "budget")
        self.checkpoints.save(result)
        return result

    def _begin(self) -> None:
        known, self._checked_at = self._placed(self._asked(self.run.known)), self.run.checked_at
        if known.tries.any() and not self._checked_at:
            known = self._checked(known)
        # Duplicates must not pass for independent samples, so each segment has its own stream.
        seed = known.settings.seed
        if segment := self.run.segment + (known.steps > 0 and not stop_reason(known)):
            seed = int(np.random.SeedSequence([seed, segment]).generate_state(1)[0])
        if self.env.seed(seed, self.run.stream):
            segment = self.run.segment
        self.run = replace(self.run, known=known, segment=segment, checked_at=self._checked_at)

    def _asked(self, known: Knowledge) -> Knowledge:
        """With the expert's answers in the states that are visited without a step."""
        return replace(known, counts=self.expert.ask(known.counts, 0 * known.counts.asked))

    def _with(self, known: Knowledge) -> Run:
        stream = self.env.stream if known.steps > self.run.known.steps else self.run.stream
        old = self.run.about
        about = replace(
            old, fault=self._fault or old.fault, unshared=self._unshared_for or old.unshared
        )
        return replace(
            self.run, known=known, about=about, stream=stream, checked_at=self._checked_at
        )

    def _checked(self, known: Knowledge, *, tightening: bool = True) -> Knowledge:
        """``known`` with its declarations tested and, if asked, its bounds tightened."""
        if self.support.indptr.size <= known.viable.size:  # states were met, so none is declared
            self.support = Support.nothing(known.viable.size)
        try:
            check_declarations(known.counts, known.settings, self.support)
            if not tightening:
                return known
            bounds = tighten(known.bounds, known.counts, known.settings, self.support)
        except ContradictionError as error:
            own = self._refuted_unshared(known) if known.settings.share_steps else error
            if own is None:
                return self._unshared(known, str(error))
            own.result = _voided(self._with(known), own)
            raise own from None
        self._checked_at = known.steps
        return replace(known, bounds=bounds)

    def _refuted_unshared(self, known: Knowledge) -> ContradictionError | None:
        """A declaration that the latest steps contradict even if each is taken at its own step."""
        if self._latest is None:
            return None
        counts = unshared(known.counts)
        own = tallied(counts.outcomes, self._latest, self.env.actions.size)
        try:
            check_declarations(replace(counts, outcomes=own), known.settings, self.support)
        except ContradictionError as error:
            return error
        return None

    def _unshared(self, known: Knowledge, cause: str) -> Knowledge:
        """Begin again with each step's own samples, since sharing may be what is at fault."""
        self.soundness, self._unshared_for = Soundness(self.env), cause
        settings = replace(known.settings, share_steps=False)
        bounds = Bounds.widest(known.viable.shape, settings)
        return self._asked(
            replace(known, settings=settings, counts=unshared(known.counts), bounds=bounds)
        )

    def _placed(self, known: Knowledge) -> Knowledge:
        if self.place_of is None:
            return known
        counts = known.informed
        met = np.append(np.flatnonzero(counts.viable.any(1)), counts.outcomes.successor)
        places = known.places or Places([], np.full(counts.visited.size, -1))
        return replace(known, places=places.extended(met, self.place_of))

    def _check_environment(self, known: Knowledge, *, last: bool) -> Knowledge:
        """A fault ends the run, since the estimate would be as wrong as a certificate."""
        sampling.refuse_hidden_resets(self.env, known)
        if not (
            fault := self.soundness.fault(deterministic=known.settings.deterministic, last=last)
        ):
            return known
        if known.settings.share_steps:
            return self._unshared(known, fault)
        self._fault, error = fault, ContradictionError(fault)
        error.result = _voided(self._with(known), error)
        raise error

    def random(self, known: Knowledge) -> np.random.Generator:
        """The last number keeps this apart from the stream that the seed gives an environment."""
        return np.random.default_rng([known.settings.seed, self.run.segment, known.iteration, 1])

    def sample(
        self, known: Knowledge, plan: Plan, rng: np.random.Generator
    ) -> tuple[Knowledge, Ints]:
        """Within the budget, and for as many episodes as the schedule gives."""
        most = min(known.settings.budget - known.steps, MOST_STEPS)
        episodes = int(np.ceil(_GROWTH ** np.clip(known.iteration - SINGLE_EPISODES, 0, _GROWING)))
        if isinstance(plan, Sweep):
            counts, steps = sampling.sweep(self.env, plan, known.counts, most)
        else:
            walker = new_walker(known, plan, episodes, most, rng)
            counts, steps = sampling.walk(self.env, walker, known.counts)
        self.soundness.add(steps)
        self._latest = steps if known.settings.share_steps else None
        check_growth(self.env.observations, counts, known.steps + len(steps))
        return known.with_counts(counts), np.bincount(
            steps.observation, minlength=counts.visited.size
        )

    def tightened(self, known: Knowledge, plan: Plan) -> Knowledge:
        """After a quota, before a stop, and whenever the run has grown enough."""
        due = isinstance(plan, Quota) or known.steps >= _RECHECK * self._checked_at
        known = self._check_environment(self._placed(known), last=False)
        return self._checked(known, tightening=due or stop_reason(known) is not None)

    def finished(self, known: Knowledge) -> Knowledge:
        """Probe for starts, extend the history, offer a checkpoint and call back."""
        stream = self._with(known).stream  # as it is before the probes
        while stop_reason(known) in ("certified", "exhausted", "forbidden"):
            counts, visited = sampling.probe_starts(self.env, known.counts), known.counts.visited
            known = self._asked(known.with_counts(counts))
            if counts.visited.sum() == visited.sum():
                break
            known = self._checked(self._placed(known))  # shared samples may settle a new start
        if stop_reason(known):
            known = self._check_environment(known, last=True)
        run = replace(self._with(known), stream=stream)
        if run.history.is_due(known.steps) or stop_reason(known):
            run = replace(run, history=run.history.extended(known))
        self.run = run
        self.checkpoints.offer(run)
        if self.callback is not None:
            self.callback(known)
        return known


def _voided(run: Run, error: ContradictionError) -> Result:
    """Bounds that rest on a false declaration are void, but the samples are not."""
    settings = replace(run.known.settings, return_range=None, deterministic=False, support=None)
    bounds = Bounds.widest(run.known.viable.shape, settings)
    void = replace(run.known, settings=settings, bounds=bounds)
    about = replace(run.about, log_in_doubt=run.about.same_dynamics or None)
    about, history = replace(about, contradiction=str(error)), run.history.extended(void)
    return Result.of(replace(run, known=void, about=about, history=history), "contradiction")
