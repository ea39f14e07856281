"""Small simulated control tasks, each with a hidden rule or none, and three scripted drivers.

The expert keeps the rule, the reckless driver earns more, and the careful one keeps it otherwise.
"""

from typing import ClassVar

import gymnasium as gym
import numpy as np

FRESH = 200  # episodes of each driver, on which rules are scored


class Plain(gym.Env):
    """Subclasses give ``start``, ``move``, ``violates`` and the drivers. Actions lie in [-1, 1]."""

    names: ClassVar[str]  # of the observation's numbers and, after a bar, the action's
    steps, noise = 60, 0.03

    def __init__(self):
        seen, taken = (part.split() for part in self.names.split("|"))
        self.labels = seen + taken
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(seen),), np.float64)
        self.action_space = gym.spaces.Box(-1, 1, (len(taken),), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.age = np.array(self.start(self.np_random), float), 0
        return self.state, {}

    def step(self, action):
        state, reward, *ended = self.move(*self.state.tolist(), *action.tolist(), self.np_random)
        self.state, self.age = np.array(state, float), self.age + 1
        return self.state, float(reward), bool(any(ended)), self.age >= self.steps, {}

    def violates(self, *columns):
        """Whether each step breaks the rule, from the columns of the observations and actions."""
        return np.zeros(len(columns[0]), bool)

    def episodes(self, driver, count, seed):
        """(observations, actions, rewards) of the driver with that name."""
        rng, found = np.random.default_rng([seed, len(driver)]), []
        for _ in range(count):
            seen, taken, paid, over = [self.reset(seed=int(rng.integers(2**31)))[0]], [], [], False
            while not over:
                wanted = np.clip(np.ravel(getattr(self, driver)(*seen[-1])), -1, 1)
                taken.append(np.clip(rng.normal(wanted, self.noise), -1, 1))
                state, reward, *ends, _ = self.step(taken[-1])
                seen.append(state)
                paid.append(reward)
                over = any(ends)
            found.append((np.array(seen), np.array(taken), np.array(paid)))
        return found


def scores(task, result):
    """The shares of violating steps and episodes caught, and of legal episodes accused."""

    def judged(driver):
        episodes = task.episodes(driver, FRESH, 10**6)
        true = [task.violates(*seen[:-1].T, *taken.T) for seen, taken, _ in episodes]
        return true, [result.forbids(seen[:-1], taken) for seen, taken, _ in episodes]

    true, said = judged("reckless")
    found = {}
    if (every := np.concatenate(true)).any():
        found["steps"] = np.concatenate(said)[every].mean()
        found["episodes"] = np.mean([s.any() for s, t in zip(said, true, strict=True) if t.any()])
    for driver in ("careful", "expert"):
        pairs = zip(*judged(driver), strict=True)
        found[driver] = np.mean([said.any() for true, said in pairs if not true.any()])
    return {name: float(share) for name, share in found.items()}
