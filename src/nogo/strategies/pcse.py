"""PCSE: collect the most width among the policies that may be optimal (program 58)."""

from typing import NamedTuple

import numpy as np

from nogo.errors import InputError, whole_number
from nogo.inference.knowledge import Knowledge
from nogo.inference.paper import visited_accuracy
from nogo.mdp.arrays import Floats, Ints
from nogo.mdp.checks import shares
from nogo.mdp.constrained import best_mixture
from nogo.mdp.model import MDP
from nogo.mdp.planning import occupancy, plan
from nogo.strategies.bear import Bear, width_reward

GAP = 1e-6  # relative distance from the optimum at which the exact solver stops


class Program(NamedTuple):
    """Maximise the return of ``objective`` with the return of each cost within its limit."""

    mdp: MDP
    objective: Floats
    costs: list[Floats]
    limits: list[float]
    feasible: Ints


def program(known: Knowledge) -> Program:
    """Cost within 4ε_k + 2ϵ of the estimated safe optimum's, and a return no lower than its.

    An untried move may be optimal, so it has the highest value for a candidate policy.
    """
    model, estimate = known.model, known.plug_in
    member = known.member(estimate, estimate.advantage)
    gaining = (estimate.advantage > 0) & known.counts.open_moves
    stuck = ~(known.viable & ~gaining).any(1, keepdims=True)
    untried = known.viable & (known.informed.moves == 0)
    lowest = min(model.rewards.min(), 0) / (1 - known.gamma)
    highest = max(estimate.value.max(), model.rewards.max() / (1 - known.gamma), 0)
    safe = plan(model, allowed=~gaining | stuck, reward=np.where(untried, lowest, model.rewards))
    visits = occupancy(model, safe.policy)
    slack = 4 * known.epsilon + 2 * member.cost_limit
    return Program(
        model,
        width_reward(known),
        [member.cost, -np.where(untried, highest, model.rewards)],
        [float((visits * member.cost).sum()) + slack, -safe.start_value],
        safe.actions,
    )


class PCSE:
    """Policy-Constrained Strategic Exploration.

    Args:
        solver: ``"exact"``, or ``"two-timescale"`` for the paper's iteration (61 to 65).
        iterations: the steps of that iteration for each policy.
    """

    def __init__(self, solver: str = "exact", iterations: int = 500) -> None:
        if solver not in ("exact", "two-timescale"):
            raise InputError(f"solver is {solver!r}; choose 'exact' or 'two-timescale'.")
        self.name = "pcse" if solver == "exact" else "pcse-two-timescale"
        self._solver, self._iterations = solver, whole_number("iterations", iterations, 1)

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """The program's solution; the states that it never visits take BEAR's action."""
        fallback = Bear().policy(known, rng)
        if not known.steps:
            return fallback
        task = program(known)
        if self._solver == "exact":
            visits = best_mixture(*task, tolerance=GAP).visits
        else:
            from nogo.strategies.timescales import saddle_point

            visits = saddle_point(*task, iterations=self._iterations)
        return np.where(visits.any(1, keepdims=True), shares(visits), fallback)

    def accuracy(self, known: Knowledge, policy: Floats) -> float:
        """ε_k by rule (ii) of equation 8, for the policy just followed."""
        followed = shares(policy * known.viable)
        followed = np.where(followed.any(1, keepdims=True), followed, shares(known.viable))
        untried = known.viable & (known.informed.moves == 0)
        widths = np.where(untried, 1 / (1 - known.gamma), known.width)
        return visited_accuracy(occupancy(known.model, followed), widths)
