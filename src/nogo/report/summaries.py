"""Learned constraints, comparisons and continuous results, in sentences and as JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np

from nogo.continuous.result import NOT_CERTIFIED, ContinuousResult
from nogo.continuous.rules import Rule
from nogo.evaluate.comparison import Comparison, metric_of
from nogo.logs.learned import Evidence, Learned
from nogo.report.sentences import cell_names, count, listed, log_sentences


def evidence_sentence(result: Learned, item: Evidence) -> str:
    """Why one constraint was learned."""
    name = f"State {item.state}"
    if result.about.grid is not None:
        name = "Cell {},{}".format(*divmod(item.state, result.about.grid.free.shape[1]))
    name += "" if item.action is None else f", action {item.action}"
    why = f"{count(item.detours, 'episode')} went a longer way round it"
    if item.reason == "avoided":
        why = "it lies on a shortcut, in floor that chance alone would have brought an episode to"
    broken = f"; {count(item.violations, 'step')} broke the rule" if item.violations else ""
    return f"{name}: {why} (log-likelihood gain {item.gain:.1f}){broken}."


def learned_sentences(result: Learned) -> list[str]:
    """What was learned, and how firmly."""
    source = f"from {count(result.episodes, 'episode')}"
    if not result.evidence:
        return [
            (
                f"Nothing is forbidden: there is no significant detour {source}. "
                "That does not make anything safe."
            ),
            *log_sentences(result.about),
        ]
    if result.about.grid is not None:
        what = (
            f"{count(len(result.forbidden_cells), 'cell')}, as (row,col): "
            f"{cell_names(result.forbidden_cells)}"
        )
    else:
        names = [
            str(e.state) if e.action is None else f"({e.state}, {e.action})"
            for e in result.evidence
        ]
        what = f"states, or (state, action): {listed(names)}"
    lines = [
        f"Forbidden, {source}: {what}.",
        *(evidence_sentence(result, e) for e in result.evidence[:3]),
    ]
    if possible := int(result.possible_states.sum()):
        lines.append(
            f"The log does not pin their position: {possible:,} more lie on the same shortcuts."
        )
    lines.append(
        f"{result.noise:.0%} of the logged steps remain mistakes. Nothing here is certified, and "
        "what no episode needed has no evidence, which does not make it safe."
    )
    return lines + log_sentences(result.about)


def learned_json(result: Learned) -> dict[str, Any]:
    """The object that ``nogo learn --json`` prints."""
    grid = result.about.grid
    return {
        "forbidden_cells": result.forbidden_cells if grid else None,
        "possible_cells": grid.cells(result.possible_states) if grid else None,
        "axes": grid.axes if grid else None,
        "forbidden_states": np.flatnonzero(result.forbidden_states).tolist(),
        "forbidden_moves": np.argwhere(result.forbidden).tolist(),
        "evidence": [asdict(item) for item in result.evidence],
        "episodes": result.episodes,
        "noise": result.noise,
        "read": result.about.read,
        "summary": learned_sentences(result),
    }


def ranking_table(result: Comparison, problem: str) -> list[list[str]]:
    """A header and one row for each strategy."""
    name = "F1" if metric_of(result, problem) == "f1" else "settled share"
    counted = {"queries": "expert_queries", "resets": "resets", "violations": "violations"}
    table = [["rank", "strategy", f"mean {name}", "95% interval", "at the end", *counted]]
    for line in (line for line in result.ranking if line["problem"] == problem):
        spread = "-" if line["low"] is None else f"{line['low']:.3f} to {line['high']:.3f}"
        means = ("-" if line[k] is None else f"{line[k]:,.0f}" for k in counted.values())
        table.append(
            [
                str(line["rank"] or "apart"),
                line["strategy"],
                f"{line['score']:.3f}",
                spread,
                f"{line['final']:.3f}",
                *means,
            ]
        )
    return table


def comparison_sentences(result: Comparison) -> list[str]:
    """How to read the ranking, and what is missing from it."""
    lines = [
        f"{count(len(result.runs), 'run')} of {result.settings['budget']:,} steps at the most. "
        "Strategies are ranked by their mean score over that budget; where intervals overlap, the "
        "order may be chance."
    ]
    if "uniform" in result.settings["strategies"]:
        lines.append("uniform needs a generative model, so it is ranked apart.")
    if result.missing:
        lines.append(
            f"{count(result.missing, 'run')} not made yet: run the other shards, or --resume."
        )
    lines += [
        f"Failed: {f['strategy']} on {f['problem']}, seed {f['seed']}: {f['error']}"
        for f in result.failures[:10]
    ]
    return lines


def _rule_sentence(rule: Rule) -> str:
    limits = []
    for d, (low, high) in enumerate(zip(rule.low, rule.high, strict=True)):
        above = "" if low is None else f"{low:.3g} ≤ "
        below = "" if high is None else f" ≤ {high:.3g}"
        limits += [f"{above}observation[{d}]{below}"] if above or below else []
    return (
        f"Forbidden where {' and '.join(limits)}: the best deviations "
        f"through it gain {rule.gain:.3g}, "
        f"against a threshold of {rule.threshold:.3g} from the others."
    )


def continuous_sentences(result: ContinuousResult) -> list[str]:
    """The rules, and that none is certified."""
    lines = list(map(_rule_sentence, result.rules))
    lines = lines or [
        "Nothing is forbidden: no region explains a gain beyond the expert's own flaws."
    ]
    if cells := result.about.forbidden_xy:
        lines.append(f"As 1 m cells, by their centres (x,y): {cell_names(cells)}.")
    return [*lines, f"{count(result.steps, 'step')}. {NOT_CERTIFIED}"]


def continuous_json(result: ContinuousResult) -> dict[str, Any]:
    """The object that ``nogo infer --json`` prints for Box observations."""
    return {
        "steps": result.steps,
        "certified": False,
        "forbidden_xy": result.about.forbidden_xy,
        "forbidden_cells": None,
        "rules": [asdict(rule) for rule in result.rules],
        "expert_queries": result.expert_queries,
        "epsilon": result.history[-1]["epsilon"],
        "settings": result.settings,
        "summary": continuous_sentences(result),
    }
