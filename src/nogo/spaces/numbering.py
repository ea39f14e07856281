"""Number the elements of a finite Gymnasium space: C order, less each ``start``."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nogo.errors import InputError
from nogo.spaces.codec import to_python


class OutsideError(InputError):
    """An element is not in its space."""


def _describe(space: Any, role: str) -> tuple[Any, list[int], list[int]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return "number", [int(space.n)], [int(space.start)]
    if isinstance(space, spaces.MultiDiscrete):
        form = {"array": list(space.shape), "dtype": str(space.dtype)}
        return form, space.nvec.ravel().tolist(), space.start.ravel().tolist()
    if isinstance(space, spaces.Tuple):
        forms, sizes, starts = zip(*(_describe(part, role) for part in space.spaces), strict=True)
        return list(forms), [n for part in sizes for n in part], [n for p in starts for n in p]
    cure = "Make it Discrete in a wrapper."
    if isinstance(space, spaces.Box):
        cure = {
            "observation": "Use nogo.infer_continuous for Box observations.",
            "action": "Offer a finite set in a wrapper, or use nogo.infer_continuous.",
        }[role]
    raise InputError(
        f"The {role} space is {space}, not Discrete, MultiDiscrete or a Tuple of them. {cure}"
    )


def _flat(item: Any) -> Iterator[Any]:
    if isinstance(item, tuple | list):
        for part in item:
            yield from _flat(part)
    elif isinstance(item, np.ndarray):
        yield from item.ravel().tolist()
    else:
        yield item


def _build(form: Any, digits: Iterator[int]) -> Any:
    if form == "number":
        return next(digits)
    if isinstance(form, list):
        return tuple(_build(part, digits) for part in form)
    flat = [next(digits) for _ in range(math.prod(form["array"]))]
    return np.array(flat, form["dtype"]).reshape(form["array"])


@dataclass(frozen=True)
class Numbering:
    """Translates between a space's elements and 0 to size - 1. Its fields are plain JSON."""

    role: str
    form: Any
    sizes: list[int]
    starts: list[int]

    @classmethod
    def of(cls, space: Any, role: str) -> Self:
        """The numbering of an ``"observation"`` or ``"action"`` space."""
        return cls(role, *_describe(space, role))

    @classmethod
    def plain(cls, size: int, role: str) -> Self:
        """The numbering of Discrete(size)."""
        return cls(role, "number", [size], [0])

    @property
    def size(self) -> int:
        """How many elements there are."""
        return math.prod(self.sizes)

    @property
    def is_plain(self) -> bool:
        """Whether each element is its own number."""
        return bool(self.form == "number" and self.starts == [0])

    def index(self, element: Any) -> int:
        """The number of ``element``."""
        number = 0
        try:
            for item, size, start in zip(_flat(element), self.sizes, self.starts, strict=True):
                whole = isinstance(item, float | np.floating) and float(item).is_integer()
                digit = (int(item) if whole else operator.index(item)) - start
                if not 0 <= digit < size:
                    raise ValueError
                number = number * size + digit
        except (TypeError, ValueError):
            spans = (f"{a} to {a + n - 1}" for a, n in zip(self.starts, self.sizes, strict=True))
            raise OutsideError(
                f"{element!r} is not in the {self.role} space ({', '.join(spans)})."
            ) from None
        return number

    meet = find = find_value = index  # every state has its number already

    def value(self, index: int) -> Any:
        """The element in Python's own types."""
        return to_python(self.element(index))

    def name(self, index: int) -> str:
        """The element as text."""
        return repr(self.value(index))

    def element(self, index: int) -> Any:
        """The element with this number."""
        if self.form == "number":
            return int(index) + self.starts[0]
        digits = np.unravel_index(index, self.sizes)
        return _build(self.form, (int(d) + s for d, s in zip(digits, self.starts, strict=True)))
