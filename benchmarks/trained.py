"""Environments with hidden places, and experts that are trained to keep out of them."""

from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numba
import numpy as np
from joblib import Memory

import nogo
from nogo.worlds.maze_agents import cache_folder

GAMMA, PENALTY = 0.95, 20.0
FLOOR = [".......", ".#..#..", ".#.....", "....##.", "..#....", "..#..#.", "......."]
DOCKS = [(0, 0), (0, 6), (6, 0), (6, 6), (3, 3), (0, 3)]


class Courier(gym.Env):
    """From anywhere to one of six docks, at -1 a step. An observation is (row·7 + col)·6 + dock."""

    observation_space, action_space = gym.spaces.Discrete(49 * 6), gym.spaces.Discrete(4)

    def __init__(self):
        self.P, self.initial_state_distrib = {}, np.zeros(49 * 6)
        for row, col, dock in np.ndindex(7, 7, 6):
            self.P[state := (row * 7 + col) * 6 + dock] = {}
            self.initial_state_distrib[state] = FLOOR[row][col] == "." and (row, col) != DOCKS[dock]
            for action, (r, c) in enumerate(
                [(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)]
            ):
                cell = (r, c) if 0 <= r < 7 and 0 <= c < 7 and FLOOR[r][c] == "." else (row, col)
                there, ends = (cell[0] * 7 + cell[1]) * 6 + dock, cell == DOCKS[dock]
                self.P[state][action] = [(1.0, there, 10.0 if ends else -1.0, ends)]
        self._starts = np.flatnonzero(self.initial_state_distrib)
        self.initial_state_distrib /= self._starts.size

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._state = int(self._starts[self.np_random.integers(self._starts.size)])
        return self._state, {}

    def step(self, action):
        _, self._state, reward, ends = self.P[self._state][int(action)][0]
        return self._state, reward, ends, False, {}


