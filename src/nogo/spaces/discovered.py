"""Number states in the order of their discovery, where a space is too large or has no order."""

import ast
import io
import itertools
import reprlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Array, offsets
from nogo.spaces.codec import decode, encode, to_python
from nogo.spaces.numbering import OutsideError

_LONGEST_NAME = 80  # characters; an image would fill the page
_OUTLINE = reprlib.Repr()
_OUTLINE.maxlevel = 1
COARSER = "a function from the observation to the part that is the state, as --states (states=)"


def _abbreviate(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}…"


@dataclass(eq=False)
class DiscoveredStates:
    """Keeps the first observation of each state, which stands for it.

    Attributes:
        form: of the space, as in `nogo.spaces.codec`.
        is_coarse: whether states are the values of a user's function, and not the observations.
        state_of: that function. A stored result has none.
        keys: of the states, by number; ``numbers`` is the reverse.
        firsts: their observations, packed.
    """

    form: Any
    is_coarse: bool
    state_of: Callable[[Any], Hashable] | None = None
    numbers: dict[bytes, int] = field(default_factory=dict)
    keys: list[bytes] = field(default_factory=list)
    firsts: list[bytes] = field(default_factory=list)
    is_plain = False

    @property
    def size(self) -> int:
        """The states met so far. Tables have a row for the first before it is."""
        return max(len(self.keys), 1)

    def _encode(self, observation: Any) -> bytes:
        try:
            return encode(self.form, observation)
        except (TypeError, ValueError, LookupError, OverflowError):
            quoted = _abbreviate(repr(to_python(observation)))
            raise OutsideError(f"{quoted} is not in the observation space.") from None

    def key_of(self, observation: Any) -> bytes:
        """What tells an observation's state from the others."""
        if self.state_of is None:
            return self._encode(observation)
        return repr(to_python(self.state_of(observation))).encode()

    def add(self, key: bytes, first: bytes) -> int:
        """The number of a state, which is new unless its key is known."""
        if key not in self.numbers:
            self.numbers[key] = len(self.keys)
            self.keys.append(key)
            self.firsts.append(first)
        return self.numbers[key]

    def _check_newest(self) -> None:
        newest = len(self.keys) - 1
        size = len(self.keys) * len(self.firsts[newest])
        limits.check("Bytes of distinct observations", size, limits.MET_BYTES, f"Give {COARSER}.")
        try:
            self.value(newest)
        except (ValueError, SyntaxError):
            raise InputError(
                f"{_abbreviate(self.keys[newest].decode(errors='replace'))} cannot be kept as a "
                "state. Make states, and the observations, of numbers, text, arrays and tuples."
            ) from None
        if newest == 1 and self.key_of(self.element(0)) != self.keys[0]:
            raise InputError(
                "states gave two values for one observation. Make it read the observation alone, "
                "and put there what it needs of the environment."
            )

    def meet(self, observation: Any) -> int:
        """The number of an observation's state, which may be new."""
        if (number := self.numbers.get(key := self.key_of(observation))) is None:
            number = self.add(key, self._encode(observation) if self.is_coarse else key)
            self._check_newest()
        return number

    def find(self, observation: Any) -> int | None:
        """Return the number of an observation, or None if its state was never met."""
        if self.is_coarse and self.state_of is None:
            raise InputError(
                "This result tells states by a function, which is not stored. Give it again: "
                "result.with_states(function)."
            )
        return self.numbers.get(self.key_of(observation))

    def find_value(self, value: Any) -> int | None:
        """The number of the state with this `value`."""
        if self.is_coarse:
            return self.numbers.get(repr(to_python(value)).encode())
        return self.find(value)

    def element(self, index: int) -> Any:
        """The first observation of a state."""
        return decode(self.form, io.BytesIO(self.firsts[index]))

    def value(self, index: int) -> Any:
        """The state as its user knows it, in Python's own types."""
        if self.is_coarse:
            return ast.literal_eval(self.keys[index].decode())
        return to_python(self.element(index))

    def name(self, index: int) -> str:
        """Its value as a short text."""
        if len(text := repr(value := self.value(index))) <= _LONGEST_NAME:
            return text
        return f"#{index} {_abbreviate(_OUTLINE.repr(value))}"

    def with_state_function(self, state_of: Callable[[Any], Hashable] | None) -> Self:
        """Attach the function ``states`` again, if it agrees on all that was met."""
        if self.is_coarse != (state_of is not None):
            was = "a function" if self.is_coarse else "no function"
            raise InputError(f"The stored run had {was} as states. Give the same.")
        new = replace(self, state_of=state_of)
        for index, key in enumerate(self.keys if state_of else ()):
            if (now := new.key_of(self.element(index))) != key:
                raise InputError(
                    f"states gives {_abbreviate(now.decode())} for the stored run's state "
                    f"{self.name(index)}. Give the same function, or start a new run."
                )
        return new

    def merge(self, other: Self) -> tuple[Self, Array]:
        """A numbering that goes on with the states of ``other``, and the numbers of those."""
        both = type(self)(self.form, self.is_coarse, self.state_of or other.state_of)
        for key, first in zip(self.keys + other.keys, self.firsts + other.firsts, strict=True):
            both.add(key, first)
        return both, np.array([both.numbers[key] for key in other.keys], int)

    def serialise(self, size: int) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON data and arrays of the first ``size`` states."""
        parts = self.keys[:size] + (self.firsts[:size] if self.is_coarse else [])
        arrays = {
            "met.bytes": np.frombuffer(b"".join(parts), np.uint8),
            "met.indptr": offsets(np.array(list(map(len, parts)), int)),
        }
        return {"met": self.form, "coarse": self.is_coarse}, arrays

    @classmethod
    def deserialise(cls, data: dict[str, Any], arrays: dict[str, Array]) -> Self:
        """Reverse `serialise`."""
        self, whole = cls(data["met"], data["coarse"]), arrays["met.bytes"].tobytes()
        parts = [whole[a:b] for a, b in itertools.pairwise(arrays["met.indptr"].tolist())]
        size = len(parts) // 2 if self.is_coarse else len(parts)
        for key, first in zip(parts[:size], parts[len(parts) - size :], strict=True):
            self.add(key, first)
        return self
