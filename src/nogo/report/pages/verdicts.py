"""The pages of a run, of combined runs and of a learned log."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from nogo.report import figures, summaries
from nogo.report.pages.boards import board
from nogo.report.pages.parts import Page, Table, picture, terms
from nogo.report.sentences import combined_sentences, run_sentences
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results import explain
from nogo.tabular.results.combined import Combined
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.result import Result

_ROWS = 200  # of a table; the exported file has all


def _places(result: Result, title: str = "Places") -> Table | None:
    places, ruling = result.run.known.places, result.run.known.place_verdicts
    if places is None or ruling is None:
        return None
    there = places.entered_by(result.run.known.successor)
    gaining, legal = result.forbidden | result.mistakes, result.verdict == Verdict.EXPERT
    gains, sure, visits = (
        np.bincount(there[moves & (there >= 0)], minlength=len(places.values))
        for moves in (gaining, gaining & result.settled, legal)
    )
    groups = {"forbidden": ruling.forbidden, "weak evidence": ruling.weak}
    groups["not forbidden"] = np.setdiff1d(
        np.flatnonzero(gains), np.concatenate([*groups.values()])
    )
    rows = [
        [repr(places.values[n]), verdict, *(f"{column[n]:,}" for column in (gains, sure, visits))]
        for verdict, numbers in groups.items()
        for n in sorted(numbers, key=lambda n: -gains[n])
    ]
    about = (
        "Each place that some gaining move enters. It is forbidden if the expert keeps out, and "
        "its mistakes elsewhere are too rare to explain so many gains."
    )
    header = ["place", "verdict", "gaining moves in", "of them settled", "expert's moves in"]
    return Table(title, about, header, rows[:_ROWS]) if rows else None


def _mistakes(result: Result, title: str = "The expert's mistakes") -> Table | None:
    places, moves = result.run.known.places, np.argwhere(result.mistakes)
    if places is None or not moves.size:
        return None
    moves = moves[np.argsort(-result.advantage[result.mistakes], kind="stable")[:_ROWS]]
    rows = [
        [
            explain.state_name(result, state),
            explain.action_name(result, action),
            f"{result.advantage[state, action]:.3g}",
            repr(places.values[places.of_state[result.run.known.successor[state, action]]]),
        ]
        for state, action in moves.tolist()
    ]
    about = f"The {len(rows):,} largest of {result.mistakes.sum():,}. None of them is banned."
    return Table(title, about, ["from", "action", "gain", "leads to place"], rows)


def run(result: Result, _: Path | None) -> Page:
    """Return the page of a result of `nogo.infer`."""
    drawn = figures.history_figures(result)
    by_step = figures.steps_figure(result) if result.settings.finite_horizon else None
    return {
        "title": result.about.name,
        "sentences": run_sentences(result),
        "terms": terms("gain margin settled certified" + " mistake" * bool(result.mistakes.any())),
        "board": board(result),
        "tables": list(
            filter(None, [_places(flatten_steps(result)), _mistakes(flatten_steps(result))])
        ),
        "by_step": by_step and picture("The steps at which each move is forbidden", by_step),
        "pictures": [picture(*item) for item in drawn.items()],
        "settings": asdict(result.settings) | result.about.facts("slip", "logged_steps"),
    }


def combined(result: Combined, _: Path | None) -> Page:
    """Return the page of a result of `nogo.combine`."""
    tasks = list(enumerate(result.tasks, 1))
    tables = (_places(task, f"Places, by task {n} alone") for n, task in tasks)
    return {
        "title": result.about.name,
        "sentences": combined_sentences(result),
        "terms": terms("gain margin settled certified mistake"),
        "tables": list(filter(None, tables)),
        "pictures": [picture(f"Task {n}", figures.verdict_figure(task)) for n, task in tasks],
        "settings": {"tasks": len(tasks), "delta": result.delta},
    }


def learned(result: Learned, _: Path | None) -> Page:
    """Return the page of a result of `nogo.learn`."""
    meanings = {
        "log-likelihood gain": "how much better the log is explained with a constraint, in nats",
        "~": "on the same shortcuts as a forbidden cell, so the constraint may lie here instead",
    }
    return {
        "title": result.about.name or result.about.log,
        "sentences": summaries.learned_sentences(result),
        "terms": meanings,
        "board": board(result),
        "settings": result.about.facts(),
    }
