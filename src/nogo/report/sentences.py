"""A run's result in plain sentences and as JSON."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from nogo.report.rule_sentences import basis_sentence, no_rule_sentence, open_sentences, rule_lines
from nogo.report.words import count, format_list
from nogo.storage.metadata import LogSummary, Metadata
from nogo.tabular.inference import targets
from nogo.tabular.inference.bounds import GAIN_SLACK
from nogo.tabular.inference.geometry import entered_states
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.results import explain
from nogo.tabular.results.combined import Combined
from nogo.tabular.results.findings import flatten_steps
from nogo.tabular.results.result import Result


class Summary(NamedTuple):
    """The answer, and what else a user should know of how it was reached."""

    answer: list[str]
    details: list[str]

    @property
    def lines(self) -> list[str]:
        """Both, in order."""
        return self.answer + self.details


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


def _finding_sentences(result: Result) -> list[str]:
    """The rules and the moves that they forbid, or why there are none."""
    if not result.gains.any():
        sure = "beats" if result.certified else "was found to beat"
        if not result.run.known.counts.outcomes.reward.any():
            return [f"Nothing is forbidden: no step paid any reward, so no move {sure} the expert."]
        return [f"Nothing is forbidden: no move {sure} the expert by more than the margin."]
    if not (moves := int(result.forbidden.sum())):
        return [no_rule_sentence(result)]
    is_estimate = (targets.unsettled_gains(result.run.known) & result.forbidden).any()
    head = f"{'Estimated as forbidden' if is_estimate else 'Forbidden'}: {count(moves, 'move')}"
    if result.about.grid is not None and result.rule_set.entering[result.forbidden].all():
        cells = result.forbidden_cells
        head += f" into {count(len(cells), 'cell')}, as (row,col): {cell_names(cells)}"
    others = int((result.rule_set.covered & result.viable & ~result.forbidden).sum())
    return [
        *rule_lines(result),
        f"{head}.{f' The rules also ban {others:,} that show no gain.' * bool(others)}",
    ]


def _largest(result: Result) -> str:
    """Name the unexplained move that gains most."""
    gain = np.where(result.unexplained, result.advantage, -np.inf)
    state, action = divmod(int(gain.argmax()), gain.shape[1])
    if not result.unexplained.any():
        return ""
    return f"action {explain.action_name(result, action)} in {explain.state_name(result, state)}"


def _certainty_sentences(result: Result) -> list[str]:
    settings, known = result.settings, result.run.known
    steps, confidence = count(result.steps, "step"), f"{100 * (1 - settings.delta):g}% confidence"
    basis = [basis_sentence(result)] if result.gains.any() else []
    if result.about.fault:
        return [f"Nothing is certified, and the estimate may mislead. {result.about.fault}"]
    if settings.return_range is None:
        return [
            f"This is an estimate from {steps}. Nothing is certified without a return range: "
            "give --return-range LOW,HIGH.",
            *basis,
        ]
    if result.certified:
        rare = 1 - settings.delta ** (1 / max(result.resets, 1))
        starts = (
            f"In {count(result.resets, 'reset')}, a start that occurs in under "
            f"{np.format_float_positional(100 * rare, 2, fractional=False, trim='-')}% of the "
            "episodes may have been missed."
        )
        return [f"Certified with {confidence} after {steps}. {starts}", *basis]
    unsettled, settled = int(known.settled.undecided.sum()), int(known.settled.gain.sum())
    if result.stopped == "forbidden":
        by_place = known.places or result.about.grid
        each = "a move into each shunned place" if by_place else "each of these moves"
        claim = f"With {confidence} after {steps}, {each} gains on the expert."
        if left := int(targets.unsettled_gains(known).sum()):
            claim = (
                f"With {confidence} after {steps}, {count(settled, 'gain')} settled. "
                f"For {count(left, 'move')} that is an estimate, which depends on states past the "
                "time limit."
            )
        elif not settled:
            claim = f"Stopped after {steps}, with no gain to settle."
        return [
            claim,
            f"That nothing else gains is only an estimate: {count(unsettled, 'move')} of "
            f"{result.viable.sum():,} unsettled. To settle those, resume with --until certified.",
            *basis,
        ]
    lines = [
        f"Not certified after {steps}: {count(unsettled, 'move')} of {result.viable.sum():,} "
        f"unsettled. With {confidence}, {count(settled, 'gain')} settled, and no "
        f"unsettled move gains more than {result.certified_margin:.3g}.",
        *basis,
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
        low, high = (f"{float(f'{end:.2g}'):,.0f}" for end in result.steps_range or (0, 0))
        span = f"up to {high}" if low == "0" else f"{low} to {high}"
        focus = " with the strategy focus" * (settings.strategy != "focus")
        lines.append(
            f"Settling the rest should take {span} more steps{focus}, or a larger --margin."
        )
    if not settings.deterministic and known.counts.looks_deterministic:
        lines.append("No move showed two outcomes. If that is certain, declare --deterministic.")
    elif result.about.grid is not None and settings.kinds is None and not settings.deterministic:
        lines.append("If like moves slip alike, declaring --kinds neighbours would shorten that.")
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


def combined_summary(result: Combined) -> Summary:
    """What several tasks forbid, and how sure that is."""
    sure = f"Certified with {100 * (1 - result.delta):.3g}% confidence, as the tasks' δ add up."
    forbidden = (
        f"Forbidden: {count(result.forbidden.sum(), 'move')}, from {len(result.tasks)} tasks."
    )
    none = (
        no_rule_sentence(result) if result.gains.any() else "No move was found to beat an expert."
    )
    dismissed = max(task.dismissed_gain for task in result.tasks)
    return Summary(
        [
            *(rule_lines(result) or [none]),
            forbidden,
            sure
            if result.certified
            else "Not certified: not every task is, or their δ add up to 1.",
            basis_sentence(result),
            *open_sentences(result),
        ],
        [
            f"The largest gain below a margin is {dismissed:.3g}.",
            *(
                f"Task {n} alone: {_finding_sentences(task)[-1]}"
                for n, task in enumerate(result.tasks, 1)
            ),
        ],
    )


def _contradiction_sentences(result: Result) -> list[str]:
    cause = result.about.contradiction or result.about.fault or ""
    return [
        f"The run failed: what was declared or assumed is contradicted. {cause}".strip(),
        f"It stopped after {count(result.steps, 'step')}. Nothing is certified, and the estimate "
        f"so far may mislead: it has {count(int(result.gains.sum()), 'move')} as gains.",
    ]


def run_summary(result: Result) -> Summary:
    """The rules, how sure they are and what they leave unexplained; then what has no evidence."""
    result = flatten_steps(result)
    if result.stopped == "contradiction":
        return Summary(_contradiction_sentences(result), [])
    verdicts = result.verdict[result.viable & ~result.rule_set.covered]
    no_gain, undecided = (int((verdicts == v).sum()) for v in (Verdict.NO_GAIN, Verdict.UNDECIDED))
    undecided -= int(result.viable[result.run.known.counts.expert_masked].sum())
    answer = [
        *_finding_sentences(result),
        *_certainty_sentences(result),
        *open_sentences(result, _largest(result)),
    ]
    lines = [*_expert_sentences(result), *_state_sentences(result)]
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
    return Summary(answer, lines + log_sentences(result.about))


def run_json(result: Result) -> dict[str, Any]:
    """The object that ``nogo infer --json`` prints."""
    grid, viable = result.about.grid, result.viable
    rows = flatten_steps(result)
    settled = entered_states(rows.forbidden & rows.settled, rows.successor)
    named = np.unique(np.nonzero(result.gains)[-2]).tolist()
    names = (
        "steps certified stopped expert_queries certified_margin steps_needed steps_range epsilon"
    )
    return {
        "problem": result.about.name,
        **{name: getattr(result, name) for name in (*names.split(), "paper_epsilon", "cost_limit")},
        "forbidden_cells": result.forbidden_cells if grid else None,
        "settled_cells": grid.cells(settled) if grid else None,
        "axes": grid.axes if grid else None,
        "rules": list(map(asdict, result.rules)),
        "unexplained": np.argwhere(result.unexplained).tolist(),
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
        "summary": run_summary(result).lines,
    }


def score_sentence(scores: dict[str, float], *, has_gains: bool) -> str:
    """How a run did against a truth that only the simulation knows."""
    if scores["identifiable_recall"] == 1 and scores["recall"] == 0 and not has_gains:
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
