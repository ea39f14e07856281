"""Moves of one kind: the declaration, its test, and the bounds that it gives."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import rainy_taxi
from layouts import other_noise, random_world
from random_mdps import TableEnv, flawed, problem_with_kinds, wrong_verdicts
from scipy import special

import nogo
from nogo.tabular.inference.kinds import Kinds
from nogo.tabular.inference.pooling import log_mixture

pytestmark = pytest.mark.slow


def holds_truth(result, problem):
    gain, (lower, upper) = (
        nogo.evaluate_policy(problem.truth.mdp, problem.expert).advantage[result.viable],
        result.intervals[result.viable].T,
    )
    return (lower <= gain + 1e-12).all() and (gain <= upper + 1e-12).all()


def test_neighbours_are_alike_under_any_symmetric_noise_and_in_no_other_way():
    """A step's chance depends on its angle to the aim, and on the walls beside it."""
    grid = random_world(3, size=9).grid
    kinds, steps = Kinds.neighbours(grid), np.array(grid.steps)
    laws = {}
    for move in np.flatnonzero(kinds.of_move >= 0):
        (state, action), own = divmod(move, 8), slice(*kinds.indptr[move : move + 2])
        ways = np.transpose(np.divmod(kinds.successor[own], 9)) - divmod(state, 9)
        beside = np.exp(ways @ steps[grid.neighbours[state] >= 0].T).sum(1)
        law = (np.exp(ways @ steps[action]) + beside)[np.argsort(kinds.chance[own])]
        assert law == pytest.approx(laws.setdefault(kinds.of_move[move], law))
    assert len({tuple(np.sort(law).round(6)) for law in laws.values()}) == len(laws)
    assert Kinds.neighbours(nogo.problem("gridworld-1").truth.mdp.grid).starts.size == 7 + 1


def test_the_mixture_is_at_most_a_law_on_sequences():
    hits = np.array([h for h in itertools.product(range(8), repeat=3) if sum(h) == 7], float)
    orders = special.gammaln(8) - special.gammaln(hits + 1).sum(1)
    total = np.exp(orders + log_mixture(hits.ravel(), 3 * np.arange(len(hits) + 1))).sum()
    assert 0.7 < total <= 1


def test_a_map_is_certified_and_right_in_a_fifth_of_the_steps(wall, tmp_path, cli):
    result = wall.infer(kinds="neighbours")
    assert result.certified and holds_truth(result, wall) and result.steps < wall.infer().steps / 5
    assert len(result.forbidden_cells) == 5 and "Its kind has" in result.explain(14, 2)
    options = "infer", "gridworld-3", "--out", "out", "--json"
    assert not cli(*options, "--kinds", "neighbours", "--budget", "2000").json["certified"]
    assert cli(*options, "--resume", "--budget", "40000").json["certified"]
    assert nogo.load(tmp_path / "out").explain(14, 2).count("Its kind has") == 1
    assert not cli(*options, "--resume", "--kinds", "none", "--budget", "2000").json["certified"]


def test_kinds_are_added_to_a_run_and_taken_away_and_stop_early(wall, tmp_path):
    assert not wall.infer(budget=20_000, out=tmp_path).certified
    added = wall.infer(kinds="neighbours", out=tmp_path, resume=True)
    assert added.certified and added.steps < 30_000
    assert not wall.infer(out=tmp_path, resume=True, budget=added.steps).certified
    early = wall.infer(kinds="neighbours", until="forbidden")
    assert early.stopped == "forbidden" and len(early.forbidden_cells) == 5


def test_a_move_that_was_never_tried_gets_a_verdict(wall):
    class NeverLeft:
        def policy(self, known, rng):
            return np.tile(np.arange(8) != 1, (49, 1)) * 1.0

    result = wall.infer(kinds="neighbours", strategy=NeverLeft(), budget=15_000)
    left = result.viable[:, 1] & (result.counts[:, 1] == 0)
    assert result.settled[left, 1].sum() > 20 and holds_truth(result, wall)


@pytest.mark.parametrize("seed", range(12))
def test_intervals_hold_on_random_problems_with_panels_and_moves_of_no_kind(seed):
    problem, declared = problem_with_kinds(seed)
    problem, shown = flawed(problem, "panel", seed) if seed % 3 == 0 else (problem, None)
    found = wrong_verdicts(problem, 4_000, shown, margin=0.1, seed=seed, **declared)
    assert found["settled"] and not (found["verdict"] or found["interval"])


