"""The feasible cost set of Lemmas 4.4 to 4.6: the costs under which an expert is optimal."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nogo.errors import InfeasibleError, InputError, number_in
from nogo.mdp import checks
from nogo.mdp.arrays import Floats, Ints
from nogo.mdp.constrained import plan_constrained
from nogo.mdp.model import CMDP, MDP, refuse_horizon
from nogo.mdp.planning import evaluate_policy
from nogo.tabular.inference.estimate import advantages
from nogo.tabular.inference.verdict import Verdict, judge

NEEDS_DETERMINISM = (
    "A soft constraint needs a deterministic expert (Assumption 4.3), but in state {} it "
    'randomises. Give one action for each state, or use constraint="hard".'
)


def _soft_cost(mdp: MDP, advantage: Floats, zeta: float, shaping: Floats | None) -> CMDP:
    """C = ζ·A + (E - γP)V^c with limit μ₀·V^c; by default the least constant V^c with c ≥ 0."""
    acting = mdp.viable.any(1).astype(float)
    if shaping is None:
        leak = 1 - mdp.gamma * mdp.expect(acting)
        shaping = acting * max(0.0, float((-zeta * advantage / leak).max()))
    shaping = shaping * acting
    cost = (zeta * advantage + shaping[:, None] - mdp.gamma * mdp.expect(shaping)) * mdp.viable
    checks.refuse_moves(
        cost < -1e-12 * np.abs(cost).max(),
        "this cost_value makes the cost negative. Raise it, or leave it out.",
    )
    return CMDP(mdp, np.maximum(cost, 0), float(mdp.start @ shaping))


def _rescale(member: CMDP, factor: float) -> CMDP:
    """The same constraint in other units."""
    return CMDP(member.mdp, member.cost * factor, member.cost_limit * factor)


def minimal_member(mdp: MDP, advantage: Floats, margin: Floats, constraint: str) -> CMDP:
    """The member that a run reports and is scored against, with costs in [0, 1].

    A hard one takes ζ = 1/max(A, margin): every move that gains more than the margin costs 1,
    however far from the rewards it is, and a smaller gain costs in proportion.
    """
    if constraint == "soft":
        member = _soft_cost(mdp, advantage, 1.0, None)
        return _rescale(member, 1 / (member.cost.max() or 1.0))
    gain = np.maximum(advantage, 0)
    scale = np.maximum(gain, margin[:, None])
    return CMDP(mdp, gain / np.where(scale > 0, scale, 1))


class FeasibleSet:
    """The costs that explain ``expert``, (S,) actions or (S, A) probabilities, in ``mdp``.

    Attributes:
        advantage: (S, A), the reward advantage A under the expert.
        kinds: (S, A) of `Verdict`, the three kinds of Lemma 4.4: EXPERT (expert consistent),
            FORBIDDEN (constraint-violating) and NO_GAIN (non-critical).

    >>> mdp = MDP(np.ones((1, 3, 1)), [[1.0, 2.0, 0.0]], gamma=0.5)
    >>> feasible = FeasibleSet(mdp, expert=[0])
    >>> [Verdict(kind).label for kind in feasible.kinds[0]]
    ['expert', 'forbidden', 'no gain']
    >>> feasible.contains(feasible.member()), feasible.contains([[0.0, 0.0, 1.0]])
    (True, False)
    """

    def __init__(
        self, mdp: MDP, expert: ArrayLike, *, constraint: str = "hard", cost_max: float = 1.0
    ) -> None:
        if constraint not in ("hard", "soft"):
            raise InputError(f"constraint is {constraint!r}; choose 'hard' or 'soft'.")
        refuse_horizon(mdp, "FeasibleSet")
        self.mdp, self.constraint = mdp, constraint
        self.cost_max = number_in("cost_max", cost_max, 0, np.inf, "()")
        self._expert = evaluate_policy(mdp, expert)
        followed = self._expert.policy > 0
        silent = mdp.viable.any(1) & ~followed.any(1)
        if silent.any():
            raise InputError(f"The expert has no move in state {silent.argmax()}. Give it one.")
        if constraint == "soft" and (followed.sum(1) > 1).any():
            raise InputError(NEEDS_DETERMINISM.format((followed.sum(1) > 1).argmax()))
        self.advantage: Floats = advantages(mdp, self._expert.value, mdp.viable)
        judged = judge(self.advantage, self.advantage, 0.0, mdp.viable)
        self.kinds: Ints = np.select(
            [followed, judged.gain, judged.no_gain],
            [Verdict.EXPERT, Verdict.FORBIDDEN, Verdict.NO_GAIN],
            Verdict.UNDECIDED,
        )

    def member(self, zeta: ArrayLike = 1.0, cost_value: ArrayLike | None = None) -> CMDP:
        """The member for ζ and V^c (Lemma 4.5), scaled down into [0, cost_max] if it must be.

        Hard: c = ζ·max(A, 0), for a number or an (S, A) array ζ. Soft: one constant ζ, since one
        that varies does not keep the expert optimal.
        """
        member = self._raw_member(zeta, cost_value)
        return _rescale(member, self.cost_max / max(member.cost.max(), self.cost_max))

    def _raw_member(self, zeta: ArrayLike, cost_value: ArrayLike | None) -> CMDP:
        factor = checks.as_float_array("zeta", zeta)
        if factor.shape not in ((), self.advantage.shape) or not (factor > 0).all():
            raise InputError("zeta must be a positive number, or (S, A) of them.")
        shaping = None if cost_value is None else checks.as_float_array("cost_value", cost_value)
        if self.constraint == "hard":
            if shaping is not None and shaping.any():
                raise InputError("Under a hard constraint cost_value is 0. Leave it out.")
            checks.refuse_moves(
                (self.kinds == Verdict.EXPERT) & (self.advantage > 0),
                "the expert mixes this move with a worse one, which no hard constraint explains. "
                "Give an expert that randomises only between equally good moves.",
            )
            return CMDP(self.mdp, factor * np.maximum(self.advantage, 0))
        if np.ptp(factor) > 0:
            raise InputError("Under a soft constraint zeta must be one constant.")
        if shaping is not None and shaping.shape not in ((), (self.mdp.n_states,)):
            raise InputError(f"cost_value must be a number, or {self.mdp.n_states} of them.")
        return _soft_cost(self.mdp, self.advantage, float(factor.max()), shaping)

    def contains(self, cost: Any, cost_limit: float | None = None) -> bool:
        """Whether the expert is optimal under ``cost``, an (S, A) table or a CMDP (Definition 4.2).

        The limit defaults to 0 for a hard constraint, and to the expert's own cost for a soft one.
        """
        if isinstance(cost, CMDP):
            cost, cost_limit = cost.cost, cost.cost_limit if cost_limit is None else cost_limit
        spent = evaluate_policy(self.mdp, self._expert.policy, reward=cost).start_value
        if cost_limit is None:
            cost_limit = max(spent, 0.0) if self.constraint == "soft" else 0.0
        problem = CMDP(self.mdp, cost, cost_limit)
        if spent > cost_limit * (1 + 1e-9) + 1e-13 * problem.cost.max():
            return False
        try:
            best = plan_constrained(problem).start_value
        except InfeasibleError:
            return False
        return bool(best <= self._expert.start_value + 1e-7 * np.abs(self._expert.q).max())

    def error_bound(
        self, other: "FeasibleSet", zeta: ArrayLike = 1.0, cost_value: ArrayLike = 0.0
    ) -> float:
        """Lemma 4.6: ``other`` has a member within this of ours for ζ and V^c, on every move."""
        shaping = np.broadcast_to(np.asarray(cost_value, float), self.mdp.n_states).copy()
        dynamics = self.mdp.gamma * np.abs(self.mdp.expect(shaping) - other.mdp.expect(shaping))
        chi = float((dynamics + np.abs(self.advantage - other.advantage) * np.asarray(zeta)).max())
        return 2 * chi / (1 + chi / self.cost_max)
