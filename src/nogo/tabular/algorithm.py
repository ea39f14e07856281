"""Algorithm 1 of the paper. All that it leaves open is the `Driver`'s."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from nogo.mdp.arrays import Ints
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.inference import targets
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.base import Plan, Strategy, checked_plan

AUDIT = 20, 200  # the fewest and most repeated draws that test a declaration of determinism
_WHOLE_EPISODES = 10  # and further horizons of them, to test that the step does not matter


class Driver(Protocol):
    """Seeds, schedules, probes, history and checkpoints."""

    def random(self, known: Knowledge) -> np.random.Generator:
        """The random numbers of iteration k."""

    def sample(
        self, known: Knowledge, plan: Plan, rng: np.random.Generator
    ) -> tuple[Knowledge, Ints]:
        """Follow a plan. ``known`` with its samples, and (S,): the steps from each state."""

    def tightened(self, known: Knowledge, plan: Plan) -> Knowledge:
        """With the certificate's intervals brought up to date, if that is due."""

    def finished(self, known: Knowledge) -> Knowledge:
        """Keep an iteration. Before a certified stop, look for starts not yet seen."""


def explore(known: Knowledge, strategy: Strategy, expert: Expert, driver: Driver) -> None:
    """Go on from ``known`` until a stopping rule holds. The comments are the paper's lines."""
    while not stop_reason(known):  # while ε_k > ε
        # Plan: solve for the exploration policy π_k, by BEAR's RL problem or PCSE's program.
        rng = driver.random(known)
        plan = checked_plan(strategy.policy(known, rng), known.viable.shape)
        # Sample: explore with π_k for n_e episodes.
        known, visits = driver.sample(known, plan, rng)
        # Ask the expert in the states that were met.
        counts = expert.ask(known.counts, visits)
        # Update the estimates of equation 5, which `Knowledge` derives from the counts; k ← k + 1.
        steps = known.steps + int(visits.sum())
        known = replace(known, counts=counts, steps=steps, iteration=known.iteration + 1)
        known = driver.tightened(known, plan)
        # Update the accuracy ε_k: by rule (i) of equation 8, unless the strategy has its own.
        if hasattr(strategy, "accuracy"):
            known = replace(known, accuracy=float(strategy.accuracy(known, plan)))
        known = driver.finished(known)


def _is_audited(known: Knowledge) -> bool:
    """Whether enough draws were repeated to test a declaration of determinism."""
    settings, least = known.settings, np.clip(known.tried, *AUDIT)
    if settings.share_steps:
        least += _WHOLE_EPISODES * settings.horizon
    repeats = known.once(known.tries).sum() - known.tried
    return bool(repeats >= least and not targets.to_repeat(known).any())


def stop_reason(known: Knowledge) -> str | None:
    """Why the run should end now, if it should. The paper has only "epsilon"."""
    settings = known.settings
    spent, audited = (
        known.steps >= settings.budget,
        not settings.deterministic or _is_audited(known),
    )
    if known.certified and (audited or spent):
        return "certified"
    if known.steps and audited and not known.untried.any():
        if settings.deterministic:
            return "exhausted"
        if (
            settings.until == "forbidden"
            and targets.is_ripe(known)
            and not targets.wanted(known).any()
        ):
            return "forbidden"
        if settings.return_range is not None and not known.unsettled.any():
            return "exhausted"
    if settings.target_epsilon is not None and known.epsilon <= settings.target_epsilon:
        return "epsilon"
    return "budget" if spent else None
