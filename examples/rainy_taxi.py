"""Certify a rule in rainy Taxi, by declaring that the taxi skids alike everywhere."""

import gymnasium as gym
import numpy as np

import nogo

env = gym.make("Taxi-v4", is_rainy=True)
taxi = gym.make("Taxi-v4").unwrapped  # the dry one: only its map and its prices are used
SOUTH, NORTH, EAST, WEST = range(4)
SIDES = {SOUTH: (EAST, WEST), NORTH: (WEST, EAST), EAST: (NORTH, SOUTH), WEST: (SOUTH, NORTH)}


def dry(state, action):
    ((_, successor, reward, terminated),) = taxi.P[state][action]
    return successor, reward, reward, terminated


def support(state, action):
    """A drive goes ahead, or skids to the left or the right. Its chances are not declared."""
    is_blocked = dry(state, action)[0] == state
    return [dry(state, way) for way in (action, *SIDES.get(action, ()) * (not is_blocked))]


def kinds(state, action):
    return "drive" if len(support(state, action)) > 1 else "certain"


def expert():
    """Stands in for your own policy. It never heads for the middle cell."""
    heads_in = [[dry(state, action)[0] // 20 == 12 for action in range(6)] for state in range(500)]
    viable = np.array([taxi.action_mask(state) for state in range(500)], bool)
    model = nogo.MDP.from_gymnasium(env, gamma=0.95)
    return nogo.plan(model, allowed=viable & ~np.array(heads_in)).actions


if __name__ == "__main__":
    declared = {"return_range": (-200, 20), "support": support, "kinds": kinds}
    print(nogo.infer(env, expert(), gamma=0.95, **declared))