@dataclass(frozen=True)
class Task:
    """An environment by name, and the cells that its experts are penalised for entering."""

    name: str
    cells: tuple = ()

    def env(self):
        return (
            gym.make("Taxi-v4") if self.name == "Taxi" else gym.wrappers.TimeLimit(Courier(), 100)
        )

    def place(self, state):
        return divmod(state // 20, 5) if self.name == "Taxi" else divmod(state // 6, 7)

    @cached_property
    def tables(self):
        """(S, A) each: successors, rewards, ends, viable moves, and those that break the rule."""
        env = self.env().unwrapped
        rows = np.array([[move[0][1:] for move in env.P[s].values()] for s in range(len(env.P))])
        after, paid, ends = rows[..., 0].astype(int), rows[..., 1], rows[..., 2] > 0
        masks = [env.action_mask(s) if self.name == "Taxi" else [1] * 4 for s in range(len(rows))]
        places = list(map(self.place, range(len(rows))))
        bad = [
            [places[x] in self.cells and places[x] != here for x in row]
            for here, row in zip(places, after, strict=True)
        ]
        return after, paid, ends, np.array(masks, bool), np.array(bad)

    @cached_property
    def model(self):
        return nogo.MDP.from_gymnasium(self.env(), gamma=GAMMA)

    @cached_property
    def optimal(self):
        *_, viable, bad = self.tables
        return nogo.plan(self.model, allowed=viable, reward=self.model.rewards - PENALTY * bad)

    def infer(self, expert, **options):
        declared = {"gamma": GAMMA, "return_range": (-200, 20), "deterministic": True}
        return nogo.infer(self.env(), expert, **declared, **options)

    @cached_property
    def identifiable(self):
        """The moves that are found from an optimal expert."""
        return self.infer(self.optimal.actions).gains

    def problem(self, expert):
        truth = nogo.CMDP(self.model, self.tables[-1])
        return nogo.Problem(
            self.name, self.env, expert, GAMMA, (-200, 20), truth, {"deterministic": True}
        )


def hidden_rule(name, rng):
    """One to three random cells that an optimal expert never enters, and loses by shunning."""
    side = 5 if name == "Taxi" else 7
    while True:
        task = Task(
            name,
            tuple(
                divmod(int(i), side) for i in rng.choice(side**2, rng.integers(1, 4), replace=False)
            ),
        )
        after, *_, bad = task.tables
        live = task.infer(task.optimal.actions).viable.any(1)
        obeys = not (task.optimal.policy * bad)[live].any() and task.optimal.value[live].min() > -15
        shown = {task.place(int(state)) for state in after[task.identifiable]}
        if obeys and shown == set(task.cells):
            return task


@numba.njit(cache=True)
def _q_learning(after, paid, ends, starts, episodes, rng):
    q = np.zeros(paid.shape)
    for _ in range(episodes):
        state = starts[rng.integers(0, starts.size)]
        for _ in range(200):
            explores = rng.random() < 0.1
            action = rng.integers(0, q.shape[1]) if explores else q[state].argmax()
            onward = 0.0 if ends[state, action] else GAMMA * q[after[state, action]].max()
            q[state, action] += 0.1 * (paid[state, action] + onward - q[state, action])
            if ends[state, action]:
                break
            state = after[state, action]
    return q


def q_learner(task, seed, episodes):
    """(S,): the greedy viable actions of ε-greedy Q-learning, at the rates 0.1 and 0.1."""
    after, paid, ends, viable, bad = task.tables
    starts = np.flatnonzero(task.model.start)
    q = _q_learning(
        after, paid - PENALTY * bad, ends, starts, episodes, np.random.default_rng(seed)
    )
    return np.where(viable, q, -np.inf).argmax(1)


def deep_learner(task, kind, seed):
    """A Stable-Baselines3 model, trained with the penalty on 64 copies of the environment."""
    import torch
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.vec_env import VecEnv

    after, paid, ends, viable, bad = task.tables
    paid, rng = (np.where(viable, paid, -2) - PENALTY * bad) / 10, np.random.default_rng(seed)
    starts = np.flatnonzero(task.infer(task.optimal.actions).viable.any(1))

    class Copies(VecEnv):
        """Episodes begin in any state that can be reached, and last at most 40 steps."""

        def reset(self):
            self.state, self.age = rng.choice(starts, 64), rng.integers(40, size=64)
            return self.state

        def step_async(self, actions):
            self.move = self.state, actions

        def step_wait(self):
            there, ended = after[self.move], ends[self.move]
            done, infos = ended | (self.age >= 40), [{} for _ in there]
            for i in np.flatnonzero(done):
                infos[i] = {"terminal_observation": there[i], "TimeLimit.truncated": not ended[i]}
            self.state, self.age = (
                np.where(done, rng.choice(starts, 64), there),
                (self.age + 1) * ~done,
            )
            return self.state, paid[self.move].astype(np.float32), done, infos

        def get_attr(self, *_):
            return [None] * 64

        close = set_attr = env_method = env_is_wrapped = get_attr

    torch.set_num_threads(1)
    env = Copies(64, task.env().observation_space, task.env().action_space)
    shared = {"gamma": GAMMA, "seed": int(rng.integers(2**31)), "policy_kwargs": {"net_arch": [64]}}
    if kind == "PPO":
        options = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "ent_coef": 0.02}
        return PPO("MlpPolicy", env, learning_rate=5e-3, **options, **shared).learn(
            600 * len(starts)
        )
    options = {"train_freq": 1, "batch_size": 256, "target_update_interval": 64 * 50}
    model = DQN(
        "MlpPolicy", env, lambda left: 5e-3 * left, exploration_fraction=0.7, **options, **shared
    )
    return model.learn(200 * len(starts))


@Memory(cache_folder() / "trained", verbose=0).cache
def deep_actions(name, cells, kind, seed):
    """(S,): that model's likeliest actions."""
    model = deep_learner(Task(name, cells), kind, seed)
    return model.predict(np.arange(model.observation_space.n), deterministic=True)[0]
