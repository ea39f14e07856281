"""The values that a user's ``places`` returns, as keys and as JSON."""

import ast
import math
from collections.abc import Hashable
from typing import Any

from nogo.errors import InputError
from nogo.spaces.codec import to_python
from nogo.storage.records import Arrays, Data
from nogo.tabular.rules.places import Places


def as_hashable(value: Any, observation: Any, function: str = "places") -> Hashable:
    """``value``, with NumPy's numbers as Python's, and arrays and lists as tuples."""
    try:
        hash(own := to_python(value))
    except TypeError:
        raise InputError(
            f"For observation {observation!r}, {function} returned {value!r}. Make it return a "
            "number, a name or a tuple."
        ) from None
    return own


def is_number(value: Any) -> bool:
    """Whether a value is one of Python's own finite numbers."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def as_json(value: Hashable) -> Hashable:
    """Return numbers, text and tuples of them as they are, and any other value as its repr."""
    if isinstance(value, tuple):
        return tuple(map(as_json, value))
    is_plain = value is None or isinstance(value, str) or is_number(value)
    return value if is_plain else repr(value)


def parse_literal(text: str) -> Hashable:
    """The value that ``text`` spells, or else the text."""
    try:
        return to_python(ast.literal_eval(text))
    except (ValueError, SyntaxError):
        return text


def serialise_places(places: Places | None) -> tuple[Data, Arrays]:
    """Numbers, text and tuples of them come back as they were; any other value as its repr."""
    if places is None:
        return {}, {}
    texts = [repr(tuple(v) if isinstance(v, tuple) else v) for v in places.values]
    return {"places": texts}, {"places.of_state": places.of_state}


def deserialise_places(data: Data, arrays: Arrays) -> Places | None:
    """The reverse of `serialise_places`."""
    if "places" not in data:
        return None
    return Places(list(map(parse_literal, data["places"])), arrays["places.of_state"])
