"""Continuous actions: a speed limit, from 20 simulated drives and nobody to ask.

Needs the extra ``continuous``.
"""

import gymnasium as gym
import numpy as np

import nogo

NAMES = ["speed", "cabin_pressure", "throttle"]


class Car(gym.Env):
    """A step pays the speed. The cabin's pressure has nothing to do with anything."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (1,), np.float64)

    def _observe(self):
        return np.array([self.speed, self.np_random.normal(101_325, 200)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speed, self.time = self.np_random.uniform(0, 2), 0
        return self._observe(), {}

    def step(self, action):
        self.speed += 3 * action[0] - 0.1 * self.speed + self.np_random.normal(0, 0.1)
        self.time += 1
        return self._observe(), self.speed, False, self.time >= 40, {}


def driver(observation):
    """The hidden rule: never faster than 14."""
    return np.clip([(13.5 - 0.9 * observation[0]) / 3], -1, 1)


def drives(policy=driver, count=20):
    """Episodes as (observations, actions)."""
    car, found = Car(), []
    for seed in range(count):
        seen, taken, over = [car.reset(seed=seed)[0]], [], False
        while not over:
            taken.append(policy(seen[-1]))
            observation, _, _, over, _ = car.step(taken[-1])
            seen.append(observation)
        found.append((np.array(seen), np.array(taken)))
    return found


if __name__ == "__main__":
    result = nogo.learn_continuous(Car(), drives(), budget=40_000, names=NAMES)
    for rule in result.rules:
        print(f"Forbidden: {rule}, at a price of {rule.price:.0f}")
    print("at 12 and at 20:", result.forbids([[12, 101_000], [20, 101_000]]))
