"""The page of rules on Box observations."""

from pathlib import Path

from nogo.continuous.result import ContinuousResult
from nogo.continuous.wording import number
from nogo.report import continuous_sentences as words
from nogo.report import rule_figures
from nogo.report.pages.parts import Page, Table, picture, terms


def _challengers(result: ContinuousResult) -> Table:
    rows = [
        [
            words.challenger_name(one),
            f"{number(one['gain'])} ± {number(one['error'])}",
            "yes" if one["beats"] else "no",
            ", ".join(str(rule + 1) for rule in one["breaks"]) or "none",
            "; ".join(one["trained_under"]),
        ]
        for one in result.challengers
    ]
    about = f"The gain is beyond the expert's return of {number(result.expert_return or 0.0)}."
    heads = ["challenger", "gain", "beats it", "breaks rule", "trained to stay out of"]
    return Table("Challengers", about, heads, rows)


def continuous(result: ContinuousResult, _: Path | None) -> Page:
    """Each rule beside its picture. With no rule, the picture is of a suspect or of what gained."""
    drawn = [rule_figures.rule_figure(result, n) for n in range(len(result.rules) or 1)]
    rules = [
        {
            "rule": rule,
            "evidence": words.evidence(result, rule),
            "picture": picture(str(rule), figure),
        }
        for rule, figure in zip(result.rules, drawn, strict=False)
    ]
    pictures = [] if rules else [picture("The episodes", drawn[0])]
    if result.challengers:
        pictures.append(picture("Challengers", rule_figures.challengers_figure(result)))
    return {
        "title": result.about.name or "Continuous observations",
        "answer": words.sentences(result, with_evidence=False),
        "terms": terms("price " * bool(result.steps) + "challenger" * bool(result.challengers)),
        "rules": rules,
        "tables": [_challengers(result)] if result.challengers else [],
        "pictures": pictures,
        "settings": result.settings,
    }
