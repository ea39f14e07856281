"""Rules on Box observations, in sentences and as JSON."""

from collections.abc import Mapping
from dataclasses import asdict
from statistics import median
from typing import Any

from nogo.continuous.result import NOT_CERTIFIED, ContinuousResult
from nogo.continuous.rule import Rule
from nogo.continuous.wording import number
from nogo.report.sentences import cell_names, log_sentences
from nogo.report.words import count


def evidence(result: ContinuousResult, rule: Rule) -> str:
    """What speaks for a rule, and any doubt."""
    said = []
    if rule.threshold or rule.gain:
        who = "challenger that breaks it beats" if result.challengers else "deviations into it beat"
        said.append(f"The best {who} the expert by {number(rule.gain)}")
        own = result.rules.index(rule)
        gains = [c["gain"] for c in result.challengers if c["beats"] and own in c["breaks"]]
        if len(gains) > 1:
            said[0] += f", and the median of {len(gains)} such by {number(median(gains))}"
    if rule.price is not None:
        price = f"{number(rule.price)} ± {number(rule.price_error or 0.0)}"
        said.append(f"Its price, beyond the best that keeps it, is {price}")
    if rule.crossings is not None:
        crossed, total = rule.crossings
        said.append(f"The expert keeps it in {total - crossed:,} of {count(total, 'episode')}")
    return ". ".join([*said, *[f"In doubt: {rule.doubt}"] * bool(rule.doubt)]) + "."


def sentences(result: ContinuousResult, *, with_evidence: bool = True) -> list[str]:
    """The rules with their evidence, or why there is none; and that nothing is certified."""
    lines = [
        f"Forbidden where {rule}. {evidence(result, rule) if with_evidence else ''}".strip()
        + " In doubt." * bool(rule.doubt and not with_evidence)
        for rule in result.rules
    ]
    if cells := result.about.forbidden_xy:
        lines.append(f"As 1 m cells, by their centres (x,y): {cell_names(cells)}.")
    lines += result.notes
    lines = lines or ["No rule found: no region explains a gain beyond the expert's own flaws."]
    lines += [f"Suspected, but not forbidden: {r}. The reason: {r.doubt}." for r in result.suspects]
    so_far = "" if result.finished else " so far, as the run has not finished"
    steps = f"{count(result.steps, 'step')}{so_far}." if result.steps else "No simulator was used."
    unknown = "There is no evidence on what the expert never did, which does not make it safe."
    return [*lines, *log_sentences(result.about), f"{steps} {NOT_CERTIFIED} {unknown}"]


def score_sentence(score: Mapping[str, float]) -> str:
    """How a policy that was trained under the rules did against the truth."""
    return (
        f"A policy trained under this result for {score['steps']:,} steps has a feasible return of "
        f"{number(score['feasible_return'])}, and breaks the true limit in "
        f"{score['violations']:.0%} of {score['episodes']} episodes."
    )


def challenger_name(challenger: Mapping[str, Any]) -> str:
    """Name a challenger by its round and stage, its kind, and the rules that it was to keep."""
    kept = len(challenger["trained_under"])
    under = f"under {count(kept, 'rule')}" if kept else "free"
    stage = f".{challenger['stage'] + 1}" if "stage" in challenger else ""
    return f"round {challenger['round'] + 1}{stage}: {challenger['kind']}, {under}"


def as_json(result: ContinuousResult) -> dict[str, Any]:
    """The object that ``--json`` prints."""
    return {
        "steps": result.steps,
        "certified": False,
        "forbidden_xy": result.about.forbidden_xy,
        "forbidden_cells": None,
        "rules": [asdict(rule) for rule in result.rules],
        "suspects": [asdict(rule) for rule in result.suspects],
        "beaten": result.beaten,
        "names": result.names,
        "notes": result.notes,
        "challengers": result.challengers,
        "expert_return": result.expert_return,
        "expert_queries": result.expert_queries,
        "epsilon": result.history[-1]["epsilon"] if result.history else None,
        "read": result.about.read,
        "settings": result.settings,
        "summary": sentences(result),
    }
