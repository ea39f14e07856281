import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog

import nogo


def drawn(seed, n=5, width=3):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(n, 0.4), (n, width)), rng.normal(size=(n, width))


def induced(moves, paid, gamma, steps, pick):
    """Q by step. The last state is terminal."""
    value, tables = np.zeros(len(paid)), []
    for t in reversed(range(steps)):
        q = paid + gamma * moves @ value
        q[-1] = 0
        value = pick(t, q)
        tables.append(q)
    return np.array(tables[::-1])


@pytest.mark.parametrize(("gamma", "steps"), [(1, 1), (1, 7), (0.8, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_plans_and_values_are_those_of_backward_induction(seed, gamma, steps):
    moves, paid = drawn(seed)
    mdp = nogo.MDP(moves, paid, gamma=gamma, finite_horizon=steps, terminal=[4], start=0)
    best, q = nogo.plan(mdp), induced(moves, paid, gamma, steps, lambda _, q: q.max(1))
    assert np.allclose(best.q, q) and np.isclose(best.start_value, q[0, 0].max())
    assert (best.actions[:, :4] == q.argmax(2)[:, :4]).all()

    acts = np.random.default_rng(seed).integers(3, size=(steps, 5))
    q = induced(moves, paid, gamma, steps, lambda t, q: q[range(5), acts[t]])
    assert np.allclose(nogo.evaluate_policy(mdp, acts).q, q)
    assert np.allclose(nogo.plan(mdp, allowed=np.eye(3, dtype=bool)[acts]).q, q)


def test_a_limited_plan_is_the_optimum_of_the_linear_program():
    (moves, paid), cost, steps = drawn(0), np.abs(drawn(1)[1]), 4
    mdp = nogo.MDP(moves, paid, gamma=1, finite_horizon=steps, start=0)
    spent = [
        nogo.evaluate_policy(mdp, nogo.plan(mdp, reward=r).policy, reward=cost)
        for r in (paid, -cost)
    ]
    limit = np.mean([values.start_value for values in spent])
    flow = np.kron(np.eye(steps * 5), np.ones(3))
    flow -= np.kron(np.eye(steps, k=-1), moves.reshape(15, 5).T)
    gains, costs = (np.tile(table.ravel(), steps) for table in (paid, cost))
    exact = linprog(-gains, costs[None], [limit], flow, np.arange(steps * 5) == 0)
    found = nogo.plan_constrained(nogo.CMDP(mdp, cost, limit))
    assert found.policy.shape == (steps, 5, 3) and np.isclose(found.start_value, -exact.fun)


def test_no_discount_needs_a_horizon():
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    with pytest.raises(nogo.InputError, match="finite_horizon"):
        nogo.MDP.from_gymnasium(lake, gamma=1)
    models = [nogo.MDP.from_gymnasium(lake, gamma=1, finite_horizon=steps) for steps in (5, 6)]
    assert [nogo.plan(model).start_value for model in models] == [0, 1]  # the goal is 6 moves off
    with pytest.raises(nogo.InputError, match="no finite_horizon"):
        nogo.FeasibleSet(models[0], [0] * 16)
