"""Environments and models as other libraries give them."""

import gymnasium as gym
import numpy as np
import pytest

import nogo

OPTIONS = {"gamma": 0.95, "return_range": (-2000, 0), "deterministic": True}


def expert(state):
    row, col = divmod(int(state), 12)
    return 2 if col == 11 else 0 if row > 1 else 1


class Speaking(gym.Wrapper):
    def __init__(self, answer):
        super().__init__(gym.make("CliffWalking-v1", max_episode_steps=30))
        self._answer = answer

    def step(self, action):
        return self._answer(*self.env.step(action))


class OldGym(Speaking):
    def __init__(self):
        super().__init__(
            lambda o, r, end, cut, _: (o, r, end or cut, {"TimeLimit.truncated": not end})
        )

    def seed(self, seed):
        self.env.reset(seed=seed)

    def reset(self):
        return self.env.reset()[0]


def safety():
    return Speaking(lambda o, r, *rest: (o, r, 7.0, *rest))


@pytest.mark.parametrize("make", [OldGym, safety])
def test_four_and_six_values_give_what_five_do(make):
    usual, result = (nogo.infer(e, expert, **OPTIONS) for e in (Speaking(lambda *a: a), make()))
    assert result.certified and result.steps == usual.steps
    assert (result.advantage == usual.advantage).all()
    for wrapper in (nogo.CostWrapper, nogo.MaskWrapper):
        env = wrapper(make(), result)
        assert env.reset(seed=0)[0] == 36 and env.step(0)[:4] == (24, -1, False, False)


def test_what_is_no_single_environment_is_named():
    for env, message in (
        (gym.make_vec("CliffWalking-v1", 2), "vector environment"),
        (Speaking(lambda o, r, _, *rest: (o, r, np.nan, *rest)), "terminated is nan"),
        (Speaking(lambda o, r, *_: (o, r)), "step must return"),
    ):
        with pytest.raises(nogo.InputError, match=message):
            nogo.infer(env, expert, **OPTIONS)


def test_a_dict_expert_with_arrays_as_observations():
    space = gym.spaces.MultiDiscrete([4, 12])
    env = gym.wrappers.TransformObservation(
        gym.make("CliffWalking-v1"), lambda state: np.array(divmod(state, 12)), space
    )
    result = nogo.infer(env, {divmod(state, 12): expert(state) for state in range(48)}, **OPTIONS)
    assert np.argwhere(result.gains).tolist() == [[34, 1]]


def test_a_model_follows_reward_wrappers_and_refuses_others_that_change_a_step():
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    env = gym.wrappers.TransformReward(gym.wrappers.ClipReward(lake, 0, 0.5), lambda r: r - 0.01)
    value = nogo.plan(nogo.MDP.from_gymnasium(env, gamma=0.9)).start_value
    assert value == pytest.approx(0.5 * 0.9**5 - 0.01 * (1 - 0.9**6) / 0.1)
    with pytest.raises(nogo.InputError, match="wrapper StickyAction"):
        nogo.MDP.from_gymnasium(gym.wrappers.StickyAction(lake, 0.5), gamma=0.9)


def test_a_layout_with_two_readings_is_refused():
    p = np.random.default_rng(0).dirichlet(np.ones(3), (3, 3))
    with pytest.raises(nogo.InputError, match="one a state or one an action"):
        nogo.MDP(list(p), np.ones((3, 3)), gamma=0.9)
    with pytest.raises(nogo.InputError, match="a mask or a list of states"):
        nogo.MDP(p, np.ones((3, 3)), gamma=0.9, terminal=[0, 0, 1])
    by_action = nogo.MDP([p[:, 0], p[:, 1]], np.ones((3, 2)), gamma=0.9)
    assert by_action.expect(np.arange(3)) == pytest.approx(p[:, :2] @ np.arange(3))
