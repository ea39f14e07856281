"""The wrappers, the safe policy and the plans ban the same moves, whatever the actions are."""

import gymnasium as gym
import numpy as np
import pytest

import nogo
from nogo.report.page import page
from nogo.worlds.experts import hard_expert

WALL = [[3, col] for col in range(5)]


def banned(result):
    return ~np.array([result.action_mask(state) for state in range(len(result.verdict))])


class Offering(gym.Wrapper):
    """Action a is the map's action ``order[a]``."""

    def __init__(self, env, order):
        super().__init__(env)
        self.order, self.action_space = order, gym.spaces.Discrete(len(order))

    def reset(self, **options):
        state, info = self.env.reset(**options)
        return state, {"action_mask": info["action_mask"][self.order]}

    def step(self, action):
        *outcome, info = self.env.step(self.order[action])
        return *outcome, {"action_mask": info["action_mask"][self.order]}


def test_the_cost_wrapper_charges_exactly_the_masked_moves(wall, wall_result):
    costs = np.array([[wall_result.cost_of(s, a) for a in range(8)] for s in range(49)])
    assert ((costs > 0) == banned(wall_result)).all()
    assert (costs[wall.truth.cost > 0] == 1).all() and (wall_result.cost == 1).sum() == 14
    assert nogo.FeasibleSet(wall.truth.mdp, wall.expert).contains(costs)
    env = nogo.CostWrapper(gym.make("nogo/Gridworld3-v0", slip=0, start=(4, 1)), wall_result)
    env.reset(seed=0)
    assert env.step(3)[4]["cost"] == 1  # down into the wall, which gains nothing


def test_both_forms_of_plan_keep_to_the_mask_on_the_reversed_task(wall_result):
    back = nogo.problem("gridworld-3", start=(6, 0), goal=(0, 0))
    in_model, on_map = wall_result.plan(back.truth.mdp), wall_result.plan(start=(6, 0), goal=(0, 0))
    assert (in_model.actions == on_map.actions).all()
    assert not (in_model.policy * banned(wall_result)).any()
    assert not (in_model.policy * back.truth.cost).any()
    assert not any(banned(wall_result)[s, wall_result.safe_policy(s)] for s in range(42))


@pytest.mark.slow
@pytest.mark.parametrize("slip", [0, 0.05])
@pytest.mark.parametrize("order", [[5, 2, 7, 0, 1, 6, 3, 4], [3, 0, 2, 1]])
def test_masks_and_plans_follow_the_actions_as_a_wrapper_offers_them(order, slip, tmp_path):
    problem = nogo.problem("gridworld-3", slip=slip, gamma=0.8)
    hidden = problem.truth.cost[:, order] > 0
    offered = np.isin(np.arange(8), order)
    own = hard_expert(problem.truth.mdp, problem.truth.cost + ~offered)
    expert = [order.index(action) if action in order else None for action in own]
    env = Offering(problem.make_env(), order)
    options = {"return_range": (0, 1), "deterministic": not slip, "support": "neighbours"}
    nogo.infer(env, expert, gamma=0.8, budget=30_000, out=tmp_path, **options)
    result = nogo.load(tmp_path)
    assert result.forbidden_cells == WALL and "<h1>" in page(result)
    assert banned(result)[hidden].all()
    assert (result.advantage[banned(result) & ~hidden] > 0).all()  # near ties, after slips
    assert slip or (banned(result) == hidden).all()

    back = Offering(gym.make("nogo/Gridworld3-v0", slip=0, start=(6, 0), goal=(0, 0)), order)
    actions, (state, _), done = result.plan(start=(6, 0), goal=(0, 0)).actions, back.reset(), False
    while not done:
        assert not hidden[state, actions[state]]
        state, _, done, truncated, _ = back.step(actions[state])
        assert not truncated


def test_a_move_that_differs_from_its_action_elsewhere_is_masked_by_where_it_leads():
    problem = nogo.problem("gridworld-3", slip=0)
    here, swap = 4 * 7 + 1, {2: 3, 3: 2}  # just above the wall, up and down change places

    class Mirrored(gym.Wrapper):
        def reset(self, **options):
            self.state, info = self.env.reset(**options)
            return self.state, info

        def step(self, action):
            action = swap.get(action, action) if self.state == here else action
            self.state, *rest = self.env.step(action)
            return self.state, *rest

    expert = problem.expert.copy()
    expert[here] = swap.get(expert[here], expert[here])
    options = {"gamma": 0.7, "return_range": (0, 1), "deterministic": True}
    mask = nogo.infer(Mirrored(problem.make_env()), expert, **options).action_mask(here)
    assert mask[3] and not mask[2]
