"""The support L of the expert's policy, and the best policy within it, whose value is V.

Under a hard constraint, a move that any expert makes is legal. So one expert's mistake is no
constraint if another does better.
"""

from nogo.mdp.arrays import Bools, Floats
from nogo.mdp.checks import one_hot
from nogo.mdp.model import MDP
from nogo.mdp.planning import Planner

# Thresholds, as shares of the probability of a state's likeliest move.
RECURRING = 1 / 3  # for a function: in 64 answers, noise of 10% passes it in 1 state of 2,000
_DELIBERATE = 1e-3  # where few states are mixed at all, as in the optimum under a cost limit
_FAINT, _REAL = 0.06, 0.15  # ε-greedy noise of up to 0.1 is below both, a real choice above
_TIED = 0.9  # where mass fades gradually, as in a softmax, and only the order means anything
_FEW = 0.1  # of the states


def default_threshold(table: Floats) -> float | None:
    """What counts as real mass in (S, A) probabilities; None if there is no doubt.

    >>> rows = [1, 0, 0], [0.6, 0.39, 0.01], [0.7, 0.22, 0.08]
    >>> [default_threshold(np.array([row] * 9)) for row in rows]
    [None, 0.15, 0.9]
    """
    ratios = (rows := table[table.any(1)]) / rows.max(1, keepdims=True)
    if (mixed := ((ratios > 0).sum(1) > 1).sum()) <= max(1, _FEW * len(rows)):
        return _DELIBERATE if mixed else None
    fades = ((ratios > _FAINT) & (ratios < _REAL)).any() or (ratios >= _REAL).all(1).mean() > 0.5
    return _TIED if fades else _REAL


def best_policy_within(model: MDP, legal: Bools, paid: Floats, elsewhere: Floats) -> Floats:
    """(S, A): an optimal policy of ``legal`` moves. States with none are worth ``elsewhere``."""
    if legal.sum(1).max() <= 1:
        return legal.astype(float)
    reward = paid + model.gamma * model.expect(elsewhere * ~legal.any(1))
    return one_hot(Planner(model, legal).solve(reward, 0.0)[1], model.n_actions) * legal
