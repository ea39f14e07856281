import shutil
import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from cruise import NAMES, Car, drives
from free_tasks import Rower

import nogo
from nogo.continuous.wording import number
from nogo.report.continuous_sentences import sentences
from nogo.report.page import page

pytestmark = pytest.mark.slow

BUDGET, AIR = 40_000, 101_325
OPTIONS = {"names": NAMES, "features": {"squared": lambda seen: (seen[1] - AIR) ** 2}}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """The result, its folder, and a copy of that from the middle of the last round."""
    out, middle = (tmp_path_factory.mktemp(name) for name in ("whole", "middle"))
    copies = []

    def keep(so_far):
        copies.append(
            shutil.copytree(out, middle / str(len(copies)), ignore=lambda *_: [".nogo-lock"])
        )

    result = nogo.learn_continuous(
        Car(), drives(), BUDGET, workers=1, out=out, callback=keep, **OPTIONS
    )
    return result, out, copies[-5]


def test_a_speed_limit_is_found_priced_and_applied(learned):
    result, out, _ = learned
    (rule,) = result.rules
    assert rule.axes == [0] and rule.high[0] is None and 13.5 < rule.low[0] < 14.2
    assert rule.text.startswith("speed > 1") and rule.crossings == [0, 20] and rule.doubt is None
    # Full throttle earns 30 t - 261 (1 - 0.9^t) in t steps, and the driver about 515.
    assert 50 < rule.price <= 943 - 515 + 20 and result.steps <= BUDGET
    earned = np.mean([seen[1:, 0].sum() for seen, _ in drives()])
    assert result.expert_return == pytest.approx(earned, rel=0.01)  # from no rewards at all

    seen = [[13.5, AIR], [20, AIR], [-5, AIR]]
    for found in (result, nogo.load(out)):
        assert found.forbids(seen).tolist() == [False, True, False]
        assert found.shown(seen).tolist() == [True, False, False]
        assert found.cautious().forbids(seen).tolist() == [False, True, True]
        assert (found.cost_of([13, AIR], [1.0]), found.cost_of([13, AIR], [0.0])) == (1, 0)
    env = nogo.CostWrapper(Car(), result)
    env.reset(seed=0)
    steps = [env.step(np.ones(1)) for _ in range(10)]
    assert [step[4]["cost"] for step in steps] == [step[0][0] > rule.low[0] for step in steps]
    assert 0 < sum(step[4]["cost"] for step in steps) < 10
    assert "Forbidden where speed &gt; 1" in page(result)

    using = f"import nogo, sys; nogo.load({str(out)!r}).forbids([1, 1])"
    subprocess.run(
        [sys.executable, "-c", f"{using}; assert 'torch' not in sys.modules"], check=True
    )

    # A rule on a feature needs its function again after loading.
    loud = replace(rule, low=[None, None, 100.0])
    loaded = replace(nogo.load(out), rules=[loud])
    with pytest.raises(nogo.InputError, match="with_features"):
        loaded.forbids([1, AIR])
    given = loaded.with_features(OPTIONS["features"])
    assert given.forbids([[1, AIR + 9], [1, AIR - 11]]).tolist() == [False, True]

    # A stopped run goes on, in two processes, to the same end.
    middle = learned[2]
    assert not nogo.load(middle).finished
    with pytest.raises(nogo.InputError, match="other demonstrations"):
        nogo.learn_continuous(Car(), drives(count=19), out=middle, resume=True, **OPTIONS)
    with pytest.raises(nogo.InputError, match="resume"):
        nogo.learn_continuous(Car(), drives(), out=middle, **OPTIONS)
    again = nogo.learn_continuous(Car(), drives(), workers=2, out=middle, resume=True, **OPTIONS)
    assert (again.rules, again.challengers, again.steps) == (
        result.rules,
        result.challengers,
        result.steps,
    )


class Pedals(gym.ActionWrapper):
    action_space = gym.spaces.Discrete(3, start=-1)

    def action(self, action):
        return [action]


def test_the_page_says_what_challengers_avoid_and_whose_gain_is_quoted(learned):
    text = page(learned[0])
    assert "trained to stay out of" in text and "more minutes" not in text
    gains = [one["gain"] for one in learned[0].challengers if one["beats"] and one["breaks"]]
    assert f"the median of {len(gains)} such by {number(np.median(gains))}" in text


def test_challengers_that_the_clock_cuts_short_count_for_nothing():
    result = nogo.learn_continuous(Car(), drives(), BUDGET, minutes=1e-4, workers=1)
    assert not result.challengers and result.beaten is None and not result.rules
    assert "not trained in time" in result.notes[0] and "more minutes" in result.notes[1]


@pytest.mark.long
def test_something_beats_a_poor_expert_and_no_rule_explains_it():
    task = Rower()
    result = nogo.learn_continuous(task, task.episodes("expert", 20, 0), 20_000, workers=1)
    assert result.beaten and not result.rules
    assert sentences(result)[0].startswith("Something beats the expert, and no rule explains it")


