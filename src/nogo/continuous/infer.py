"""`nogo.infer_continuous`: check what the user gave, and run the rounds."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from nogo.continuous.collecting.deviations import Deviations
from nogo.continuous.result import ContinuousResult
from nogo.continuous.settings import Settings
from nogo.errors import InputError, number_in, require_extra, whole_number
from nogo.spaces.adapter import Adapter

BUDGET = 250_000  # about twice what the Point Maze needs
_LEAST_BUDGET = 1_000  # below it the first round has no episode to fit to
_HORIZON = 1_000  # as in Gymnasium's control tasks


def infer_continuous(
    env: Any,
    expert: Callable[[Any], Any],
    *,
    gamma: float,
    strategy: str = "pcse",
    budget: int | None = None,
    hold: int = 1,
    horizon: int | None = None,
    delta: float = 0.1,
    target_epsilon: float | None = None,
    seed: int = 0,
    callback: Callable[[ContinuousResult], object] | None = None,
) -> ContinuousResult:
    """Find the observations that an expert keeps out of at a loss. Nothing is certified here.

    Args:
        env: a Gymnasium environment with a Box observation and finite actions.
        expert: observation -> action.
        gamma: the discount for one step of ``env``.
        strategy: pcse, bear or random.
        budget: the environment steps; by default 250,000.
        hold: the steps for which each action, the expert's too, is kept.
        horizon: the most steps in an episode; by default the environment's limit, or 1,000.
        delta: the δ in the width.
        target_epsilon: stop early once the accuracy ε_k is at most this.
        seed: the same seed gives the same result.
        callback: called with the result so far after each round.
    """
    require_extra("continuous", "torch", "stable_baselines3")
    import torch

    from nogo.continuous.collecting.explorers import EXPLORERS
    from nogo.continuous.loop import rounds

    if not isinstance(getattr(env, "observation_space", None), gym.spaces.Box):
        raise InputError(
            "infer_continuous needs an environment with a Box observation. Use nogo.infer for "
            "finite ones, and gymnasium.wrappers.FlattenObservation for a Dict."
        )
    if not callable(expert):
        raise InputError("The expert must be a function from observation to action.")
    if strategy not in EXPLORERS:
        raise InputError(
            f"strategy is {strategy!r}; with Box observations choose pcse, bear or random."
        )
    if horizon is None:
        horizon = getattr(getattr(env, "spec", None), "max_episode_steps", None) or _HORIZON
    settings: Settings = {
        "gamma": number_in("gamma", gamma, 0, 1, "()"),
        "strategy": strategy,
        "budget": whole_number("budget", BUDGET if budget is None else budget, _LEAST_BUDGET),
        "hold": whole_number("hold", hold, 1),
        "horizon": whole_number("horizon", horizon, 1),
        "delta": number_in("delta", delta, 0, 1, "()"),
        "target_epsilon": target_epsilon and number_in("target_epsilon", target_epsilon, 0, np.inf),
        "seed": whole_number("seed", seed),
    }
    size = int(np.prod(env.observation_space.shape))
    deviations = Deviations(Adapter(env), size, expert, settings)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the networks are small, and one thread is repeatable
    try:
        for result in rounds(deviations, settings):
            if callback is not None:
                callback(result)
    finally:
        torch.set_num_threads(threads)
    return result
