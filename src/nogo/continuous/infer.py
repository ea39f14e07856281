"""`nogo.infer_continuous`: check what the user gave, and run the rounds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nogo.continuous import replay, resuming
from nogo.continuous.coordinates import Coordinates, Features, observation_size
from nogo.continuous.episodes import whole
from nogo.continuous.on_call.deviations import Deviations
from nogo.continuous.on_call.experts import expert_functions
from nogo.continuous.result import ContinuousResult
from nogo.continuous.settings import AskedOnCall, ContinuousSettings, asked_for
from nogo.errors import InputError, number_in, require_extra, whole_number
from nogo.identity import origin_of
from nogo.spaces.actions import actions_of
from nogo.spaces.adapter import Adapter
from nogo.spaces.drift import refuse_drift
from nogo.spaces.mujoco import coordinate_names
from nogo.storage.files import PathLike
from nogo.storage.metadata import Metadata
from nogo.storage.resuming import earlier_result

BUDGET = 250_000  # about twice what the Point Maze needs
_LEAST_BUDGET = 1_000  # below it the first round has no episode to fit to
_PROBED = 20  # steps of an episode that is repeated, to see whether a wrapper drifts
_HORIZON = 1_000  # as in Gymnasium's control tasks


def infer_continuous(
    env: Any,
    expert: Any,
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
    names: Sequence[str] | None = None,
    features: Features | None = None,
    coordinates: Sequence[str] | None = None,
    settings: ContinuousSettings | dict[str, float] | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
) -> ContinuousResult:
    """Find the observations that an expert keeps out of at a loss. Nothing is certified here.

    Args:
        env: a Gymnasium environment with a Box observation, and finite or Box actions.
        expert: observation -> action; a Stable-Baselines3 model; or a `Panel` of those.
        gamma: the discount for one step of ``env``.
        strategy: pcse, bear or random.
        budget: the environment steps; by default 250,000.
        hold: the steps for which each action, the expert's too, is kept.
        horizon: the most steps in an episode; by default the environment's limit, or 1,000.
        delta: the δ in the width.
        target_epsilon: stop early once the accuracy ε_k is at most this.
        seed: the same seed gives the same result.
        callback: called with the result so far after each round.
        names: for the observation's numbers, and perhaps a Box action's after them.
        features: name -> function of an observation: further quantities that a rule may limit.
        coordinates: the names of those that a rule may use; by default all but clocks.
        settings: the method's tuned numbers, or a dict of those to change.
        out: a folder for the checkpoints and the result.
        resume: go on from what ``out`` holds.
        force: replace what it holds.

    Returns:
        The rules, with their evidence.

    Raises:
        InputError: the environment, the expert or a setting cannot be used.

    >>> env = gym.make("CartPole-v1")
    >>> infer_continuous(env, lambda seen: int(seen[2] > 0), gamma=0.9, budget=1000).steps
    1000
    """
    require_extra("continuous", "torch")
    from nogo.continuous.on_call.explorers import EXPLORERS
    from nogo.continuous.on_call.rounds import Rounds
    from nogo.continuous.policies.fitting import one_thread

    size = observation_size(env, "infer_continuous", "nogo.infer")
    if strategy not in EXPLORERS:
        raise InputError(
            f"strategy is {strategy!r}; with Box observations choose pcse, bear or random."
        )
    if horizon is None:
        horizon = getattr(getattr(env, "spec", None), "max_episode_steps", None) or _HORIZON
    tuned = ContinuousSettings.of(settings)
    asked: AskedOnCall = {
        "gamma": number_in("gamma", gamma, 0, 1, "()"),
        "strategy": strategy,
        "budget": whole_number("budget", BUDGET if budget is None else budget, _LEAST_BUDGET),
        "hold": whole_number("hold", hold, 1),
        "horizon": whole_number("horizon", horizon, 1),
        "delta": number_in("delta", delta, 0, 1, "()"),
        "target_epsilon": target_epsilon and number_in("target_epsilon", target_epsilon, 0, np.inf),
        **asked_for(seed, coordinates, tuned),
    }
    adapter, actions = Adapter(env), actions_of(env.action_space)
    axes = Coordinates.of(size, actions, names, features, coordinate_names(env))
    deviations = Deviations(adapter, size, actions, expert_functions(expert, env), asked, tuned)
    probe = replay.probing_actions(actions, min(asked["horizon"], _PROBED))
    refuse_drift(env, partial(replay.replay, env, actions, asked["seed"], probe))
    about = Metadata(getattr(getattr(env, "spec", None), "id", None), origin=origin_of(env))
    fixed = {k: v for k, v in asked.items() if k in ("gamma", "hold", "horizon", "seed")}
    fixed |= {"spaces": [size, actions.size]}
    rounds = Rounds(deviations, axes, axes.numbers(coordinates), about, fixed)
    with earlier_result(ContinuousResult, out, resume=resume, force=force) as earlier, one_thread():
        if earlier is not None:
            deviations.restore(*resuming.progress_of(earlier, fixed, out))
            first = deviations.episodes[0]
            probed = first.action, whole(first), first.reward
            resuming.check_environment(env, actions, earlier, probed, out)
            if deviations.has_another_expert():
                raise InputError(f"{out} was run with another expert. Resume with the same one.")
            rounds.history = earlier.history
            asked["budget"] = earlier.settings["budget"] if budget is None else asked["budget"]
        return resuming.run_to_end(rounds.run(), out, callback)
