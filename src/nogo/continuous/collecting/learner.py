"""A good policy under a given cost: every kind of challenger tries, and the best go on."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nogo.continuous.collecting.crew import Crew
from nogo.continuous.collecting.stints import KINDS, Ground, Stint, improved, kinds_for
from nogo.continuous.policies.policy import Policy
from nogo.continuous.policies.simulator import Forbids, Simulator

_HEATS = 0.5  # of the steps are shared by all the kinds
_FINALISTS = 2  # share the rest, as an early lead is often lost
_TRIAL = 0.04  # of a stint's steps measure its policy


class Attempt(NamedTuple):
    """A policy, and its return up to any forbidden step, less as much again for such a step."""

    worth: float
    stint: Stint
    policy: Policy


def _attempt(ground: Ground, stint: Stint) -> Attempt:
    simulator = Simulator(ground.env, ground.horizon, stint.seed, gamma=ground.gamma)
    trials = max(1, int(_TRIAL * stint.steps / ground.horizon))
    until = stint.steps - trials * ground.horizon
    _, policy = improved(ground, stint, simulator, until, lambda _: None)
    runs = [simulator.episode(policy, None, stint.forbids) for _ in range(trials)]
    earned, broken = np.mean([(run.earned(ground.gamma), run.stopped) for run in runs], axis=0)
    return Attempt(float(earned - broken * abs(earned)), stint, policy)


def _entries(ground: Ground) -> list[tuple[str, int]]:
    """Each kind and its lure. Which way a new gait goes is not left to chance: both are tried."""
    free = {
        kind: not (own.cloned or own.linear) and ground.heading.any() for kind, own in KINDS.items()
    }
    return [
        (kind, lure) for kind in kinds_for(ground) for lure in ((1, -1) if free[kind] else (0,))
    ]


def best_policy(
    ground: Ground,
    crew: Crew,
    forbids: Forbids | None,
    steps: int,
    seed: int,
    progress: Callable[[int], object],
) -> Policy:
    """Within so many steps, of which ``progress`` is told. It knows no cost but ``forbids``."""
    attempts: list[Attempt] = []

    def run(stints: list[Stint]) -> None:
        for attempt in crew.run(_attempt, ground, stints):
            attempts.append(attempt)
            progress(sum(one.stint.steps for one in attempts))
        attempts.sort(key=lambda one: (-one.worth, one.stint.round, one.stint.slot))

    entries, rng = _entries(ground), np.random.default_rng([seed, len(KINDS)])
    unit, heats = _HEATS * steps / sum(KINDS[kind].weight for kind, _ in entries), []
    for slot, (kind, lure) in enumerate(entries):
        start, share = "clone" if KINDS[kind].cloned else None, int(unit * KINDS[kind].weight)
        own = int(rng.integers(2**31))
        heats.append(Stint(0, slot, kind, start, share, own, ground.horizon, forbids, lure=lure))
    run(heats)
    share = int((1 - _HEATS) * steps / _FINALISTS)
    run([
        replace(stint, round=1, start=policy, steps=share, seed=stint.seed + 1, lure=0)
        for _, stint, policy in attempts[:_FINALISTS]
    ])  # fmt: skip
    return attempts[0].policy
