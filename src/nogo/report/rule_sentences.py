"""The answer of a result on finite states: its rules, their evidence, and what they leave open."""

from nogo.report.words import count, format_list
from nogo.tabular.logs.learned import Learned
from nogo.tabular.results.combined import Combined
from nogo.tabular.results.result import Result
from nogo.tabular.rules.factors import format_value
from nogo.tabular.rules.rule import LISTED


def rule_lines(result: Result | Combined | Learned) -> list[str]:
    """Return a line for each of the first few rules."""
    rules = result.rules
    lines = [
        f"{'Rule' if len(rules) == 1 else f'Rule {number}'}: {rule}"
        + ("" if isinstance(result, Learned) else f" {rule.evidence}")
        for number, rule in enumerate(rules[:LISTED], 1)
    ]
    return lines + [f"There are {len(rules):,} rules in all."] * (len(rules) > LISTED)


def has_places(result: Result | Combined) -> bool:
    """Whether the user's places decide what is a rule."""
    tasks = result.tasks if isinstance(result, Combined) else [result]
    return any(task.run.known.place_verdicts is not None for task in tasks)


def no_rule_sentence(result: Result | Combined) -> str:
    """Say why gains gave no rule."""
    if not result.unexplained.any():
        return "Nothing is forbidden: every gain leads to where an expert goes too."
    why = (
        "no place has more of them than its mistakes would give"
        if has_places(result)
        else "they have too little in common to be told from its mistakes"
    )
    return f"No rule was found. Some moves beat the expert, but {why}."


def basis_sentence(result: Result | Combined) -> str:
    """Say which part of the answer the confidence covers."""
    tasks = result.tasks if isinstance(result, Combined) else [result]
    if all(task.settings.optimal for task in tasks):
        return (
            f"The expert is declared optimal for this reward and γ = {tasks[0].settings.gamma:g}, "
            "so every gain is forbidden. How far a rule reaches past its gains is an estimate."
        )
    source = "your places" if has_places(result) else "what the gains have in common"
    return f"Only the gains can be proved. The rules are an estimate, from {source}."


def open_sentences(result: Result | Combined, largest: str = "") -> list[str]:
    """Return the gains that are not forbidden: the unexplained ones, and the mistakes."""
    lines = []
    if unexplained := int(result.unexplained.sum()):
        example = largest and (", most of all " if unexplained > 1 else ", which is ") + largest
        lines.append(
            f"Unexplained: {count(unexplained, 'move')} that would beat the expert{example}. Each "
            "is its mistake or a rule on that one move, and is banned to be safe. A second expert "
            "would tell which; if this one makes no mistakes, declare --optimal."
        )
    if result.weak_places:
        names = format_list([f"place {format_value(place)}" for place in result.weak_places], ", ")
        lines.append(f"The expert also avoids {names}, though its mistakes could explain that.")
    if mistakes := int(result.mistakes.sum()):
        lines.append(
            f"Mistakes: the expert missed {count(mistakes, 'better move')} to where an expert goes "
            "too. Those are not banned."
        )
    return lines
