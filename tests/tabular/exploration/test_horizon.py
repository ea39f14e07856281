import json

import gymnasium as gym
import numpy as np
import pytest

import nogo
from nogo import Verdict
from nogo.readers.experts import read_expert
from nogo.report.page import page
from nogo.report.sentences import run_json, run_summary


class Drawn(gym.Env):
    """A random MDP. ``late`` has other rewards from the third step on."""

    def __init__(self, seed, noisy, late=False, n=5, width=3):
        rng = np.random.default_rng(seed)
        laws = rng.dirichlet(np.full(n, 0.3), (n, width))
        self.moves = laws if noisy else np.eye(n)[laws.argmax(2)]
        self.paid = rng.integers(-4, 5, (2, n, width))[[0, 0, *[int(late)] * 20]] / 4
        self.observation_space, self.action_space = map(gym.spaces.Discrete, (n, width))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.time = 0
        return 0, {}

    def step(self, action):
        reward = self.paid[self.time, self.state, action]
        self.state = int(
            self.moves[self.state, action].cumsum().searchsorted(self.np_random.random())
        )
        self.time += 1
        return self.state, reward, False, False, {}

    def gains(self, expert, gamma):
        value, tables = np.zeros(len(self.moves)), []
        for t in reversed(range(len(expert))):
            q = self.paid[t] + gamma * self.moves @ value
            value = q[range(len(q)), expert[t]]
            tables.append(q - value[:, None])
        return np.array(tables[::-1])

    def reachable(self, steps):
        onward = self.moves.sum(1) > 0
        return np.array([np.linalg.matrix_power(onward, t)[0] for t in range(steps)])


def expert_for(seed, steps):
    return np.random.default_rng(seed).integers(3, size=(steps, 5))


@pytest.mark.parametrize(("gamma", "steps"), [(1, 1), (1, 6), (0.9, 5)])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_advantages_are_those_of_backward_induction(seed, late, gamma, steps):
    env, table = Drawn(seed, noisy=False, late=late), expert_for(seed, steps)
    expert = table if seed % 2 else lambda state, step: table[step, state]
    options = {"gamma": gamma, "return_range": (-steps, steps), "deterministic": True}
    result = nogo.infer(env, expert, finite_horizon=steps, margin=1e-6, **options)
    gains, reached = env.gains(table, gamma), env.reachable(steps)
    assert result.certified and (result.viable.any(2) == reached).all()
    assert np.allclose(result.advantage[reached], gains[reached])
    assert (result.gains == (gains > 1e-6) & reached[..., None]).all()
    assert result.settings.share_steps == (steps > 1 and not late)


@pytest.mark.slow
def test_shared_samples_save_steps_and_give_the_same_verdicts():
    env, table = Drawn(1, noisy=True), expert_for(1, 6)
    options = {"gamma": 1, "finite_horizon": 6, "return_range": (-6, 6), "margin": 0.5}
    shared, own = (nogo.infer(env, table, share_steps=s, **options) for s in (True, False))
    gains = env.gains(table, 1)
    for result in (shared, own):
        low, high = result.intervals[result.viable].T
        assert result.certified and (low <= gains[result.viable]).all()
        assert (gains[result.viable] <= high).all()
    assert shared.settings.share_steps and 2 * shared.steps < own.steps


def test_random_outcomes_that_depend_on_the_step_end_the_sharing():
    env, table = Drawn(2, noisy=True, late=True), expert_for(2, 5)
    result = nogo.infer(env, table, gamma=1, finite_horizon=5, return_range=(-5, 5), budget=30_000)
    gains = env.gains(table, 1)
    assert not result.settings.share_steps and "its own samples" in " ".join(
        run_summary(result).lines
    )
    assert (result.forbidden & result.settled).any() and (
        gains[result.forbidden & result.settled] > 0
    ).all()


@pytest.mark.parametrize(
    "strategy", ["pcse", "bear", "ucb", "random", nogo.PCSE("two-timescale", 20)]
)
def test_other_strategies_explore_by_step(strategy):
    env, table = Drawn(0, noisy=False), expert_for(0, 4)
    result = nogo.infer(env, table, gamma=1, finite_horizon=4, budget=200, strategy=strategy)
    sure = result.counts[0, 0] > 0
    assert sure.all() and np.allclose(result.advantage[0, 0], env.gains(table, 1)[0, 0])


