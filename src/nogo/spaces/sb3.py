"""Ask a Stable-Baselines3 model for its likeliest action, as it was asked in training."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from nogo.errors import InputError
from nogo.mdp.arrays import Bools
from nogo.spaces.autoreset import layers
from nogo.spaces.numbering import Numbering

_AS_FUNCTION = "Give a function from the observation to the action that you mean"
_HAS_MEMORY = (
    "The expert is recurrent: its action depends on its memory of the episode, and not on the "
    "state alone. Train a policy without memory, on observations that hold the whole state."
)


def refuse_archive(expert: object) -> None:
    """A saved Stable-Baselines3 model is a pickle, which can run any code."""
    if isinstance(expert, str | os.PathLike) and os.fspath(expert).lower().endswith(".zip"):
        raise InputError(
            f"{expert} holds a pickle, which nogo does not load. If you trust it, load it "
            "yourself, with the class that trained it:\n"
            f"    from stable_baselines3 import PPO\n    model = PPO.load({os.fspath(expert)!r})\n"
            "Pass model as the expert, or put the lines in FILE.py and give --expert FILE.py:model."
        )


def model_of(expert: Any) -> Any:
    """The model or policy that ``expert`` is, or whose ``predict`` it is; otherwise None."""
    expert = expert.func if isinstance(expert, partial) and not expert.args else expert
    is_predict = getattr(expert, "__name__", "") == "predict"
    model = getattr(expert, "__self__", None) if is_predict else expert
    return model if hasattr(model, "predict") and hasattr(model, "observation_space") else None


def takes_masks(model: Any) -> bool:
    """Whether it is like MaskablePPO."""
    return model is not None and "action_masks" in inspect.signature(model.predict).parameters


def mask_method(env: Any) -> Callable[[], Any] | None:
    """The method through which an environment gives MaskablePPO its masks, if it has one."""
    return next((one.action_masks for one in layers(env) if hasattr(one, "action_masks")), None)


def without_state(answer: Any) -> Any:
    """The action in what ``predict`` answers. Any other answer is left as it is."""
    if not (isinstance(answer, tuple) and len(answer) == 2):
        return answer
    if isinstance(answer[1], tuple) and all(np.ndim(part) > 2 for part in answer[1]):
        raise InputError(_HAS_MEMORY)  # an LSTM's states have axes for layers, batch and units
    return answer[0] if answer[1] is None else answer


def _layout(space: Any) -> Any:
    """What a network must share with a space. A model may have put an image's channels first."""
    if isinstance(space, spaces.Dict):
        return {key: _layout(part) for key, part in space.spaces.items()}
    return np.ravel(
        getattr(space, "nvec", getattr(space, "n", -np.prod(space.shape or 0)))
    ).tolist()


def _check(model: Any, env: Any) -> None:
    if hasattr(getattr(model, "policy", model), "lstm_actor"):
        raise InputError(_HAS_MEMORY)
    for role in ("observation", "action"):
        ours = getattr(env, f"{role}_space")
        if _layout(theirs := getattr(model, f"{role}_space", ours)) != _layout(ours):
            raise InputError(
                f"The model's {role} space is {theirs}, and the environment's is {ours}. Give the "
                "environment with the wrappers that the model was trained under."
            )
    if np.any(start := getattr(env.action_space, "start", 0)):
        raise InputError(
            f"The actions have start={start}, which a Stable-Baselines3 model ignores: its answers "
            f"count from 0, and may be actions or their numbers. {_AS_FUNCTION}, such as "
            f"lambda obs: model.predict(obs, deterministic=True)[0] + {start}."
        )


def _lost_its_normaliser(model: Any) -> bool:
    """Whether a model was trained under VecNormalize, by the observations saved with it."""
    raw, last = getattr(model, "_last_original_obs", None), getattr(model, "_last_obs", None)
    if raw is None or not isinstance(model.observation_space, spaces.Box | spaces.Dict):
        return False
    if not hasattr(model, "replay_buffer"):
        return True  # an on-policy model keeps a raw observation only then
    space = model.observation_space
    if last is None or not isinstance(space, spaces.Box):
        return False
    return raw[0] in space and last[0] not in space


class Predictor:
    """A model as a function of the observation and, if it takes masks, the viable actions."""

    def __init__(self, model: Any, env: Any) -> None:
        _check(model, env)
        self._model, self.takes_masks = model, takes_masks(model)
        self._sizes = Numbering.of(env.action_space, "action").sizes if self.takes_masks else []
        self._normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
        statistics = getattr(self._normaliser, "obs_rms", None)
        is_fresh = getattr(statistics, "count", 1) < 1 and getattr(model, "num_timesteps", 0) > 0
        if is_fresh or (self._normaliser is None and _lost_its_normaliser(model)):
            raise InputError(
                "The model was trained under VecNormalize, whose statistics are saved apart from "
                "it and were not loaded. Load both, as in PPO.load(file, env=VecNormalize.load("
                "statistics, venv)). If only the rewards were normalised, give the function "
                "lambda obs: model.predict(obs, deterministic=True)[0]."
            )

    def __call__(self, observation: Any, viable: Bools | None = None) -> Any:
        """The likeliest action."""
        if self._normaliser is not None:
            observation = self._normaliser.normalize_obs(observation)
        options = {}
        if self.takes_masks and viable is not None:
            # It takes one mask for each part of a MultiDiscrete action, end to end.
            joint = viable.reshape(self._sizes)
            parts = (
                np.moveaxis(joint, i, 0).reshape(n, -1).any(1) for i, n in enumerate(self._sizes)
            )
            options["action_masks"] = np.concatenate(list(parts))
        return without_state(self._model.predict(observation, deterministic=True, **options))
