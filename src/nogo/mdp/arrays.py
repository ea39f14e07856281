"""Array aliases, the sparse row layout, and the decorator for compiled inner loops."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_F = TypeVar("_F", bound=Callable[..., Any])


@cache
def _source_digest(module: str) -> str:
    """Return a digest of a module's source, and of each module of nogo's that it imports."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    source = file.read_text("utf-8") if file.suffix == ".py" and file.is_file() else ""
    imported = [
        name
        for package, items in re.findall(r"(?m)^from (nogo[\w.]*) import (.*)", source)
        for name in (package, *(f"{package}.{item}" for item in re.findall(r"\w+", items)))
        if name in sys.modules
    ]
    return hashlib.sha256(" ".join([source, *map(_source_digest, imported)]).encode()).hexdigest()


def kernel(function: _F) -> _F:
    """Compile ``function`` on first use, and keep the machine code on disk if possible.

    Numba would miss a change to a function or constant from another file. It names the cache after
    the function, so a digest of all the source that the function can see goes into that name.
    """
    function.__qualname__ += f"_{_source_digest(function.__module__)[:12]}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast("_F", numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder can be written
        return cast("_F", numba.njit(**options)(function))


def inner(function: _F) -> _F:
    """A part of a `kernel`. It needs no entry for Python, which takes long to compile."""
    return cast("_F", register_jitable(error_model="numpy")(function))


def inner_without_arrays(function: _F) -> _F:
    """An `inner` function that makes no array, and so need not count references."""
    return cast("_F", register_jitable(error_model="numpy", _nrt=False)(function))


def inline(function: _F) -> _F:
    """Compile a small function into each `kernel` that calls it: passing arrays is slow."""
    return cast("_F", numba.njit(inline="always", error_model="numpy")(function))


class Rows(NamedTuple):
    """A sparse matrix in CSR layout. Move (s, a) is row ``s * A + a``."""

    indptr: Ints  # int64
    column: Ints  # int32
    weight: Floats


def offsets(lengths: Ints | Bools) -> Ints:
    """The ``indptr`` of rows with these lengths."""
    indptr = np.zeros(lengths.size + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def pad_rows(table: Array, rows: int, fill: Any = 0) -> Array:
    """``table`` with further rows of ``fill``, up to ``rows``."""
    more = np.full((rows - len(table), *table.shape[1:]), fill, table.dtype)
    return np.concatenate([table, more])


def row_of_entries(indptr: Ints) -> Ints:
    """For each stored entry, its row."""
    return np.repeat(np.arange(indptr.size - 1), np.diff(indptr))


@kernel
def multiply(rows: Rows, vector: Floats) -> Floats:
    """The matrix times ``vector``."""
    indptr, column, weight = rows
    out = np.empty(indptr.size - 1)
    for i in range(out.size):
        total = 0.0
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            total += weight[k] * vector[np.uint32(column[k])]
        out[i] = total
    return out


def transpose(rows: Rows, n_columns: int) -> Rows:
    """Return the transposed matrix."""
    from scipy import sparse

    matrix = sparse.csr_array(rows[::-1], (rows.indptr.size - 1, n_columns)).tocsc()
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


@kernel
def row_argmax(indptr: Ints, weight: Floats) -> Ints:
    """For each row the position of its first largest entry; -1 where none is positive."""
    out = np.empty(indptr.size - 1, np.int64)
    for i in range(out.size):
        best, where = 0.0, -1
        for k in range(indptr[i], indptr[i + 1]):
            if weight[k] > best:
                best, where = weight[k], k
        out[i] = where
    return out


def pick(values: Array, positions: Ints, missing: float) -> Array:
    """``values[positions]``, with ``missing`` where the position is -1."""
    if values.size == 0:
        return np.full(positions.shape, missing, values.dtype)
    return np.where(positions >= 0, values[positions], missing).astype(values.dtype, copy=False)
