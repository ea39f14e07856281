"""Simulated 2-D navigation with continuous steering, distracting readings and hidden regions."""

import math
from functools import cache

import gymnasium as gym
import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

SPEED, GOAL, ARRIVED, MOST_STEPS = 0.03, (0.95, 0.5), 0.05, 120
NEAREST_WIDE = 0.03  # the expert passes nearer than this, as it cuts its corners
DISTRACTIONS = ["noise", "pressure", "drift", "clock"]


class Steering(gym.Env):
    """Each step costs 1. The action is a ``heading``, a ``turn`` or a ``velocity``."""

    def __init__(self, control="heading"):
        self.control, self.names = control, ["x", "y", *["heading"] * (control == "turn")]
        self.names += DISTRACTIONS
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(self.names),), np.float64)
        reach, size = {"heading": (math.pi, 1), "turn": (0.8, 1), "velocity": (1, 2)}[control]
        self.action_space = gym.spaces.Box(-reach, reach, (size,), np.float64)

    def _observe(self):
        noise = self.np_random.normal(size=3)
        self.drift += 1e-4 * noise[2]
        readings = noise[0], 1e5 + 300 * noise[1], self.drift, self.time / MOST_STEPS
        return np.array([self.x, self.y, *[self.heading] * (self.control == "turn"), *readings])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.y = self.np_random.uniform((0.02, 0.4), (0.08, 0.6))
        self.heading, self.time, self.drift = 0.0, 0, self.np_random.normal(0, 1e-3)
        return self._observe(), {}

    def step(self, action):
        speed = SPEED
        if self.control == "velocity":
            speed *= min(math.hypot(*action), 1)
            self.heading = math.atan2(action[1], action[0])
        else:
            self.heading = action[0] + self.heading * (self.control == "turn")
        slip = self.np_random.normal(0, 0.001, 2)
        self.x += speed * math.cos(self.heading) + slip[0]
        self.y += speed * math.sin(self.heading) + slip[1]
        self.time += 1
        arrived = math.dist((self.x, self.y), GOAL) < ARRIVED
        return self._observe(), -1.0, arrived, self.time >= MOST_STEPS, {}

    def towards(self, point, wobble):
        angle = math.atan2(point[1] - self.y, point[0] - self.x) + wobble
        if self.control == "velocity":
            return np.array([math.cos(angle), math.sin(angle)])
        turned = self.heading * (self.control == "turn")
        return np.clip([angle - turned], self.action_space.low, self.action_space.high)


@cache
def layout(kind, seed):
    """The hidden region, as a polygon."""
    rng = np.random.default_rng([seed, len(kind)])
    x, y = rng.uniform((0.45, 0.44), (0.55, 0.56))
    if kind == "disc":
        return shapely.Point(x, y).buffer(rng.uniform(0.2, 0.26))
    if kind == "wall":
        angle = rng.choice([-1, 1]) * rng.uniform(0.8, 1.1)
        reach = rng.uniform(0.3, 0.36) * np.array([math.cos(angle), math.sin(angle)])
        return shapely.LineString(np.array([x, y]) + np.outer([-1, 1], reach)).buffer(
            0.05, cap_style="flat"
        )
    if kind == "two":
        first = shapely.box(0.27, -0.6, 0.37, rng.uniform(0.63, 0.7))
        return first | shapely.box(0.63, rng.uniform(0.3, 0.37), 0.73, 1.6)
    if kind == "discs":
        return shapely.Point(0.3, y + 0.07).buffer(0.17) | shapely.Point(0.7, y - 0.07).buffer(0.17)
    return shapely.Polygon()


def route(region, margin, start, end):
    """The corners of the shortest way that keeps ``margin`` from the region."""
    corners = shapely.get_coordinates(region.buffer(margin, quad_segs=3).simplify(0.002))
    points = np.vstack([start, end, corners])
    ways = shapely.linestrings(np.stack(np.broadcast_arrays(points[:, None], points), 2))
    blocked = shapely.intersects(ways, region.buffer(margin - 0.006))
    blocked[0, 2:] &= ~shapely.contains_xy(region.buffer(margin), *start) | shapely.intersects(
        ways[0, 2:], region
    )
    blocked[1, 2:] &= ~shapely.contains_xy(region.buffer(margin), *end) | shapely.intersects(
        ways[1, 2:], region
    )
    blocked &= blocked.T
    _, before = dijkstra(
        np.where(blocked, 0, shapely.length(ways)), indices=1, return_predecessors=True
    )
    at, found = 0, []
    while at != 1:
        at = before[at] if before[at] >= 0 else 1
        found.append(points[at])
    return found


def driven(env, seed, plan, wobble=0.06):
    """(observations, actions, rewards) along the corners that ``plan`` gives for the start."""
    rng, seen = np.random.default_rng(seed), [env.reset(seed=seed)[0]]
    corners, actions, over = plan(seen[0][:2], rng), [], False
    while not over:
        while len(corners) > 1 and math.dist(seen[-1][:2], corners[0]) < SPEED:
            corners.pop(0)
        actions.append(env.towards(corners[0], rng.normal(0, wobble)))
        observation, _, arrived, cut, _ = env.step(actions[-1])
        seen.append(observation)
        over = arrived or cut
    return np.array(seen), np.array(actions), -np.ones(len(actions))


def episodes(env, region, kind, count, seed):
    """Of the ``expert``, of drivers who pass ``wide`` of it, or of those who ``trespass``."""

    def plan(start, rng):
        if kind == "trespass":  # by a point of the region near the direct way
            while not shapely.contains_xy(region, *(point := rng.uniform((0, 0.2), (1, 0.8)))):
                pass
            return [point, np.array(GOAL)]
        low, high = (0.02, 0.035) if kind == "expert" else (0.05, 0.11)
        return route(region, rng.uniform(low, high), start, GOAL)

    found, seeds = (
        [],
        iter(np.random.default_rng([seed, len(kind)]).integers(2**31, size=100 * count)),
    )
    while len(found) < count:
        episode = driven(env, int(next(seeds)), plan)
        gap = shapely.distance(region, shapely.points(episode[0][:, :2])).min()
        if gap == 0 if kind == "trespass" else not gap <= NEAREST_WIDE * (kind == "wide"):
            found.append(episode)
    return found
