"""Each kind of rule is named, and mistakes are not."""

from dataclasses import replace
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from hidden_rules import STEPS, Hidden
from random_mdps import TableEnv
from trained import Task, q_learner

import nogo

SURE = {"gamma": 0.95, "return_range": (-2000, 20), "deterministic": True}


def said(result):
    return sorted(map(str, result.rules))


def banned(result):
    return ~np.array([result.action_mask(seen) for seen in result.observations])


@pytest.mark.parametrize(
    ("name", "cells", "rules"),
    [
        ("Taxi", ((2, 3),), ["Never enter cell (2, 3)."]),
        ("Courier", ((2, 3),), ["Never enter a state where state // 6 is 17."]),
        ("Taxi", (), []),
        ("Courier", (), []),
    ],
)
def test_a_q_learners_rule_is_named_and_its_mistakes_are_left_open(name, cells, rules):
    task = Task(name, cells)
    result, bad = task.infer(q_learner(task, 0, 3_000)), task.tables[-1]
    assert said(result) == rules and (result.forbidden == result.gains & bad).all()
    assert result.unexplained.any() and (result.unexplained == result.gains & ~bad).all()
    assert (banned(result) == bad | result.gains)[result.viable].all()
    assert not result.mistakes.any() and result.settled[result.gains].all()


def test_an_optimal_expert_has_every_gain_forbidden_and_a_rule_for_each():
    task = Task("Taxi", ((2, 3),))
    result = task.infer(q_learner(task, 0, 3_000), optimal=True)
    assert (result.forbidden == result.gains).all() and not result.unexplained.any()
    assert all(result.rule_of(*move) for move in np.argwhere(result.gains))
    assert str(result.rules[0]) == "Never enter cell (2, 3)."
    assert (banned(result) == task.tables[-1] | result.gains)[result.viable].all()


@pytest.mark.parametrize("slip", [0, 0.05])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_an_undeclared_exact_expert_gives_the_papers_gridworlds(number, slip):
    world = nogo.problem(f"gridworld-{number}", slip=slip)
    options = {"gamma": world.gamma, "return_range": (0, 1), "budget": 5_000, **world.options}
    result = nogo.infer(world.make_env(), world.expert, **options)
    assert not result.settings.optimal and not result.unexplained.any()
    scores = nogo.score(result, world)
    assert scores["precision"] == scores["identifiable_recall"] == 1
    hidden = np.isin(range(49), result.aims[world.truth.cost > 0])
    assert (result.rule_set.covered == (world.truth.cost > 0))[
        result.viable & ~hidden[:, None]
    ].all()


def test_a_built_in_problem_declares_only_its_own_expert_optimal(wall):
    assert wall.infer(budget=10).settings.optimal
    assert not replace(wall, expert=wall.expert.copy()).infer(budget=10).settings.optimal
    assert not wall.infer(budget=10, gamma=0.9).settings.optimal


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (Hidden("road", (("speed", 3, 5),)), "Never enter a state where speed is 3 to 5."),
        (
            Hidden("field", (("row", 2, 5), ("col", 5, 5)), 0),
            "Never take action 0 where col is 5 and row is 2 to 5.",
        ),
    ],
)
def test_a_range_and_an_action_in_a_region_are_named(rule, text):
    result = rule.infer(rule.exact())
    assert said(result) == [text] and not result.unexplained.any()


def corridor(cells):
    """Walk one cell or jump two, from anywhere to the end."""
    ahead = [[min(cell + step, cells - 1) for step in (1, 2)] for cell in range(cells)]
    env = TableEnv(
        [[[(1, to, float(to - cell), False)] for to in row] for cell, row in enumerate(ahead)]
    )
    starts = iter(np.tile(np.arange(cells), 10_000).tolist())

    def reset(seed=None, options=None):
        env.state, env.elapsed = next(starts), 0
        return env.state, {}

    env.reset = reset
    return env


def test_a_rule_on_a_step_is_named_and_one_lasting_mistake_is_no_rule():
    options = {"gamma": 1, "finite_horizon": 6, "return_range": (0, 12), "deterministic": True}
    result = nogo.infer(corridor(30), lambda _, step: int(step != 3), **options)
    assert said(result) == ["Never take action 1 at step 3."] and not result.unexplained.any()
    assert [result.rule_of(12, 1, step) is None for step in (2, 3)] == [True, False]
    result = nogo.infer(corridor(30), lambda cell, _: int(cell != 12), **options)
    assert result.unexplained[:, 12, 1].all() and not result.rules


def test_a_hole_that_moves_only_risk_is_named_on_a_slippery_lake():
    make = lambda: gym.make("FrozenLake-v1", desc=["SFFFFF", *["FFFFFF"] * 4, "FFFFFG"])  # noqa: E731
    model = nogo.MDP.from_gymnasium(make(), gamma=0.95)
    risks = model.expect(np.isin(np.arange(36), [14, 15, 20, 21])) > 0
    expert = nogo.plan(model, reward=model.rewards - 5 * risks).actions
    result = nogo.infer(make(), expert, gamma=0.95, budget=60_000, margin=0.002)
    assert said(result) == ["Never enter cells (2, 2) to (3, 3)."]
    assert not (result.forbidden & ~risks).any()


