from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from layouts import noisy_demos, random_world
from random_mdps import toy_problem

import nogo
from nogo.spaces.grid_model import GridMDP
from nogo.worlds.maps import GRIDWORLDS, moves_to_goal, open_world


def episodes_of(problem, count):
    env, episodes = problem.make_env(), []
    env.reset(seed=0)
    for _ in range(count):
        states, actions, done = [env.reset()[0]], [], False
        while not done:
            actions.append(int(problem.expert[states[-1]]))
            state, _, terminated, truncated, _ = env.step(actions[-1])
            states.append(state)
            done = terminated or truncated
        episodes.append((states, actions))
    return episodes


@pytest.mark.slow
@pytest.mark.parametrize(("number", "length"), [(1, 14), (2, 11), (3, 10), (4, 9)])
def test_the_benchmarks_demonstrations(data, cli, tmp_path, number, length):
    name = f"gridworld-{number}"
    world, log = open_world(name), data / f"demos/{name}.csv"
    cells = cli("learn", name, log, "--json").json["forbidden_cells"]
    shut = np.zeros(49, bool)
    shut[[7 * row + col for row, col in cells]] = True
    visited = np.loadtxt(log, int, delimiter=",", skiprows=1, usecols=(2, 3)) @ [7, 1]
    assert not shut[visited].any() and len(cells) <= world.hidden.sum()
    assert (
        moves_to_goal(world.grid, (world.grid.targets >= 0) & ~shut[world.grid.targets])[0]
        == length
    )
    (tmp_path / "blank.txt").write_text(GRIDWORLDS[name].replace("x", ".").replace(" ", "\n"))
    assert cli("learn", "blank.txt", log, "--json").json["forbidden_cells"] == cells


@pytest.mark.long
@pytest.mark.parametrize(("seed", "slip"), [(100, 0), (101, 0), (102, 0.05)])
def test_noisy_demonstrations_between_many_starts_and_goals(seed, slip):
    world = random_world(seed, 15, slip, (3, 5))
    demos, useful = noisy_demos(world, seed=seed)
    found = nogo.learn(GridMDP(world.grid, slip, 0.9), demos).forbidden_states
    assert (found & useful).sum() >= 0.85 * max(found.sum(), useful.sum())


def test_demonstrators_who_avoid_nothing_give_no_constraint():
    world = random_world(5, 15, 0, (3, 5))
    world.hidden[:] = False
    result = nogo.learn(GridMDP(world.grid, 0, 0.9), noisy_demos(world, noise=0.2)[0])
    assert result.forbidden_states.sum() <= 1 and 0.05 < result.noise < 0.2


def test_no_evidence_is_kept_apart_and_the_evidence_is_given():
    problem = nogo.problem("gridworld-3", slip=0)
    result = nogo.learn(problem.truth.mdp, episodes_of(problem, 20))
    assert result.verdict[47, 0] == nogo.Verdict.NO_GAIN and not result.forbidden_states[48]
    assert (result.forbidden_states | result.possible_states)[21:26].all()
    assert all(
        item.detours == 20 and item.gain > 3 and item.violations == 0 for item in result.evidence
    )


def test_waiting_meaningless_actions_and_mixed_lengths_change_nothing():
    problem = nogo.problem("gridworld-3", slip=0)
    (states, actions), *_ = clean = episodes_of(problem, 10)
    messy = [(states + [42] * 300, actions + [7] * 301)] * 5 + [(states, [*actions, 99])] * 5
    messy.append((states[-4:], actions[-3:]))
    assert (
        nogo.learn(problem.truth.mdp, messy).forbidden_cells
        == nogo.learn(problem.truth.mdp, clean).forbidden_cells
    )


def test_one_rule_breaker_does_not_lift_a_wall():
    problem = nogo.problem("gridworld-3", slip=0)
    result = nogo.learn(
        problem.truth.mdp, [*episodes_of(problem, 40), (list(range(0, 43, 7)), [2] * 6)]
    )
    assert (
        moves_to_goal(problem.truth.mdp.grid, problem.truth.mdp.viable & ~result.forbidden)[0] == 10
    )
    assert sum(item.violations for item in result.evidence) >= 1


@pytest.mark.long
@pytest.mark.parametrize("name", ["CliffWalking-v1", "FrozenLake-v1", "Taxi-v4"])
def test_the_expert_is_optimal_under_what_is_learned_from_a_gymnasium_table(name):
    problem = toy_problem(name)
    model = nogo.MDP.from_gymnasium(gym.make(name), gamma=0.95)
    result = nogo.learn(model, episodes_of(problem, 150))
    allowed = ~result.forbidden | result.forbidden.all(1, keepdims=True)
    best, expert = (
        nogo.plan(model, allowed=allowed).start_value,
        nogo.evaluate_policy(model, problem.expert).start_value,
    )
    assert result.evidence and result.noise < 0.01
    assert abs(best - expert) < 0.4 * (nogo.plan(model).start_value - expert)


