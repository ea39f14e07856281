"""Run stints side by side, if the environment can be copied to other processes."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import cloudpickle
import numpy as np

from nogo.continuous.collecting.stints import Ground, Stint
from nogo.continuous.episodes import whole
from nogo.continuous.policies.policy import Policy
from nogo.continuous.policies.simulator import Rollout, Simulator
from nogo.mdp.arrays import Array
from nogo.processes import in_processes
from nogo.spaces.drift import refuse_drift

_T = TypeVar("_T")
_PROBED = 200  # steps at most, in which a copy must do as the original does


def _same(one: Rollout, other: Rollout) -> bool:
    return np.array_equal(whole(one), whole(other)) and np.array_equal(one.reward, other.reward)


@dataclass(frozen=True)
class Crew:
    """How stints can be run.

    Attributes:
        workers: the processes; 1 means this one, on the user's own environment.
        alone: why there is only one, if more were asked for.
        pace: the seconds that a step takes.
        charges: whether every step seems to cost reward.
        steps: the most that finding this out takes.
        probe: the episode that was tried, by which a resumed run knows its environment.
    """

    workers: int
    alone: str | None
    pace: float
    charges: bool
    steps: int
    probe: Rollout

    @classmethod
    def for_ground(cls, ground: Ground, workers: int, seed: int) -> Self:
        """Try a random episode. A copy must repeat it, as some are rebuilt from their arguments."""
        env, horizon = ground.env, ground.horizon
        policy = Policy.blank(ground.actions, ground.seen, (), 1.0)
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

    def run(
        self, job: Callable[[Ground, Stint], _T], ground: Ground, stints: Sequence[Stint]
    ) -> Iterator[_T]:
        """As they finish. Each depends on its own seed alone, whatever the workers."""
        if self.workers == 1:
            return (job(ground, stint) for stint in stints)
        return in_processes(job, [(ground, stint) for stint in stints], self.workers)
