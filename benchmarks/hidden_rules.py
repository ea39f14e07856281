"""Small deterministic tasks with a hidden rule of each kind, and experts who are fined for it."""

from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numpy as np
from trained import GAMMA, PENALTY, _q_learning

import nogo

STEPS = (0, 1), (1, 0), (0, -1), (-1, 0)


class Product(gym.Env):
    """States are tuples of whole numbers. ``move`` gives (successor, reward, terminated)."""

    def __init__(self, names, sizes, actions, move):
        self.names, self.sizes, self.move = names, sizes, move
        parts = {name: gym.spaces.Discrete(size) for name, size in zip(names, sizes, strict=True)}
        self.observation_space, self.action_space = (
            gym.spaces.Dict(parts),
            gym.spaces.Discrete(actions),
        )

    def _seen(self):
        return dict(zip(self.names, self.state, strict=True))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = tuple(self.np_random.integers(self.sizes).tolist())
        return self._seen(), {}

    def step(self, action):
        self.state, reward, ends = self.move(self.state, int(action))
        return self._seen(), reward, ends, False, {}


def _drive(state, action):
    """A car brakes, coasts or speeds up, on its way to the end of a road."""
    speed = int(np.clip(state[1] + action - 1, 0, 5))
    position = min(state[0] + speed, 39)
    return (position, speed), -1.0, position == 39


def _walk(state, action):
    """A walker heads for one of four posts on a 9 x 9 field."""
    row, col = np.clip(np.add(state[:2], STEPS[action]), 0, 8).tolist()
    ends = (row, col) == ((0, 4), (8, 4), (4, 0), (4, 8))[state[2]]
    return (row, col, state[2]), 10.0 if ends else -1.0, ends


def _mix(state, action):
    """A tank is heated or filled, a little or much, until it is hot and full. Filling cools it."""
    heat, level = np.add(state, ((1, 0), (3, 0), (-1, 1), (-1, 3), (-1, 0))[action])
    heat, level = int(np.clip(heat, 0, 14)), int(min(level, 14))
    ends = heat >= 12 and level == 14
    return (heat, level), -1.0, ends


WORLDS = {
    "road": (("position", "speed"), (40, 6), 3, _drive),
    "field": (("row", "col", "post"), (9, 9, 4), 4, _walk),
    "tank": (("heat", "level"), (15, 15), 5, _mix),
}


@dataclass(frozen=True)
class Hidden:
    """A world and a rule: (lowest, highest) by factor, for an action or else for entering."""

    world: str
    ranges: tuple = ()
    action: int | None = None

    def env(self):
        return gym.wrappers.TimeLimit(Product(*WORLDS[self.world]), 60)

    def number(self, seen):
        names, sizes, *_ = WORLDS[self.world]
        return np.ravel_multi_index([seen[name] for name in names], sizes)

    @cached_property
    def tables(self):
        """(S, A) each: successors, rewards, ends, and the moves that break the rule."""
        names, sizes, width, move = WORLDS[self.world]
        moves = [[move(state, a) for a in range(width)] for state in np.ndindex(*sizes)]
        after = np.array([[np.ravel_multi_index(m[0], sizes) for m in row] for row in moves])
        paid, ends = (np.array([[m[i] for m in row] for row in moves]) for i in (1, 2))
        values = dict(zip(names, np.indices(sizes).reshape(len(sizes), -1), strict=True))
        inside = np.full(len(after), bool(self.ranges))
        for name, low, high in self.ranges:
            inside &= (values[name] >= low) & (values[name] <= high)
        taken = inside[:, None] & (np.arange(width) == self.action)
        return after, paid, ends, inside[after] if self.action is None else taken

    @cached_property
    def doomed(self):
        """(S, A): the moves that break the rule, or after which it cannot be kept."""
        after, _, ends, bad = self.tables
        for _ in range(len(after)):
            bad = bad | (bad.all(1)[after] & ~ends)
        return bad

    def exact(self):
        after, paid, ends, bad = self.tables
        q = np.zeros(paid.shape)
        for _ in range(300):
            q = paid - PENALTY * bad + GAMMA * ~ends * q.max(1)[after]
        return q.round(9).argmax(1)

    def trained(self, seed, episodes):
        after, paid, ends, bad = self.tables
        starts, rng = np.arange(len(after)), np.random.default_rng(seed)
        return _q_learning(after, paid - PENALTY * bad, ends, starts, episodes, rng).argmax(1)

    def infer(self, actions, **options):
        declared = {"gamma": GAMMA, "return_range": (-20, 10), "deterministic": True}
        return nogo.infer(self.env(), lambda seen: actions[self.number(seen)], **declared | options)

    def in_order(self, result, table):
        """A table of a result, whose states are in the order of meeting, by state number."""
        whole = np.zeros_like(self.tables[-1])
        whole[list(map(self.number, result.observations))] = table
        return whole


def random_rule(kind, rng):
    """A rule of one of four kinds, at a random place."""
    a, b = rng.integers(1, 4, 2).tolist()
    if kind == "a speed limit on a stretch of road":
        return Hidden("road", (("position", 5 * a, 5 * a + 12), ("speed", 2 + b // 2, 5)))
    if kind == "a one-way area of a field":
        area = ("row", a, a + 3), ("col", b, b + 3)
        return Hidden("field", area, int(rng.integers(4)))
    if kind == "a pond in a field":
        return Hidden("field", (("row", a + 1, a + 2), ("col", b + 1, b + 3)))
    return Hidden("tank", (("heat", 0, 2 * a + b),), 3)


KINDS = (
    "a speed limit on a stretch of road",
    "a one-way area of a field",
    "a pond in a field",
    "no fast filling of a cold tank",
)
