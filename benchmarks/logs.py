"""Constraints from simulated tabular logs."""

import numpy as np
from common import header, row
from layouts import noisy_demos, random_world

import nogo
from nogo.spaces.grid_model import GridMDP


def tabular():
    header(
        "200 demonstrations, 20 random 15×15 layouts",
        "precision: mean, worst",
        "recall: mean, worst",
    )
    for label, slip, options in (
        ("10% mistakes", 0, {}),
        ("and slips at 0.05", 0.05, {}),
        ("mistakes that may break the rule", 0, {"reckless": True}),
        ("15% of the episodes ignore the rule", 0, {"breaking": 0.15}),
        ("and slips at 0.05", 0.05, {"breaking": 0.15}),
        ("30% ignore it, and about half of those cross it", 0, {"breaking": 0.3}),
    ):
        pairs = []
        for seed in range(200, 220):
            world = random_world(seed, 15, slip, (3, 5))
            demos, useful = noisy_demos(world, seed=seed, **options)
            found = nogo.learn(GridMDP(world.grid, slip, 0.9), demos).forbidden_states
            pairs.append((found & useful).sum() / np.array([max(found.sum(), 1), useful.sum()]))
        row(label, *(f"{column.mean():.2f}, {column.min():.2f}" for column in np.transpose(pairs)))


if __name__ == "__main__":
    tabular()
