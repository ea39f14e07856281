"""Algorithm 1 of the paper. All that it leaves open is the `Driver`'s."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from nogo.explore.expert import Expert
from nogo.inference.counts import Counts
from nogo.inference.knowledge import Knowledge
from nogo.mdp.arrays import Ints
from nogo.strategies.base import Plan, Strategy, checked_plan

AUDIT = 20, 200  # the fewest and most repeated draws that test a declaration of determinism


class Driver(Protocol):
    """Seeds, schedules, probes, history and checkpoints."""

    def random(self, known: Knowledge) -> np.random.Generator:
        """The random numbers of iteration k."""

    def sample(self, known: Knowledge, plan: Plan, rng: np.random.Generator) -> tuple[Counts, Ints]:
        """Follow a plan. The counts with its steps, and (S,): the steps from each state."""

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
        counts, visits = driver.sample(known, plan, rng)
        # Ask the expert in the states that were met.
        counts = expert.ask(counts, visits)
        # Update the estimates of equation 5, which `Knowledge` derives from the counts; k ← k + 1.
        steps = known.steps + int(visits.sum())
        known = replace(known, counts=counts, steps=steps, iteration=known.iteration + 1)
        known = driver.tightened(known, plan)
        # Update the accuracy ε_k: by rule (i) of equation 8, unless the strategy has its own.
        if hasattr(strategy, "accuracy"):
            known = replace(known, accuracy=float(strategy.accuracy(known, plan)))
        known = driver.finished(known)


def stop_reason(known: Knowledge) -> str | None:
    """Why the run should end now, if it should. The paper has only "epsilon"."""
    settings, tried = known.settings, int(np.count_nonzero(known.tries))
    spent = known.steps >= settings.budget
    audited = not settings.deterministic or known.tries.sum() - tried >= np.clip(tried, *AUDIT)
    if known.certified and (audited or spent):
        return "certified"
    if settings.deterministic and known.steps and audited and not known.untried.any():
        return "exhausted"
    if settings.target_epsilon is not None and known.epsilon <= settings.target_epsilon:
        return "epsilon"
    return "budget" if spent else None
