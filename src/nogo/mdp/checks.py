"""Turn the arrays that users give into checked sparse rows, without any S×S array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, Ints, Rows, kernel, row_of_entries
from nogo.mdp.horizon import by_pair

SUM_TOLERANCE = 1e-5  # lets three times 0.333333 pass as a distribution


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def as_float_array(name: str, values: Any) -> Floats:
    """``values`` as a dense float array."""
    try:
        return np.asarray(values.toarray() if _is_sparse(values) else values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The {name} must be a rectangular array of numbers.") from None


def refuse_moves(bad: Bools, problem: str) -> None:
    """Name the first move where the (S, A) array ``bad`` holds."""
    if bad.any():
        state, action = np.argwhere(bad)[0]
        raise InputError(f"State {state}, action {action}: {problem}")


def _stack_matrices(name: str, values: Any) -> Any:
    """A dense or sparse array. A list of S×S matrices has one for each action."""
    from scipy import sparse

    listed = values if isinstance(values, list | tuple) else ()
    shapes = [np.shape(part) for part in listed if hasattr(part, "shape")]
    has_sparse = any(map(_is_sparse, listed))
    if not (has_sparse or (shapes and len(shapes[0]) == 2 and shapes[0][0] == shapes[0][1])):
        return values if _is_sparse(values) else as_float_array(name, values)
    parts = [sparse.csr_array(part) for part in listed]
    n = parts[0].shape[1]
    if any(part.shape != (n, n) for part in parts):
        raise InputError(f"A list of {name} must hold one S×S matrix an action.")
    stack = sparse.vstack(parts, format="csr")
    by_state = stack[np.arange(n * len(parts)).reshape(-1, n).T.ravel()]
    if not has_sparse and len(parts) == n and (stack != by_state).nnz:
        raise InputError(
            f"The {name} are {n} matrices of {n}×{n}, which may be one a state or one an action. "
            "Give one (S, A, S) array: np.stack(matrices, 0) for the first, np.stack(matrices, 1) "
            "for the second."
        )
    return by_state


def transition_rows(transitions: Any) -> tuple[Rows, tuple[int, int]]:
    """CSR rows and (S, A), from any accepted layout."""
    from scipy import sparse

    transitions = _stack_matrices("transitions", transitions)
    shape = transitions.shape
    flat = len(shape) == 2 and shape[1] > 0 and shape[0] % shape[1] == 0
    if 0 in shape or not (flat or (len(shape) == 3 and shape[0] == shape[2])):
        raise InputError(f"The transitions have shape {shape}; give (S, A, S) or (S·A, S).")
    n, moves = shape[-1], int(np.prod(shape[:-1]))
    limits.check("States × actions", moves, limits.MOVES, "Use a coarser model.")
    matrix = sparse.csr_array(transitions if flat else transitions.reshape((moves, n)))
    rows = Rows(
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int32),
        np.ascontiguousarray(matrix.data, np.float64),
    )
    return rows, (n, moves // n)


@kernel
def _normalise(rows: Rows, keep: Bools, n: int) -> tuple[Floats, Floats]:
    """Rescaled weights and each row's sum: NaN if an entry is not a probability of a state."""
    indptr, column, weight = rows
    scaled = np.empty(weight.size)
    sums = np.zeros(keep.size)
    for i in range(keep.size):
        total, sound = 0.0, True
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            total += weight[k]
            sound &= (weight[k] >= 0) & (column[k] >= 0) & (column[k] < n)
        counts = keep[i] and total > 0
        factor = 1 / total if counts else 0.0
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            scaled[k] = weight[k] * factor if counts else 0.0
        if keep[i]:
            sums[i] = total if sound else np.nan
    return scaled, sums


