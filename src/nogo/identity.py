"""Tell whether a result is of this environment, without storing a user's paths or objects."""

import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from operator import length_hint
from typing import Any, TypedDict

import numpy as np

_MAX_DEPTH = 6  # of the objects within an object that count: deeper ones may be a whole program
_DIGITS = 6  # of a real number that count, since processors differ in the last ones
_MAX_TABLE_STATES = 10_000  # a digest of so large a table takes about a second
_WRAPPERS = "set of wrappers for actions and observations"
_OF_DISPLAY = re.compile(r"width|height|camera_.*|default_camera_config")
_FOLDERS = re.compile(
    r"""(?<![\w.)\]/])(?:/(?:[^/\s"':,][^/"'\n:,]*/)+|[A-Za-z]:(?:[\\/]+[^\\/"'\n:,]+(?=[\\/]))*[\\/]+)"""
)


class Origin(TypedDict):
    """An environment's Gymnasium id, if any, and digests of its arguments, class and table."""

    id: str | None
    arguments: dict[str, str]


def strip_folders(text: str) -> str:
    """The text with each absolute path cut down to its last part.

    >>> strip_folders('File "/home/me/run.py", line 3'), strip_folders("maps/yard.txt")
    ('File "run.py", line 3', 'maps/yard.txt')
    """
    return _FOLDERS.sub("", text)


def _content(item: Any, depth: int) -> Any:
    """What makes ``item`` what it is, as JSON data that holds no address in memory."""
    inner = partial(_content, depth=depth - 1)
    if isinstance(item, np.generic):
        return _content(item.item(), depth)
    if isinstance(item, float):
        return f"{item:.{_DIGITS}g}"
    if isinstance(item, int):
        return str(int(item))
    if item is None or isinstance(item, str | bytes):
        return strip_folders(str(item))
    if isinstance(item, np.ndarray) and item.dtype != object:
        plain = item.astype(float).round(_DIGITS) + 0.0 if item.dtype.kind in "biuf" else item
        return [item.shape, hashlib.sha256(plain.tobytes()).hexdigest()]
    if depth <= 0:
        return type(item).__name__
    if isinstance(item, Mapping):
        return sorted(json.dumps([inner(key), inner(value)]) for key, value in item.items())
    if isinstance(item, list | tuple | np.ndarray):
        return list(map(inner, item))
    if isinstance(item, set | frozenset):
        return sorted(json.dumps(inner(member)) for member in item)
    if isinstance(item, partial):
        return inner([item.func, item.args, item.keywords])
    code = item if inspect.isroutine(item) or inspect.isclass(item) else type(item)
    source = getattr(code, "__qualname__", "")
    with suppress(OSError, TypeError):
        # nogo's own code changes with an upgrade, which must not stop a resume.
        source = source if str(code.__module__).startswith("nogo.") else inspect.getsource(code)
    return source


def digest(item: Any) -> str:
    """Return a digest of plain data by its content, or of other objects by their source code."""
    return hashlib.sha256(json.dumps(_content(item, _MAX_DEPTH)).encode()).hexdigest()[:12]


def arguments_of(env: Any) -> dict[str, Any]:
    """What an environment was made with, defaults included, but for how it is displayed."""
    inner, given = getattr(env, "unwrapped", env), {}
    if (spec := getattr(inner, "spec", None)) is None:
        return {}
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(type(inner)).parameters.values()
        given = {one.name: one.default for one in parameters if one.default is not one.empty}
    given |= getattr(spec, "kwargs", {})
    renders = getattr(inner, "mujoco_renderer", None) is not None
    return {
        name: value
        for name, value in given.items()
        if not (name.startswith("render_") or (renders and _OF_DISPLAY.fullmatch(name)))
    }


def origin_of(env: Any) -> Origin:
    """What can be told of an environment without stepping it."""
    from gymnasium import ActionWrapper, Env, ObservationWrapper, Wrapper

    inner, traits = getattr(env, "unwrapped", env), arguments_of(env)
    if isinstance(inner, Env) and not type(inner).__module__.startswith("nogo."):
        renumbering = []
        while isinstance(env, Wrapper):
            renumbering += [type(env).__name__] * isinstance(
                env, ActionWrapper | ObservationWrapper
            )
            env = env.env
        traits |= {"class": type(inner).__name__, _WRAPPERS: renumbering}
        if 0 < length_hint(table := getattr(inner, "P", None)) <= _MAX_TABLE_STATES:
            traits["table P"] = table
    arguments = {name: digest(value) for name, value in traits.items()}
    return {"id": getattr(getattr(inner, "spec", None), "id", None), "arguments": arguments}


def origin_difference(was: Origin | None, now: Origin | None) -> str | None:
    """How the first environment differs from the second, as far as both tell."""
    if was is None or now is None:
        return None
    if None not in (was["id"], now["id"]) and was["id"] != now["id"]:
        return f"the environment {was['id']}, not {now['id']}"
    changed = [
        name for name, old in was["arguments"].items() if now["arguments"].get(name, old) != old
    ]
    causes = " and ".join([name for name in changed if name != "table P"] or changed)
    return f"{was['id'] or 'an environment'} with another {causes}" if changed else None
