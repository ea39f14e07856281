"""The pages of a run, of combined runs and of a learned log."""

from pathlib import Path

import numpy as np

from nogo.mdp.arrays import Bools
from nogo.report import figures, summaries
from nogo.report.pages.boards import board
from nogo.report.pages.parts import Page, Table, picture, terms
from nogo.report.pages.settings import run_settings
from nogo.report.rule_sentences import has_places
from nogo.report.sentences import combined_summary, run_summary
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results import explain
from nogo.tabular.results.combined import Combined
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.result import Result
from nogo.tabular.rules.factors import format_value
from nogo.tabular.rules.rule import LISTED

_ROWS = 200  # of a table; the exported file has all


def _places(result: Result, title: str = "Places") -> Table | None:
    places, ruling = result.run.known.places, result.run.known.place_verdicts
    if places is None or ruling is None:
        return None
    there = places.entered_by(result.run.known.successor)
    gaining, legal = result.gains, result.verdict == Verdict.EXPERT
    gains, sure, visits = (
        np.bincount(there[moves & (there >= 0)], minlength=len(places.values))
        for moves in (gaining, gaining & result.settled, legal)
    )
    groups = {"forbidden": ruling.forbidden, "weak evidence": ruling.weak}
    groups["not forbidden"] = np.setdiff1d(
        np.flatnonzero(gains), np.concatenate([*groups.values()])
    )
    rows = [
        [
            f"place {format_value(places.values[n])}",
            verdict,
            *(f"{column[n]:,}" for column in (gains, sure, visits)),
        ]
        for verdict, numbers in groups.items()
        for n in sorted(numbers, key=lambda n: -gains[n])
    ]
    about = (
        "A place is what your function places returns for a state, and some gain enters each of "
        "these. One is forbidden if the expert keeps out, and its mistakes elsewhere are too rare "
        "to explain so many gains."
    )
    header = ["place", "verdict", "gaining moves in", "of them settled", "expert's moves in"]
    return Table(title, about, header, rows[:_ROWS]) if rows else None


def _rules(result: Result | Combined | Learned) -> Table | None:
    """All the rules, if the answer has no room for them."""
    if len(result.rules) <= LISTED:
        return None
    has_gains = not isinstance(result, Learned)
    rows = [[str(rule), *[rule.evidence] * has_gains] for rule in result.rules[:_ROWS]]
    about = f"The first {len(rows):,} of {len(result.rules):,}."
    return Table("Rules", about, ["rule", "evidence"][: 1 + has_gains], rows)


def _gains(result: Result, chosen: Bools, title: str, meaning: str) -> Table | None:
    moves = np.argwhere(chosen)[np.argsort(-result.advantage[chosen], kind="stable")[:_ROWS]]
    rows = [
        [
            explain.state_name(result, state),
            explain.expert_actions(result, state),
            explain.action_name(result, action),
            f"{result.advantage[state, action]:.3g}",
        ]
        for state, action in moves.tolist()
    ]
    about = (
        f"The {len(rows):,} largest of {chosen.sum():,}. " * bool(chosen.sum() > _ROWS) + meaning
    )
    header = ["in", "the expert's action", "a better action", "its gain"]
    return Table(title, about, header, rows) if rows else None


def _terms(result: Result | Combined) -> dict[str, str]:
    has_mistakes = result.mistakes.any() or any(rule.lapses for rule in result.rules)
    own = "place " * has_places(result) + "mistake " * bool(has_mistakes)
    return terms(f"move gain forbidden unexplained banned {own} margin settled certified")


def run(result: Result, _: Path | None) -> Page:
    """Return the page of a result of `nogo.infer`."""
    drawn, rows = figures.history_figures(result), flatten_steps(result)
    by_step = figures.steps_figure(result) if result.settings.finite_horizon else None
    gains = (
        _gains(rows, rows.unexplained, "Unexplained gains", "The better action is banned."),
        _gains(rows, rows.mistakes, "The expert's mistakes", "The better action is not banned."),
    )
    return {
        "title": result.about.name,
        **run_summary(result)._asdict(),
        "terms": _terms(result),
        "first_tables": list(filter(None, [_rules(result), _places(rows)])),
        "board": board(result),
        "tables": list(filter(None, gains)),
        "by_step": by_step and picture("The steps at which each move gains", by_step),
        "pictures": [picture(*item) for item in drawn.items()],
        "settings": run_settings(result),
    }


def combined(result: Combined, _: Path | None) -> Page:
    """Return the page of a result of `nogo.combine`."""
    tasks = list(enumerate(result.tasks, 1))
    tables = (_places(task, f"Places, by task {n} alone") for n, task in tasks)
    return {
        "title": result.about.name,
        **combined_summary(result)._asdict(),
        "terms": _terms(result),
        "tables": list(filter(None, [_rules(result), *tables])),
        "pictures": [picture(f"Task {n}", figures.verdict_figure(task)) for n, task in tasks],
        "settings": {"tasks": len(tasks), "delta": result.delta},
    }


def learned(result: Learned, _: Path | None) -> Page:
    """Return the page of a result of `nogo.learn`."""
    return {
        "title": result.about.name or result.about.log,
        **summaries.learned_summary(result)._asdict(),
        "terms": terms("move log-likelihood gain"),
        "first_tables": list(filter(None, [_rules(result)])),
        "board": board(result),
        "settings": result.about.facts("log", "goals"),
    }
