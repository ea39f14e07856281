"""The loop of active inverse constrained RL, which is Algorithm 1 of the paper.

The model is a finite MDP with unknown transitions, and an expert who is optimal under an unknown
cost. With V the expert's value, a move (a pair of state and action) has the advantage

    A(s, a) = E[r + γV(s')] - V(s).

If A > 0 and the expert still avoids the move, only a constraint explains that (Lemma 4.4). So each
iteration samples the environment, and narrows an estimate and a confidence interval for every A.
`Knowledge` derives the verdicts from those, and `stop_reason` says when they suffice.
"""

from dataclasses import replace
from typing import Protocol

import numpy as np

from nogo.mdp.arrays import Ints
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.inference import targets
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.base import Plan, Strategy, check_plan

REPEATED_DRAWS = 20, 200  # the fewest and most that test a declaration of determinism
_WHOLE_EPISODES = 10  # and further horizons of them, to test that the step does not matter


class Driver(Protocol):
    """What the paper leaves open: seeds, batch sizes, checks, history and checkpoints."""

    def rng(self, known: Knowledge) -> np.random.Generator:
        """Return the random generator of this iteration."""

    def sample(
        self, known: Knowledge, plan: Plan, rng: np.random.Generator
    ) -> tuple[Knowledge, Ints]:
        """Follow a plan. Return the new knowledge, and (S,) counts of the steps from each state."""

    def update_bounds(self, known: Knowledge, plan: Plan) -> Knowledge:
        """Check the declarations, and tighten the confidence intervals if that is due."""

    def end_iteration(self, known: Knowledge) -> Knowledge:
        """Record the iteration. Before a certified stop, look for start states not yet seen."""


def explore(known: Knowledge, strategy: Strategy, expert: Expert, driver: Driver) -> None:
    """Go on from ``known`` until a stopping rule holds. The comments are the paper's lines."""
    while not stop_reason(known):  # while ε_k > ε
        # Plan: solve for the exploration policy π_k, by BEAR's RL problem or PCSE's program.
        rng = driver.rng(known)
        plan = check_plan(strategy.policy(known, rng), known.viable.shape)
        # Sample: explore with π_k for n_e episodes.
        known, visits = driver.sample(known, plan, rng)
        # Ask the expert in the states that were met.
        counts = expert.ask(known.counts, visits)
        # Update the estimates of equation 5, which `Knowledge` derives from the counts; k ← k + 1.
        steps = known.steps + int(visits.sum())
        known = replace(known, counts=counts, steps=steps, iteration=known.iteration + 1)
        known = driver.update_bounds(known, plan)
        # Update the accuracy ε_k: by rule (i) of equation 8, unless the strategy has its own.
        if hasattr(strategy, "accuracy"):
            known = replace(known, accuracy=float(strategy.accuracy(known, plan)))
        known = driver.end_iteration(known)


def _determinism_is_tested(known: Knowledge) -> bool:
    """Whether enough draws were repeated to test a declaration of determinism."""
    settings, least = known.settings, np.clip(known.n_tried, *REPEATED_DRAWS)
    if settings.share_steps:
        least += _WHOLE_EPISODES * settings.horizon
    repeats = known.collapse_steps(known.tries).sum() - known.n_tried
    return bool(repeats >= least and not targets.moves_to_repeat(known).any())


def stop_reason(known: Knowledge) -> str | None:
    """Return why the run should end now, or None. The paper has only the rule "epsilon"."""
    settings = known.settings
    spent = known.steps >= settings.budget
    tested = not settings.deterministic or _determinism_is_tested(known)
    if known.certified and (tested or spent):
        return "certified"
    if known.steps and tested and not known.untried.any():
        if settings.deterministic:
            return "exhausted"
        if settings.until == "forbidden" and targets.forbidden_are_settled(known):
            return "forbidden"
        if settings.return_range is not None and not known.unsettled.any():
            return "exhausted"
    if settings.target_epsilon is not None and known.epsilon <= settings.target_epsilon:
        return "epsilon"
    return "budget" if spent else None