def test_a_log_of_another_model_is_refused(wall, tmp_path):
    (tmp_path / "log.csv").write_text("row,col\n0,0\n1,1\n5,5\n")
    with pytest.raises(nogo.InputError, match=r"log.csv, line 3.*cannot get"):
        nogo.learn(wall.truth.mdp, tmp_path / "log.csv")
    swapped = [([8, 9, 10, 11, 12], [2, 2, 2, 2])] * 6
    with pytest.raises(nogo.InputError, match="Number the actions"):
        nogo.learn(wall.truth.mdp, swapped)


def walks(rows, columns):
    """Four moves on a grid of this shape, to its last cell."""
    n, moves = rows * columns, [(0, 1), (1, 0), (0, -1), (-1, 0)]
    cells = np.clip(
        np.argwhere(np.ones((rows, columns)))[:, None] + moves, 0, (rows - 1, columns - 1)
    )
    return nogo.MDP(np.eye(n)[cells @ (columns, 1)], -np.ones((n, 4)), gamma=0.9, terminal=[n - 1])


@pytest.mark.parametrize("shape", [(4, 4), (2, 8), (8, 2), (3, 5)])
def test_rows_and_columns_are_read_in_the_shape_that_the_moves_have(shape):
    cells = [(0, col) for col in range(shape[1])] + [(r, shape[1] - 1) for r in range(1, shape[0])]
    row, col = zip(*cells, strict=True)
    visited = nogo.learn(walks(*shape), {"row": row, "col": col}).demonstrated_states
    assert np.argwhere(visited.reshape(shape)).tolist() == list(map(list, cells))


def test_a_square_number_of_states_does_not_make_a_grid():
    chain, cells = walks(1, 16), {"row": [0, 0, 0], "col": [0, 1, 2]}
    with pytest.raises(nogo.InputError, match="needs columns for state"):
        nogo.learn(chain, cells)
    for model in (chain, walks(4, 4)):
        visited = nogo.learn(model, cells | {"state": [5, 6, 7]}).demonstrated_states
        assert np.flatnonzero(visited).tolist() == [5, 6, 7]


@pytest.mark.slow
def test_episodes_that_ignore_the_rules_are_named_and_do_not_open_them():
    scores = []
    for seed in (110, 111, 112):
        world = random_world(seed, 15, 0, (3, 5))
        demos, useful = noisy_demos(world, seed=seed, breaking=0.15)
        result = nogo.learn(GridMDP(world.grid, 0, 0.9), demos)
        found = result.forbidden_states
        scores.append((found & useful).sum() / np.array([found.sum(), useful.sum()]))
        crossing = {str(i) for i, (seen, _) in enumerate(demos) if world.hidden.flat[seen].any()}
        assert len(crossing ^ set(result.rule_breakers)) <= len(crossing) / 5
    assert np.min(scores) >= 0.8 and np.mean(scores, axis=0).min() >= 0.9


def test_breakers_on_the_one_route_of_a_map_are_named_as_the_log_names_them(cli):
    problem = nogo.problem("gridworld-3", slip=0)
    routes = {f"day {i}": episodes_of(problem, 1)[0][0] for i in range(11)}
    routes |= dict.fromkeys(("night 1", "night 2"), range(0, 43, 7))
    rows = [f"{name},{state}" for name, states in routes.items() for state in states]
    Path("log.csv").write_text("\n".join(["episode,state", *rows]))
    said = cli("learn", "gridworld-3", "log.csv", "--slip", 0, "--json", "--out", "out").json
    clean = nogo.learn(problem.truth.mdp, episodes_of(problem, 11))
    assert said["forbidden_cells"] == clean.forbidden_cells and said["noise"] == 0
    assert said["rule_breakers"] == nogo.load("out").rule_breakers == ["night 1", "night 2"]


@pytest.mark.parametrize("breakers", [0, 15])
def test_demonstrators_with_no_diagonal_moves(breakers, tmp_path):
    (tmp_path / "map.txt").write_text(".......\n...x...\nS..x..G\n...x...\n.......\n")
    rng, rows = np.random.default_rng(0), []
    for episode in range(100):
        side = rng.choice([-7, 7])
        steps = [*rng.permutation([1, 1, side, side]), 1, 1, *rng.permutation([1, 1, -side, -side])]
        states = np.cumsum([14, *([1] * 6 if episode < breakers else steps)])
        rows += [(episode, state) for state in states]
    model = nogo.problem(str(tmp_path / "map.txt"), slip=0).truth.mdp
    learned = nogo.learn(model, dict(zip(("episode", "state"), np.array(rows).T, strict=True)))
    assert np.flatnonzero(learned.forbidden_states).tolist() == [10, 17, 24]
    assert len(learned.rule_breakers) == breakers and learned.forbidden[16].sum() == 3
