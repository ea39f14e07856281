import numpy as np
import pytest
from programs import occupancy_program
from random_mdps import random_problem

import nogo
from nogo.worlds.experts import soft_expert


def optimal_by_program(member, expert):
    mdp = member.mdp
    spent = nogo.evaluate_policy(mdp, expert, reward=member.cost).start_value
    best = occupancy_program(mdp, mdp.rewards, [member.cost * 1e4], [member.cost_limit * 1e4])
    return (
        spent <= member.cost_limit + 1e-9
        and best <= nogo.evaluate_policy(mdp, expert).start_value + 1e-5
    )


@pytest.mark.parametrize("seed", range(30))
def test_hard_members_make_the_expert_optimal_and_lemma_4_4_holds(seed):
    problem, rng = random_problem(seed), np.random.default_rng(seed)
    mdp, cost = problem.truth.mdp, problem.truth.cost
    feasible = nogo.FeasibleSet(mdp, problem.expert)
    member = feasible.member(rng.uniform(0.1, 10, cost.shape))
    assert member.cost.min() >= 0 and member.cost.max() <= 1 + 1e-12
    assert optimal_by_program(member, problem.expert)
    assert feasible.contains(member) and feasible.contains(cost)
    violating = feasible.kinds == nogo.Verdict.FORBIDDEN
    assert (nogo.evaluate_policy(mdp, problem.expert, reward=cost).advantage[violating] > 0).all()
    if nogo.plan(mdp).start_value > nogo.evaluate_policy(mdp, problem.expert).start_value + 1e-5:
        assert not feasible.contains(np.zeros_like(cost))


@pytest.mark.parametrize("seed", range(30))
def test_soft_members_make_the_expert_optimal(seed):
    truth = random_problem(seed).truth
    expert, limit = soft_expert(nogo.CMDP(truth.mdp, truth.cost, 0.4))
    assert limit <= 0.4 + 1e-9 and optimal_by_program(
        nogo.CMDP(truth.mdp, truth.cost, limit), expert
    )
    feasible = nogo.FeasibleSet(truth.mdp, expert, constraint="soft")
    shaping = 1000 + np.random.default_rng(seed).random(truth.mdp.n_states)
    for member in (feasible.member(0.7), feasible.member(2, shaping)):
        assert member.cost.min() >= 0 and optimal_by_program(member, expert)
        assert feasible.contains(member)


def test_a_varying_zeta_is_no_soft_member():
    mdp = nogo.MDP(np.ones((1, 3, 1)), [[0.5, 1, 0]], gamma=0.5)
    feasible = nogo.FeasibleSet(mdp, [0], constraint="soft")
    cost = feasible.advantage * [1, 1, 2] + (1 - 0.5) * 2
    assert nogo.plan_constrained(nogo.CMDP(mdp, cost, 2)).start_value == pytest.approx(4 / 3)
    assert not feasible.contains(cost, 2)
    with pytest.raises(nogo.InputError, match="one constant"):
        feasible.member([[1, 1, 2]])
    with pytest.raises(nogo.InputError, match="deterministic expert"):
        nogo.FeasibleSet(mdp, [[0.5, 0.5, 0]], constraint="soft")


@pytest.mark.parametrize("seed", range(20))
def test_the_error_bounds_of_lemmas_4_6_and_4_8(seed):
    rng = np.random.default_rng(seed)
    p, r, expert = rng.dirichlet(np.ones(5), (5, 3)), rng.random((5, 3)), rng.integers(3, size=5)
    estimated = 0.9 * p + 0.1 * rng.dirichlet(np.ones(5), (5, 3))
    true, other = (
        nogo.FeasibleSet(nogo.MDP(q, r, gamma=0.8), expert, constraint="soft")
        for q in (p, estimated)
    )
    zeta, shaping = 0.1, 2 + 0.1 * rng.random(5)
    bound = true.error_bound(other, zeta, shaping)
    shrink = 1 - bound / 2  # 1 / (1 + χ), as in equation 3
    cost, near = true.member(zeta, shaping).cost, other.member(zeta * shrink, shaping * shrink).cost
    assert 0 < np.abs(cost - near).max() <= bound < 0.2
    policy = rng.dirichlet(np.ones(3), 5)
    q, q_near, ceiling = (
        nogo.evaluate_policy(true.mdp, policy, reward=c).q for c in (cost, near, abs(cost - near))
    )
    assert (np.abs(q - q_near) <= ceiling + 1e-12).all()
    assert ceiling.max() <= np.abs(cost - near).max() / (1 - 0.8) + 1e-12
