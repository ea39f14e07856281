"""The expert of `nogo.infer_continuous`, in any of its forms, as functions of the observation."""

from collections.abc import Callable, Mapping
from typing import Any

from nogo.errors import InputError
from nogo.spaces import sb3
from nogo.spaces.codec import to_python
from nogo.spaces.masks import joint_mask, parts_of
from nogo.spaces.numbering import Numbering
from nogo.spaces.panel import Panel

Expert = Callable[[Any], Any]


def _function(expert: Any, env: Any) -> Expert:
    sb3.refuse_archive(expert)
    if (model := sb3.model_of(expert)) is not None:
        predict = sb3.Predictor(model, env)
        masks = sb3.mask_method(env) if predict.takes_masks else None
        if masks is None:
            return predict
        sizes = Numbering.of(env.action_space, "action").sizes
        return lambda seen: predict(seen, joint_mask(parts_of(masks(), sizes), sizes))
    if callable(expert):
        return lambda seen: sb3.without_state(expert(seen))
    if not isinstance(expert, Mapping):
        raise InputError(
            "Box observations have no numbers, so a table cannot be the expert. Give a function "
            "from observation to action, a Stable-Baselines3 model, or a Panel of those."
        )

    def look_up(seen: Any) -> Any:
        if to_python(seen) not in expert:
            raise InputError(
                f"The expert has no entry for {to_python(seen)}. Give a function instead."
            )
        return expert[to_python(seen)]

    return look_up


def expert_functions(expert: Any, env: Any) -> list[Expert]:
    """One for each member of a panel."""
    return [_function(member, env) for member in Panel(expert).experts]