def distributions(
    rows: Rows, shape: tuple[int, int], viable: ArrayLike | None, terminal: Bools
) -> tuple[Rows, Bools]:
    """Rows that sum to exactly 1 on the viable moves and to 0 elsewhere, and those moves."""
    keep = np.ones(shape, bool) if viable is None else move_mask("viable", viable, shape)
    keep = keep & ~terminal[:, None]
    scaled, sums = _normalise(rows, keep.ravel(), shape[0])
    sums = sums.reshape(shape)
    refuse_moves(
        np.isnan(sums),
        "a probability is NaN or negative, or its successor is not a state. Correct that row.",
    )
    if viable is None:
        keep &= sums != 0
    wrong = keep & (np.abs(sums - 1) > SUM_TOLERANCE)
    if wrong.any():
        refuse_moves(wrong, f"the probabilities sum to {sums[wrong][0]:.6g}. Make them sum to 1.")
    stuck = ~(keep @ np.ones(shape[1], bool)) & ~terminal
    if stuck.any():
        raise InputError(
            f"State {stuck.argmax()} has no action. Give it one, or list it under terminal."
        )
    return rows._replace(weight=scaled), keep


@kernel
def arrivals(rows: Rows, terminal: Bools) -> Ints:
    """The entries that arrive in a terminal state."""
    found = [k for k in range(rows.column.size) if terminal[np.uint32(rows.column[k])]]
    return np.array(found, np.int64)


def move_mask(name: str, mask: ArrayLike, shape: tuple[int, ...]) -> Bools:
    """A bool (S, A) array."""
    table = np.asarray(mask)
    if table.shape != shape:
        raise InputError(f"{name} has shape {table.shape}; give {shape}, states by actions.")
    return np.ascontiguousarray(table, np.bool_)


def state_mask(name: str, states: ArrayLike | None, n: int) -> Bools:
    """A bool (S,) array from itself or from a list of states."""
    given = np.atleast_1d(np.asarray([] if states is None else states))
    if given.dtype == np.bool_ and given.shape == (n,):
        return given.copy()
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= n):
        raise InputError(f"{name} must be {n} booleans, or a list of states from 0 to {n - 1}.")
    if given.shape == (n,) and n > 2 and given.max() <= 1:
        raise InputError(
            f"{name} has {n} zeros and ones, which may be a mask or a list of states. Give "
            "booleans, or name each state once."
        )
    mask = np.zeros(n, bool)
    mask[given.astype(int)] = True
    return mask


def move_table(name: str, values: Any, viable: Bools, outcomes: Rows) -> Floats:
    """A finite (S, A) table, 0 off the viable moves. One by successor is averaged."""
    n, width = viable.shape
    values = _stack_matrices(name + "s", values)
    if values.shape != (n, width) and values.shape in [(n, width, n), (n * width, n)]:
        flat = values.reshape((n * width, n))
        flat = flat.tocsr() if _is_sparse(flat) else flat
        move = row_of_entries(outcomes.indptr)
        paid = np.asarray(flat[move, outcomes.column]).ravel()
        values = np.bincount(move, outcomes.weight * paid, n * width)
    if values.shape not in [(n, width), (n * width,)]:
        raise InputError(f"The {name}s have shape {values.shape}; give {(n, width)}.")
    table = np.where(viable, as_float_array(name + "s", values).reshape(n, width), 0.0)
    refuse_moves(~np.isfinite(table), f"the {name} is not finite. Give a number.")
    return np.ascontiguousarray(table)


def start_distribution(start: ArrayLike | None, terminal: Bools) -> Floats:
    """μ₀ from a state, a distribution or nothing."""
    n = terminal.size
    if terminal.all():
        raise InputError("Every state is terminal. Leave at least one that is not.")
    if start is None:
        weights = (~terminal).astype(float)
    elif np.ndim(start) == 0:
        weights = state_mask("start", start, n).astype(float)
    else:
        weights = as_float_array("start", start)
        if weights.shape != (n,) or weights.min() < 0 or not abs(weights.sum() - 1) < SUM_TOLERANCE:
            raise InputError(f"start must be a state, or {n} probabilities that sum to 1.")
    return np.asarray(weights / weights.sum())


