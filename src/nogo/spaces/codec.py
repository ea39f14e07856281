"""Any observation as bytes and back, without pickle. Equal observations give equal bytes.

The *form* of a space is plain JSON: "number", "literal", an array's shape and type, a list for a
Tuple, or {"dict": forms}.
"""

import ast
import io
import math
from typing import Any

import numpy as np

_LENGTH = 4  # bytes, before a literal


def to_python(value: Any) -> Any:
    """``value``, with NumPy's numbers as Python's, and arrays and lists as tuples."""
    if isinstance(value, np.ndarray | np.generic):
        return to_python(value.tolist())
    if type(value) is dict:
        return {key: to_python(item) for key, item in value.items()}
    return tuple(map(to_python, value)) if type(value) in (tuple, list) else value


def form_of(space: Any) -> Any:
    """What is needed of a Gymnasium space to pack its elements."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return "number"
    if isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        return {"array": list(space.shape), "dtype": str(space.dtype)}
    if isinstance(space, spaces.Tuple):
        return [form_of(part) for part in space.spaces]
    if isinstance(space, spaces.Dict):
        return {"dict": [[key, form_of(part)] for key, part in space.spaces.items()]}
    return "literal"


def has_reals(form: Any) -> bool:
    """Whether some part is an array of real numbers."""
    if isinstance(form, str):
        return False
    if isinstance(form, list):
        return any(map(has_reals, form))
    if "dict" in form:
        return any(has_reals(part) for _, part in form["dict"])
    return bool(np.dtype(form["dtype"]).kind == "f")


def _array(item: Any, shape: list[int], dtype: str) -> bytes:
    given = np.asarray(item)
    cast = given.astype(dtype, copy=False)
    rounded = cast is not given and cast.dtype.kind != "f" and (cast != given).any()
    if rounded or given.size != math.prod(shape):
        raise ValueError
    return cast.tobytes()


def encode(form: Any, item: Any) -> bytes:
    """Raises a TypeError, ValueError or LookupError for an item of another form."""
    if form == "number":
        return _array(item, [], "int64")
    if form == "literal":
        text = repr(to_python(item)).encode()
        return len(text).to_bytes(_LENGTH) + text
    if isinstance(form, list):
        return b"".join(encode(*pair) for pair in zip(form, item, strict=True))
    if "dict" in form:
        return b"".join(encode(part, item[key]) for key, part in form["dict"])
    return _array(item, form["array"], form["dtype"])


def decode(form: Any, data: io.BytesIO) -> Any:
    """The reverse of `encode`."""
    if form == "number":
        return int(decode({"array": [], "dtype": "int64"}, data))
    if form == "literal":
        return ast.literal_eval(data.read(int.from_bytes(data.read(_LENGTH))).decode())
    if isinstance(form, list):
        return tuple(decode(part, data) for part in form)
    if "dict" in form:
        return {key: decode(part, data) for key, part in form["dict"]}
    size = math.prod(form["array"]) * np.dtype(form["dtype"]).itemsize
    return np.frombuffer(data.read(size), form["dtype"]).reshape(form["array"]).copy()
