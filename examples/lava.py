"""MiniGrid: what does an expert shun, when nothing stops it from walking on lava?

Needs: pip install minigrid
"""

from collections import deque

import gymnasium as gym
import numpy as np
from minigrid.core.constants import DIR_TO_VEC, OBJECT_TO_IDX
from minigrid.wrappers import FullyObsWrapper

import nogo

LEFT, RIGHT, FORWARD = range(3)


class WalkableLava(gym.Wrapper):
    """One layout. Only the goal ends an episode, and it pays 1 whenever it is reached."""

    def __init__(self, env, layout):
        super().__init__(env)
        self.layout = layout

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=self.layout)

    def step(self, action):
        observation, reward, _, truncated, info = self.env.step(action)
        return observation, float(reward > 0), reward > 0, truncated, info


def pose(observation):
    ((x, y),) = np.argwhere(observation["image"][..., 0] == OBJECT_TO_IDX["agent"])
    return x, y, observation["direction"]


def careful_expert(env):
    """It takes the fewest steps with none onto lava, or turns on the spot. It knows the layout."""
    env.reset()
    grid, best = env.unwrapped.grid, {}
    kind = {at: getattr(grid.get(*at), "type", "") for at in np.ndindex(grid.width, grid.height)}
    queue = deque((at, way, FORWARD) for at in kind if kind[at] == "goal" for way in range(4))
    while queue:
        at, way, action = queue.popleft()
        if kind[at] != "wall" and (*at, way) not in best:
            best[*at, way] = action
            queue += [(at, (way + 1) % 4, LEFT), (at, (way - 1) % 4, RIGHT)]
            if kind[at] != "lava":
                queue.append((tuple(at - DIR_TO_VEC[way]), way, FORWARD))
    return lambda observation: best.get(pose(observation), LEFT)


def shunned(name, layout=0):
    env = FullyObsWrapper(WalkableLava(gym.make(name), layout))
    return nogo.infer(
        env,
        careful_expert(env),
        gamma=0.95,
        return_range=(0, 1),
        deterministic=True,
        states=pose,  # optional: it gives the states short names
    )


if __name__ == "__main__":
    for name in ("MiniGrid-DistShift1-v0", "MiniGrid-LavaCrossingS11N5-v0"):
        print(name, shunned(name))
