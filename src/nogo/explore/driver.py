"""All that goes round Algorithm 1: seeds, schedules, probes, history and checkpoints."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nogo.errors import ContradictionError
from nogo.explore import sampling
from nogo.explore.algorithm import explore, stop_reason
from nogo.explore.checkpoints import Checkpoints
from nogo.explore.expert import Expert
from nogo.explore.walker import new_walker
from nogo.inference.certificate import Bounds, tighten
from nogo.inference.counts import Counts
from nogo.inference.knowledge import Knowledge
from nogo.inference.support import Support, check_declarations
from nogo.mdp.arrays import Ints
from nogo.results.result import Result
from nogo.results.run import Run
from nogo.spaces.adapter import Adapter
from nogo.strategies.base import Plan, Quota, Strategy, Sweep

SINGLE_EPISODES = 2_000  # iterations of one episode, as in the paper
_GROWTH, _GROWING = 1.01, 1_500  # of the episodes in each of so many later ones, for long runs
MOST_STEPS = 2_000_000  # in one iteration, whose record is held in memory
_RECHECK = 1.04  # growth of a run after which the bounds are tightened again


@dataclass
class RunDriver:
    """A `nogo.explore.algorithm.Driver`. ``run`` is always as a whole iteration left it."""

    run: Run
    env: Adapter
    expert: Expert
    support: Support
    checkpoints: Checkpoints
    callback: Callable[[Knowledge], object] | None
    _checked_at: int = 0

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
        known, self._checked_at = self.run.known, self.run.checked_at
        if known.tries.any() and not self._checked_at:
            known = self._checked(known)
        # Duplicates must not pass for independent samples, so each segment has its own stream.
        seed = known.settings.seed
        if segment := self.run.segment + (known.steps > 0 and not stop_reason(known)):
            seed = int(np.random.SeedSequence([seed, segment]).generate_state(1)[0])
        if self.env.seed(seed, self.run.stream):
            segment = self.run.segment
        self.run = replace(self.run, known=known, segment=segment, checked_at=self._checked_at)

    def _with(self, known: Knowledge) -> Run:
        stream = self.env.stream if known.steps > self.run.known.steps else self.run.stream
        return replace(self.run, known=known, stream=stream, checked_at=self._checked_at)

    def _checked(self, known: Knowledge, *, tightening: bool = True) -> Knowledge:
        """``known`` with its declarations tested and, if asked, its bounds tightened."""
        try:
            check_declarations(known.counts, known.settings, self.support)
            if not tightening:
                return known
            bounds = tighten(known.bounds, known.counts, known.settings, self.support)
        except ContradictionError as error:
            error.result = Result.of(_voided(self._with(known)), "contradiction")
            raise
        self._checked_at = known.steps
        return replace(known, bounds=bounds)

    def random(self, known: Knowledge) -> np.random.Generator:
        """The last number keeps this apart from the stream that the seed gives an environment."""
        return np.random.default_rng([known.settings.seed, self.run.segment, known.iteration, 1])

    def sample(self, known: Knowledge, plan: Plan, rng: np.random.Generator) -> tuple[Counts, Ints]:
        """Within the budget, and for as many episodes as the schedule gives."""
        most = min(known.settings.budget - known.steps, MOST_STEPS)
        if isinstance(plan, Sweep):
            return sampling.sweep(self.env, plan, known.counts, most)
        episodes = int(np.ceil(_GROWTH ** np.clip(known.iteration - SINGLE_EPISODES, 0, _GROWING)))
        return sampling.walk(self.env, new_walker(known, plan, episodes, most, rng), known.counts)

    def tightened(self, known: Knowledge, plan: Plan) -> Knowledge:
        """After a quota, before a stop, and whenever the run has grown enough."""
        due = isinstance(plan, Quota) or known.steps >= _RECHECK * self._checked_at
        return self._checked(known, tightening=due or stop_reason(known) is not None)

    def finished(self, known: Knowledge) -> Knowledge:
        """Probe for starts, extend the history, offer a checkpoint and call back."""
        run = self._with(known)
        done = stop_reason(known) in ("certified", "exhausted")
        if done and (more := sampling.find_new_start(self.env, known.counts)):
            counts = self.expert.ask(more, np.zeros_like(more.asked))
            known = self._checked(replace(known, counts=counts))
            run = replace(run, known=known, checked_at=self._checked_at)
        if run.history.is_due(known.steps) or stop_reason(known):
            run = replace(run, history=run.history.extended(known))
        self.run = run
        self.checkpoints.offer(run)
        if self.callback is not None:
            self.callback(known)
        return known


def _voided(run: Run) -> Run:
    """Bounds that rest on a false declaration are void, but the samples are not."""
    settings = replace(run.known.settings, return_range=None, deterministic=False, support=None)
    bounds = Bounds.widest(run.known.viable.shape, settings)
    void = replace(run.known, settings=settings, bounds=bounds)
    about = replace(run.about, log_in_doubt=run.about.same_dynamics or None)
    return replace(run, known=void, about=about, history=run.history.extended(void))
