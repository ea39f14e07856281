"""The factors of states: the named parts, such as a cell or a speed, that a rule may speak of."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nogo.mdp.arrays import Array, Ints
from nogo.spaces.codec import to_python
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.numbering import Numbering
from nogo.storage.records import Arrays, Data
from nogo.tabular.rules.place_values import is_number

STATE, STEP, ACTION = "state", "step", "action"  # the factors that nogo adds itself
MAX_COLUMNS = 128  # the first that vary are kept, since the search takes time for each
_SHOWN = 8  # a state with more factors is shown by its name alone


class Column(NamedTuple):
    """A factor with its distinct values. A factor whose values are tuples has one for each part.

    Numbers are sorted, and a rule may name a range of them.
    """

    name: str
    values: Sequence[Any]
    is_ordered: bool


def format_value(value: Any) -> str:
    """Return a factor's value as it reads in a sentence."""
    if isinstance(value, tuple):
        return f"({', '.join(map(format_value, value))})"
    if isinstance(value, float):  # a float32 of an observation has fewer digits than it shows
        short = np.float32(value) if float(np.float32(value)) == value else round(value, 12)
        return np.format_float_positional(short, trim="-")
    return str(value)


def _encode(name: str, values: Sequence[Any]) -> Iterator[tuple[Column, Ints]]:
    """Number the distinct values of a factor, or of each of its parts."""
    lengths = {len(value) if isinstance(value, tuple) else 0 for value in values}
    if len(lengths) == 1 and min(lengths) > 1:
        parts = list(zip(*values, strict=True))
        if all(is_number(value) for part in parts for value in set(part)):
            for part in parts:
                yield from _encode(name, part)
            return
    is_ordered = all(map(is_number, set(values)))
    labels = values if is_ordered else list(map(format_value, values))
    distinct, codes = np.unique(labels, return_inverse=True)
    yield Column(name, distinct.tolist(), is_ordered), codes


def _array_parts(name: str, arrays: Array) -> dict[str, Sequence[Any]]:
    """Return the entries that vary or, if they say it all, where the marks are that move about.

    A mark is a value that occurs once in every array, as in a one-hot vector or on a board.
    """
    table, shape = arrays.reshape(len(arrays), -1), arrays.shape[1:]
    values, counts = np.unique(table[0], return_counts=True)
    found = {value: table == value for value in values[counts == 1].tolist()}
    marks = {value: own.argmax(1) for value, own in found.items() if (own.sum(1) == 1).all()}
    if table.shape[1] > _SHOWN and len(set(zip(*marks.values(), strict=True))) == len(table):
        places = (
            (value, np.column_stack(np.unravel_index(at, shape))) for value, at in marks.items()
        )
        return {
            f"the position of {value} in {name}": to_python(at if shape[1:] else at[:, 0])
            for value, at in places
        }
    varying = np.flatnonzero((table != table[0]).any(0))[:MAX_COLUMNS]
    indices = (",".join(map(str, np.unravel_index(entry, shape))) for entry in varying)
    return {
        f"{name}[{at}]": table[:, entry].tolist()
        for at, entry in zip(indices, varying, strict=True)
    }


def parts_of(name: str, values: Sequence[Any]) -> dict[str, Sequence[Any]]:
    """Take the observations of several states apart: return each part's value in each state."""
    first, parts = values[0], dict[str, Sequence[Any]]()
    if isinstance(first, Mapping):
        for key in first:
            inner = str(key) if name == "observation" else f"{name}.{key}"
            parts |= parts_of(inner, [value.get(key) for value in values])
    elif isinstance(first, np.ndarray) and first.ndim:
        parts = _array_parts(name, np.array(values))
    elif all(isinstance(value, tuple) and len(value) == len(first) for value in values):
        for index, part in enumerate(zip(*values, strict=True)):
            parts |= parts_of(f"{name}[{index}]", part)
    else:
        parts[name] = list(map(to_python, values))
    return parts