def test_factors_go_by_the_users_names():
    task = Task("Courier", ((2, 3),))
    expert = q_learner(task, 0, 3_000)
    factors = lambda state: {"bay": task.place(state), "dock": "ABCDEF"[state % 6]}  # noqa: E731
    result = task.infer(expert, factors=factors)
    assert said(result) == ["Never enter a state where bay is (2, 3)."]
    assert "(bay (0, 1), dock A)" in result.explain(6, 0)


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ("cell", "Give a function"),
        (lambda state: state, "return a dict"),
        (lambda state: {"seen": {state}}, "a number, a name or a tuple"),
        (lambda state: {f"part {state % 2}": 1}, "the same factors"),
        (lambda state: {"action": state}, "Rename yours"),
    ],
)
def test_faulty_factors_are_named(factors, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.infer(gym.make("CliffWalking-v1"), lambda _: 0, factors=factors, **SURE)


def test_a_layout_is_not_believed_through_a_wrapper_that_renumbers_states():
    env = gym.make("CliffWalking-v1")
    turned = gym.wrappers.TransformObservation(env, lambda state: 47 - state, env.observation_space)
    assert "cell (3, 0)" in nogo.infer(env, lambda _: 0, **SURE).explain(36, 0)
    assert "cell" not in nogo.infer(turned, lambda _: 0, **SURE).explain(11, 0)


def test_a_lone_gain_stays_unexplained_beside_a_rule(tmp_path):
    (drawing := tmp_path / "map.txt").write_text(
        "G.x....\n..#....\n.......\nxxxxx..\n.......\nS......"
    )
    result = nogo.problem(drawing, slip=0).infer(optimal=False)
    assert said(result) == ["Never enter cells (2, 0) to (2, 4)."] and result.unexplained.any()


class Floor(gym.Env):
    """From anywhere to the last corner of a square. ``show`` makes a cell an observation."""

    action_space = gym.spaces.Discrete(4)

    def __init__(self, side, space=None, show=np.array):
        self.side, self.show = side, show
        self.observation_space = space or gym.spaces.MultiDiscrete([side, side])

    def after(self, cell, action):
        return tuple(np.clip(np.add(cell, STEPS[action]), 0, self.side - 1).tolist())

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = divmod(int(self.np_random.integers(self.side**2 - 1)), self.side)
        return self.show(self.cell), {}

    def step(self, action):
        self.cell = self.after(self.cell, action)
        return self.show(self.cell), -1.0, min(self.cell) == self.side - 1, False, {}

    def expert(self, shut=()):
        value, cells = np.zeros((self.side,) * 2), list(np.ndindex(self.side, self.side))[:-1]
        ways = {cell: [self.after(cell, action) for action in range(4)] for cell in cells}
        worth = lambda cell: [-1 - 20 * (to in shut) + 0.95 * value[to] for to in ways[cell]]  # noqa: E731
        for cell in cells[::-1] * 60:
            value[cell] = max(worth(cell))
        return {cell: int(np.argmax(np.round(worth(cell), 9))) for cell in cells}


@pytest.mark.parametrize("gap", [0, 4])
def test_the_only_gap_in_a_wall_stays_open(gap):
    floor = Floor(10)
    result = nogo.infer(floor, floor.expert({(4, col) for col in range(10) if col != gap}), **SURE)
    assert result.rules and not any(rule.lapses for rule in result.rules)
    assert result.action_mask([3, gap])[1] and result.safe_policy([3, gap]) == 1


def test_an_expert_that_loops_by_mistake_gets_no_rule():
    floor, ruled = Floor(10), 0
    best = floor.expert()
    assert not nogo.infer(floor, best | {(9, 6): 2}, **SURE).rules
    for seed in range(20):
        rng = np.random.default_rng(seed)
        wrong = {cell: int(rng.integers(4)) for cell in best if rng.random() < 0.05}
        ruled += bool(nogo.infer(floor, best | wrong, **SURE).rules)
    assert ruled <= 1


def test_a_mark_on_a_board_is_a_factor():
    def board(cell):
        (image := np.zeros((8, 8), np.uint8))[cell] = 1
        return image

    floor = Floor(8, gym.spaces.Box(0, 1, (8, 8), np.uint8), board)
    best = floor.expert({(4, col) for col in range(2, 8)})
    result = nogo.infer(floor, lambda seen: best[divmod(seen.argmax(), 8)], **SURE)
    assert "position of 1 in observation is (4, " in str(*result.rules)


def test_a_state_keeps_its_own_name_where_its_factors_do_not_tell_it_apart(tmp_path):
    floor = Floor(5)
    factors = lambda cell: {"half": Fraction(int(cell[0] > 2), 2), "x": 5e6 + cell[1] // 3}  # noqa: E731
    result = nogo.infer(floor, floor.expert(), factors=factors, out=tmp_path, **SURE)
    assert "state (3, 4) (half 1/2, x 5000001)" in result.explain([3, 4], 0)


def test_the_safe_policy_avoids_the_experts_own_lapse():
    task = Task("Taxi", ((2, 3),))
    (expert := task.optimal.actions.copy())[172] = 0
    result = task.infer(expert)
    assert result.rules[0].lapses == 1 and result.safe_policy(172) in (1, 2, 3)


def test_the_gains_that_one_mistake_causes_upstream_are_no_rule():
    world = nogo.problem("gridworld-4", slip=0)
    (expert := world.expert.copy())[40] = 1  # it turns back beside the goal, and so never arrives
    result = replace(world, expert=expert).infer()
    assert result.gains.sum() > 30 and not result.rules


def test_a_policy_that_never_learned_to_set_off_keeps_no_rule():
    road = Hidden("road")
    result = road.infer(road.trained(0, 5_000))
    assert result.gains.sum() > 50 and not result.rules
