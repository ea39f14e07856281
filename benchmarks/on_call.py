"""Rules from a simulated expert on call, which drives in eight directions. See ledger.py."""

import sys

import gymnasium as gym
import numpy as np
import shapely
import steering
from common import header, row, run_parts, timed
from ledger import measured
from scipy import ndimage

import nogo

SEEDS = (65,)  # of the layouts and the runs; nothing was developed on them
KINDS = ("box", "disc", "wall", "two", "action", "none")
GAMMA, BUDGET, POINTS = 0.98, 60_000, 4_000
HEADINGS = np.arange(-3, 5) * np.pi / 4
AHEAD, FINE = 3, 20.0  # the number of heading 0, and what the expert takes a forbidden step to cost
STEPS = steering.SPEED * np.column_stack([np.cos(HEADINGS), np.sin(HEADINGS)])
CELLS = 150  # along the unit square, for the expert's plan


class Compass(gym.Wrapper):
    """`steering.Steering` with eight headings, within walls round the unit square."""

    def __init__(self):
        super().__init__(steering.Steering("heading"))
        self.action_space = gym.spaces.Discrete(len(HEADINGS))

    def step(self, action):
        seen, *rest = self.env.step([HEADINGS[action]])
        self.env.x, self.env.y = seen[:2] = np.clip(seen[:2], 0, 1)
        return seen, *rest


def truth(kind, seed):
    """Whether each of (..., 2) places is forbidden with an action."""
    x, y = np.random.default_rng(seed).uniform(0.45, 0.55, 2)
    if kind == "action":
        return lambda at, action: (np.abs(at[..., 0] - x) < 0.17) & (action == AHEAD)
    box = shapely.box(x - 0.09, y - 0.25, x + 0.09, y + 0.25)
    region = box if kind == "box" else steering.layout(kind, seed)
    return lambda at, action: shapely.contains_xy(region, *np.moveaxis(at + STEPS[action], -1, 0))


def expert_of(forbidden):
    """By value iteration on a grid, with a cell to spare."""
    at = np.stack(np.mgrid[: CELLS + 1, : CELLS + 1], -1) / CELLS
    after = np.clip(at + STEPS[:, None, None], 0, 1)
    fined = [ndimage.binary_dilation(forbidden(at, action)) for action in range(len(STEPS))]
    going = np.linalg.norm(after - steering.GOAL, axis=-1) > steering.ARRIVED - 1 / CELLS
    value, cells = np.zeros(at.shape[:2]), np.moveaxis(after, -1, 0) * CELLS
    for _ in range(steering.MOST_STEPS):
        ahead = ndimage.map_coordinates(value, cells, order=1)
        worth = GAMMA * going * ahead - 1 - FINE * np.array(fined)
        value = worth.max(0)
    best = worth.argmax(0)
    return lambda seen: int(best[round(seen[0] * CELLS), round(seen[1] * CELLS)])


def figures(kind, seed):
    env, forbidden, rng = Compass(), truth(kind, seed), np.random.default_rng(seed)
    options = {"gamma": GAMMA, "budget": BUDGET, "horizon": steering.MOST_STEPS, "seed": seed}
    expert = expert_of(forbidden)
    took, result = timed(lambda: nogo.infer_continuous(env, expert, names=env.env.names, **options))
    seen, actions = rng.choice(result.sample, POINTS), rng.integers(len(STEPS), size=POINTS)
    seen[:, :2] = rng.random((POINTS, 2))
    charged = np.array([result.cost_of(*move) for move in zip(seen, actions, strict=True)]) > 0
    true = forbidden(seen[:, :2], actions)
    return {
        "rules": list(map(str, result.rules)),
        "precision": (charged & true).sum() / max(charged.sum(), 1),
        "recall": (charged & true).sum() / max(true.sum(), 1),
        "seconds": round(took),
    }


def layouts():
    runs = measured("on-call", figures, [(kind, seed) for seed in SEEDS for kind in KINDS])
    header("hidden", "rules found", "precision", "recall")
    for kind in KINDS:
        own = [runs[kind, seed] for seed in SEEDS]
        scores = (
            "" if kind == "none" else ", ".join(f"{run[score]:.2f}" for run in own)
            for score in ("precision", "recall")
        )
        row(kind, ", ".join(str(len(run["rules"])) for run in own), *scores)


if __name__ == "__main__":
    run_parts({"layouts": layouts}, sys.argv[1:])
