"""Turn dataclasses and named tuples into JSON data and arrays, and back.

A field is stored under its own name, so renaming one needs a step in `nogo.storage.migrations`.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

Data = dict[str, Any]
Arrays = dict[str, NDArray[Any]]
_T = TypeVar("_T")


def attributes(item: object, names: str) -> Data:
    """Return the attributes whose names are listed, with spaces between them."""
    return {name: getattr(item, name) for name in names.split()}


def to_json(value: Any) -> Any:
    """Return plain JSON data, in which NumPy's numbers are Python's."""
    return msgspec.to_builtins(value, enc_hook=lambda number: number.item())


def serialise(item: object, *skip: str, prefix: str = "") -> tuple[Data, Arrays]:
    """Return the fields of ``item`` as JSON data and as arrays, whose names get the ``prefix``."""
    names = [name for name in inspect.signature(type(item)).parameters if name not in skip]
    values = {name: getattr(item, name) for name in names}
    data = {k: to_json(v) for k, v in values.items() if not isinstance(v, np.ndarray)}
    return data, {prefix + k: v for k, v in values.items() if k not in data}


def merge(*parts: tuple[Data, Arrays]) -> tuple[Data, Arrays]:
    """Return the JSON data and the arrays of several parts as one."""
    data, arrays = ({k: v for part in parts for k, v in part[i].items()} for i in (0, 1))
    return data, arrays


def deserialise(
    kind: Callable[..., _T], data: Data, arrays: Arrays, prefix: str = "", /, **given: Any
) -> _T:
    """Reverse `serialise`, and check each type. The fields that it skipped must be ``given``."""
    for name, field in inspect.signature(kind).parameters.items():
        if name not in given and prefix + name in arrays:
            given[name] = arrays[prefix + name]
        elif name not in given and name in data:
            given[name] = data[name] and msgspec.convert(data[name], field.annotation)
    return kind(**given)
