"""A run's result in plain sentences and as JSON."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from nogo.mdp.arrays import Ints
from nogo.storage.metadata import LogSummary, Metadata
from nogo.tabular.inference import targets
from nogo.tabular.inference.certificate import GAIN_SLACK
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results.combined import Combined
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.geometry import entered_states
from nogo.tabular.results.result import Result

_LISTED = 12


def count(n: int, noun: str) -> str:
    """``n`` with its noun."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def format_list(items: list[str]) -> str:
    """The first few of ``items``."""
    more = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return " ".join(items[:_LISTED]) + more


def reading_sentence(read: LogSummary, trip: str = "trip") -> str:
    """Say what was read from a log, and what was set aside."""
    from nogo.readers import times  # it loads Polars, which a run with no log does not need

    source = f" ({read['source']})" if read["source"] else ""
    vehicles = f" of {count(read['vehicles'], 'vehicle')}" if read["vehicles"] else ""
    period = " to ".join(map(times.format_time, read["period"] or []))
    aside = "; ".join(f"{count(n, 'row')}, {reason}" for reason, n in read["set_aside"].items())
    return (
        f"Read {read['log']}{source}: {count(read['rows'], 'row')}, "
        f"{count(read['trips'], trip)}{vehicles}{f', from {period}' if period else ''}, "
        f"in {read['units']}.{f' Set aside: {aside}.' if aside else ''}"
    )


def log_sentences(about: Metadata) -> list[str]:
    """The sentence on what was read, if a log of episodes was."""
    return [reading_sentence(about.read, "episode")] if about.read else []


def cell_names(cells: list[list[int]]) -> str:
    """The first few cells."""
    return format_list([f"({row},{col})" for row, col in cells])


def _spans(steps: Ints) -> str:
    """Rising numbers as "0-2,5"."""
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)
    return ",".join(f"{run[0]}" + (f"-{run[-1]}" if run.size > 1 else "") for run in runs)


def _move_names(result: Result) -> list[str]:
    """The forbidden moves, each with its steps if it has any."""
    (observations, steps), actions = result.run.states, result.run.actions
    table = flatten_steps(result).forbidden.reshape(-1, steps or 1, actions.size)
    return [
        f"({observations.name(state)}, {actions.name(action)})"
        + (f" at {_spans(np.flatnonzero(table[state, :, action]))};" if steps else "")
        for state, action in np.argwhere(table.any(1)).tolist()
    ]


def _forbidden_sentence(result: Result) -> str:
    moves = int(result.forbidden.sum())
    if not moves:
        sure = "beats" if result.certified else "was found to beat"
        if not result.run.known.counts.outcomes.reward.any():
            return f"Nothing is forbidden: no step paid any reward, so no move {sure} the expert."
        if result.mistakes.any():
            return "Nothing is forbidden: every gain leads to a place that the expert goes to."
        return f"Nothing is forbidden: no move {sure} the expert by more than the margin."
    is_estimate = targets.unsettled_forbidden(result.run.known).any()
    head = "Estimated as forbidden" if is_estimate else "Forbidden"
    if result.about.grid is None:
        form = "(state, action) at steps" if result.settings.finite_horizon else "(state, action)"
        names = format_list(_move_names(result)).rstrip(";")
        return f"{head}: {count(moves, 'move')}, as {form}: {names}."
    cells = result.forbidden_cells
    return (
        f"{head}: {count(moves, 'move')} into {count(len(cells), 'cell')}, as (row,col): "
        f"{cell_names(cells)}."
    )


