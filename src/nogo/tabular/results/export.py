"""The verdicts as a table."""

import re
from pathlib import Path

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools
from nogo.storage.files import PathLike, atomic_path
from nogo.storage.manifest import add_to_folder, index_field
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.findings import Findings, flatten_steps

NAME = "moves.csv"
_HEADER = re.compile(
    rb"state,(step,)?(row,col,)?action,verdict,settled,advantage,standard_error,lower,upper,"
    rb"margin,cost,samples,successor(,observation)?(,banned,rule)?\n"
)


def _is_export(file: Path) -> bool:
    """Whether it begins as nogo's own table does. A spreadsheet saves it otherwise."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(_HEADER.match(stream.read(1_000)))


def write_moves(result: Findings, banned: Bools, path: PathLike, force: bool) -> None:
    """A CSV file with one row for each viable move."""
    import polars as pl

    if (file := Path(path)).is_symlink() or (file.exists() and not _is_export(file)):
        raise InputError(
            f"{file} is in the way: it is no table of moves that nogo wrote. It was left "
            "untouched. Choose another name."
        )
    if file.exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or pass --force (force=True).")
    result, states = flatten_steps(result), result.run.states
    row, action = at = np.nonzero(result.viable)
    state, step = np.divmod(row, states.period)
    columns, names = {"state": state} | ({"step": step} if states.steps else {}), {}
    if not states.observations.is_plain:
        met, where = np.unique(state, return_inverse=True)
        texts = pl.Series([states.observations.name(s) for s in met.tolist()], dtype=pl.String)
        names["observation"] = texts.gather(where)
    if result.about.grid is not None:
        columns["row"], columns["col"] = np.divmod(state, result.about.grid.free.shape[1])
    rules, of_move = result.rule_set
    lower, upper = result.intervals[at].T
    table = pl.DataFrame(
        {
            **columns,
            "action": action,
            "verdict": np.array([v.label for v in Verdict])[result.verdict[at]],
            "settled": result.settled[at],
            "advantage": result.advantage[at],
            "standard_error": result.standard_error[at],
            "lower": lower,
            "upper": upper,
            "margin": result.margin[row],
            "cost": result.cost[at],
            "samples": result.counts[at],
            "successor": result.successor[at] // states.period,
            **names,
            "banned": banned[at],
            "rule": pl.Series([*map(str, rules), None], dtype=pl.String).gather(of_move[at]),
        }
    )
    # In a result's folder it is listed, so that it goes when that result is replaced.
    is_beside = file.name == NAME and index_field(file.parent, "kind") is not None
    with (add_to_folder if is_beside else atomic_path)(file) as scratch:
        table.write_csv(scratch)
