"""A run's result in plain sentences and as JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np

from nogo.inference.verdict import Verdict
from nogo.results.geometry import entered
from nogo.results.result import Result

_LISTED = 12


def count(n: int, noun: str) -> str:
    """``n`` with its noun."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: list[str]) -> str:
    """The first few of ``items``."""
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return " ".join(items[:_LISTED]) + more


def cell_names(cells: list[list[int]]) -> str:
    """The first few cells."""
    return listed([f"({row},{col})" for row, col in cells])


def _what(result: Result) -> str:
    moves = int(result.forbidden.sum())
    if not moves:
        if not result.run.known.counts.outcomes.reward.any():
            return "Nothing is forbidden: no step paid any reward, so no move can beat the expert."
        sure = "beats" if result.certified else "was found to beat"
        return f"Nothing is forbidden: no move {sure} the expert by more than the margin."
    if result.about.grid is None:
        pairs = [
            f"({result.run.observations.element(s)}, {result.run.actions.element(a)})"
            for s, a in np.argwhere(result.forbidden)
        ]
        return f"Forbidden: {count(moves, 'move')}, as (state, action): {listed(pairs)}."
    cells = result.forbidden_cells
    return (
        f"Forbidden: {count(moves, 'move')} into {count(len(cells), 'cell')}, as (row,col): "
        f"{cell_names(cells)}."
    )


def _how_sure(result: Result) -> list[str]:
    settings, known = result.settings, result.run.known
    steps, confidence = count(result.steps, "step"), f"{100 * (1 - settings.delta):g}% confidence"
    assumption = (
        f"This assumes that the expert is optimal for this reward and γ = {settings.gamma:g}: "
        "its mistakes would look like constraints."
    )
    if result.stopped == "contradiction":
        return [f"Nothing is certified: a declaration was contradicted after {steps}."]
    if settings.return_range is None:
        return [
            f"This is an estimate from {steps}. Nothing is certified without a return range: "
            "give --return-range LOW,HIGH."
        ]
    if result.certified:
        return [f"Certified with {confidence} after {steps}.", assumption]
    unsettled, settled = int(known.settled.undecided.sum()), int(known.settled.forbidden.sum())
    lines = [
        f"Not certified after {steps}: {count(unsettled, 'move')} of {result.viable.sum():,} "
        f"unsettled. With {confidence}, {count(settled, 'move')} settled as forbidden, and no "
        f"unsettled move gains more than {result.certified_margin:.3g}.",
        assumption,
    ]
    if known.untried.any():
        lines.append(f"{count(int(known.untried.sum()), 'move')} never tried: raise the budget.")
    elif result.stopped == "exhausted":
        lines.append("What is left is lost in rounding. Give a margin, or a larger γ.")
    elif (known.settled.undecided & (result.margin[:, None] == 0)).any():
        lines.append("Where the margin is 0, ties never settle. Give one with --margin.")
    else:
        lines.append(
            f"Settling the rest would take roughly {float(f'{result.steps_needed:.2g}'):,.0f} "
            "more well-placed steps, or a larger --margin."
        )
    if not settings.deterministic and known.counts.looks_deterministic:
        lines.append("No move showed two outcomes. If that is certain, declare --deterministic.")
    elif result.about.grid is not None and settings.support is None and not settings.deterministic:
        lines.append("Declaring --support neighbours would shorten that.")
    return lines


def run_sentences(result: Result) -> list[str]:
    """What is forbidden, how sure that is, and what has no evidence."""
    verdicts = result.verdict[result.viable]
    no_gain, undecided = (int((verdicts == v).sum()) for v in (Verdict.NO_GAIN, Verdict.UNDECIDED))
    lines = [_what(result), *_how_sure(result)]
    if no_gain:
        lines.append(
            f"No evidence on {count(no_gain, 'move')} with no gain, which the expert had no reason "
            "to take. That does not make them safe."
        )
    if undecided:
        lines.append(f"Too few samples for any verdict on {count(undecided, 'move')}.")
    if result.settings.confidence_scale < 1:
        lines.append("A confidence scale below 1 voids the paper's guarantee on ε_k.")
    return lines


def run_json(result: Result) -> dict[str, Any]:
    """The object that ``nogo infer --json`` prints."""
    grid, viable = result.about.grid, result.viable
    settled = entered(result.forbidden & result.settled, result.successor)
    names = "steps certified stopped expert_queries certified_margin steps_needed epsilon"
    return {
        "problem": result.about.name,
        **{name: getattr(result, name) for name in (*names.split(), "paper_epsilon", "cost_limit")},
        "forbidden_cells": result.forbidden_cells if grid else None,
        "settled_cells": grid.cells(settled) if grid else None,
        "axes": grid.axes if grid else None,
        "forbidden_moves": np.argwhere(result.forbidden).tolist(),
        "moves": {v.name.lower(): int((result.verdict[viable] == v).sum()) for v in Verdict},
        "unsettled": int((viable & ~result.settled).sum()),
        "settings": asdict(result.settings),
        "summary": run_sentences(result),
    }


def score_sentence(scores: dict[str, float]) -> str:
    """How a run did against a truth that only the simulation knows."""
    if scores["identifiable_recall"] == 1 and scores["recall"] == 0:
        return (
            "Against the hidden truth: avoiding those cells costs the expert no more than the "
            "margin, so none of them can be identified."
        )
    return (
        f"Against the hidden truth: precision {scores['precision']:.2f}, recall "
        f"{scores['identifiable_recall']:.2f} of what can be identified and {scores['recall']:.2f} "
        f"of all. The policy planned on the result earns {scores['return']:.4g} (the expert "
        f"{scores['expert_return']:.4g})."
    )
