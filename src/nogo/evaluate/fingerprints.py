"""Digests of what a comparison's names stand for, so that it never resumes with other things."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from nogo.identity import digest, origin_of
from nogo.processes import in_processes
from nogo.spaces.adapter import Adapter
from nogo.spaces.panel import Panel
from nogo.spaces.protocols import GridWorld
from nogo.worlds.grid_env import GridEnv
from nogo.worlds.problem import Problem

PROBED_STEPS = 2_000  # at random from one seed, which show what an environment's arguments do not


def _probe(make_env: Callable[[], Any]) -> str:
    (adapter := Adapter(env := make_env())).seed(0)
    rng, steps, over = np.random.default_rng(0), list[Any](), True
    while len(steps) < PROBED_STEPS:
        if over:
            observation, info = adapter.reset()
            steps.append(digest(observation))
        action = rng.choice(np.flatnonzero(adapter.viable(0, info)))
        observation, reward, terminated, truncated, info = adapter.step(adapter.choices[action])
        steps.append(digest([observation, float(reward), bool(terminated)]))
        over = terminated or truncated
    getattr(env, "close", lambda: None)()
    return digest(steps)


def _expert(expert: Any) -> Any:
    """A model by its weights, and anything else by its content or its code."""
    network = getattr(expert, "policy", expert)
    if hasattr(network, "state_dict"):
        return [weights.cpu().numpy() for weights in network.state_dict().values()]
    return np.ma.filled(expert, -1) if isinstance(expert, np.ndarray) else expert


def problem_fingerprint(problem: Problem, workers: int, *, is_simulated: bool) -> dict[str, str]:
    """Return a digest of each part of a problem, under the name that a message gives it.

    A simulated expert is known by the truth, since its ties may fall otherwise on another machine.
    """
    env = problem.make_env()
    try:
        if isinstance(inner := getattr(env, "unwrapped", env), GridWorld):
            _, grid, slip = inner.grid_map()
            parts: dict[str, Any] = {"map": [grid.to_json(), slip]}
        else:
            parts = dict(origin_of(env)["arguments"])
    finally:
        getattr(env, "close", lambda: None)()
    if type(env) is not GridEnv:
        # A simulator that fails or dies is left to the runs, which report it.
        with suppress(Exception):
            first, second = in_processes(_probe, [(problem.make_env,)] * 2, workers)
            parts |= {"environment": first} if first == second else {}  # else it is not seeded
    parts["truth"] = problem.truth and problem.truth.cost
    parts["settings"] = problem.gamma, problem.return_range, problem.options
    if not is_simulated:
        parts["expert"] = list(map(_expert, Panel(problem.expert).experts))
    return {name: digest(part) for name, part in parts.items()}


def strategy_fingerprint(strategy: Any) -> dict[str, str]:
    """Return digests of a strategy's code and of the plain values that it was made with."""
    values = {} if isinstance(strategy, type) else getattr(strategy, "__dict__", {})
    simple = {k: v for k, v in values.items() if k[0] != "_" and isinstance(v, int | float | str)}
    return {"code": digest(strategy)} | {f"setting {k}": digest(v) for k, v in simple.items()}
