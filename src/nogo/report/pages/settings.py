"""The settings of a result, under names that need no manual."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from nogo.tabular.results.result import Result

# Each setting that a reader may need, in the order in which they are shown.
_LABELS = {
    "problems": "Problems",
    "strategies": "Strategies",
    "tasks": "Tasks",
    "log": "Log",
    "goals": "Each episode was after",
    "expert": "Expert",
    "optimal": "Expert declared optimal",
    "gamma": "Discount γ",
    "return_range": "Declared range of returns",
    "deterministic": "Declared to have one outcome for each move",
    "support": "Possible outcomes declared",
    "kinds": "Kinds of move declared",
    "slip": "Chance of a slip",
    "constraint": "Kind of constraint",
    "delta": "Chance allowed for a wrong settled verdict",
    "margin": "Margin",
    "until": "Run until",
    "strategy": "Exploration strategy",
    "budget": "Most steps of a run",
    "minutes": "Most minutes",
    "horizon": "Most steps of an episode",
    "finite_horizon": "Finite horizon",
    "hold": "Steps for which an action is held",
    "logged_steps": "Logged steps to start from",
    "points": "Times at which each run is scored",
    "estimate": "Estimate",
    "confidence_scale": "Factor on the paper's σ",
    "target_epsilon": "Also stop at the paper's ε",
    "shown_threshold": "Least share for a move to be the expert's",
    "coordinates": "Coordinates that a rule may use",
    "settings": "Changed from the defaults",
    "seed": "Seed",
    "seeds": "Seeds",
}
_MEANINGS: dict[tuple[str, Any], str | None] = {
    ("goals", "model"): "the model's reward",
    ("goals", "ends"): "its own last state",
    ("until", "certified"): "every move is settled",
    ("until", "forbidden"): "the gains are settled",
    ("estimate", "best"): None,
    ("confidence_scale", 1): None,
}


def _text(name: str, value: Any) -> str | None:
    if isinstance(value, list | tuple):
        return (" to " if name == "return_range" else ", ").join(
            str(_text("", one)) for one in value
        )
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {own}" for key, own in value.items())
    if value is None or (name, value) in _MEANINGS:
        return _MEANINGS.get((name, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and name not in ("seed", ""):
        return f"{value:,}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def describe_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that apply as labels and texts."""
    names = [
        *(name for name in _LABELS if name in settings),
        *(n for n in settings if n not in _LABELS),
    ]
    texts = (
        (_LABELS.get(n, n.replace("_", " ").capitalize()), _text(n, settings[n])) for n in names
    )
    return {label: text for label, text in texts if text}


def run_settings(result: Result) -> dict[str, Any]:
    """Return what a run was asked, without what only nogo itself needs."""
    own = asdict(result.settings) | result.about.facts("slip", "logged_steps")
    usual = (
        "1% of a typical reward" if own["finite_horizon"] else "half of what a step's delay costs"
    )
    own |= {
        "support": bool(own["support"]),
        "kinds": bool(own["kinds"]),
        "margin": usual if own["margin"] is None else own["margin"],
    }
    return {name: value for name, value in own.items() if name in _LABELS}