@dataclass(frozen=True, eq=False)
class Factors:
    """A table of the states' factors.

    Attributes:
        columns: F of them.
        codes: (S, F), the position of each state's value among its column's; -1 if it is unknown.
        actions: a word for each action, where the environment has such words.
    """

    columns: list[Column]
    codes: Ints
    actions: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, n: int, states: Ints, values: Mapping[str, Sequence[Any]]) -> Self:
        """Tabulate the factors that vary, from each one's value in ``states``, of ``n`` in all."""
        encoded = (list(_encode(name, own)) for name, own in values.items() if len(own))
        varying = [own for own in encoded if any(len(column.values) > 1 for column, _ in own)]
        kept = [part for own in varying[:MAX_COLUMNS] for part in own]
        codes = np.full((n, len(kept)), -1, np.int32)
        for index, (_, own) in enumerate(kept):
            codes[states, index] = own
        return cls([column for column, _ in kept], codes)

    @classmethod
    def of_cells(cls, rows: int, columns: int) -> Self:
        """Return the one factor of a map."""
        codes = np.indices((rows, columns), np.int32).reshape(2, -1).T
        return cls([Column("cell", range(size), True) for size in (rows, columns)], codes)

    def with_column(self, column: Column, codes: Ints) -> Self:
        """Add a column."""
        table = np.column_stack([self.codes, codes.astype(np.int32)])
        return replace(self, columns=[*self.columns, column], codes=table)

    @cached_property
    def names(self) -> list[str]:
        """The names of the factors."""
        return list(dict.fromkeys(column.name for column in self.columns))

    def decode(self, codes: Mapping[int, int]) -> dict[str, Hashable]:
        """Return the factors' values, from the code in each of their columns."""
        parts = dict[str, list[Any]]()
        for index, code in codes.items():
            parts.setdefault(self.columns[index].name, []).append(self.columns[index].values[code])
        return {name: tuple(own) if own[1:] else own[0] for name, own in parts.items()}

    def of_state(self, state: int) -> dict[str, Hashable]:
        """Return a state's factors; none if they are unknown."""
        codes = self.codes[state].tolist()
        return {} if -1 in codes else self.decode(dict(enumerate(codes)))

    @cached_property
    def is_readable(self) -> bool:
        """Whether the factors say more of a state than its own name does."""
        unnamed = all(re.match(r"(observation|part)(\[|$)", name) for name in self.names)
        return not unnamed and len(self.names) <= _SHOWN

    def describe(self, state: int) -> str:
        """Return a state's factors as text, or "" if they do not help."""
        own = self.of_state(state) if self.is_readable else {}
        return ", ".join(f"{name} {format_value(value)}" for name, value in own.items())

    def state_name(self, observations: Numbering | DiscoveredStates, state: int) -> str:
        """Return a state's name, with its factors where those help."""
        name, factors = observations.name(state), self.describe(state)
        name = f"#{state}" if name.startswith("#") else name  # the rest only outlines an image
        if factors and self._tell_states_apart and not observations.is_plain:
            return f"({factors})"
        return f"{name} ({factors})" if factors else name

    @cached_property
    def _tell_states_apart(self) -> bool:
        known = self.codes[(self.codes >= 0).all(1)]
        return len(np.unique(known, axis=0)) == len(known)

    def action_name(self, actions: Numbering, action: int) -> str:
        """Return an action's name, with its word if it has one."""
        return actions.name(action) + (f" ({self.actions[action]})" if self.actions else "")

    def values(self) -> tuple[Ints, dict[str, list[Hashable]]]:
        """Reverse `of`: return the states whose factors are known, and their values."""
        states = np.flatnonzero((self.codes >= 0).all(1))
        rows = list(map(self.of_state, states.tolist()))
        return states, {name: [row[name] for row in rows] for name in self.names}

    def serialise(self) -> tuple[Data, Arrays]:
        """Return JSON data and arrays."""
        columns = [column._replace(values=list(column.values))._asdict() for column in self.columns]
        data = {"factors": {"columns": columns, "actions": self.actions}}
        return data, {"factors.codes": self.codes}

    @classmethod
    def deserialise(cls, data: Data, arrays: Arrays) -> Self:
        """Reverse `serialise`."""
        columns = [Column(**column) for column in data["factors"]["columns"]]
        return cls(columns, arrays["factors.codes"], data["factors"]["actions"])
