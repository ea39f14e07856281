import gymnasium as gym
import pytest

import nogo
from nogo import Verdict
from nogo.report.sentences import run_summary


class Hall(gym.Env):
    """The goal is at 0. Episodes are cut off at the ``fence``, if there is one."""

    observation_space, action_space = gym.spaces.Discrete(30), gym.spaces.Discrete(2)

    def __init__(self, stall=0.0, fence=None):
        self.stall, self.fence = stall, fence

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 3
        return 3, {}

    def step(self, action):
        self.at += (1 if action else -1) * int(self.np_random.random() >= self.stall)
        return self.at, -1.0, self.at == 0, self.at == self.fence, {}


def homeward(env, **options):
    return nogo.infer(env, lambda _: 0, gamma=0.8, return_range=(-5, 0), budget=10**6, **options)


@pytest.mark.parametrize(
    ("env", "options"),
    [
        (gym.wrappers.TimeLimit(Hall(), 5), {"deterministic": True}),
        (Hall(fence=8), {"deterministic": True}),
        (Hall(), {"deterministic": True, "horizon": 5}),
        (gym.wrappers.TimeLimit(Hall(stall=0.1), 5), {"margin": 0.3}),
    ],
)
def test_a_state_at_the_time_limit_does_not_eat_the_budget(env, options):
    result = homeward(env, **options)
    assert result.stopped == "exhausted" and result.steps < (
        500 if "margin" not in options else 50_000
    )
    assert (result.verdict[1:7, 1] == Verdict.NO_GAIN).all() and result.settled[1:7].all()
    assert not result.viable[8].any() and "cut off: 8." in " ".join(run_summary(result).lines)
    assert "time runs out" in result.explain(8, 0)


def test_a_longer_time_limit_opens_that_state(tmp_path):
    homeward(Hall(), deterministic=True, horizon=5, out=tmp_path)
    result = homeward(Hall(), deterministic=True, horizon=7, out=tmp_path, resume=True)
    assert result.viable.any(1).nonzero()[0].tolist() == list(range(1, 10))


def test_until_forbidden_settles_each_cell_sooner_and_claims_no_more(wall, wall_result, tmp_path):
    result = wall.infer(support="neighbours", until="forbidden", out=tmp_path)
    cells = sorted(set(result.successor[result.gains & result.settled]))
    assert [list(divmod(cell, 7)) for cell in cells] == wall_result.forbidden_cells
    assert result.stopped == "forbidden" and not result.certified
    assert 2 * result.steps < wall_result.steps
    assert "only an estimate" in " ".join(run_summary(result).lines)
    assert wall.infer(support="neighbours", out=tmp_path, resume=True).certified


def test_until_forbidden_needs_a_range():
    with pytest.raises(nogo.InputError, match="return range"):
        nogo.infer(Hall(), lambda _: 0, gamma=0.8, until="forbidden")


class Lottery(Hall):
    """Stepping right from the start pays 3 once in 10 times."""

    def step(self, action):
        won = self.at == 3 and action and self.np_random.random() < 0.1
        state, reward, *rest = super().step(action)
        return state, reward + 3 * won, *rest


def test_a_few_samples_do_not_give_a_move_up_to_the_time_limit():
    options = {"gamma": 0.8, "return_range": (-5, 10), "horizon": 4, "margin": 0.3}
    result = nogo.infer(Lottery(), lambda _: 0, budget=10**6, **options)
    assert (
        result.stopped == "exhausted"
        and result.counts[~result.settled & result.viable].min() >= 200
    )


def test_a_gain_that_hangs_on_the_time_limit_is_not_claimed():
    class Bait(Hall):
        def step(self, action):
            state, _, *rest = super().step(action)
            return state, float(state == 5), *rest

    options = {"gamma": 0.8, "return_range": (-50, 5), "until": "forbidden", "estimate": "plug-in"}
    result = nogo.infer(Bait(fence=5), lambda _: 0, budget=10**5, **options)
    assert result.stopped == "forbidden" and (result.gains & ~result.settled).any()
    assert "that is an estimate" in " ".join(run_summary(result).lines)


@pytest.mark.slow
def test_the_projected_range_holds_from_the_first_steps_on():
    problem = nogo.problem("gridworld-1")
    whole = problem.infer().steps
    for budget in (600, 2_000, 20_000, 200_000):
        low, high = (result := problem.infer(budget=budget)).steps_range
        assert low <= whole - budget <= high
        assert "more steps" in " ".join(run_summary(result).lines)
