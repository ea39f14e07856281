"""Run Algorithm 1 on an environment: seed it, sample it, test its assumptions and save."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from nogo.errors import ContradictionError
from nogo.mdp.arrays import Ints
from nogo.spaces.adapter import Adapter
from nogo.spaces.trajectories import Trajectories
from nogo.storage.resuming import Checkpoints
from nogo.tabular.algorithm import explore, stop_reason
from nogo.tabular.exploration import sampling
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.exploration.markov_tests import MarkovTests
from nogo.tabular.exploration.state_numbering import check_growth
from nogo.tabular.exploration.walker import new_walker
from nogo.tabular.inference.bounds import Bounds
from nogo.tabular.inference.certificate import tighten
from nogo.tabular.inference.counts import count_outcomes
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.step_sharing import drop_shared_samples
from nogo.tabular.inference.support import Support, check_declarations
from nogo.tabular.results.result import Result
from nogo.tabular.results.run import Run
from nogo.tabular.rules.places import Places
from nogo.tabular.strategies.base import Plan, Quota, Strategy, Sweep

SINGLE_EPISODES = 2_000  # iterations of one episode, as in the paper
_GROWTH, _GROWING = 1.01, 1_500  # after those, the episodes grow by this factor so many times
MOST_STEPS = 2_000_000  # in one iteration, whose record is held in memory
_RECHECK = 1.04  # growth of a run after which the bounds are tightened again


@dataclass
class RunDriver:
    """The algorithm's `Driver`. ``run`` is always the state after a complete iteration."""

    run: Run
    env: Adapter
    expert: Expert
    support: Support
    checkpoints: Checkpoints
    callback: Callable[[Knowledge], object] | None
    markov_tests: MarkovTests
    place_of: Callable[[int], Hashable] | None
    _checked_at: int = 0
    _fault: str | None = None
    _sharing_refuted_by: str | None = None
    _latest: Trajectories | None = None  # the steps of the last iteration, if they were shared

    def run_to_end(self, strategy: Strategy) -> Result:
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
                    self.checkpoints.save(Result.of(self.run, "running"))
            raise
        result = Result.of(self.run, stop_reason(self.run.known) or "budget")
        self.checkpoints.save(result)
        return result

    def _begin(self) -> None:
        known = self._describe_states(self._query_expert(self.run.known))
        self._checked_at = self.run.checked_at
        if known.tries.any() and not self._checked_at:
            known = self._check_declarations(known)
        # Duplicates must not pass for independent samples, so each segment has its own stream.
        seed = known.settings.seed
        if segment := self.run.segment + (known.steps > 0 and not stop_reason(known)):
            seed = int(np.random.SeedSequence([seed, segment]).generate_state(1)[0])
        if self.env.seed(seed, self.run.stream):
            segment = self.run.segment
        self.run = replace(self.run, known=known, segment=segment, checked_at=self._checked_at)

    def _query_expert(self, known: Knowledge) -> Knowledge:
        """Ask the expert in the states that became visited without a step, such as starts."""
        return replace(known, counts=self.expert.ask(known.counts, 0 * known.counts.asked))

    def _snapshot(self, known: Knowledge) -> Run:
        stream = self.env.stream if known.steps > self.run.known.steps else self.run.stream
        old = self.run.about
        cause = self._sharing_refuted_by or old.sharing_refuted_by
        about = replace(old, fault=self._fault or old.fault, sharing_refuted_by=cause)
        return replace(
            self.run, known=known, about=about, stream=stream, checked_at=self._checked_at
        )

    def _check_declarations(self, known: Knowledge, *, tightening: bool = True) -> Knowledge:
        """Test what the user declared against the samples and, if asked, tighten the bounds."""
        if self.support.indptr.size <= known.viable.size:  # states were met, so none is declared
            self.support = Support.empty(known.viable.size)
        try:
            check_declarations(known.counts, known.settings, self.support)
            if not tightening:
                return known
            if known.pooled is not None:
                known.pooled.check()
            bounds = tighten(known.bounds, known.counts, known.settings, self.support, known.pooled)
        except ContradictionError as error:
            is_shared = known.settings.share_steps
            own = self._contradiction_without_sharing(known) if is_shared else error
            if own is None:
                return self._stop_sharing(known, str(error))
            own.result = _uncertified_result(self._snapshot(known), own)
            raise own from None
        self._checked_at = known.steps
        return replace(known, bounds=bounds)

    def _contradiction_without_sharing(self, known: Knowledge) -> ContradictionError | None:
        """Return any contradiction that remains when each sample counts only at its own step."""
        if self._latest is None:
            return None
        counts = drop_shared_samples(known.counts)
        own = count_outcomes(counts.outcomes, self._latest, self.env.actions.size)
        try:
            check_declarations(replace(counts, outcomes=own), known.settings, self.support)
        except ContradictionError as error:
            return error
        return None

    def _stop_sharing(self, known: Knowledge, cause: str) -> Knowledge:
        """Begin again with each step's own samples, since sharing may be what is at fault."""
        self.markov_tests, self._sharing_refuted_by = MarkovTests(self.env), cause
        settings = replace(known.settings, share_steps=False)
        bounds = Bounds.widest(known.viable.shape, settings)
        counts = drop_shared_samples(known.counts)
        return self._query_expert(replace(known, settings=settings, counts=counts, bounds=bounds))

    def _describe_states(self, known: Knowledge) -> Knowledge:
        """Call the user's functions on new states, while a fault in one still loses little."""
        if self.place_of is None and known.reader.given is None:
            return known
        counts = known.counts_with_log
        known.reader.meet(met := counts.met)
        if self.place_of is None:
            return known
        places = known.places or Places([], np.full(counts.visited.size, -1))
        return replace(known, places=places.add_states(met, self.place_of))

    def _check_environment(self, known: Knowledge, *, last: bool) -> Knowledge:
        """End the run if the environment is no fixed MDP, which makes the estimate wrong too."""
        sampling.refuse_hidden_resets(self.env, known)
        fault = self.markov_tests.fault(deterministic=known.settings.deterministic, last=last)
        if not fault:
            return known
        if known.settings.share_steps:
            return self._stop_sharing(known, fault)
        self._fault, error = fault, ContradictionError(fault)
        error.result = _uncertified_result(self._snapshot(known), error)
        raise error

    def rng(self, known: Knowledge) -> np.random.Generator:
        """Return a generator whose stream differs from the environment's, by the final 1."""
        return np.random.default_rng([known.settings.seed, self.run.segment, known.iteration, 1])

    def sample(
        self, known: Knowledge, plan: Plan, rng: np.random.Generator
    ) -> tuple[Knowledge, Ints]:
        """Follow the plan within the budget, for as many episodes as the schedule gives."""
        most = min(known.settings.budget - known.steps, MOST_STEPS)
        episodes = int(np.ceil(_GROWTH ** np.clip(known.iteration - SINGLE_EPISODES, 0, _GROWING)))
        if isinstance(plan, Sweep):
            counts, steps = sampling.sweep(self.env, plan, known.counts, most)
        else:
            walker = new_walker(known, plan, episodes, most, rng)
            counts, steps = sampling.walk(self.env, walker, known.counts)
        self.markov_tests.add(steps)
        self._latest = steps if known.settings.share_steps else None
        check_growth(self.env.observations, counts, known.steps + len(steps))
        visits = np.bincount(steps.observation, minlength=counts.visited.size)
        return known.with_counts(counts), visits

    def update_bounds(self, known: Knowledge, plan: Plan) -> Knowledge:
        """Check the run. Tighten after a quota, before a stop, and when it has grown enough."""
        due = isinstance(plan, Quota) or known.steps >= _RECHECK * self._checked_at
        known = self._check_environment(self._describe_states(known), last=False)
        return self._check_declarations(known, tightening=due or stop_reason(known) is not None)

    def end_iteration(self, known: Knowledge) -> Knowledge:
        """Look for new starts, extend the history, save if that is due, and call back."""
        stream = self._snapshot(known).stream  # as it is before the probes
        while stop_reason(known) in ("certified", "exhausted", "forbidden"):
            counts, visited = sampling.probe_starts(self.env, known.counts), known.counts.visited
            known = self._query_expert(known.with_counts(counts))
            if counts.visited.sum() == visited.sum():
                break
            # Samples that steps share may settle a new start at once.
            known = self._check_declarations(self._describe_states(known))
        if stop_reason(known):
            known = self._check_environment(known, last=True)
        run = replace(self._snapshot(known), stream=stream)
        if run.history.is_due(known.steps) or stop_reason(known):
            run = replace(run, history=run.history.append(known))
        self.run = run
        self.checkpoints.save_if_due(lambda: Result.of(run, "running"))
        if self.callback is not None:
            self.callback(known)
        return known


def _uncertified_result(run: Run, error: ContradictionError) -> Result:
    """Return a result that keeps the samples, and drops the bounds that a false claim gave."""
    settings = replace(
        run.known.settings, return_range=None, deterministic=False, support=None, kinds=None
    )
    bounds = Bounds.widest(run.known.viable.shape, settings)
    void = replace(run.known, settings=settings, bounds=bounds, kinds=None)
    about = replace(run.about, log_in_doubt=run.about.same_dynamics or None)
    about, history = replace(about, contradiction=str(error)), run.history.append(void)
    return Result.of(replace(run, known=void, about=about, history=history), "contradiction")