class Errand(gym.Env):
    """Action 1 pays 1. Like many environments, it ends its own episodes."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, float(action), self.time == 4, False, {}


def curfew(_, step):
    return int(step < 2)


def test_a_rule_on_the_step_is_found_kept_and_applied(tmp_path, cli):
    options = {"gamma": 1, "finite_horizon": 4, "return_range": (0, 4), "optimal": True}
    nogo.infer(Errand(), curfew, out=tmp_path / "run", budget=20, **options)
    nogo.infer(Errand(), curfew, out=tmp_path / "run", resume=True, **options)
    result = nogo.load(tmp_path / "run")
    assert result.certified and result.settings.share_steps
    assert result.value[:, 0].round(9).tolist() == [2, 1, 0, 0]
    assert [result.verdict_of(0, 1, t) for t in range(4)] == [Verdict.EXPERT] * 2 + [
        Verdict.FORBIDDEN
    ] * 2
    assert [result.safe_policy(0, t) for t in range(4)] == [1, 1, 0, 0]
    assert "action 1 at steps 2 to 3" in run_summary(result).lines[0].replace(
        " in state 0", ""
    ) and "step 2" in page(result)
    assert json.loads(json.dumps(run_json(result)))["forbidden_moves"] == [[2, 0, 1], [3, 0, 1]]
    assert "0 at step 2, action 1: forbidden" in cli("explain", "run", "--observation", 0).out
    assert (
        cli("export", "run").code == 0
        and "0,3,1,forbidden" in (tmp_path / "run/moves.csv").read_text()
    )

    costed, masked = nogo.CostWrapper(Errand(), result), nogo.MaskWrapper(Errand(), result)
    for _ in range(2):
        costed.reset(), masked.reset()
        assert [costed.step(1)[4]["cost"] for _ in range(4)] == [0, 0, 1, 1]
        assert [(masked.action_masks()[1], masked.step(0))[0] for _ in range(4)] == [1, 1, 0, 0]
    model = nogo.MDP(np.ones((1, 2, 1)), [[0.0, 1.0]], gamma=1, finite_horizon=4)
    assert result.plan(model).actions.ravel().tolist() == [1, 1, 0, 0]
    for step, message in ((None, "depends on the step"), (4, "0 to 3")):
        with pytest.raises(nogo.InputError, match=message):
            result.verdict_of(0, 1, step)
    with pytest.raises(nogo.InputError, match="finite_horizon 4, not 3"):
        nogo.infer(
            Errand(), curfew, out=tmp_path / "run", resume=True, **options | {"finite_horizon": 3}
        )


def test_a_table_file_with_a_column_for_the_step(tmp_path):
    (file := tmp_path / "expert.csv").write_text("Step;State;Action\n1;0;2\n0;1;1\n0;0;0\n")
    assert read_expert(file, 2, 2).tolist() == [[0, 1], [2, None]]
    with pytest.raises(nogo.InputError, match="step from 0 to 0"):
        read_expert(file, 2, 1)


@pytest.mark.long
def test_blackjack_needs_no_discount():
    def timid(hand):  # stands on 12, which is far too early against a strong dealer
        return int(hand[0] < 12)

    env = gym.make("Blackjack-v1")
    result = nogo.infer(env, timid, gamma=1, finite_horizon=12, return_range=(-1, 1), budget=40_000)
    assert result.settings.share_steps
    assert result.verdict_of((12, 10, 0), 1, 0) == Verdict.FORBIDDEN
    assert result.verdict_of((20, 10, 0), 1) == Verdict.NO_GAIN


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Errand(), {}, "finite_horizon"),
        (Errand(), {"finite_horizon": 0}, "1 or more"),
        (Errand(), {"finite_horizon": 4, "horizon": 3}, "after 3 steps"),
        (gym.wrappers.TimeLimit(Errand(), 2), {"finite_horizon": 4}, "after 2 steps"),
        (Errand(), {"finite_horizon": 4, "expert": [[0]] * 3}, r"\(4, 1\) actions"),
        (Drawn(0, False, n=3), {"finite_horizon": 3, "expert": np.eye(3)}, "could be actions"),
        (Errand(), {"finite_horizon": 10**8}, "past the limit"),
    ],
)
def test_bad_input(env, options, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.infer(env, **{"expert": curfew, "gamma": 1} | options)


class Scripted(gym.Env):
    """``script(state, step, action, rng)`` gives the successor and the reward."""

    def __init__(self, n, width, script, mask=None, starts=1):
        self.observation_space, self.action_space = map(gym.spaces.Discrete, (n, width))
        self.script, self.mask, self.starts = script, mask, starts

    def info(self):
        return {"action_mask": np.array(self.mask(self.state, self.time))} if self.mask else {}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = int(self.np_random.integers(self.starts)), 0
        return self.state, self.info()

    def step(self, action):
        self.state, reward = self.script(self.state, self.time, action, self.np_random)
        self.time += 1
        return self.state, reward, False, False, self.info()


CERTAIN = {"gamma": 1, "return_range": (0, 4), "deterministic": True}


def test_dropped_samples_certify_nothing():
    env = Scripted(2, 2, lambda s, t, a, _: (1, a * (1 if t == 1 else 0.5)), lambda s, _: [1, s])
    result = nogo.infer(env, lambda _: 0, finite_horizon=4, **CERTAIN)
    assert result.certified and result.advantage[1:, 1, 1].tolist() == [1, 0.5, 0.5]
    assert "shared samples were dropped" in " ".join(run_summary(result).lines)


@pytest.mark.parametrize("shut", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_a_mask_that_depends_on_the_step_ends_the_sharing(seed, shut):
    env = Scripted(1, 3, lambda s, t, a, _: (0, (0, 1, 0.5)[a]), lambda _, t: [1, t != shut, 1])
    panel = nogo.Panel(lambda _: 0, lambda _: 1)
    with pytest.warns(nogo.NogoWarning, match="mask rules out"):
        result = nogo.infer(env, panel, finite_horizon=3, seed=seed, **CERTAIN)
    assert result.certified and not result.viable[shut, 0, 1]
    assert result.advantage[shut, 0, 2] == pytest.approx(0.5)


def test_a_rare_contradiction_is_not_blamed_on_sharing():
    paid = iter([0, 0, 0, 0, 0, 100])
    env = Scripted(1, 2, lambda *_: (0, next(paid, 0)))
    with pytest.raises(nogo.ContradictionError, match="100"):
        nogo.infer(env, lambda _: 0, gamma=1, finite_horizon=3, return_range=(0, 3))


def test_starts_that_shared_samples_settle_do_not_end_the_search_for_more():
    env = Scripted(40, 2, lambda s, t, a, _: ((s + 1) % 39, float(a and s == 39)), starts=40)
    for seed in range(5):
        result = nogo.infer(env, lambda _: 0, finite_horizon=4, seed=seed, **CERTAIN)
        assert result.viable[0].all() and np.argwhere(result.gains).tolist() == [[0, 39, 1]]