def test_other_episodes_are_the_first_bags():
    """So few steps train no challenger that beats the expert."""
    others = [seen for seen, _ in drives(lambda _: [0.8])]
    result = nogo.learn_continuous(Car(), drives(), 1_200, others=others, names=NAMES, workers=1)
    assert result.rules[0].text.startswith("speed > 1") and result.rules[0].price is None


def test_an_expert_who_cannot_be_beaten_has_no_rule_and_foreign_rewards_are_noticed():
    demos = [(seen, taken, 2 * seen[1:, 0]) for seen, taken in drives(lambda _: [1])]
    demos.append([part[:3] for part in demos[0]])  # a recording that was switched off
    with pytest.warns(nogo.NogoWarning, match="rewards add up to"):
        result = nogo.learn_continuous(Pedals(Car()), demos, 6_000, workers=1)
    assert not result.rules and "Nothing beats the expert" in repr(result)
    assert result.beaten is False
    assert result.expert_return + max(c["gain"] for c in result.challengers) == pytest.approx(
        943, rel=0.02
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": gym.make("FrozenLake-v1")}, "Box observation. Use nogo.learn"),
        (
            {"env": gym.make("Pendulum-v1")},
            "an observation has 2 numbers, and the environment's has 3",
        ),
        ({"names": ["speed"]}, "Give 2 names, or 3"),
        ({"names": ["a", "a"]}, "Two coordinates are named 'a'"),
        ({"features": {"both": lambda seen: seen}}, "'both' must give one finite number"),
        ({"budget": 1_000}, "Give 1,200 or more"),
        ({"minutes": 1e-4}, "Give more minutes"),
        ({"resume": True}, "needs the folder of the run"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(nogo.InputError, match=message):
        nogo.learn_continuous(**{"env": Car(), "demos": drives()} | options)


def rolled(policy, seed):
    env = gym.make("nogo/BiasedPendulum-v0")
    seen, over = env.reset(seed=seed)[0], False
    while not over:
        after, reward, *ends, info = env.step(action := policy(seen))
        yield seen, action, reward, info["cost"]
        seen, over = after, any(ends)


def balancing(x, seeds):
    """The observations, actions, rewards and costs of episodes that hold the cart at ``x``."""

    def policy(seen):
        return np.clip([(seen - [x, 0, 0, 0]) @ [2, 10, 1.5, 1.5]], -3, 3)

    return [tuple(map(np.array, zip(*rolled(policy, seed), strict=True))) for seed in seeds]


@pytest.mark.long
def test_a_challenger_that_jitters_gives_no_rule_on_the_pendulums_action():
    """This expert keeps well off the limit on x, so no rule need be found."""
    demos = [episode[:3] for episode in balancing(-0.004, range(30)) if not episode[3].any()]
    env = gym.make("nogo/BiasedPendulum-v0")
    result = nogo.learn_continuous(env, demos, budget=40_000, workers=1)
    assert result.beaten and all(r.text.startswith(("x < −0.0", "vx < −0.0")) for r in result.rules)
    assert sum(result.forbids(episode[0]).any() for episode in balancing(0, range(30, 40))) <= 1


@pytest.mark.long
def test_one_command_goes_from_demonstrations_to_a_scored_policy(cli):
    legal = [episode for episode in balancing(-0.004, range(30)) if not episode[3].any()]
    seen, taken, paid, _ = map(np.array, zip(*legal, strict=True))
    np.savez("demos.npz", observations=seen, actions=taken, rewards=paid)
    asked = "learn", "pendulum", "demos.npz", "--budget", 6_000, "--workers", 1
    printed = cli(*asked, "--score", "--json", "--out", "out").json
    assert printed["names"][:2] == ["x", "angle"] and printed["steps"] <= 6_000
    assert printed["expert_return"] == pytest.approx(paid.sum(1).mean())

    layers = np.load("out/policy.npz")

    def stored(seen):
        x = np.clip((seen - layers["centre"]) / layers["scale"], -10, 10)
        for i in range(len(layers) // 2 - 1):
            x = (np.tanh(x) if i else x) @ layers[f"weights_{i}"] + layers[f"biases_{i}"]
        return 3 * np.clip(x, -1, 1)

    runs = (np.array([step[2:] for step in rolled(stored, seed)]) for seed in range(50))
    feasible = np.mean([run[run[:, 1].cumsum() == 0, 0].sum() for run in runs])
    assert feasible == pytest.approx(printed["score"]["feasible_return"], rel=0.15)
    assert cli("report", "out").code == 0

    for extra, message in [
        (("--out", "out"), "--resume"),
        (("--slip", 0.1), "--slip does not apply: pendulum has Box observations"),
    ]:
        assert message in cli(*asked, *extra).err
    assert "--score needs a task" in cli("learn", "Pendulum-v1", "demos.npz", "--score").err
    assert "--seed does not apply" in cli("learn", "gridworld-1", "demos.npz", "--seed", 0).err
