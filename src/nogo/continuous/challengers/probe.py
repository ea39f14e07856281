"""Try the environment once: how fast it is, and whether it can be copied to other processes."""

import time
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle
import numpy as np

from nogo.continuous.challengers.training import Task
from nogo.continuous.episodes import whole
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Rollout, Simulator
from nogo.mdp.arrays import Array
from nogo.spaces.drift import refuse_drift

_PROBED = 200  # steps at most, in which a copy must do as the original does


def _same(one: Rollout, other: Rollout) -> bool:
    return np.array_equal(whole(one), whole(other)) and np.array_equal(one.reward, other.reward)


@dataclass(frozen=True)
class Probe:
    """What a random episode showed.

    Attributes:
        workers: the processes; 1 means this one, on the user's own environment.
        alone: why there is only one, if more were asked for.
        pace: the seconds that a step takes.
        charges: whether every step seems to cost reward.
        steps: the most that finding this out takes.
        episode: the one that was tried, by which a resumed run knows its environment.
    """

    workers: int
    alone: str | None
    pace: float
    charges: bool
    steps: int
    episode: Rollout

    @classmethod
    def of(cls, task: Task, workers: int) -> Self:
        """Try a random episode. A copy must repeat it, as some are rebuilt from their arguments."""
        env, horizon, seed = task.env, task.horizon, task.seed
        policy = Policy.blank(task.actions, task.demonstrations[0].observation, (), 1.0)
        policy.outputs(policy.centre)  # compiled before the clock starts

        def probe(one: Any) -> Rollout:
            simulator = Simulator(one, min(horizon, _PROBED), seed)
            return simulator.episode(policy, simulator.noise(policy))

        first, began = probe(env), time.perf_counter()  # the first may have had to start things
        again = probe(env)
        pace, alone = (time.perf_counter() - began) / len(again), None
        tried = [first, again]

        def replay() -> tuple[Array, Array]:
            tried.append(probe(env))
            return whole(tried[-1]), tried[-1].reward

        if not _same(first, again):
            refuse_drift(env, replay)
        if workers > 1:
            try:
                copied = probe(cloudpickle.loads(cloudpickle.dumps(env)))
                # With randomness of its own, the original does not repeat itself either.
                if _same(first, again) and not _same(first, copied):
                    alone = "a copy of the environment does not repeat it from the same seed"
            except Exception as error:  # a user's class may refuse in any way
                alone = f"the environment cannot be copied ({type(error).__name__}: {error})"
        steps, charges = (len(tried) + 1) * min(horizon, _PROBED), (first.reward[:-1] < 0).all()
        return cls(1 if alone else workers, alone, pace, bool(charges), steps, first)
