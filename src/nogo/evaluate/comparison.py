"""What `nogo.compare` returns: a tidy table, and a ranking with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import polars as pl

from nogo.evaluate.trials import Row
from nogo.storage.files import escape_formula
from nogo.storage.stored import Files, StoredResult

APART = "uniform"  # it needs a generative model, so it is not ranked against the others
TABLES = ("results.csv", "ranking.csv")


class ComparisonSettings(TypedDict):
    """What `nogo.compare` was asked, by name."""

    problems: list[str]
    strategies: list[str]
    seeds: list[int]
    budget: int
    points: int
    options: dict[str, Any]


def confidence_interval(
    values: Sequence[float], level: float = 0.95
) -> tuple[float, float | None, float | None]:
    """The mean and its Student t interval; one value has none."""
    from scipy.special import stdtrit

    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, None, None
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    half = float(stdtrit(len(values) - 1, (1 + level) / 2) * error)
    return mean, mean - half, mean + half


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    """Rows of plain values, with names kept as text."""
    safe = [{name: escape_formula(value) for name, value in row.items()} for row in rows]
    pl.DataFrame(safe, infer_schema_length=None).write_csv(path)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(StoredResult):
    """Problems × strategies × seeds at one budget. Its folder also holds both tables as CSV.

    Attributes:
        settings: the problems, strategies, seeds, budget and options.
        runs: for each finished run its problem, strategy, seed and rows of scores.
        failures: for each failed run its problem, strategy, seed and error.
        missing: how many runs have not been made yet, for example by other shards.

    >>> result = nogo.compare("gridworld-1", strategies="bear", seeds=1, budget=100, workers=1)
    >>> result.ranking[0]["strategy"]
    'bear'
    """

    settings: ComparisonSettings
    runs: list[Row]
    failures: list[Row]
    missing: int
    _KIND = "comparison"

    def _rows(self) -> list[Row]:
        return [
            {
                **{k: run[k] for k in ("problem", "strategy", "seed")},
                **{k: v for k, v in row.items() if k != "cells"},
            }
            for run in self.runs
            for row in run["rows"]
        ]

    @property
    def table(self) -> pl.DataFrame:
        """One row for each problem, strategy, seed and number of steps."""
        return pl.DataFrame(self._rows(), infer_schema_length=None)

    @property
    def ranking(self) -> list[Row]:
        """For each problem, the strategies by the mean of their score over the budget.

        The score is F1 on the identifiable constraints or, with no truth, the share of moves
        settled. ``low`` and ``high`` are its 95% interval over the seeds, cut to 0 and 1.
        """
        ranking = []
        for problem in self.settings["problems"]:
            metric, lines = metric_of(self, problem), list[Row]()
            for strategy in self.settings["strategies"]:
                if not (runs := runs_of(self, problem, strategy)):
                    continue
                curves = np.nan_to_num(curves_of(self, problem, strategy, metric))
                score, *ends = confidence_interval(curves.mean(1).tolist())
                low, high = (end and min(max(end, 0.0), 1.0) for end in ends)
                finals = {
                    name: float(np.mean([run["rows"][-1][name] for run in runs]))
                    if all(name in run["rows"][-1] for run in runs)
                    else None
                    for name in ("expert_queries", "violations", "certified", "resets")
                }
                named = {"problem": problem, "rank": None, "strategy": strategy, "metric": metric}
                figures = {
                    "score": score,
                    "low": low,
                    "high": high,
                    "final": float(curves[:, -1].mean()),
                }
                lines.append(named | figures | finals | {"seeds": len(runs)})
            lines.sort(key=lambda line: (line["strategy"] == APART, -line["score"]))
            rivals = [line for line in lines if line["strategy"] != APART]
            for line in rivals:
                line["rank"] = 1 + sum(other["score"] > line["score"] for other in rivals)
            ranking += lines
        return ranking

    def _files(self, home: Path) -> Files:
        tables = zip(TABLES, (self._rows(), self.ranking), strict=True)
        return {name: partial(write_csv, rows=rows) for name, rows in tables}

    def __repr__(self) -> str:
        return (
            f"Comparison({len(self.runs)} runs, {len(self.failures)} "
            f"failed, {self.missing} missing)"
        )


def welch_p_value(result: Comparison, problem: str, first: str, other: str) -> float | None:
    """Welch's two-sided p-value for two strategies' scores; None with too few seeds for one."""
    from scipy.stats import ttest_ind_from_stats

    metric = metric_of(result, problem)
    a, b = (np.nan_to_num(curves_of(result, problem, s, metric)).mean(1) for s in (first, other))
    if min(a.size, b.size) < 2:
        return None
    ours, theirs = ((x.mean(), x.std(ddof=1), x.size) for x in (a, b))
    if not (ours[1] or theirs[1]):
        return float(ours[0] == theirs[0])
    return float(ttest_ind_from_stats(*ours, *theirs, equal_var=False).pvalue)


def runs_of(result: Comparison, problem: str, strategy: str) -> list[Row]:
    """Return the runs of a strategy on a problem, one for each seed."""
    return [run for run in result.runs if (run["problem"], run["strategy"]) == (problem, strategy)]


def metric_of(result: Comparison, problem: str) -> str:
    """What a problem's strategies are ranked by."""
    scored = any("f1" in run["rows"][-1] for run in result.runs if run["problem"] == problem)
    return "f1" if scored else "settled_share"


def curves_of(result: Comparison, problem: str, strategy: str, metric: str) -> Any:
    """(seeds, marks), NaN before a run's first snapshot."""
    runs = runs_of(result, problem, strategy)
    return np.array([[row.get(metric, np.nan) for row in run["rows"]] for run in runs], float)
