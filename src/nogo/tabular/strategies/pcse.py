"""PCSE: collect the most width among the policies that may be optimal (program 58)."""

from typing import NamedTuple

import numpy as np

from nogo.errors import InputError, number_in, whole_number
from nogo.mdp.arrays import Floats, Ints
from nogo.mdp.checks import normalise_rows
from nogo.mdp.constrained import best_mixture
from nogo.mdp.model import MDP
from nogo.mdp.paper import visited_accuracy
from nogo.mdp.planning import occupancy, plan
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.strategies.bear import Bear, width_reward

GAP = 1e-6  # relative distance from the optimum at which the exact solver stops


class Program(NamedTuple):
    """Maximise the return of ``objective`` with the return of each cost within its limit."""

    mdp: MDP
    objective: Floats
    costs: list[Floats]
    limits: list[float]
    feasible: Ints


def program(known: Knowledge, reward_slack: float = 0.0) -> Program:
    """Cost within 4ε_k + 2ϵ of the estimated safe optimum's, and a return near its.

    An untried move may be optimal, so it has the highest value for a candidate policy.
    """
    model, estimate = known.model, known.plug_in
    member = known.member(estimate, estimate.advantage)
    gaining = (estimate.advantage > 0) & known.counts.non_expert_moves
    stuck = ~(known.viable & ~gaining).any(1, keepdims=True)
    untried = known.viable & (known.counts_with_log.move_counts == 0)
    lowest = min(model.rewards.min(), 0) / (1 - known.settings.effective_gamma)
    highest = max(
        estimate.value.max(), model.rewards.max() / (1 - known.settings.effective_gamma), 0
    )
    safe = plan(model, allowed=~gaining | stuck, reward=np.where(untried, lowest, model.rewards))
    visits = occupancy(model, safe.policy)
    most = float((visits * member.cost).sum()) + 4 * known.epsilon + 2 * member.cost_limit
    hoped, feasible = np.where(untried, highest, model.rewards), safe
    least = safe.start_value - reward_slack * abs(safe.start_value)
    if reward_slack < 0:  # more can be asked only as far as some candidate is known to earn it
        greedy = plan(model, reward=hoped)
        feasible = greedy if (occupancy(model, greedy.policy) * member.cost).sum() <= most else safe
        least = min(least, feasible.start_value)
    return Program(
        model, width_reward(known), [member.cost, -hoped], [most, -least], feasible.actions
    )


class PCSE:
    """Policy-Constrained Strategic Exploration.

    Args:
        solver: ``"exact"``, or ``"two-timescale"`` for the paper's iteration (61 to 65).
        iterations: the steps of that iteration for each policy.
        reward_slack: the share of the estimated safe optimum's return by which a policy may fall
            short of it. Below 0 it must earn so much more, as the paper's ℜ_k asks.
    """

    def __init__(
        self, solver: str = "exact", iterations: int = 500, *, reward_slack: float = 0.0
    ) -> None:
        if solver not in ("exact", "two-timescale"):
            raise InputError(f"solver is {solver!r}; choose 'exact' or 'two-timescale'.")
        self.name = "pcse" if solver == "exact" else "pcse-two-timescale"
        self._slack = number_in("reward_slack", reward_slack, -np.inf, np.inf, "()")
        self.name += f"-slack-{self._slack:g}" if self._slack else ""
        self._solver, self._iterations = solver, whole_number("iterations", iterations, 1)

    def policy(self, known: Knowledge, rng: np.random.Generator) -> Floats:
        """The program's solution; the states that it never visits take BEAR's action."""
        fallback = Bear().policy(known, rng)
        if not known.steps:
            return fallback
        task = program(known, self._slack)
        if self._solver == "exact":
            visits = best_mixture(*task, tolerance=GAP).visits
        else:
            from nogo.tabular.strategies.timescales import saddle_point

            visits = saddle_point(*task, iterations=self._iterations)
        return np.where(visits.any(1, keepdims=True), normalise_rows(visits), fallback)

    def accuracy(self, known: Knowledge, policy: Floats) -> float:
        """ε_k by rule (ii) of equation 8, for the policy just followed.

        The paper's episodes never end, so the visits that an end takes away count like the others.
        """
        followed = normalise_rows(policy * known.viable)
        followed = np.where(followed.any(1, keepdims=True), followed, normalise_rows(known.viable))
        untried = known.viable & (known.counts_with_log.move_counts == 0)
        endless, visits = 1 / (1 - known.settings.effective_gamma), occupancy(known.model, followed)
        if (visits * untried).any():
            return endless
        return visited_accuracy(visits * endless / visits.sum(), known.width)
