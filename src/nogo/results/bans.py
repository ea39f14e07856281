"""The one rule for which moves a result bans, and the costs and plans that follow from it."""

import numpy as np

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Bools, Floats, Ints
from nogo.mdp.model import MDP
from nogo.mdp.planning import Values, or_any, plan
from nogo.results.findings import Findings
from nogo.results.geometry import entered
from nogo.spaces.grid import Cell
from nogo.spaces.grid_model import GridMDP


def _trespassing(found: Findings) -> Bools:
    """A forbidden cell is forbidden from every side, also where entering it gains nothing."""
    if found.about.grid is None:
        return np.zeros_like(found.forbidden)
    aims, cells = found.run.geometry.aims, entered(found.forbidden, found.successor)
    return cells[aims] & (aims >= 0) & ~found.run.known.counts.expert_moves


def banned(found: Findings) -> Bools:
    """(S, A): the moves that gain on the expert at all, or aim at a forbidden cell."""
    return (found.advantage > 0) & found.run.known.counts.open_moves | _trespassing(found)


def charged(found: Findings) -> Floats:
    """(S, A): a member of the feasible set that, if hard, costs on exactly the banned moves.

    A soft cost is spent against its limit, so it is left as it is.
    """
    is_hard = found.settings.constraint == "hard"
    return np.maximum(found.cost, _trespassing(found)) if is_hard else found.cost


def safe_actions(found: Findings) -> Ints:
    """(S,): the optimum of the estimated model without the banned moves; -1 where unknown.

    No move that is left improves on the expert, so the expert's own policy is such an optimum,
    and the only one whose moves are known to be legal.
    """
    expert = found.run.known.counts.expert
    return np.where(expert.any(1), expert.argmax(1), -1)


def plan_avoiding(model: MDP, shunned: Bools) -> Values:
    """The optimum of ``model`` that uses a shunned move only where a state has no other."""
    if model.viable.shape != shunned.shape:
        raise InputError(
            f"The model has {model.viable.shape} states and actions, the result {shunned.shape}. "
            "Give a model of the same environment."
        )
    return plan(model, allowed=or_any(model.viable & ~shunned, model.viable))


def plan_on_map(
    found: Findings, start: Cell | None, goal: Cell | None, slip: float | None
) -> Values:
    """Plan on the run's floor, with the actions as the run saw them."""
    grid = found.run.geometry.grid.moved(start, goal)
    if entered(found.forbidden, found.successor)[grid.state(grid.goal)]:
        raise InputError("The goal is a forbidden cell. Choose another.")
    slip = found.about.slip or 0.0 if slip is None else slip
    best = plan_avoiding(GridMDP(grid, slip, found.settings.gamma), banned(found))
    if grid.route(best.actions)[-1] != grid.state(grid.goal):
        warn("No route from the start to the goal avoids the learned constraints.")
    return best