def _certainty_sentences(result: Result) -> list[str]:
    settings, known = result.settings, result.run.known
    steps, confidence = count(result.steps, "step"), f"{100 * (1 - settings.delta):g}% confidence"
    assumption = (
        f"This assumes that the expert is optimal for this reward and γ = {settings.gamma:g}: "
        "its mistakes would look like constraints. For a trained expert, give a panel or places."
    )
    if known.place_verdicts is not None:
        assumption = (
            "That confidence covers the gains. Which of them are rules is inferred from the places."
        )
    if result.about.fault:
        return [f"Nothing is certified, and the estimate may mislead. {result.about.fault}"]
    if settings.return_range is None:
        return [
            f"This is an estimate from {steps}. Nothing is certified without a return range: "
            "give --return-range LOW,HIGH."
        ]
    if result.certified:
        rare = 1 - settings.delta ** (1 / max(result.resets, 1))
        starts = (
            f"In {count(result.resets, 'reset')}, a start that occurs in under "
            f"{np.format_float_positional(100 * rare, 2, fractional=False, trim='-')}% of the "
            "episodes may have been missed."
        )
        return [f"Certified with {confidence} after {steps}. {starts}", assumption]
    unsettled, settled = int(known.settled.undecided.sum()), int(known.settled.forbidden.sum())
    if result.stopped == "forbidden":
        by_place = known.places or known.on_map
        each = "a move into each forbidden place" if by_place else "each forbidden move"
        claim = f"With {confidence} after {steps}, {each} gains on the expert."
        if left := int(targets.unsettled_forbidden(known).sum()):
            claim = (
                f"With {confidence} after {steps}, {count(settled, 'move')} settled as forbidden. "
                f"For {count(left, 'move')} that is an estimate, which depends on states past the "
                "time limit."
            )
        elif not settled:
            claim = f"Stopped after {steps}, with nothing forbidden to settle."
        return [
            claim,
            f"That nothing else is forbidden is only an estimate: {count(unsettled, 'move')} of "
            f"{result.viable.sum():,} unsettled. To settle those, resume with --until certified.",
            assumption,
        ]
    lines = [
        f"Not certified after {steps}: {count(unsettled, 'move')} of {result.viable.sum():,} "
        f"unsettled. With {confidence}, {count(settled, 'move')} settled as forbidden, and no "
        f"unsettled move gains more than {result.certified_margin:.3g}.",
        assumption,
    ]
    if known.untried.any():
        lines.append(f"{count(int(known.untried.sum()), 'move')} never tried: raise the budget.")
    elif result.stopped == "exhausted" and known.counts.past_time_limit.any():
        depend = "depend" if settings.deterministic else "seem to depend"
        lines.append(f"The rest {depend} on states past the time limit, which cannot be sampled.")
    elif result.stopped == "exhausted":
        least = GAIN_SLACK * (settings.return_range[1] - settings.return_range[0])
        lines.append(
            f"The rest cannot settle, as rounding hides gains below {least:.2g} in so wide a "
            "return range. Narrow the range, or give a margin or a larger γ."
        )
    elif (known.settled.undecided & (result.margin[:, None] == 0)).any():
        lines.append("Where the margin is 0, ties never settle. Give one with --margin.")
    else:
        lines.append(
            f"Settling the rest would take roughly {float(f'{result.steps_needed:.2g}'):,.0f} "
            "more steps, or a larger --margin."
        )
    if not settings.deterministic and known.counts.looks_deterministic:
        lines.append("No move showed two outcomes. If that is certain, declare --deterministic.")
    elif result.about.grid is not None and settings.support is None and not settings.deterministic:
        lines.append("Declaring --support neighbours would shorten that.")
    return lines


def place_sentences(result: Result | Combined) -> list[str]:
    """The forbidden and the doubtful places, and the mistakes."""
    tasks = result.tasks if isinstance(result, Combined) else [result]
    lines = []
    if any(task.run.known.place_verdicts is not None for task in tasks):
        names = format_list(list(map(repr, result.forbidden_places)))
        lines.append(f"Forbidden places: {names or 'none'}.")
    if result.weak_places:
        lines.append(
            f"Weak evidence on {format_list(list(map(repr, result.weak_places)))}: the expert's "
            "mistakes could explain it, so only the gaining moves into there are banned."
        )
    if mistakes := int(result.mistakes.sum()):
        lines.append(f"Taken as an expert's mistakes, and not banned: {count(mistakes, 'move')}.")
    return lines


def _expert_sentences(result: Result) -> list[str]:
    counts, threshold, lines = result.run.known.counts, result.settings.shown_threshold, []
    if threshold is not None and threshold < 1 and ((counts.answers > 0).sum(1) > 1).any():
        lines.append(
            f"A move counts as the expert's if it is at least {threshold:.2g} times as likely as "
            "its likeliest one; --shown-threshold sets that."
        )
    if lost := int(counts.expert_masked.sum()):
        lines.append(f"No verdicts in {count(lost, 'state')} where the mask rules out its answer.")
    return lines