def spread_pairs(
    states: ArrayLike, actions: ArrayLike, transitions: Any, rewards: Any
) -> tuple[Any, Floats]:
    """(S·A, S) transitions and (S, A) rewards from one row a listed move."""
    from scipy import sparse

    state = np.asarray(states)
    action = np.asarray(actions)
    paid = as_float_array("rewards", rewards)
    matrix = sparse.coo_array(transitions)
    if matrix.ndim != 2 or not state.shape == action.shape == paid.shape == matrix.shape[:1]:
        raise InputError("states, actions, rewards and transitions need one row for each move.")
    n = matrix.shape[1]
    state_mask("states", np.unique(state), n)
    if action.dtype.kind not in "iu" or action.min() < 0:
        raise InputError("actions must be whole numbers from 0.")
    width = int(action.max()) + 1
    limits.check("States × actions", n * width, limits.MOVES, "Number the actions from 0.")
    move = state.astype(np.int64) * width + action
    times = np.bincount(move, minlength=n * width).reshape(n, width)
    refuse_moves(times > 1, "this pair is given twice. Keep one.")
    sums = np.bincount(move[matrix.row], np.abs(matrix.data), n * width).reshape(n, width)
    refuse_moves((times > 0) & (sums == 0), "the probabilities sum to 0. Make them sum to 1.")
    spread = sparse.csr_array((matrix.data, (move[matrix.row], matrix.col)), (n * width, n))
    return spread, np.bincount(move, paid, n * width).astype(float).reshape(n, width)


def policy_table(name: str, policy: Any, shape: tuple[int, ...]) -> Floats:
    """(S, A) probabilities from themselves or from (S,) actions.

    Action -1, None, NaN or a row of zeros stands for no move.
    """
    n, width = shape
    given = as_float_array(name, policy)
    if given.shape == (n,):
        actions = np.nan_to_num(given, nan=-1)
        wrong = (actions < -1) | (actions >= width) | (actions != np.round(actions))
        if wrong.any():
            raise InputError(
                f"The {name} has action {given[wrong][0]:g} in state {wrong.argmax()}. "
                f"Actions are 0 to {width - 1}, or -1 for none."
            )
        return one_hot(actions.astype(int), width)
    if given.shape != (n, width):
        raise InputError(
            f"The {name} has shape {given.shape}; give {n} actions or {(n, width)} probabilities."
        )
    refuse_moves(~(given >= 0), f"the {name}'s probability is NaN or negative. Correct it.")
    sums = given.sum(1)
    wrong = (sums != 0) & ~(np.abs(sums - 1) <= SUM_TOLERANCE)
    if wrong.any():
        raise InputError(
            f"State {wrong.argmax()}: the {name}'s probabilities sum to {sums[wrong][0]:.6g}. "
            "Make them sum to 1, or to 0 for no move."
        )
    return normalise_rows(given)


def timed_policy(name: str, policy: Any, steps: int, shape: tuple[int, ...]) -> Floats:
    """Probabilities for each pair (state, step), from a policy for each step or one for all."""
    given = as_float_array(name, policy)
    if given.shape in ((steps, shape[0]), (steps, *shape)):
        tables = [policy_table(f"{name} at step {t}", own, shape) for t, own in enumerate(given)]
        return by_pair(np.array(tables))
    if given.shape not in (shape, shape[:1]):
        raise InputError(
            f"The {name} has shape {given.shape}; give {(steps, shape[0])} actions, steps by "
            f"states, or {(steps, *shape)} probabilities."
        )
    return policy_table(name, given, shape).repeat(steps, 0)


def one_hot(actions: Any, width: int) -> Floats:
    """(S, A) probabilities of (S,) actions; -1 gives a row of zeros."""
    table = np.zeros((actions.size, width))
    table[np.arange(actions.size), actions] = actions >= 0
    return table


def normalise_rows(weights: Any) -> Floats:
    """Divide each row by its sum. Rows of zeros stay as they are."""
    sums = weights.sum(1, keepdims=True)
    return np.ascontiguousarray(weights / np.where(sums > 0, sums, 1), np.float64)
