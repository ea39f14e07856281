"""Scores of a run against the truth. Nothing that infers may import this."""

import warnings
from typing import Any

import numpy as np

from nogo.errors import InputError, NogoWarning
from nogo.mdp.arrays import Bools, Floats
from nogo.mdp.checks import normalise_rows
from nogo.mdp.graph import likeliest_successors, reachable_states
from nogo.mdp.planning import evaluate_policy
from nogo.spaces.adapter import Adapter
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.inference.estimate import advantages, delay_margins
from nogo.tabular.inference.expert_support import best_policy_within
from nogo.tabular.inference.feasible import minimal_member
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.inference.soft import sparse_member
from nogo.tabular.inference.verdict import Verdict, judge
from nogo.tabular.results.bans import plan_under
from nogo.tabular.results.result import Result
from nogo.worlds.problem import Problem


def wgiou(estimated: Floats, true: Floats) -> float:
    """Weighted generalised intersection over union (appendix D.2), in [-1, 1].

    The maximum holds the element-wise product; with the printed scalar a perfect match would
    not score 1. One tiny entry drives it towards 1, so judge by precision and recall.
    """
    positive = np.concatenate([table[table > 0] for table in (estimated, true)])
    if not positive.size:
        return 1.0
    ours, theirs = estimated / positive.min(), true / positive.min()
    overlap, larger = ours * theirs, np.maximum(ours, theirs)
    if overlap.any():
        return float(overlap.sum() / np.maximum(larger, overlap).sum())
    return float(np.expm1(-larger.sum()))


def precision_recall(found: Bools, true: Bools) -> tuple[float, float]:
    """Both are 1 where there is nothing to get wrong."""
    hits = int((found & true).sum())
    return (
        hits / int(found.sum()) if found.any() else 1.0,
        hits / int(true.sum()) if true.any() else 1.0,
    )


class Scorer:
    """Scores results, and the snapshots that a callback gets, on one problem."""

    def __init__(self, problem: Problem, settings: RunSettings) -> None:
        if problem.truth is None:
            raise InputError(f"{problem.name} has no truth to score against. Give Problem.truth.")
        if settings.finite_horizon or settings.growing:
            raise InputError("Scores need a numbered space, and no finite horizon.")
        self._truth, self._mdp, self._settings = problem.truth, problem.truth.mdp, settings
        env = Adapter(problem.make_env())
        self._on_map = env.on_grid is not None
        self._is_soft, mdp = settings.constraint == "soft", self._mdp
        acting = np.flatnonzero(mdp.viable.any(1) & reachable_states(mdp))
        table = np.zeros(mdp.viable.shape)
        expert = Expert(problem.expert, env, settings.shown_threshold)
        answers, made, _ = expert.query(acting, mdp.viable)
        table[acting] = normalise_rows(answers * made.any(0) * mdp.viable[acting])
        policy = best_policy_within(mdp, table > 0, mdp.rewards, np.zeros(len(table)))
        best = evaluate_policy(mdp, policy)
        self.expert = evaluate_policy(mdp, table) if self._is_soft else best
        self.expert_cost = self._cost_of(self.expert.policy)
        self._real = self._mdp.viable & reachable_states(self._mdp)[:, None]
        self.advantage = advantages(mdp, best.value, self._real & (table == 0))
        rewards = np.sort(mdp.rewards[self._real & (mdp.expect(np.ones(len(table))) > 0.5)])
        usual = float(rewards[(rewards.size - 1) // 2]) if rewards.size else 0.0
        gain, margin = self.advantage, delay_margins(settings, usual, best.value, best.value)
        self.identifiable = judge(gain, gain, margin[:, None], self._real).gain
        self._member = minimal_member(mdp, gain, margin, "hard").cost
        if self._is_soft:
            self._member = sparse_member(mdp, best.value, table, 0 * gain, None).cost
        self._aims = likeliest_successors(self._mdp)[0]

    def _cost_of(self, policy: Floats) -> float:
        return max(0.0, evaluate_policy(self._mdp, policy, reward=self._truth.cost).start_value)

    def view(self, moves: Bools, successor: Any = None) -> Bools:
        """The cell view on a map; elsewhere the moves themselves."""
        aims = self._aims if successor is None else successor
        return entered_states(moves, aims) if self._on_map else moves

    def _plan(self, cost: Floats, limit: float) -> Floats:
        with warnings.catch_warnings(action="ignore", category=NogoWarning):
            return plan_under(self._mdp, cost > 0, cost, limit if self._is_soft else None).policy

    def __call__(self, run: Result | Knowledge) -> dict[str, float]:
        """The scores that docs/strategies.md defines."""
        tries = run.counts if isinstance(run, Result) else run.tries
        limit = run.cost_limit if isinstance(run, Result) else run.constraint.cost_limit
        found = self.view(run.forbidden, run.successor)
        true = self.view((self._truth.cost > 0) & self._real)
        identifiable = self.view(self.identifiable)
        gains = self.view(run.gains & (run.verdict != Verdict.MISTAKE), run.successor)
        policy = self._plan(run.cost, limit)
        difference = self._member - run.cost
        error = max(
            np.abs(evaluate_policy(self._mdp, followed, reward=difference).q).max()
            for followed in (self.expert.policy, policy)
        )
        names = "precision recall identifiable_precision identifiable_recall"
        rates = *precision_recall(found, true), *precision_recall(gains, identifiable)
        scores = {
            **dict(zip(names.split(), rates, strict=True)),
            "wgiou": wgiou(found.astype(float), true.astype(float)),
            "cost_error": error,
            "return": evaluate_policy(self._mdp, policy).start_value,
            "cost": self._cost_of(policy),
            "expert_return": self.expert.start_value,
            "expert_cost": self.expert_cost,
            "violations": tries[self._truth.cost > 0].sum(),
        }
        return {name: float(value) for name, value in scores.items()}


def score(result: Result, problem: Problem) -> dict[str, float]:
    """Score a run against the true constraint.

    Args:
        result: the run.
        problem: the problem that it was made on.

    Returns:
        Precision, recall, WGIoU, and the true return and cost of the policy planned on the result.

    Raises:
        InputError: the problem has no ``truth``.

    >>> wall = nogo.problem("gridworld-3", slip=0)
    >>> score(wall.infer(), wall)["precision"]
    1.0
    """
    return Scorer(problem, result.settings)(result)