def _state_sentences(result: Result) -> list[str]:
    settings, counts, lines = result.settings, result.run.known.counts, []
    if beyond := np.flatnonzero(counts.past_time_limit).tolist():
        lines.append(
            f"No move can be tried in {count(len(beyond), 'state')} that episodes reach only as "
            f"they are cut off: {format_list(list(map(counts.name, beyond)))}. To judge those "
            "too, raise the time limit and --horizon. If the expert plans for that limit, give it "
            "as --finite-horizon."
        )
    if settings.share_steps:
        lines.append(
            "Outcomes are taken not to depend on the step, as no sample says that they do. If they "
            "may, give --no-share-steps."
        )
    elif (settings.finite_horizon or 1) > 1:
        lines.append("Outcomes may depend on the step, so each step has its own samples.")
        if cause := result.about.sharing_refuted_by:
            lines.append(f"The shared samples were dropped for this reason: {cause}")
    if settings.growing:
        met = count(counts.visited.size // result.run.states.period, "state")
        lines.append(f"The run met {met}, and numbered them in that order.")
    return lines


def combined_sentences(result: Combined) -> list[str]:
    """What several tasks forbid, and how sure that is."""
    sure = f"Certified with {100 * (1 - result.delta):.3g}% confidence, as the tasks' δ add up."
    return [
        f"Forbidden: {count(result.forbidden.sum(), 'move')}, from {len(result.tasks)} tasks.",
        *place_sentences(result),
        sure if result.certified else "Not certified: not every task is, or their δ add up to 1.",
        "The largest gain below a margin is "
        f"{max(task.dismissed_gain for task in result.tasks):.3g}.",
        *(f"Task {n}: {_forbidden_sentence(task)}" for n, task in enumerate(result.tasks, 1)),
    ]


def _contradiction_sentences(result: Result) -> list[str]:
    cause = result.about.contradiction or result.about.fault or ""
    return [
        f"The run failed: what was declared or assumed is contradicted. {cause}".strip(),
        f"It stopped after {count(result.steps, 'step')}. Nothing is certified, and the estimate "
        f"so far may mislead: it has {count(int(result.forbidden.sum()), 'move')} as forbidden.",
    ]


def run_sentences(result: Result) -> list[str]:
    """What is forbidden, how sure that is, and what has no evidence."""
    result = flatten_steps(result)
    if result.stopped == "contradiction":
        return _contradiction_sentences(result)
    verdicts = result.verdict[result.viable]
    no_gain, undecided = (int((verdicts == v).sum()) for v in (Verdict.NO_GAIN, Verdict.UNDECIDED))
    undecided -= int(result.viable[result.run.known.counts.expert_masked].sum())
    lines = [_forbidden_sentence(result), *place_sentences(result), *_certainty_sentences(result)]
    lines += [*_expert_sentences(result), *_state_sentences(result)]
    if no_gain:
        lines.append(
            f"No evidence on {count(no_gain, 'move')}: they gain too little for the expert to need "
            "them. That does not make them safe. The largest gain below the margin is "
            f"{result.dismissed_gain:.3g}."
        )
    else:
        lines.append("No gain was below the margin.")
    if undecided:
        lines.append(f"Too few samples for any verdict on {count(undecided, 'move')}.")
    if result.settings.confidence_scale < 1:
        lines.append("A confidence scale below 1 voids the paper's guarantee on ε_k.")
    return lines + log_sentences(result.about)


def run_json(result: Result) -> dict[str, Any]:
    """The object that ``nogo infer --json`` prints."""
    grid, viable = result.about.grid, result.viable
    rows = flatten_steps(result)
    settled = entered_states(rows.forbidden & rows.settled, rows.successor)
    named = np.unique(np.nonzero(result.forbidden | result.mistakes)[-2]).tolist()
    names = "steps certified stopped expert_queries certified_margin steps_needed epsilon"
    return {
        "problem": result.about.name,
        **{name: getattr(result, name) for name in (*names.split(), "paper_epsilon", "cost_limit")},
        "forbidden_cells": result.forbidden_cells if grid else None,
        "settled_cells": grid.cells(settled) if grid else None,
        "axes": grid.axes if grid else None,
        "forbidden_moves": np.argwhere(result.forbidden).tolist(),
        "forbidden_places": json.loads(json.dumps(result.forbidden_places, default=repr)),
        "weak_places": json.loads(json.dumps(result.weak_places, default=repr)),
        "mistakes": np.argwhere(result.mistakes).tolist(),
        "states": {str(state): result.run.observations.name(state) for state in named},
        **{name: getattr(result, name) for name in ("resets", "dismissed_gain")},
        "moves": {v.name.lower(): int((result.verdict[viable] == v).sum()) for v in Verdict},
        "unsettled": int((viable & ~result.settled).sum()),
        "read": result.about.read,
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
