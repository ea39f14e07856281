"""Which states and moves of a model may be forbidden, and which of those a log bears out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.graph import likeliest_successors, reachable_states
from nogo.mdp.model import MDP
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.logs.evidence import ConstraintEvidence
from nogo.tabular.logs.likelihood import MISTAKE, Fit
from nogo.tabular.logs.tasks import Task

_RARE = 0.15  # of the steps that declined a move: the most that may have taken a forbidden one
# Expected visits. With fewer, over a fifth of the free states go unseen, and form patches.
SELDOM = 1.5
CHOICE = 1.0  # nats that each state of a patch pays, since it might have grown another way


def _improvable_steps(tasks: Sequence[Task], free: Sequence[Floats]) -> Floats:
    """(S, A): the steps that a move would have bettered. A tie is no evidence: it may be habit."""
    model, steps = tasks[0].model, tasks[0].log
    bettered = np.zeros(model.viable.shape)
    for task, best in zip(tasks, free, strict=True):
        state = steps.observation[task.steps]
        regret = task.regret(best, state) / task.unit(best[state])[:, None]
        np.add.at(bettered, state, regret < task.delays(best)[:, None] - MISTAKE)
    return bettered * model.viable


def _patch_sums(values: Floats, members: Bools, aims: Ints, aimed: Bools) -> Floats:
    """(S,): the sum of ``values`` over each member's connected patch of members."""
    state, action = np.nonzero(aimed & members[:, None] & members[aims])
    links = sparse.coo_array(
        (np.ones(state.size), (state, aims[state, action])), (members.size,) * 2
    )
    _, patch = csgraph.connected_components(links, directed=False)
    return np.bincount(patch, values * members)[patch]


class Constraints(NamedTuple):
    """The fit, and the evidence for each constraint.

    Attributes:
        shortcut: (S, A), the candidates on a shortcut.
        by_chance: (S,), the visits that mistakes, starts and goals alone would bring to a state.
    """

    fit: Fit
    evidence: list[ConstraintEvidence]
    shortcut: Bools
    by_chance: Floats


def candidate_moves(model: MDP, states: Bools, moves: Bools) -> Ints:
    """(S, A): the candidate that each move belongs to, or -1.

    A state is a candidate under its own number, and a move under S plus its number.
    """
    aims, chance = likeliest_successors(model)
    numbers = np.arange(moves.size).reshape(moves.shape)
    own = np.where(moves & model.viable, model.n_states + numbers, -1)
    return np.where((chance > 0.5) & states[aims], aims, own)


def fit_constraints(
    model: MDP, tasks: Sequence[Task], steps: Trajectories, threshold: float, on_map: bool
) -> Constraints:
    """The constraints that explain the steps, if all their episodes try to obey them."""
    n, width = model.viable.shape
    aims, chance = likeliest_successors(model)
    aimed = chance > 0.5
    free = [task.solve(np.zeros_like(aimed)) for task in tasks]
    bettered = _improvable_steps(tasks, free)
    taken = np.bincount(steps.observation * width + steps.action, minlength=n * width).reshape(
        n, width
    )

    def into(table: Floats | Ints | Bools) -> Floats:
        return np.bincount(aims[aimed], table[aimed], n).astype(float)

    ends = np.append(steps.observation[steps.first], steps.successor[steps.last])
    # A state that no episode could have reached is not avoided.
    is_near = into(aimed & reachable_states(model, np.unique(steps.observation))[:, None]) > 0
    states = is_near & (into(taken) <= _RARE * into(bettered)) & model.viable.any(1)
    states[ends] = False
    rare = taken.any(1, keepdims=True) & (taken <= _RARE * bettered) & (not on_map)
    moves_of = candidate_moves(model, states, rare)
    fit = Fit(tasks, free, aims, moves_of)
    del free
    shortcut = fit.demand > 0
    wanted = states & (into(shortcut) > 0)

    # A state that is never entered, by mistake or as an end, is evidence by itself: its gain is
    # the visits expected there. Where chance would seldom leave it out, a patch counts as one.
    visits = taken.sum(1, keepdims=True) / np.maximum(model.viable.sum(1, keepdims=True), 1)
    end_rate = -np.log1p(-max(np.unique(ends).size - 2, 0) / (np.count_nonzero(taken.any(1)) + 2))
    shunned = into(fit.mistakes.mean() * visits * aimed) + end_rate
    unseen = states & (into(taken) == 0)
    pooled = _patch_sums(shunned - CHOICE, unseen & (shunned >= SELDOM), aims, aimed)
    avoided = wanted & unseen & (np.maximum(shunned, pooled) >= threshold)

    loose = np.flatnonzero(moves_of.ravel() >= n)
    kept = fit.prune(n + loose[np.argsort(fit.demand.ravel()[loose])], threshold + np.log(width))
    others = np.flatnonzero(states & ~avoided)
    order = np.lexsort((into(fit.demand)[others], -into(taken)[others]))
    kept += fit.prune(others[order], threshold)
    kept = fit.exchange(kept, others[order][::-1][wanted[others[order][::-1]]], threshold)

    evidence = []
    for candidate in [*kept, *np.flatnonzero(avoided).tolist()]:
        own = fit.moves(candidate)
        lifted = fit.relaxation(own)
        state, action = (candidate, None) if candidate < n else divmod(candidate - n, width)
        gain = lifted.loss + (shunned[state] if candidate not in kept else 0)
        reason = "detour" if lifted.loss >= threshold else "avoided"
        counts = lifted.detours, fit.violations(own)
        evidence.append(ConstraintEvidence(state, action, float(gain), *counts, reason))
    return Constraints(
        fit, sorted(evidence, key=lambda e: -e.gain), shortcut & (moves_of >= 0), shunned
    )
