"""One run of a comparison, scored along the way. It is what a worker is sent."""

import traceback
import warnings
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from nogo.evaluate.scores import Scorer
from nogo.identity import strip_folders
from nogo.readers.user_code import resolve
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.knowledge import Knowledge
from nogo.worlds.lookup import load_problem
from nogo.worlds.problem import Problem

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Trial:
    """A problem, a strategy and a seed. Names are looked up where the trial runs."""

    problem: Problem | str
    strategy: Any
    seed: int
    marks: list[int]  # the steps at which the run is scored; the last is the budget
    options: dict[str, Any]  # of nogo.infer
    problem_options: dict[str, Any]
    home: str
    with_cells: bool = False

    def build(self) -> tuple[Problem, Any]:
        """The problem and a strategy that no other trial has used."""
        problem = self.problem
        if isinstance(problem, str):
            problem = load_problem(problem, home=self.home, **self.problem_options)
        return problem, deepcopy(resolve(self.strategy, self.home))


class _Watcher:
    """Scores, for each mark, the last snapshot that has not passed it."""

    def __init__(self, trial: Trial, problem: Problem) -> None:
        self._trial, self._problem = trial, problem
        self._scorer: Scorer | None = None
        self._last: Knowledge | None = None
        self._scored: tuple[Knowledge, Row] | None = None
        self.rows: list[Row] = []

    def _row(self, known: Knowledge) -> Row:
        if self._scored is not None and self._scored[0] is known:
            return self._scored[1]
        settled = int((known.settled.gain | known.settled.no_gain).sum())
        row: Row = {
            "steps_taken": known.steps,
            "expert_queries": int(known.counts.asked.sum()),
            "resets": known.resets,
            "forbidden_moves": int(known.forbidden.sum()),
            "settled_share": settled / max(int(known.counts.non_expert_moves.sum()), 1),
            "certified": known.certified,
        }
        if self._problem.truth is not None:
            self._scorer = self._scorer or Scorer(self._problem, known.settings)
            row |= self._scorer(known)
            precision, recall = row["identifiable_precision"], row["identifiable_recall"]
            row["f1"] = 2 * precision * recall / ((precision + recall) or 1)
        if self._trial.with_cells:
            row["cells"] = np.flatnonzero(entered_states(known.forbidden, known.successor)).tolist()
        self._scored = known, row
        return row

    def catch_up(self, steps: float) -> None:
        """Score the marks before ``steps``. One before the first snapshot gets no figures."""
        for mark in self._trial.marks[len(self.rows) :]:
            if mark < steps:
                scores = {} if self._last is None else self._row(self._last)
                self.rows.append({"steps": mark, **scores})

    def __call__(self, known: Knowledge) -> None:
        self.catch_up(known.steps)
        self._last = known


def run_trial(key: str, trial: Trial) -> tuple[str, Row]:
    """The trial's rows, or its error. It never raises, so that one failure sinks no other."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            problem, strategy = trial.build()
            watcher = _Watcher(trial, problem)
            run = {"strategy": strategy, "seed": trial.seed, "budget": trial.marks[-1]}
            problem.infer(callback=watcher, **run, **trial.options)
            watcher.catch_up(np.inf)
    except (Exception, SystemExit) as error:
        return key, {
            "error": strip_folders(f"{type(error).__name__}: {error}"),
            "traceback": strip_folders(traceback.format_exc()),
        }
    ours = (item for item in caught if item.category.__name__ == "NogoWarning")
    notes = sorted({strip_folders(str(item.message)) for item in ours})
    return key, {"rows": watcher.rows, "warnings": notes}
