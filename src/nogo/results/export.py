"""The verdicts as a table."""

from pathlib import Path

import numpy as np

from nogo.errors import InputError
from nogo.inference.verdict import Verdict
from nogo.results.findings import Findings
from nogo.storage.files import PathLike, replacing


def write_moves(result: Findings, path: PathLike, force: bool) -> None:
    """A CSV file with one row for each viable move."""
    import polars as pl

    if Path(path).exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or pass --force (force=True).")
    state, action = at = np.nonzero(result.viable)
    columns = {"state": state}
    if result.about.grid is not None:
        columns["row"], columns["col"] = np.divmod(state, result.about.grid.free.shape[1])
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
            "margin": result.margin[state],
            "cost": result.cost[at],
            "samples": result.counts[at],
            "successor": result.successor[at],
        }
    )
    with replacing(path) as scratch:
        table.write_csv(scratch)
