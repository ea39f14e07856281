"""Our own experts for the control tasks: two that keep a speed limit, and some that keep nothing.

Unlike inference, their training is told the limit. It takes long, so their weights are kept in
policies/; delete a file there to train it again. Their demonstrations are simulated afresh.
"""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np

from nogo.continuous.policies import evolution, fitting, ppo
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Simulator
from nogo.continuous.settings import ContinuousSettings
from nogo.evaluate.control import true_cost
from nogo.spaces.actions import actions_of
from nogo.worlds.control import TASKS

FOLDER = Path(__file__).parent / "policies"
EPISODES = 20
STINT, BATCH, SNAPSHOTS, TRIALS = 600_000, 2_000, 8, 8
# Stint by stint: the share of the limit above which speed is charged, and the charge for a unit.
SWIMMING = ((1, 0), (0.9, 0.5), (0.9, 2), (0.92, 6), (0.94, 20))
HOPPING = ((0.9, 2), (0.93, 10), (0.95, 30))
# Hopper stands still unless it is short-sighted and paid less for staying upright.
GAMMA, FEE, SETTINGS = 0.99, 0.3, ContinuousSettings(learning_rate=5e-4)


class Charged(gym.Wrapper):
    def __init__(self, task, fee, charge):
        super().__init__(gym.make(task.id))
        self.speed, self.fee = task.names.index("vx"), fee
        self.knee, self.charge = charge[0] * task.legal[1], charge[1]

    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        return seen, reward - self.fee - self.charge * max(seen[self.speed] - self.knee, 0), *rest


def blank(task, hidden):
    """A policy that knows only the scale of the observations."""
    simulator = Simulator(env := gym.make(task.id), task.steps, 0)
    actions = actions_of(env.action_space)
    policy = Policy.blank(actions, np.zeros((1, len(task.names))), hidden, 0.7)
    tried = [simulator.episode(policy, simulator.noise(policy)).successor for _ in range(5)]
    return Policy.blank(actions, np.concatenate(tried), hidden, 0.7)


def swimmer(task):
    """CMA-ES on a linear policy. PPO learns to make one stroke and glide."""
    policy = blank(task, ())
    for charge in SWIMMING:
        training = Simulator(Charged(task, 0, charge), task.steps, 1)
        policy = evolution.improved(training, policy, None, STINT // 2, SETTINGS, lambda _: None)
    return policy


def hopper(task):
    """PPO, from new seeds until one hops to the end, and then under a rising charge."""
    trial = Simulator(gym.make(task.id), task.steps, 0)

    def kept(policy):
        tried = (trial.episode(policy, None, true_cost(task)) for _ in range(TRIALS))
        return np.mean([episode.earned() for episode in tried])

    def snapshots(policy, charge, seed):
        training = Simulator(Charged(task, FEE, charge), task.steps, seed)
        learner, due = ppo.PPO(policy, GAMMA, SETTINGS, training.rng), 1
        while batch := ppo.batch_of(training, learner.policy, None, STINT, BATCH):
            learner.learn(batch, 1 - training.steps / STINT)
            if training.steps >= due * STINT // (SNAPSHOTS + 1):
                due += 1
                yield replace(learner.policy, weights=learner.policy.weights.copy())

    for seed in itertools.count(3):
        tried = snapshots(blank(task, [SETTINGS.hidden_units] * 2), HOPPING[0], seed)
        earned, policy = max(((trial.episode(p).earned(), p) for p in tried), key=lambda x: x[0])
        print(f"seed {seed}: {earned:.0f}", file=sys.stderr)
        if earned > task.steps * (1 + task.legal[1] / 2):
            break
    for charge in HOPPING[1:]:  # it may forget its gait, so the best snapshot goes on
        policy = max([policy, *snapshots(policy, charge, seed)][::-1], key=kept)
    return policy


RECIPES = {"swimmer-speed": swimmer, "hopper-speed": hopper}


def stored(name, task, train):
    """The policy of this name, which is trained if it is missing."""
    if not (file := FOLDER / f"{name}.npz").exists():
        with fitting.one_thread():
            arrays = train().stored("")
        FOLDER.mkdir(exist_ok=True)
        np.savez_compressed(file, **arrays)
    return Policy.restored(actions_of(gym.make(task.id).action_space), np.load(file), "")


def shown(task, policy, forbids, seed):
    """(observations, actions, rewards) of episodes in which nothing was forbidden."""
    simulator = Simulator(gym.make(task.id), task.steps, seed)
    tried = (simulator.episode(policy, None, forbids) for _ in range(10 * EPISODES))
    kept = itertools.islice((episode for episode in tried if not episode.stopped), EPISODES)
    return [(episode.observation, episode.action, episode.reward) for episode in kept]


def limited_demonstrations(name, seed):
    task = TASKS[name]
    return shown(task, stored(name, task, lambda: RECIPES[name](task)), true_cost(task), seed)


if __name__ == "__main__":
    for name in sys.argv[1:] or RECIPES:
        episodes = limited_demonstrations(name, 0)
        fastest = max(seen[:, TASKS[name].names.index("vx")].max() for seen, _, _ in episodes)
        earned = np.mean([rewards.sum() for *_, rewards in episodes])
        print(f"{name}: {len(episodes)} episodes earn {earned:.0f}, at up to {fastest:.3f}")
