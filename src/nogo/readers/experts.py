"""An expert's table in a file: one action, or one row of probabilities, for each state."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nogo import limits
from nogo.errors import InputError
from nogo.mdp.arrays import Floats
from nogo.readers.formats.delimited import SPREADSHEET_ERROR
from nogo.readers.roles import column_key
from nogo.readers.sources import read_table
from nogo.readers.tables import HEADER_WITHIN, Source
from nogo.readers.text import check_file, read_text
from nogo.storage.files import PathLike


def _fits(names: list[str]) -> bool:
    return bool({"state", "action"} & set(map(column_key, names))) and len(names) > 1


def _by_action(file: Path, names: list[str]) -> list[str]:
    """The columns of probabilities, by the numbers in their names, or else as they stand."""
    if not names:
        raise InputError(f"{file} has no column action. Add it, or one for each action's chance.")
    found = {name: re.fullmatch(r"\D*(\d+)\D*", name) for name in names}
    numbers = {name: int(match[1]) for name, match in found.items() if match}
    if not numbers:
        return names
    ordered = sorted(numbers, key=numbers.__getitem__)
    if len(numbers) < 2 or (np.diff([numbers[name] for name in ordered]) != 1).any():
        raise InputError(
            f"{file} has the columns {', '.join(names)}. Number one for each action, in turn."
        )
    return ordered


def _step_column(names: Iterable[str]) -> str | None:
    return next(
        (name for name in names if column_key(name) in ("step", "t", "time", "timestep")), None
    )


def _with_header(file: Path, n: int, steps: int | None) -> Floats:
    table = read_table(Source(file, _fits))
    keys = {name: column_key(name) for name in table.frame.columns}
    named = [name for name, key in keys.items() if key and "unnamed" not in key]
    names = {keys[name] if keys[name] in ("state", "action") else name: name for name in named}
    if table.frame.is_empty():
        raise InputError(f"{file} has a header and no rows. Give one for each state.")
    states, step = np.arange(len(table.frame), dtype=float), np.zeros(len(table.frame))
    shape: tuple[int, ...] = (n,)
    if steps and "state" in names and (column := _step_column(names)):
        step, shape = table.numbers(names.pop(column)), (steps, n)
        if (wrong := ~np.isin(step, np.arange(steps))).any():
            raise table.error(column, int(wrong.argmax()), f"give a step from 0 to {steps - 1}.")
    if "state" in names:
        states = table.numbers(column := names.pop("state"))
        wrong = ~np.isin(states, np.arange(n))
        states = states + n * step
        wrong[np.setdiff1d(np.arange(states.size), np.unique(states, return_index=True)[1])] = True
        if wrong.any():
            problem = f"give each state from 0 to {n - 1} at most once{' a step' * len(shape[1:])}."
            if timed := _step_column(names):
                problem += f" For the column {timed}, give --finite-horizon (finite_horizon)."
            raise table.error(column, int(wrong.argmax()), problem)
    elif states.size != n:
        raise InputError(f"{file} has {states.size} rows. Give {n}, or add a state column.")
    if "action" in names:
        values = np.ma.masked_array(np.full(np.prod(shape), np.nan), True)
        values[states.astype(int)] = table.numbers(names["action"])
        return values.reshape(shape)
    columns = _by_action(file, list(names.values()))
    values = np.ma.masked_array(np.zeros((np.prod(shape), len(columns))), True)
    values[states.astype(int)] = np.column_stack([table.numbers(name) for name in columns])
    return values.reshape(*shape, -1)


def _bare(file: Path, text: str) -> Floats:
    rows: list[list[float]] = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.replace(",", ".") if ";" in line else line
        cells = re.findall(r'[^\s,;"]+', re.split(f"(?!{SPREADSHEET_ERROR})#", line)[0])
        try:
            row = [np.nan if cell.lower() == "none" else float(cell) for cell in cells]
        except ValueError:
            if not rows and list(map(column_key, cells)) in (["action"], ["actions"]):
                continue  # the name of the only column
            raise InputError(
                f"{file}, line {number}: expected numbers. Give one action or one row of "
                "probabilities a line, or a table with the columns state and action."
            ) from None
        if row:
            rows.append(row)
        if row and len(row) != len(rows[0]):
            raise InputError(f"{file}, line {number}: {len(row)} values, not {len(rows[0])}.")
    table = np.array(rows)
    return table.ravel() if 1 in table.shape else table


def read_expert(path: PathLike, n: int, steps: int | None = None) -> Floats:
    """A ``.npy``, JSON or CSV table for ``n`` states. NaN stands for no action.

    The states that a file does not list are masked. With so many ``steps``, a table may have a
    column for the step.
    """
    file = check_file(path)
    try:
        if file.suffix == ".npy":
            stored = np.load(file, allow_pickle=False, mmap_mode="r")
            limits.check(f"{file}, entries", stored.size, limits.MOVES, "Use a coarser model.")
            return np.array(stored, np.float64)
        text = read_text(file)
        if re.match(r"\s*\[\s*\{", text):
            return _with_header(file, n, steps)
        if text.lstrip()[:1] in ("[", "{"):
            data = json.loads(text)
            if isinstance(data, dict):
                by_state = {int(state): action for state, action in data.items()}
                listed = np.array([by_state.get(state) for state in range(n)], np.float64)
                lacking = np.isin(np.arange(n), list(by_state), invert=True)
                return np.ma.masked_array(listed, lacking if listed.ndim == 1 else False)
            return np.array(data, np.float64)
    except InputError:
        raise
    except (ValueError, TypeError, EOFError, RecursionError) as error:
        raise InputError(
            f"{file} is not a table of numbers ({error}). Give {n} actions, or {n} rows of "
            "probabilities."
        ) from None
    lines = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    headed = any(_fits(re.split(r"[,;\t|]", line)) for line in lines)
    table = _with_header(file, n, steps) if headed else _bare(file, text)
    if not np.isfinite(table).any():
        raise InputError(f"{file} holds no action. Give one for each state.")
    return table