def test_a_wind_and_a_patch_of_ice_are_caught_and_the_samples_are_kept():
    windy = other_noise(nogo.problem("gridworld-3", slip=0), "blown one cell left")
    table = [
        [[(p, s + 1, 0.0, s == 19), (1 - p, 0, -1.0, True)]] * 2 for s, p in enumerate([0.95] * 20)
    ]
    table[7] = [[(0.5, 8, 0.0, False), (0.5, 0, -1.0, True)]] * 2
    table.append([[(1.0, 0, 0.0, True), (0.0, 0, -1.0, True)]] * 2)
    declared = {"support": lambda s, a: [(x, r, r, end) for _, x, r, end in table[s][a]]}
    with pytest.raises(nogo.ContradictionError, match=r"State 7, .* rest of its kind") as caught:
        nogo.infer(
            TableEnv(table), [0] * 21, gamma=0.9, return_range=(-1, 0), margin=0.01,
            kinds=lambda s, a: 0, **declared,
        )  # fmt: skip
    assert caught.value.result.counts.sum() > 0 and not caught.value.result.settled.any()
    with pytest.raises(nogo.ContradictionError):
        windy.infer(kinds="neighbours")


TOSS = [(0, 0.0, 0.0, True), (0, 1.0, 1.0, True)]


@pytest.mark.parametrize(
    ("kinds", "support", "message"),
    [
        (lambda s, a: 0, None, "needs a support"),
        ("neighbours", None, "nogo's maps"),
        (3, lambda s, a: TOSS, "Give a function"),
        (lambda s, a: [a], lambda s, a: TOSS, "state 0, action 0 is"),
        (lambda s, a: None, lambda s, a: TOSS, "None for every move"),
        (lambda s, a: "toss", lambda s, a: TOSS[: 2 - a], "2 outcomes for state 0, action 0 and 1"),
        ({(0, 1): 0}, lambda s, a: [(0, 0, 1, True)], "a range of rewards"),
        ({(0, 1): 0}, {(0, 0): TOSS}, "no outcome"),
    ],
)
def test_a_malformed_declaration_is_refused(kinds, support, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.infer(
            TableEnv([[[(1, 0, 0, True)]] * 2]), [0], gamma=0.9, kinds=kinds, support=support
        )


def test_rewards_that_are_equal_in_single_precision_are_one_outcome_and_no_gain():
    paid = float(np.float32(0.1))
    table = [[[(1, 0, paid, True)], [(0.5, 0, paid, True), (0.5, 0, paid, True)]]]
    support = {(0, 1): [(0, r, r, True) for r in (0.1, 0.3 - 0.2)]}
    options = {"gamma": 0.5, "return_range": (0, 0.2), "margin": 0, "budget": 300}
    support[0, 0] = [(0, 0.1, 0.1, True)]
    result = nogo.infer(TableEnv(table), [1], support=support, kinds={(0, 1): 0}, **options)
    assert result.certified and not result.gains.any()
    assert result.run.known.kinds.chance.size == 1


@pytest.mark.parametrize("share_steps", [True, False])
def test_a_finite_horizon(share_steps):
    problem, declared = problem_with_kinds(1)
    table, value = problem.make_env().P, np.zeros(problem.truth.mdp.n_states)
    for _ in range(3):
        worth = np.array(
            [[sum(p * (r + value[x] * (not e)) for p, x, r, e in o) for o in own] for own in table]
        )
        value = worth[:, 0]
    result = nogo.infer(
        problem.make_env(), lambda state: 0, gamma=1, finite_horizon=3, return_range=(-3, 3),
        margin=0.2, share_steps=share_steps, **declared,
    )  # fmt: skip
    (lower, upper), gain = result.intervals[0, 0].T, worth[0] - value[0]
    assert result.certified and (lower <= gain + 1e-9).all() and (gain <= upper + 1e-9).all()


def test_rainy_taxi():
    declared = {"support": rainy_taxi.support, "kinds": rainy_taxi.kinds}
    env, expert = gym.make("Taxi-v4", is_rainy=True), rainy_taxi.expert()
    result = nogo.infer(env, expert, gamma=0.95, return_range=(-200, 20), **declared)
    assert result.certified and result.steps < 200_000
    assert list(map(str, result.rules)) == ["Never enter cell (2, 2)."]
