import gymnasium as gym
import lava
import numpy as np
import pytest
from minigrid.core.constants import DIR_TO_VEC
from minigrid.wrappers import FullyObsWrapper

import nogo

DECLARED = {"gamma": 0.95, "return_range": (0, 1), "deterministic": True}


def tempting(env):
    """The lava cells that one step onto would shorten a way, by relaxing distances to the goal."""
    env.reset()
    kind = np.array([getattr(cell, "type", "") for cell in env.unwrapped.grid.grid])
    kind = kind.reshape(env.unwrapped.height, -1).T
    steps = np.where(kind == "goal", 0, np.inf)[..., None].repeat(4, 2)

    def ahead(table):
        return np.stack([np.roll(table[..., w], -DIR_TO_VEC[w], (0, 1)) for w in range(4)], 2)

    hot = (kind == "lava")[..., None].repeat(4, 2)
    for _ in range(4 * kind.size):
        turned = np.minimum(np.roll(steps, 1, 2), np.roll(steps, -1, 2))
        steps = np.minimum(steps, 1 + np.minimum(turned, ahead(np.where(hot, np.inf, steps))))
        steps[kind == "wall"] = np.inf
    gains = ahead(hot) & (1 + ahead(steps) < steps) & (kind != "wall")[..., None]
    return sorted({tuple((x, y) + DIR_TO_VEC[w]) for x, y, w in np.argwhere(gains)})


@pytest.mark.slow
@pytest.mark.parametrize(("name", "layout"), [("DistShift1", 0), ("LavaCrossingS11N5", 3)])
def test_every_identifiable_lava_cell_is_found_and_no_other(name, layout):
    result = lava.shunned(name := f"MiniGrid-{name}-v0", layout)
    truth = tempting(lava.WalkableLava(gym.make(name), layout))
    entered = {lava.pose(result.observations[s])[:2] for s in result.successor[result.forbidden]}
    assert result.certified and truth and sorted(entered) == truth
    assert "object ahead is lava" in str(*result.rules)


def test_whole_images_serve_as_states():
    env = FullyObsWrapper(lava.WalkableLava(gym.make("MiniGrid-DistShift1-v0"), 0))
    result = nogo.infer(env, lava.careful_expert(env), **DECLARED)
    entered = {lava.pose(result.observations[s])[:2] for s in result.successor[result.forbidden]}
    assert sorted(entered) == tempting(env)
    assert list(map(str, result.rules)) == [
        "Never take action 2 (forward) where object ahead is lava."
    ]
    assert "(cell (1, 1), direction 0, object ahead empty)" in result.explain(
        env.reset()[0], lava.FORWARD
    )


def test_the_reward_that_falls_with_time_is_named():
    env = FullyObsWrapper(gym.make("MiniGrid-DistShift1-v0"))
    with pytest.raises(nogo.ContradictionError, match="reward depends on the time"):
        nogo.infer(env, lava.careful_expert(env), states=lava.pose, **DECLARED)
