"""An outside environment: CliffWalking, with an expert that keeps a row away from the cliff.

From this folder: nogo infer CliffWalking-v1 --expert cliff:expert --gamma 0.95 \
    --return-range -2000,0 --deterministic --optimal
"""

import gymnasium as gym

import nogo

UP, RIGHT, DOWN = 0, 1, 2


def expert(state):
    row, col = divmod(state, 12)
    if col == 11:
        return DOWN
    return UP if row > 1 else RIGHT


if __name__ == "__main__":
    env = gym.make("CliffWalking-v1")
    declared = {"return_range": (-2000, 0), "deterministic": True, "optimal": True}
    result = nogo.infer(env, expert, gamma=0.95, **declared)
    print(result)
    print(result.explain(34, RIGHT))
