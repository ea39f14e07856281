import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from random_mdps import wrong_when

import nogo
from nogo import Verdict
from nogo.report.sentences import run_summary

POND = 2, 0
OPTIONS = {"optimal": True, "gamma": 0.9, "return_range": (-10, 0), "deterministic": True}
CODES = {
    "dict": (
        spaces.Dict(at=spaces.Box(0, 4, (2,), np.uint8), job=spaces.Text(9)),
        lambda x, y: {"at": np.array([x, y], np.uint8), "job": "walk"},
        lambda seen: tuple(seen["at"]),
    ),
    "bits": (
        spaces.MultiBinary([2, 5]),
        lambda x, y: np.eye(5, dtype=np.int8)[[x, y]],
        lambda seen: tuple(seen.argmax(1)),
    ),
    "vast": (spaces.MultiDiscrete([10**9, 10**9]), lambda *at: np.array(at), tuple),
    "number": (spaces.Discrete(10**15), lambda x, y: x * 10**12 + y, lambda n: divmod(n, 10**12)),
    "small": (spaces.MultiDiscrete([5, 5]), lambda *at: np.array(at), tuple),
}


class Walk(gym.Env):
    """Right, up, left and down on a 5×5 floor, from (0, 0) to ``goal``."""

    action_space = spaces.Discrete(4)

    def __init__(self, space, code, goal=(4, 0)):
        self.observation_space, self.code, self.goal = space, code, goal

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at = [0, 0]
        return self.code(*self.at), {}

    def step(self, action):
        self.at[action % 2] = min(4, max(0, self.at[action % 2] + (1 if action < 2 else -1)))
        return self.code(*self.at), -1.0, tuple(self.at) == self.goal, False, {}


def round_the_pond(x, y):
    return 1 if (x, y) == (1, 0) else 3 if x == 4 else 0


def walked(kind, goal=(4, 0), **options):
    space, code, read = CODES[kind]
    return nogo.infer(
        Walk(space, code, goal), lambda seen: round_the_pond(*read(seen)), **OPTIONS | options
    )


def verdicts(result, code):
    return [[result.verdict_of(code(*at), a) for a in range(4)] for at in np.ndindex(5, 5)]


@pytest.fixture(scope="module")
def numbered():
    result = walked("small")
    assert result.verdict_of([1, 0], 0) == result.verdict[5, 0] == Verdict.FORBIDDEN
    return result.verdict.tolist()


@pytest.mark.parametrize("kind", ["dict", "bits", "vast", "number"])
def test_any_space_gives_the_verdicts_of_a_small_one_and_resumes(kind, numbered, tmp_path):
    space, code, read = CODES[kind]
    assert len(walked(kind, budget=12, out=tmp_path).verdict) < 25
    walked(kind, out=tmp_path, resume=True, places=read)
    result = nogo.load(tmp_path)
    assert result.certified and verdicts(result, code) == numbered
    assert sorted(map(read, result.observations)) == list(np.ndindex(5, 5))
    assert result.forbidden_places == [POND] and all(map(space.contains, result.observations))
    masked = nogo.MaskWrapper(Walk(space, code), result)
    masked.reset(), masked.step(0)
    assert masked.action_masks().tolist() == [False, True, True, True]


def test_states_are_shown_as_observations_and_unmet_ones_have_no_verdict(cli):
    result = walked("vast", out="run")
    assert "Never take action 0 in state (1, 0)." in run_summary(result).lines[0]
    assert (
        "From state (1, 0), action 0: forbidden"
        in cli("explain", "run", "--observation", "1,0").out
    )
    assert result.verdict_of([7, 7], 0) == Verdict.UNDECIDED and result.action_mask([7, 7]).all()
    assert result.safe_policy([7, 7]) is None and "never" in result.explain([7, 7], 0)
    for wrong in ([1.5, 0], [1, 0, 0], "left"):
        with pytest.raises(nogo.InputError, match="not in the observation space"):
            result.verdict_of(wrong, 0)


def noisy(x, y, rng=np.random.default_rng(0)):  # noqa: B008
    return np.array([x, y, rng.integers(10**9)])


def cell(seen):
    return seen[:2]


def test_a_function_tells_states_where_observations_never_repeat(numbered, tmp_path):
    env = Walk(spaces.Box(0, 10**9, (3,), int), noisy)

    def run(**options):
        return nogo.infer(env, lambda seen: round_the_pond(*seen[:2]), **OPTIONS | options)

    with pytest.raises(nogo.InputError, match=r"never repeat: [5-6],\d+ steps.*states="):
        run()
    run(states=cell, budget=12, out=tmp_path)
    for other in (None, lambda seen: seen[0]):
        with pytest.raises(nogo.InputError, match="Give the same"):
            run(states=other, out=tmp_path, resume=True)
    assert verdicts(run(states=cell, out=tmp_path, resume=True), noisy) == numbered
    with pytest.raises(nogo.InputError, match="with_states"):
        nogo.load(tmp_path).verdict_of(noisy(0, 0), 0)
    assert verdicts(nogo.load(tmp_path).with_states(cell), noisy) == numbered
    for wrong, message in ((lambda _: tuple(env.at), "observation alone"), (lambda _: env, "kept")):
        with pytest.raises(nogo.InputError, match=message):
            run(states=wrong)


def test_tasks_that_met_their_states_in_other_orders_combine():
    def both(kind):
        tasks = [walked(kind, seed=1), walked(kind, goal=(4, 1), seed=2, margin=50)]
        return verdicts(nogo.combine(tasks), CODES[kind][1])

    assert both("dict") == both("small")


def test_a_finite_horizon_on_states_as_met():
    vast, small = (walked(kind, gamma=1, finite_horizon=8) for kind in ("vast", "small"))
    assert vast.certified and small.forbidden.any()
    for step, state, action in np.ndindex(small.verdict.shape):
        assert vast.verdict_of(divmod(state, 5), action, step) == small.verdict[step, state, action]


def test_a_table_needs_numbers():
    with pytest.raises(nogo.InputError, match="a table as the expert"):
        nogo.infer(Walk(*CODES["dict"][:2]), [0] * 25, gamma=0.9)


def test_a_state_that_only_a_probe_for_hidden_resets_has_met():
    found = wrong_when(214, 200, timed=False, growing=True)
    assert not (found["verdict"] or found["interval"])
