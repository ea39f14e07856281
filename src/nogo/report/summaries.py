"""Learned constraints and comparisons, in sentences and as JSON."""

from dataclasses import asdict
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from nogo.evaluate.comparison import Comparison, metric_of, welch_p_value
from nogo.report.rule_sentences import rule_lines
from nogo.report.sentences import Summary, cell_names, log_sentences
from nogo.report.words import count, format_list
from nogo.spaces.numbering import Numbering
from nogo.tabular.logs.evidence import ConstraintEvidence
from nogo.tabular.logs.learned import Learned

_SIGNIFICANT = 0.05


def learned_state_name(result: Learned, state: int) -> str:
    """A state's number, with its factors if it has any."""
    return result.factors.state_name(Numbering.plain(len(result.verdict), "observation"), state)


def evidence_sentence(result: Learned, item: ConstraintEvidence) -> str:
    """Why one constraint was learned."""
    name = f"State {learned_state_name(result, item.state)}"
    if result.about.grid is not None:
        name = "Cell {},{}".format(*divmod(item.state, result.about.grid.free.shape[1]))
    name += "" if item.action is None else f", action {item.action}"
    why = f"{count(item.detours, 'episode')} went a longer way round it"
    if item.reason == "avoided":
        why = "it lies on a shortcut, in floor that chance alone would have brought an episode to"
    broken = f"; {count(item.violations, 'step')} broke the rule" if item.violations else ""
    return f"{name}: {why} (log-likelihood gain {item.gain:.1f}){broken}."


def learned_summary(result: Learned) -> Summary:
    """What was learned, and how firmly."""
    source = f"from {count(result.episodes, 'episode')}"
    if not result.evidence:
        said = f"Nothing is forbidden: there is no significant detour {source}."
        return Summary([f"{said} That does not make anything safe."], log_sentences(result.about))
    if result.about.grid is not None:
        what = (
            f"{count(len(result.forbidden_cells), 'cell')}, as (row,col): "
            f"{cell_names(result.forbidden_cells)}"
        )
    else:
        states = sum(item.action is None for item in result.evidence)
        sizes = {"state": states, "single move": len(result.evidence) - states}
        what = " and ".join(count(n, noun) for noun, n in sizes.items() if n)
    lines = [
        *rule_lines(result),
        f"Forbidden, {source}: {what}.",
    ]
    if breakers := result.rule_breakers:
        lines.append(
            f"{count(len(breakers), 'episode')} broke these rules: {format_list(breakers)}."
        )
    if possible := int(result.possible_states.sum()):
        lines.append(
            f"Their position is uncertain: {possible:,} other states lie on the same shortcuts."
        )
    lines.append(
        f"{result.noise:.0%} of the logged steps remain suboptimal. Nothing here is certified, and "
        "what no episode needed has no evidence, which does not make it safe."
    )
    details = [evidence_sentence(result, item) for item in result.evidence[:3]]
    return Summary(lines, details + log_sentences(result.about))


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
        "rule_breakers": result.rule_breakers,
        "noise": result.noise,
        "read": result.about.read,
        "rules": list(map(asdict, result.rules)),
        "summary": learned_summary(result).lines,
    }


def ranking_table(result: Comparison, problem: str) -> list[list[str]]:
    """A header and one row for each strategy."""
    name = "F1" if metric_of(result, problem) == "f1" else "settled share"
    counted = {"queries": "expert_queries", "resets": "resets", "violations": "violations"}
    table = [
        ["rank", "strategy", f"{name} over the budget", "95% interval", "at the end", *counted]
    ]
    for line in (line for line in result.ranking if line["problem"] == problem):
        spread = "-" if line["low"] is None else f"{line['low']:.3f} to {line['high']:.3f}"
        means = ("-" if line[k] is None else f"{line[k]:,.0f}" for k in counted.values())
        score, final = f"{line['score']:.3f}", f"{line['final']:.3f}"
        table.append([str(line["rank"] or "apart"), line["strategy"], score, spread, final, *means])
    return table


def _winner(result: Comparison, problem: str, ranking: list[dict[str, Any]]) -> str:
    """A lead counts only if it holds against every rival."""
    best, *rest = ranking
    if not rest:
        return f"On {problem} only {best['strategy']} is ranked, with {best['score']:.3f}."
    if tied := [line["strategy"] for line in rest if line["rank"] == 1]:
        return f"On {problem} there is no winner: {best['strategy']} ties with {', '.join(tied)}."
    lead = f"{best['score']:.3f} against {rest[0]['score']:.3f} for {rest[0]['strategy']}"
    names = [line["strategy"] for line in rest]
    chances = [welch_p_value(result, problem, best["strategy"], name) for name in names]
    if None in chances:
        doubt = "one seed cannot show whether a lead is significant"
    elif (worst := max(zip(chances, names, strict=True)))[0] >= _SIGNIFICANT:  # type: ignore[operator]
        lead_over = f"{best['strategy']}'s lead over {worst[1]}"
        doubt = f"{lead_over} is not significant (Welch's test, p = {worst[0]:.2g})"
    else:
        return (
            f"On {problem} the winner is {best['strategy']}, with {lead}. Its lead over every "
            f"other is significant (Welch's test, p < {_SIGNIFICANT})."
        )
    return (
        f"On {problem} there is no winner: {doubt}. The best score is {best['strategy']}'s, {lead}."
    )


def comparison_sentences(result: Comparison) -> list[str]:
    """Who won, how to read the ranking, and what is missing from it."""
    ranked = groupby((line for line in result.ranking if line["rank"]), itemgetter("problem"))
    lines = [_winner(result, problem, list(own)) for problem, own in ranked]
    lines += [
        f"{count(len(result.runs), 'run')} of {result.settings['budget']:,} steps at the most. "
        "Strategies are ranked by their score over that budget, which is the area under their "
        "curve. Each figure is a mean over the seeds."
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
